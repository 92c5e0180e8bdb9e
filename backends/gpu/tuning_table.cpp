#include "backends/gpu/tuning_table.h"

#include "backends/gpu/shaders.h"

namespace sinew::gpu {
namespace {

/// Timings hold only for the kernels and the limits that they were taken with.
std::string file_for(const Target& target) {
  const Limits& limits = target.traits.limits;
  std::string text =
      concat(limits.group_size, " ", limits.shared_bytes, " ", limits.texels, " ", limits.half_arithmetic);
  for (const char* file : {"conv.kernel", "conv_shared.kernel", "depthwise.kernel"})
    text += shader_file(file);
  for (const OwnConvolution& own : target.own_convolutions)
    text += program_text(own.kernel, target.traits.prelude);
  return "tuning-" + digest(text);
}

}  // namespace

TuningTable::TuningTable(DiskCache cache, const Target& target)
    : cache_(std::move(cache)), file_(file_for(target)), entries_(load()) {}

TuningTable::Entries TuningTable::load() const {
  std::istringstream lines(cache_.read(file_));
  lines.imbue(std::locale::classic());
  Entries entries;
  std::string key;
  Tactic t;
  bool is_complete = false;
  while (lines >> key >> t.pixels >> t.slices >> t.group_size >> t.across >> t.texels >> t.own >>
         is_complete) {
    entries[key] = {t, is_complete};
  }
  return entries;
}

std::optional<TuningTable::Entry> TuningTable::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

void TuningTable::add(const Entries& entries) {
  const std::lock_guard lock(mutex_);
  Entries all = entries;
  all.merge(load());
  all.merge(entries_);
  entries_ = std::move(all);
  ++revision_;

  std::string text;
  for (const auto& [key, entry] : entries_) {
    const Tactic& t = entry.tactic;
    const std::array<int, 7> fields{t.pixels, t.slices, t.group_size,     t.across,
                                    t.texels, t.own,    entry.is_complete};
    text += concat(key, " ", join(fields, " "), "\n");
  }
  cache_.write(file_, text);
}

}  // namespace sinew::gpu
