#include "base/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <set>

#include "base/limits.h"
#include "base/text.h"

namespace tosac {
namespace {

constexpr std::string_view kLocalMagic = "PK\3\4";
constexpr std::string_view kCentralMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr size_t kLocalBytes = 30;
constexpr size_t kCentralBytes = 46;
constexpr size_t kEndBytes = 22;
constexpr uint16_t kVersion = 20;
constexpr uint16_t kEncrypted = 1;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint16_t kFirstDate = 0x21;  // 1980-01-01
constexpr uint16_t kZip64Field = 1;
constexpr uint64_t kInZip64Field = UINT32_MAX;
constexpr uint64_t kMostDeflation = 1032;  // The format's best ratio.

// `size` bytes of `archive`, which start with `magic`.
Result<Bytes> record(Bytes archive, uint64_t offset, uint64_t size, std::string_view magic = "") {
  if (offset > archive.size() || size > archive.size() - offset) {
    return malformed("the zip archive needs {} bytes at offset {}, but has {}", size, offset,
                     archive.size());
  }
  const Bytes bytes = archive.subspan(offset, size);
  if (!text_of(bytes).starts_with(magic)) {
    return malformed("the zip archive has no header at offset {}", offset);
  }
  return bytes;
}

Result<> read_zip64_sizes(Bytes fields, ZipEntry& entry) {
  while (fields.size() >= 4) {
    Bytes field = TRY(record(fields, 4, load<uint16_t>(fields, 2)));
    const bool is_zip64 = load<uint16_t>(fields, 0) == kZip64Field;
    fields = fields.subspan(4 + field.size());
    if (!is_zip64) continue;
    for (uint64_t* value : {&entry.size_bytes, &entry.packed_bytes, &entry.header_offset}) {
      if (*value != kInZip64Field || field.size() < 8) continue;
      *value = load<uint64_t>(field, 0);
      field = field.subspan(8);
    }
  }
  return {};
}

// Memory grows with what the data really holds, whatever size it claims.
Result<SharedBytes> inflated(Bytes packed, size_t size_bytes) {
  z_stream stream{.next_in = packed.data(), .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return fail(Code::OutOfMemory, "out of memory");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::vector<uint8_t> bytes;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= size_bytes) {
    bytes.resize(std::min(2 * stream.total_out + 4096, size_bytes + 1));
    stream.next_out = bytes.data() + stream.total_out;
    stream.avail_out = bytes.size() - stream.total_out;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status != Z_STREAM_END || stream.total_out != size_bytes) {
    return malformed("it does not decompress to its {} bytes", size_bytes);
  }
  bytes.resize(size_bytes);
  return SharedBytes(std::move(bytes));
}

uint32_t checksum(const Pieces& pieces) {
  uLong crc = 0;
  for (const SharedBytes& piece : pieces) {
    if (piece.size() > 0) crc = crc32_z(crc, piece.data(), piece.size());
  }
  return crc;
}

// The fields that the local and the central header share.
std::vector<uint8_t> description(const ZipMember& member) {
  std::vector<uint8_t> bytes;
  for (const uint16_t field : {kVersion, uint16_t{0}, kStored, uint16_t{0}, kFirstDate}) {
    append(bytes, field);
  }
  append(bytes, checksum(member.contents));
  append<uint32_t>(bytes, total_size(member.contents));
  append<uint32_t>(bytes, total_size(member.contents));
  append<uint16_t>(bytes, member.name.size());
  append<uint16_t>(bytes, 0);
  return bytes;
}

}  // namespace

bool is_zip(Bytes file) { return text_of(file).starts_with(kLocalMagic); }

Result<std::vector<ZipEntry>> list_zip(Bytes archive) {
  // A comment may follow the last record.
  const Bytes tail = archive.last(std::min(archive.size(), kEndBytes + UINT16_MAX));
  const size_t at = text_of(tail).rfind(kEndMagic);
  if (at == std::string_view::npos || tail.size() - at < kEndBytes) {
    return malformed("the zip archive has no directory at its end; the file may be cut short");
  }
  uint64_t offset = load<uint32_t>(tail, at + 16);
  if (offset == kInZip64Field) return unsupported("the zip archive is over 2 GiB");

  std::vector<ZipEntry> entries(load<uint16_t>(tail, at + 10));
  std::set<std::string_view> names;
  for (ZipEntry& entry : entries) {
    const Bytes header = TRY(record(archive, offset, kCentralBytes, kCentralMagic));
    const Bytes name = TRY(record(archive, offset + kCentralBytes, load<uint16_t>(header, 28)));
    offset += kCentralBytes + name.size();
    const Bytes fields = TRY(record(archive, offset, load<uint16_t>(header, 30)));
    offset += fields.size() + load<uint16_t>(header, 32);
    entry = {.name = std::string(text_of(name)),
             .flags = load<uint16_t>(header, 8),
             .method = load<uint16_t>(header, 10),
             .crc = load<uint32_t>(header, 16),
             .packed_bytes = load<uint32_t>(header, 20),
             .size_bytes = load<uint32_t>(header, 24),
             .header_offset = load<uint32_t>(header, 42)};
    TRY(read_zip64_sizes(fields, entry));
    if (!names.insert(entry.name).second) {
      return malformed("the zip archive holds {} twice", quote(entry.name));
    }
  }
  return entries;
}

Result<SharedBytes> extract(const SharedBytes& archive, const ZipEntry& entry) {
  if ((entry.flags & kEncrypted) != 0) return unsupported("it is encrypted");
  if (entry.method != kStored && entry.method != kDeflated) {
    return unsupported("it is compressed by method {}, but only deflate is read", entry.method);
  }
  const Bytes header = TRY(record(archive.view(), entry.header_offset, kLocalBytes, kLocalMagic));
  const uint64_t start =
      entry.header_offset + kLocalBytes + load<uint16_t>(header, 26) + load<uint16_t>(header, 28);
  const Bytes packed = TRY(record(archive.view(), start, entry.packed_bytes));
  if (entry.method == kStored ? entry.size_bytes != packed.size()
                              : entry.size_bytes / kMostDeflation > packed.size()) {
    return malformed("it claims {} bytes, but is packed into {}", entry.size_bytes, packed.size());
  }
  if (std::max(entry.size_bytes, entry.packed_bytes) > INT32_MAX) {
    return unsupported("it is over 2 GiB");
  }
  int64_t budget_bytes = expansion_budget(packed.size());
  TRY(spend_expansion(budget_bytes, entry.size_bytes, "its compressed bytes"));
  SharedBytes contents = archive.slice(start, packed.size());
  if (entry.method == kDeflated) contents = TRY(inflated(packed, entry.size_bytes));
  if (checksum({contents}) != entry.crc) return malformed("its checksum is wrong");
  return contents;
}

Result<Pieces> write_zip(std::span<const ZipMember> members) {
  Pieces pieces;
  std::vector<uint8_t> directory;
  for (const ZipMember& member : members) {
    const std::vector<uint8_t> shared = description(member);
    directory.append_range(bytes_of(kCentralMagic));
    append(directory, kVersion);
    directory.append_range(shared);
    directory.resize(directory.size() + 10);  // No comment, disk number or attributes.
    append<uint32_t>(directory, total_size(pieces));
    directory.append_range(bytes_of(member.name));

    std::vector<uint8_t> header(std::from_range, bytes_of(kLocalMagic));
    header.append_range(shared);
    header.append_range(bytes_of(member.name));
    pieces.emplace_back(std::move(header));
    pieces.append_range(member.contents);
  }
  const size_t offset = total_size(pieces);
  if (offset >= kInZip64Field) return unsupported("the zip archive would be over 4 GiB");
  const size_t directory_bytes = directory.size();
  directory.append_range(bytes_of(kEndMagic));
  append<uint32_t>(directory, 0);  // Disk numbers
  append<uint16_t>(directory, members.size());
  append<uint16_t>(directory, members.size());
  append<uint32_t>(directory, directory_bytes);
  append<uint32_t>(directory, offset);
  append<uint16_t>(directory, 0);
  pieces.emplace_back(std::move(directory));
  return pieces;
}

}  // namespace tosac
