#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "runtime/plan/elements.h"
#include "runtime/plan/index.h"
#include "runtime/plan/plan.h"

namespace tosac::plan {

// A value in memory. It is row-major, with the innermost axis either dense or padded to whole
// words. Padding holds anything.
struct Storage {
  TensorType type;  // With the padded shape.
  Memory memory = Memory::Scratch;
  size_t port = 0;  // Of an input or an output.

  [[nodiscard]] int64_t size_bytes() const;
};
using StorageId = Id<Storage>;

// What one kernel does: it stores `result` to `target`, evaluating `nodes` and loading the rest.
struct Task {
  ValueId result;
  StorageId target;
  std::vector<NodeId> nodes;
  NodeId anchor;
  std::map<ValueId, StorageId> sources;
};

// The bytes of a storage, or of the kernel's constants if the id is invalid, that a kernel touches.
struct Window {
  StorageId storage;
  int64_t begin_bytes = INT64_MAX;
  int64_t end_bytes = 0;
};

// A list of elements among a kernel's constants.
struct Table {
  DType dtype = DType::Int32;
  int64_t first_word = 0;
  int64_t words = 0;
  Range range;
};

// Builds the expressions of one task. Every load is clamped unless its bounds show it to be inside
// its tensor, so coordinates may overhang a shape, at the price of a meaningless result.
class Kernel {
 public:
  Kernel(const Graph& graph, std::span<const Storage> storages, const Task& task);

  [[nodiscard]] ExprBuilder& builder() { return builder_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Task& task() const { return task_; }
  [[nodiscard]] const Storage& target() const { return storages_[task_.target.index]; }

  // One element, in the form that elements.h describes.
  Expr value(ValueId id, const Coord& at);
  // The only element of an attribute or a parameter.
  Expr scalar(ValueId id) { return value(id, Coord(graph_.type(id).rank())); }
  // Supplies an element that a tiled contraction has computed.
  void define(ValueId id, const Coord& at, Expr element);

  Table add_table(const Tensor& contents);
  Expr lookup(const Table& table, const Index& position);
  // For a short list of int32 values. Equal lists share a table.
  Expr lookup(const std::vector<int64_t>& values, const Index& position);

  // Stores consecutive elements of the target, from an `offset` that starts a word. Each word is
  // written if the condition of its first element holds.
  void store(const Index& offset, std::span<const Expr> elements, std::span<const Expr> conditions);

  // One per binding. The first is the target.
  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }
  [[nodiscard]] const std::vector<uint8_t>& constants() const { return constants_; }

 private:
  std::vector<uint32_t> key(ValueId id, const Coord& at);
  Expr compute(ValueId id, const Coord& at);
  Expr constant(ValueId id, const Index& offset);
  Expr load(StorageId storage, const Table& table, const Index& offset);
  Expr load_word(StorageId storage, const Table& table, const Index& word);
  int64_t touch(StorageId storage, Range units, int unit_bytes);

  const Graph& graph_;
  std::span<const Storage> storages_;
  const Task& task_;
  ExprBuilder builder_;
  std::map<std::vector<uint32_t>, Expr> known_;
  std::map<ValueId, Table> tables_;
  std::map<std::vector<int64_t>, Table> lists_;
  std::vector<uint8_t> constants_;
  std::vector<Window> windows_;
};

}  // namespace tosac::plan
