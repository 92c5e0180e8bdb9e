#include <filesystem>
#include <fstream>

#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// What the check says of a project with these files, each with its one include. Empty if it passes.
std::string complaints_about(const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  Launch launch{.words = {SINEW_CHECK_FOLDERS}, .folder = root.path()};
  for (const auto& [name, header] : files) {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    std::ofstream(root / name) << "#include <vector>\n#include " << header << "\n";
    launch.words.push_back(name);
  }
  const Process::Outcome outcome = Process(launch).outcome();
  EXPECT_EQ(outcome.status, outcome.err.empty() ? 0 : 1);
  return outcome.err;
}

TEST(FolderCheck, PassesLayersThatUseThoseBelow) {
  EXPECT_EQ(complaints_about({{"core/stream/stage.h", "\"core/base/error.h\""},
                              {"core/model/load.cpp", "\"core/model/onnx/reader.h\""},
                              {"backends/cpu/backend.h", "\"core/runtime/backend.h\""},
                              {"gst-plugins/infer.cpp", "<gst/gst.h>"},
                              {"tests/core/test.cpp", "\"gst-plugins/elements.h\""},
                              {"pipelines/loop/main.cpp", "\"renderer.h\""}}),
            "");
}

TEST(FolderCheck, NamesTheLineThatReachesUpOrSideways) {
  EXPECT_EQ(complaints_about({{"core/model/onnx/reader.cpp", "\"core/runtime/session.h\""}}),
            "core/model/onnx/reader.cpp:2: includes core/runtime/session.h, but core/model may not use "
            "core/runtime\n");
  EXPECT_THAT(complaints_about({{"core/image/paint.h", "\"core/ops/graph.h\""}}),
              HasSubstr("may not use core/ops"));
  EXPECT_THAT(complaints_about({{"engine/api.cpp", "\"tests/support/data.h\""}}),
              HasSubstr("may not use tests"));
}

TEST(FolderCheck, KeepsBackEndsAndGStreamerOutOfTheCore) {
  EXPECT_THAT(complaints_about({{"core/stream/a.cpp", "\"backends/registry.h\""},
                                {"core/stream/b.cpp", "<gst/video/video.h>"}}),
              AllOf(HasSubstr("may not use backends"), HasSubstr("may not use GStreamer")));
}

TEST(FolderCheck, FindsEveryCircleWithinALayerHoweverItIsSpelt) {
  EXPECT_THAT(complaints_about({{"backends/gpu/a.h", "\"backends/cuda/b.h\""},
                                {"backends/cuda/b.h", "\"backends/cpu/c.h\""},
                                {"backends/cpu/c.h", "\"../gpu/a.h\""},
                                {"tools/main.cpp", "\"tools/pose/job.h\""},
                                {"tools/pose/job.h", "\"tools/report.h\""}}),
              AllOf(HasSubstr("backends/cuda -> backends/cpu"),
                    HasSubstr("backends/cpu/c.h:2: includes ../gpu/a.h"), HasSubstr("tools/pose -> tools")));
}

TEST(FolderCheck, AsksForARowForANewFolder) {
  EXPECT_THAT(complaints_about({{"core/audio/beat.h", "<string>"}}), HasSubstr("core/audio is in no layer"));
}

}  // namespace
}  // namespace sinew::test
