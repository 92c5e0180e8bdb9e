// Matches a model's tensors against the table of families.

#include <glib.h>

#include <algorithm>
#include <cstdio>

#include "core/describe/family.h"
#include "core/describe/layers.h"

namespace sinew {
namespace {

/// How well a tensor fits a pattern, from worst to best.
enum class Match { None, Rank, Possible, Exact };

struct ShapeMatch {
  Match quality = Match::None;
  /// The side that counts joints, if the pattern has one and the model fixes it.
  int64_t joints = 0;
};

ShapeMatch match_shape(const Shape& pattern, const Shape& shape) {
  // Some exporters declare no shape at all.
  if (shape.rank() == 0) return {Match::Possible};
  if (shape.rank() != pattern.rank()) return {};
  ShapeMatch match{Match::Exact};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (pattern[axis] == kJointSide) match.joints = std::max<int64_t>(shape[axis], 0);
    if (pattern[axis] < 0 || pattern[axis] == shape[axis]) continue;
    match.quality = std::min(match.quality, shape[axis] < 0 ? Match::Possible : Match::Rank);
  }
  return match;
}

ShapeMatch match_shapes(const HeadPattern& head, const Shape& shape) {
  ShapeMatch best;
  for (const Shape& pattern : head.shapes) {
    const ShapeMatch match = match_shape(pattern, shape);
    // Where either layout fits, the channels are the shorter side, or the only one that is fixed.
    const bool fewer_joints = match.joints > 0 && (best.joints == 0 || match.joints < best.joints);
    if (match.quality > best.quality || (match.quality == best.quality && fewer_joints)) best = match;
  }
  return best;
}

/// Whether the head is [N, joints, ...], and so has a channel for each joint.
bool counts_joints(const HeadPattern& head) {
  return std::ranges::any_of(head.shapes, [](const Shape& shape) { return shape[1] == kJointSide; });
}

/// Higher for a name that comes earlier in the pattern's list, and zero for one that is not in it.
int match_name(const HeadPattern& head, const std::string& name) {
  const auto found = std::find_if(head.names.begin(), head.names.end(), [&](std::string_view part) {
    return name.find(part) != std::string::npos;
  });
  return static_cast<int>(head.names.end() - found);
}

class Binder {
 public:
  Binder(const Graph& model, const Family& family, const std::map<std::string, std::string>& tensor_of_id,
         bool trusted)
      : model_(model), tensor_of_id_(tensor_of_id), trusted_(trusted), free_(model.outputs) {
    if (const Node* node = family.cut_before.empty() ? nullptr : find_node(model, family.cut_before))
      free_ = node->inputs;
    std::erase(free_, kAbsent);
    for (const HeadPattern& head : family.heads) std::erase(free_, told(head));
  }

  /// The name of the tensor that fits best, of those not yet taken.
  std::optional<std::string> take(const HeadPattern& head) {
    ValueId id = told(head);
    if (id == kAbsent) id = best_for(head);
    if (id == kAbsent) return std::nullopt;
    std::erase(free_, id);
    const Value& value = model_.values[id];
    const ShapeMatch match = match_shapes(head, value.type.shape);
    if (match.joints > 0) joints_ = match.joints;
    if (joints_ == 0 && counts_joints(head)) joints_ = channels_before(model_, id);
    shapes_fit_ = shapes_fit_ && match.quality >= Match::Possible;
    return value.name;
  }

  /// For a head that the model may lack, so that no other tensor of its rank is taken for it.
  std::optional<std::string> take_if_it_fits(const HeadPattern& head) {
    std::erase_if(free_, [&](ValueId id) {
      return match_shapes(head, model_.values[id].type.shape).quality < Match::Possible;
    });
    return take(head);
  }

  int64_t joints() const { return joints_; }
  bool shapes_fit() const { return shapes_fit_; }

 private:
  /// The tensor that a `.modelinfo` file gives the head's id, in any case, or kAbsent.
  ValueId told(const HeadPattern& head) const {
    const std::string wanted(head.id);
    auto found = tensor_of_id_.find(wanted);
    if (found == tensor_of_id_.end()) {
      found = std::ranges::find_if(tensor_of_id_, [&](const auto& entry) {
        return g_ascii_strcasecmp(entry.first.c_str(), wanted.c_str()) == 0;
      });
    }
    return found == tensor_of_id_.end() ? kAbsent : model_.find(found->second);
  }

  ValueId best_for(const HeadPattern& head) const {
    ValueId best = kAbsent;
    std::pair<Match, int> best_fit;
    for (const ValueId id : free_) {
      const Value& value = model_.values[id];
      const std::pair fit{match_shapes(head, value.type.shape).quality, match_name(head, value.name)};
      const bool named = fit.second > 0;
      const Match needed = trusted_ ? Match::Rank : named ? Match::Possible : Match::Exact;
      if (fit.first < needed || (head.needs_name && !named) || fit <= best_fit) continue;
      best = id;
      best_fit = fit;
    }
    return best;
  }

  const Graph& model_;
  const std::map<std::string, std::string>& tensor_of_id_;
  bool trusted_;
  std::vector<ValueId> free_;
  int64_t joints_ = 0;
  bool shapes_fit_ = true;
};

/// Ultralytics states the joints in the metadata, as `[17, 3]`.
void read_joint_metadata(const Graph& model, Recognition& found) {
  const auto entry = model.metadata.find("kpt_shape");
  int joints = 0;
  int values = 0;
  if (entry == model.metadata.end() ||
      std::sscanf(entry->second.c_str(), " %*1[[(]%9d ,%1d", &joints, &values) != 2)
    return;
  if (joints < 1 || values < 2) return;
  found.joints = joints;
  found.values_per_joint = values;
}

struct Attempt {
  Recognition found;
  /// False where an id or a family's name had to overrule a shape.
  bool shapes_fit = false;
};

std::optional<Attempt> try_family(const Graph& model, const Family& family,
                                  const std::map<std::string, std::string>& tensor_of_id, bool named) {
  const auto stated = model.metadata.find(family.metadata.first);
  const bool is_stated = !family.metadata.first.empty() && stated != model.metadata.end();
  if (!named && family.has_layers && !family.has_layers(model)) return std::nullopt;
  if (!named && is_stated && stated->second != family.metadata.second) return std::nullopt;

  Binder binder(model, family, tensor_of_id, named || is_stated);
  Recognition found{.family = &family, .joints = family.joints};
  for (const HeadPattern& head : family.heads) {
    const auto tensor = binder.take(head);
    if (!tensor) return std::nullopt;
    found.heads.push_back(*tensor);
  }
  const bool shapes_fit = binder.shapes_fit();
  if (family.mask) found.mask = binder.take_if_it_fits(*family.mask);
  if (binder.joints() > 0) found.joints = binder.joints();
  read_joint_metadata(model, found);
  return Attempt{std::move(found), shapes_fit};
}

}  // namespace

std::optional<Recognition> recognise(const Graph& model, std::string_view family,
                                     const std::map<std::string, std::string>& tensor_of_id,
                                     std::span<const Family> rows) {
  const bool named = !family.empty();
  // Families share ids, so one whose shapes fit comes first. BodyPix is PoseNet with a mask, so after that
  // a later row wins if it explains more of the model.
  const auto merit = [](const Attempt& each) {
    return std::pair(each.shapes_fit, each.found.mask.has_value());
  };
  std::optional<Attempt> best;
  for (const Family& row : rows) {
    if (named ? row.name != family : row.only_when_named) continue;
    auto attempt = try_family(model, row, tensor_of_id, named);
    if (attempt && (!best || merit(*attempt) > merit(*best))) best = std::move(attempt);
  }
  if (!best) return std::nullopt;
  return std::move(best->found);
}

}  // namespace sinew
