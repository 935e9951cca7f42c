#include "base/text.h"

#include <gtest/gtest.h>

namespace tosac {
namespace {

TEST(Printable, KeepsUtf8) { EXPECT_EQ(printable("größe/入力:0"), "größe/入力:0"); }

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
}

TEST(Printable, EscapesInvalidUtf8) {
  EXPECT_EQ(printable("\xff\xc0\xaf\xe2\x82"), "\\xff\\xc0\\xaf\\xe2\\x82");
}

TEST(Quote, CutsLongNames) { EXPECT_EQ(quote(std::string(1000, 'x')).size(), 165U); }

}  // namespace
}  // namespace tosac
