#include <deque>

#include "core/ops/operator.h"
#include "core/runtime/session.h"
#include "tests/backends/gpu/devices.h"
#include "tests/core/compile/checks.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;

std::shared_ptr<const Graph> small_network() {
  Network net;
  const ValueId features = net.node("Relu", {net.conv(net.input("x", {1, 3, 5, 5}), 3, 7, 3)});
  net.output(features, "y");
  net.output(net.node("ReduceMax", {features}, {{"keepdims", int64_t{0}}}), "peak");
  return std::make_shared<Graph>(net.graph());
}

/// Cameras whose frames all wait while the session is busy.
class Cameras : public ::testing::Test {
 protected:
  struct Frame {
    Tensor pixels;
    Tensor input;
    Job job;
  };

  Cameras() { order.reserve(64); }

  Frame& add(int camera, int items = 1, bool on_device = true, const std::string& output = "y") {
    Frame& frame = frames.emplace_back();
    const int number = static_cast<int>(frames.size()) - 1;
    frame.pixels = random_tensor({items, 3, 5, 5}, number + 1);
    frame.input = on_device ? backend->upload(frame.pixels) : frame.pixels;
    frame.job.program = session.prepare({{output}});
    frame.job.items = items;
    frame.job.stream = &cameras.at(camera);
    frame.job.done = [this, number](Job&) {
      order.push_back(number);
      ++finished;
      finished.notify_one();
    };
    return frame;
  }

  /// Runs the first `count` frames, and gives the number of inferences that took.
  int run(size_t count = SIZE_MAX) {
    count = std::min(count, frames.size());
    const uint64_t before = backend->counters().readbacks;
    order.clear();
    finished = 0;
    is_held = true;
    holder.done = [this](Job&) { is_held.wait(true); };
    session.submit(holder);
    for (size_t index = 0; index < count; ++index) {
      frames[index].job.inputs.push_back(frames[index].input);
      session.submit(frames[index].job);
    }
    is_held = false;
    is_held.notify_one();
    for (size_t seen = 0; (seen = finished) < count;) finished.wait(seen);
    return static_cast<int>(backend->counters().readbacks - before);
  }

  void expect_right(const Frame& frame) const {
    ASSERT_FALSE(frame.job.error);
    const Graph& plan = frame.job.program->plan().graph;
    for (int item = 0; item < frame.job.items; ++item) {
      const Tensor expected = evaluate(*model, {{"x", frame.pixels.part(item, frame.job.items)}},
                                       {plan.values[plan.outputs[0]].name})[0];
      const Tensor& all = frame.job.outputs.at(0);
      EXPECT_LT(relative_error(frame.job.items == 1 ? all : all.part(item, frame.job.items), expected), 1e-5);
    }
  }

  void expect_all_right() const {
    for (const Frame& frame : frames) expect_right(frame);
  }

  std::array<char, 16> cameras{};
  std::deque<Frame> frames;
  std::vector<int> order;
  std::atomic<size_t> finished = 0;
  std::atomic<bool> is_held = false;
  /// It has no program, so all that it does is keep the session's thread waiting.
  Job holder;
  std::shared_ptr<PosingDevice> device = std::make_shared<PosingDevice>(gpu_device("vulkan"));
  std::shared_ptr<gpu::Backend> backend = gpu::make_backend(device, {});
  std::shared_ptr<const Graph> model = small_network();
  Session session{model, backend};
};

TEST_F(Cameras, ShareOneBatchOnTheDeviceAndAnotherOnTheHost) {
  for (int camera = 0; camera < 6; ++camera) add(camera, 1 + camera / 4, camera % 2 == 0);
  EXPECT_EQ(run(), 2);
  EXPECT_THAT(order, ElementsAre(0, 2, 4, 1, 3, 5));
  expect_all_right();
}

TEST_F(Cameras, TakeTurnsAndKeepTheirOwnOrder) {
  for (const int camera : {0, 0, 0, 1, 2, 1}) add(camera);
  EXPECT_EQ(run(), 3);
  EXPECT_THAT(order, ElementsAre(0, 3, 4, 1, 5, 2));
  expect_all_right();
}

TEST_F(Cameras, LeaveTheRestToTheNextBatch) {
  for (int camera = 0; camera < 10; ++camera) add(camera);
  EXPECT_EQ(run(), 2);
  expect_all_right();
}

TEST_F(Cameras, RunAloneWhereTheModelWouldMixThem) {
  for (int camera = 0; camera < 4; ++camera) add(camera, 1, true, camera % 2 == 0 ? "peak" : "y");
  EXPECT_EQ(run(), 3);
  expect_all_right();
}

TEST_F(Cameras, DoNotShareAFaultyInput) {
  for (int camera = 0; camera < 3; ++camera) add(camera);
  const auto elsewhere = gpu::make_backend(gpu_device("vulkan"), {});
  for (const Tensor& bad : {backend->upload(random_tensor({2}, 1)), elsewhere->upload(frames[1].pixels)}) {
    frames[1].input = bad;
    run();
    expect_right(frames[0]);
    EXPECT_ERROR(std::rethrow_exception(frames[1].job.error), "'x'");
    expect_right(frames[2]);
  }
}

TEST_F(Cameras, OutliveABatchThatTheDeviceFails) {
  for (int camera = 0; camera < 3; ++camera) add(camera);
  device->on_submit = [is_first = true]() mutable {
    if (std::exchange(is_first, false)) fail("out of memory");
  };
  EXPECT_EQ(run(), 3);
  expect_all_right();
  EXPECT_EQ(run(), 1);
}

TEST_F(Cameras, PrepareEachSizeOnce) {
  for (int camera = 0; camera < 8; ++camera) add(camera);
  const auto run_every_size = [&] {
    for (size_t count = 1; count <= frames.size(); ++count) EXPECT_EQ(run(count), 1);
  };
  // The second round moves the smaller batches into the arena of the largest.
  run_every_size();
  run_every_size();
  const auto made = [&] {
    return std::pair(backend->counters().allocations, backend->gpu_counters().recordings);
  };
  const auto before = made();
  run_every_size();
  EXPECT_EQ(made(), before);
}

TEST_F(Cameras, MakeNothingNewWhenACrowdKeepsChangingInNumber) {
  for (int people = 1; people <= 20; ++people) add(0, people, people % 3 != 0);
  run();
  run();
  const auto made = [&] {
    const gpu::Counters counts = backend->gpu_counters();
    return std::tuple(backend->counters().allocations, counts.recordings, counts.compilations);
  };
  const auto before = made();
  run();
  EXPECT_EQ(made(), before);
  expect_all_right();
}

}  // namespace
}  // namespace sinew::test
