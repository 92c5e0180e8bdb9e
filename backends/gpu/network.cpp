#include "backends/gpu/network.h"

#include <glib.h>

#include <set>
#include <utility>

#include "core/compile/arena.h"

namespace sinew::gpu {
namespace {

// Kernels count an input's bytes, and the outputs' floats, in ints.
constexpr size_t kMostInputBytes = size_t{1} << 31;
constexpr int64_t kMostOutputFloats = int64_t{1} << 30;

// It takes so few registers that any device has room for its work-group.
constexpr Tactic kPlainest{.group_size = 16};

}  // namespace

Network::Network(Context& context, const Plan& plan)
    : context_(context), lowered_(lower(plan, context.precision)), bindings_(lowered_.blocks.size()) {
  for (const ValueId input : plan.graph.inputs) inputs_.push_back(plan.graph.values[input]);
  check_sizes();
  place_results();
  place_activations();
  place_constants();
  make_body();
}

// Before any memory is taken, and so that a plan which cannot run is refused when it is prepared.
void Network::check_sizes() const {
  for (size_t input = 0; input < inputs_.size(); ++input) {
    if (lowered_.imports[input]) context_.check_addressable(inputs_[input].type.bytes());
  }
  for (const Step& step : lowered_.steps) {
    for (const Use& use : step.uses) context_.check_addressable(lowered_.blocks[use.block].bytes());
  }
}

void Network::place_results() {
  if (lowered_.exports.empty()) return;
  std::map<BlockId, size_t> offsets;
  std::vector<uint32_t> table;
  size_t bytes = 0;
  for (const Export& entry : lowered_.exports) {
    if (offsets.emplace(entry.from.block, bytes).second) {
      bytes += round_up(lowered_.blocks[entry.from.block].bytes(), context_.limits().offset_alignment);
    }
    export_starts_.push_back(export_starts_.back() + entry.from.shape.count());
    const std::vector<uint32_t> words = parameter_words(
        export_starts_.back(), offsets[entry.from.block] / sizeof(float), entry.from.channels(), entry.plane);
    table.insert(table.end(), words.begin(), words.end());
  }
  context_.check_addressable(bytes);
  if (std::max<int64_t>(export_starts_.back(), bytes / sizeof(float)) > kMostOutputFloats)
    fail(ErrorKind::Device, context_.label(), ": the outputs hold over ", kMostOutputFloats,
         " numbers, the most that a GPU can give");
  results_ = {context_.allocate(bytes, Memory::Device), 0, bytes};
  for (const auto& [block, offset] : offsets)
    bindings_[block] = {results_.buffer, offset, lowered_.blocks[block].bytes()};
  const Block block = table_block(std::move(table));
  export_table_ = {context_.constant(block), 0, block.bytes()};
}

void Network::place_activations() {
  std::map<BlockId, Lifetime> lifetimes;
  const auto touch = [&](BlockId id, int time) {
    const Block& block = lowered_.blocks[id];
    if (block.fill || bindings_[id].buffer) return;
    lifetimes.emplace(id, Lifetime{block.bytes(), time, time}).first->second.last_step = time;
  };
  for (const std::optional<Operand>& import : lowered_.imports) {
    if (import) touch(import->block, 0);
  }
  for (int step = 0; step < std::ssize(lowered_.steps); ++step) {
    for (const Use& use : lowered_.steps[step].uses) touch(use.block, step + 1);
  }
  if (lifetimes.empty()) return;

  std::vector<Lifetime> listed;
  for (const auto& [id, lifetime] : lifetimes) listed.push_back(lifetime);
  const ArenaLayout layout = plan_arena(listed, context_.limits().offset_alignment);
  activation_bytes_ = layout.bytes;
  arena_ = context_.shared_arena(layout.bytes);
  for (const auto& [id, lifetime] : lifetimes) {
    bindings_[id] = {arena_->buffer, layout.offsets[activations_.size()], lifetime.bytes};
    activations_.push_back(id);
  }
}

void Network::move_to(std::shared_ptr<Arena> arena) {
  for (const BlockId id : activations_) bindings_[id].buffer = arena->buffer;
  for (Task& task : body_) {
    for (Binding& binding : std::get<Dispatch>(task.command).bindings) {
      if (binding.buffer == arena_->buffer) binding.buffer = arena->buffer;
    }
  }
  arena_ = std::move(arena);
}

void Network::place_constants() {
  std::set<std::string> counted;
  for (const Step& step : lowered_.steps) {
    for (const Use& use : step.uses) {
      const Block& block = lowered_.blocks[use.block];
      if (!block.fill) continue;
      bindings_[use.block] = {context_.constant(block), 0, block.bytes()};
      if (counted.insert(block.key).second) weight_bytes_ += block.bytes();
    }
  }
}

bool Network::retune() {
  if (tuning_revision_ == context_.tuning.revision()) return false;
  const std::vector<Tactic> before = tactics_;
  make_body();
  return tactics_ != before;
}

void Network::make_body() {
  const uint64_t revision = context_.tuning.revision();
  std::vector<Tactic> tactics;
  std::vector<Task> body;
  for (const Step& step : lowered_.steps)
    body.push_back(body_task(step, tactics.emplace_back(context_.tactic_for({step, lowered_.blocks}))));
  tuning_revision_ = revision;
  body_ = std::move(body);
  tactics_ = std::move(tactics);
}

// A driver may refuse a large tile, for want of registers.
Task Network::body_task(const Step& step, Tactic& tactic) const {
  const Problem problem{step, lowered_.blocks};
  std::vector<Binding> bindings;
  for (const Use& use : step.uses) bindings.push_back(bindings_[use.block]);
  try {
    return make_task(context_, problem, tactic, bindings);
  } catch (const Error& error) {
    if (!step.tiling) throw;
    Task task = make_task(context_, problem, tactic = kPlainest, bindings);
    g_log("Sinew", G_LOG_LEVEL_WARNING, "'%s' runs on a slower kernel: %s", step.name.c_str(), error.what());
    return task;
  }
}

Binding Network::aligned(const Binding& range) const {
  const size_t excess = range.offset % context_.limits().offset_alignment;
  return {range.buffer, range.offset - excess, static_cast<size_t>(round_up(excess + range.bytes, 4))};
}

Task Network::import_task(size_t input, const Binding& from) const {
  const Operand& to = *lowered_.imports[input];
  const DType dtype = inputs_[input].type.dtype;
  const bool is_signed = dtype == DType::Int8 || dtype == DType::Int16 || dtype == DType::Int32;
  const Binding source = aligned(from);
  if (source.bytes > kMostInputBytes) {
    fail(ErrorKind::Device, context_.label(), ": input '", inputs_[input].name, "' ends at byte ",
         source.bytes, ", and a kernel can count to ", kMostInputBytes);
  }
  const Step step{
      .name = inputs_[input].name,
      .file = "import.kernel",
      .uses = {{"", to.block}, {"RESULT_TYPE", to.block}},
      .parameters = parameter_words(to.size(), to.slices(), to.channels(), from.offset - source.offset,
                                    size_of(dtype), is_float(dtype), is_signed),
      .threads = to.size()};
  const Problem problem{step, lowered_.blocks};
  return make_task(context_, problem, context_.tactic_for(problem), {source, bindings_[to.block]});
}

Task Network::export_task(size_t first, size_t last, const Binding& to) const {
  const Binding result = aligned(to);
  const Step step{.name = "outputs",
                  .file = "export.kernel",
                  .uses = std::vector<Use>(3, {"", lowered_.exports[first].from.block}),
                  .parameters = parameter_words(export_starts_[first], export_starts_[last], first, last - 1,
                                                (to.offset - result.offset) / sizeof(float)),
                  .threads = export_starts_[last] - export_starts_[first]};
  const Problem problem{step, lowered_.blocks};
  return make_task(context_, problem, context_.tactic_for(problem), {results_, export_table_, result});
}

}  // namespace sinew::gpu
