#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/motion/event.h"
#include "core/motion/roster.h"
#include "core/motion/rule_keys.h"

namespace sinew {

/// What the rules see of one frame.
struct Snapshot {
  Moment now;
  /// The upright picture's width and height, in the units of the people.
  Point picture;
  std::span<Person> people;
};

/// One rule, with what it remembers of one stream.
class Rule {
 public:
  explicit Rule(RuleKeys keys) : keys_(std::move(keys)) {}
  virtual ~Rule() = default;

  /// Called before the first frame of each skeleton. Throws if that lacks a joint that the rule needs.
  virtual void bind(const Skeleton& skeleton) = 0;
  virtual void update(const Snapshot& frame, std::vector<RuleEvent>& events) = 0;
  virtual RuleStatus status(std::span<const Person> people) const = 0;

 protected:
  const RuleKeys& keys() const { return keys_; }
  RuleEvent event(std::string what, const Person& who, Moment now, Moment onset) const {
    return {
        .event = std::move(what), .rule = keys_.name(), .id = who.id, .pts = now.pts, .onset_pts = onset.pts};
  }

 private:
  RuleKeys keys_;
};

/// Each throws if a key is wrong.
std::unique_ptr<Rule> make_zone_rule(const RuleKeys& keys);
std::unique_ptr<Rule> make_line_rule(const RuleKeys& keys);
std::unique_ptr<Rule> make_repetition_rule(const RuleKeys& keys);
std::unique_ptr<Rule> make_fall_rule(const RuleKeys& keys);

}  // namespace sinew
