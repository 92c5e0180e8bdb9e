// The table of pose families. To add one, write its decoder in core/pose/decoders and give it a row here.

#include <algorithm>

#include "core/base/limits.h"
#include "core/describe/anchors.h"
#include "core/describe/family.h"
#include "core/describe/layers.h"

namespace sinew {
namespace {

constexpr Sampling kLevels{};
constexpr Sampling kSigned{.mean = {127.5f, 127.5f, 127.5f}, .std = {127.5f, 127.5f, 127.5f}};
constexpr Sampling kImageNet{.mean = {123.675f, 116.28f, 103.53f}, .std = {58.395f, 57.12f, 57.375f}};
constexpr Sampling kUltralytics{.fill_level = 114, .std = {255, 255, 255}};

constexpr std::string_view kSsdOperator = "TFLite_Detection_PostProcess";

/// Either layout of a map with that many channels.
std::vector<Shape> maps(int64_t channels) {
  return {{kAnySide, kAnySide, kAnySide, channels}, {kAnySide, channels, kAnySide, kAnySide}};
}

bool ends_in_ssd_operator(const Graph& model) { return find_node(model, kSsdOperator) != nullptr; }

/// `rows_per_cell` of the longer side of the first output. Empty unless the model fixes that and its input's
/// size.
std::optional<int> anchors_per_cell(const Graph& model) {
  if (model.inputs.empty() || model.outputs.empty()) return std::nullopt;
  const Shape& input = model.values[model.inputs[0]].type.shape;
  const Shape& table = model.values[model.outputs[0]].type.shape;
  if (input.rank() != 4 || table.rank() != 3) return std::nullopt;
  const int64_t height = input[input[1] == 3 ? 2 : 1];
  const int64_t width = input[input[1] == 3 ? 3 : 2];
  if (std::min({width, height, table[1], table[2]}) < 1 || std::max(width, height) > kMaxInputSide)
    return std::nullopt;
  return rows_per_cell(std::max(table[1], table[2]), {static_cast<int>(width), static_cast<int>(height)});
}

/// Early versions of YOLOv5 start as YOLOX does, but have three anchors in each cell.
bool is_yolox(const Graph& model) {
  return starts_with_focus(model) && anchors_per_cell(model).value_or(1) == 1;
}

/// Other models have a table of 5 or 85 columns too, but not with a row for each anchor.
bool is_yolo(const Graph& model) {
  return model.metadata.contains("task") || anchors_per_cell(model) != 0 || find_node(model, "TopK") ||
         find_node(model, "NonMaxSuppression");
}

/// Models that find boxes and no joints.
std::vector<Family> object_detectors() {
  const std::vector<HeadPattern> mmdeploy{{"boxes", {{kAnySide, kAnySide, 5}}, {"dets"}},
                                          {"labels", {{kAnySide, kAnySide}}, {"labels"}, true}};
  const ImageInput yolox_input{.placement = Placement::TopLeft,
                               .sampling = {.fill_level = 114, .order = ChannelOrder::Bgr},
                               .default_side = 416,
                               .side_step = 32};
  // With COCO's classes or with one class, each with or without a column for objectness.
  const Shape coco_rows{kAnySide, kAnySide, 85};
  const Shape person_rows{kAnySide, kAnySide, 6};
  return {
      {.name = "yolox",
       .role = Role::Detector,
       .heads = mmdeploy,
       .has_layers = starts_with_focus,
       .min_score = 0.25f,
       .input = yolox_input,
       .decoder = Decoder::MmDeploy},
      {.name = "rtmdet",
       .role = Role::Detector,
       .heads = mmdeploy,
       .min_score = 0.3f,
       .input = {.placement = Placement::TopLeft,
                 .sampling = {.filter = Filter::Area,
                              .fill_level = 114,
                              .order = ChannelOrder::Bgr,
                              .mean = {103.53f, 116.28f, 123.675f},
                              .std = {57.375f, 57.12f, 58.395f}},
                 .default_side = 320,
                 .side_step = 32},
       .decoder = Decoder::MmDeploy},
      {.name = "yolox",
       .role = Role::Detector,
       .heads = {{"objects", {coco_rows, person_rows}}},
       .has_layers = is_yolox,
       .min_score = 0.25f,
       .input = yolox_input,
       .decoder = Decoder::Yolox},
      {.name = "yolo",
       .role = Role::Detector,
       .heads = {{"objects",
                  {{kAnySide, 84, kAnySide},
                   {kAnySide, 5, kAnySide},
                   {kAnySide, kAnySide, 84},
                   coco_rows,
                   person_rows}}},
       .metadata = {"task", "detect"},
       .has_layers = is_yolo,
       .min_score = 0.25f,
       .input = {.sampling = kUltralytics, .default_side = 640, .side_step = 32},
       .decoder = Decoder::Yolo},
      {.name = "ssd",
       .role = Role::Detector,
       .heads = {{"boxes", {{kAnySide, kAnySide, 4}}}, {"scores", {{kAnySide, kAnySide, kAnySide}}}},
       .cut_before = kSsdOperator,
       .has_layers = ends_in_ssd_operator,
       .min_score = 0.3f,
       .input = {.fit = Fit::Stretch, .sampling = kSigned, .default_size = Size{320, 320}},
       .decoder = Decoder::Ssd},
  };
}

/// HRNet, ViTPose and their kin. They are recognised at the sizes that they are published in.
std::vector<Family> top_down_heatmaps(const ImageInput& input) {
  std::vector<Shape> published;
  for (const auto [width, height] : {Size{24, 32}, Size{48, 64}, Size{72, 96}}) {
    published.push_back({kAnySide, 17, height, width});
    published.push_back({kAnySide, height, width, 17});
  }
  const Family msra{.name = "heatmaps-top-down",
                    .role = Role::TopDown,
                    .heads = {{"heatmaps", published}},
                    .min_score = 0.2f,
                    .input = input,
                    .decoder = Decoder::Heatmaps,
                    .alignment = HeatmapAlignment::FirstPixel};
  Family udp = msra;
  udp.name = "heatmaps-udp";
  udp.has_layers = starts_with_patches;
  udp.alignment = HeatmapAlignment::Corners;

  std::vector<Family> rows;
  for (const Family& recognised : {udp, msra}) {
    Family& named = rows.emplace_back(recognised);
    named.heads = {{"heatmaps", maps(kJointSide)}};
    named.only_when_named = true;
    rows.push_back(recognised);
  }
  return rows;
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
                         .is_3d = true,
                         .scores_presence = true,
                         .input = {.sampling = {.border = Border::Replicate, .std = {255, 255, 255}},
                                   .default_size = Size{256, 256}},
                         .decoder = Decoder::BlazePose,
                         .framing = Framing::Spine};
  // The same models without the heatmaps that refine their landmarks, which saves that branch.
  Family coarse_blazepose = blazepose;
  coarse_blazepose.name = "blazepose-coarse";
  coarse_blazepose.heads.pop_back();
  coarse_blazepose.only_when_named = true;

  std::vector<Family> table{
      {.name = "posenet",
       .role = Role::WholePicture,
       .heads = {heatmaps, offsets, forward, backward},
       .min_score = 0.2f,
       .min_score_as_finder = 0.1f,
       .input = posenet_input,
       .decoder = Decoder::PoseNet},
      {.name = "posenet",
       .role = Role::WholePicture,
       .heads = {heatmaps, offsets, {"displacements", maps(64), {"mid_offset"}}},
       .cut_before = "PosenetDecoderOp",
       .min_score = 0.2f,
       .min_score_as_finder = 0.1f,
       .input = posenet_input,
       .decoder = Decoder::PoseNet},
      {.name = "bodypix",
       .role = Role::WholePicture,
       .heads = {heatmaps, offsets, forward, backward},
       .mask = HeadPattern{"mask", maps(1), {"segment"}},
       .min_score = 0.2f,
       .min_score_as_finder = 0.1f,
       .input = posenet_input,
       .decoder = Decoder::PoseNet},
      {.name = "rtmo",
       .role = Role::WholePicture,
       .heads = {{"boxes", {{kAnySide, kAnySide, 5}}, {"dets"}},
                 {"keypoints", {{kAnySide, kAnySide, kJointSide, 3}}, {"keypoints"}}},
       .gives_boxes = true,
       .min_score = 0.3f,
       .input = {.sampling = {.fill_level = 114, .order = ChannelOrder::Bgr},
                 .default_size = Size{640, 640},
                 .side_step = 32},
       .decoder = Decoder::Rtmo},
      {.name = "movenet",
       .role = Role::Follower,
       .heads = {{"keypoints", {{kAnySide, 1, 17, 3}}}},
       .min_score = 0.2f,
       .input = {.sampling = kLevels, .default_size = Size{192, 192}, .side_step = 32},
       .decoder = Decoder::MoveNet,
       .framing = Framing::Torso,
       .margin = 1.05f},
      {.name = "movenet-multipose",
       .role = Role::WholePicture,
       .heads = {{"people", {{kAnySide, 6, 56}}}},
       .gives_boxes = true,
       .min_score = 0.2f,
       .min_score_as_finder = 0.05f,
       .input = {.sampling = kLevels, .default_side = 256, .side_step = 32},
       .decoder = Decoder::MoveNetMultiPose},
      {.name = "blazepose-detector",
       .role = Role::Detector,
       .heads = {{"boxes", {{kAnySide, 2254, 12}, {kAnySide, 896, 12}}},
                 {"scores", {{kAnySide, 2254, 1}, {kAnySide, 896, 1}}}},
       .joints = 33,
       .input = {.sampling = kSigned, .default_size = Size{224, 224}},
       .decoder = Decoder::BlazePoseDetector},
      blazepose,
      coarse_blazepose,
      {.name = "yolo-pose",
       .role = Role::WholePicture,
       .heads = {{"people", {{kAnySide, 56, kAnySide}, {kAnySide, kAnySide, 56}, {kAnySide, kAnySide, 57}}}},
       .metadata = {"task", "pose"},
       .gives_boxes = true,
       .min_score = 0.25f,
       .input = {.sampling = kUltralytics, .default_side = 640, .side_step = 32},
       .decoder = Decoder::YoloPose},
      {.name = "simcc",
       .role = Role::TopDown,
       .heads = {{"x", {simcc_bins}, {"simcc_x", "pred_x"}, true},
                 {"y", {simcc_bins}, {"simcc_y", "pred_y"}, true}},
       .min_score = 0.2f,
       .input = top_down_input,
       .decoder = Decoder::SimCc},
      {.name = "heatmaps",
       .role = Role::WholePicture,
       .heads = {{"heatmaps", maps(kJointSide)}},
       .only_when_named = true,
       .min_score = 0.2f,
       .input = {.sampling = {.std = {255, 255, 255}}, .default_side = 256, .side_step = 32},
       .decoder = Decoder::Heatmaps},
  };
  for (const auto& rows : {top_down_heatmaps(top_down_input), object_detectors()})
    table.insert(table.end(), rows.begin(), rows.end());
  return table;
}

}  // namespace

std::span<const Family> families() {
  static const std::vector<Family> kTable = make_table();
  return kTable;
}

}  // namespace sinew
