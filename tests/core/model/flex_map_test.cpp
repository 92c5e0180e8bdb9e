#include "core/model/tflite/flex_map.h"

#include <flatbuffers/flexbuffers.h>
#include <gtest/gtest.h>

namespace sinew::test {
namespace {

std::vector<uint8_t> flex_map_with(const std::function<void(flexbuffers::Builder&)>& add) {
  flexbuffers::Builder builder;
  builder.Map([&] {
    builder.Int("below", -3);
    builder.UInt("count", 200);
    builder.String("name", "text");
    add(builder);
  });
  builder.Finish();
  return builder.GetBuffer();
}

TEST(FlexMap, GivesItsNumbersInEveryWidth) {
  const auto expect_with = [](float extra, const std::function<void(flexbuffers::Builder&)>& add) {
    const Node node{.attributes = tflite::numbers_in_flex_map(flex_map_with(add))};
    EXPECT_EQ(node.attributes.size(), 3u);
    EXPECT_EQ(node.real("below", 0), -3);
    EXPECT_EQ(node.real("count", 0), 200);
    EXPECT_EQ(node.real("extra", 0), extra);
  };
  expect_with(1, [](flexbuffers::Builder& map) { map.Int("extra", 1); });
  expect_with(-1000, [](flexbuffers::Builder& map) { map.Int("extra", -1000); });
  expect_with(0.3f, [](flexbuffers::Builder& map) { map.Float("extra", 0.3f); });
  expect_with(0.3f, [](flexbuffers::Builder& map) { map.Double("extra", 0.3); });
}

TEST(FlexMap, NoDamageLeadsOutOfItsBytes) {
  const std::vector<uint8_t> whole = flex_map_with([](flexbuffers::Builder& map) { map.Float("extra", 1); });
  EXPECT_TRUE(tflite::numbers_in_flex_map({}).empty());
  for (size_t at = 0; at < whole.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::vector<uint8_t> damaged = whole;
      damaged[at] = byte;
      ASSERT_LE(tflite::numbers_in_flex_map(damaged).size(), whole.size());
    }
  }
}

}  // namespace
}  // namespace sinew::test
