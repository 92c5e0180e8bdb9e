#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <span>

#include "core/stream/stage_plan.h"

namespace sinew {

/// What a stage has to show for one frame.
struct Result {
  /// The newest inference, which may be of an earlier frame. Null before the first.
  std::shared_ptr<const Inference> inference;
  /// The back end that ran it. Outputs that are only to be shown may still be on its device.
  std::shared_ptr<Backend> backend;
  /// For each of the Trackers, the people as they should look in this frame.
  std::map<int, std::shared_ptr<const PoseSet>> poses;
  /// Changes whenever the ids of people start again from 1.
  uint64_t epoch = 0;
  /// What a finder found in its newest search.
  std::shared_ptr<const Proposals> proposals;
  /// The `max_poses` of a tracker that had to leave someone out of its newest result.
  std::optional<int> reached_limit;
  /// An inference has failed since the last result.
  std::exception_ptr error;
  /// That error was a GPU's, and the CPU may take over.
  bool may_leave_gpu = false;
};

/// How a stage is to treat one frame.
struct StageOptions {
  /// Without a plan, the frame gets the last result.
  std::shared_ptr<const StagePlan> plan;
  bool is_live = false;
  Pace pace;
  Trackers trackers;
};

/// One frame's way through a stage.
class Request {
 public:
  Request(const FrameStamp& frame, StageOptions options) : frame(frame), options(std::move(options)) {}

  const FrameStamp frame;
  const StageOptions options;

  /// False if the frame was skipped, or the model rests.
  bool is_inferred() const { return selection_.has_value(); }

 private:
  friend class Stage;
  enum class State { Converting, Running, Finished, Decoded };

  State state_ = State::Converting;
  /// Empty if the frame is not inferred.
  std::optional<Selection> selection_;
  /// One for each of the plan's image inputs.
  std::vector<Tensor> images_;
  /// What is on order, and what has come of it.
  Thumbnails thumbnail_order_;
  Tensor thumbnails_;
  Job job_;
  /// The frame's first crops, if they ran ahead of those in `selection_`. They are decoded with these.
  std::shared_ptr<Request> head_;
  bool is_head_ = false;
  /// The stage was reset while this ran, so its outputs are ignored.
  bool is_stale_ = false;
  std::optional<Result> result_;
};

struct Statistics {
  std::string model;
  DeviceInfo device;
  /// The operators that a GPU back end leaves to the CPU.
  std::vector<std::string> left_to_cpu;
  /// For one crop.
  int64_t multiply_adds = 0;
  uint64_t frames_seen = 0;
  uint64_t frames_inferred = 0;
  /// Inferences, and frames in which there was nobody to look at.
  uint64_t results = 0;
  /// A running mean.
  Time inference_time{0};
  /// How much older than its frame the result was: last time, and at worst.
  Time result_age{0};
  Time max_result_age{0};
  BackendCounters backend;
  std::shared_ptr<FrameCounters> frames = std::make_shared<FrameCounters>();
};

/// One model's work on the frames of one stream: select regions, convert, infer, decode and track. The last
/// two happen on the session's thread, as soon as an inference completes. One thread at a time may submit and
/// feed frames, and any thread may call the rest.
class Stage {
 public:
  ~Stage() { wait_until_idle(); }

  /// Selects the frame's regions, converts them, and starts the inference unless the model has more image
  /// inputs to be fed. `steering` is the stage whose tracks say where people are, and `proposals` are a
  /// finder's. In every-frame mode it first waits for the inferences that these depend on.
  std::shared_ptr<Request> submit(const Frame& frame, StageOptions options, const Stage& steering,
                                  const Proposals* proposals = nullptr);
  /// As `submit`, in every-frame mode, while a finder is still searching this frame. The people who are being
  /// followed are inferred at once, beside it, and then `await_proposals` is called for the newcomers. The
  /// result is that of the same crops in one batch.
  std::shared_ptr<Request> submit_beside(const Frame& frame, StageOptions options,
                                         const std::function<const Proposals*()>& await_proposals);
  /// As `submit`, for a caller that chooses the crops itself.
  std::shared_ptr<Request> submit_crops(const Frame& frame, StageOptions options,
                                        std::span<const Region> crops);
  /// Converts the same regions for another image input.
  void feed(const std::shared_ptr<Request>& request, const Frame& frame);
  /// In live mode the result is there at once. Throws if an image input was never fed.
  const Result& wait(const Request& request) const;

  /// For later stages that add to a frame's result, before anyone else has been given its request.
  void replace_result(Request& request, Result result);

  /// The newest result, moved to this frame's time.
  Result result_at(const FrameStamp& frame, const StageOptions& options);
  /// Waits for the inferences that are running, and tells whether they left anyone for the next crops to
  /// follow.
  bool follows_anyone() const;
  /// As PoseParser::new_id, of the tracker that steers the crops. Zero before the first result.
  int new_id();
  Statistics statistics() const;
  std::shared_ptr<FrameCounters> counters() const;

  /// Forgets everyone, and ignores the inferences that are running.
  void reset();
  void reset_statistics();

  /// A back end on someone else's queue submits nothing by itself. This lets it submit one slice.
  void pump() const;
  bool needs_pumping() const;
  void wait_until_idle();

 private:
  bool admit(const Request& request);
  std::optional<Selection> select(const Request& request, const Frame& frame, const Stage& steering,
                                  const Proposals* proposals);
  std::shared_ptr<Request> start(const std::shared_ptr<Request>& request, const Frame& frame);
  void convert(Request& request, const Frame& frame, size_t input) const;
  void launch(const std::shared_ptr<Request>& request);
  void finish(Request& request);
  void decode_finished();
  void join_head(Request& request);
  void decode(Request& request);
  void forget_results();
  Result make_result(const FrameStamp& frame, const StageOptions& options);
  void count_frame(const Request& request);
  std::shared_ptr<const Guidance> guidance() const;
  float multiply_adds() const;
  void wait_for_backlog(size_t allowed) const;
  size_t backlog() const;
  std::shared_ptr<Backend> backend_to_pump() const;
  template <typename Condition>
  void wait_pumping(Condition condition) const;

  mutable std::mutex mutex_;
  mutable std::condition_variable decoded_;
  /// In the order of their frames. Those that have been decoded are dropped at the next launch, so that the
  /// session's thread never frees a job or a session.
  std::deque<std::shared_ptr<Request>> requests_;
  /// The request that waits for more of its inputs, unless its frame has been dropped.
  std::weak_ptr<Request> converting_;

  /// The model that the selector is for.
  std::shared_ptr<const ModelDescription> model_;
  std::optional<CropSelector> selector_;
  std::optional<int> frames_since_admission_;
  std::optional<Time> next_admission_;
  double max_rate_ = 0;

  /// The newest inference and any error, without poses.
  Result newest_;
  /// For the model of the newest inference, by the numbers of the Trackers.
  std::map<int, PoseParser> parsers_;
  Statistics statistics_;
  std::weak_ptr<const StagePlan> described_;
};

}  // namespace sinew
