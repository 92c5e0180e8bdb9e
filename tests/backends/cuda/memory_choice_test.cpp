#include "backends/gpu/frames/memory_choice.h"

#include "backends/registry.h"
#include "tests/backends/cuda/support.h"
#include "tests/backends/support/fresh_cache.h"

namespace sinew::test {
namespace {

using gpu::Memory;
using stand_in::Kind;

/// So small that no kind can gain enough to matter.
gpu::FrameJob small_job(ColorModel model) {
  gpu::FrameJob job{.image = {.format = {.model = model}, .size = {8, 8}}, .bytes = 64, .tensor = {2, 2}};
  job.image.planes[0].stride = 8;
  return job;
}

class MemoryChoice : public OnStandIn, protected FreshCache {
 protected:
  static Memory choose(ColorModel model) {
    return gpu::choose_frame_memory(gpu::as_gpu(open_backend({.name = "cuda"})), small_job(model));
  }
};

TEST_F(MemoryChoice, EachBoardGetsWhatItsRowCallsFor) {
  for (const auto& [board, read_once, gathered] : {std::tuple{"discrete", Memory::Pinned, Memory::Pinned},
                                                   {"tx2", Memory::Managed, Memory::Managed},
                                                   {"orin", Memory::Mapped, Memory::Pinned},
                                                   {"thor", Memory::Mapped, Memory::Mapped}}) {
    driver.pose_as(board);
    EXPECT_EQ(choose(ColorModel::Gray), read_once) << board;
    EXPECT_EQ(choose(ColorModel::Bayer), gathered) << board;
  }
}

TEST_F(MemoryChoice, AGuessThatProvesSlowIsLeftAndTheResultRemembered) {
  driver.pose_as("thor");
  driver.slow_down(Kind::Registered, std::chrono::milliseconds(20));
  const Memory measured = choose(ColorModel::Gray);
  EXPECT_NE(measured, Memory::Mapped);

  driver.pose_as("thor");
  EXPECT_EQ(choose(ColorModel::Gray), measured);
  EXPECT_EQ(driver.counts().kernel_launches, 0);
}

}  // namespace
}  // namespace sinew::test
