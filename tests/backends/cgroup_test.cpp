#include "backends/cpu/cgroup.h"

#include <map>

#include "core/base/file.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

std::optional<int> cores_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  write_file_atomically(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write_file_atomically(root / ("sys/fs/cgroup/" + name), text);
  return cpu::cgroup_cores(root.path());
}

TEST(Cgroups, TheTightestQuotaUpTheTreeHoldsAndIsRoundedUp) {
  EXPECT_EQ(cores_with("0::/\n", {{"cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(cores_with("0::/site.slice/hall.slice/camera:1.service\n",
                       {{"site.slice/cpu.max", "250000 100000\n"},
                        {"site.slice/hall.slice/cpu.max", "max 100000\n"},
                        {"site.slice/hall.slice/camera:1.service/cpu.max", "400000 100000\n"}}),
            3);
}

TEST(Cgroups, AContainerOfVersionOneSeesItsGroupAtTheTop) {
  EXPECT_EQ(cores_with("5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/\n",
                       {{"cpu/cpu.cfs_quota_us", "200000\n"},
                        {"cpu/cpu.cfs_period_us", "100000\n"},
                        {"cpu/other/cpu.cfs_quota_us", "100000\n"},
                        {"cpu/other/cpu.cfs_period_us", "100000\n"}}),
            2);
}

TEST(Cgroups, NeedNotSetALimit) {
  EXPECT_EQ(cores_with("", {}), std::nullopt);
  EXPECT_EQ(cores_with("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(
      cores_with("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
      std::nullopt);
}

}  // namespace
}  // namespace sinew::test
