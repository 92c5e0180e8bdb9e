#pragma once

#include "tests/core/model/tflite_writer.h"

// Small TFLite models, for tests and as seeds for fuzzing.

namespace sinew::test {

/// A model of one operator, and what its output `y` is for these inputs.
struct OperatorSample {
  std::string description;
  TfliteWriter model;
  std::map<std::string, Tensor> inputs;
  Tensor expected;
};

std::vector<OperatorSample> operator_samples();

/// The fields of a tensor that is quantised.
std::string grid(const std::string& scales, int zero_point, int axis = 0);

/// `output` = abs(x)
TfliteWriter absolute_value(const std::string& output = "y");
/// y = x + inner, where inner = depthwise(x) * [1, 4] + [1, -1] lies on a grid from -16 to 15.875.
TfliteWriter quantised_block();
/// y = x * [1, -2, 7, -8] / 2, from weights of four bits.
TfliteWriter four_bit_product();
/// y = x + two rows of three pairs, of which the three at `columns` hold 1 to 6 in float16.
TfliteWriter sparse_sum(const std::string& columns = "1, 0, 2");
/// Doubles the free sides of x, by way of a shape that it computes.
TfliteWriter doubling_resize();
/// MediaPipe's own transposed convolution.
TfliteWriter transposed_convolution_with_bias();

}  // namespace sinew::test
