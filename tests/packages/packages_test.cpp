// The Debian packages, and so `meson install`: unpacked into a folder, and used from there alone.

#include <csignal>

#include "core/base/file.h"
#include "tests/support/markers.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

class Packages : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { folder.emplace(); }
  static void TearDownTestSuite() { folder.reset(); }

  void SetUp() override {
    if (g_file_test((*folder / "root").c_str(), G_FILE_TEST_EXISTS)) return;
    output_of(concat("BUILD=" SINEW_BUILD_FOLDER " " SINEW_SOURCE_FOLDER "/scripts/build-packages ",
                     folder->path(), " --no-rebuild; cd ", folder->path(),
                     "; for package in *.deb; do dpkg-deb -x $package root; done; "
                     "sed -i \"s|^prefix=/usr\\$|prefix=$PWD/root/usr|\" root/usr/lib/*/pkgconfig/*.pc"));
  }

  /// As if the folder `root` were /, with $lib for its libraries.
  static std::string installed(const std::string& command) {
    return output_of(concat("cd ", folder->path(),
                            "; lib=$(dirname $PWD/root/usr/lib/*/pkgconfig); unset SINEW_MODULE_PATH; "
                            "export PATH=$PWD/root/usr/bin:$PATH LD_LIBRARY_PATH=$lib "
                            "GST_PLUGIN_PATH=$lib/gstreamer-1.0 GST_REGISTRY=$PWD/registry.bin "
                            "GI_TYPELIB_PATH=$lib/girepository-1.0 PKG_CONFIG_PATH=$lib/pkgconfig; ",
                            command));
  }

  static std::vector<std::string> exports_of(const std::string& files) {
    return matches_of(R"(^\w+ \w (\S+))", installed("nm --dynamic --defined-only " + files));
  }

  static inline std::optional<ScratchFolder> folder;
};

TEST_F(Packages, TheMainJobRunsFromThemAlone) {
  const std::string model = write_marker_model(*folder);
  FedPipeline photo("videoconvert ! pngenc ! filesink location=" + *folder / "markers.png");
  photo.feed_markers({160, 120});
  photo.finish();
  const std::string source = "'filesrc location=markers.png ! pngdec'";

  EXPECT_THAT(installed("gst-launch-1.0 -q filesrc location=markers.png ! pngdec ! posedetect model=" +
                        model + " ! posejson ! fdsink"),
              HasSubstr("keypoints"));
  EXPECT_THAT(installed(concat("unset GST_PLUGIN_PATH; sinew pose markers.png --poses poses.jsonl --model ",
                               model, "; cat poses.jsonl")),
              HasSubstr("keypoints"));
  EXPECT_EQ(installed(concat("c++ -std=c++20 " SINEW_SOURCE_FOLDER
                             "/pipelines/raised-hands/main.cpp -o application $(pkg-config --cflags --libs "
                             "sinew-1.0); ./application ",
                             model, " ", source, " fakesink")),
            "");
  EXPECT_THAT(
      installed(
          "/usr/bin/python3 -W ignore -c 'from gi.repository import Sinew; print(Sinew.Poses.__gtype__)'"),
      HasSubstr("SinewPoses"));
  EXPECT_THAT(matches_of(R"(PATH.*\[(.*)\])",
                         installed("readelf --dynamic root/usr/bin/sinew $(find $lib -name '*.so')")),
              AllOf(Not(IsEmpty()), Each(ContainsRegex("^\\$ORIGIN[^:]*$"))));
}

TEST_F(Packages, TheRenderLoopBuildsFromThemWithoutGStreamer) {
  EXPECT_THAT(installed("readelf --dynamic $lib/libsinew-engine-1.0.so"),
              Not(ContainsRegex("libgst|libvulkan|libOpenCL")));
  EXPECT_THAT(installed(concat("c++ -std=c++20 " SINEW_SOURCE_FOLDER
                               "/pipelines/render-loop/render_loop.cpp -o loop $(pkg-config --cflags --libs "
                               "sinew-engine-1.0 vulkan); head -c 256 /dev/zero > black.rgba; ./loop ",
                               write_marker_model(*folder), " black.rgba 8 8 1")),
              HasSubstr("p99_ms"));
}

TEST_F(Packages, EachGpuBackEndHasItsOwnAndIsFoundThere) {
  EXPECT_THAT(installed("dpkg-deb --contents sinew_*.deb"), Not(HasSubstr("/sinew/sinew-")));
  EXPECT_THAT(installed("dpkg-deb --field sinew_*.deb Depends"),
              AllOf(HasSubstr("libgstreamer1.0"), Not(HasSubstr("vulkan"))));
  EXPECT_THAT(installed("dpkg-deb --field sinew-vulkan_*.deb Depends"), HasSubstr("libvulkan1"));
  EXPECT_THAT(installed("dpkg-deb --contents sinew-cuda_*.deb"), HasSubstr("/sinew/sinew-cuda.so"));
  EXPECT_THAT(installed("sinew devices"), HasSubstr("llvmpipe"));
  EXPECT_THAT(installed("mv $lib/sinew/sinew-vulkan.so .; sinew devices; mv sinew-vulkan.so $lib/sinew"),
              HasSubstr("sinew-vulkan.so is not installed"));
}

// No systemd runs here, so the test does what it would with the unit's command.
TEST_F(Packages, TheCameraUnitRecordsEachStartInAFileOfItsOwn) {
  const std::string unit = text_in(*folder / "root/usr/lib/systemd/system/sinew-camera@.service");
  write_file_atomically(*folder / "command", matches_of("^ExecStart=(.*)$", unit).at(0));
  const std::string command = installed("sed 's/[$][$]/$/g; s/%%/%/g; s|/usr/bin/||' command");
  for (const char* start : {"first", "second"}) {
    Process service(concat("cd ", folder->path(),
                           "; export PATH=$PWD/root/usr/bin:$PATH GST_REGISTRY=$PWD/registry.bin ",
                           "INPUT='gst:videotestsrc is-live=true' INVOCATION_ID=", start,
                           " MODEL=", write_marker_model(*folder), "; exec ", command));
    const auto recorded = [&] { return installed(concat("cat *-", start, ".jsonl* 2>/dev/null || true")); };
    wait_until([&] { return recorded().find("poses") != std::string::npos; },
               [&] { return service.output(); });
    service.signal(SIGTERM);
    EXPECT_EQ(service.status(), 0) << service.output();
  }
  EXPECT_EQ(installed("ls *Z-first.jsonl *Z-second.jsonl | wc -l"), "2\n");
}

TEST_F(Packages, OnlyThePublicApiIsExported) {
  const std::vector<std::string> declared = matches_of(R"(^SINEW_(?:ENGINE_)?API [^(]*\b(sinew_\w+)\()",
                                                       installed("cat $(find root/usr/include -name '*.h')"));
  EXPECT_THAT(declared, Contains("sinew_poses_from_buffer"));
  EXPECT_THAT(exports_of("$lib/libsinew*.so"), UnorderedElementsAreArray(declared));
  EXPECT_THAT(exports_of("$lib/gstreamer-1.0/libgstsinew.so"),
              UnorderedElementsAre("gst_plugin_sinew_get_desc", "gst_plugin_sinew_register"));
  EXPECT_THAT(exports_of("$lib/sinew/sinew-*.so"), AllOf(Not(IsEmpty()), Each(StartsWith("sinew_"))));
}

TEST_F(Packages, AllTogetherTakeUnder15Megabytes) {
  EXPECT_LT(std::stol(installed("du --summarize --bytes root")), 15'000'000);
}

}  // namespace
}  // namespace sinew::test
