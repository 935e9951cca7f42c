#include "ethosu/npz.h"

#include <charconv>

#include "base/npy_header.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/zip.h"

namespace tosac::ethosu {
namespace {

constexpr std::string_view kCommands = "cmd_data.npy";
constexpr int64_t kRank = std::tuple_size_v<decltype(IoTensor::shape)>;
constexpr uint64_t kMaxNumbersBytes = 1 << 22;

struct Array {
  NpyParts parts;
  char kind = 'i';  // NumPy's letter
  int64_t item_bytes = 1;
  int64_t count = 1;
};

Result<Array> read_array(const SharedBytes& file) {
  Array array{TRY(split_npy(file))};
  const std::string_view type = array.parts.descriptor;
  const bool is_plain = type.size() > 2 && (type[0] == '<' || type[0] == '|') &&
                        std::from_chars(&type[2], type.end(), array.item_bytes).ptr == type.end();
  if (!is_plain || array.item_bytes < 0) {
    return malformed("its dtype is {}, not little-endian integers or bytes", quote(type));
  }
  if (array.parts.fortran_order) return unsupported("it is in Fortran order");
  array.kind = type[1];
  for (const int64_t size : array.parts.shape) array.count = saturating_product(array.count, size);
  const int64_t size = saturating_product(array.count, array.item_bytes);
  if (std::cmp_not_equal(size, array.parts.data.size())) {
    return malformed("its header needs {} bytes, but {} follow", size, array.parts.data.size());
  }
  return array;
}

// Vela's C++ core writes one string, and its Python core an array of bytes.
Result<SharedBytes> to_bytes(const Array& array) {
  if (array.kind == 'S' || (array.kind == 'u' && array.item_bytes == 1)) return array.parts.data;
  return malformed("its dtype is {}, not bytes", quote(array.parts.descriptor));
}

// An empty list is saved as floats.
Result<std::vector<int64_t>> to_integers(const Array& array) {
  if (array.count == 0) return {};
  const bool is_integer = array.kind == 'i' || array.kind == 'u';
  if (!is_integer || (array.item_bytes != 4 && array.item_bytes != 8)) {
    return malformed("its dtype is {}, not 32-bit or 64-bit integers",
                     quote(array.parts.descriptor));
  }
  const Bytes data = array.parts.data.view();
  std::vector<int64_t> values(array.count);
  for (size_t i = 0; i < values.size(); ++i) {
    if (array.item_bytes == 8) {
      values[i] = load<int64_t>(data, 8 * i);
    } else {
      values[i] =
          array.kind == 'i' ? int64_t{load<int32_t>(data, 4 * i)} : load<uint32_t>(data, 4 * i);
    }
  }
  return values;
}

class Archive {
 public:
  Archive(SharedBytes file, std::vector<ZipEntry> entries)
      : file_(std::move(file)), entries_(std::move(entries)) {}

  [[nodiscard]] bool has(const std::string& name) const { return find(name) != entries_.end(); }

  [[nodiscard]] Result<SharedBytes> bytes(const std::string& name) const {
    return within(name, open(name, UINT64_MAX).and_then(to_bytes));
  }

  [[nodiscard]] Result<std::vector<int64_t>> integers(const std::string& name) const {
    return within(name, open(name, kMaxNumbersBytes).and_then(to_integers));
  }

  [[nodiscard]] Result<std::vector<int64_t>> integers(const std::string& name, size_t count) const {
    std::vector<int64_t> values = TRY(integers(name));
    if (values.size() == count) return values;
    return malformed("{} holds {} numbers, not {}", name, values.size(), count);
  }

  [[nodiscard]] Result<int64_t> integer(const std::string& name) const {
    return TRY(integers(name, 1))[0];
  }

 private:
  [[nodiscard]] std::vector<ZipEntry>::const_iterator find(const std::string& name) const {
    return std::ranges::find(entries_, name + ".npy", &ZipEntry::name);
  }

  [[nodiscard]] Result<Array> open(const std::string& name, uint64_t max_bytes) const {
    const auto entry = find(name);
    if (entry == entries_.end()) return malformed("the archive has no such member");
    if (entry->size_bytes > max_bytes) {
      return unsupported("it has {} bytes, but the limit is {}", entry->size_bytes, max_bytes);
    }
    return read_array(TRY(extract(file_, *entry)));
  }

  SharedBytes file_;
  std::vector<ZipEntry> entries_;
};

// Older versions of Vela write four dimensions.
Result<std::vector<IoTensor>> read_ports(const Archive& archive, const std::string& role) {
  const std::vector<int64_t> offsets = TRY(archive.integers(role + "_offset"));
  const size_t count = offsets.size();
  const std::vector<int64_t> sizes = TRY(archive.integers(role + "_elem_size", count));
  const std::vector<int64_t> regions = TRY(archive.integers(role + "_region", count));
  const std::vector<int64_t> shapes = TRY(archive.integers(role + "_shape"));
  const size_t rank = count == 0 ? 0 : shapes.size() / count;
  if (rank * count != shapes.size() || rank > kRank || (rank == 0 && count > 0)) {
    return malformed("{}_shape holds {} numbers, not 1 to {} for each of {} tensors", role,
                     shapes.size(), kRank, count);
  }
  std::vector<IoTensor> ports(count);
  for (size_t i = 0; i < count; ++i) {
    if (!std::in_range<int>(sizes[i]) || !std::in_range<int>(regions[i])) {
      return malformed("{} {} has elements of {} bytes in region {}", role, i, sizes[i],
                       regions[i]);
    }
    ports[i] = {.element_bytes = static_cast<int>(sizes[i]),
                .region = static_cast<int>(regions[i]),
                .offset_bytes = offsets[i]};
    std::ranges::copy(std::span(shapes).subspan(i * rank, rank), ports[i].shape.end() - rank);
  }
  return ports;
}

Result<> require_region(const Archive& archive, const std::string& name, int region) {
  const int64_t found = archive.has(name) ? TRY(archive.integer(name)) : region;
  if (found != region) return unsupported("{} is {}, but must be {}", name, found, region);
  return {};
}

// A file may hold only what ExecuTorch reads, which leaves this unknown.
Result<std::optional<int64_t>> read_fast_scratch(const Archive& archive) {
  if (!archive.has("scratch_fast_shape")) return std::nullopt;
  const int64_t bytes = TRY(archive.integer("scratch_fast_shape"));
  if (bytes == 0 || !archive.has("scratch_fast_region")) return bytes;
  // Without a dedicated SRAM, Vela's Python core names the scratch region twice.
  if (TRY(archive.integer("scratch_fast_region")) == kScratchRegion) return 0;
  TRY(require_region(archive, "scratch_fast_region", kFastScratchRegion));
  return bytes;
}

class Members {
 public:
  void add_bytes(const std::string& name, const SharedBytes& data) {
    add(name, fmt::format("|S{}", data.size()), {}, data);
  }

  // NumPy makes an empty list one of floats.
  void add_integers(const std::string& name, const std::vector<int64_t>& shape,
                    const std::vector<int64_t>& values) {
    if (values.empty()) return add(name, "<f8", {0}, {});
    add(name, "<i8", shape, SharedBytes::copy_of(bytes_of(values)));
  }

  void add_scratch(const std::string& name, int region, int64_t bytes) {
    add_integers(name + "_shape", {1}, {bytes});
    add_integers(name + "_region", {}, {region});
    add_integers(name + "_size", {}, {bytes});
  }

  void add_ports(const std::string& role, std::span<const IoTensor> ports) {
    std::vector<int64_t> shapes;
    for (const IoTensor& port : ports) shapes.append_range(port.shape);
    add_integers(role + "_shape", {std::ssize(ports), kRank}, shapes);
    const auto add_field = [&](const char* suffix, auto field) {
      std::vector<int64_t> values(ports.size());
      std::ranges::transform(ports, values.begin(), field);
      add_integers(role + suffix, {std::ssize(ports)}, values);
    };
    add_field("_elem_size", &IoTensor::element_bytes);
    add_field("_region", &IoTensor::region);
    add_field("_offset", &IoTensor::offset_bytes);
  }

  [[nodiscard]] Result<Pieces> write() const { return write_zip(members_); }

 private:
  void add(const std::string& name, std::string_view type, const std::vector<int64_t>& shape,
           const SharedBytes& data) {
    members_.push_back({name + ".npy", {SharedBytes(npy_header(type, shape)), data}});
  }

  std::vector<ZipMember> members_;
};

}  // namespace

bool is_vela_npz(Bytes file) {
  if (!is_zip(file)) return false;
  if (const auto entries = list_zip(file)) {
    return std::ranges::contains(*entries, kCommands, &ZipEntry::name);
  }
  // A damaged file is still known by its first member.
  return text_of(file).substr(0, 64).contains(kCommands);
}

Result<Executable> read_npz(const SharedBytes& file) {
  std::vector<ZipEntry> entries = TRY(list_zip(file.view()));
  const Archive archive(file, std::move(entries));
  if (archive.has("variable_offset") && !TRY(archive.integers("variable_offset")).empty()) {
    return unsupported("it has variables, and state that outlives a run is not supported");
  }
  TRY(require_region(archive, "weight_region", kConstantsRegion));
  TRY(require_region(archive, "scratch_region", kScratchRegion));
  Executable executable;
  executable.payload = TRY(archive.bytes("cmd_data"));
  executable.constants = TRY(archive.bytes("weight_data"));
  executable.scratch_bytes = TRY(archive.integer("scratch_shape"));
  executable.fast_scratch_bytes = TRY(read_fast_scratch(archive));
  executable.inputs = TRY(read_ports(archive, "input"));
  executable.outputs = TRY(read_ports(archive, "output"));
  return executable;
}

Result<Pieces> write_npz(const Executable& executable) {
  Members members;
  members.add_bytes("cmd_data", executable.payload);
  members.add_bytes("weight_data", executable.constants);
  members.add_integers("weight_region", {}, {kConstantsRegion});
  members.add_scratch("scratch", kScratchRegion, executable.scratch_bytes);
  if (executable.fast_scratch_bytes) {
    members.add_scratch("scratch_fast", kFastScratchRegion, *executable.fast_scratch_bytes);
  }
  members.add_ports("input", executable.inputs);
  members.add_ports("output", executable.outputs);
  members.add_ports("variable", {});
  return members.write();
}

}  // namespace tosac::ethosu
