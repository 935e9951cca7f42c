#include "ethosu/containers.h"

#include <gtest/gtest.h>

#include <random>

namespace tosac::ethosu {
namespace {

// Trailing zeros are what NumPy's strings are apt to lose.
Executable sample() {
  return {.payload = SharedBytes({'C', 'O', 'P', '1', 9, 0, 0, 0}),
          .constants = SharedBytes({1, 2, 3, 0, 0}),
          .scratch_bytes = 400,
          .fast_scratch_bytes = 64,
          .inputs = {{{1, 1, 1, 2, 3, 4}, 2, 1, 16}, {{1, 1, 1, 1, 1, 7}, 1, 1, 64}},
          .outputs = {{{2, 1, 1, 1, 5, 8}, 4, 1, 80}}};
}

std::vector<uint8_t> file_of(const Executable& executable, Container container) {
  return joined(write_executable(executable, container).value());
}

Result<Executable> read(std::vector<uint8_t> file) {
  return read_executable(SharedBytes(std::move(file)));
}

class Containers : public testing::TestWithParam<Container> {
 protected:
  static Executable as_recorded(Executable executable) {
    if (GetParam() == Container::Bin) executable.fast_scratch_bytes.reset();
    return executable;
  }
};

TEST_P(Containers, GiveBackWhatWasWritten) {
  Executable executable = sample();
  EXPECT_EQ(container_of(file_of(executable, GetParam())), GetParam());
  EXPECT_EQ(read(file_of(executable, GetParam())).value(), as_recorded(executable));
  executable.inputs.clear();
  EXPECT_EQ(read(file_of(executable, GetParam())).value(), as_recorded(executable));
}

TEST_P(Containers, RefusePortsOutsideTheirRegion) {
  const std::pair<IoTensor, const char*> cases[] = {
      {{{1, 1, 1, 1, 1, 8}, 1, 1, 393}, "output 0: it needs 8 bytes at offset 393"},
      {{{1, 1, 1, 1, 1, 8}, 1, 1, -1}, "output 0: it needs 8 bytes at offset -1"},
      {{{1, 1, 1, 1, 1, 8}, 1, 0, 0}, "region 0 has 5"},
      {{{1, 1, 1 << 30, 1 << 30, 1 << 30, 1 << 30}, 1, 1, 0}, "but region 1 has 400"},
      {{{1, 1, 1, 1, -1, -1}, 1, 1, 0}, "has a dimension below 1"},
      {{{1, 1, 1, 1, 1, 1}, 3, 1, 0}, "its elements have 3 bytes"},
      {{{1, 1, 1, 1, 1, 1}, 1, 8, 0}, "it is in region 8"},
  };
  for (const auto& [port, expected] : cases) {
    Executable executable = sample();
    executable.outputs = {port};
    const Result<Executable> result = read(file_of(executable, GetParam()));
    ASSERT_FALSE(result) << expected;
    EXPECT_TRUE(result.error().text().contains(expected)) << result.error().text();
  }
}

TEST_P(Containers, RefuseEveryTruncation) {
  const std::vector<uint8_t> file = file_of(sample(), GetParam());
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(read({file.begin(), file.begin() + size})) << size;
  }
}

// Only the .npz has checksums, and they leave out the names of members that may be absent.
TEST_P(Containers, SurviveDamage) {
  const std::vector<uint8_t> whole = file_of(sample(), GetParam());
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::vector<uint8_t> file = whole;
    file[random() % file.size()] ^= trial % 2 == 0 ? 0xff : 1 << random() % 8;
    Result<Executable> result = read(std::move(file));
    if (!result) {
      ++refused;
    } else if (GetParam() == Container::Npz) {
      result->fast_scratch_bytes = result->fast_scratch_bytes.value_or(64);
      EXPECT_EQ(*result, sample());
    }
  }
  EXPECT_GT(refused, 1000);
}

INSTANTIATE_TEST_SUITE_P(Both, Containers, testing::Values(Container::Npz, Container::Bin));

TEST(BlockStream, RefusesWhatItsFieldsCannotHold) {
  Executable executable = sample();
  executable.scratch_bytes = int64_t{1} << 31;
  EXPECT_EQ(write_executable(executable, Container::Bin).error().code, Code::Unsupported);
  EXPECT_EQ(read(file_of(executable, Container::Npz)).value(), executable);
}

}  // namespace
}  // namespace tosac::ethosu
