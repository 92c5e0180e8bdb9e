// The table of the models that find hands and faces. Each is fed as MediaPipe's own graphs feed it.

#include "core/describe/family.h"

namespace sinew {
namespace {

constexpr Sampling kUnit{.std = {255, 255, 255}};
constexpr Sampling kUnitReplicated{.border = Border::Replicate, .std = {255, 255, 255}};
constexpr Sampling kSignedUnit{.mean = {127.5f, 127.5f, 127.5f}, .std = {127.5f, 127.5f, 127.5f}};

Family face_mesh(int points, int side) {
  return {
      .name = "face-mesh",
      .role = Role::TopDown,
      .heads = {{"landmarks", {{kAnySide, 1, 1, int64_t{3} * points}}}, {"presence", {{kAnySide, 1, 1, 1}}}},
      .joints = points,
      .scores_presence = true,
      .input = {.sampling = kUnitReplicated, .default_size = Size{side, side}},
      .decoder = Decoder::FaceMesh,
      .part = PartRole{PartKind::Face, PartStep::Landmarks}};
}

std::vector<Family> make_part_table() {
  return {
      {.name = "palm-detector",
       .role = Role::Detector,
       .heads = {{"boxes", {{kAnySide, 2016, 18}}}, {"scores", {{kAnySide, 2016, 1}}}},
       .joints = 7,
       .input = {.sampling = kUnit, .default_size = Size{192, 192}},
       .decoder = Decoder::PalmDetector,
       .part = PartRole{PartKind::Hands, PartStep::Finder}},
      {.name = "hand-recrop",
       .role = Role::TopDown,
       .heads = {{"crop", {{kAnySide, 1, 1, 4}}}},
       .joints = 2,
       .input = {.sampling = kUnitReplicated, .default_size = Size{256, 256}},
       .decoder = Decoder::HandRecrop,
       .part = PartRole{PartKind::Hands, PartStep::Refiner}},
      {.name = "hand-landmarks",
       .role = Role::TopDown,
       .heads = {{"landmarks", {{kAnySide, 63}}},
                 {"presence", {{kAnySide, 1}}},
                 {"handedness", {{kAnySide, 1}}}},
       .joints = 21,
       .scores_presence = true,
       .input = {.sampling = kUnitReplicated, .default_size = Size{224, 224}},
       .decoder = Decoder::HandLandmarks,
       .part = PartRole{PartKind::Hands, PartStep::Landmarks}},
      {.name = "face-detector",
       .role = Role::Detector,
       .heads = {{"boxes", {{kAnySide, 896, 16}}}, {"scores", {{kAnySide, 896, 1}}}},
       .joints = 6,
       .input = {.sampling = kSignedUnit, .default_size = Size{128, 128}},
       .decoder = Decoder::FaceDetector,
       .part = PartRole{PartKind::Face, PartStep::Finder}},
      face_mesh(468, 192),
      // The later model adds five points for each iris.
      face_mesh(478, 256),
  };
}

}  // namespace

std::span<const Family> part_families() {
  static const std::vector<Family> kTable = make_part_table();
  return kTable;
}

}  // namespace sinew
