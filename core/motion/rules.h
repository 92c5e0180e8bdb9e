#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/motion/event.h"

namespace sinew {

class RuleKeys;

/// The content of a rules file, which has been checked. Copies are cheap.
class Rules {
 public:
  /// No rules at all.
  Rules();
  /// These throw an error that names the rule and the key.
  static Rules load(const std::string& path);
  static Rules parse(std::string text, const std::string& origin = "rules");

  /// Throws if the skeleton lacks a joint that a rule needs. A monitor finds that out at its first poses.
  void check(const Skeleton& skeleton) const;

 private:
  friend class Monitor;

  std::shared_ptr<const std::vector<RuleKeys>> groups_;
};

/// Applies rules to the frames of one stream. It reads only what a pose file holds, and no more finely, so a
/// saved file gives the same events as the run that wrote it.
class Monitor {
 public:
  explicit Monitor(const Rules& rules);
  ~Monitor();
  Monitor(Monitor&&) noexcept;
  Monitor& operator=(Monitor&&) noexcept;

  /// Takes every frame in order, also those with nobody in them. A timestamp that goes back starts a new
  /// scene, in which the totals go on. One that is missing or repeated counts as a thirtieth of a second.
  std::vector<RuleEvent> update(const FrameLabel& frame, const PoseSet& set);
  /// At the end of the stream: those who are out of sight have now left.
  std::vector<RuleEvent> finish();

  /// One for each rule, in the file's order.
  std::vector<RuleStatus> status() const;
  /// By the id of a pose in the newest frame, the id that events give to that person, where the two differ.
  std::map<int, int> first_ids() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sinew
