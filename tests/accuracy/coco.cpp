#include "tests/accuracy/coco.h"

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "core/pose/measure.h"

namespace sinew::test {
namespace {

constexpr float kSigmas[] = {0.026f, 0.025f, 0.025f, 0.035f, 0.035f, 0.079f, 0.079f, 0.072f, 0.072f,
                             0.062f, 0.062f, 0.107f, 0.107f, 0.087f, 0.087f, 0.089f, 0.089f};
constexpr size_t kMaxPosesPerPhoto = 20;

bool has_joints(const LabelledPerson& person) {
  return std::any_of(person.joints.begin(), person.joints.end(),
                     [](const Keypoint& joint) { return joint.score > 0; });
}

/// Object keypoint similarity. Without labelled joints, anywhere near the person's box is right.
double similarity(const LabelledPerson& person, const Pose& pose) {
  const bool labelled = has_joints(person);
  const Rect near = around(centre(person.box), 3 * person.box.width, 3 * person.box.height);
  double sum = 0;
  int count = 0;
  for (size_t i = 0; i < std::size(kSigmas); ++i) {
    if (labelled && person.joints[i].score == 0) continue;
    const Point at = position(pose.keypoints.at(i));
    const Point target = labelled ? position(person.joints[i])
                                  : Point{std::clamp(at.x, near.x, near.x + near.width),
                                          std::clamp(at.y, near.y, near.y + near.height)};
    sum += std::exp(-squared_distance(at, target) / (8 * kSigmas[i] * kSigmas[i] * person.area));
    ++count;
  }
  return sum / count;
}

struct Verdict {
  float score;
  bool right;
};

void judge(const LabelledPhoto& photo, const std::vector<Pose>& poses, double threshold,
           std::vector<Verdict>& verdicts) {
  std::vector<bool> taken(photo.people.size());
  for (const Pose& pose : poses) {
    // Someone who counts comes before someone who is ignored, however alike.
    std::optional<std::tuple<bool, double, size_t>> best;
    for (size_t i = 0; i < photo.people.size(); ++i) {
      const LabelledPerson& person = photo.people[i];
      const std::tuple match{!is_ignored(person), similarity(person, pose), i};
      if ((!taken[i] || person.is_crowd) && std::get<1>(match) >= threshold && match > best) best = match;
    }
    if (best) taken[std::get<2>(*best)] = true;
    if (!best || std::get<0>(*best)) verdicts.push_back({pose.score, best.has_value()});
  }
}

/// The mean, over 101 levels of recall, of the best precision at that recall or more.
double area_under_curve(std::vector<Verdict> verdicts, int people) {
  std::stable_sort(verdicts.begin(), verdicts.end(), [](Verdict a, Verdict b) { return a.score > b.score; });
  std::array<double, 101> precision{};
  int right = 0;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    right += verdicts[i].right;
    for (int level = 0; level * people <= 100 * right; ++level)
      precision[level] = std::max(precision[level], right / (i + 1.0));
  }
  return std::accumulate(precision.begin(), precision.end(), 0.0) / precision.size();
}

}  // namespace

bool is_ignored(const LabelledPerson& person) { return person.is_crowd || !has_joints(person); }

std::vector<LabelledPhoto> read_coco(const std::string& folder) {
  const auto labels = nlohmann::json::parse(std::ifstream(folder + "/person_keypoints.json"));
  std::map<int, LabelledPhoto> by_id;
  for (const auto& image : labels["images"])
    by_id[image["id"]].path = folder + "/images/" + image["file_name"].get<std::string>();
  for (const auto& label : labels["annotations"]) {
    const auto& box = label["bbox"];
    LabelledPerson person{{}, {box[0], box[1], box[2], box[3]}, label["area"], label["iscrowd"] != 0};
    const auto& values = label["keypoints"];
    for (size_t i = 0; i < values.size(); i += 3)
      person.joints.push_back({values[i], values[i + 1], 0, values[i + 2]});
    by_id.at(label["image_id"]).people.push_back(person);
  }
  std::vector<LabelledPhoto> photos;
  for (const auto& [id, photo] : by_id) photos.push_back(photo);
  return photos;
}

double average_precision(const std::vector<LabelledPhoto>& photos, std::vector<std::vector<Pose>> found) {
  int people = 0;
  for (const LabelledPhoto& photo : photos) {
    for (const LabelledPerson& person : photo.people) people += !is_ignored(person);
  }
  for (auto& poses : found) {
    std::stable_sort(poses.begin(), poses.end(),
                     [](const Pose& a, const Pose& b) { return a.score > b.score; });
    poses.resize(std::min(poses.size(), kMaxPosesPerPhoto));
  }
  double sum = 0;
  for (int percent = 50; percent < 100; percent += 5) {
    std::vector<Verdict> verdicts;
    for (size_t i = 0; i < photos.size(); ++i) judge(photos[i], found.at(i), percent / 100.0, verdicts);
    sum += area_under_curve(verdicts, people);
  }
  return 100 * sum / 10;
}

}  // namespace sinew::test
