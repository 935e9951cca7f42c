#include "base/file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

namespace tosac {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

fs::path fresh_folder(const std::string& name) {
  const fs::path folder = fs::path(testing::TempDir()) / fmt::format("tosac-{}-{}", name, getpid());
  fs::remove_all(folder);
  fs::create_directories(folder);
  return folder;
}

TEST(File, AFailedSetLeavesEarlierFilesAndNoTemporaries) {
  const fs::path folder = fresh_folder("set");
  ASSERT_TRUE(write_file(folder / "a", bytes_of("old"sv)));
  const OutputFile files[] = {{folder / "a", {bytes_of("new"sv)}}, {folder / "no/b", {}}};
  EXPECT_EQ(write_files(files).error().code, Code::Output);
  EXPECT_EQ(text_of(read_file(folder / "a")->view()), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  fs::remove_all(folder);
}

TEST(File, WritesMorePiecesThanOneCallTakes) {
  const fs::path folder = fresh_folder("pieces");
  const std::string text = std::string(1500, 'a') + std::string(1500, 'b');
  OutputFile file = {folder / "a"};
  std::string expected;
  for (size_t size = 0; size < text.size(); ++size) {
    file.pieces.push_back(bytes_of(text).last(size));
    expected += text_of(file.pieces.back());
  }
  ASSERT_TRUE(write_files({&file, 1}));
  EXPECT_TRUE(text_of(read_file(folder / "a")->view()) == expected);
  fs::remove_all(folder);
}

TEST(File, ReadsALongStream) {
  const fs::path pipe = fresh_folder("stream") / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::string text;
  while (text.size() < 300'000) text += std::to_string(text.size());
  const std::jthread writer([&] { EXPECT_TRUE(write_file(pipe, bytes_of(text))); });
  EXPECT_TRUE(text_of(read_file(pipe)->view()) == text);
  fs::remove_all(pipe.parent_path());
}

TEST(File, WritesThroughASymbolicLink) {
  const fs::path folder = fresh_folder("link");
  ASSERT_TRUE(write_file(folder / "a", bytes_of("old"sv)));
  fs::create_symlink("a", folder / "link");
  ASSERT_TRUE(write_file(folder / "link", bytes_of("new"sv)));
  EXPECT_EQ(text_of(read_file(folder / "a")->view()), "new");
  fs::remove_all(folder);
}

TEST(File, ReadingNamesThePathAndTheCause) {
  EXPECT_EQ(read_file("no/such").error().text(), "no/such: cannot read: No such file or directory");
  EXPECT_EQ(read_file(".").error().text(), ".: cannot read: Is a directory");
}

}  // namespace
}  // namespace tosac
