#include <utility>

#include "tests/backends/cuda/stand_in/state.h"

namespace sinew::stand_in {
namespace {

/// A place in a stream.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;

  static Mark end_of(Stream& stream) { return {stream.shared_from_this(), stream.end()}; }
  bool is_reached() const { return !stream || stream->finished >= position; }
  void reach() const {
    if (stream) stream->run_until(position);
  }
};

struct Event : Object {
  bool has_timing = false;
  Mark mark;
  bool was_polled = false;
  std::optional<std::chrono::steady_clock::time_point> time;
};

struct Graph : Object {
  std::vector<Work> work;
};

struct GraphExec : Object {
  std::shared_ptr<const Graph> graph;
};

bool is_null_stream(const Stream& stream) { return !state().objects.contains(&stream); }

void check_device() {
  if (state().sticky_error != kSuccess) throw state().sticky_error;
}

Work stamping(const std::shared_ptr<Event>& event) {
  return [event](Stream&) { event->time = std::chrono::steady_clock::now(); };
}

}  // namespace

void Stream::push(Work work) {
  if (captured) return captured->push_back(std::move(work));
  // The null stream and the blocking streams of its context wait for each other.
  for (Stream* other : state().streams) {
    const bool is_tied = is_blocking && other->is_blocking && other->context == context &&
                         is_null_stream(*this) != is_null_stream(*other);
    if (is_tied && !other->pending.empty())
      pending.push_back([mark = Mark::end_of(*other)](Stream&) { mark.reach(); });
  }
  pending.push_back(std::move(work));
}

void Stream::run_until(uint64_t position) {
  while (finished < position) {
    const Work work = std::move(pending.front());
    pending.pop_front();
    ++finished;
    try {
      if (state().sticky_error == kSuccess) work(*this);
    } catch (Result error) {
      state().sticky_error = error;
    }
  }
}

void Stream::synchronize() {
  require(!captured, "a wait for a stream that is being captured", kCaptureUnsupported);
  run_until(end());
  check_device();
}

std::shared_ptr<Stream> make_stream(bool is_blocking) {
  auto stream = std::make_shared<Stream>();
  stream->is_blocking = is_blocking;
  state().streams.push_back(stream.get());
  return stream;
}

Stream& stream_of(CUstream_st* handle) {
  if (handle) return *find<Stream>(handle);
  ++state().counts.null_stream_calls;
  return *find<Context>(current_context())->null_stream;
}

void finish_all_streams() {
  for (Stream* stream : state().streams) stream->run_until(stream->end());
}

EXPORT cuCtxSynchronize() { return in_context(finish_all_streams); }

EXPORT cuStreamCreateWithPriority(CUstream_st** stream, unsigned flags, int /*priority*/) {
  return in_context([&] {
    const bool is_blocking = !(flags & kStreamNonBlocking);
    state().counts.blocking_streams += is_blocking;
    *stream = static_cast<CUstream_st*>(publish(make_stream(is_blocking)));
  });
}

EXPORT cuStreamCreate(CUstream_st** stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

EXPORT cuStreamDestroy_v2(CUstream_st* handle) {
  return in_context([&] {
    const auto stream = find<Stream>(handle);
    stream->run_until(stream->end());
    for (const auto& [address, allocation] : state().allocations) {
      if (allocation->promised_to == stream.get()) allocation->promised_to = nullptr;
      if (allocation->attached_to == stream.get()) allocation->attachment = allocation->first_attachment;
    }
    std::erase(state().streams, stream.get());
    state().objects.erase(handle);
  });
}

EXPORT cuStreamDestroy(CUstream_st* stream) { return cuStreamDestroy_v2(stream); }

EXPORT cuStreamSynchronize(CUstream_st* stream) {
  return in_context([&] { stream_of(stream).synchronize(); });
}

EXPORT cuStreamWaitEvent(CUstream_st* stream, CUevent_st* event, unsigned /*flags*/) {
  return in_context([&] {
    require(!stream_of(stream).captured, "a captured wait for outside work", kCaptureUnsupported);
    // Here alone, the event may be of another context.
    const auto found = state().objects.find(event);
    const auto awaited =
        found == state().objects.end() ? nullptr : std::dynamic_pointer_cast<Event>(found->second);
    require(awaited != nullptr, "a wait for what is no event", kInvalidHandle);
    stream_of(stream).push([mark = awaited->mark](Stream&) { mark.reach(); });
  });
}

EXPORT cuEventCreate(CUevent_st** handle, unsigned flags) {
  return in_context([&] {
    const auto event = std::make_shared<Event>();
    event->has_timing = !(flags & kEventDisableTiming);
    *handle = static_cast<CUevent_st*>(publish(event));
  });
}

EXPORT cuEventDestroy_v2(CUevent_st* event) { return destroy<Event>(event); }

EXPORT cuEventRecordWithFlags(CUevent_st* handle, CUstream_st* stream_handle, unsigned flags) {
  return in_context([&] {
    const auto event = find<Event>(handle);
    Stream& stream = stream_of(stream_handle);
    require(stream.captured.has_value() == (flags == kEventRecordExternal),
            "only an external record puts an event in a graph", kCaptureUnsupported);
    stream.push(stamping(event));
    event->time.reset();
    event->was_polled = false;
    if (!stream.captured) event->mark = Mark::end_of(stream);
  });
}

EXPORT cuEventRecord(CUevent_st* event, CUstream_st* stream) {
  return cuEventRecordWithFlags(event, stream, 0);
}

EXPORT cuEventSynchronize(CUevent_st* event) {
  return in_context([&] {
    find<Event>(event)->mark.reach();
    check_device();
  });
}

/// The first poll finds the work unfinished, and the second waits for it.
EXPORT cuEventQuery(CUevent_st* handle) {
  return in_context([&] {
    const auto event = find<Event>(handle);
    if (!event->mark.is_reached() && (state().is_hung || !std::exchange(event->was_polled, true)))
      throw Result{kNotReady};
    event->mark.reach();
    check_device();
  });
}

EXPORT cuEventElapsedTime(float* milliseconds, CUevent_st* start_handle, CUevent_st* end_handle) {
  return in_context([&] {
    const auto start = find<Event>(start_handle);
    const auto end = find<Event>(end_handle);
    require(start->has_timing && end->has_timing, "the time of an event without timing", kInvalidHandle);
    require(start->time && end->time, "the time of an event that has not happened", kNotReady);
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

EXPORT cuStreamBeginCapture_v2(CUstream_st* stream, int mode) {
  return in_context([&] {
    require(stream && !stream_of(stream).captured, "this stream cannot be captured", kCaptureUnsupported);
    require(mode == kCaptureThreadLocal, "a global capture breaks other threads' calls", kCaptureUnsupported);
    stream_of(stream).captured.emplace();
  });
}

EXPORT cuStreamEndCapture(CUstream_st* handle, CUgraph_st** result) {
  return in_context([&] {
    Stream& stream = stream_of(handle);
    require(stream.captured.has_value(), "the end of a capture that never began");
    const auto graph = std::make_shared<Graph>();
    graph->work = *std::exchange(stream.captured, std::nullopt);
    *result = static_cast<CUgraph_st*>(publish(graph));
  });
}

EXPORT cuGraphInstantiate(CUgraphExec_st** result, CUgraph_st* graph, void*, char*, size_t) {
  return in_context([&] {
    const auto executable = std::make_shared<GraphExec>();
    executable->graph = find<Graph>(graph);
    ++state().counts.graphs_built;
    *result = static_cast<CUgraphExec_st*>(publish(executable));
  });
}

EXPORT cuGraphLaunch(CUgraphExec_st* handle, CUstream_st* stream) {
  return in_context([&] {
    ++state().counts.graph_launches;
    stream_of(stream).push([graph = find<GraphExec>(handle)->graph](Stream& stream) {
      for (const Work& work : graph->work) work(stream);
    });
  });
}

EXPORT cuGraphDestroy(CUgraph_st* graph) { return destroy<Graph>(graph); }
EXPORT cuGraphExecDestroy(CUgraphExec_st* graph) { return destroy<GraphExec>(graph); }

}  // namespace sinew::stand_in
