#include "runtime/cache/disk_cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/file.h"

namespace tosac::runtime {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

class DiskCacheTest : public testing::Test {
 protected:
  ~DiskCacheTest() override { fs::remove_all(folder); }

  [[nodiscard]] fs::path entry(std::string_view key) const {
    return folder / "v1" / (fingerprint(key) + ".entry");
  }
  [[nodiscard]] std::string get(std::string_view key) const {
    const std::optional<SharedBytes> value = cache.get(key);
    return std::string(value ? text_of(value->view()) : "missing");
  }
  [[nodiscard]] bool put(std::string_view key, std::string_view value) const {
    return cache.put(key, bytes_of(value));
  }
  [[nodiscard]] int64_t file_count() const {
    return std::distance(fs::directory_iterator(folder / "v1"), {});
  }

  const fs::path folder = fs::path(testing::TempDir()) / fmt::format("tosac-cache-{}", getpid());
  const DiskCache cache{folder, 16 * 4096};
};

TEST_F(DiskCacheTest, KeepsTheLastValueOfEachKey) {
  EXPECT_EQ(get("a"), "missing");
  EXPECT_FALSE(fs::exists(folder));
  ASSERT_TRUE(put("a", "first") && put("b", "") && put("a", "second"));
  EXPECT_EQ(get("a"), "second");
  EXPECT_EQ(get("b"), "");
  EXPECT_TRUE(DiskCache(folder).get("a"));
  EXPECT_FALSE(DiskCache().put("a", {}));
  EXPECT_FALSE(DiskCache().get("a"));
}

// Later releases must read this, or move to another folder.
TEST_F(DiskCacheTest, WritesTheDocumentedBytes) {
  ASSERT_TRUE(put("abc", "123456789"));
  EXPECT_EQ(text_of(read_file(folder / "v1/352441c2024d0127.entry").value().view()),
            "tosaccv1\3\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\x26\x39\xf4\xcb\0\0\0\0abc123456789"sv);
}

TEST_F(DiskCacheTest, MissesAfterAnyFlippedBitOrChangeOfLength) {
  ASSERT_TRUE(put("key", "value"));
  const std::string good(text_of(read_file(entry("key"))->view()));
  const auto get_from = [&](const std::string& contents) {
    fs::remove(entry("key"));
    EXPECT_TRUE(write_file(entry("key"), bytes_of(contents)));
    return get("key");
  };
  for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
    std::string flipped = good;
    flipped[bit / 8] ^= 1 << bit % 8;
    EXPECT_EQ(get_from(flipped), "missing") << bit;
  }
  for (size_t size = 0; size < good.size(); ++size) {
    EXPECT_EQ(get_from(good.substr(0, size)), "missing") << size;
  }
  EXPECT_EQ(get_from(good + '\0'), "missing");
  EXPECT_EQ(get_from(good), "value");
}

TEST_F(DiskCacheTest, MissesAnotherKeysEntry) {
  ASSERT_TRUE(put("one", "1"));
  fs::rename(entry("one"), entry("two"));
  EXPECT_EQ(get("two"), "missing");
}

TEST_F(DiskCacheTest, MissesAnotherUsersEntry) {
  ASSERT_TRUE(put("key", "value"));
  if (chown(entry("key").c_str(), geteuid() + 1, -1) != 0) GTEST_SKIP() << "chown needs root";
  EXPECT_EQ(get("key"), "missing");
}

TEST_F(DiskCacheTest, ReplacesWhatIsInTheWay) {
  fs::create_directories(entry("folder"));
  ASSERT_EQ(mkfifo(entry("pipe").c_str(), 0600), 0);
  ASSERT_TRUE(write_file(folder / "other", bytes_of("precious"sv)));
  fs::create_symlink(folder / "other", entry("link"));
  for (const char* key : {"folder", "pipe", "link"}) {
    EXPECT_EQ(get(key), "missing");
    EXPECT_TRUE(put(key, "value"));
    EXPECT_EQ(get(key), "value");
  }
  EXPECT_EQ(text_of(read_file(folder / "other")->view()), "precious");
}

TEST_F(DiskCacheTest, DropsWhatItCannotStore) {
  fs::create_directories(entry("key") / "precious");
  EXPECT_FALSE(put("key", "value"));
  EXPECT_FALSE(put("large", std::string(16 * 4096, 'x')));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {10, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const bool stored = put("limited", "value");
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_FALSE(stored);
  EXPECT_EQ(file_count(), 1);

  ASSERT_TRUE(write_file(folder / "file", {}));
  EXPECT_FALSE(DiskCache(folder / "file").put("key", {}));
}

TEST_F(DiskCacheTest, EvictsItsOwnFilesThatWereUsedLeastRecently) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(100);
  ASSERT_TRUE(put("used", "value"));
  const fs::path abandoned = entry("dead").concat("-abcdef");
  for (const fs::path& path : {abandoned, folder / "v1/.tosac-1-0", folder / "v1/notes"}) {
    ASSERT_TRUE(write_file(path, bytes_of("text"sv)));
    fs::last_write_time(path, long_ago);
  }
  fs::last_write_time(entry("used"), long_ago);
  for (int i = 0; i < 40; ++i) {
    EXPECT_EQ(get("used"), "value");
    ASSERT_TRUE(put(std::to_string(i), "value"));
    fs::last_write_time(entry(std::to_string(i)), long_ago + std::chrono::hours(1 + i));
  }
  EXPECT_EQ(file_count(), 16 + 1);
  EXPECT_EQ(get("24"), "missing");
  EXPECT_EQ(get("25"), "value");
  EXPECT_FALSE(fs::exists(abandoned) || fs::exists(folder / "v1/.tosac-1-0"));
  EXPECT_TRUE(fs::exists(folder / "v1/notes"));
}

TEST_F(DiskCacheTest, WritersNeverShowAPartOfAValue) {
  const std::string values[] = {std::string(3000, 'a'), std::string(9000, 'b')};
  const auto work = [&](const std::string& mine) {
    const DiskCache own(folder);
    for (int i = 0; i < 100; ++i) {
      EXPECT_TRUE(own.put("key", bytes_of(mine)));
      EXPECT_TRUE(std::ranges::contains(values, get("key")));
    }
  };
  const std::jthread other(work, values[0]);
  work(values[1]);
}

}  // namespace
}  // namespace tosac::runtime
