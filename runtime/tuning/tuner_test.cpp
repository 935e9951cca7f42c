#include "runtime/tuning/tuner.h"

#include <gtest/gtest.h>

namespace tosac::runtime {
namespace {

TEST(HarmlessChoices, DropsOnlyThoseThatDoHarm) {
  plan::Choices wanted;
  for (char name = 'a'; name <= 'z'; ++name) wanted[{name}] = "schedule";
  // One does harm alone, and two only together.
  const auto is_harmless = [](const plan::Choices& choices) {
    return !choices.contains("e") && !(choices.contains("b") && choices.contains("y"));
  };
  const plan::Choices kept = harmless_choices(wanted, is_harmless).value();
  wanted.erase("e");
  wanted.erase("y");
  EXPECT_EQ(kept, wanted);
}

TEST(HarmlessChoices, PassesOnAFailure) {
  const auto lose = [](const plan::Choices&) -> Result<bool> { return fail(Code::Device, "lost"); };
  EXPECT_EQ(harmless_choices({{"a", "b"}}, lose).error().code, Code::Device);
  EXPECT_TRUE(harmless_choices({}, lose).value().empty());
}

}  // namespace
}  // namespace tosac::runtime
