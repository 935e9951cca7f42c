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

// Every file is written beside its target before any is renamed into place, so a failure leaves
// the earlier files as they were.
void write_files(std::span<const OutputFile> files);

}  // namespace upscaler
