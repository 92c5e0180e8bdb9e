#include "backends/gpu/network.h"

#include <set>
#include <utility>

#include "core/compile/arena.h"

namespace sinew::gpu {

Network::Network(Context& context, const Plan& plan)
    : context_(context), lowered_(lower(plan, context.precision)), bindings_(lowered_.blocks.size()) {
  for (const ValueId input : plan.graph.inputs) inputs_.push_back(plan.graph.values[input]);
  place_results();
  place_activations();
  place_constants();
  retune();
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
  if (bytes / sizeof(float) > INT32_MAX) fail(context_.label(), ": the outputs are too large for a GPU");
  results_ = {context_.allocate(bytes, Memory::Device), 0, bytes};
  for (const auto& [block, offset] : offsets)
    bindings_[block] = {results_.buffer, offset, lowered_.blocks[block].bytes()};
  arena_bytes_ += bytes;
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
  const std::shared_ptr<Buffer> arena = context_.allocate(layout.bytes, Memory::Device);
  auto offset = layout.offsets.begin();
  for (const auto& [id, lifetime] : lifetimes) bindings_[id] = {arena, *offset++, lifetime.bytes};
  arena_bytes_ += layout.bytes;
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
  const uint64_t revision = context_.tuning.revision();
  if (tuning_revision_ == revision) return false;
  std::vector<Tactic> tactics;
  std::vector<Task> body;
  for (const Step& step : lowered_.steps) {
    const Problem problem{step, lowered_.blocks};
    std::vector<Binding> bindings;
    for (const Use& use : step.uses) bindings.push_back(bindings_[use.block]);
    body.push_back(
        make_task(context_, problem, tactics.emplace_back(context_.tactic_for(problem)), bindings));
  }
  tuning_revision_ = revision;
  body_ = std::move(body);
  return std::exchange(tactics_, tactics) != tactics;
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
                  .parameters = parameter_words(export_starts_[first], export_starts_[last],
                                                (to.offset - result.offset) / sizeof(float)),
                  .threads = export_starts_[last] - export_starts_[first]};
  const Problem problem{step, lowered_.blocks};
  return make_task(context_, problem, context_.tactic_for(problem), {results_, export_table_, result});
}

}  // namespace sinew::gpu
