#include "core/describe/stored_anchors.h"

#include <glib.h>

#include <cstring>
#include <vector>

namespace sinew {
namespace {

/// Its value is float32 numbers in Base64: the four scales, the background classes, and then the rows.
constexpr const char* kKey = "sinew.anchors";
constexpr size_t kLeadingNumbers = 5;
constexpr int64_t kRowLength = 4;

}  // namespace

void store_anchors(const Anchors& anchors, Graph& model) {
  if (!anchors.boxes) return;
  std::vector<float> numbers(anchors.scales.begin(), anchors.scales.end());
  numbers.push_back(static_cast<float>(anchors.background_classes));
  for (const float number : anchors.boxes.values<float>()) numbers.push_back(number);
  g_autofree char* text =
      g_base64_encode(reinterpret_cast<const guchar*>(numbers.data()), numbers.size() * sizeof(float));
  model.metadata[kKey] = text;
}

std::optional<Anchors> stored_anchors(const Graph& model) {
  const auto entry = model.metadata.find(kKey);
  if (entry == model.metadata.end()) return std::nullopt;
  gsize size = 0;
  g_autofree guchar* bytes = g_base64_decode(entry->second.c_str(), &size);
  std::vector<float> numbers(size / sizeof(float));
  if (numbers.size() <= kLeadingNumbers || (numbers.size() - kLeadingNumbers) % kRowLength != 0)
    fail(ErrorKind::Model, model.path, ": the anchors in its metadata are damaged; export it again");
  std::memcpy(numbers.data(), bytes, numbers.size() * sizeof(float));
  const std::vector<float> rows(numbers.begin() + kLeadingNumbers, numbers.end());
  return Anchors{Tensor::of({std::ssize(rows) / kRowLength, kRowLength}, rows),
                 {numbers[0], numbers[1], numbers[2], numbers[3]},
                 numbers[4] > 0 ? 1 : 0};
}

}  // namespace sinew
