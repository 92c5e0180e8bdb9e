#include "gst-plugins/inference/properties.h"

#include <cmath>

#include "core/base/limits.h"

namespace sinew::gst {
namespace {

using std::chrono::milliseconds;

/// The choice that leaves a setting to the model's description, or to a measurement.
template <typename Enum>
constexpr auto kAuto = static_cast<Enum>(-1);

template <typename Enum>
std::optional<Enum> unless_auto(Enum value) {
  return value == kAuto<Enum> ? std::nullopt : std::optional(value);
}

const auto kInput =
    text_property("input", "The model input to feed (default: the first image input that is not yet fed)");
const auto kFit = choice_property<Fit>("fit", "How the picture is fitted to the model's input", "SinewFit",
                                       {{kAuto<Fit>, "auto", "As the model expects"},
                                        {Fit::Letterbox, "letterbox", "The whole picture, with bars"},
                                        {Fit::Stretch, "stretch", "The whole picture, distorted"},
                                        {Fit::Crop, "crop", "The middle of the picture"}});
const auto kFilter = choice_property<Filter>("filter", "How pixels are resampled", "SinewFilter",
                                             {{kAuto<Filter>, "auto", "As the model expects"},
                                              {Filter::Bilinear, "bilinear", "The four nearest pixels"},
                                              {Filter::Area, "area", "The mean of all pixels covered"},
                                              {Filter::Nearest, "nearest", "The nearest pixel"}});
const auto kChannelOrder =
    choice_property<ChannelOrder>("channel-order", "The order of colours in the tensor", "SinewChannelOrder",
                                  {{kAuto<ChannelOrder>, "auto", "As the model expects"},
                                   {ChannelOrder::Rgb, "rgb", "Red first"},
                                   {ChannelOrder::Bgr, "bgr", "Blue first"}});
const auto kMemory = choice_property<gpu::Memory>(
    "memory", "Where frames that the CPU makes should lie, when the model runs on a GPU", "SinewMemory",
    {{kAuto<gpu::Memory>, "auto", "The fastest for this device and format, measured once"},
     {gpu::Memory::Device, "device", "In upstream's own memory, and then copied to the GPU's"},
     {gpu::Memory::Pinned, "pinned", "In pinned memory, from which the GPU copies them"},
     {gpu::Memory::Mapped, "mapped", "In memory that the GPU reads in place"},
     {gpu::Memory::Managed, "managed", "In memory that both sides cache, and use in turn"}},
    Changes::WhenStopped);
const auto kMean = text_property(
    "mean", "Subtracted from levels of 0 to 255: one number, or three (default: as the model expects)");
const auto kStd = text_property(
    "std", "What the result is then divided by: one number, or three (default: as the model expects)");
const Property<GstVideoOrientationMethod> kVideoDirection{
    {"video-direction", [] {
       return g_param_spec_enum("video-direction", "video-direction",
                                "What makes the picture upright (auto follows the stream's tag)",
                                GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO,
                                static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING));
     }}};
const auto kTiles = int_property(
    "tiles", "Tiles along the longer side, for small people (-1 = automatic, 0 = off)", {-1, 16, -1});
const auto kTilesPerPass = int_property("tiles-per-pass", "How many tiles each search looks at",
                                        {1, 256, SelectorOptions().tiles_per_pass});

const auto kFootage = choice_property<Footage>(
    "footage", "Whether each frame stands alone", "SinewFootage",
    {{kAuto<Footage>, "auto", "A photo if upstream has only one frame to give"},
     {Footage::Photos, "photos", "Each frame is searched whole, and nobody is followed"},
     {Footage::Video, "video", "People are followed from frame to frame"}});

enum class BackendName { Auto, Cpu, Vulkan, OpenCl, Cuda, OnnxRuntime };
constexpr std::array kBackendNames{"auto", "cpu", "vulkan", "opencl", "cuda", "onnxruntime"};
const auto kBackend = choice_property<BackendName>(
    "backend", "Where the model runs. One that is named works or fails; it never falls back", "SinewBackend",
    {{BackendName::Auto, "auto", "The fastest real device, measured once"},
     {BackendName::Cpu, "cpu", "SIMD kernels on the CPU"},
     {BackendName::Vulkan, "vulkan", "Vulkan"},
     {BackendName::OpenCl, "opencl", "OpenCL"},
     {BackendName::Cuda, "cuda", "CUDA"},
     {BackendName::OnnxRuntime, "onnxruntime", "The ONNX Runtime that is installed, with a provider"}});
const auto kProvider = text_property(
    "provider", "For backend=onnxruntime: the execution provider and its options, as NAME[,KEY=VALUE...]");
const auto kOutputs = text_property(
    "outputs",
    "Tensors to compute beside those that elements downstream ask for: any of the model's, comma-separated");
const auto kInputSize = text_property("input-size", "WxH, for a model with free sides");
const auto kThreads = int_property("threads", "CPU threads (0 = one for each big core)", {0, 256, 0});
const auto kInterval = int_property("interval", "Infer every nth frame", {1, G_MAXINT, 1});
const auto kMaxRate = real_property("max-rate", "The most inferences a second (0 = no limit)", {0, 1e6, 0});
const auto kPrecision =
    choice_property<Precision>("precision", "The numbers that the model is computed in", "SinewPrecision",
                               {{Precision::Auto, "auto", "The fastest arithmetic that keeps the accuracy"},
                                {Precision::Fp32, "fp32", "32-bit floats"},
                                {Precision::Fp16, "fp16", "16-bit floats"},
                                {Precision::Int8, "int8", "8-bit integers, on the CPU"}});
const auto kSliceBudget = real_property(
    "slice-budget",
    "Milliseconds for which inference may hold a GPU at a stretch (-1 = half a frame time, 0 = no limit)",
    {-1, 1e6, -1});
const auto kStats = structure_property("stats", "The device, frame counts, timings and copies");

constexpr ParserOptions kDefaults;
const auto kMinScore = real_property(
    "min-score", "People who score less are left out (-1 = the model family's default)", {-1, 1, -1});
const auto kMaxPoses =
    int_property("max-poses", "The most people in a frame", {1, kMaxPeople, kDefaults.max_poses});
const auto kMaxAge = int_property("max-age", "Milliseconds for which a result is shown on later frames",
                                  {0, G_MAXINT, kDefaults.max_age / milliseconds(1)});
const auto kSmoothing =
    flag_property("smoothing", "Steady each person's joints over time", kDefaults.smoothing);
const auto kPrediction =
    flag_property("prediction", "Move an older result forward to each frame's time, instead of holding it",
                  kDefaults.prediction);
const auto kMirrored =
    flag_property("mirrored", "The input is a mirror image; left and right stay anatomical", false);
const auto kMasks =
    flag_property("masks", "Compute masks even if no element downstream asks for them", false);
const auto kSearchInterval =
    int_property("search-interval", "Milliseconds between a resting finder's searches for newcomers",
                 {0, G_MAXINT, kDefaults.search_interval / milliseconds(1)});

}  // namespace

const Property<std::string> kRoiType =
    text_property("roi-type", "Look only at the frame's regions of interest of this type, such as person");
const Property<Mode> kMode =
    choice_property<Mode>("mode", "Whether frames wait for their results", "SinewMode",
                          {{Mode::Auto, "auto", "Live if the source is"},
                           {Mode::Live, "live", "Frames go on at once, with the newest result"},
                           {Mode::EveryFrame, "every-frame", "Each frame leaves with its own result"}},
                          Changes::WhenStopped);
const Property<int> kStatsInterval =
    int_property("stats-interval", "Milliseconds between stats messages on the bus (0 = only at the end)",
                 {0, G_MAXINT, 1000});
const Property<bool> kStandardMetas =
    flag_property("standard-metas", "Also describe each person in GStreamer's own metas", true);
const Property<bool> kPostMessages =
    flag_property("post-messages", "Post each frame's poses on the bus, as a sinew-poses message", false);

Properties convert_properties() {
  return {&kInput,          &kFit,     &kMemory, &kFilter,       &kChannelOrder, &kMean, &kStd,
          &kVideoDirection, &kRoiType, &kTiles,  &kTilesPerPass, &kFootage};
}

InputSettings input_settings(const Element& element) {
  InputSettings settings{.input = element.get(kInput),
                         .fit = unless_auto(element.get(kFit)),
                         .filter = unless_auto(element.get(kFilter)),
                         .order = unless_auto(element.get(kChannelOrder)),
                         .mean = parse_channel_values("mean", element.get(kMean)),
                         .std = parse_channel_values("std", element.get(kStd)),
                         .tiles = element.get(kTiles),
                         .tiles_per_pass = element.get(kTilesPerPass)};
  if (settings.std && std::ranges::count(*settings.std, 0.0f) > 0)
    fail(ErrorKind::Settings, "std must not be zero, as levels are divided by it");
  return settings;
}

std::optional<Orientation> chosen_orientation(const Element& element) {
  const GstVideoOrientationMethod direction = element.get(kVideoDirection);
  if (direction >= GST_VIDEO_ORIENTATION_AUTO) return std::nullopt;
  return static_cast<Orientation>(direction);
}

std::optional<gpu::Memory> chosen_memory(const Element& element) { return unless_auto(element.get(kMemory)); }

std::optional<Footage> chosen_footage(const Element& element) { return unless_auto(element.get(kFootage)); }

Properties infer_properties() {
  return {&kBackend,  &kProvider, &kMode,      &kOutputs,     &kInputSize,     &kThreads,
          &kInterval, &kMaxRate,  &kPrecision, &kSliceBudget, &kStatsInterval, &kStats};
}

Cascade::Settings cascade_settings(const Element& element, const Property<std::string>& model) {
  Cascade::Settings settings{.model = {.name = element.get(model),
                                       .backend = kBackendNames[static_cast<int>(element.get(kBackend))],
                                       .threads = element.get(kThreads),
                                       .precision = element.get(kPrecision),
                                       .provider = element.get(kProvider),
                                       .outputs = split_list(element.get(kOutputs)),
                                       .input_size = element.get(kInputSize)},
                             .pace = {element.get(kInterval), element.get(kMaxRate)}};
  if (const double budget = element.get(kSliceBudget); budget >= 0)
    settings.slice_budget = std::chrono::microseconds(std::lround(budget * 1000));
  return settings;
}

void store(Element& element, const Property<std::string>& model, const ModelSettings& settings) {
  const auto backend = std::ranges::find(kBackendNames, settings.backend) - kBackendNames.begin();
  element.set(model, settings.name);
  element.set(kBackend, static_cast<BackendName>(backend));
  element.set(kThreads, settings.threads);
  element.set(kPrecision, settings.precision);
  element.set(kProvider, settings.provider);
  element.set(kOutputs, join(settings.outputs, ","));
  element.set(kInputSize, settings.input_size);
}

Properties parse_properties() {
  return {&kMinScore, &kMaxPoses, &kMaxAge,         &kSmoothing,     &kPrediction,
          &kMirrored, &kMasks,    &kSearchInterval, &kStandardMetas, &kPostMessages};
}

Needs with_poses(Needs needs, const Element& element, int tracker) {
  needs.outputs.poses = true;
  needs.outputs.masks |= element.get(kMasks);
  needs.mirrored |= element.get(kMirrored);
  ParserOptions& options = needs.trackers[tracker];
  if (const double score = element.get(kMinScore); score >= 0) options.min_score = static_cast<float>(score);
  options.max_poses = element.get(kMaxPoses);
  options.max_age = milliseconds(element.get(kMaxAge));
  options.smoothing = element.get(kSmoothing);
  options.prediction = element.get(kPrediction);
  options.masks = needs.outputs.masks;
  options.search_interval = milliseconds(element.get(kSearchInterval));
  return needs;
}

}  // namespace sinew::gst
