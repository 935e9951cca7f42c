#include "base/descriptor.h"

#include <unistd.h>

#include <cerrno>

namespace tosac {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

int64_t Descriptor::read(std::span<uint8_t> bytes) const {
  if (number_ < 0) return -1;
  int64_t filled = 0;
  while (filled < std::ssize(bytes)) {
    const ssize_t count = ::read(number_, bytes.data() + filled, bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    if (count > 0) filled += count;
  }
  return filled;
}

bool Descriptor::write(Bytes bytes) const {
  if (number_ < 0) return false;
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes = bytes.subspan(count);
  }
  return true;
}

}  // namespace tosac
