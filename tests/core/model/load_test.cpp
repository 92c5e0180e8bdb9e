#include "core/model/load.h"

#include <sys/stat.h>

#include <cmath>
#include <filesystem>

#include "core/base/file.h"
#include "core/model/npy.h"
#include "tests/core/model/raw_files.h"
#include "tests/core/model/tflite_samples.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::string tflite_with_output(const std::string& name) { return absolute_value(name).bytes(); }

/// Its only output is two bytes, one byte into another file.
std::string onnx_with_data_at(const std::string& location) {
  return onnx_model(onnx_weights("w", 2, {2}, onnx_external_data(location, 1)) + onnx_output("w"));
}

Ints weights_of(const std::string& path) { return load_model(path)->values.at(0).constant->load().to_ints(); }

class Files : public ::testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& content) {
    write_file_atomically(folder_ / name, content);
    return folder_ / name;
  }
  std::string link(const std::string& name, const std::string& target) {
    fs::create_directories(fs::path(folder_ / name).parent_path());
    fs::create_symlink(target, folder_ / name);
    return folder_ / name;
  }
  std::string pipe(const std::string& name) {
    EXPECT_EQ(mkfifo((folder_ / name).c_str(), 0600), 0);
    return folder_ / name;
  }

  ScratchFolder folder_;
};

TEST_F(Files, ThatAreNotModelsAreRefusedByName) {
  EXPECT_ERROR(load_model(folder_ / "absent.onnx"), "absent.onnx: No such file");
  EXPECT_ERROR(load_model(folder_.path()), "not a regular file");
  EXPECT_ERROR(load_model(pipe("pipe.onnx")), "pipe.onnx: it is not a regular file");
  EXPECT_THAT(bundled_models(folder_ / "pipe.onnx"), IsEmpty());
  EXPECT_ERROR(load_model(file("empty.onnx", "")), "empty.onnx is empty");
  EXPECT_ERROR(load_model(file("photo.onnx", "\xff\xd8\xff\xe0")),
               "photo.onnx is not an ONNX or TFLite model");
  EXPECT_ERROR(load_model(file("page.onnx", "\n<!DOCTYPE html>")), "is a web page");
  EXPECT_ERROR(load_model(file("lfs.onnx", "version https://git-lfs.github.com/spec/v1")), "git lfs pull");
  for (const bool is_wide : {false, true})
    EXPECT_ERROR(load_model(file("weights.pt", zip_archive({{"data.pkl", "x"}}, is_wide))),
                 "export it to ONNX");
  EXPECT_ERROR(load_model(file("cut.tflite", tflite_with_output("y").substr(0, 99))),
               "cut.tflite: it is a truncated");
  EXPECT_ERROR(load_model(file("cut.onnx", nested_onnx_model(1).substr(0, 30))),
               "cut.onnx: the file is truncated");
}

TEST_F(Files, AreToldApartByContent) {
  const std::string path =
      file("misnamed.onnx", tflite_with_output("y") + zip_archive({{"labels.txt", "cat"}}));
  EXPECT_EQ(load_model(path)->nodes.at(0).op, "Abs");
  EXPECT_THAT(bundled_models(path), IsEmpty());
}

TEST_F(Files, OfWeightsAreReadFromTheModelsFolderAndBelow) {
  file("model/data/w.bin", "\1\2\3");
  file("model/short.bin", "\1\2");
  link("model/alias.bin", "data/w.bin");
  link("shortcut", "model");
  for (const char* location : {"data/w.bin", "./data//w.bin", "alias.bin"}) {
    EXPECT_THAT(weights_of(file("model/m.onnx", onnx_with_data_at(location))), ElementsAre(2, 3));
    EXPECT_THAT(weights_of(folder_ / "shortcut/m.onnx"), ElementsAre(2, 3));
  }
  pipe("model/pipe.bin");
  link("model/loop.bin", "loop.bin");
  const std::pair<const char*, const char*> refusals[] = {{"short.bin", "'short.bin' is truncated"},
                                                          {"absent.bin", "'absent.bin' is missing"},
                                                          {"loop.bin", "'loop.bin' is missing"},
                                                          {"pipe.bin", "not a regular file"},
                                                          {"data", "not a regular file"}};
  for (const auto& refusal : refusals)
    EXPECT_ERROR(load_model(file("model/m.onnx", onnx_with_data_at(refusal.first))), refusal.second);
}

TEST_F(Files, OfWeightsCannotLieOutsideTheModelsFolder) {
  const std::string secret = file("secret.bin", "\1\2\3");
  file("model-2/secret.bin", "\1\2\3");
  file("model/data/w.bin", "\1\2\3");
  link("model/relative.bin", "../secret.bin");
  link("model/absolute.bin", secret);
  link("model/chain.bin", "relative.bin");
  link("model/sibling.bin", "../model-2/secret.bin");
  link("model/up", "..");
  for (const std::string& location :
       {secret, "../secret.bin"s, "data/../../secret.bin"s, "..\0/secret.bin"s, "data/w.bin\0.txt"s, ""s,
        "."s, "relative.bin"s, "absolute.bin"s, "chain.bin"s, "sibling.bin"s, "up/secret.bin"s}) {
    EXPECT_ERROR(load_model(file("model/m.onnx", onnx_with_data_at(location))), "outside the model's folder")
        << location;
  }
}

TEST_F(Files, OfWeightsMayLieBesideWhatALinkedModelLeadsTo) {
  file("cache/blobs/1f", onnx_with_data_at("model.onnx_data"));
  file("cache/blobs/2e", "\1\2\3");
  link("cache/snapshots/main/model.onnx_data", "../../blobs/2e");
  EXPECT_THAT(weights_of(link("cache/snapshots/main/model.onnx", "../../blobs/1f")), ElementsAre(2, 3));

  file("cache/token", "\1\2\3");
  link("cache/snapshots/bad/model.onnx_data", "../../token");
  EXPECT_ERROR(load_model(link("cache/snapshots/bad/model.onnx", "../../blobs/1f")),
               "outside the model's folder");

  file("v2/w.bin", "\4\5\6");
  EXPECT_THAT(weights_of(link("app/current.onnx", file("v2/m.onnx", onnx_with_data_at("w.bin")))),
              ElementsAre(5, 6));
}

TEST_F(Files, InBundlesAreListedAndLoaded) {
  for (const bool is_wide : {false, true}) {
    const std::string archive = zip_archive({{"a.tflite", tflite_with_output("first")},
                                             {"more/b.tflite", tflite_with_output("second"), true},
                                             {"__MACOSX/._a.tflite", "attributes"},
                                             {"notes", ""}},
                                            is_wide);
    const std::string path = file("pose.task", (is_wide ? "" : "\0\0"s) + archive);
    ASSERT_THAT(bundled_models(path), ElementsAre(path + "/a.tflite", path + "/more/b.tflite"));
    EXPECT_THAT(bundled_models(path + "/a.tflite"), IsEmpty());
    EXPECT_NE(load_model(path + "/a.tflite")->find("first"), kAbsent);
    EXPECT_NE(load_model(path + "/more/b.tflite")->find("second"), kAbsent);
    EXPECT_ERROR(load_model(path), "Name one of: " + path + "/a.tflite");

    std::string flipped = archive;
    flipped[100] ^= 1;
    EXPECT_ERROR(load_model(file("flipped.task", flipped) + "/a.tflite"), "damaged");
    EXPECT_ERROR(load_model(file("cut.task", archive.substr(0, 300))), "truncated");
  }
  EXPECT_NE(
      load_model(file("one.task", zip_archive({{"a.tflite", tflite_with_output("only")}})))->find("only"),
      kAbsent);
}

TEST_F(Files, FromRealExportersOpen) {
  SKIP_WITHOUT_DATA();
  const std::vector<std::string> paths = bundled_models(data_path("modern/pose_landmarker_lite.task"));
  ASSERT_THAT(paths,
              ElementsAre(EndsWith("/pose_detector.tflite"), EndsWith("/pose_landmarks_detector.tflite")));
  for (const std::string& path : paths) EXPECT_THAT(load_model(path)->inputs, SizeIs(1));
  EXPECT_EQ(load_model(data_path("modern/yolo11n-pose_full_integer_quant.tflite"))->metadata.at("task"),
            "pose");
}

TEST_F(Files, FromUltralyticsHaveTheirMetadataInAnArchiveAtTheEnd) {
  for (const auto& [name, text] :
       {std::pair("metadata.json", R"({"task": "pose", "names": {"0": "hand"}, "kpt_shape": [21, 3]})"),
        {"temp_meta.txt", "{'task': 'pose', 'names': {0: 'hand'}, 'kpt_shape': [21, 3]}"}}) {
    const auto model =
        load_model(file(concat(name, ".tflite"), tflite_with_output("y") + zip_archive({{name, text}})));
    EXPECT_EQ(model->metadata.at("task"), "pose");
    EXPECT_EQ(model->metadata.at("kpt_shape"), "[21, 3]");
    EXPECT_THAT(model->metadata.at("names"), testing::HasSubstr("hand"));
  }
}

TEST_F(Files, InBundlesKeepNamesThatAreMarkedAsUtf8InAnyLocale) {
  std::string archive = zip_archive({{"modèle.tflite", tflite_with_output("y")}});
  constexpr char kUtf8Flag = 8;
  archive[7] = archive[archive.find("PK\1\2") + 9] = kUtf8Flag;
  EXPECT_THAT(bundled_models(file("pose.task", archive)), ElementsAre(folder_ / "pose.task/modèle.tflite"));
}

TEST_F(Files, WithDamagedNamesGiveOnlyPrintableOnes) {
  const std::string odd = "é\xff\x1b[2J\n\xc2\x9b\0"s;
  const std::string shown = R"(é\xff\x1b[2J\x0a\xc2\x9b\x00)";
  const auto model = load_model(
      file("odd.onnx", onnx_model(onnx_input("x", 1, {1}) + onnx_node(odd, {"x"}, odd) + onnx_output(odd))));
  EXPECT_EQ(model->values.at(model->outputs.at(0)).name, shown);
  EXPECT_EQ(model->nodes.at(0).op, shown);
  EXPECT_EQ(model->nodes.at(0).name, shown);
  EXPECT_ERROR(load_model(file("odd.onnx", onnx_model(onnx_output(odd)))), "tensor '" + shown + "' is used");

  const std::string bundle =
      file("odd.task", zip_archive({{"\xff\x7f.tflite", tflite_with_output("\x7fy")}}));
  EXPECT_THAT(bundled_models(bundle), ElementsAre(bundle + R"(/\xff\x7f.tflite)"));
  EXPECT_NE(load_model(bundle)->find(R"(\x7fy)"), kAbsent);
}

TEST_F(Files, GiveErrorsOfTheRightKind) {
  const auto kind_of = [](const std::string& path) -> std::optional<ErrorKind> {
    try {
      load_model(path);
    } catch (const Error& error) {
      return error.kind();
    }
    return std::nullopt;
  };
  EXPECT_EQ(kind_of(folder_ / "absent.onnx"), ErrorKind::NotFound);
  EXPECT_EQ(kind_of(folder_.path()), ErrorKind::Unreadable);
  EXPECT_EQ(kind_of(file("text.onnx", "hello")), ErrorKind::Model);
  EXPECT_EQ(kind_of(file("cut.onnx", nested_onnx_model(1).substr(0, 30))), ErrorKind::Model);
  EXPECT_EQ(kind_of(file("cut.task", "PK\3\4")), ErrorKind::Model);
}

TEST_F(Files, InBundlesCannotLeadOutOfThem) {
  const std::string model = tflite_with_output("y");
  const std::string outside = file("outside.tflite", model);
  for (const std::string& name : {outside, "../outside.tflite"s, "a/../../outside.tflite"s, "a\n.tflite"s}) {
    const std::string path = file("pose.task", zip_archive({{name, model}}));
    EXPECT_ERROR(bundled_models(path), "is not a path inside it") << name;
    EXPECT_ERROR(load_model(path), "is not a path inside it") << name;
  }
  // A link in an archive is an entry that holds its target.
  const std::string path = file("pose.task", zip_archive({{"link.tflite", outside}}));
  EXPECT_ERROR(load_model(path), "link.tflite is not a TFLite model");
  EXPECT_ERROR(load_model(path + "/../outside.tflite"), "holds no ../outside.tflite");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 2);
}

TEST_F(Files, MayHaveAnyName) {
  for (const std::string name : {"two words", "modèle ポーズ", "latin-1 \xe9\xff", "100% #1, 'a' \\ b..c"}) {
    SCOPED_TRACE(name);
    const std::string stem = name + "/" + name;
    file(stem + ".bin", "\1\2\3");
    EXPECT_THAT(weights_of(file(stem + ".onnx", onnx_with_data_at(name + ".bin"))), ElementsAre(2, 3));
    const std::string bundle =
        file(stem + ".task", zip_archive({{name + ".tflite", tflite_with_output("y")}}));
    EXPECT_NE(load_model(bundled_models(bundle).at(0))->find("y"), kAbsent);
    write_npy(folder_ / (stem + ".npy"), Tensor::of<float>({1}, {7}));
    EXPECT_EQ(read_npy(folder_ / (stem + ".npy")).number(0), 7);
  }
}

TEST_F(Files, InNumPysFormatKeepTypeShapeAndNumbers) {
  for (const DType dtype : {DType::Float32, DType::Float16, DType::UInt8, DType::Int64, DType::Bool}) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0}, Shape{2, 3, 4}}) {
      const Tensor tensor = random_tensor(shape, 1, 0, 100).as(dtype);
      write_npy(folder_ / "a.npy", tensor);
      EXPECT_EQ(read_npy(folder_ / "a.npy").type(), tensor.type());
      EXPECT_EQ(relative_error(read_npy(folder_ / "a.npy"), tensor), 0);
    }
  }
}

TEST_F(Files, InNumPysFormatMayBeBigEndianAndColumnMajor) {
  for (const int version : {1, 2, 3}) {
    const std::string bytes = npy_file(">i2", "(2, 3)", "\0\1\0\4\0\2\0\5\0\3\0\6"s, true, version);
    EXPECT_THAT(read_npy(file("a.npy", bytes)).to_ints(), ElementsAre(1, 2, 3, 4, 5, 6));
  }
}

TEST_F(Files, InNumPysFormatAreChecked) {
  const std::pair<std::string, const char*> cases[] = {
      {"not numbers at all", "a.npy: it is not a NumPy"},
      {npy_file("<f4", "(2,)", "1234"), "truncated"},
      {npy_file("|O", "(1,)", "12345678"), "'|O'"},
      {npy_file("xu1", "(1,)", "1"), "'xu1'"},
      {npy_file("<f4", "(-1,)", ""), "shape is damaged"},
      {npy_file("<f4", "", ""), "lacks 'shape'"},
      {npy_file("|u1", "(0, 4611686018427387904, 8)", ""), "too large"},
      {npy_file("|u1", "(1,)", "1", false, 4), "version, 4,"},
  };
  for (const auto& entry : cases) EXPECT_ERROR(read_npy(file("a.npy", entry.first)), entry.second);
}

TEST(Tensor, SaturatesFloatsThatBecomeIntegers) {
  const Tensor floats = Tensor::of<float>({5}, {NAN, INFINITY, -1e30f, 300, -1.5});
  EXPECT_THAT(floats.to_ints(), ElementsAre(0, INT64_MAX, INT64_MIN, 300, -1));
  EXPECT_THAT(floats.as(DType::UInt8).to_ints(), ElementsAre(0, 255, 0, 255, 0));
  EXPECT_THAT(floats.as(DType::Float16).as(DType::Int8).to_ints(), ElementsAre(0, 127, -128, 127, -1));
}

}  // namespace
}  // namespace sinew::test
