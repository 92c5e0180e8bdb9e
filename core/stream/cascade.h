#pragma once

#include <set>

#include "core/stream/planner.h"
#include "core/stream/stage.h"

namespace sinew {

class PartStages;

/// The loop that follows people through one stream: a stage, before it a finder if its model needs one, and
/// after it the stages of any hands and faces that are wanted.
///
/// The finder's results tell the last stage where newcomers are. The last stage's tracks choose its own next
/// crops, and tell the finder when it may rest. All of this happens as inferences complete, so it never
/// depends on what becomes of a frame after it has been submitted. Any thread may call it.
class Cascade {
 public:
  struct Settings {
    ModelSettings model;
    Naming naming = Naming::OneModel;
    Pace pace;
    /// These two are as in PlanConfig.
    int generation = 0;
    std::optional<std::chrono::microseconds> slice_budget;
    Needs needs;
  };

  /// A frame's request in the last stage of one cascade.
  struct Submission {
    const Cascade* cascade = nullptr;
    std::shared_ptr<Request> request;
  };

  /// Both must outlive the time from `start` to `stop`.
  Cascade(SessionPool& sessions, Observer& observer);
  ~Cascade();

  /// These take effect in the background. In every-frame mode they hold from the next frame on.
  void configure(const Settings& settings);
  void supply(const std::string& input, std::span<const std::byte> bytes);
  /// Waits until every change has taken effect or been refused. Given a format, the models are planned for it
  /// without waiting for a frame.
  Plans settle(const std::optional<StreamFormat>& format = std::nullopt);
  /// Throws if frames could not be fed to the present models like this.
  void check(const InputSettings& input) const;

  /// Begins to load the models.
  void start(Mode mode);
  /// Lets go of the models. An inference on someone else's queue is left for `wait_until_idle`.
  void stop();
  void wait_until_idle();

  /// Offers a frame to each stage. If this cascade is only a finder, it also offers the frame to the cascades
  /// in its Needs that take regions. The first submission is its own, and there is none while it is stopped.
  /// In every-frame mode it waits for the models and for earlier inferences, and with parts for its own too.
  std::vector<Submission> submit(Frame frame);
  /// Feeds the same frame to another image input of the model.
  void feed(const std::shared_ptr<Request>& request, const Frame& frame);
  /// The frame's result, which in live mode is there at once. Throws if an inference has failed.
  const Result& wait(const Request& request);
  /// The newest result, with the people moved to this time. It never waits, and throws as `wait` does.
  Result people_at(Time time);
  /// As Stage::pump.
  void pump() const;

  /// In `Mode::Auto`, false until the first frame.
  bool is_live() const;
  /// Whether the newest frame was one of a stream that only one thread may work on.
  bool needs_one_thread() const;
  /// Whether the newest frame was inferred by any stage.
  bool has_taken_frame() const { return has_taken_frame_; }
  std::shared_ptr<FrameCounters> counters() const { return last_.counters(); }
  /// The finder's, if there is one, and then the last stage's. They are kept after `stop`.
  std::vector<Statistics> statistics() const;
  /// Likewise for the stages of parts that have had work, by names such as `hands` and `hands-refiner`.
  std::map<std::string, Statistics> part_statistics() const;

 private:
  struct Options {
    StageOptions finder;
    StageOptions last;
    std::vector<PartPlan> parts;
  };

  std::optional<Options> begin_frame(Frame& frame);
  Options options_for(const Plans& plans, bool is_photo) const;
  std::vector<NextCascade> followers(const StageOptions& own);
  Submission follow(Frame frame, const Stage& finder, const Request& search);
  std::shared_ptr<Request> submit_after(const Request& search,
                                        const std::function<const Result&()>& await_search,
                                        const Frame& frame, StageOptions options);
  void submit_parts(const Frame& frame, const Options& options, Request& request);
  void forget_everyone();
  void warn_once(const Error& warning);
  bool is_mirrored() const;
  const Result& checked(const Result& result);
  template <typename Change>
  void change_config(Change change);

  Observer& observer_;
  Planner planner_;
  Stage finder_;
  Stage last_;
  const std::unique_ptr<PartStages> parts_;
  /// All of the above.
  std::vector<Stage*> stages_;

  /// Held while a frame is offered.
  std::mutex submitting_;
  std::atomic<bool> has_taken_frame_ = false;

  /// Guards the rest, and is never held for long.
  mutable std::mutex mutex_;
  bool is_started_ = false;
  Mode mode_ = Mode::Auto;
  Settings settings_;
  PlanConfig config_;
  bool has_finder_ = false;
  std::optional<FrameStamp> newest_frame_;
  /// The warnings that have been given since `start`.
  std::set<std::string> warned_;
};

}  // namespace sinew
