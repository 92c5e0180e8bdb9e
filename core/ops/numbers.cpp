#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

// Compilers do not reorder a sum of floats by themselves, so the two hot loops spell out their vectors.
using Floats4 = float __attribute__((vector_size(16)));

Floats4 load(const float* from) {
  Floats4 lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <typename From, typename To>
void convert_run(const std::byte* from, std::byte* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    reinterpret_cast<To*>(to)[i] = cast<To>(reinterpret_cast<const From*>(from)[i]);
}

}  // namespace

void convert(const Tensor& from, const Tensor& to) {
  if (from.dtype() == to.dtype()) {
    if (from.data() != to.data()) std::memmove(to.data(), from.data(), to.bytes());
    return;
  }
  const auto run = visit_dtype(from.dtype(), [&]<typename From>(From) {
    return visit_dtype(to.dtype(), []<typename To>(To) { return &convert_run<From, To>; });
  });
  run(from.data(), to.data(), to.count());
}

void fill(std::byte* to, int64_t count, const std::byte* value, size_t element_size) {
  visit_size(element_size, [&]<typename T>(T bits) {
    if (value) std::memcpy(&bits, value, sizeof bits);
    if (bits == 0) {
      std::memset(to, 0, count * sizeof bits);
    } else {
      for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * sizeof bits, &bits, sizeof bits);
    }
  });
}

float dot(const float* a, const float* b, int64_t count) {
  Floats4 even{};
  Floats4 odd{};
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    even += load(a + i) * load(b + i);
    odd += load(a + i + 4) * load(b + i + 4);
  }
  even += odd;
  float sum = (even[0] + even[2]) + (even[1] + even[3]);
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void add_scaled(float* to, const float* from, float factor, int64_t count) {
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Floats4 sum = load(to + i) + factor * load(from + i);
    std::memcpy(to + i, &sum, sizeof sum);
  }
  for (; i < count; ++i) to[i] += factor * from[i];
}

}  // namespace sinew::operators
