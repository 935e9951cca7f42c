#pragma once

#include <span>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace tosac {

// Failures have the path as their origin.
Result<SharedBytes> read_file(const std::string& path);

// These use the open streams, which /dev/stdin and /dev/stdout cannot reach if they are sockets.
Result<SharedBytes> read_standard_input();
Result<> write_standard_output(std::span<const Bytes> pieces);

struct OutputFile {
  std::string path;
  std::vector<Bytes> pieces;
};

// Every file is written beside its target before any is renamed into place, so a failure leaves
// the earlier files as they were. A device or a pipe, such as /dev/stdout, is written directly.
Result<> write_files(std::span<const OutputFile> files);
Result<> write_file(const std::string& path, Bytes contents);

}  // namespace tosac
