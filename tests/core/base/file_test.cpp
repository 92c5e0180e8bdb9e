#include "core/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "tests/support/child.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using testing::ElementsAre;

class Files : public testing::Test {
 protected:
  Files() { write_file_atomically(path_, versions_[0]); }

  std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
      found.push_back(entry.path().filename());
    return found;
  }

  bool is_whole() const {
    const std::vector<std::byte> bytes = read_file(path_);
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return text == versions_[0] || text == versions_[1];
  }

  void write_for_ever() const {
    for (size_t turn = 0;; ++turn) write_file_atomically(path_, versions_[turn % 2]);
  }

  void freeze_in_mid_write(const Child& writer, size_t files_before = 1) const {
    const auto is_caught = [&] {
      writer.freeze();
      if (names().size() > files_before) return true;
      writer.thaw();
      return false;
    };
    wait_until(is_caught, [] { return "no write was seen"; });
  }

  const ScratchFolder folder_;
  const std::string path_ = folder_ / "a fïle";
  const std::array<std::string, 2> versions_{std::string(300'000, 'a'), std::string(200'000, 'b')};
};

TEST_F(Files, AFullDiskIsNamedAndLeavesTheOldFileAlone) {
  std::string message;
  try {
    const FullDisk full(1000);
    write_file_atomically(path_, versions_[1]);
  } catch (const Error& error) {
    message = error.what();
  }
  EXPECT_EQ(message, "cannot write " + path_ + ": File too large");
  EXPECT_EQ(text_in(path_), versions_[0]);
  EXPECT_THAT(names(), ElementsAre("a fïle"));
}

TEST_F(Files, KillsInMidWriteLeaveItWhole) {
  for (int round = 0; round < 5; ++round) {
    {
      const size_t files_before = names().size();
      const Child writer([&] { write_for_ever(); });
      freeze_in_mid_write(writer, files_before);
    }
    EXPECT_TRUE(is_whole());
  }
  write_file_atomically(path_, {});
  EXPECT_THAT(read_file(path_), testing::IsEmpty());
}

TEST_F(Files, AReplacedOneKeepsItsPermissions) {
  for (const int mode : {0600, 0666}) {
    const auto permissions = static_cast<std::filesystem::perms>(mode);
    std::filesystem::permissions(path_, permissions);
    write_file_atomically(path_, "new");
    EXPECT_EQ(std::filesystem::status(path_).permissions(), permissions);
  }
}

TEST_F(Files, AWriterThatStallsHoldsUpNoOtherAndLosesNothing) {
  const Child writer([&] { write_for_ever(); });
  freeze_in_mid_write(writer);
  write_file_atomically(path_, "meanwhile");
  EXPECT_EQ(text_in(path_), "meanwhile");
  writer.thaw();
  wait_until([&] { return is_whole(); }, [] { return "the writer did not go on"; });
}

TEST_F(Files, AReaderSeesWholeVersionsWhileTwoProcessesWrite) {
  const auto write_and_read = [&](size_t version) {
    for (int turn = 0; turn < 30; ++turn) {
      write_file_atomically(path_, versions_[version]);
      for (int look = 0; look < 5; ++look) {
        if (!is_whole()) fail("a part was seen");
      }
    }
  };
  Child first([&] { write_and_read(0); });
  Child second([&] { write_and_read(1); });
  EXPECT_TRUE(first.succeeds());
  EXPECT_TRUE(second.succeeds());
  EXPECT_THAT(names(), ElementsAre("a fïle"));
}

TEST_F(Files, APipeIsWrittenIntoAndNeverWaitedFor) {
  const std::string pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_ERROR(read_file(pipe), "not a regular file");
  EXPECT_ERROR(write_file_atomically(pipe, "unheard"), "cannot write " + pipe);

  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  write_file_atomically(pipe, "heard");
  std::string heard(5, ' ');
  EXPECT_EQ(read(reader, heard.data(), heard.size()), 5);
  close(reader);
  EXPECT_EQ(heard, "heard");
  EXPECT_TRUE(std::filesystem::is_fifo(pipe));
}

TEST_F(Files, LinksAnywhereInAPathCanBeRefused) {
  const std::string real = std::filesystem::canonical(folder_.path());
  std::filesystem::create_symlink(path_, real + "/file-link");
  std::filesystem::create_directory_symlink(real, real + "/folder-link");
  std::vector<std::byte> bytes(versions_[0].size());
  const auto room = [&](size_t) { return bytes.data(); };
  read_file(real + "/a fïle", room, Links::Refused);
  EXPECT_EQ(bytes, read_file(real + "/folder-link/file-link"));
  EXPECT_ERROR(read_file(real + "/file-link", room, Links::Refused), "cannot open " + real);
  EXPECT_ERROR(read_file(real + "/folder-link/a fïle", room, Links::Refused), "cannot open " + real);
}

TEST_F(Files, NameThePathAndTheCause) {
  EXPECT_ERROR(read_file(folder_ / "absent"), "absent: No such file");
  EXPECT_ERROR(read_file(path_, [](size_t) -> std::byte* { throw std::bad_alloc(); }),
               "out of memory for its 300000 bytes");
  EXPECT_ERROR(write_file_atomically(folder_.path(), ""), "Is a directory");
  EXPECT_ERROR(write_file_atomically(path_ + "/inside", ""), "cannot create " + path_);
}

}  // namespace
}  // namespace sinew::test
