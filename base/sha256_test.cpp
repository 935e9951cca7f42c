#include "base/sha256.h"

#include <gtest/gtest.h>

namespace tosac {
namespace {

// The examples of FIPS 180-2. The second leaves no room in its block for the length.
TEST(Sha256, GivesThePublishedDigests) {
  const auto digest = [](const std::string& text) { return sha256(bytes_of(text)); };
  EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(digest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(digest(std::string(1'000'000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

}  // namespace
}  // namespace tosac
