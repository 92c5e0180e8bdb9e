#include "backends/opencl/command_list.h"

#include <algorithm>

#include "backends/opencl/program.h"

namespace sinew::opencl {
namespace {

const Program& program_of(const gpu::Dispatch& dispatch) {
  return static_cast<const Program&>(*dispatch.program);
}

}  // namespace

void CommandList::record(std::span<const gpu::Command> commands) {
  buffers_.clear();
  entries_.resize(commands.size());
  for (size_t index = 0; index < commands.size(); ++index) {
    Entry& entry = entries_[index];
    entry.views.clear();
    if (const auto* dispatch = std::get_if<gpu::Dispatch>(&commands[index])) prepare(entry, *dispatch);
    if (const auto* copy = std::get_if<gpu::Copy>(&commands[index])) {
      buffers_.insert(buffers_.end(), {&buffer_of(copy->from), &buffer_of(copy->to)});
    }
    entry.command = commands[index];
  }
  std::ranges::sort(buffers_);
  buffers_.erase(std::unique(buffers_.begin(), buffers_.end()), buffers_.end());
}

// A buffer goes to the kernel whole, with an offset, since sub-buffers are slow to make and cannot be nested.
void CommandList::prepare(Entry& entry, const gpu::Dispatch& dispatch) {
  const Program& program = program_of(dispatch);
  const auto* earlier = std::get_if<gpu::Dispatch>(&entry.command);
  if (!earlier || earlier->program != dispatch.program) {
    entry.command = {};
    entry.kernel = program.make_kernel();
  }

  cl_uint argument = 0;
  const auto pass = [&](const auto& values) {
    connection_->check(
        clSetKernelArg(entry.kernel.get(), argument++, std::span(values).size_bytes(), values.data()),
        "set the arguments of ", program.spec.file);
  };
  for (size_t index = 0; index < dispatch.bindings.size(); ++index) {
    const gpu::Binding& binding = dispatch.bindings[index];
    const gpu::Slot slot = program.spec.slots[index];
    if (slot == gpu::Slot::Texture) {
      pass(std::array{static_cast<const Texture&>(*binding.texture).image.get()});
      continue;
    }
    buffers_.push_back(&buffer_of(binding));
    if (slot == gpu::Slot::Buffer) {
      pass(std::array{buffer_of(binding).handle()});
      pass(std::array{static_cast<cl_uint>(binding.offset)});
    } else {
      pass(std::array{entry.views.emplace_back(*connection_, binding, slot).handle()});
    }
  }
  pass(dispatch.parameters);
}

void CommandList::play_into(void* native) {
  const auto queue = static_cast<cl_command_queue>(native);
  for (const Buffer* buffer : buffers_) buffer->acquire(queue);
  for (Entry& entry : entries_) {
    cl_event event = nullptr;
    enqueue(entry, queue, use_ == gpu::ListUse::Timed ? &event : nullptr);
    entry.event.reset(event);
  }
  for (const Buffer* buffer : buffers_) buffer->release(queue);
}

void CommandList::enqueue(const Entry& entry, cl_command_queue queue, cl_event* event) const {
  const auto* dispatch = std::get_if<gpu::Dispatch>(&entry.command);
  const auto* copy = std::get_if<gpu::Copy>(&entry.command);
  if (dispatch && std::ranges::count(dispatch->groups, 0u) == 0) {
    const gpu::KernelSpec& spec = program_of(*dispatch).spec;
    std::array<size_t, 3> local{};
    std::array<size_t, 3> global{};
    for (size_t axis = 0; axis < 3; ++axis) {
      local[axis] = spec.group_size[axis];
      global[axis] = local[axis] * dispatch->groups[axis];
    }
    connection_->check(clEnqueueNDRangeKernel(queue, entry.kernel.get(), 3, nullptr, global.data(),
                                              local.data(), 0, nullptr, event),
                       "run ", spec.file);
  } else if (copy && copy->from.bytes > 0) {
    connection_->check(
        clEnqueueCopyBuffer(queue, buffer_of(copy->from).handle(), buffer_of(copy->to).handle(),
                            copy->from.offset, copy->to.offset, copy->from.bytes, 0, nullptr, event),
        "copy ", copy->from.bytes, " bytes");
  } else {
    // OpenCL refuses empty work, so that too is only a marker.
    if (const auto* native = std::get_if<gpu::NativeCommand>(&entry.command)) (*native)(queue);
    if (event) connection_->check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, event), "time a command");
  }
}

std::vector<gpu::CommandTimes> CommandList::times() {
  const auto stamp = [&](const Entry& entry, cl_profiling_info what) {
    cl_ulong time = 0;
    connection_->check(clGetEventProfilingInfo(entry.event.get(), what, sizeof time, &time, nullptr),
                       "read a timestamp");
    return std::chrono::nanoseconds(time);
  };
  std::vector<gpu::CommandTimes> all;
  for (const Entry& entry : entries_) {
    const auto origin = stamp(entries_.front(), CL_PROFILING_COMMAND_QUEUED);
    all.push_back({stamp(entry, CL_PROFILING_COMMAND_QUEUED) - origin,
                   stamp(entry, CL_PROFILING_COMMAND_SUBMIT) - origin,
                   stamp(entry, CL_PROFILING_COMMAND_START) - origin,
                   stamp(entry, CL_PROFILING_COMMAND_END) - origin});
  }
  return all;
}

}  // namespace sinew::opencl
