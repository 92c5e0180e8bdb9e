// What consumers ask for decides what runs, and a chain that cannot work says why, once.

#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"

namespace sinew::test {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

constexpr const char* kRed =
    "videotestsrc pattern=red num-buffers=3 ! video/x-raw,format=RGB,width=64,height=64 ! ";

class Needs : public MarkerTest {
 protected:
  static std::vector<std::string> tensors_computed(const std::string& elements) {
    Pipeline pipeline(kRed + elements);
    std::vector<std::string> names;
    pipeline.watch("probe", [&](GstBuffer* frame) {
      names.clear();
      for (const NamedTensor& output : gst::find<gst::TensorMeta>(frame)->result.inference->outputs)
        names.push_back(output.name);
    });
    pipeline.run_or_throw();
    return names;
  }

  static json last_line(const std::string& description) {
    Pipeline pipeline(concat(description, " ! ", kSink));
    std::string line;
    pipeline.watch("sink", [&](GstBuffer* text) { line = bytes_of(text); });
    pipeline.run_or_throw();
    EXPECT_TRUE(line.ends_with('\n'));
    return json::parse(line);
  }

  /// x = a + b, y = b + c with a `c` that is no image, and z from an operator that Sinew lacks.
  std::string write_sums() const {
    GraphBuilder graph;
    const ValueId a = graph.input("a", {1, 2, 2, 3});
    const ValueId b = graph.input("b", {1, 2, 2, 3});
    const ValueId x = graph.output(graph.node("Add", {a, b}), "x");
    graph.output(graph.node("Add", {b, graph.input("c", {3})}), "y");
    graph.output(graph.node("Frobnicate", {x}), "z");
    write_onnx(folder_ / "sums.onnx", graph.graph());
    return folder_ / "sums.onnx";
  }
};

TEST_F(Needs, OnlyWhatIsAskedForRuns) {
  const std::string infer = concat("tensorconvert ! infer model=", model_);
  const std::string probe = " ! identity name=probe ! ";
  EXPECT_THAT(tensors_computed(infer + probe + "poseparse ! fakesink"), ElementsAre("heatmaps"));
  EXPECT_THAT(tensors_computed(infer + probe + "fakesink"), ElementsAre("heatmaps", "brightness"));
  EXPECT_THAT(tensors_computed(infer + " outputs=brightness" + probe + "fakesink"),
              ElementsAre("brightness"));
  EXPECT_THAT(tensors_computed(infer + " outputs=brightness ! poseparse" + probe + "fakesink"),
              ElementsAre("brightness", "heatmaps"));
  EXPECT_THAT(
      tensors_computed(
          infer + probe +
          "tee name=t ! queue ! poseparse ! fakesink t. ! queue ! tensorjson tensors=brightness ! fakesink"),
      UnorderedElementsAre("brightness", "heatmaps"));
}

TEST_F(Needs, OneConverterServesTwoModelsBehindATee) {
  FedPipeline pipeline(concat(
      "tensorconvert ! tee name=t ! queue ! infer model=", model_, " ! poseparse ! fakesink name=first",
      " t. ! queue ! infer model=", write_marker_model(folder_, 1), " ! poseparse ! fakesink name=second"));
  const auto& first = pipeline.collect_poses("first");
  const auto& second = pipeline.collect_poses("second");
  pipeline.feed_markers(kSize, 4);
  pipeline.finish();
  EXPECT_LT(marker_error(first.at(3), usual_markers(kSize)), 0.5);
  EXPECT_LT(marker_error(second.at(3), usual_markers(kSize)), 0.5);
}

TEST_F(Needs, EachImageInputHasItsOwnConverter) {
  const json line = last_line(concat(
      kRed, "tensorconvert input=b mean=0 std=255 channel-order=bgr ! tensorconvert input=a mean=5,0,0 std=1",
      " ! infer model=", write_sums(), " outputs=x ! tensorjson"));
  const json& x = line["results"][0]["tensors"]["x"];
  EXPECT_EQ(x["shape"], json({1, 2, 2, 3}));
  EXPECT_NEAR(x["values"][0].get<double>(), 250, 1e-3);
  EXPECT_NEAR(x["values"][2].get<double>(), 1, 1e-3);
}

TEST_F(Needs, TensorJsonNamesTheTopClasses) {
  write_file_atomically(model_ + ".modelinfo",
                        "[modelinfo]\nlabels=red,green,blue\noutputs=brightness\n[image]\nranges=0,1\n");
  const json line = last_line(concat(kRed, "tensorconvert ! infer model=", model_, " ! tensorjson top=2"));
  const json& top = line["results"][0]["top"]["brightness"];
  ASSERT_EQ(top.size(), 2u);
  EXPECT_EQ(top[0]["label"], "red");
  EXPECT_NEAR(top[0]["score"].get<double>(), 1, 1e-3);
  EXPECT_EQ(line["results"][0]["box"], json({0, 0, 64, 64}));
}

TEST_F(Needs, TensorsPassAParserInLiveModeToo) {
  for (const char* consumer : {"tensorjson", "tensorvideo"}) {
    Pipeline pipeline(concat("videotestsrc is-live=true ! ", chain(), consumer, " ! ", kSink));
    pipeline.watch("sink", [&](GstBuffer* output) {
      if (bytes_of(output).ends_with("\"results\":[]}\n")) return;
      gst_element_post_message(pipeline.get(), gst_message_new_eos(nullptr));
    });
    pipeline.run();
    EXPECT_THAT(pipeline.errors(), ::testing::IsEmpty()) << consumer;
  }
}

TEST_F(Needs, PoseJsonLabelsItsLines) {
  const json file = last_line(kRed + chain() + "posejson");
  EXPECT_EQ(file["pts"], 66666666);
  EXPECT_EQ(file["source_pts"], file["pts"]);
  EXPECT_EQ(file["width"], 64);
  EXPECT_FALSE(file.contains("time") || file.contains("stream") || file.contains("orientation"));

  const json live = last_line(
      concat("videotestsrc is-live=true num-buffers=3 ! taginject tags=image-orientation=rotate-90 ! ",
             chain(), "posejson stream-id=door"));
  EXPECT_EQ(live["stream"], "door");
  EXPECT_EQ(live["orientation"], "rotate-90");
  EXPECT_TRUE(live.contains("time"));
}

TEST_F(Needs, AWrongModelIsNamedWithWhatWasExpectedAndFound) {
  write_file_atomically(model_ + ".modelinfo",
                        "[modelinfo]\nfamily=heatmaps\njoints=a,b,c,d,e,f,g\n[heatmaps]\nid=heatmaps\n");
  const std::string sums = write_sums();
  for (const auto& [model, rest, parts] :
       std::vector<std::tuple<std::string, std::string, std::vector<std::string>>>{
           {model_, " ! poseparse", {"'heatmaps'", "7", "[1, 3, 64, 64]"}},
           {model_, " input-size=32x32", {"'image'", "64", "32"}},
           {sums, " outputs=z", {"Frobnicate"}}}) {
    Pipeline pipeline(concat(kRed, "tensorconvert ! infer model=", model, rest, " ! fakesink"));
    pipeline.run();
    ASSERT_THAT(pipeline.errors(), ElementsAre(HasSubstr(model)));
    for (const std::string& part : parts)
      EXPECT_THAT(pipeline.errors()[0].substr(model.size()), HasSubstr(part));
  }
}

TEST_F(Needs, ABrokenChainGivesOneErrorThatSaysWhatToDo) {
  const std::vector<std::byte> whole = read_file(model_);
  write_file_atomically(folder_ / "cut.onnx",
                        {reinterpret_cast<const char*>(whole.data()), whole.size() / 2});
  write_file_atomically(folder_ / "page.onnx", "<!DOCTYPE html><html>Not found</html>");
  const auto with_model = [](const std::string& path) {
    return concat("tensorconvert ! infer model=", path);
  };
  const std::string sums = write_sums();

  const std::vector<std::pair<std::string, std::string>> cases{
      {"tensorconvert ! infer ! poseparse", "model=FILE"},
      {with_model(folder_ / "absent.onnx") + " ! poseparse", "absent.onnx"},
      {with_model(folder_ / "cut.onnx") + " ! poseparse", "cut.onnx"},
      {with_model(folder_ / "page.onnx") + " ! poseparse", "page.onnx"},
      {with_model(sums) + " outputs=z", "Frobnicate"},
      {with_model(sums) + " outputs=y", "input 'c'"},
      {with_model(sums) + " outputs=x", "add tensorconvert input=b"},
      {with_model(sums) + " ! poseparse", "modelinfo"},
      {with_model(model_) + " outputs=heatmap ! poseparse", "'heatmap'"},
      {with_model(model_) + " input-size=big", "input-size=385x257"},
      {with_model(model_) + " input-size=32x32", "64"},
      {chain("input=picture") + "identity", "one of: image"},
      {chain("mean=1,2") + "identity", "one number or three"},
      {chain("std=0") + "identity", "zero"},
      {concat("infer model=", model_, " ! poseparse ! poseoverlay"), "put tensorconvert"},
      {"tensorconvert ! poseparse ! poseoverlay", "infer model=FILE"},
      {"tensorconvert", "infer model=FILE"},
      {with_model(model_) + " ! poseoverlay", "put poseparse"},
      {with_model(model_) + " ! posejson", "poseparse"},
      {"tensorjson", "infer model=FILE"}};
  for (const auto& [elements, advice] : cases) {
    for (const char* live : {"false", "true"}) {
      Pipeline pipeline(concat("videotestsrc is-live=", live, " ! ", elements, " ! fakesink"));
      pipeline.run();
      EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr(advice))) << elements << ", live: " << live;
    }
  }
}

}  // namespace
}  // namespace sinew::test
