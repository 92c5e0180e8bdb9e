#include "core/stream/stage.h"

#include <utility>

#include "core/base/limits.h"
#include "core/stream/image_binding.h"

namespace sinew {
namespace {

/// Timestamps are rounded, so a frame that is due can look slightly early.
constexpr Time kTimestampSlack = std::chrono::milliseconds(1);
constexpr std::chrono::microseconds kPumpInterval{250};
/// The inference time is a running mean over about this many.
constexpr uint64_t kTimesAveraged = 16;

/// Empty if the outputs do not depend on the named input, or no input is left to feed.
std::optional<size_t> input_to_feed(const StagePlan& plan, const std::vector<Tensor>& images,
                                    const std::string& name) {
  if (!name.empty()) return plan.input_named(name);
  const auto unfed = std::ranges::find_if(images, [](const Tensor& image) { return !image; });
  return unfed == images.end() ? std::nullopt : std::optional<size_t>(unfed - images.begin());
}

std::optional<std::vector<Region>> regions_of(const Frame& frame) {
  if (!frame.boxes) return std::nullopt;
  const Affine to_upright = frame.stamp.geometry.upright_to_stored().inverse();
  std::vector<Region> regions;
  for (const Rect& stored : *frame.boxes) {
    const Rect box = to_upright(stored);
    regions.push_back({{box.x + box.width / 2, box.y + box.height / 2}, box.width, box.height});
  }
  return regions;
}

/// A crop that holds many people needs a larger thumbnail, which is made of this many pieces each way.
int pieces_across(Role role) { return role == Role::WholePicture ? 4 : 1; }

/// The whole picture and then, unless the model is a finder, each crop.
Thumbnails thumbnails_for(const FrameGeometry& geometry, const InputSettings& settings, Role role, Size input,
                          std::span<const Affine> crops) {
  const Size size{kThumbnailSide, kThumbnailSide};
  // Whoever gives a mean or a deviation expects exactly those numbers.
  Thumbnails order{{geometry.upright_to_stored() * fit_area(size, geometry.upright_bounds(), Fit::Stretch)},
                   !settings.mean && !settings.std};
  if (role == Role::Detector) return order;
  const int across = pieces_across(role);
  const int side = across * kThumbnailSide;
  const Affine to_tensor = fit_area({side, side}, FrameGeometry::whole(input).visible, Fit::Stretch);
  for (const Affine& crop : crops) {
    for (int y = 0; y < side; y += kThumbnailSide) {
      for (int x = 0; x < side; x += kThumbnailSide)
        order.to_stored.push_back(crop * to_tensor *
                                  Affine::shift(static_cast<float>(x), static_cast<float>(y)));
    }
  }
  return order;
}

/// Whether one frame's crops may be two jobs. Their outputs must be of one shape, and on the host, to be
/// joined.
bool can_run_in_two(const StagePlan& plan) {
  return plan.inputs.size() == 1 && !plan.program->plan().tail &&
         std::ranges::count(plan.keep_on_device, true) == 0;
}

/// Joins two tensors along their first axis, without the first `skipped` rows of the second.
Tensor joined(const Tensor& first, const Tensor& second, int64_t skipped = 0) {
  const auto rows = [](const Tensor& tensor) { return tensor.shape().rank() == 0 ? 1 : tensor.shape()[0]; };
  const size_t skipped_bytes = skipped > 0 ? second.bytes() / rows(second) * skipped : 0;
  TensorType type{first.dtype(), first.shape().rank() == 0 ? Shape{1} : first.shape()};
  type.shape[0] += rows(second) - skipped;
  const Tensor whole(type);
  std::copy(second.data() + skipped_bytes, second.data() + second.bytes(),
            std::copy_n(first.data(), first.bytes(), whole.data()));
  return whole;
}

void add_thumbnails(Inference& inference, const Tensor& thumbnails) {
  const int64_t count = thumbnails.shape()[0];
  inference.scene = thumbnails.part(0, count).reshaped({kThumbnailSide, kThumbnailSide, 3});
  const int64_t across = pieces_across(inference.model->role);
  const int64_t side = across * kThumbnailSide;
  constexpr int64_t kRowBytes = int64_t{3} * kThumbnailSide;
  for (int64_t first = 1; first < count; first += across * across) {
    const Tensor& whole = inference.thumbnails.emplace_back(TensorType{DType::UInt8, {side, side, 3}});
    for (int64_t y = 0; y < side; ++y) {
      for (int64_t column = 0; column < across; ++column) {
        const int64_t piece = first + y / kThumbnailSide * across + column;
        std::copy_n(thumbnails.data<uint8_t>() + (piece * kThumbnailSide + y % kThumbnailSide) * kRowBytes,
                    kRowBytes, whole.data<uint8_t>() + (y * across + column) * kRowBytes);
      }
    }
  }
}

}  // namespace

template <typename Condition>
void Stage::wait_pumping(Condition condition) const {
  std::unique_lock lock(mutex_);
  while (!condition()) {
    if (const std::shared_ptr<Backend> backend = backend_to_pump()) {
      lock.unlock();
      backend->pump();
      lock.lock();
      decoded_.wait_for(lock, kPumpInterval, condition);
    } else {
      decoded_.wait(lock);
    }
  }
}

std::shared_ptr<Request> Stage::submit(const Frame& frame, StageOptions options, const Stage& steering,
                                       const Proposals* proposals) {
  const auto request = std::make_shared<Request>(frame.stamp, std::move(options));
  if (admit(*request)) request->selection_ = select(*request, frame, steering, proposals);
  return start(request, frame);
}

std::shared_ptr<Request> Stage::submit_beside(const Frame& frame, StageOptions options,
                                              const std::function<const Proposals*()>& await_proposals) {
  const auto request = std::make_shared<Request>(frame.stamp, std::move(options));
  if (!admit(*request)) {
    await_proposals();
    return start(request, frame);
  }
  std::optional<Selection> followed;
  if (can_run_in_two(*request->options.plan)) followed = select(*request, frame, *this, nullptr);
  if (followed && !followed->crops.empty() && followed->crops.front().region.track_id != 0) {
    request->head_ = std::make_shared<Request>(frame.stamp, request->options);
    request->head_->is_head_ = true;
    request->head_->selection_ = followed;
    start(request->head_, frame);
  }
  request->selection_ = select(*request, frame, *this, await_proposals());
  if (request->head_) {
    // The selector lists those who are followed before the newcomers.
    std::vector<Crop>& crops = request->selection_.value().crops;
    crops.erase(crops.begin(), crops.begin() + std::ssize(followed.value().crops));
  }
  return start(request, frame);
}

std::shared_ptr<Request> Stage::submit_crops(const Frame& frame, StageOptions options,
                                             std::span<const Region> crops) {
  const auto request = std::make_shared<Request>(frame.stamp, std::move(options));
  if (admit(*request)) {
    Selection& selection = request->selection_.emplace();
    for (const Region& crop : crops)
      selection.crops.push_back(crop_of_region(crop, request->options.plan->inputs.front().size));
  }
  return start(request, frame);
}

std::optional<Selection> Stage::select(const Request& request, const Frame& frame, const Stage& steering,
                                       const Proposals* proposals) {
  const StagePlan& plan = *request.options.plan;
  const bool is_live = request.options.is_live;
  const Role role = plan.model.description->role;
  const bool is_steered = role != Role::None && role != Role::WholePicture && !frame.boxes;
  if (!is_live && !request.head_) {
    // Crops that follow people need the previous frame's result. Others are converted while that is
    // computed, and no further ahead.
    wait_for_backlog(1);
    if (is_steered) steering.wait_for_backlog(0);
  }
  const std::shared_ptr<const Guidance> guidance = is_steered ? steering.guidance() : nullptr;
  const StagePlan::Input& input =
      plan.inputs[frame.input.input.empty() ? 0 : plan.input_named(frame.input.input).value_or(0)];
  const float crop_cost =
      steering.multiply_adds() / std::max(static_cast<float>(plan.program->plan().multiply_adds), 1.0f);
  return selector_.value().select(frame.stamp, input.size,
                                  {guidance.get(), proposals, regions_of(frame), crop_cost, is_live},
                                  frame.input.selection_for(*input.image));
}

std::shared_ptr<Request> Stage::start(const std::shared_ptr<Request>& request, const Frame& frame) {
  if (request->selection_) request->images_.resize(request->options.plan->inputs.size());
  feed(request, frame);

  const std::lock_guard lock(mutex_);
  if (request->state_ == Request::State::Converting) converting_ = request;
  if (request->options.is_live) {
    request->result_ = make_result(request->frame, request->options);
    count_frame(*request);
  }
  return request;
}

bool Stage::admit(const Request& request) {
  if (!request.options.plan) return false;
  const std::lock_guard lock(mutex_);
  const auto& [interval, max_rate] = request.options.pace;
  const Time time = request.frame.time;
  if (std::exchange(max_rate_, max_rate) != max_rate) next_admission_.reset();
  if (frames_since_admission_ && ++*frames_since_admission_ < interval) return false;
  if (next_admission_ && time + kTimestampSlack < *next_admission_) return false;
  if (request.options.is_live && (backlog() > 0 || !converting_.expired())) return false;

  frames_since_admission_ = 0;
  if (max_rate > 0) {
    // Counting from when this frame was due keeps the mean rate exact, whatever the frame rate.
    const auto period =
        std::chrono::duration_cast<Time>(std::chrono::duration<double>(1 / std::max(max_rate, 1e-6)));
    const bool on_schedule = next_admission_ && time < *next_admission_ + period;
    next_admission_ = (on_schedule ? *next_admission_ : time) + period;
  }
  if (const auto& model = request.options.plan->model.description; model != model_)
    selector_.emplace(model_ = model);
  return true;
}

void Stage::feed(const std::shared_ptr<Request>& request, const Frame& frame) {
  if (const std::lock_guard lock(mutex_); request->state_ != Request::State::Converting) return;
  if (request->selection_ && !request->selection_->crops.empty()) {
    const StagePlan& plan = *request->options.plan;
    if (const auto input = input_to_feed(plan, request->images_, frame.input.input))
      convert(*request, frame, *input);
    if (!request->job_.error && input_to_feed(plan, request->images_, "")) return;
  }
  launch(request);
}

void Stage::convert(Request& request, const Frame& frame, size_t input) const {
  const StagePlan& plan = *request.options.plan;
  const auto& [image, size] = plan.inputs[input];
  const FrameGeometry& geometry = request.frame.geometry;
  std::vector<Affine> maps;
  for (const Crop& crop : request.selection_.value().crops)
    maps.push_back(geometry.upright_to_stored() * crop.tensor_to_upright);
  const std::vector<Rect> windows = windows_of(*request.selection_, geometry);
  const TensorType type = converted_type(*image, size, maps.size());
  if (converted_type(*image, size).bytes() * maps.size() > kMaxTensorBytes) {
    fail(ErrorKind::Frame, plan.model.path, ": the ", maps.size(), " crops of one frame make a tensor of ",
         type, ", which is over the limit of ", kMaxTensorBytes, " bytes");
  }
  if (plan.gives_poses)
    request.thumbnail_order_ =
        thumbnails_for(geometry, frame.input, plan.model.description->role, size, maps);
  try {
    request.images_[input] = frame.read({geometry.visible, maps, windows, frame.input.sampling_for(*image),
                                         type, plan.session->backend(), this, counters().get(),
                                         plan.gives_poses ? &request.thumbnail_order_ : nullptr});
  } catch (const Error& error) {
    if (!plan.may_leave_gpu || error.kind() == ErrorKind::Frame) throw;
    request.job_.error = std::current_exception();
  }
}

void Stage::launch(const std::shared_ptr<Request>& request) {
  Job& job = request->job_;
  const StagePlan* plan = request->options.plan.get();
  job.items = request->selection_ ? static_cast<int>(request->selection_->crops.size()) : 0;
  const bool runs = job.items > 0 && !job.error;
  if (runs) {
    job.program = plan->program;
    job.inputs = plan->job_inputs(std::move(request->images_), job.items);
    job.keep_on_device = plan->keep_on_device;
    job.stream = this;
    job.is_urgent = request->options.is_live;
    job.done = [this, finished = request.get()](Job&) { finish(*finished); };
  }

  const std::lock_guard lock(mutex_);
  while (!requests_.empty() && requests_.front()->state_ == Request::State::Decoded) requests_.pop_front();
  if (converting_.lock() == request) converting_.reset();
  request->state_ = runs ? Request::State::Running : Request::State::Finished;
  // A live frame that is skipped has nothing to wait for.
  if (request->selection_ || !request->options.is_live) requests_.push_back(request);
  if (runs) plan->session->submit(job);
  decode_finished();
}

void Stage::finish(Request& request) {
  // This may wait for a driver, so it comes before the lock that live frames take.
  try {
    const auto collect = std::exchange(request.thumbnail_order_.collect, nullptr);
    if (collect && !request.job_.error) request.thumbnails_ = collect();
  } catch (const std::exception&) {
    request.job_.error = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  request.state_ = Request::State::Finished;
  decode_finished();
}

void Stage::decode_finished() {
  for (const std::shared_ptr<Request>& request : requests_) {
    if (request->state_ == Request::State::Running) break;
    if (std::exchange(request->state_, Request::State::Decoded) == Request::State::Decoded) continue;
    if (request->is_head_) continue;
    try {
      if (request->head_) join_head(*request);
      if (request->selection_ && !request->is_stale_) failing_as(ErrorKind::Model, [&] { decode(*request); });
      if (!request->options.is_live) request->result_ = make_result(request->frame, request->options);
    } catch (const std::exception&) {
      (request->options.is_live ? newest_ : request->result_.emplace()).error = std::current_exception();
    }
    request->job_.outputs.clear();
    if (!request->options.is_live && !request->is_stale_) count_frame(*request);
  }
  decoded_.notify_all();
}

void Stage::join_head(Request& request) {
  Request& head = *request.head_;
  Job& job = request.job_;
  std::vector<Crop>& crops = request.selection_.value().crops;
  const bool has_own_crops = !crops.empty();
  crops.insert(crops.begin(), head.selection_.value().crops.begin(), head.selection_.value().crops.end());
  std::vector<Tensor> outputs = std::exchange(head.job_.outputs, {});
  Tensor thumbnails = std::exchange(head.thumbnails_, {});
  if (head.job_.error) job.error = head.job_.error;
  if (job.error) return;
  for (size_t i = 0; has_own_crops && i < outputs.size(); ++i)
    outputs[i] = joined(outputs[i], job.outputs[i]);
  // Both begin with one of the whole picture.
  if (thumbnails && request.thumbnails_) thumbnails = joined(thumbnails, request.thumbnails_, 1);
  job.outputs = std::move(outputs);
  job.duration += head.job_.duration;
  request.thumbnails_ = std::move(thumbnails);
}

void Stage::decode(Request& request) {
  const StagePlan& plan = *request.options.plan;
  Job& job = request.job_;
  if (job.error) {
    newest_.error = job.error;
    newest_.may_leave_gpu = plan.may_leave_gpu;
    return;
  }
  if (!job.outputs.empty()) {
    const auto weight = static_cast<int64_t>(std::min(++statistics_.frames_inferred, kTimesAveraged));
    statistics_.inference_time += (job.duration - statistics_.inference_time) / weight;
    statistics_.backend = plan.session->backend()->counters();
  }

  auto inference = std::make_shared<Inference>(Inference{.sequence = ++statistics_.results,
                                                         .model = plan.model.description,
                                                         .frame = request.frame,
                                                         .input_size = plan.inputs.front().size,
                                                         .selection = request.selection_.value()});
  for (size_t i = 0; i < job.outputs.size(); ++i)
    inference->outputs.push_back({plan.outputs[i], std::move(job.outputs[i])});
  if (request.thumbnails_) add_thumbnails(*inference, std::exchange(request.thumbnails_, {}));
  if (newest_.inference && newest_.inference->model != inference->model) forget_results();
  newest_.inference = inference;
  newest_.backend = plan.session->backend();

  if (!plan.gives_poses) return;
  const Trackers& trackers = request.options.trackers;
  std::erase_if(parsers_, [&](const auto& parser) { return !trackers.contains(parser.first); });
  for (const auto& [number, options] : trackers)
    parsers_.try_emplace(number, inference->model).first->second.update(*inference, options);
}

Result Stage::make_result(const FrameStamp& frame, const StageOptions& options) {
  Result result = newest_;
  newest_.error = nullptr;
  newest_.may_leave_gpu = false;
  for (const auto& [number, parser_options] : options.trackers) {
    PoseSet poses{.skeleton = options.plan ? options.plan->model.description->skeleton : nullptr};
    if (const auto parser = parsers_.find(number); parser != parsers_.end()) {
      poses = parser->second.poses_at(frame, parser_options);
      if (parser->second.is_full()) result.reached_limit = parser_options.max_poses;
    }
    result.poses[number] = std::make_shared<const PoseSet>(std::move(poses));
  }
  if (!parsers_.empty()) result.proposals = parsers_.begin()->second.proposals();
  return result;
}

void Stage::count_frame(const Request& request) {
  ++statistics_.frames_seen;
  statistics_.result_age = newest_.inference ? request.frame.time - newest_.inference->frame.time : Time(0);
  statistics_.max_result_age = std::max(statistics_.max_result_age, statistics_.result_age);

  const std::shared_ptr<const StagePlan>& plan = request.options.plan;
  if (!plan || described_.lock() == plan) return;
  described_ = plan;
  statistics_.model = plan->model.path;
  statistics_.device = plan->session->backend()->info();
  statistics_.left_to_cpu = plan->program->info().left_to_cpu;
  statistics_.multiply_adds = plan->program->plan().multiply_adds;
}

const Result& Stage::wait(const Request& request) const {
  wait_pumping([&] { return request.result_ || request.state_ == Request::State::Converting; });
  const std::lock_guard lock(mutex_);
  if (request.state_ == Request::State::Converting) {
    const StagePlan& plan = *request.options.plan;
    const std::string& name = plan.inputs[input_to_feed(plan, request.images_, "").value()].image->name;
    fail(ErrorKind::Pipeline, plan.model.path, ": nothing feeds input '", name,
         "'; add tensorconvert input=", name, " before infer");
  }
  return request.result_.value();
}

void Stage::replace_result(Request& request, Result result) {
  const std::lock_guard lock(mutex_);
  request.result_ = std::move(result);
}

Result Stage::result_at(const FrameStamp& frame, const StageOptions& options) {
  const std::lock_guard lock(mutex_);
  return make_result(frame, options);
}

std::shared_ptr<const Guidance> Stage::guidance() const {
  const std::lock_guard lock(mutex_);
  // The regions that suit one model's input do not suit the next model's.
  if (parsers_.empty() || newest_.inference->model != model_) return nullptr;
  return parsers_.begin()->second.guidance();
}

bool Stage::follows_anyone() const {
  wait_for_backlog(0);
  const std::shared_ptr<const Guidance> newest = guidance();
  return newest && !newest->followed.empty();
}

int Stage::new_id() {
  const std::lock_guard lock(mutex_);
  return parsers_.empty() ? 0 : parsers_.begin()->second.new_id();
}

float Stage::multiply_adds() const {
  const std::lock_guard lock(mutex_);
  return static_cast<float>(statistics_.multiply_adds);
}

Statistics Stage::statistics() const {
  const std::lock_guard lock(mutex_);
  return statistics_;
}

void Stage::reset() {
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<Request>& request : requests_) request->is_stale_ = true;
  converting_.reset();
  model_.reset();
  selector_.reset();
  frames_since_admission_.reset();
  next_admission_.reset();
  forget_results();
}

void Stage::forget_results() {
  newest_ = {.epoch = newest_.epoch + 1};
  parsers_.clear();
}

std::shared_ptr<FrameCounters> Stage::counters() const {
  const std::lock_guard lock(mutex_);
  return statistics_.frames;
}

void Stage::reset_statistics() {
  const std::lock_guard lock(mutex_);
  statistics_ = {};
  described_.reset();
}

size_t Stage::backlog() const {
  return std::ranges::count(requests_, Request::State::Running, &Request::state_);
}

void Stage::wait_for_backlog(size_t allowed) const {
  wait_pumping([&] { return backlog() <= allowed; });
}

void Stage::wait_until_idle() {
  wait_for_backlog(0);
  std::deque<std::shared_ptr<Request>> done;
  const std::lock_guard lock(mutex_);
  if (backlog() == 0) done.swap(requests_);
}

std::shared_ptr<Backend> Stage::backend_to_pump() const {
  const auto running = std::ranges::find(requests_, Request::State::Running, &Request::state_);
  if (running == requests_.end()) return nullptr;
  const std::shared_ptr<Backend>& backend = (*running)->options.plan->session->backend();
  return backend->needs_pumping() ? backend : nullptr;
}

bool Stage::needs_pumping() const {
  const std::lock_guard lock(mutex_);
  return backend_to_pump() != nullptr;
}

void Stage::pump() const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Backend> backend = backend_to_pump();
  lock.unlock();
  if (backend) backend->pump();
}

}  // namespace sinew
