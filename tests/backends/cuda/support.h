#pragma once

#include <gtest/gtest.h>

#include "tests/backends/cuda/stand_in/control.h"

namespace sinew::test {

/// Loads the stand-ins for NVIDIA's libraries, after which Sinew and GStreamer find them by name. From then
/// on, any misuse of the driver fails the test that made it.
stand_in::Control& cuda_stand_in();

/// The stand-in, unless SINEW_TEST_CUDA is `installed`, as it is in scripts/gpu-check.
void load_cuda();

/// For tests that hold on any CUDA device.
template <typename Fixture>
class WithAnyCuda : public Fixture {
 protected:
  WithAnyCuda() { load_cuda(); }
};
using AnyCuda = WithAnyCuda<testing::Test>;

/// For tests that need the stand-in. It starts as a discrete card, and nothing may be left in it.
template <typename Fixture>
class WithStandIn : public Fixture {
 protected:
  WithStandIn() { driver.pose_as("discrete"); }
  ~WithStandIn() override {
    EXPECT_EQ(driver.counts().live_objects, objects_before_) << "CUDA objects were leaked";
    driver.pose_as("discrete");
  }

  stand_in::Control& driver = cuda_stand_in();

 private:
  int objects_before_ = driver.counts().live_objects;
};
using OnStandIn = WithStandIn<testing::Test>;

}  // namespace sinew::test
