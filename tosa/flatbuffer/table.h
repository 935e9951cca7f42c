#pragma once

#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/flatbuffer/schema.h"

namespace tosac::flatbuffer {

class Source;

// A table whose fields are verified as they are read. A field that is damaged reads as absent, and
// the Source records the damage.
class Table {
 public:
  Table() = default;

  explicit operator bool() const { return table_ != nullptr; }
  [[nodiscard]] bool has(Field field) const;
  template <typename T>
  [[nodiscard]] T scalar(Field field, T absent = {}) const {
    const uint8_t* address = field_address(field, sizeof(T));
    return address != nullptr ? load<T>({address, sizeof(T)}, 0) : absent;
  }
  [[nodiscard]] bool flag(Field field, bool absent = false) const {
    return scalar<uint8_t>(field, absent ? 1 : 0) != 0;
  }
  // The elements of a vector of scalars, as a slice of the file.
  [[nodiscard]] SharedBytes bytes(Field field, size_t element_size = 1) const;
  [[nodiscard]] std::string_view string(Field field) const;
  [[nodiscard]] std::vector<std::string_view> strings(Field field) const;
  [[nodiscard]] Table table(Field field) const;
  [[nodiscard]] std::vector<Table> tables(Field field) const;

 private:
  friend class Source;
  Table(Source* source, const flatbuffers::Table* table) : source_(source), table_(table) {}
  [[nodiscard]] const uint8_t* field_address(Field field, size_t size) const;
  [[nodiscard]] Bytes vector(Field field, size_t element_size) const;

  Source* source_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

// A file that is being read. Tables may share their contents, and regions may be used many times,
// so a small file can stand for a vast graph: reading stops at a multiple of the file's size.
class Source {
 public:
  explicit Source(const SharedBytes& file);

  Table root();
  // Data that lies after the flatbuffer.
  Result<SharedBytes> outside(uint64_t offset, uint64_t size);
  // Counts bytes as read. Returns whether reading may go on.
  bool spend(size_t bytes);
  // The first damage met. It is the cause of any other problem that the reader then finds.
  [[nodiscard]] const Result<>& status() const { return status_; }

 private:
  friend class Table;
  bool check(bool intact);
  // Each of these follows the offset at `reference`.
  const uint8_t* follow(const uint8_t* reference);
  Table table_at(const uint8_t* reference);
  Bytes vector_at(const uint8_t* reference, size_t element_size);

  SharedBytes file_;
  flatbuffers::Verifier verifier_;
  int64_t budget_bytes_;
  Result<> status_;
};

}  // namespace tosac::flatbuffer
