#pragma once

#include <string_view>

// What each operator usually takes, so that most of the planner's fuzzed nodes get past their checks.

namespace sinew::fuzz {

struct Signature {
  /// Names with a space on each side.
  std::string_view ops;
  /// A letter for each input after the first, as `GraphDecoder::operand` reads them. Those after a bar may
  /// be left out.
  std::string_view inputs;
  /// Those that end in an exclamation mark are nearly always given.
  std::string_view attributes;
  int outputs = 1;
};

inline constexpr Signature kSignatures[] = {
    {" Conv ", "w|ov", "strides dilations pads auto_pad activation"},
    {" ConvTranspose ", "w|o", "strides dilations pads auto_pad output_padding output_shape"},
    {" MaxPool AveragePool ", "",
     "kernel_shape! strides dilations pads auto_pad ceil_mode count_include_pad"},
    {" DepthToSpace SpaceToDepth ", "", "blocksize! mode"},
    {" DeformConv ", "Wd|c", "offset_group"},
    {" MatMul ", "m", ""},
    {" Gemm ", "m|v", "transA transB alpha beta"},
    {" Einsum ", "|vv", "equation!"},
    {" Clip ", "|ss", ""},
    {" Where ", "fu", ""},
    {" If ", "fv", ""},
    {" Sum Max Min Mean ", "|vv", ""},
    {" Concat ", "|uuv", "axis"},
    {" Cast ", "", "to!"},
    {" CastLike ", "t", ""},
    {" Reshape ", "n", "allowzero"},
    {" Expand Tile ", "r", ""},
    {" Squeeze Unsqueeze CumSum CumProd ", "a", "exclusive reverse"},
    {" Transpose ", "", "perm!"},
    {" Slice ", "kk|ak", ""},
    {" Split ", "|n", "axis", 2},
    {" TopK ", "k", "axis largest", 2},
    {" Pad ", "p|s", "mode"},
    {" Resize ", "PR|r",
     "mode coordinate_transformation_mode nearest_mode antialias exclude_outside axes "
     "keep_aspect_ratio_policy"},
    {" Gather Compress ", "k", "axis"},
    {" GatherElements ", "i", "axis"},
    {" GatherND ", "I", "batch_dims"},
    {" ScatterElements ", "iu", "axis reduction"},
    {" ScatterND ", "Ix", "reduction"},
    {" BatchNormalization ", "cccc", "epsilon"},
    {" InstanceNormalization GroupNormalization ", "cc", "epsilon num_groups"},
    {" LayerNormalization RMSNormalization ", "v|v", "axis epsilon"},
    {" LRN ", "", "size! alpha"},
    {" QuantizeLinear DequantizeLinear ", "q|z", "axis block_size output_dtype"},
    {" DynamicQuantizeLinear ", "", "", 3},
    {" OneHot ", "k2", "axis"},
    {" Range ", "ss", ""},
    {" Trilu ", "|k", "upper"},
    {" ConstantOfShape ", "", "value"},
    {" EyeLike Shape ", "", "k dtype start end"},
    {" GridSample ", "g", "mode padding_mode align_corners"},
    {" AffineGrid ", "N", "align_corners"},
    {" RoiAlign ", "be", "mode output_height output_width sampling_ratio spatial_scale"},
    {" NonMaxSuppression ", "S|kss", "center_point_box"},
    {" ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare ",
     "|a", "keepdims noop_with_empty_axes axes"},
    {" ArgMax ArgMin Softmax LogSoftmax Hardmax LpNormalization Flatten ", "",
     "axis keepdims select_last_index p"},
};
inline constexpr Signature kUnary{"", "", "alpha beta approximate"};
inline constexpr Signature kBinary{"", "v", "fmod direction"};

/// The words that a text attribute takes, for the operators that start so.
struct Words {
  std::string_view op;
  std::string_view attribute;
  std::string_view words;
};

inline constexpr Words kWords[] = {
    {"Pad", "mode", "constant reflect edge wrap"},
    {"Resize", "mode", "nearest linear cubic"},
    {"Grid", "mode", "nearest linear cubic"},
    {"Roi", "mode", "avg max"},
    {"", "mode", "DCR CRD"},
    {"", "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER"},
    {"", "approximate", "none tanh"},
    {"", "coordinate_transformation_mode",
     "half_pixel asymmetric align_corners half_pixel_symmetric pytorch_half_pixel tf_half_pixel_for_nn "
     "tf_crop_and_resize"},
    {"", "direction", "LEFT RIGHT"},
    {"", "equation",
     "... ...i->... ...i,...i->... ...ij,...kj->...ik ...ii->...i ...,...,... abcd,efgh,ijkl-> i...->ii"},
    {"", "keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
    {"", "nearest_mode", "floor ceil round_prefer_floor round_prefer_ceil"},
    {"", "padding_mode", "zeros border reflection"},
    {"", "reduction", "none add mul max min"},
};

}  // namespace sinew::fuzz
