#include "core/base/file.h"
#include "core/model/onnx/reader.h"
#include "tests/core/model/raw_files.h"
#include "tests/fuzz/models.h"
#include "tests/fuzz/target.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"

namespace sinew::fuzz {
namespace {

using namespace test;
using namespace std::string_literals;

/// A folder that holds the one file of external data.
struct Folder : ScratchFolder {
  Folder() { write_file_atomically(*this / "w.bin", std::string(64, '\1')); }
};

void run_onnx(std::string_view input) {
  static const Folder folder;
  exercise(read_onnx(exact_copy(input), folder / "model.onnx"));
}

struct Use {
  std::string op;
  /// A letter for each input: see `operand`.
  std::string inputs;
  Attributes attributes;
  int opset = 13;
};

ValueId operand(GraphBuilder& b, char kind) {
  const std::string name = concat("x", b.graph().values.size());
  // clang-format off
  switch (kind) {
    case 'x': return b.input(name, {1, 4, kFreeSide, 4});
    case 'h': return b.input(name, {1, 4, 4, 4}, DType::Float16);
    case 'l': return b.input(name, {1, 4, 4});
    case 'q': return b.input(name, {1, 4, 4, 4}, DType::UInt8);
    case 'w': return b.weights({4, 2, 1, 1});
    case 'v': return b.weights({4, 4, 2});
    case 'r': return b.weights({1, 4});
    case 'H': return b.constant(Tensor({DType::Float16, {4}}));
    case 'Q': return b.constant(Tensor({DType::UInt8, {4, 4, 4, 4}}));
    case 'i': return b.constant(Tensor({DType::Int64, {1, 1, 1, 1}}));
    case 'I': return b.weights({1, 1, 1, 1});
    case 'b': return b.constant(Tensor({DType::Int32, {4}}));
    case 'z': return b.constant(Tensor({DType::UInt8, {}}));
    case 'f': return b.constant(Tensor({DType::Bool, {}}));
    case 'S': return b.constant(Tensor::of<float>({4}, {1, 1, 2, 2}));
    case 's': return b.scalar(0.5f);
    case 'n': return b.ints({0});
    default: return kAbsent;
  }
  // clang-format on
}

/// Each operator that the reader rewrites.
std::vector<Use> uses() {
  const Attributes window{{"kernel_shape", Ints{2, 2}}, {"pads", Ints{0, 0, 1, 1}}, {"strides", Ints{1, 2}}};
  const Attributes groups{{"group", int64_t{2}}, {"dilations", Ints{1, 1}}};
  const Attributes blocks{{"blocksize", int64_t{2}}};
  const Attributes axis{{"axis", int64_t{1}}};
  const Attributes axes{{"axes", Ints{0}}};
  return {
      {"AveragePool", "x", window},
      {"Cast", "h", {{"to", int64_t{10}}}},
      {"Clip", "x", {{"min", 0.0f}, {"max", 6.0f}}, 6},
      {"Constant", "", {{"value", Tensor({DType::Int32, {2}})}}},
      {"Constant", "", {{"value_floats", Floats{1, 2}}}},
      {"Constant", "", {{"value_int", int64_t{1}}}},
      {"ConstantOfShape", "n", {{"value", Tensor({DType::Float16, {1}})}}},
      {"Conv", "xw", groups},
      {"Conv", "lv", {{"pads", Ints{1, 1}}, {"auto_pad", "NOTSET"s}}},
      {"ConvInteger", "qQzz"},
      {"ConvTranspose", "xw", groups},
      {"ConvTranspose", "lv", {{"output_padding", Ints{1}}, {"strides", Ints{2}}}},
      {"DepthToSpace", "x", blocks},
      {"Dropout", "x-f"},
      {"GlobalAveragePool", "x"},
      {"GlobalMaxPool", "l"},
      {"Hardmax", "x", axis, 11},
      {"LogSoftmax", "x", axis, 11},
      {"MatMulInteger", "qQzz"},
      {"MaxPool", "x", window},
      {"MeanVarianceNormalization", "x"},
      {"Mul", "hH"},
      {"Pad", "l", {{"pads", Ints{0, 0, 1, 0, 0, 1}}, {"value", 1.0f}}, 10},
      {"QLinearConv", "qszQszszb"},
      {"QLinearMatMul", "qszQszsz"},
      {"ReduceMean", "x", axes},
      {"Reshape", "x", {{"shape", Ints{-1}}}, 4},
      {"Resize", "xS", {{"mode", "linear"s}}, 10},
      {"RoiAlign", "xrn", {}, 10},
      {"Scatter", "xiI", axis, 9},
      {"Slice", "x", {{"starts", Ints{1}}, {"ends", Ints{3}}, {"axes", Ints{1}}}, 9},
      {"Softmax", "x", axis, 11},
      {"SpaceToDepth", "x", blocks},
      {"Split", "x", {{"split", Ints{1}}}, 11},
      {"Squeeze", "x", axes, 11},
      {"Unsqueeze", "x", axes, 11},
      {"Upsample", "x", {{"scales", Floats{1, 1, 2, 2}}}, 7},
      {"com.microsoft.Gelu", "x"},
      {"com.microsoft.QLinearAdd", "qszqszs"},
      {"com.microsoft.QLinearAveragePool", "qszsz", window},
      {"com.microsoft.QLinearConcat", "szqszqsz", axis},
      {"com.microsoft.QLinearGlobalAveragePool", "qszsz"},
      {"com.microsoft.QLinearLeakyRelu", "qszsz", {{"alpha", 0.1f}}},
      {"com.microsoft.QLinearMul", "qszqszsz"},
      {"com.microsoft.QLinearSigmoid", "qszsz"},
  };
}

std::string model_of(const Use& use) {
  GraphBuilder b;
  std::vector<ValueId> inputs;
  for (const char kind : use.inputs) inputs.push_back(operand(b, kind));
  const ValueId y = b.output(b.node(use.op, inputs, use.attributes), "y");
  if (use.inputs.starts_with('h')) b.graph().values[y].type.dtype = DType::Float16;
  if (use.inputs.empty()) b.graph().metadata["task"] = "pose";
  return encode_onnx(b.graph(), use.opset);
}

std::vector<std::string> onnx_seeds() {
  const std::string length = field(13, field(1, "length") + field(2, "8"));
  const std::string sparse = field(15, field(1, field(8, "unused")));
  std::vector<std::string> files{nested_onnx_model(3)};
  for (const std::string& data : {onnx_external_data("w.bin", 4), onnx_external_data("./w.bin", 1) + length,
                                  field(5, "\1\2"s), field(4, "1234") + field(4, "5678")}) {
    files.push_back(onnx_model(onnx_weights("w", 6, {2}, data) + sparse + onnx_node("Neg", {"w"}, "y") +
                               onnx_output("y")));
  }
  for (const Use& use : uses()) files.push_back(model_of(use));
  return files;
}

}  // namespace

extern const Target kOnnx{"onnx", run_onnx, onnx_seeds};

}  // namespace sinew::fuzz
