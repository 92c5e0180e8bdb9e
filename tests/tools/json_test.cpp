// Every writer of JSON and CSV, under a decimal comma, with NaN from the model and any text in its names.

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/model/npy.h"
#include "tests/support/comma_locale.h"
#include "tests/support/graph_builder.h"
#include "tests/support/markers.h"
#include "tests/support/onnx_writer.h"
#include "tests/tools/program.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;
using Json = nlohmann::json;

const std::string kOddText = "a \"b\" \\u0 \t\x01\x7f é, \u2028z";
/// Only a `.modelinfo` file cannot hold these.
const std::string kOddBytes = kOddText + "\r\n\xff\xc3";
const std::string kOddBytesAsRead = kOddText + "\r\n\ufffd\ufffd";
/// As a model's name for a tensor.
const std::string kOddBytesAsShown = R"(a "b" \u0 \x09\x01\x7f é, )"
                                     "\u2028"
                                     R"(z\x0d\x0a\xff\xc3)";
constexpr Size kSize{1200, 16};

/// The parser is strict: it refuses NaN, raw control characters, bytes that are not UTF-8, and what trails.
std::vector<Json> parse_lines(const std::string& text) {
  std::vector<Json> lines;
  for (const std::string& line : lines_of(text)) lines.push_back(Json::parse(line));
  return lines;
}

/// As RFC 4180 has it, with LF between the rows.
std::vector<Words> parse_csv(std::string_view text) {
  std::vector<Words> rows(1, Words(1));
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    std::string& cell = rows.back().back();
    if (text[at] == '"' && quoted && text.substr(at).starts_with("\"\"")) {
      cell += text[at++];
    } else if (text[at] == '"') {
      EXPECT_TRUE(quoted ? text.find_first_of(",\n", at) == at + 1 : cell.empty()) << "a quote at " << at;
      quoted = !quoted;
    } else if (!quoted && text[at] == ',') {
      rows.back().emplace_back();
    } else if (!quoted && text[at] == '\n') {
      rows.emplace_back(1);
    } else {
      cell += text[at];
    }
  }
  EXPECT_THAT(rows.back(), ElementsAre("")) << "the last row has no end";
  rows.pop_back();
  return rows;
}

/// NaN unless the whole cell is a number.
double number_in(const std::string& cell) {
  double number = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return error == std::errc() && end == cell.data() + cell.size() ? number : NAN;
}

class Writers : public ::testing::Test {
 protected:
  // The model's heatmaps are the red of its input, NaN, and infinity. Its other output is 1234.5 times the
  // mean red, NaN, and minus infinity.
  Writers() {
    init_gstreamer();
    GraphBuilder net;
    const ValueId image = net.input("image", {1, 3, 8, 8});
    const auto constant = [&](const Shape& shape, const std::vector<float>& values) {
      return net.constant(Tensor::of(shape, values));
    };
    net.output(net.node("Add", {image, constant({1, 3, 1, 1}, {0, NAN, INFINITY})}), "heatmaps");
    const ValueId mean = net.node("ReduceMean", {image}, {{"axes", Ints{2, 3}}, {"keepdims", int64_t{0}}});
    net.output(net.node("Mul", {mean, constant({1, 3}, {1234.5f, NAN, -INFINITY})}), kOddBytes);
    write_onnx(folder_ / "model", net.graph());
    write_file_atomically(model_, text_in(folder_ / "model"));
    write_file_atomically(model_ + ".modelinfo",
                          concat("[modelinfo]\nfamily=heatmaps\nmin-score=0.125\nskeleton=", kOddText,
                                 "\njoints='", kOddText, "', b, c\nlabels-file=étiquettes 1.txt\n",
                                 "[image]\nranges=0.25,0.5\nfit=stretch\n[heatmaps]\nid=heatmaps\n"));
    write_file_atomically(folder_ / "é ü/étiquettes 1.txt", kOddText + "\xff\n");
  }

  static std::string white_frames() {
    return concat("videotestsrc num-buffers=2 pattern=white ! ", marker_caps(kSize), " ! ");
  }

  /// What a writer named `json` makes of two white frames, in a program that has set the locale.
  std::vector<Json> lines_from(const std::string& writer, const std::string& convert = "") const {
    {
      const CommaLocale locale;
      Pipeline pipeline(concat(white_frames(), "tensorconvert ", convert,
                               " ! infer name=infer backend=cpu ! ", writer,
                               " name=json ! filesink location=\"", folder_ / "lines", "\""));
      g_object_set(pipeline.element("infer"), "model", model_.c_str(), nullptr);
      g_object_set(pipeline.element("json"), "stream-id", kOddBytes.c_str(), nullptr);
      pipeline.run_or_throw();
    }
    std::vector<Json> lines = parse_lines(text_in(folder_ / "lines"));
    EXPECT_THAT(lines, SizeIs(2));
    for (const Json& line : lines) {
      EXPECT_EQ(line.at("stream"), kOddBytesAsRead);
      EXPECT_EQ(line.at("width"), kSize.width);
    }
    return lines;
  }

  std::string sinew(const Words& arguments) const {
    const Outcome outcome = Process(sinew_at(folder_.path(), arguments, CommaLocale::variables())).outcome();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  /// The output of `sinew pose` on two white photos, of which the first has an odd name.
  std::string poses_as(const std::string& format) const {
    Pipeline(concat(white_frames(), "videoconvert ! pngenc snapshot=true ! filesink location=\"",
                    folder_ / "plain.png", "\""))
        .run_or_throw();
    write_file_atomically(folder_ / (kOddBytes + ".png"), text_in(folder_ / "plain.png"));
    return sinew({"pose", kOddBytes + ".png", "plain.png", "--model", model_, "--backend", "cpu",
                  "--min-score", "0.125", "--poses", "-", "--format", format});
  }

  ScratchFolder folder_;
  const std::string model_ = folder_ / ("é ü/" + kOddBytes + ".onnx");
};

/// White is 0.5 to the model. The two joints that it got wrong score nothing.
void expect_the_pose(const Json& line) {
  EXPECT_EQ(line.at("skeleton"), kOddText);
  const Json& joints = line.at("poses").at(0).at("keypoints");
  EXPECT_EQ(joints, Json::parse("[[600, 8, 0.5], [600, 8, 0], [600, 8, 0]]"));
}

TEST_F(Writers, PoseJson) {
  const std::vector<Json> lines = lines_from("poseparse min-score=0.125 ! posejson");
  expect_the_pose(lines.at(1));
  EXPECT_EQ(lines.at(1).at("pts"), 33333333);
}

TEST_F(Writers, TensorJsonGivesNullForWhatIsNoNumber) {
  const Json tensors =
      lines_from("tensorjson top=0", "mean=127.5 std=63.75").at(1).at("results").at(0).at("tensors");
  const Json& values = tensors.at(kOddBytesAsShown).at("values");
  EXPECT_NEAR(values.at(0).get<double>(), 2469, 0.01);
  EXPECT_TRUE(values.at(1).is_null() && values.at(2).is_null()) << values;
}

TEST_F(Writers, TensorJsonRanksClassesWithoutNan) {
  const Json top = lines_from("tensorjson").at(1).at("results").at(0).at("top").at(kOddBytesAsShown);
  ASSERT_THAT(top, SizeIs(2));
  EXPECT_EQ(top[0].at("label"), kOddText + "\ufffd");
  EXPECT_NEAR(top[0].at("score").get<double>(), 617.25, 0.01);
  EXPECT_TRUE(top[1].at("score").is_null());
}

TEST_F(Writers, ModelCommands) {
  const Json inspected = Json::parse(sinew({"inspect", model_, "--json", "--tensors", "--backend", "cpu"}));
  EXPECT_EQ(inspected.at("model"), folder_ / ("é ü/" + kOddBytesAsRead + ".onnx"));
  EXPECT_EQ(inspected.at("outputs").at(1).at("name"), kOddBytesAsShown);

  write_npy(folder_ / "é in.npy", random_tensor({1, 3, 8, 8}, 1));
  const Json ran = Json::parse(sinew({"run", model_, "--input", "é in.npy", "--json", "--backend", "cpu"}));
  EXPECT_EQ(ran.at("outputs").at(1).at("name"), kOddBytesAsShown);

  const Json timed = Json::parse(sinew(
      {"bench", model_, "--json", "--backend", "cpu", "--seconds", "0.01", "--profile", "--trace", "trace"}));
  EXPECT_GT(timed.at("median_ms").get<double>(), 0);
  EXPECT_FALSE(Json::parse(text_in(folder_ / "trace")).at("traceEvents").empty());

  EXPECT_FALSE(Json::parse(sinew({"devices", "--json"})).empty());
}

TEST_F(Writers, PoseCommandAsJsonLines) {
  const std::vector<Json> lines = parse_lines(poses_as("jsonl"));
  ASSERT_THAT(lines, SizeIs(2));
  EXPECT_EQ(lines[0].at("stream"), kOddBytesAsRead + ".png");
  expect_the_pose(lines[0]);
}

TEST_F(Writers, PoseCommandAsCsv) {
  const std::vector<Words> rows = parse_csv(poses_as("csv"));
  constexpr size_t kFirstJoint = 9;
  ASSERT_THAT(rows, ::testing::AllOf(SizeIs(3), ::testing::Each(SizeIs(kFirstJoint + 10))));
  EXPECT_EQ(rows[0][kFirstJoint], kOddText + "_x");
  EXPECT_EQ(rows[1][0], kOddBytesAsRead + ".png");
  std::vector<double> joints;
  for (size_t column = 3; column + 1 < rows[1].size(); ++column) {
    EXPECT_TRUE(std::isfinite(number_in(rows[1][column]))) << rows[0][column];
    if (column >= kFirstJoint) joints.push_back(number_in(rows[1][column]));
  }
  EXPECT_THAT(joints, ElementsAre(600, 8, 0.5, 600, 8, 0, 600, 8, 0));
}

}  // namespace
}  // namespace sinew::test
