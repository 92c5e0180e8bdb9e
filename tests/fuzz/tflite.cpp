#include "core/model/tflite/reader.h"
#include "tests/core/model/tflite_samples.h"
#include "tests/fuzz/models.h"
#include "tests/fuzz/target.h"

namespace sinew::fuzz {
namespace {

void run_tflite(std::string_view input) { exercise(read_tflite(exact_copy(input), "model.tflite")); }

std::vector<std::string> tflite_seeds() {
  using namespace test;
  std::vector<std::string> files;
  for (const OperatorSample& sample : operator_samples()) files.push_back(sample.model.bytes());
  for (const TfliteWriter& model : {quantised_block(), four_bit_product(), sparse_sum(), doubling_resize(),
                                    transposed_convolution_with_bias()}) {
    files.push_back(model.bytes());
  }
  return files;
}

}  // namespace

extern const Target kTflite{"tflite", run_tflite, tflite_seeds};

}  // namespace sinew::fuzz
