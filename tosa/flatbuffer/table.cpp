#include "tosa/flatbuffer/table.h"

#include <algorithm>

#include "base/aligned_bytes.h"
#include "base/limits.h"

namespace tosac::flatbuffer {
namespace {

constexpr size_t kOffsetBytes = sizeof(flatbuffers::uoffset_t);
constexpr size_t kCostOfTable = 256;  // About what the reader makes of one.

// In a larger file, the rest is data that lies outside the flatbuffer.
size_t flatbuffer_size(size_t file_size) {
  return std::min<size_t>(file_size, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
}

}  // namespace

bool Table::has(Field field) const { return table_ != nullptr && table_->CheckField(field.offset); }

const uint8_t* Table::field_address(Field field, size_t size) const {
  if (!has(field)) return nullptr;
  const size_t position = reinterpret_cast<const uint8_t*>(table_) - source_->file_.data() +
                          table_->GetOptionalFieldOffset(field.offset);
  const bool inside = source_->check(source_->verifier_.Verify(position, size));
  return inside ? source_->file_.data() + position : nullptr;
}

Bytes Table::vector(Field field, size_t element_size) const {
  const uint8_t* reference = field_address(field, kOffsetBytes);
  return reference != nullptr ? source_->vector_at(reference, element_size) : Bytes();
}

SharedBytes Table::bytes(Field field, size_t element_size) const {
  const Bytes elements = vector(field, element_size);
  if (elements.empty()) return {};
  return source_->file_.slice(elements.data() - source_->file_.data(), elements.size());
}

std::string_view Table::string(Field field) const { return text_of(vector(field, 1)); }

std::vector<std::string_view> Table::strings(Field field) const {
  const Bytes references = vector(field, kOffsetBytes);
  std::vector<std::string_view> texts(references.size() / kOffsetBytes);
  for (size_t i = 0; i < texts.size(); ++i) {
    texts[i] = text_of(source_->vector_at(&references[i * kOffsetBytes], 1));
  }
  return texts;
}

Table Table::table(Field field) const {
  const uint8_t* reference = field_address(field, kOffsetBytes);
  return reference != nullptr ? source_->table_at(reference) : Table();
}

std::vector<Table> Table::tables(Field field) const {
  const Bytes references = vector(field, kOffsetBytes);
  std::vector<Table> tables(references.size() / kOffsetBytes);
  for (size_t i = 0; i < tables.size(); ++i) {
    tables[i] = source_->table_at(&references[i * kOffsetBytes]);
  }
  return tables;
}

Source::Source(const SharedBytes& file)
    : file_(aligned(file)),
      verifier_(file_.data(), flatbuffer_size(file.size()), {.max_tables = UINT32_MAX}),
      budget_bytes_(expansion_budget(file.size())) {}

Table Source::root() { return table_at(file_.data()); }

Result<SharedBytes> Source::outside(uint64_t offset, uint64_t size) {
  if (offset > file_.size() || size > file_.size() - offset) {
    return malformed("needs {} bytes at offset {}, but the file has {}", size, offset,
                     file_.size());
  }
  return spend(size) ? file_.slice(offset, size) : SharedBytes();
}

bool Source::check(bool intact) {
  if (status_ && !intact) {
    status_ = malformed(
        "the flatbuffer is truncated or corrupt: it refers to data that is not "
        "within its {} bytes",
        file_.size());
  }
  return status_.has_value();
}

bool Source::spend(size_t bytes) {
  if (status_) status_ = spend_expansion(budget_bytes_, bytes, "the reused regions and data");
  return status_.has_value();
}

const uint8_t* Source::follow(const uint8_t* reference) {
  const size_t offset = verifier_.VerifyOffset(reference - file_.data());
  return check(offset != 0) ? reference + offset : nullptr;
}

Table Source::table_at(const uint8_t* reference) {
  const uint8_t* start = follow(reference);
  if (start == nullptr || !check(verifier_.VerifyTableStart(start) && verifier_.EndTable())) {
    return {};
  }
  if (!spend(kCostOfTable)) return {};
  return {this, reinterpret_cast<const flatbuffers::Table*>(start)};
}

Bytes Source::vector_at(const uint8_t* reference, size_t element_size) {
  const uint8_t* start = follow(reference);
  if (start == nullptr || !check(verifier_.VerifyVectorOrString(start, element_size))) return {};
  const size_t size = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(start) * element_size;
  return spend(size) ? Bytes(start + kOffsetBytes, size) : Bytes();
}

}  // namespace tosac::flatbuffer
