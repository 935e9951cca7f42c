#include "base/descriptor.h"

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace tosac {
namespace {

// After a call failed. A stream is non-blocking if another process that shares it made it so.
bool can_retry(int number, int16_t event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted = {number, event};
  return ::poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

int64_t Descriptor::read(std::span<uint8_t> bytes) const {
  if (number_ < 0) return -1;
  int64_t filled = 0;
  while (filled < std::ssize(bytes)) {
    const ssize_t count = ::read(number_, bytes.data() + filled, bytes.size() - filled);
    if (count == 0) break;
    if (count < 0 && !can_retry(number_, POLLIN)) return -1;
    if (count > 0) filled += count;
  }
  return filled;
}

bool Descriptor::write(std::span<const Bytes> pieces) const {
  if (number_ < 0) return false;
  std::vector<iovec> all;
  for (const Bytes piece : pieces) {
    if (!piece.empty()) all.push_back({const_cast<uint8_t*>(piece.data()), piece.size()});
  }
  for (std::span<iovec> rest = all; !rest.empty();) {
    const ssize_t count = ::writev(number_, rest.data(), std::min<size_t>(rest.size(), IOV_MAX));
    if (count < 0 && !can_retry(number_, POLLOUT)) return false;
    for (size_t written = std::max<ssize_t>(count, 0); written > 0;) {
      iovec& first = rest.front();
      const size_t taken = std::min(written, first.iov_len);
      first = {static_cast<uint8_t*>(first.iov_base) + taken, first.iov_len - taken};
      written -= taken;
      if (first.iov_len == 0) rest = rest.subspan(1);
    }
  }
  return true;
}

}  // namespace tosac
