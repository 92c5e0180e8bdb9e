// The CPU's narrower arithmetic and its views of channels, on networks wide enough to bring them into play.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "core/ops/operator.h"
#include "tests/backends/configurations.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/instruction_sets.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Outcome {
  std::vector<Tensor> outputs;
  std::string kernels;
};

Outcome run_on(const cpu::InstructionSet& set, Precision precision, Example& example, int threads = 1) {
  const auto backend = cpu::open_backend({.threads = threads, .precision = precision}, set);
  GuardedRun run(*backend, example.graph(), example.inputs());
  Outcome outcome{run.run()};
  for (const StepTime& step : run.executable().profile(run.inputs(), run.outputs()))
    outcome.kernels += step.kernel + "; ";
  return outcome;
}

/// Builds the blocks that YOLO and RTMPose are made of, on images of one size.
class Blocks {
 public:
  struct Image {
    ValueId id;
    int64_t channels;
  };

  Blocks(unsigned seed, const Shape& shape) : input{e.in(shape), shape.back()}, random_(seed * 7919 + 1) {}

  int64_t from(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() / 7) % (high - low + 1);
  }

  Image conv(Image x, int64_t channels, int64_t side, int64_t groups = 1) {
    const Shape shape{channels, side, side, x.channels / groups};
    const float limit = 2 / std::sqrt(static_cast<float>(shape.count()) / static_cast<float>(channels));
    const ValueId weights = e.constant(random_tensor(shape, random_(), -limit, limit));
    return {e.node("Conv", {x.id, weights, e.weights({channels})},
                   {{"auto_pad", std::string("SAME_UPPER")}, {"group", groups}}),
            channels};
  }

  Image silu(Image x) { return {e.node("Mul", {x.id, e.node("Sigmoid", {x.id})}), x.channels}; }

  std::pair<Image, Image> split(Image x, int64_t first) {
    const auto parts =
        e.node_with_outputs("Split", {x.id, e.ints({first, x.channels - first})}, 2, kChannels);
    return {{parts[0], first}, {parts[1], x.channels - first}};
  }

  Image join(const std::vector<Image>& parts) {
    std::vector<ValueId> ids;
    int64_t channels = 0;
    for (const Image& part : parts) {
      ids.push_back(part.id);
      channels += part.channels;
    }
    return {e.node("Concat", ids, kChannels), channels};
  }

  Image random_layer(Image x) {
    switch (from(0, 6)) {
      case 0:
        return silu(conv(x, x.channels, 2 * from(1, 4) + 1, x.channels));
      case 1:
        return {e.node("MaxPool", {x.id}, {{"kernel_shape", Ints{5, 5}}, {"pads", Ints{2, 2, 2, 2}}}),
                x.channels};
      case 2:
        return {e.node("Add", {x.id, silu(conv(conv(x, from(16, 40), 3), x.channels, 3)).id}), x.channels};
      case 3:
        return {e.node("Relu", {e.node("Add", {x.id, conv(x, x.channels, 3).id})}), x.channels};
      case 4:
        return conv(x, from(1, 6), 5);
      default:
        return silu(conv(x, from(48, 90), 1));
    }
  }

  /// Splits, works on one part, and joins some of what there is in some order.
  Image random_block(Image x) {
    const Image whole = silu(conv(x, from(40, 80), from(0, 3) ? 1 : 3));
    const auto [left, right] = split(whole, from(1, whole.channels - 1));
    const Image inner = random_layer(right);
    const Image last = random_layer(from(0, 1) ? inner : join({inner, left}));
    if (from(0, 3) == 0) e.output(inner.id, concat("inner", inner.id));
    const Image sliced{e.node("Slice", {whole.id, e.ints({-9}), e.ints({-2}), e.ints({3})}), 7};
    const std::vector<std::vector<Image>> orders{
        {left, right, inner, last}, {last, right, left}, {last, sliced, last}};
    return join(orders[from(0, 2)]);
  }

  Example e;
  Image input;

 private:
  inline static const Attributes kChannels{{"axis", int64_t{3}}};
  std::minstd_rand random_;
};

Example random_network(unsigned seed) {
  Blocks blocks(seed, {1 + (seed % 3 == 2), 3 + seed * 7 % 17, 2 + seed * 5 % 13, 8 + seed * 11 % 30});
  Blocks::Image x = blocks.random_block(blocks.input);
  if (seed % 2) x = blocks.random_block(x);
  blocks.e.output(seed % 4 ? blocks.conv(x, 24, 1).id : x.id, "out");
  return blocks.e;
}

class CpuPrecision : public testing::TestWithParam<cpu::InstructionSet> {
 protected:
  /// The largest error in one column of one product, as a share of that column's largest result.
  static double worst_column_error(const Tensor& input, const Tensor& weights, const Tensor& bias) {
    Example e;
    e.output(e.node("Conv", {e.in(input), e.constant(weights), e.constant(bias)}), "out");
    const Tensor exact = run_on(GetParam(), Precision::Fp32, e).outputs[0];
    const Tensor actual = run_on(GetParam(), Precision::Auto, e).outputs[0];
    double worst = 0;
    for (int64_t column = 0; column < kSide; ++column) {
      double error = 0, largest = 0;
      for (int64_t i = column; i < exact.count(); i += kSide) {
        if (!std::isfinite(actual.number(i))) return std::numeric_limits<double>::infinity();
        error = std::max(error, std::abs(actual.number(i) - exact.number(i)));
        largest = std::max(largest, std::abs(exact.number(i)));
      }
      worst = std::max(worst, error / largest);
    }
    return worst;
  }

  /// Calls `change(number, row, place)` for each number of a matrix.
  static void for_each(const Tensor& matrix, const std::function<void(float&, int64_t, int64_t)>& change) {
    for (int64_t i = 0; i < matrix.count(); ++i) change(matrix.data<float>()[i], i / kSide, i % kSide);
  }

  double error() const { return worst_column_error(input_, weights_, bias_); }

  static constexpr int64_t kSide = 128;
  static constexpr double kClose = 5e-4;
  Tensor input_ = random_tensor({1, 5, 7, kSide}, 1);
  Tensor weights_ = random_tensor({kSide, 1, 1, kSide}, 2);
  Tensor bias_{{DType::Float32, {kSide}}};
};

TEST_P(CpuPrecision, RandomNetworksMatchTheReferenceWithTheSameBitsOnAnyThreads) {
  const bool is_emulated = GetParam().name.starts_with("emulated");
  const unsigned graphs = number_from("SINEW_TEST_GRAPHS", is_emulated ? 2 : 12);
  for (unsigned seed = 0; seed < graphs; ++seed) {
    Example network = random_network(seed);
    const std::vector<Tensor> expected = evaluate(network.graph(), network.inputs(), {});
    for (const auto& [precision, tolerance] :
         {std::pair{Precision::Fp32, 2e-5}, {Precision::Auto, 1e-3}, {Precision::Int8, 3e-2}}) {
      if (precision == Precision::Int8 && !GetParam().int8) continue;
      SCOPED_TRACE(concat("seed ", seed, ", ", name_of(precision)));
      const Outcome one = run_on(GetParam(), precision, network);
      const Outcome several = run_on(GetParam(), precision, network, 2 + static_cast<int>(seed % 3));
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_LE(relative_error(one.outputs[i], expected[i]), tolerance) << one.kernels;
        EXPECT_TRUE(same_bytes(one.outputs[i], several.outputs[i])) << several.kernels;
      }
    }
  }
}

TEST_P(CpuPrecision, NarrowsOnlyWhenItMay) {
  const cpu::InstructionSet& set = GetParam();
  Blocks blocks(1, {1, 12, 12, 32});
  blocks.e.output(blocks.conv(blocks.conv(blocks.conv(blocks.input, 32, 3), kSide, 1), kSide, 1).id, "out");
  const std::string exact = run_on(set, Precision::Fp32, blocks.e).kernels;
  EXPECT_THAT(exact,
              testing::AllOf(Not(HasSubstr("int16")), Not(HasSubstr("int8")), Not(HasSubstr("winograd"))));
  const std::string automatic = run_on(set, Precision::Auto, blocks.e).kernels;
  EXPECT_THAT(automatic, testing::AllOf(HasSubstr("winograd"), Not(HasSubstr("int8"))));
  EXPECT_EQ(automatic.find("int16") != std::string::npos, set.int16 && set.int16->speed > 1) << automatic;
  EXPECT_EQ(run_on(set, Precision::Int8, blocks.e).kernels.find("int8") != std::string::npos,
            set.int8 != nullptr);
  EXPECT_EQ(cpu::open_backend({.precision = Precision::Int8}, set)->info().precision,
            set.int8 ? Precision::Int8 : Precision::Auto);
}

TEST_P(CpuPrecision, KeepsSmallChannelsBesideHugeOnes) {
  const auto size = [](int64_t place) { return std::pow(10.0f, static_cast<float>(place % 9 - 4)); };
  for_each(input_, [&](float& x, int64_t, int64_t place) { x *= size(place); });
  for_each(weights_, [&](float& w, int64_t column, int64_t place) { w *= size(column) / size(place); });
  EXPECT_LE(error(), kClose);
}

TEST_P(CpuPrecision, KeepsNumbersOfAnySize) {
  for (const float size : {1e-25f, 1e-12f, 1e9f, 1e25f}) {
    const Tensor scaled = random_tensor(input_.shape(), 1, -size, size);
    EXPECT_LE(worst_column_error(scaled, weights_, bias_), kClose) << "input of " << size;
    const Tensor weights = random_tensor(weights_.shape(), 2, -size, size);
    EXPECT_LE(worst_column_error(input_, weights, bias_), kClose) << "weights of " << size;
  }
}

TEST_P(CpuPrecision, KeepsWhatIsLeftWhenTheBiasCancelsAnOffset) {
  constexpr float kOffset = 1000;
  for_each(input_, [](float& x, int64_t, int64_t) { x += kOffset; });
  for_each(weights_, [&](float& w, int64_t column, int64_t) { bias_.data<float>()[column] -= w * kOffset; });
  EXPECT_LE(error(), kClose);
}

TEST_P(CpuPrecision, KeepsAColumnThatIgnoresTheLargeChannels) {
  for_each(input_, [](float& x, int64_t, int64_t place) { x *= place < 8 ? 1 : 1e4f; });
  for_each(weights_, [](float& w, int64_t column, int64_t place) { w = column == 77 && place >= 8 ? 0 : w; });
  EXPECT_LE(error(), kClose);
}

TEST_P(CpuPrecision, SumsDoNotOverflowWhenEveryTermAgrees) {
  for_each(weights_, [](float& w, int64_t column, int64_t) { w = column % 2 ? 1 : -1; });
  for_each(input_, [](float& x, int64_t row, int64_t) { x = static_cast<float>(row) - 17; });
  EXPECT_LE(error(), kClose);
}

TEST_P(CpuPrecision, ANumberThatIsNotFiniteSpoilsOnlyItsOwnPixel) {
  input_.data<float>()[3 * kSide + 5] = std::numeric_limits<float>::quiet_NaN();
  input_.data<float>()[9 * kSide + 5] = std::numeric_limits<float>::infinity();
  Example e;
  e.output(e.node("Conv", {e.in(input_), e.constant(weights_)}), "out");
  const Tensor exact = run_on(GetParam(), Precision::Fp32, e).outputs[0];
  for_each(run_on(GetParam(), Precision::Auto, e).outputs[0], [&](float& y, int64_t row, int64_t column) {
    const float expected = exact.data<float>()[row * kSide + column];
    EXPECT_THAT(y, testing::NanSensitiveFloatNear(expected, 0.01f)) << "pixel " << row;
  });
}

INSTANTIATE_TEST_SUITE_P(, CpuPrecision, testing::ValuesIn(all_instruction_sets()),
                         [](const auto& test) { return test_name(std::string(test.param.name)); });

std::string joined_kernels_of(Example& example) {
  const Outcome outcome = run_on(cpu::supported_instruction_sets().front(), Precision::Fp32, example);
  const std::vector<Tensor> expected = evaluate(example.graph(), example.inputs(), {});
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_LE(relative_error(outcome.outputs[i], expected[i]), 2e-5);
  return outcome.kernels;
}

TEST(CpuViews, LayersWorkInPlaceOnTheChannelsOfASplitAndAConcat) {
  Blocks blocks(1, {2, 5, 7, 9});
  const auto [left, right] = blocks.split(blocks.conv(blocks.input, 21, 1), 10);
  blocks.e.output(blocks.join({left, right, blocks.conv(right, 13, 3)}).id, "out");
  EXPECT_EQ(joined_kernels_of(blocks.e), "pointwise; conv 3x3; ");
}

TEST(CpuRewrites, FocusBecomesAConvolutionInEitherLayout) {
  for (const int64_t y_axis : {1, 2}) {
    Blocks blocks(1, y_axis == 1 ? Shape{1, 10, 14, 3} : Shape{1, 3, 10, 14});
    Example& e = blocks.e;
    const auto every_second = [&](ValueId x, int64_t axis, int64_t start) {
      return e.node("Slice", {x, e.ints({start}), e.ints({99}), e.ints({axis}), e.ints({2})});
    };
    std::vector<ValueId> quarters;
    for (const int64_t i : {0, 1, 2, 3})
      quarters.push_back(every_second(every_second(blocks.input.id, y_axis, i % 2), y_axis + 1, i / 2));
    ValueId joined = e.node("Concat", quarters, {{"axis", int64_t{y_axis == 1 ? 3 : 1}}});
    if (y_axis == 2) joined = e.node("Transpose", {joined}, {{"perm", Ints{0, 2, 3, 1}}});
    e.output(blocks.conv({joined, 12}, 16, 3).id, "out");
    EXPECT_THAT(joined_kernels_of(e), testing::AllOf(HasSubstr("conv 2x2"), Not(HasSubstr("plain"))));
  }
}

TEST(CpuRewrites, ALargeWindowWithFewOutputsIsSummedTapByTap) {
  Blocks blocks(1, {2, 6, 5, 70});
  blocks.e.output(blocks.silu(blocks.conv(blocks.input, 5, 7)).id, "out");
  EXPECT_THAT(joined_kernels_of(blocks.e), HasSubstr("sum taps"));
}

TEST(CpuRewrites, QdqPairsRoundAsDefinedAndTheirProductsAreInIntegers) {
  Example e;
  const auto fake_quantise = [&](ValueId x, float step, int8_t zero) {
    const ValueId scale = e.scalar(step), zero_point = e.constant(Tensor::of<int8_t>({}, {zero}));
    return e.node("DequantizeLinear", {e.node("QuantizeLinear", {x, scale, zero_point}), scale, zero_point});
  };
  const ValueId bytes = e.constant(random_tensor({20, 3, 3, 9}, 1, -127, 127).as(DType::Int8));
  const ValueId scales = e.constant(random_tensor({20}, 2, 0.001f, 0.002f));
  const ValueId weights = e.node("DequantizeLinear", {bytes, scales}, {{"axis", int64_t{0}}});
  const ValueId rounded = e.output(fake_quantise(e.in({1, 6, 7, 9}), 0.006f, -20), "rounded");
  e.output(e.node("Conv", {rounded, weights}), "out");
  const cpu::InstructionSet set = cpu::supported_instruction_sets().front();
  const std::string kernels = joined_kernels_of(e);
  EXPECT_THAT(kernels, Not(HasSubstr("plain")));
  EXPECT_EQ(kernels.find("int") != std::string::npos, set.int16 || set.int8) << kernels;
}

}  // namespace
}  // namespace sinew::test
