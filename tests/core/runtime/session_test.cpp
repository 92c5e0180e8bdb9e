#include "core/runtime/session.h"

#include <atomic>
#include <latch>
#include <semaphore>
#include <thread>

#include "backends/registry.h"
#include "core/runtime/tensor_pool.h"
#include "tests/core/compile/checks.h"
#include "tests/support/allocations.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;

Tensor floats(const Floats& numbers) { return Tensor::of({std::ssize(numbers)}, numbers); }

std::shared_ptr<Backend> cpu() { return open_backend({"cpu", 1}); }

/// The CPU, asking for batches as a GPU does.
class BatchingBackend : public Backend {
 public:
  DeviceInfo info() const override { return cpu_->info(); }
  bool prefers_batches() const override { return true; }
  std::unique_ptr<Executable> prepare(std::shared_ptr<const Plan> plan) override {
    const std::lock_guard lock(preparing);
    first_sides.push_back(plan->graph.values[plan->graph.inputs[0]].type.shape[0]);
    if (first_sides.back() > most_items) fail("the device is full");
    return cpu_->prepare(plan);
  }
  std::shared_ptr<Storage> allocate(size_t bytes) override {
    return allocated.emplace_back(allocate_host(bytes));
  }

  std::mutex preparing;
  int64_t most_items = INT64_MAX;
  Ints first_sides;
  std::vector<std::shared_ptr<Storage>> allocated;

 private:
  std::shared_ptr<Backend> cpu_ = cpu();
};

std::shared_ptr<const Graph> two_sums() {
  Network net;
  const ValueId a = net.input("a", {kFreeSide});
  const ValueId b = net.input("b", {kFreeSide});
  net.output(net.node("Add", {a, b}), "x");
  net.output(net.node("Add", {b, net.input("c", {kFreeSide})}), "y");
  return std::make_shared<Graph>(net.graph());
}

/// Its Reshape spells out a batch of one, and its second output mixes the items of a batch.
std::shared_ptr<const Graph> small_network() {
  Network net;
  const ValueId features = net.node("Relu", {net.conv(net.input("x", {1, 8, 4, 4}), 8, 16, 3)});
  net.output(net.reshape(features, {1, 256}), "y");
  net.output(net.node("ReduceMax", {features}, {{"keepdims", int64_t{0}}}), "peak");
  return std::make_shared<Graph>(net.graph());
}

void complete(Session& session, Job& job) {
  static std::binary_semaphore finished(0);
  job.done = [](Job&) { finished.release(); };
  session.submit(job);
  finished.acquire();
}

void throw_error_of(Session& session, Job job) {
  complete(session, job);
  EXPECT_TRUE(job.outputs.empty());
  if (job.error) std::rethrow_exception(job.error);
}

TEST(Session, NeedsOnlyTheInputsOfWhatIsAskedFor) {
  Session session(two_sums(), cpu());
  std::map<std::string, Tensor> inputs{{"a", floats({1})}, {"b", floats({2})}, {"c", floats({4})}};
  EXPECT_EQ(session.run(inputs).at(1).number(0), 6);
  inputs.erase("c");
  EXPECT_EQ(session.run(inputs, {"x"}).at(0).number(0), 3);
  EXPECT_ERROR(session.run(inputs, {"y"}), "input 'c' is missing");
  EXPECT_ERROR(session.run({{"d", floats({1})}}, {"x"}), "no input named 'd'. The inputs needed are: a, b");
}

TEST(Session, ConvertsInputsOnlyWhereNoNumberChanges) {
  Session session(two_sums(), cpu());
  const auto sum = [&](const Tensor& a) {
    return session.run({{"a", a}, {"b", floats({1})}}, {"x"})[0].number(0);
  };
  EXPECT_EQ(sum(Tensor::of<uint8_t>({1}, {200})), 201);
  EXPECT_ERROR(sum(Tensor::of<double>({1}, {0.1})), "takes float32, but was given float64");
}

TEST(Session, MakesABadJobItsOwnError) {
  Session session(two_sums(), cpu());
  Session other(two_sums(), cpu());
  const auto program = session.prepare({{"x"}});
  EXPECT_ERROR(throw_error_of(session, {program, {floats({1})}}), "input 'b' is missing");
  EXPECT_ERROR(throw_error_of(session, {program, {floats({1}), floats({1, 2})}}),
               "input 'b' takes float32 [1]");
  EXPECT_ERROR(throw_error_of(session, {program, {floats({1}), floats({1})}, 0}), "at least one item");
  EXPECT_ERROR(throw_error_of(session, {session.prepare({{"x", "y"}}), {}, INT32_MAX}),
               "over the limit of 8 GiB");
  EXPECT_ERROR(throw_error_of(other, {program, {floats({1}), floats({1})}}), "no program of this session");

  Job job{program, {floats({1}), floats({2})}};
  complete(session, job);
  EXPECT_FALSE(job.error);
  complete(session, job);
  EXPECT_TRUE(job.error) << "last run's inputs were used again";
}

TEST(Session, CachesRecentPlans) {
  Session session(two_sums(), cpu());
  const auto prepare = [&](int64_t size) { return session.prepare({{"x"}, {{"a", {size}}, {"b", {size}}}}); };
  const std::weak_ptr<Program> often = prepare(1);
  const std::weak_ptr<Program> once = prepare(2);
  for (int64_t size = 3; size < 40; ++size) {
    prepare(size);
    EXPECT_EQ(prepare(1), often.lock());
  }
  EXPECT_TRUE(once.expired());
}

TEST(Session, PacksWeightsOnceForAllItsPlans) {
  Graph model = *small_network();
  int loads = 0;
  for (Value& value : model.values) {
    if (!value.constant || value.type.shape.rank() != 4) continue;
    value.constant =
        std::make_shared<Constant>(Constant{value.constant->key, [&loads, held = value.constant] {
                                              ++loads;
                                              return held->load();
                                            }});
  }
  Session session(std::make_shared<Graph>(model), cpu());
  session.prepare({{"y"}});
  const int after_first = loads;
  session.prepare({{"peak"}});
  EXPECT_GT(after_first, 0);
  EXPECT_EQ(loads, after_first);
}

TEST(Session, AllocatesNothingOnceWarm) {
  Session session(small_network(), cpu());
  const PlanRequest requests[] = {{{"y"}}, {{"y", "peak"}}};
  const Tensor inputs = random_tensor({2, 8, 4, 4}, 1);
  Job job;
  const auto infer = [&] {
    for (const PlanRequest& request : requests) {
      for (job.items = 1; job.items <= 2; ++job.items) {
        job.program = session.prepare(request);
        job.inputs.push_back(inputs.part(0, 3 - job.items));
        complete(session, job);
      }
    }
  };
  EXPECT_GT(allocations_in(infer), 0);
  EXPECT_EQ(allocations_in(infer), 0);
  EXPECT_FALSE(job.error);
}

TEST(Session, RunsItemsAsABatchWhereItCanAndOneByOneElsewhere) {
  const auto backend = std::make_shared<BatchingBackend>();
  const auto model = small_network();
  Session session(model, backend);
  const Tensor inputs = random_tensor({3, 8, 4, 4}, 1);
  for (const std::string output : {"y", "peak", "y"}) {
    Job job{session.prepare({{output}}), {inputs}, 3};
    complete(session, job);
    for (int item = 0; item < 3; ++item) {
      const Tensor expected = evaluate(*model, {{"x", inputs.part(item, 3)}}, {output})[0];
      EXPECT_LT(relative_error(job.outputs.at(0).part(item, 3).reshaped(expected.shape()), expected), 1e-5);
    }
  }
  EXPECT_THAT(backend->first_sides, ElementsAre(1, 3, 1));
}

TEST(Session, RunsItemsOneByOneIfTheDeviceRefusesTheirBatch) {
  const auto backend = std::make_shared<BatchingBackend>();
  backend->most_items = 1;
  Session session(small_network(), backend);
  for (const int items : {2, 2, 9, 9}) {
    Job job{session.prepare({{"y"}}), {random_tensor({items, 8, 4, 4}, 1)}, items};
    complete(session, job);
    EXPECT_FALSE(job.error) << items;
  }
  EXPECT_THAT(backend->first_sides, ElementsAre(1, 2, 8));
}

TEST(Session, AnUrgentJobDoesNotWaitForItsBatchToBePrepared) {
  const auto backend = std::make_shared<BatchingBackend>();
  const auto model = small_network();
  Session session(model, backend);
  const Tensor inputs = random_tensor({3, 8, 4, 4}, 1);
  const auto program = session.prepare({{"y"}});
  std::unique_lock held_up(backend->preparing);
  for (const bool is_urgent : {true, true, false}) {
    if (!is_urgent) held_up.unlock();
    Job job{.program = program, .inputs = {inputs}, .items = 3, .is_urgent = is_urgent};
    complete(session, job);
    EXPECT_LT(
        relative_error(job.outputs.at(0).part(2, 3), evaluate(*model, {{"x", inputs.part(2, 3)}}, {"y"})[0]),
        1e-5);
  }
  EXPECT_THAT(backend->first_sides, ElementsAre(1, 3));
}

TEST(Session, PreparesOnlyAFewBatchesHoweverTheNumberOfItemsChanges) {
  const auto backend = std::make_shared<BatchingBackend>();
  const auto model = small_network();
  Session session(model, backend);
  for (int turn = 0; turn < 40; ++turn) {
    const int items = turn % 20 + 1;
    const Tensor inputs = random_tensor({items, 8, 4, 4}, turn);
    Job job{session.prepare({{"y"}}), {inputs}, items};
    complete(session, job);
    for (int item = 0; item < items; ++item) {
      const Tensor expected = evaluate(*model, {{"x", inputs.part(item, items)}}, {"y"})[0];
      ASSERT_LT(relative_error(job.outputs.at(0).part(item, items), expected), 1e-5) << items;
    }
  }
  EXPECT_THAT(backend->first_sides, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
}

TEST(Session, SharesBatchesBetweenStreamsWithoutAllocating) {
  const auto backend = std::make_shared<BatchingBackend>();
  Session session(small_network(), backend);
  const Tensor input = random_tensor({1, 8, 4, 4}, 1);
  std::array<Job, 3> jobs;
  for (Job& job : jobs) job = {.program = session.prepare({{"y"}}), .stream = &job};
  // Submitted from the session's own thread, they all wait at once.
  Job starter{.done = [&](Job&) {
    for (Job& job : jobs) session.submit(job);
  }};
  starter.program = jobs[0].program;
  std::binary_semaphore finished(0);
  jobs.back().done = [&](Job&) { finished.release(); };
  const auto infer = [&] {
    for (Job& job : jobs) job.inputs.push_back(input);
    starter.inputs.push_back(input);
    session.submit(starter);
    finished.acquire();
  };
  infer();
  EXPECT_EQ(allocations_in(infer), 0);
  EXPECT_THAT(backend->first_sides, ElementsAre(1, 3));
  for (const Job& job : jobs) EXPECT_LT(relative_error(job.outputs.at(0), starter.outputs.at(0)), 1e-5);
}

TEST(Session, LeavesOutputsOnTheDeviceWhenAsked) {
  const auto backend = std::make_shared<BatchingBackend>();
  Session session(small_network(), backend);
  Job job{session.prepare({}), {random_tensor({1, 8, 4, 4}, 1)}, 1, {false, true}};
  complete(session, job);
  EXPECT_THAT(backend->allocated, ElementsAre(job.outputs.at(1).storage()));
}

TEST(Session, FinishesDataDependentShapesOnTheHost) {
  Network net;
  const ValueId x = net.input("x", {4});
  const ValueId kept = net.output(net.node("Relu", {x}), "kept");
  net.output(net.node("Gather", {x, net.reshape(net.node("NonZero", {kept}), {-1})}), "positive");
  Session session(std::make_shared<Graph>(net.graph()), cpu());
  const std::vector<Tensor> results = session.run({{"x", floats({3, -1, 0, 7})}}, {"positive", "kept"});
  EXPECT_THAT(results.at(0).to_ints(), ElementsAre(3, 7));
  EXPECT_THAT(results.at(1).to_ints(), ElementsAre(3, 0, 0, 7));

  Job job{session.prepare({{"positive"}}), {floats({1, 0, 0, 0, 2, 3, 0, 4})}, 2};
  complete(session, job);
  EXPECT_THAT(job.outputs.at(0).to_ints(), ElementsAre(1, 0, 0, 2, 3, 4));
}

TEST(Session, PadsEachItemsDetectionsToTheLongestList) {
  Network net;
  const ValueId boxes = net.input("boxes", {1, 3, 2});
  const ValueId scores = net.reshape(net.node("Gather", {boxes, net.ints({1})}, {{"axis", int64_t{2}}}), {3});
  net.output(
      net.node("Compress", {boxes, net.node("Greater", {scores, net.scalar(5)})}, {{"axis", int64_t{1}}}),
      "kept");
  Session session(std::make_shared<Graph>(net.graph()), cpu());
  const Tensor crops = floats({1, 9, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 8, 8, 0, 9, 7}).reshaped({3, 3, 2});
  Job job{session.prepare({}), {crops}, 3};
  complete(session, job);
  EXPECT_EQ(job.outputs.at(0).shape(), Shape({3, 2, 2}));
  EXPECT_THAT(job.outputs.at(0).to_ints(), ElementsAre(1, 9, 0, 0, 0, 0, 0, 0, 7, 8, 9, 7));
}

TEST(Session, GivesEachErrorItsKind) {
  const auto kind_of = [](const auto& work) -> std::optional<ErrorKind> {
    try {
      work();
    } catch (const Error& error) {
      return error.kind();
    }
    return std::nullopt;
  };
  Network net;
  const ValueId x = net.input("x", {kFreeSide});
  net.output(net.node("Decode", {x}), "unknown");
  net.output(net.node("Gather", {x, net.ints({5})}), "outside");
  net.output(net.node("Neg", {x}), "fine");
  const auto backend = std::make_shared<BatchingBackend>();
  backend->most_items = 2;
  Session session(std::make_shared<Graph>(net.graph()), backend);
  const auto run = [&](const std::string& output, const Floats& numbers = {1}) {
    return kind_of([&] { session.run({{"x", floats(numbers)}}, {output}); });
  };
  EXPECT_EQ(run("unknown"), ErrorKind::Model);
  EXPECT_EQ(run("outside"), ErrorKind::Model);
  EXPECT_EQ(run("misspelt"), ErrorKind::Settings);
  EXPECT_EQ(run("fine", {1, 2, 3}), ErrorKind::Device);
  EXPECT_EQ(kind_of([&] { session.prepare({{"fine"}, {{"x", {1, 1}}}}); }), ErrorKind::Settings);
  EXPECT_EQ(kind_of([&] { throw_error_of(session, {session.prepare({{"fine"}})}); }), ErrorKind::Settings);
  EXPECT_EQ(kind_of([] { open_backend({"abacus"}); }), ErrorKind::Settings);
  EXPECT_EQ(kind_of([] { open_backend({"cpu", -1}); }), ErrorKind::Settings);
}

TEST(Session, TakesJobsFromAnyThreadWhileItIsBusy) {
  constexpr int kThreads = 4;
  constexpr int kEach = 50;
  Session session(two_sums(), cpu());
  std::latch submitted(kThreads);
  std::latch finished(kThreads * kEach);
  std::vector<Job> jobs(kThreads * kEach);
  Ints orders[kThreads];
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = 0; i < kEach; ++i) {
        Job& job = jobs[thread * kEach + i] = {session.prepare({{"x"}}), {floats({1.0f * i}), floats({0})}};
        // No job completes until all are in, so a submit that waited would never return.
        job.done = [&, thread](Job& done) {
          submitted.wait();
          orders[thread].push_back(done.outputs.at(0).to_ints()[0]);
          finished.count_down();
        };
        session.submit(job);
      }
      submitted.count_down();
    });
  }
  finished.wait();
  for (const Ints& order : orders)
    EXPECT_TRUE(order.size() == kEach && std::is_sorted(order.begin(), order.end()));
}

TEST(Session, FailsQueuedJobsWhenItClosesEvenFromACompletion) {
  auto session = std::make_unique<Session>(two_sums(), cpu());
  Job first{session->prepare({{"x"}}), {floats({1}), floats({2})}};
  Job second = first;
  std::latch submitted(1);
  static std::binary_semaphore finished(0);
  first.done = [&](Job&) {
    submitted.wait();
    session.reset();
  };
  second.done = [](Job&) { finished.release(); };
  session->submit(first);
  session->submit(second);
  submitted.count_down();
  finished.acquire();
  EXPECT_EQ(first.outputs.at(0).number(0), 3);
  ASSERT_TRUE(second.error);
  EXPECT_ERROR(std::rethrow_exception(second.error), "closed before");
}

TEST(TensorPool, ReusesOnlyWhatNobodyHolds) {
  int allocations = 0;
  TensorPool pool([&](size_t bytes) { return ++allocations, allocate_host(bytes); });
  const Tensor held = pool.take({DType::Float32, {4}}).part(1, 2);
  for (int i = 0; i < 10; ++i) EXPECT_NE(pool.take({DType::Int32, {4}}).storage(), held.storage());
  EXPECT_EQ(allocations, 2);
}

TEST(TensorPool, LetsGoOfSizesThatAreNoLongerWanted) {
  TensorPool pool;
  const std::weak_ptr<Storage> old = pool.take({DType::UInt8, {1}}).storage();
  for (int64_t size = 2; size < 200; ++size) pool.take({DType::UInt8, {size}});
  EXPECT_TRUE(old.expired());
}

}  // namespace
}  // namespace sinew::test
