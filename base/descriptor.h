#pragma once

#include <span>

#include "base/bytes.h"

namespace tosac {

// An open file, or -1, on which every call fails. After a failure errno says why.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  // Fills `bytes` unless the file ends first. Returns the count, or -1.
  [[nodiscard]] int64_t read(std::span<uint8_t> bytes) const;
  [[nodiscard]] bool write(std::span<const Bytes> pieces) const;

 private:
  int number_;
};

}  // namespace tosac
