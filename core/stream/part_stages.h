#pragma once

#include <array>
#include <map>
#include <mutex>
#include <span>

#include "core/describe/family.h"
#include "core/pose/parts/part_tracker.h"
#include "core/stream/stage.h"

namespace sinew {

/// The stages of a cascade that come after the body's: for each kind of part a finder, a refiner and a
/// landmark model. One thread at a time may submit frames, and any thread may call the rest.
class PartStages {
 public:
  /// `bodies` gives the ids of people of whom only a close-up is seen, and must outlive this.
  explicit PartStages(Stage& bodies) : bodies_(bodies) {}

  /// Offers the frame to each stage, and adds the parts to the people in `result`. `options` are those of the
  /// body's stage. In every-frame mode it waits for each step, because the next one's crops come from it and
  /// the frame can be read only now. Gives whether any stage took the frame.
  bool submit(const Frame& frame, const StageOptions& options, std::span<const PartPlan> plans,
              Result& result);
  /// As `submit`, with the newest results and no new frame.
  void add_parts(const FrameStamp& frame, const StageOptions& options, Result& result);

  /// Call it when the stages have been reset.
  void forget();

  /// Each stage that has been offered a frame, under a name such as `hands` or `hands-refiner`.
  std::map<std::string, Statistics> statistics() const;
  /// For a cascade that resets, pumps or waits for all its stages.
  std::vector<Stage*> stages();

 private:
  struct Step {
    PartRole role;
    Stage stage{};
    /// The sequence number of the last inference that the tracker has been given.
    uint64_t taken = 0;
  };

  Step& step_for(PartRole role);
  std::vector<Region> crops_for(const PartPlan& plan, const FrameStamp& frame, const ParserOptions& options);
  void take(Step& step, const Result& found, const ParserOptions& options, Result& result);
  void take_newest(const FrameStamp& frame, const ParserOptions& options, Result& result);
  void show(const FrameStamp& frame, const StageOptions& options, Result& result);

  Stage& bodies_;
  /// In the order in which their results are needed.
  std::array<Step, 6> steps_{{{{PartKind::Hands, PartStep::Finder}},
                              {{PartKind::Face, PartStep::Finder}},
                              {{PartKind::Hands, PartStep::Refiner}},
                              {{PartKind::Face, PartStep::Refiner}},
                              {{PartKind::Hands, PartStep::Landmarks}},
                              {{PartKind::Face, PartStep::Landmarks}}}};

  /// Guards the rest and each step's `taken`. It is never held while a frame is read or waited for.
  std::mutex mutex_;
  PartTracker tracker_;
  /// That of the bodies whose ids the tracker knows.
  uint64_t epoch_ = 0;
};

}  // namespace sinew
