#include "gst-plugins/conversion/settings.h"

#include "core/base/limits.h"

namespace sinew::gst {
namespace {

/// The choice that leaves a setting to the model's description.
template <typename Enum>
constexpr auto kFromModel = static_cast<Enum>(-1);

const auto kInput =
    text_property("input", "The model input to feed (default: the first image input that is not yet fed)");
const auto kFit = choice_property<Fit>("fit", "How the picture is fitted to the model's input", "SinewFit",
                                       {{kFromModel<Fit>, "auto", "As the model expects"},
                                        {Fit::Letterbox, "letterbox", "The whole picture, with bars"},
                                        {Fit::Stretch, "stretch", "The whole picture, distorted"},
                                        {Fit::Crop, "crop", "The middle of the picture"}});
const auto kFilter = choice_property<Filter>("filter", "How pixels are resampled", "SinewFilter",
                                             {{kFromModel<Filter>, "auto", "As the model expects"},
                                              {Filter::Bilinear, "bilinear", "The four nearest pixels"},
                                              {Filter::Area, "area", "The mean of all pixels covered"},
                                              {Filter::Nearest, "nearest", "The nearest pixel"}});
const auto kChannelOrder =
    choice_property<ChannelOrder>("channel-order", "The order of colours in the tensor", "SinewChannelOrder",
                                  {{kFromModel<ChannelOrder>, "auto", "As the model expects"},
                                   {ChannelOrder::Rgb, "rgb", "Red first"},
                                   {ChannelOrder::Bgr, "bgr", "Blue first"}});
constexpr auto kMeasured = static_cast<gpu::Memory>(-1);
const auto kMemory = choice_property<gpu::Memory>(
    "memory", "Where frames that the CPU makes should lie, when the model runs on a GPU", "SinewMemory",
    {{kMeasured, "auto", "The fastest for this device and format, measured once"},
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
const auto kRoiType =
    text_property("roi-type", "Look only at the frame's regions of interest of this type, such as person");
const auto kTiles = int_property(
    "tiles", "Also search for small people in tiles, this many along the longer side (0 = off)", {0, 16, 0});
const auto kTilesPerPass = int_property("tiles-per-pass", "How many tiles each search looks at",
                                        {1, 256, SelectorOptions().tiles_per_pass});

template <typename Enum>
Enum or_else(Enum chosen, Enum from_model) {
  return chosen == kFromModel<Enum> ? from_model : chosen;
}

}  // namespace

std::vector<const PropertySpec*> ConvertSettings::properties() {
  return {&kInput,          &kFit,     &kMemory, &kFilter,      &kChannelOrder, &kMean, &kStd,
          &kVideoDirection, &kRoiType, &kTiles,  &kTilesPerPass};
}

std::string ConvertSettings::input() const { return element_.get(kInput); }

std::optional<Orientation> ConvertSettings::orientation() const {
  const GstVideoOrientationMethod direction = element_.get(kVideoDirection);
  if (direction >= GST_VIDEO_ORIENTATION_AUTO) return std::nullopt;
  return static_cast<Orientation>(direction);
}

std::optional<gpu::Memory> ConvertSettings::memory() const {
  const gpu::Memory memory = element_.get(kMemory);
  return memory == kMeasured ? std::nullopt : std::optional(memory);
}

std::optional<std::vector<Region>> ConvertSettings::boxes_in(GstBuffer* frame,
                                                             const FrameGeometry& geometry) const {
  const std::string type = element_.get(kRoiType);
  if (type.empty()) return std::nullopt;
  const Affine to_upright = geometry.upright_to_stored().inverse();
  std::vector<Region> regions;
  gpointer cursor = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(frame, &cursor, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto& roi = *reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
    if (g_strcmp0(g_quark_to_string(roi.roi_type), type.c_str()) != 0 || roi.w == 0 || roi.h == 0) continue;
    const Rect box = to_upright(Rect{static_cast<float>(roi.x), static_cast<float>(roi.y),
                                     static_cast<float>(roi.w), static_cast<float>(roi.h)});
    regions.push_back({.centre = {box.x + box.width / 2, box.y + box.height / 2},
                       .width = box.width,
                       .height = box.height});
  }
  if (std::ssize(regions) > kMaxPeople)
    fail("a frame has ", regions.size(), " regions of type ", type, ", which is over the limit of ",
         kMaxPeople);
  return regions;
}

SelectorOptions ConvertSettings::selection_for(const ImageInput& input) const {
  return {.fit = or_else(element_.get(kFit), input.fit),
          .placement = input.placement,
          .tiles = element_.get(kTiles),
          .tiles_per_pass = element_.get(kTilesPerPass)};
}

Sampling ConvertSettings::sampling_for(const ImageInput& input) const {
  Sampling sampling = input.sampling;
  sampling.filter = or_else(element_.get(kFilter), sampling.filter);
  sampling.order = or_else(element_.get(kChannelOrder), sampling.order);
  if (const std::string text = element_.get(kMean); !text.empty())
    sampling.mean = parse_channel_values("mean", text);
  if (const std::string text = element_.get(kStd); !text.empty())
    sampling.std = parse_channel_values("std", text);
  if (std::count(sampling.std.begin(), sampling.std.end(), 0.0f) > 0)
    fail("std must not be zero, as levels are divided by it");
  return sampling;
}

}  // namespace sinew::gst
