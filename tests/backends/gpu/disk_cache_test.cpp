// What all back ends keep their programs, tuning and choices in.

#include <fstream>

#include "backends/gpu/tuning_table.h"
#include "core/base/file.h"
#include "tests/backends/support/fresh_cache.h"
#include "tests/support/child.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

namespace fs = std::filesystem;
using gpu::DiskCache;
using gpu::TuningTable;

class DiskCaches : public testing::Test, protected FreshCache {
 protected:
  static void age(const std::string& path, int days) {
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(24 * days));
  }

  /// It takes no room on the disk.
  std::string add_large_file(const std::string& name, size_t bytes, int days_old) const {
    std::string path = folder_ / ("sinew/" + name);
    write_file_atomically(path, "");
    fs::resize_file(path, bytes);
    age(path, days_old);
    return path;
  }

  const DiskCache cache_{"device"};
  const gpu::Target target_{};
};

TEST_F(DiskCaches, NoTruncatedFlippedOrMisplacedEntryIsTrusted) {
  cache_.write("name", "a program");
  const std::string path = cache_files().at(0);
  const std::string whole = text_in(path);
  const auto read_from = [&](const std::string& bytes) {
    std::ofstream(path) << bytes;
    return cache_.read("name");
  };
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    EXPECT_EQ(read_from(flipped) + read_from(whole.substr(0, at)), "") << "at " << at;
  }
  EXPECT_EQ(read_from(whole + '\0'), "");
  EXPECT_EQ(read_from(whole), "a program");

  fs::copy_file(path, path + "2");
  EXPECT_EQ(cache_.read("name2"), "");
  fs::resize_file(path, size_t{1} << 36);
  EXPECT_EQ(cache_.read("name"), "");
}

TEST_F(DiskCaches, AFullDiskKeepsWhatWasThereAndOnlyCostsTime) {
  TuningTable table(cache_, target_);
  table.add("earlier", {{.pixels = 2}, true});
  {
    const FullDisk full(10);
    table.add("earlier", {{.pixels = 3}, true});
    table.add("later", {{.pixels = 4}, true});
  }
  EXPECT_EQ(table.find("later").value().tactic.pixels, 4);
  const TuningTable next(cache_, target_);
  EXPECT_EQ(next.find("earlier").value().tactic.pixels, 2);
  EXPECT_FALSE(next.find("later"));
  EXPECT_EQ(cache_files().size(), 1u);
}

TEST_F(DiskCaches, TwoProcessesThatTuneAtOnceLoseNothing) {
  constexpr int kSteps = 20;
  const auto tune = [&](const char* model, bool is_complete) {
    TuningTable table(cache_, target_);
    for (int step = 0; step < kSteps; ++step) {
      table.add(concat(model, step), {{.group_size = step}, is_complete});
      table.add(concat("both", step), {{.texels = is_complete}, is_complete});
    }
  };
  Child full([&] { tune("first", true); });
  Child brief([&] { tune("second", false); });
  ASSERT_TRUE(full.succeeds());
  ASSERT_TRUE(brief.succeeds());

  const TuningTable table(cache_, target_);
  for (int step = 0; step < kSteps; ++step) {
    EXPECT_EQ(table.find(concat("first", step)).value().tactic.group_size, step);
    EXPECT_EQ(table.find(concat("second", step)).value().tactic.group_size, step);
    EXPECT_TRUE(table.find(concat("both", step)).value().tactic.texels) << "the full search counts";
  }
  EXPECT_THAT(cache_files(), testing::Each(testing::Not(testing::ContainsRegex(R"(\.[A-Z0-9]{6}$)"))))
      << "no temporary file is left";
}

TEST_F(DiskCaches, WhatHasLainUnusedLongestMakesRoom) {
  constexpr size_t kPart = DiskCache::kMostBytes * 2 / 5;
  cache_.write("in use", "old but good");
  age(cache_files().at(0), 900);
  const std::vector<std::string> kept{add_large_file("gpu-2/new driver/a", kPart, 2),
                                      add_large_file("gpu-2/new driver/b", kPart, 3),
                                      add_large_file("models/bundle/fetched", 3 * kPart, 1000)};
  add_large_file("gpu-1/old driver/c", kPart, 300);
  const std::string abandoned = add_large_file("gpu-2/device/d.A1B2C3", 1, 400);

  const DiskCache next_start("device");
  next_start.read("in use");
  next_start.write("fresh", "new");
  EXPECT_EQ(next_start.read("in use") + next_start.read("fresh"), "old but goodnew");
  for (const std::string& path : kept) EXPECT_TRUE(fs::exists(path)) << path;
  EXPECT_FALSE(fs::exists(folder_ / "sinew/gpu-1/old driver"));
  EXPECT_FALSE(fs::exists(abandoned));
}

}  // namespace
}  // namespace sinew::test
