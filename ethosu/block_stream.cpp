#include "ethosu/block_stream.h"

#include <map>

#include "base/sizes.h"
#include "base/text.h"

namespace tosac::ethosu {
namespace {

// A block is a name, a 32-bit length, a flag and zeros, and then its data, padded.
constexpr size_t kNameBytes = 16;
constexpr size_t kExternalFlag = 20;
constexpr size_t kHeaderBytes = 32;
constexpr size_t kAlignment = 16;
constexpr size_t kPortBytes = 36;

constexpr std::string_view kFirst = "vela_bin_stream";
constexpr std::string_view kLast = "vela_end_stream";
constexpr std::string_view kNeeded[] = {"cmd_data", "weight_data", "scratch_size", "inputs",
                                        "outputs"};

using Blocks = std::map<std::string_view, SharedBytes>;

std::string_view name_at(Bytes file, size_t offset) {
  const std::string_view field = text_of(file).substr(offset, kNameBytes);
  return field.substr(0, field.find('\0'));
}

Result<> check_block(std::string_view name, bool is_external) {
  if (name.starts_with("persistent_")) {
    return unsupported("block {}: state that outlives a run is not supported", quote(name));
  }
  if (name != kFirst && !std::ranges::contains(kNeeded, name)) {
    return malformed("there is no block named {}", quote(name));
  }
  if (is_external) {
    return unsupported("block {} is kept in a separate .ptd file, which is not read", quote(name));
  }
  return {};
}

Result<Blocks> read_blocks(const SharedBytes& file) {
  Blocks blocks;
  for (size_t offset = 0; offset + kHeaderBytes <= file.size();) {
    const std::string_view name = name_at(file.view(), offset);
    if (name == kLast) return blocks;
    TRY(check_block(name, file.view()[offset + kExternalFlag] != 0));
    const size_t length = load<uint32_t>(file.view(), offset + kNameBytes);
    offset += kHeaderBytes;
    if (length > file.size() - offset) {
      return malformed("block {} needs {} bytes at offset {}, but the file has {}", quote(name),
                       length, offset, file.size());
    }
    if (!blocks.emplace(name, file.slice(offset, length)).second) {
      return malformed("block {} comes twice", quote(name));
    }
    offset += round_up(length, kAlignment);
  }
  return malformed("the file ends before its block '{}'", kLast);
}

Result<std::vector<IoTensor>> read_ports(Bytes block) {
  const size_t count = block.size() < 4 ? 0 : load<uint32_t>(block, 0);
  if (block.size() != 4 + count * kPortBytes) {
    return malformed("it has {} bytes, but {} tensors of six dimensions take {}", block.size(),
                     count, 4 + count * kPortBytes);
  }
  size_t offset = 0;
  const auto next = [&] { return load<int32_t>(block, offset += 4); };
  std::vector<IoTensor> ports(count);
  for (IoTensor& port : ports) {
    for (int64_t& size : port.shape) size = next();
    port.element_bytes = next();
    port.offset_bytes = next();
    port.region = next();
  }
  return ports;
}

// Every number is less than the size of scratch memory, which the caller has checked.
SharedBytes write_ports(std::span<const IoTensor> ports) {
  std::vector<uint8_t> block;
  append<int32_t>(block, ports.size());
  for (const IoTensor& port : ports) {
    for (const int64_t size : port.shape) append<int32_t>(block, size);
    append<int32_t>(block, port.element_bytes);
    append<int32_t>(block, port.offset_bytes);
    append<int32_t>(block, port.region);
  }
  return SharedBytes(std::move(block));
}

void add_block(Pieces& pieces, std::string_view name, const SharedBytes& data) {
  std::vector<uint8_t> header(name.begin(), name.end());
  header.resize(kNameBytes);
  append<uint32_t>(header, data.size());
  header.resize(kHeaderBytes);
  pieces.emplace_back(std::move(header));
  pieces.push_back(data);
  pieces.emplace_back(std::vector<uint8_t>(round_up(data.size(), kAlignment) - data.size()));
}

}  // namespace

bool is_block_stream(Bytes file) { return name_at(file, 0) == kFirst; }

Result<Executable> read_block_stream(const SharedBytes& file) {
  Blocks blocks = TRY(read_blocks(file));
  for (const std::string_view name : kNeeded) {
    if (!blocks.contains(name)) return malformed("block '{}' is missing", name);
  }
  const Bytes scratch = blocks["scratch_size"].view();
  if (scratch.size() != 4) {
    return malformed("block 'scratch_size' has {} bytes, not 4", scratch.size());
  }
  Executable executable{blocks["cmd_data"], blocks["weight_data"], load<uint32_t>(scratch, 0)};
  executable.inputs = TRY(within("block 'inputs'", read_ports(blocks["inputs"].view())));
  executable.outputs = TRY(within("block 'outputs'", read_ports(blocks["outputs"].view())));
  return executable;
}

Result<Pieces> write_block_stream(const Executable& executable) {
  if (executable.scratch_bytes > INT32_MAX) {
    return unsupported("scratch memory takes {} bytes, but ExecuTorch's offsets stop at 2 GiB",
                       executable.scratch_bytes);
  }
  std::vector<uint8_t> scratch;
  append<uint32_t>(scratch, executable.scratch_bytes);
  Pieces pieces;
  add_block(pieces, kFirst, {});
  add_block(pieces, "cmd_data", executable.payload);
  add_block(pieces, "weight_data", executable.constants);
  add_block(pieces, "scratch_size", SharedBytes(std::move(scratch)));
  add_block(pieces, "inputs", write_ports(executable.inputs));
  add_block(pieces, "outputs", write_ports(executable.outputs));
  add_block(pieces, kLast, {});
  return pieces;
}

}  // namespace tosac::ethosu
