// The table of pose families. To add one, write its decoder in decoders/ and give it a row here.

#include "core/describe/family.h"

namespace sinew {
namespace {

constexpr Sampling kLevels{};
constexpr Sampling kSigned{.mean = {127.5f, 127.5f, 127.5f}, .std = {127.5f, 127.5f, 127.5f}};
constexpr Sampling kImageNet{.mean = {123.675f, 116.28f, 103.53f}, .std = {58.395f, 57.12f, 57.375f}};

/// Either layout of a map with that many channels.
std::vector<Shape> maps(int64_t channels) {
  return {{kAnySide, kAnySide, kAnySide, channels}, {kAnySide, channels, kAnySide, kAnySide}};
}

std::vector<Family> make_table() {
  const HeadPattern heatmaps{"heatmaps", maps(17), {"heatmap"}};
  const HeadPattern offsets{"offsets", maps(34), {"short_offset", "offset"}};
  const HeadPattern forward{"forward", maps(32), {"fwd", "forward"}, true};
  const HeadPattern backward{"backward", maps(32), {"bwd", "backward"}, true};
  const ImageInput posenet_input{.sampling = kSigned, .default_side = 385, .side_step = 16, .side_extra = 1};
  const ImageInput top_down_input{.sampling = kImageNet, .default_size = Size{192, 256}};
  const Shape simcc_bins{kAnySide, kJointSide, kAnySide};

  const Family blazepose{.name = "blazepose",
                         .role = Role::TopDown,
                         .heads = {{"landmarks", {{kAnySide, 195}}},
                                   {"presence", {{kAnySide, 1}}},
                                   {"world", {{kAnySide, 117}}},
                                   {"heatmaps", maps(39)}},
                         .mask = HeadPattern{"mask", maps(1)},
                         .joints = 33,
                         .input = {.sampling = {.border = Border::Replicate, .std = {255, 255, 255}},
                                   .default_size = Size{256, 256}},
                         .decode = decode_blazepose,
                         .follow = follow_axis};
  // The same models without the heatmaps that refine their landmarks, which saves that branch.
  Family coarse_blazepose = blazepose;
  coarse_blazepose.name = "blazepose-coarse";
  coarse_blazepose.heads.pop_back();
  coarse_blazepose.only_when_named = true;

  return {
      {.name = "posenet",
       .role = Role::WholePicture,
       .heads = {heatmaps, offsets, forward, backward},
       .min_score = 0.2f,
       .input = posenet_input,
       .decode = decode_posenet},
      {.name = "posenet",
       .role = Role::WholePicture,
       .heads = {heatmaps, offsets, {"displacements", maps(64), {"mid_offset"}}},
       .cut_before = "PosenetDecoderOp",
       .min_score = 0.2f,
       .input = posenet_input,
       .decode = decode_posenet},
      {.name = "bodypix",
       .role = Role::WholePicture,
       .heads = {heatmaps, offsets, forward, backward},
       .mask = HeadPattern{"mask", maps(1), {"segment"}},
       .min_score = 0.2f,
       .input = posenet_input,
       .decode = decode_posenet},
      {.name = "rtmo",
       .role = Role::WholePicture,
       .heads = {{"boxes", {{kAnySide, kAnySide, 5}}, {"dets"}},
                 {"keypoints", {{kAnySide, kAnySide, kJointSide, 3}}, {"keypoints"}}},
       .min_score = 0.3f,
       .input = {.sampling = {.fill_level = 114, .order = ChannelOrder::Bgr},
                 .default_size = Size{640, 640},
                 .side_step = 32},
       .decode = decode_rtmo},
      {.name = "movenet",
       .role = Role::Follower,
       .heads = {{"keypoints", {{kAnySide, 1, 17, 3}}}},
       .min_score = 0.2f,
       .input = {.sampling = kLevels, .default_size = Size{192, 192}, .side_step = 32},
       .decode = decode_movenet_single,
       .follow = follow_torso},
      {.name = "movenet-multipose",
       .role = Role::WholePicture,
       .heads = {{"people", {{kAnySide, 6, 56}}}},
       .min_score = 0.2f,
       .input = {.sampling = kLevels, .default_side = 256, .side_step = 32},
       .decode = decode_movenet_multi},
      {.name = "blazepose-detector",
       .role = Role::Detector,
       .heads = {{"boxes", {{kAnySide, 2254, 12}, {kAnySide, 896, 12}}},
                 {"scores", {{kAnySide, 2254, 1}, {kAnySide, 896, 1}}}},
       .joints = 33,
       .input = {.sampling = kSigned, .default_size = Size{224, 224}},
       .decode = decode_blazepose_detector,
       .follow = follow_axis},
      blazepose,
      coarse_blazepose,
      {.name = "yolo-pose",
       .role = Role::WholePicture,
       .heads = {{"people", {{kAnySide, 56, kAnySide}, {kAnySide, kAnySide, 56}, {kAnySide, kAnySide, 57}}}},
       .metadata = {"task", "pose"},
       .min_score = 0.25f,
       .input = {.sampling = {.fill_level = 114, .std = {255, 255, 255}},
                 .default_side = 640,
                 .side_step = 32},
       .decode = decode_yolo},
      {.name = "simcc",
       .role = Role::TopDown,
       .heads = {{"x", {simcc_bins}, {"simcc_x", "pred_x"}, true},
                 {"y", {simcc_bins}, {"simcc_y", "pred_y"}, true}},
       .min_score = 0.3f,
       .input = top_down_input,
       .decode = decode_simcc,
       .follow = follow_box},
      {.name = "heatmaps-top-down",
       .role = Role::TopDown,
       .heads = {{"heatmaps", maps(kJointSide)}},
       .only_when_named = true,
       .min_score = 0.3f,
       .input = top_down_input,
       .decode = decode_heatmaps,
       .follow = follow_box},
      // HRNet, ViTPose and their kin, at the two sizes that they are published in.
      {.name = "heatmaps-top-down",
       .role = Role::TopDown,
       .heads = {{"heatmaps", {{kAnySide, 17, 64, 48}, {kAnySide, 17, 96, 72}}}},
       .min_score = 0.3f,
       .input = top_down_input,
       .decode = decode_heatmaps,
       .follow = follow_box},
      {.name = "heatmaps",
       .role = Role::WholePicture,
       .heads = {{"heatmaps", maps(kJointSide)}},
       .only_when_named = true,
       .min_score = 0.2f,
       .input = {.sampling = {.std = {255, 255, 255}}, .default_side = 256, .side_step = 32},
       .decode = decode_heatmaps},
  };
}

}  // namespace

std::span<const Family> families() {
  static const std::vector<Family> kTable = make_table();
  return kTable;
}

}  // namespace sinew
