#include "backends/gpu/context.h"

#include <glib.h>

#include <cstring>
#include <thread>
#include <utility>

#include "backends/gpu/shaders.h"
#include "backends/gpu/vendors.h"

namespace sinew::gpu {
namespace {

// Constants share buffers of up to this size. All of one stays as long as any constant in it is in use.
constexpr size_t kPoolBytes = 16 << 20;

Target target_of(const Device& device, const std::optional<Limits>& imposed) {
  Target target{device.traits(), device.own_convolutions()};
  // Matrices are checked when a plan is prepared, and then nobody may be there to pump.
  if (target.traits.needs_pumping) target.traits.matrices.reset();
  if (!imposed) return target;
  const Limits own = target.traits.limits;
  target.traits.limits = {.group_size = std::min(own.group_size, imposed->group_size),
                          .group_count = std::min(own.group_count, imposed->group_count),
                          .shared_bytes = std::min(own.shared_bytes, imposed->shared_bytes),
                          .buffer_bindings = std::min(own.buffer_bindings, imposed->buffer_bindings),
                          .binding_bytes = std::min(own.binding_bytes, imposed->binding_bytes),
                          .offset_alignment = std::max(own.offset_alignment, imposed->offset_alignment),
                          .texels = std::min(own.texels, imposed->texels),
                          .half_arithmetic = own.half_arithmetic && imposed->half_arithmetic,
                          .timestamps = own.timestamps && imposed->timestamps};
  return target;
}

Target without_matrices(Target target) {
  target.traits.matrices.reset();
  return target;
}

Precision precision_for(const Traits& traits, Precision asked) {
  if (asked == Precision::Int8) {
    fail(ErrorKind::Settings, "the ", traits.backend,
         " back end has no int8, which is only for the CPU; use the cpu back end, or fp16");
  }
  return describe(traits, asked).precision;
}

std::string folder_for(const Traits& traits) {
  return concat(traits.backend, "-", digest(concat(traits.name, "\n", traits.driver)));
}

}  // namespace

Context::Context(std::shared_ptr<Device> opened, const BackendOptions& options,
                 const std::optional<Limits>& limits)
    : device(std::move(opened)),
      target(target_of(*device, limits)),
      precision(precision_for(target.traits, options.precision)),
      cache(folder_for(target.traits)),
      tuning(cache, target),
      scheduler(*device),
      slice_budget(options.slice_budget),
      target_without_matrices_(without_matrices(target)) {}

std::shared_ptr<Program> Context::program(const KernelSpec& spec) {
  std::unique_lock lock(programs_mutex_);
  if (const auto found = programs_.find(spec); found != programs_.end()) return found->second;
  // A frame kernel must not wait while a whole network compiles.
  lock.unlock();

  const auto [x, y, z] = spec.group_size;
  if (x * y * z > limits().group_size ||
      std::ranges::count(spec.slots, Slot::Buffer) > limits().buffer_bindings) {
    fail(ErrorKind::Device, label(), ": ", spec.file, " needs ", x * y * z, " threads and ",
         spec.slots.size(), " bindings, and the limits are ", limits().group_size, " and ",
         limits().buffer_bindings);
  }
  const std::shared_ptr<Program> program = build(spec);
  lock.lock();
  return programs_.emplace(spec, program).first->second;
}

void Context::build_ahead(const std::set<KernelSpec>& specs) {
  std::vector<const KernelSpec*> missing;
  for (const KernelSpec& spec : specs) {
    const std::lock_guard lock(programs_mutex_);
    if (!programs_.contains(spec)) missing.push_back(&spec);
  }
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < missing.size(); index = next++) {
      try {
        program(*missing[index]);
      } catch (const std::exception& error) {
        g_log("Sinew", G_LOG_LEVEL_DEBUG, "%s", error.what());
      }
    }
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min<size_t>(missing.size(), g_get_num_processors()))
    helpers.emplace_back(work);
  work();
}

std::shared_ptr<Program> Context::build(const KernelSpec& spec) {
  const auto log = [](const Error& error) { g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what()); };
  const std::string text = program_text(spec, target.traits.prelude);
  const std::string name = digest(text);
  try {
    if (const std::string cached = cache.read(name); !cached.empty())
      return device->build(spec, text, std::as_bytes(std::span(cached)));
  } catch (const Error& error) {
    log(error);
  }

  std::shared_ptr<Program> program = device->build(spec, text, {});
  ++counts.compilations;
  try {
    const std::vector<std::byte> binary = program->binary();
    cache.write(name, {reinterpret_cast<const char*>(binary.data()), binary.size()});
  } catch (const Error& error) {
    log(error);
  }
  return program;
}

std::shared_ptr<Buffer> Context::allocate(size_t bytes, Memory memory) {
  ++counts.allocations;
  return device->allocate(bytes, memory);
}

std::shared_ptr<Arena> Context::shared_arena(const std::shared_ptr<Arena>& own) {
  const std::lock_guard lock(arena_mutex_);
  std::shared_ptr<Arena> shared = arena_.lock();
  if (!shared || shared->buffer->size() < own->buffer->size()) arena_ = shared = own;
  return shared;
}

std::shared_ptr<Arena> Context::shared_arena(size_t bytes) {
  std::unique_lock lock(arena_mutex_);
  std::shared_ptr<Arena> shared = arena_.lock();
  // Inferences must not wait for the allocation.
  lock.unlock();
  if (shared && shared->buffer->size() >= bytes) return shared;
  return shared_arena(std::make_shared<Arena>(allocate(bytes, Memory::Device)));
}

std::vector<Binding> Context::constants(std::span<const Block> blocks) {
  const std::lock_guard lock(constants_mutex_);
  if (constants_.size() > 2 * constants_swept_) {
    std::erase_if(constants_, [](const auto& entry) { return entry.second.buffer.expired(); });
    constants_swept_ = constants_.size();
  }
  std::vector<std::shared_ptr<Buffer>> held;
  std::set<std::string_view> seen;
  std::vector<const Block*> pool;
  size_t pool_bytes = 0;
  for (const Block& block : blocks) {
    if (!seen.insert(block.key).second || held.emplace_back(constants_[block.key].buffer.lock())) continue;
    if (!pool.empty() && pool_bytes + block.bytes() > kPoolBytes) {
      held.push_back(store_together(std::exchange(pool, {})));
      pool_bytes = 0;
    }
    pool.push_back(&block);
    pool_bytes += round_up(block.bytes(), limits().offset_alignment);
  }
  if (!pool.empty()) held.push_back(store_together(pool));

  std::vector<Binding> bindings;
  for (const Block& block : blocks) {
    const Stored& stored = constants_.at(block.key);
    bindings.push_back({stored.buffer.lock(), stored.offset, block.bytes()});
  }
  return bindings;
}

std::shared_ptr<Buffer> Context::store_together(std::span<const Block* const> blocks) {
  std::vector<size_t> offsets;
  size_t size = 0;
  for (const Block* block : blocks) {
    offsets.push_back(round_up(size, limits().offset_alignment));
    size = offsets.back() + block->bytes();
  }
  // Packed here first, because packing jumps about and mapped memory is often uncached.
  std::vector<std::byte> bytes(size);
  for (size_t index = 0; index < blocks.size(); ++index) blocks[index]->fill(bytes.data() + offsets[index]);
  const auto write = [&](std::byte* to) { std::memcpy(to, bytes.data(), size); };
  const std::shared_ptr<Buffer> buffer = allocate(size, Memory::Device);
  if (!with_mapped(*buffer, Access::Write, write)) {
    const std::shared_ptr<Buffer> staging = allocate(size, Memory::Pinned);
    with_mapped(*staging, Access::Write, write);
    uploads_.push_back(Copy{{staging, 0, size}, {buffer, 0, size}});
  }
  for (size_t index = 0; index < blocks.size(); ++index)
    constants_[blocks[index]->key] = {buffer, offsets[index]};
  return buffer;
}

// A thread repeats the uploads that another has begun, since that one may be waiting for it to pump.
void Context::finish_uploads(bool may_submit) {
  std::unique_lock lock(constants_mutex_);
  const std::vector<Command> copies = uploads_;
  const size_t end = uploads_done_ + copies.size();
  lock.unlock();
  if (copies.empty()) return;

  const std::unique_ptr<CommandList> list = record(copies, ListUse::Once);
  const std::array lists{list.get()};
  const std::shared_ptr<Fence> fence = device->create_fence();
  const Submission submission{.lists = lists, .signal = fence.get()};
  if (may_submit) {
    device->submit(submission);
    fence->wait();
  } else {
    scheduler.run(submission);
  }
  lock.lock();
  if (end <= uploads_done_) return;
  uploads_.erase(uploads_.begin(), uploads_.begin() + static_cast<ptrdiff_t>(end - uploads_done_));
  uploads_done_ = end;
}

Tactic Context::tactic_for(const Problem& problem) const {
  if (problem.step.tiling) {
    const auto entry = tuning.find(problem.key());
    if (entry && allows(problem, entry->tactic)) return entry->tactic;
  }
  return default_tactic_for(problem);
}

Tactic Context::default_tactic_for(const Problem& problem) const {
  return default_tactic(usable_target(), problem);
}

void Context::check_addressable(size_t bytes) const {
  if (bytes <= limits().binding_bytes) return;
  fail(ErrorKind::Device, label(), ": a tensor takes ", bytes, " bytes, and a kernel can address ",
       limits().binding_bytes, "; use a smaller input, or fp16");
}

void Context::check(const Binding& binding, bool is_copy) const {
  if (binding.offset + binding.bytes > binding.buffer->size()) {
    fail(ErrorKind::Device, label(), ": a tensor of ", binding.bytes, " bytes at ", binding.offset,
         " overruns its buffer of ", binding.buffer->size());
  }
  if (is_copy) return;
  check_addressable(binding.bytes);
  if (binding.offset % limits().offset_alignment != 0)
    fail(ErrorKind::Device, label(), ": offset ", binding.offset, " is not aligned");
}

std::unique_ptr<CommandList> Context::record(std::span<const Command> commands, ListUse use) {
  for (const Command& command : commands) {
    if (const auto* copy = std::get_if<Copy>(&command)) {
      check(copy->from, true);
      check(copy->to, true);
    } else if (const auto* dispatch = std::get_if<Dispatch>(&command)) {
      for (const Binding& binding : dispatch->bindings) check(binding, false);
      if (dispatch->groups[0] > limits().group_count)
        fail(ErrorKind::Device, label(), ": too many work-groups");
    }
  }
  std::unique_ptr<CommandList> list = device->create_list(use);
  list->record(commands);
  return list;
}

}  // namespace sinew::gpu
