#include "backends/gpu/tuning_table.h"

#include "backends/gpu/shaders.h"

namespace sinew::gpu {
namespace {

std::string conditions_of(const Target& target) {
  const Limits& limits = target.traits.limits;
  std::string text = concat(limits.group_size, " ", limits.shared_bytes, " ", limits.texels, " ",
                            limits.half_arithmetic, " ", target.traits.matrices.has_value());
  for (const char* file :
       {"conv.kernel", "conv_matrix.kernel", "conv_shared.kernel", "depthwise.kernel", "separable.kernel"})
    text += shader_file(file);
  for (const OwnConvolution& own : target.own_convolutions)
    text += program_text(own.kernel, target.traits.prelude);
  return digest(text);
}

}  // namespace

TuningTable::TuningTable(const DiskCache& cache, const Target& target)
    : cache_(cache), conditions_(conditions_of(target)) {}

// A short search has another name, so that it never takes the place of a full one.
std::string TuningTable::name_of(const std::string& key, bool is_complete) const {
  return concat("tuning-", digest(conditions_ + key), is_complete ? "" : "-short");
}

std::optional<TuningTable::Entry> TuningTable::load(const std::string& key) const {
  for (const bool is_complete : {true, false}) {
    std::istringstream text(cache_.read(name_of(key, is_complete)));
    text.imbue(std::locale::classic());
    Tactic t;
    if (text >> t.pixels >> t.slices >> t.group_size >> t.across >> t.texels >> t.split >> t.bands >>
        t.panels >> t.own)
      return Entry{t, is_complete};
  }
  return std::nullopt;
}

std::optional<TuningTable::Entry> TuningTable::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second : entries_.emplace(key, load(key)).first->second;
}

void TuningTable::add(const std::string& key, const Entry& entry) {
  const Tactic& t = entry.tactic;
  const std::array<int, 9> fields{t.pixels, t.slices, t.group_size, t.across, t.texels,
                                  t.split,  t.bands,  t.panels,     t.own};
  cache_.write(name_of(key, entry.is_complete), join(fields, " "));
  const std::lock_guard lock(mutex_);
  entries_[key] = entry;
}

}  // namespace sinew::gpu
