#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace upscaler {

using Bytes = std::span<const uint8_t>;

std::vector<uint8_t> read_file(const std::string& path);

struct OutputFile {
  std::string path;
  std::vector<uint8_t> contents;
};

// However they are spelt, and whether or not the file is there yet.
bool same_file(const std::string& a, const std::string& b);

// Every file is written before any takes its target's place, and a failure leaves the earlier files
// as they were. A device or a pipe is written directly.
void write_files(std::span<const OutputFile> files);

}  // namespace upscaler
