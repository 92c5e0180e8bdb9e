#include "gst-plugins/inference/gate.h"

#include <utility>

namespace sinew::gst {
namespace {

// Timestamps are rounded, so a frame that is due can look slightly early.
constexpr Time kTimestampSlack = std::chrono::milliseconds(1);

void check_inputs(const Request& request) {
  if (!request.selection || request.selection->crops.empty() || request.error) return;
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    if (request.inputs[i]) continue;
    const std::string& name = request.setup->inputs[i].image->name;
    fail(request.setup->model.choice.path, ": nothing feeds input '", name,
         "'; add tensorconvert input=", name, " before infer");
  }
}

}  // namespace

void Gate::open(Reporter reporter) {
  loader_.start(std::move(reporter));
  restart_pace();
  const std::lock_guard lock(mutex_);
  wish_.picture.reset();
  counters_ = std::make_shared<FrameCounters>();
  loader_.want(wish_);
  open_ = true;
}

void Gate::close() {
  open_ = false;
  loader_.stop();
  const std::lock_guard lock(mutex_);
  wish_.source = {};
}

void Gate::configure(Wish wish, Pace pace) {
  const std::lock_guard lock(mutex_);
  wish.picture = wish_.picture;
  wish.source = wish_.source;
  wish_ = std::move(wish);
  if (pace.max_rate != pace_.max_rate) next_admission_.reset();
  pace_ = pace;
}

bool Gate::mirrored() const {
  const std::lock_guard lock(mutex_);
  return wish_.needs.mirrored;
}

void Gate::restart_pace() {
  const std::lock_guard lock(mutex_);
  frames_since_admission_.reset();
  next_admission_.reset();
}

std::shared_ptr<Request> Gate::admit(const FrameStamp& frame, const FrameSource& source) {
  needs_one_thread_ = source.needs_one_thread;
  {
    const std::lock_guard lock(mutex_);
    if (!open_) return nullptr;
    wish_.picture = frame.geometry.upright_bounds();
    wish_.source = source;
    wish_.live = live_;
    loader_.want(wish_);
    if (frames_since_admission_) ++*frames_since_admission_;
    // A turn can outlast a restart in every-frame mode, where it must cost no frame.
    if (!is_due(frame.time) || (live_ && !turn_.expired())) return nullptr;
  }
  std::shared_ptr<const Setup> setup = live_ ? loader_.newest() : loader_.settled();
  if (!setup) return nullptr;

  auto request = std::make_shared<Request>();
  request->inputs.resize(setup->inputs.size());
  request->setup = std::move(setup);

  const std::lock_guard lock(mutex_);
  if (live_) turn_ = request->turn = std::make_shared<bool>();
  frames_since_admission_ = 0;
  if (pace_.max_rate > 0) {
    // Counting from when this one was due keeps the mean rate exact, whatever the frame rate.
    const auto period =
        std::chrono::duration_cast<Time>(std::chrono::duration<double>(1 / std::max(pace_.max_rate, 1e-6)));
    const bool on_schedule = next_admission_ && frame.time < *next_admission_ + period;
    next_admission_ = (on_schedule ? *next_admission_ : frame.time) + period;
  }
  return request;
}

Gate::Input Gate::take_input(GstBuffer* frame) const {
  const std::vector<const InputMeta*> metas = find_all<InputMeta>(frame);
  if (metas.empty()) fail("frames reach infer without an input tensor; put tensorconvert right before it");
  Input input{metas.back()->frame};
  for (const InputMeta* meta : metas) {
    if (meta->gate == this)
      input = {meta->frame, meta->request ? std::exchange(*meta->request, {}) : Request(), true};
    detach(frame, meta);
  }
  check_inputs(input.request);
  return input;
}

std::shared_ptr<FrameCounters> Gate::counters() const {
  const std::lock_guard lock(mutex_);
  return counters_;
}

bool Gate::is_due(Time time) const {
  if (frames_since_admission_ && *frames_since_admission_ < pace_.interval) return false;
  return !next_admission_ || time + kTimestampSlack >= *next_admission_;
}

}  // namespace sinew::gst
