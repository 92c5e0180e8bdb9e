#include "python/native/stream.h"

#include <utility>

#include "core/describe/part_models.h"

namespace sinew::python {

Stream::Stream(SessionPool& sessions, Cascade::Settings settings, InputSettings input, Mode mode)
    : settings_(std::move(settings)), input_(std::move(input)), mode_(mode), cascade_(sessions, *this) {
  cascade_.configure(settings_);
}

StreamFormat Stream::format_of(const FrameGeometry& geometry) const {
  return {.picture = geometry.upright_bounds(), .is_live = mode_ == Mode::Live};
}

bool Stream::is_planned_for(const FrameGeometry& geometry) const {
  const std::lock_guard lock(mutex_);
  return planned_ == format_of(geometry);
}

void Stream::plan(const FrameGeometry& geometry) {
  const std::lock_guard submitting(submitting_);
  settle(geometry);
}

void Stream::settle(const FrameGeometry& geometry) {
  if (is_planned_for(geometry)) return;
  const bool is_first = facts_.model.empty();
  if (is_first) cascade_.start(mode_);
  const Plans plans = cascade_.settle(format_of(geometry));

  const std::lock_guard lock(mutex_);
  planned_.reset();
  if (!plans.last) std::rethrow_exception(error_);
  planned_ = format_of(geometry);
  if (!is_first) return;
  facts_ = {choice_.empty() ? settings_.model.name : choice_,
            plans.last->session->backend()->info(),
            {plans.last->model.description->skeleton}};
  for (const PartModels& models : find_parts(settings_.model.parts, settings_.model.name)) {
    for (const std::string& name : models.names) facts_.skeletons.parts.push_back({name, models.skeleton});
  }
}

Result Stream::submit(const Image& image, const FrameGeometry& geometry, std::optional<Time> time,
                      bool starts_afresh) {
  const std::lock_guard submitting(submitting_);
  settle(geometry);
  std::unique_lock lock(mutex_);
  starts_afresh |= time < newest_time_;
  newest_time_ = time;
  if (starts_afresh || !time) clock_ = {};
  // Whoever does not wait may well give one frame again and again, until its result is there.
  const Time now = clock_.advance(time, mode_ == Mode::Live ? Time(0) : kUsualFrameDuration);
  lock.unlock();

  Frame frame{.stamp = {now, time, geometry},
              .format = format_of(geometry),
              .is_discontinuous = starts_afresh,
              .input = input_,
              .read = [&](const Conversion& conversion) { return convert(image, conversion); }};
  frame.is_photo = !time;
  return cascade_.wait(*cascade_.submit(frame).at(0).request);
}

Result Stream::people_at(Time time) {
  std::unique_lock lock(mutex_);
  const Time then = clock_.time_of(time);
  lock.unlock();
  return cascade_.people_at(then);
}

Tensor Stream::convert(const Image& image, const Conversion& conversion) {
  std::unique_ptr<gpu::TensorTarget>& target = targets_[conversion.stage];
  if (!target || target->backend() != conversion.backend)
    target = std::make_unique<gpu::TensorTarget>(conversion.backend);
  return target->convert(image, conversion);
}

std::vector<std::string> Stream::take_warnings() {
  const std::lock_guard lock(mutex_);
  return std::exchange(warnings_, {});
}

void Stream::on_error(const std::exception& /*error*/) {
  const std::lock_guard lock(mutex_);
  error_ = std::current_exception();
}

void Stream::on_warning(const Error& warning) {
  const std::lock_guard lock(mutex_);
  warnings_.emplace_back(warning.what());
}

void Stream::on_choice(const std::string& entry) {
  const std::lock_guard lock(mutex_);
  choice_ = entry;
}

}  // namespace sinew::python
