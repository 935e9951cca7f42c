#include "base/file.h"

#include <gtest/gtest.h>

#include <filesystem>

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
  const OutputFile files[] = {{folder / "a", bytes_of("new"sv)}, {folder / "no/b", {}}};
  EXPECT_EQ(write_files(files).error().code, Code::Output);
  EXPECT_EQ(text_of(read_file(folder / "a")->view()), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  fs::remove_all(folder);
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
