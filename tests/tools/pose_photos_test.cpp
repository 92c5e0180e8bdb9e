// Photos as cameras, phones and editors save them all give the plain photo's result.

#include <cstdio>
// It needs the declarations above.
#include <jpeglib.h>
#include <zlib.h>

#include <filesystem>

#include "tests/support/optional.h"
#include "tests/tools/pose_fixture.h"
#include "tests/tools/web_server.h"

namespace sinew::test {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string big_endian(uint32_t number) {
  number = GUINT32_TO_BE(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string little_endian(uint32_t number) { return big_endian(GUINT32_SWAP_LE_BE(number)); }

std::string exif(int orientation) {
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + static_cast<char>(orientation) +
         std::string(6, 0);
}

std::string png_with_exif(std::string png, int orientation) {
  constexpr size_t kAfterHeader = 33;
  const std::string chunk = "eXIf" + exif(orientation);
  const uint32_t checksum = crc32(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
  return png.insert(kAfterHeader, big_endian(chunk.size() - 4) + chunk + big_endian(checksum));
}

std::string jpeg_with_exif(std::string jpeg, int orientation) {
  const std::string segment = "Exif\0\0"s + exif(orientation);
  return jpeg.insert(2, "\xff\xe1" + big_endian(segment.size() + 2).substr(2) + segment);
}

std::string webp_with_exif(const std::string& webp, int orientation, Size size) {
  const std::string chunks = "WEBPVP8X" + little_endian(10) + little_endian(8) +
                             little_endian(size.width - 1).substr(0, 3) +
                             little_endian(size.height - 1).substr(0, 3) + webp.substr(12) + "EXIF" +
                             little_endian(exif(orientation).size()) + exif(orientation);
  return "RIFF" + little_endian(chunks.size()) + chunks;
}

/// As Adobe's programs write it, where 255 stands for no ink.
void write_cmyk_jpeg(const std::string& path) {
  std::vector<JSAMPLE> pixels(4 * kSize.width * kSize.height);
  gst_buffer_extract(marker_frame(kSize, usual_markers(kSize)).get(), 0, pixels.data(), pixels.size());
  for (size_t black = 3; black < pixels.size(); black += 4) pixels[black] = 255;
  jpeg_error_mgr errors;
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  FILE* file = std::fopen(path.c_str(), "wb");
  jpeg_stdio_dest(&jpeg, file);
  jpeg.image_width = kSize.width;
  jpeg.image_height = kSize.height;
  jpeg.input_components = 4;
  jpeg.in_color_space = JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  for (JSAMPROW row = pixels.data(); jpeg.next_scanline < jpeg.image_height; row += 4 * kSize.width)
    jpeg_write_scanlines(&jpeg, &row, 1);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::fclose(file);
}

class PosePhotos : public PoseCommand {
 protected:
  PosePhotos() { record("plain.png", "videoconvert ! video/x-raw,format=RGB ! pngenc", 1); }

  void heif_enc(const std::string& arguments) const {
    // Before 2.2, it knows a HEIF file only by its name.
    if (Process("pkg-config --max-version=2.1 shared-mime-info").status() == 0)
      skip_for_lack_of("shared-mime-info 2.2");
    output_of(concat("cd ", home_.path(), "; heif-enc -q 90 ", arguments));
  }

  void expect_markers_in_each(const Words& photos) const {
    const Words lines = lines_of(succeed(photos).out);
    ASSERT_EQ(lines.size(), photos.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      SCOPED_TRACE(photos[i]);
      expect_markers(lines[i], 1);
    }
  }
};

TEST_F(PosePhotos, AreReadInEveryFormatFromFilesAndUrls) {
  write_cmyk_jpeg(home_ / "cmyk.jpg");
  ffmpeg("-i plain.png a.gif a.tiff a.webp a.bmp a.tga a.ppm -pix_fmt rgba64be deep.png");
  heif_enc("plain.png -o a.heic");
  heif_enc("plain.png --avif -o a.avif");
  const WebServer server(home_.path());
  Words photos;
  for (const char* name :
       {"cmyk.jpg", "a.gif", "a.tiff", "a.webp", "a.bmp", "a.tga", "a.ppm", "deep.png", "a.heic", "a.avif"})
    photos.insert(photos.end(), {name, concat(server.url(), "/", name)});
  expect_markers_in_each(photos);
}

TEST_F(PosePhotos, AreTurnedUprightByTheirExif) {
  // For each orientation from 1 to 8, the filter that it undoes.
  const char* filters[] = {"null",        "hflip",       "hflip,vflip", "vflip",
                           "transpose=0", "transpose=2", "transpose=3", "transpose=1"};
  Words photos;
  for (int orientation = 1; const char* filter : filters) {
    ffmpeg(concat("-i plain.png -vf ", filter, " a.png -vf ", filter, " -q 2 a.jpg -vf ", filter,
                  " -lossless 1 a.webp"));
    const auto add = [&](const char* type, const std::string& bytes) {
      write_file_atomically(home_ / photos.emplace_back(concat(orientation, ".", type)), bytes);
    };
    const Size stored = orientation < 5 ? kSize : Size{kSize.height, kSize.width};
    add("png", png_with_exif(text_in(home_ / "a.png"), orientation));
    add("jpg", jpeg_with_exif(text_in(home_ / "a.jpg"), orientation));
    add("webp", webp_with_exif(text_in(home_ / "a.webp"), orientation, stored));
    ++orientation;
  }
  heif_enc("6.jpg -o " + photos.emplace_back("6.heic"));
  expect_markers_in_each(photos);
}

TEST_F(PosePhotos, FailIfDamagedAndSpoilNoOther) {
  ffmpeg("-i plain.png a.jpg a.png a.gif a.webp a.bmp a.tiff");
  Words photos;
  for (const char* name : {"a.jpg", "a.png", "a.gif", "a.webp", "a.bmp", "a.tiff"}) {
    const std::string whole = text_in(home_ / name);
    write_file_atomically(home_ / photos.emplace_back(name), whole.substr(0, whole.size() * 3 / 4));
  }
  write_file_atomically(home_ / photos.emplace_back("noise.jpg"),
                        "\xff\xd8\xff\xe0\0\x02"s + std::string(999, 'x') + "\xff\xd9");
  write_file_atomically(home_ / photos.emplace_back("noise.mjpeg"), text_in(home_ / "noise.jpg"));
  photos.emplace_back("plain.png");
  const Outcome outcome = run(photos);
  EXPECT_THAT(outcome.err, HasSubstr("a.jpg: it is cut short"));
  EXPECT_THAT(outcome.err, HasSubstr("1 of 9 inputs done"));
  expect_markers(outcome.out, 1);
}

TEST_F(PosePhotos, NameThePackageOfAMissingDecoder) {
  heif_enc("plain.png -o a.heic");
  write_file_atomically(home_ / "no-loaders", "\n");
  environment_["GDK_PIXBUF_MODULE_FILE"] = home_ / "no-loaders";
  EXPECT_THAT(run({"a.heic"}).err, HasSubstr("install the package heif-gdk-pixbuf"));
}

TEST_F(PosePhotos, InAFolderAreEachTakenAlone) {
  record("album/10.png", "videoconvert ! pngenc", 1);
  record("album/9.png", "videoflip video-direction=180 ! videoconvert ! pngenc", 1);
  record("album/11.JPG", "jpegenc", 1, {64, 96});
  for (const char* name : {"album/notes.txt", "album/._9.png"})
    write_file_atomically(home_ / name, "no photo");
  // The second run must not take the first one's pictures for photos.
  for (int time = 0; time < 2; ++time) {
    const std::string poses = succeed({"album", "-o", "album", "--poses", "-"}).out;
    const Words names = matches_of(R"re("stream": "([^"]*)")re", poses);
    ASSERT_THAT(names, ElementsAre("album/9.png", "album/10.png", "album/11.JPG"));
    for (size_t i = 0; i < names.size(); ++i) {
      EXPECT_EQ(nlohmann::json::parse(lines_of(poses)[i]).at("poses"),
                nlohmann::json::parse(succeed({names[i]}).out).at("poses"));
    }
  }
  std::filesystem::create_directory(home_ / "empty");
  EXPECT_THAT(run({"empty"}).err, HasSubstr("no photos or videos"));
}

TEST_F(PosePhotos, StayInTheWindowUntilStoppedAndAreThenWhole) {
  Process screen("exec Xvfb -displayfd 1 -noreset -nolisten tcp");
  environment_["DISPLAY"] = ":" + screen.await(R"(^(\d+)\n)");
  Process program(command({"plain.png", "--show", "-o", "out.png", "--poses", "-"}));
  program.await("keypoints");
  program.signal(SIGINT);
  EXPECT_EQ(program.status(), 0) << program.output();
  EXPECT_EQ(inspect(home_ / "out.png").size, kSize);
  screen.signal(SIGTERM);
  screen.status();
}

TEST_F(PosePhotos, ShareOneLoadingOfTheModel) {
  // The second photo waits in a pipe until the model's file is gone.
  Launch launch = command({"plain.png", "pipe"});
  launch.words.insert(
      launch.words.begin(),
      {"/bin/sh", "-c", concat("mkfifo pipe; (rm ", model_, "; cat plain.png) >pipe & exec \"$@\""), "sh"});
  const Outcome outcome = Process(launch).outcome();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_FALSE(std::filesystem::exists(model_));
  expect_markers(outcome.out, 2);
}

}  // namespace
}  // namespace sinew::test
