#include "core/model/load.h"

#include <zlib.h>

#include "core/base/file.h"
#include "core/model/npy.h"
#include "tests/core/model/tflite_writer.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"

namespace sinew::test {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string tflite_with_output(const std::string& name) {
  TfliteWriter writer;
  writer.op("ABS", {writer.input("x", {1})}, {writer.output(name, {1})});
  return writer.bytes();
}

std::string little_endian(size_t number, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i, number >>= 8) bytes += static_cast<char>(number);
  return bytes;
}

std::string deflated(const std::string& content) {
  uLongf size = compressBound(content.size());
  std::string packed(size, 0);
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(content.data()),
           content.size());
  // Without zlib's own header and checksum.
  return packed.substr(2, size - 6);
}

/// Every second entry is compressed.
std::string zip(const std::vector<std::pair<std::string, std::string>>& entries) {
  std::string body;
  std::string directory;
  bool packs = false;
  for (const auto& [name, content] : entries) {
    const std::string data = packs ? deflated(content) : content;
    const uLong checksum = crc32(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    const std::string fields = little_endian(20, 4) + little_endian(packs ? 8 : 0, 6) +
                               little_endian(checksum, 4) + little_endian(data.size(), 4) +
                               little_endian(content.size(), 4) + little_endian(name.size(), 4);
    directory += "PK\1\2\0\0"s + fields + std::string(10, 0) + little_endian(body.size(), 4) + name;
    body += "PK\3\4" + fields + name + data;
    packs = !packs;
  }
  return body + directory + "PK\5\6\0\0\0\0"s + little_endian(entries.size() * 0x10001, 4) +
         little_endian(directory.size(), 4) + little_endian(body.size(), 6);
}

class Files : public ::testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& content) {
    write_file_atomically(folder_ / name, content);
    return folder_ / name;
  }
  std::string npy(const std::string& header, const std::string& data) {
    return file("a.npy", "\x93NUMPY\1\0"s + little_endian(header.size(), 2) + header + data);
  }

  ScratchFolder folder_;
};

TEST_F(Files, ThatAreNotModelsAreRefusedByName) {
  GraphBuilder builder;
  builder.output(builder.node("Add", {builder.input("x", {8}), builder.weights({8})}), "y");
  EXPECT_ERROR(load_model(folder_ / "absent.onnx"), "absent.onnx: No such file");
  EXPECT_ERROR(load_model(folder_.path()), "not a regular file");
  EXPECT_ERROR(load_model(file("empty.onnx", "")), "empty.onnx is empty");
  EXPECT_ERROR(load_model(file("photo.onnx", "\xff\xd8\xff\xe0")),
               "photo.onnx is not an ONNX or TFLite model");
  EXPECT_ERROR(load_model(file("page.onnx", "\n<!DOCTYPE html>")), "is a web page");
  EXPECT_ERROR(load_model(file("lfs.onnx", "version https://git-lfs.github.com/spec/v1")), "git lfs pull");
  EXPECT_ERROR(load_model(file("weights.pt", zip({{"data.pkl", "x"}}))), "export it to ONNX");
  EXPECT_ERROR(load_model(file("cut.tflite", tflite_with_output("y").substr(0, 99))),
               "cut.tflite is a truncated");
  EXPECT_ERROR(load_model(file("cut.onnx", encode_onnx(builder.graph()).substr(0, 50))), "cut.onnx: ");
}

TEST_F(Files, AreToldApartByContent) {
  const std::string path = file("misnamed.onnx", tflite_with_output("y") + zip({{"labels.txt", "cat"}}));
  EXPECT_EQ(load_model(path)->nodes.at(0).op, "Abs");
  EXPECT_THAT(bundled_models(path), IsEmpty());
}

TEST_F(Files, InBundlesAreListedAndLoaded) {
  const std::string archive = zip(
      {{"a.tflite", tflite_with_output("first")}, {"b.tflite", tflite_with_output("second")}, {"notes", ""}});
  const std::string path = file("pose.task", "\0\0"s + archive);
  ASSERT_THAT(bundled_models(path), ElementsAre(path + "/a.tflite", path + "/b.tflite"));
  EXPECT_THAT(bundled_models(path + "/a.tflite"), IsEmpty());
  EXPECT_NE(load_model(path + "/a.tflite")->find("first"), kAbsent);
  EXPECT_NE(load_model(path + "/b.tflite")->find("second"), kAbsent);
  EXPECT_ERROR(load_model(path), "Name one of: " + path + "/a.tflite");
  EXPECT_ERROR(load_model(path + "/../c.tflite"), "holds no ../c.tflite");
  EXPECT_NE(load_model(file("one.task", zip({{"a.tflite", tflite_with_output("only")}})))->find("only"),
            kAbsent);

  std::string flipped = archive;
  flipped[100] ^= 1;
  EXPECT_ERROR(load_model(file("flipped.task", flipped) + "/a.tflite"), "damaged");
  EXPECT_ERROR(load_model(file("cut.task", archive.substr(0, 300))), "truncated");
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
  const std::string path =
      npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", "\0\1\0\4\0\2\0\5\0\3\0\6"s);
  EXPECT_THAT(read_npy(path).to_ints(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Files, InNumPysFormatAreChecked) {
  EXPECT_ERROR(read_npy(file("a.npy", "not numbers at all")), "a.npy: it is not a NumPy");
  EXPECT_ERROR(read_npy(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999,)}", "")),
               "truncated");
  EXPECT_ERROR(read_npy(npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "12345678")), "'|O'");
  EXPECT_ERROR(read_npy(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "")),
               "shape is damaged");
  EXPECT_ERROR(read_npy(npy("{'descr': '<f4', 'fortran_order': False}", "")), "lacks 'shape'");
}

}  // namespace
}  // namespace sinew::test
