#include "backends/gpu/network.h"

#include <glib.h>

#include <cstring>
#include <set>
#include <utility>

#include "backends/gpu/matrix_check.h"
#include "backends/gpu/vendors.h"
#include "core/compile/arena.h"

namespace sinew::gpu {
namespace {

// Kernels count an input's bytes, and the outputs' floats, in ints.
constexpr size_t kMostInputBytes = size_t{1} << 31;
constexpr int64_t kMostOutputFloats = int64_t{1} << 30;

}  // namespace

Network::Network(Context& context, const Plan& plan, Precision precision, const WideValues& wide)
    : context_(context),
      lowered_(lower(plan, precision, wide)),
      makes_(plan.graph.inputs),
      bindings_(lowered_.blocks.size()) {
  for (const Step& step : lowered_.steps) makes_.push_back(step.value);
  for (const ValueId input : plan.graph.inputs) inputs_.push_back(plan.graph.values[input]);
  check_sizes();
  place_results();
  place_activations();
  place_constants();
  place_overflows();
  check_matrices(context_, lowered_);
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
  export_table_ = static_cast<BlockId>(lowered_.blocks.size());
  lowered_.blocks.push_back(table_block(std::move(table)));
  bindings_.emplace_back();
}

void Network::place_activations() {
  std::map<BlockId, Lifetime> lifetimes;
  const auto touch = [&](BlockId id, int time) {
    const Block& block = lowered_.blocks[id];
    if (block.fill || bindings_[id].buffer) return;
    lifetimes.emplace(id, Lifetime{block.bytes(), time, time}).first->second.last_step = time;
  };
  for (const std::optional<Import>& import : lowered_.imports) {
    if (import) touch(import->to.block, 0);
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
  std::set<BlockId> ids;
  std::set<std::string> counted;
  for (const Step& step : lowered_.steps) {
    for (const Use& use : step.uses) {
      const Block& block = lowered_.blocks[use.block];
      if (!block.fill) continue;
      ids.insert(use.block);
      if (counted.insert(block.key).second) weight_bytes_ += block.bytes();
    }
  }
  if (export_table_ >= 0) ids.insert(export_table_);
  std::vector<Block> blocks;
  for (const BlockId id : ids) blocks.push_back(lowered_.blocks[id]);
  const std::vector<Binding> placed = context_.constants(blocks);
  auto next = placed.begin();
  for (const BlockId id : ids) bindings_[id] = *next++;
}

void Network::place_overflows() {
  const auto step_checks = [&](const Step& step) { return Problem{step, lowered_.blocks}.checks_range(); };
  const auto import_checks = [&](const std::optional<Import>& import) {
    return import && lowered_.blocks[import->to.block].element == Element::Half4;
  };
  if (std::ranges::none_of(lowered_.steps, step_checks) &&
      std::ranges::none_of(lowered_.imports, import_checks))
    return;
  overflows_ = context_.allocate(overflow_word(makes_.size()).offset, Memory::Readback);
  with_mapped(*overflows_, Access::Write,
              [&](std::byte* words) { std::memset(words, 0, overflows_->size()); });
}

Binding Network::overflow_word(size_t index) const {
  return {overflows_, index * context_.limits().offset_alignment, sizeof(uint32_t)};
}

std::vector<ValueId> Network::overflowed() const {
  std::vector<ValueId> values;
  if (!overflows_) return values;
  with_mapped(*overflows_, Access::Read, [&](const std::byte* words) {
    for (size_t index = 0; index < makes_.size(); ++index) {
      if (*reinterpret_cast<const uint32_t*>(words + index * context_.limits().offset_alignment) != 0)
        values.push_back(makes_[index]);
    }
  });
  return values;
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
  std::set<KernelSpec> kernels;
  for (const Step& step : lowered_.steps) {
    const Problem problem{step, lowered_.blocks};
    kernels.insert(
        launch_of(context_.target, problem, tactics.emplace_back(context_.tactic_for(problem))).kernel);
  }
  if (fixes_shapes(context_.target.traits)) context_.build_ahead(kernels);
  std::vector<Task> body;
  for (size_t index = 0; index < tactics.size(); ++index) body.push_back(body_task(index, tactics[index]));
  tuning_revision_ = revision;
  body_ = std::move(body);
  tactics_ = std::move(tactics);
}

// A driver may refuse a large tile, for want of registers.
Task Network::body_task(size_t index, Tactic& tactic) const {
  const Step& step = lowered_.steps[index];
  const Problem problem{step, lowered_.blocks};
  std::vector<Binding> bindings;
  for (const Use& use : step.uses) bindings.push_back(bindings_[use.block]);
  if (problem.checks_range()) bindings.push_back(overflow_word(inputs_.size() + index));
  try {
    return make_task(context_, problem, tactic, bindings);
  } catch (const Error& error) {
    if (!step.tiling) throw;
    Task task = make_task(context_, problem, tactic = plainest_tactic(*step.tiling), bindings);
    g_log("Sinew", G_LOG_LEVEL_WARNING, "'%s' runs on a slower kernel: %s", step.name.c_str(), error.what());
    return task;
  }
}

Binding Network::aligned(const Binding& range) const {
  const size_t excess = range.offset % context_.limits().offset_alignment;
  return {range.buffer, range.offset - excess, static_cast<size_t>(round_up(excess + range.bytes, 4))};
}

Task Network::import_task(size_t input, const Binding& from) const {
  const auto& [to, plane] = *lowered_.imports[input];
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
      .parameters = parameter_words(to.size(), to.slices(), to.channels(), plane, from.offset - source.offset,
                                    size_of(dtype), is_float(dtype), is_signed),
      .threads = to.size()};
  const Problem problem{step, lowered_.blocks};
  std::vector<Binding> bindings{source, bindings_[to.block]};
  if (problem.checks_range()) bindings.push_back(overflow_word(input));
  return make_task(context_, problem, context_.tactic_for(problem), std::move(bindings));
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
  return make_task(context_, problem, context_.tactic_for(problem),
                   {results_, bindings_[export_table_], result});
}

}  // namespace sinew::gpu
