// SINEW_TEST_PROVIDER names a provider of the library in SINEW_ONNXRUNTIME, on which the `AnyProvider` tests
// then run. Otherwise all run on the stand-in.

#include <atomic>
#include <filesystem>
#include <future>

#include "backends/registry.h"
#include "core/base/file.h"
#include "core/model/load.h"
#include "core/model/npy.h"
#include "core/ops/operator.h"
#include "core/runtime/session.h"
#include "tests/backends/onnxruntime/stand_in.h"
#include "tests/backends/support/fresh_cache.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/core/compile/random_graph.h"
#include "tests/core/model/raw_files.h"
#include "tests/gst-plugins/cuda_fixture.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using stand_in::providers;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using Inputs = std::map<std::string, Tensor>;

const char* const kInstalledProvider = g_getenv("SINEW_TEST_PROVIDER");
const bool kUsesStandIn =
    !kInstalledProvider && g_setenv("SINEW_ONNXRUNTIME", SINEW_STAND_IN_ONNXRUNTIME, true);

std::string any_provider() { return kUsesStandIn ? "tensorrt" : kInstalledProvider; }

std::shared_ptr<Backend> open(const std::string& provider, Precision precision = Precision::Auto) {
  return open_backend({.name = "onnxruntime", .threads = 1, .precision = precision, .provider = provider});
}

void expect_as_defined(const Graph& graph, Inputs inputs) {
  const std::vector<Tensor> expected = evaluate(graph, inputs, {});
  const std::vector<Tensor> actual = Session(std::make_shared<Graph>(graph), open("cpu")).run(inputs);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_EQ(actual[i].type(), expected[i].type()) << "output " << i;
    EXPECT_LE(relative_error(actual[i], expected[i]), is_float(actual[i].dtype()) ? 1e-4 : 0)
        << "output " << i;
  }
}

TEST(OnnxRuntime, GivesEachOperatorsResults) {
  for (const OperatorCase& each : operator_cases()) {
    SCOPED_TRACE(each.name);
    Example example = each.example();
    EXPECT_NO_THROW(expect_as_defined(example.graph(), example.inputs()));
  }
}

TEST(OnnxRuntime, GivesTheResultsOfRandomGraphsCutAtRandom) {
  int refused = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    const Graph graph = random_graph(seed, 20);
    try {
      expect_as_defined(graph, {{"x", random_tensor(graph.values[graph.find("x")].type.shape, seed)}});
    } catch (const Error& error) {
      // ONNX Runtime interpolates and normalises only along an image's axes, and reflects by less than a
      // side.
      EXPECT_THAT(error.what(),
                  testing::AnyOf(HasSubstr("' mode only supports"), HasSubstr("dimensions is less than 3"),
                                 HasSubstr("Pad reflect")));
      ++refused;
    }
  }
  EXPECT_LT(refused, 50);
}

class ForeignOperators : public testing::Test {
 protected:
  std::shared_ptr<const Graph> load(const std::string& bytes) {
    write_file_atomically(folder_ / "model.onnx", bytes);
    return load_model(folder_ / "model.onnx");
  }

  ScratchFolder folder_;
};

TEST_F(ForeignOperators, RunWithResultsOfAnyShapeAndOnlyTheInputsThatTheyNeed) {
  GraphBuilder b;
  b.output(b.node("Unique", {b.name(b.node("Abs", {b.input("x", {kFreeSide})}), "inner")}), "different");
  b.output(b.node("Neg", {b.input("unneeded", {1})}), "other");
  const auto model = load(encode_onnx(b.graph()));
  const Inputs inputs{{"x", Tensor::of<float>({4}, {3, -1, -3, 1})}};
  EXPECT_ERROR(Session(model, open_backend({})).run(inputs, {"different"}), "backend=onnxruntime");

  const auto results = Session(model, open("cpu")).run(inputs, {"different", "inner"});
  EXPECT_EQ(relative_error(results.at(0), Tensor::of<float>({2}, {1, 3})), 0);
  EXPECT_EQ(relative_error(results.at(1), Tensor::of<float>({4}, {3, 1, 3, 1})), 0);
}

TEST_F(ForeignOperators, KeepWhatTheirSubgraphsReadAndTheirExternalData) {
  const float step = 10;
  write_file_atomically(folder_ / "step.bin", {reinterpret_cast<const char*>(&step), sizeof step});
  // Three times over, the body adds a tensor of the main graph that the Loop does not list.
  const std::string body = field(2, "body") + onnx_input("i", 7, {}) + onnx_input("go", 9, {}) +
                           onnx_input("sum", 1, {1}) + onnx_node("Identity", {"go"}, "again") +
                           onnx_node("Add", {"sum", "scaled"}, "next") + onnx_output("again") +
                           onnx_output("next");
  const auto model =
      load(field(1, 8) + onnx_model(onnx_input("x", 1, {1}) + onnx_input("start", 1, {1}) +
                                    onnx_weights("times", 7, {}, field(7, 3)) +
                                    onnx_weights("step", 1, {1}, onnx_external_data("step.bin")) +
                                    onnx_node("Mul", {"x", "step"}, "scaled") +
                                    onnx_node("Loop", {"times", "", "start"}, "y",
                                              field(5, field(1, "body") + field(6, body) + field(20, 5))) +
                                    onnx_output("y")));
  const Inputs inputs{{"x", Tensor::of<float>({1}, {2})}, {"start", Tensor::of<float>({1}, {1})}};
  EXPECT_EQ(Session(model, open("cpu")).run(inputs).at(0).number(0), 61);
}

TEST_F(ForeignOperators, TakeOneChannelsLastItemOfAFixedBatch) {
  GraphBuilder b;
  const ValueId pooled = b.node("GlobalLpPool", {b.input("x", {4, 2, 1, 2})}, {{"p", int64_t{1}}});
  b.output(pooled, "sums");
  Session session(load(encode_onnx(b.graph())), open("cpu"));
  std::promise<void> done;
  Job job{.program = session.prepare({.inputs = {{"x", {1, 1, 2, 2}, true}}}),
          .inputs = {Tensor::of<float>({2, 1, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8})},
          .items = 2,
          .done = [&](Job&) { done.set_value(); }};
  session.submit(job);
  done.get_future().wait();
  if (job.error) std::rethrow_exception(job.error);
  EXPECT_EQ(relative_error(job.outputs.at(0), Tensor::of<float>({2, 2, 1, 1}, {4, 6, 12, 14})), 0);
}

TEST_F(ForeignOperators, IncludeFormsOfKnownOnesThatSinewLacksAndCanBeProfiled) {
  GraphBuilder b;
  const ValueId x = b.input("x", {2});
  b.output(b.node("Einsum", {x, x, x, x}, {{"equation", std::string("i,i,i,i->i")}}), "y");
  b.graph().values[b.graph().outputs[0]].type.shape = {kFreeSide};
  const auto model = load(encode_onnx(b.graph()));
  const Inputs inputs{{"x", Tensor::of<float>({2}, {2, 3})}};
  EXPECT_ERROR(Session(model, open_backend({})).run(inputs), "backend=onnxruntime");
  EXPECT_EQ(relative_error(Session(model, open("cpu")).run(inputs).at(0), Tensor::of<float>({2}, {16, 81})),
            0);
  const std::vector<std::string> bench{SINEW_TOOL, "bench",    model->path, "--backend=onnxruntime",
                                       "--runs=1", "--profile"};
  EXPECT_THAT(Process(Launch{bench}).outcome().out, HasSubstr("the whole graph"));
}

TEST(OnnxRuntime, DoesNotRoundWhatItMultipliesByQuantisedWeights) {
  GraphBuilder b;
  const ValueId bytes = b.constant(random_tensor({64, 32}, 1, -100, 100).as(DType::Int8));
  const ValueId weights = b.node("DequantizeLinear", {bytes, b.constant(Tensor::of<float>({}, {0.01f}))});
  b.output(b.node("MatMul", {b.input("x", {4, 64}), weights}), "y");
  expect_as_defined(b.graph(), {{"x", random_tensor({4, 64}, 2)}});
}

TEST_F(ForeignOperators, ThatOnnxRuntimeLacksTooAreNamed) {
  GraphBuilder b;
  b.output(b.node("Frobnicate", {b.input("x", {1})}), "y");
  EXPECT_ERROR(Session(load(encode_onnx(b.graph())), open("cpu")).prepare({}), "Frobnicate");
}

class Providers : public testing::Test, protected FreshCache {
 protected:
  ~Providers() override { providers().refused.clear(); }

  /// Runs -abs(x + offset) on that provider.
  static ExecutableInfo run(const std::string& provider, float offset = 1,
                            Precision precision = Precision::Auto) {
    GraphBuilder b;
    b.output(b.node("Neg", {b.node("Abs", {b.node("Add", {b.input("x", {1}), b.scalar(offset)})})}), "y");
    Session session(std::make_shared<Graph>(b.graph()), open(provider, precision));
    EXPECT_EQ(session.run({{"x", Tensor::of<float>({1}, {2})}}).at(0).number(0), -2 - offset);
    return session.prepare({.inputs = {{"x", {1}}}})->info();
  }
};

TEST_F(Providers, TakeTheirOptionsAndThePrecision) {
  run(" TensorRT, trt_dla_enable = 1,device_id=0,trt_op_types_to_exclude=NonZero,TopK");
  const auto& options = providers().options["Tensorrt"];
  EXPECT_THAT(options, Contains(Pair("trt_dla_enable", "1")));
  EXPECT_THAT(options, Contains(Pair("trt_op_types_to_exclude", "NonZero,TopK")));
  EXPECT_THAT(options, Contains(Pair("trt_fp16_enable", "1")));
  EXPECT_THAT(providers().options["CUDA"], ElementsAre(Pair("device_id", "0")));
  run("TensorrtExecutionProvider", 1, Precision::Fp32);
  EXPECT_THAT(options, Contains(Pair("trt_fp16_enable", "0")));
  EXPECT_EQ(open_backend({.provider = "cuda"})->info().backend, "onnxruntime");
}

TEST_F(Providers, ThatCannotWorkAreRefused) {
  EXPECT_ERROR(open("openvino"), "has no provider 'openvino'. It has: tensorrt, cuda, qnn, cpu");
  EXPECT_ERROR(open("device_id=1"), "must start with a name");
  EXPECT_ERROR(open("cuda,fast"), "must be KEY=VALUE, not 'fast'");
  EXPECT_ERROR(open("cuda,a=1,a=2"), "sets a twice");
  EXPECT_ERROR(open("cpu", Precision::Fp16), "cannot be told to compute in fp16");
  EXPECT_ERROR(open("tensorrt,trt_fp16_enable=1", Precision::Fp32), "contradicts");
  EXPECT_ERROR(run("cpu,a=1"), "takes no options");
  EXPECT_ERROR(open_backend({.name = "cpu", .provider = "cuda"}), "needs the onnxruntime back end");
}

TEST_F(Providers, SayWhatTheyLeaveToTheCpu) {
  EXPECT_THAT(run("cuda").left_to_cpu, IsEmpty());
  EXPECT_THAT(warnings_, IsEmpty());
  providers().refused = {"Abs"};
  EXPECT_THAT(run("cuda").left_to_cpu, ElementsAre("Abs"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("to the CPU: Abs")));
  providers().refused = {"Abs", "Add", "Neg"};
  EXPECT_ERROR(run("cuda"), "the cuda provider takes none of the graph");
}

TEST_F(Providers, BuildAnEngineOnceUnlessItChangesOrIsDamaged) {
  for (const std::string provider : {"tensorrt", "qnn"}) {
    SCOPED_TRACE(provider);
    providers().builds = 0;
    run(provider);
    run(provider);
    EXPECT_EQ(providers().builds, 1);
    run(provider, 5);
    run(provider + ",some_option=1");
    EXPECT_EQ(providers().builds, 3);
    for (const std::string& file : cache_files()) std::filesystem::resize_file(file, 20);
    run(provider);
    EXPECT_EQ(providers().builds, 4);
  }
}

TEST(Library, ThatIsMissingOrWrongIsNamed) {
  const ScratchFolder folder;
  const auto problem_with = [](const std::string& library) {
    return Process(Launch{{SINEW_TOOL, "devices"}, {{"SINEW_ONNXRUNTIME", library}}}).outcome().out;
  };
  EXPECT_THAT(problem_with(folder / "absent.so"),
              HasSubstr("onnxruntime: not available: cannot load ONNX Runtime"));
  EXPECT_THAT(problem_with(folder.path()), HasSubstr("holds no libonnxruntime.so"));
  EXPECT_THAT(problem_with("libm.so.6"), HasSubstr("libm.so.6 is not ONNX Runtime"));
  EXPECT_THAT(problem_with(SINEW_REAL_ONNXRUNTIME), HasSubstr("onnxruntime: cpu (ONNX Runtime 1."));
}

TEST(AnyProvider, GivesTheGoldenOutputs) {
  SKIP_WITHOUT_DATA();
  const std::string golden = data_path("golden/posenet_mobilenet_075/");
  const auto model = load_model(data_path("models/posenet_mobilenet_075.onnx"));
  const Inputs inputs{{needed_inputs(*model, {}).at(0), read_npy(golden + "input.npy")}};
  for (const auto& [precision, tolerance] : {std::pair(Precision::Fp32, 1e-3), {Precision::Auto, 3e-2}}) {
    const auto results = Session(model, open(any_provider(), precision)).run(inputs, {"heatmaps", "offsets"});
    EXPECT_LE(relative_error(results.at(0), read_npy(golden + "heatmaps.npy")), tolerance);
    EXPECT_LE(relative_error(results.at(1), read_npy(golden + "offsets.npy")), tolerance);
  }
}

const std::string kUpload = "cudaupload ! video/x-raw(memory:CUDAMemory) ! ";

class AnyProviderPipeline : public WithAnyCuda<CudaMarkerTest> {
 protected:
  static constexpr int kFrames = 4;

  std::string settings() const {
    return concat("backend=onnxruntime precision=fp32 threads=1 provider=", any_provider());
  }

  void expect_markers_after(const std::string& before) {
    FedPipeline pipeline(before + chain("", settings()) + kSink);
    const auto& found = pipeline.collect_poses("sink");
    pipeline.feed_markers(kSize, kFrames);
    pipeline.finish();
    ASSERT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_EQ(found.size(), kFrames);
    for (const PoseSet& poses : found) EXPECT_LT(marker_error(poses, usual_markers(kSize)), 1.0);
    EXPECT_EQ(pipeline.stat_text("infer", "backend"), "onnxruntime");
    EXPECT_EQ(pipeline.stat_text("infer", "left-to-cpu"), "");
    EXPECT_EQ(pipeline.stat("infer", "downloads"), 0);
  }
};

TEST_F(AnyProviderPipeline, FindsPosesInSystemMemory) { expect_markers_after(""); }

TEST_F(AnyProviderPipeline, FindsPosesInCudaMemory) {
  providers().runs_in_device_memory = 0;
  expect_markers_after(kUpload);
  // One more is the first run, on zeros.
  if (kUsesStandIn) {
    EXPECT_EQ(providers().runs_in_device_memory, kFrames + 1);
  }
}

TEST_F(AnyProviderPipeline, ShowsATensorInCudaMemory) {
  const auto shown = [&](const std::string& before, const std::string& backend, const std::string& after) {
    FedPipeline pipeline(concat(before, "tensorconvert ! infer model=", model_, " ", backend,
                                " ! tensorvideo tensor=heatmaps ! ", after,
                                "videoconvert ! video/x-raw,format=RGBx ! ", kSink));
    std::string picture;
    pipeline.watch("sink", [&](GstBuffer* frame) { picture = bytes_of(frame); });
    pipeline.feed_markers(kSize, 2);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    return picture;
  };
  const std::string download = "video/x-raw(memory:CUDAMemory) ! cudadownload ! video/x-raw ! ";
  EXPECT_LE(
      largest_difference(shown(kUpload, settings(), download), shown("", "backend=cpu precision=fp32", "")),
      2);
}

class SlowBuilds : public MarkerTest {
 protected:
  ~SlowBuilds() override { providers().is_slow = false; }
};

TEST_F(SlowBuilds, HoldUpNoFrameAtTheStartOrWhenTheOutputsChange) {
  providers().is_slow = true;
  providers().loads = 0;
  std::atomic<int> frames = 0;
  std::atomic<bool> has_brightness = false;
  FedPipeline pipeline(chain("", "provider=tensorrt threads=1 mode=live") + kSink + " sync=false");
  // The pipeline's end waits for the build, also after a failure.
  const std::shared_ptr<void> hurry(nullptr, [](void*) { providers().is_slow = false; });
  pipeline.watch("sink", [&](GstBuffer* frame) {
    const auto* meta = gst::find<gst::TensorMeta>(frame);
    const Inference* inference = meta ? meta->result.inference.get() : nullptr;
    has_brightness =
        inference && std::ranges::count(inference->outputs, "brightness", &NamedTensor::name) > 0;
    ++frames;
  });
  const auto feed_until = [&](const std::function<bool()>& condition) {
    wait_until(
        [&] {
          const int before = frames;
          pipeline.feed_markers(kSize);
          wait_until([&] { return frames > before; }, [] { return "a frame is held up"; });
          return condition();
        },
        [] { return "the stream does not get there"; });
  };
  const auto inferred = [&] { return pipeline.stat("infer", "frames-inferred"); };

  feed_until([&] { return providers().loads == 1 && frames > 5; });
  EXPECT_EQ(inferred(), 0);
  providers().is_slow = false;
  feed_until([&] { return inferred() > 0; });

  providers().is_slow = true;
  pipeline.set("infer", "outputs", "brightness");
  feed_until([&] { return providers().loads == 2; });
  const double before = inferred();
  feed_until([&] { return inferred() > before + 2; });
  EXPECT_FALSE(has_brightness);
  providers().is_slow = false;
  feed_until([&] { return has_brightness.load(); });
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), IsEmpty());
}

}  // namespace
}  // namespace sinew::test
