#include <chrono>
#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/model/npy.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"
#include "tests/tools/program.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Report : Outcome {
  nlohmann::json json() const {
    EXPECT_EQ(status, 0) << err;
    return nlohmann::json::parse(out);
  }
};

Report sinew(Words words, const Variables& variables = {}) {
  words.insert(words.begin(), SINEW_TOOL);
  return {Process(Launch{words, variables}).outcome()};
}

class Command : public ::testing::Test {
 protected:
  Command() {
    GraphBuilder builder;
    const ValueId a = builder.input("a", {2});
    const ValueId b = builder.input("b", {2});
    builder.output(builder.node("Add", {a, b}), "sums/x");
    const ValueId y = builder.name(builder.node("Add", {b, builder.input("c", {2})}), "y");
    builder.output(builder.node("com.example.Decode", {y}), "decoded");
    write_onnx(model_, builder.graph());
    write_npy(a_, Tensor::of<float>({2}, {1, 2}));
    write_npy(b_, Tensor::of<float>({2}, {10, 20}));
  }

  ScratchFolder folder_;
  const std::string model_ = folder_ / kOddName + ".onnx";
  const std::string a_ = folder_ / "a=1.npy";
  const std::string b_ = folder_ / kOddName + ".npy";
};

TEST_F(Command, RunSavesAPrunedOutput) {
  const auto report = sinew({"run", model_, "--outputs=sums/x", "--input", "b=" + b_, "--input", a_, "--save",
                             folder_ / kOddName, "--backend=cpu", "--json"})
                          .json();
  EXPECT_EQ(report["outputs"][0]["name"], "sums/x");
  EXPECT_THAT(read_npy(folder_ / kOddName + "/sums_x.npy").to_ints(), ElementsAre(11, 22));
}

TEST_F(Command, RunSavesOutputsWhoseNamesAreTooLongForFiles) {
  GraphBuilder graph;
  const ValueId x = graph.input("x", {2});
  graph.output(graph.node("Relu", {x}), std::string(300, 'n') + "1");
  graph.output(graph.node("Neg", {x}), std::string(300, 'n') + "2");
  write_onnx(folder_ / "long.onnx", graph.graph());
  const auto report =
      sinew({"run", folder_ / "long.onnx", "--input", a_, "--save", folder_.path(), "--json"}).json();
  EXPECT_THAT(read_npy(report["outputs"][0]["file"]).to_ints(), ElementsAre(1, 2));
  EXPECT_THAT(read_npy(report["outputs"][1]["file"]).to_ints(), ElementsAre(-1, -2));
}

TEST_F(Command, RunReplacesItsOwnResultsAndNoOriginal) {
  const std::string result = folder_ / "sums_x.npy";
  const auto run = [&](const std::string& input, const char* flag = "--json") {
    return sinew({"run", model_, "--outputs=sums/x", "--input", input, "--input", b_, "--save",
                  folder_.path(), "--backend=cpu", flag});
  };
  EXPECT_EQ(run(a_).status, 0);
  EXPECT_EQ(run(b_).status, 0);
  EXPECT_THAT(run(result).err, HasSubstr("sums_x.npy is an input"));
  EXPECT_THAT(read_npy(result).to_ints(), ElementsAre(20, 40));

  std::string from_numpy = text_in(result);
  from_numpy.replace(from_numpy.find(") } "), 4, "), }");
  write_file_atomically(result, from_numpy);
  EXPECT_THAT(run(a_).err, HasSubstr("--force"));
  EXPECT_EQ(text_in(result), from_numpy);
  EXPECT_EQ(run(a_, "--force").status, 0);
  EXPECT_THAT(read_npy(result).to_ints(), ElementsAre(11, 22));
}

TEST_F(Command, ATraceReplacesAnEarlierTraceAndNoOriginal) {
  const auto trace_to = [&](const std::string& path, const char* flag = "--json") {
    return sinew({"bench", model_, "--outputs=y", "--backend=cpu", "--runs=1", "--trace", path, flag});
  };
  for (int run = 0; run < 2; ++run) EXPECT_EQ(trace_to(folder_ / "trace.json").status, 0);
  EXPECT_THAT(trace_to("/dev/stderr").err, HasSubstr("traceEvents"));
  const std::string model = text_in(model_);
  EXPECT_THAT(trace_to(model_).err, HasSubstr("--force"));
  EXPECT_EQ(text_in(model_), model);
  EXPECT_EQ(trace_to(a_, "--force").status, 0);
  EXPECT_THAT(text_in(a_), HasSubstr("traceEvents"));
}

TEST_F(Command, AFullDiskIsAnErrorThatLeavesTheEarlierFile) {
  constexpr int64_t kCount = 10'000;
  GraphBuilder builder;
  builder.output(builder.node("Relu", {builder.input("a", {kCount})}), "y");
  write_onnx(model_, builder.graph());
  write_npy(a_, Tensor({DType::Float32, {kCount}}));
  write_file_atomically(folder_ / "out/y.npy", "earlier");
  const Outcome outcome = Process(Launch{.words = {SINEW_TOOL, "run", model_, "--backend=cpu", "--input", a_,
                                                   "--save", folder_ / "out", "--force"},
                                         .file_size_limit = kCount})
                              .outcome();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("File too large"));
  EXPECT_EQ(output_of(concat("cd ", folder_ / "out", "; ls -A; cat y.npy")), "y.npy\nearlier");

  for (const char* words :
       {"--version", "fetch --list", "inspect \"$1\"", "bench \"$1\" --runs=1 --json --backend=cpu"}) {
    const Outcome full =
        Process(Launch{{"/bin/sh", "-c", concat("\"$0\" ", words, " >/dev/full"), SINEW_TOOL, model_}})
            .outcome();
    EXPECT_EQ(full.status, 1) << words;
    EXPECT_THAT(full.err, HasSubstr("cannot write to standard output")) << words;
  }
}

TEST_F(Command, BenchTimesAProductOnAGpuAndTracesIt) {
  const auto report = sinew({"bench", "--gemm=9,20,12", "--backend=vulkan", "--runs=3", "--profile",
                             "--trace", folder_ / "trace.json", "--json"})
                          .json();
  EXPECT_EQ(report["multiply_adds"], 9 * 20 * 12);
  EXPECT_GT(report["submit_us"], 0);
  EXPECT_THAT(report["profile"][1]["kernel"].get<std::string>(), HasSubstr("pointwise"));
  EXPECT_GT(report["profile"][1]["submitted_ms"], 0);

  const auto events = nlohmann::json::parse(text_in(folder_ / "trace.json"))["traceEvents"];
  EXPECT_EQ(std::ranges::count_if(events, [](const auto& event) { return event["ph"] == "X"; }), 3);
  EXPECT_THAT(sinew({"bench", "--gemm=9,20"}).err, HasSubstr("--gemm takes M,N,K"));
}

TEST_F(Command, TuneKeepsToItsTime) {
  const auto trials_within = [&](const std::string& seconds) -> int {
    return sinew({"tune", "--gemm=1,4,4", "--backend=vulkan", "--json", "--seconds=" + seconds},
                 {{"XDG_CACHE_HOME", folder_.path()}})
        .json()
        .at("devices")[0]["trials"];
  };
  const int hurried = trials_within("0.001");
  EXPECT_LT(hurried, trials_within("0"));
  EXPECT_EQ(trials_within("0"), 0) << "a full search is remembered";
  EXPECT_THAT(sinew({"tune", "--gemm=1,1,1", "--backend=cpu"}).err, HasSubstr("nothing to tune"));
  EXPECT_THAT(sinew({"tune"}).err, HasSubstr("either a MODEL or --gemm"));
}

TEST_F(Command, FailuresGiveStatusOneAndTheirCause) {
  write_file_atomically(folder_ / "text.onnx", "hello");
  const std::pair<Words, std::string> cases[] = {
      {{}, "Usage"},
      {{"dance"}, "no command 'dance'"},
      {{"run"}, "usage: sinew run"},
      {{"run", model_, "--fast"}, "--fast"},
      {{"run", folder_ / "absent.onnx"}, "absent.onnx: No such file"},
      {{"inspect", folder_ / "text.onnx"}, "not an ONNX or TFLite model"},
      {{"inspect", model_}, "ask for outputs=y"},
      {{"run", model_, "--outputs=y", "--input", "b=" + b_}, "input 'c' is missing"},
      {{"run", model_, "--outputs=y", "--input", "z=" + b_}, "no input named 'z'"},
      {{"run", model_, "--outputs=a", "--input", a_, "--input", b_}, "no input is left"},
      {{"bench", model_, "--outputs=sum/x"}, "Near names: sums/x"},
      {{"bench", model_, "--outputs=y", "--threads=many"}, "--threads takes a whole number"},
      {{"bench", model_, "--outputs=y", "--precision=fp8"}, "--precision takes"},
      {{"bench", model_, "--outputs=y", "--input-size=12"}, "WIDTHxHEIGHT"},
      {{"bench", model_, "--outputs=y", "--backend=abacus"}, "abacus"},
  };
  for (const auto& [words, cause] : cases) {
    const Outcome outcome = sinew(words);
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(Command, InspectShowsTheModelBeforeAndAfterPruning) {
  const auto report = sinew({"inspect", model_, "--outputs", "sums/x", "--backend=cpu", "--json"}).json();
  EXPECT_EQ(report["inputs"].size(), 3);
  EXPECT_EQ(report["unsupported"].size(), 1);
  EXPECT_TRUE(report["whole"].contains("error"));
  EXPECT_EQ(report["pruned"]["inputs"].size(), 2);
  EXPECT_THAT(sinew({"inspect", model_, "--outputs=y", "--tensors"}).out, HasSubstr("tensor y from Add"));
}

TEST_F(Command, BenchTimesTheRunsAskedForAtTheSizeAskedFor) {
  GraphBuilder builder;
  const ValueId image = builder.input("image", {1, 3, kFreeSide, kFreeSide});
  builder.output(builder.node("Conv", {image, builder.weights({4, 3, 1, 1})}), "y");
  write_onnx(model_, builder.graph());
  const auto start = std::chrono::steady_clock::now();
  const auto report =
      sinew({"bench", model_, "--input-size=20x10", "--runs=7", "--profile", "--backend=cpu", "--json"})
          .json();
  EXPECT_EQ(report["runs"], 7);
  EXPECT_EQ(report["multiply_adds"], 20 * 10 * 3 * 4);
  const std::chrono::duration<double, std::milli> whole_command = std::chrono::steady_clock::now() - start;
  EXPECT_GT(report.at("min_ms").get<double>(), 0);
  EXPECT_LT(report.at("min_ms").get<double>(), report.at("p90_ms").get<double>()) << "each run is timed";
  EXPECT_LT(7 * report.at("min_ms").get<double>(), whole_command.count());
  EXPECT_FALSE(report["profile"].empty());
}

TEST_F(Command, CatalogNamesStandForTheirFiles) {
  GraphBuilder builder;
  builder.output(builder.node("Relu", {builder.input("a", {2})}), "y");
  write_onnx(folder_ / "rtmpose-s-halpe26.onnx", builder.graph());
  write_onnx(folder_ / "rtmdet-nano-person.onnx", builder.graph());
  const Variables installed{{"SINEW_MODEL_PATH", folder_.path()}, {"XDG_CACHE_HOME", folder_.path()}};
  const auto report = [&](Words words) {
    words.push_back("--json");
    return sinew(words, installed).json();
  };
  EXPECT_EQ(report({"inspect", "rtmpose-s"})["model"], folder_ / "rtmpose-s-halpe26.onnx");
  EXPECT_EQ(report({"bench", "rtmdet-nano", "--runs=1", "--backend=cpu"})["model"],
            folder_ / "rtmdet-nano-person.onnx");
  EXPECT_EQ(report({"run", "rtmpose-s", "--input", a_, "--backend=cpu"})["outputs"][0]["name"], "y");
  EXPECT_EQ(report({"tune", "rtmpose-s", "--backend=vulkan"})["devices"].size(), 1);
  EXPECT_THAT(sinew({"inspect", "bodypix"}, installed).err, HasSubstr("sinew fetch bodypix"));
}

TEST_F(Command, DevicesListsTheCpu) {
  const auto report = sinew({"devices", "--json"}).json();
  EXPECT_TRUE(std::any_of(report.begin(), report.end(), [](const auto& entry) {
    return entry["backend"] == "cpu" && !entry["devices"].empty();
  }));
}

TEST_F(Command, RunGivesThePublishedRuntimesResults) {
  SKIP_WITHOUT_DATA();
  const std::string golden = data_path("golden/posenet_mobilenet_075/");
  sinew({"run", data_path("models/posenet_mobilenet_075.onnx"), "--input", golden + "input.npy", "--save",
         folder_.path(), "--backend=cpu", "--precision=fp32", "--json"})
      .json();
  for (const std::string name :
       {"heatmaps.npy", "offsets.npy", "displacement_fwd.npy", "displacement_bwd.npy"}) {
    EXPECT_LT(relative_error(read_npy(folder_ / name), read_npy(golden + name)), 1e-3) << name;
  }
}

TEST_F(Command, InspectCutsTheCoralModelBeforeItsDecoder) {
  SKIP_WITHOUT_DATA();
  const std::string model = data_path("models/posenet_mobilenet_v1_075_353_481_quant_decoder.tflite");
  const auto report = sinew({"inspect", model, "--backend=cpu", "--json"}).json();
  EXPECT_EQ(report["unsupported"][0], "PosenetDecoderOp");
  EXPECT_EQ(report["pruned"]["outputs"].size(), 3);
}

TEST_F(Command, BenchComparesKindsOfMemoryWithoutAModel) {
  const nlohmann::json rows =
      sinew({"bench", "--memory", "--runs", "1", "--json"},
            {{"LD_LIBRARY_PATH", SINEW_STAND_IN_FOLDER}, {"SINEW_STAND_IN_DEVICE", "orin"}})
          .json()["frames"];
  ASSERT_EQ(rows.size(), 6);
  for (const nlohmann::json& row : rows) {
    EXPECT_EQ(row["first_guess"], row["format"] == "NV12" ? "mapped" : "pinned");
    for (const char* kind : {"device", "pinned", "mapped", "managed"})
      EXPECT_GE(row["ms"][kind], row["ms"][row["fastest"].get<std::string>()]);
  }
  EXPECT_THAT(sinew({"bench", "--memory", "--backend", "cpu"}).err, HasSubstr("needs a GPU back end"));
}

}  // namespace
}  // namespace sinew::test
