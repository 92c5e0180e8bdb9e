#include "core/model/npy.h"

#include "tests/core/model/raw_files.h"
#include "tests/fuzz/models.h"
#include "tests/fuzz/target.h"

namespace sinew::fuzz {
namespace {

void run_npy(std::string_view input) {
  const Tensor tensor = parse_npy(exact_copy(input));
  // A model's input may have any other type.
  for (int dtype = 0; dtype <= static_cast<int>(DType::Bool); ++dtype) tensor.as(static_cast<DType>(dtype));
}

std::vector<std::string> npy_seeds() {
  using test::npy_file;
  const std::string data(48, '\x7f');
  std::vector<std::string> files{npy_file(">i2", "(2L, 3L)", data, true, 2),
                                 npy_file("<f8", "()", data, false, 3), npy_file("|b1", "(2, 0)", "")};
  for (const char* type : {"<f2", "<f4", ">f8", "|i1", "|u1", "<u2", "<i4", "=u4", "<i8", "<u8", "|b1"})
    files.push_back(npy_file(type, "(1, 2, 3)", data));
  return files;
}

}  // namespace

extern const Target kNpy{"npy", run_npy, npy_seeds};

}  // namespace sinew::fuzz
