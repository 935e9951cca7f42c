#pragma once

#include <csignal>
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

// The signals that wait for write_files() to finish, if they are sent to its thread.
inline constexpr int kInterrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

// Every file is written before any takes its target's place, and a failure leaves the earlier files
// as they were. A device, a pipe or an open stream, such as /dev/stdout, is written directly,
// first.
Result<> write_files(std::span<const OutputFile> files);
Result<> write_file(const std::string& path, Bytes contents);

}  // namespace tosac
