#include "gst-plugins/inference/flights.h"

#include <utility>

namespace sinew::gst {
namespace {

constexpr std::chrono::microseconds kPumpInterval{250};

std::unique_ptr<Flight> make_flight(const FrameStamp& stamp, Request given, Buffer frame) {
  auto flight = std::make_unique<Flight>(Flight{stamp, std::move(frame), std::move(given)});
  Request& request = flight->request;
  Job& job = flight->job;
  job.error = request.error;
  flight->finished = !request.selection || request.selection->crops.empty() || job.error;
  if (flight->finished) return flight;
  job.program = request.setup->program;
  job.keep_on_device = request.setup->keep_on_device;
  job.items = static_cast<int>(request.selection->crops.size());
  job.inputs = request.setup->job_inputs(std::move(request.inputs), job.items);
  return flight;
}

}  // namespace

/// Waits, while keeping alive a back end that can submit only when one of GStreamer's threads lets it.
template <typename Condition>
void Flights::wait_pumping(std::unique_lock<std::mutex>& lock, Condition condition) {
  while (!condition()) {
    const std::shared_ptr<Backend> backend = backend_to_pump();
    if (!backend) {
      changed_.wait(lock);
      continue;
    }
    lock.unlock();
    backend->pump();
    lock.lock();
    if (!condition()) changed_.wait_for(lock, kPumpInterval);
  }
}

std::shared_ptr<Backend> Flights::backend_to_pump() const {
  const auto running = std::ranges::find_if(flights_, [](const auto& flight) { return !flight->finished; });
  if (running == flights_.end()) return nullptr;
  const std::shared_ptr<Backend>& backend = (*running)->request.setup->session->backend();
  return backend->needs_pumping() ? backend : nullptr;
}

void Flights::pump() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Backend> backend = backend_to_pump();
  lock.unlock();
  if (backend) backend->pump();
}

GstFlowReturn Flights::launch(const FrameStamp& stamp, Request request, Buffer frame) {
  std::unique_ptr<Flight> made = make_flight(stamp, std::move(request), std::move(frame));
  std::unique_lock lock(mutex_);
  if (made->frame) changed_.wait(lock, [&] { return flow_ != GST_FLOW_OK || frames_held() < kMaxFrames; });
  const GstFlowReturn news = std::exchange(untold_, GST_FLOW_OK);
  if (flow_ != GST_FLOW_OK) return flow_;
  if (news != GST_FLOW_OK) return news;

  Flight& flight = *flights_.emplace_back(std::move(made));
  changed_.notify_all();
  if (flight.finished) {
    flight.request.turn.reset();
    return GST_FLOW_OK;
  }

  flight.job.stream = this;
  flight.job.done = [this, &flight](Job&) {
    const std::lock_guard done(mutex_);
    flight.finished = true;
    // A result that may start tracks keeps its turn until it lands, so that the next crops can follow them.
    if (flight.abandoned || !flight.request.selection->search) flight.request.turn.reset();
    changed_.notify_all();
  };
  lock.unlock();
  flight.request.setup->session->submit(flight.job);
  return GST_FLOW_OK;
}

bool Flights::defer(Event& event) {
  const std::lock_guard lock(mutex_);
  if (flow_ != GST_FLOW_OK || frames_held() == 0) return false;
  flights_.push_back(std::make_unique<Flight>(Flight{.finished = true, .event = std::move(event)}));
  changed_.notify_all();
  return true;
}

std::unique_ptr<Flight> Flights::try_land() {
  const std::lock_guard lock(mutex_);
  return pop_finished();
}

std::unique_ptr<Flight> Flights::land() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Flight> flight;
  wait_pumping(lock, [&] {
    if (!flight && flow_ == GST_FLOW_OK) flight = pop_finished();
    return flight || flow_ != GST_FLOW_OK;
  });
  pushing_ = flight != nullptr;
  return flight;
}

void Flights::pushed(GstFlowReturn flow) {
  const std::lock_guard lock(mutex_);
  pushing_ = false;
  untold_ = flow;
  // An unlinked pad may be linked again, so that alone stops nothing here.
  if (flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED && flow_ == GST_FLOW_OK) {
    flow_ = flow;
    abandon_all();
  }
  changed_.notify_all();
}

void Flights::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return flow_ != GST_FLOW_OK || frames_held() == 0; });
}

bool Flights::holds_frames() {
  const std::lock_guard lock(mutex_);
  return frames_held() > 0;
}

bool Flights::has_stopped() {
  const std::lock_guard lock(mutex_);
  return flow_ != GST_FLOW_OK;
}

GstFlowReturn Flights::untold_flow() {
  const std::lock_guard lock(mutex_);
  return std::exchange(untold_, GST_FLOW_OK);
}

void Flights::flush() {
  const std::lock_guard lock(mutex_);
  flow_ = GST_FLOW_FLUSHING;
  abandon_all();
  changed_.notify_all();
}

void Flights::resume() {
  const std::lock_guard lock(mutex_);
  flow_ = untold_ = GST_FLOW_OK;
}

void Flights::wait_until_idle() {
  flush();
  std::unique_lock lock(mutex_);
  wait_pumping(lock, [&] {
    pop_finished();
    return flights_.empty();
  });
}

std::unique_ptr<Flight> Flights::pop_finished() {
  while (!flights_.empty() && flights_.front()->finished) {
    std::unique_ptr<Flight> flight = std::move(flights_.front());
    flights_.pop_front();
    if (!flight->abandoned) return flight;
  }
  return nullptr;
}

void Flights::abandon_all() {
  for (const auto& flight : flights_) {
    flight->abandoned = true;
    flight->frame.reset();
    flight->event.reset();
    if (flight->finished) flight->request.turn.reset();
  }
}

int Flights::frames_held() const {
  return pushing_ + static_cast<int>(std::count_if(flights_.begin(), flights_.end(), [](const auto& flight) {
           return flight->frame || flight->event;
         }));
}

}  // namespace sinew::gst
