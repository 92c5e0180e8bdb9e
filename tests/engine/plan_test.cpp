#include "tests/engine/support.h"

extern "C" bool opens_the_cpu_from_c();

namespace sinew::test {
namespace {

using ::testing::ElementsAre;

class EnginePlan : public ::testing::Test {
 protected:
  SinewStatus submit(SinewPlan* plan) const {
    return sinew_plan_submit(plan, std::array{input.get()}.data(), nullptr);
  }

  ScratchFolder folder;
  std::string model = write_small_model(folder);
  std::shared_ptr<SinewDevice> device = cpu_device();
  std::array<float, 5> x{3, -1, 0, 7, -2};
  std::shared_ptr<SinewBuffer> input = own(sinew_buffer_from_host(x.data(), sizeof x));
};

TEST(Engine, IsCalledFromC) { EXPECT_TRUE(opens_the_cpu_from_c()); }

TEST(Engine, SaysWhereAutoRuns) {
  const auto device = own(sinew_device_open("auto", nullptr));
  EXPECT_STREQ(sinew_device_backend(device.get()), "cpu");
  EXPECT_STRNE(sinew_device_name(device.get()), "");
  EXPECT_REFUSED(sinew_device_backend(nullptr), "the device is NULL");
}

TEST_F(EnginePlan, DescribesItsPortsAndRunsOneInferenceAtATime) {
  const auto plan = own(sinew_plan_open(device.get(), model.c_str(), nullptr));
  device.reset();
  const SinewPort& port = *sinew_plan_input(plan.get(), 0);
  EXPECT_EQ(concat(port.name, " ", port.dtype, " ", port.rank, " ", port.sides[0], " ", port.bytes),
            "x float32 1 5 20");
  EXPECT_FALSE(sinew_plan_input(plan.get(), 1));
  EXPECT_REFUSED(sinew_plan_poll(plan.get()), "nothing has been submitted");

  EXPECT_EQ(submit(plan.get()), SINEW_OK);
  x[0] = 4;
  EXPECT_EQ(submit(plan.get()), SINEW_BUSY);
  EXPECT_EQ(sinew_plan_wait(plan.get()), SINEW_OK);
  EXPECT_THAT(result_of(plan.get()), ElementsAre(7, 1, 1, 15, 1));

  EXPECT_EQ(submit(plan.get()), SINEW_OK);
  while (checked(sinew_plan_poll(plan.get())) == SINEW_BUSY) std::this_thread::yield();
  EXPECT_THAT(result_of(plan.get()), ElementsAre(9, 1, 1, 15, 1));
  EXPECT_EQ(submit(plan.get()), SINEW_OK) << "and it is freed while it runs";
}

TEST_F(EnginePlan, GivesShapesThatDependOnData) {
  const auto plan = open_plan(device.get(), model, "positive");
  EXPECT_EQ(sinew_plan_output(plan.get(), 0)->bytes, 0u);
  for (const std::vector<float>& expected : {std::vector<float>{3, 7}, {3, 5, 7}}) {
    checked(submit(plan.get()));
    checked(sinew_plan_wait(plan.get()));
    EXPECT_EQ(result_of(plan.get()), expected);
    x[1] = 5;
  }
}

TEST_F(EnginePlan, TakesTheShapesOfFreeInputs) {
  model = write_small_model(folder, kFreeSide);
  const int64_t length = 3;
  SinewInputShape shape{"x", 1, &length};
  const SinewPlanOptions options{.shape_count = 1, .shapes = &shape};
  const auto plan = own(sinew_plan_open(device.get(), model.c_str(), &options));
  checked(submit(plan.get()));
  checked(sinew_plan_wait(plan.get()));
  EXPECT_THAT(result_of(plan.get()), ElementsAre(7, 1, 1));
  shape.name = "z";
  EXPECT_REFUSED(sinew_plan_open(device.get(), model.c_str(), &options), "no input named 'z'");
}

TEST_F(EnginePlan, SaysWhatIsWrong) {
  EXPECT_REFUSED(sinew_device_open("metal", nullptr), "no back end named 'metal'");
  EXPECT_REFUSED(sinew_plan_open(nullptr, "m", nullptr), "the device is NULL");
  EXPECT_REFUSED(sinew_plan_open(device.get(), "absent.onnx", nullptr), "absent.onnx");
  EXPECT_ERROR(open_plan(device.get(), model, "nothing"), "nothing");

  const auto plan = open_plan(device.get(), model, "y");
  const std::array buffers{input.get()};
  EXPECT_REFUSED(sinew_plan_submit(plan.get(), nullptr, nullptr), "list of buffers is NULL");
  EXPECT_REFUSED(sinew_plan_submit(plan.get(), buffers.data(), buffers.data()), "no output buffers");
  EXPECT_REFUSED(sinew_plan_record(plan.get(), buffers.data(), buffers.data()), "only a GPU");
  input = own(sinew_buffer_from_host(x.data(), 16));
  EXPECT_REFUSED(submit(plan.get()), "needs 20 bytes, but its buffer has 16");
}

}  // namespace
}  // namespace sinew::test
