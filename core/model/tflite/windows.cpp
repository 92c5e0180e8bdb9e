#include "core/model/tflite/site.h"

namespace sinew::tflite {
namespace {

template <typename Options>
Attributes sliding(const Options& options) {
  return {{"auto_pad", std::string(options.padding() == schema::Padding::SAME ? "SAME_UPPER" : "VALID")},
          {"strides", Ints{options.stride_y(), options.stride_x()}}};
}

template <typename Options>
Results convolve(Site& site, const Options& options, ValueId weights, int64_t groups) {
  Attributes attributes = sliding(options);
  attributes["dilations"] = Ints{options.dilation_y(), options.dilation_x()};
  attributes["group"] = groups;
  return {site.add("Conv", {site.input(0), weights, site.optional_input(2)}, attributes),
          options.activation()};
}

/// Zero where the file does not say.
int64_t input_channels(const Site& site) {
  const Shape shape = site.input_shape(0);
  return shape.rank() == 4 ? std::max<int64_t>(shape[3], 0) : 0;
}

Results conv(Site& site, const char*) {
  const int64_t per_group = std::max<int64_t>(site.input_shape(1, 4)[3], 1);
  const int64_t groups = std::max<int64_t>(input_channels(site) / per_group, 1);
  return convolve(site, Site::required(site.op().options_as_Conv()), site.input(1), groups);
}

Results depthwise(Site& site, const char*) {
  const int64_t groups = input_channels(site) > 0 ? input_channels(site) : site.input_shape(1, 4)[3];
  const ValueId weights = site.transpose(site.input(1), {3, 1, 2, 0});
  return convolve(site, Site::required(site.op().options_as_Depthwise()), weights, groups);
}

Results pool(Site& site, const char* op, ValueId input) {
  const auto& options = Site::required(site.op().options_as_Pool());
  Attributes attributes = sliding(options);
  attributes["kernel_shape"] = Ints{options.height(), options.width()};
  return {site.add(op, {input}, attributes), options.activation()};
}

Results plain_pool(Site& site, const char* op) { return pool(site, op, site.input(0)); }

Results l2_pool(Site& site, const char*) {
  const Results mean = pool(site, "AveragePool", site.add("Mul", {site.input(0), site.input(0)}));
  return {site.add("Sqrt", mean.ids), mean.activation};
}

/// The weights are input 1. The declared sizes settle the padding; with free sides, a SAME output is the
/// input times the stride.
ValueId convolve_transposed(Site& site, size_t image, size_t bias, bool same, const Ints& strides) {
  const Shape input = site.input_shape(image);
  const Shape weights = site.input_shape(1, 4);
  const Shape output = declared_shape(site.output_tensor());
  Ints pads(4);
  Ints extra(2);
  for (const int axis : {0, 1}) {
    const int64_t overlap = weights[axis + 1] - strides[axis];
    int64_t excess = same ? overlap : std::min<int64_t>(overlap, 0);
    if (input.rank() == 4 && output.rank() == 4 && input[axis + 1] > 0 && output[axis + 1] > 0) {
      excess = input[axis + 1] * strides[axis] + overlap - output[axis + 1];
    }
    pads[axis] = same ? std::max<int64_t>(excess, 0) / 2 : 0;
    pads[axis + 2] = std::max<int64_t>(excess - pads[axis], 0);
    extra[axis] = std::max<int64_t>(-excess, 0);
  }
  return site.add("ConvTranspose", {site.input(image), site.input(1), site.optional_input(bias)},
                  {{"strides", strides}, {"pads", pads}, {"output_padding", extra}});
}

Results transpose_conv(Site& site, const char*) {
  const auto& options = Site::required(site.op().options_as_TransposeConv());
  const bool same = options.padding() == schema::Padding::SAME;
  return {convolve_transposed(site, 2, 3, same, {options.stride_y(), options.stride_x()}),
          options.activation()};
}

/// MediaPipe's operator, whose options are a C struct.
Results transpose_conv_with_bias(Site& site, const char*) {
  constexpr int32_t kSame = 1;
  struct {
    int32_t padding, stride_x, stride_y;
  } options{};
  if (length_of(site.op().custom_options()) < sizeof options) fail("its options are missing");
  std::memcpy(&options, site.op().custom_options()->data(), sizeof options);
  return convolve_transposed(site, 0, 2, options.padding == kSame, {options.stride_y, options.stride_x});
}

constexpr Translator kWindowTranslators[] = {
    {Builtin::AVERAGE_POOL_2D, plain_pool, "AveragePool"},
    {Builtin::CONV_2D, conv},
    {Builtin::CUSTOM, transpose_conv_with_bias, "Convolution2DTransposeBias"},
    {Builtin::DEPTHWISE_CONV_2D, depthwise},
    {Builtin::L2_POOL_2D, l2_pool},
    {Builtin::MAX_POOL_2D, plain_pool, "MaxPool"},
    {Builtin::TRANSPOSE_CONV, transpose_conv},
};

}  // namespace

std::span<const Translator> window_translators() { return kWindowTranslators; }

}  // namespace sinew::tflite
