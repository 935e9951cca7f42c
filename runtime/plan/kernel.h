#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "runtime/plan/elements.h"
#include "runtime/plan/index.h"
#include "runtime/plan/rows.h"
#include "runtime/plan/task.h"
#include "runtime/plan/team.h"

namespace tosac::plan {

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

// The lanes that share one sum or search, whose numbers differ by multiples of `distance`.
struct Sharers {
  int64_t count = 1;
  int64_t distance = 1;
  Index own;  // Which of them this is.
};

// Builds the expressions of one task. Every load is clamped unless its bounds show it to be inside
// its tensor, so coordinates may overhang a shape, at the price of a meaningless result.
class Kernel {
 public:
  Kernel(const Graph& graph, std::span<const Storage> storages, const Task& task,
         const Launch& launch, const DeviceCaps& caps);

  [[nodiscard]] ExprBuilder& builder() { return builder_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Task& task() const { return task_; }
  // The type of the storage that holds `home`, whose shape gives the strides.
  [[nodiscard]] const TensorType& layout(const Home& home) const {
    return storages_[home.storage.index].type;
  }
  [[nodiscard]] const Sharers& sharers() const { return sharers_; }
  void set_sharers(Sharers sharers) { sharers_ = std::move(sharers); }

  // One element, in the form that elements.h describes.
  Expr value(ValueId id, const Coord& at);
  // The only element of an attribute or a parameter.
  Expr scalar(ValueId id) { return value(id, Coord(graph_.type(id).rank())); }
  // Supplies the element of a contraction that its epilogue is about to ask for.
  void define(ValueId id, Expr element);

  Table add_words(std::span<const uint32_t> words);
  Expr lookup(const Table& table, const Index& position);
  // For a short list of int32 values. Equal lists share a table.
  Expr lookup(const std::vector<int64_t>& values, const Index& position);

  // Gives every sharer the result of merging all their states.
  using State = std::vector<Expr>;
  State merge_sharers(State state, const std::function<State(const State&, const State&)>& merge);

  // Stores elements that are consecutive in memory, from an `offset` in `home` that starts a word.
  // Each word is written if the condition of its first element holds.
  void store(const Home& home, const Index& offset, std::span<const Expr> elements,
             std::span<const Expr> conditions);

  // Emits the stores. Nothing may be added after it.
  void finish();

  // One per binding.
  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }
  [[nodiscard]] const std::vector<uint8_t>& constants() const { return constants_; }

 private:
  struct Store {
    int64_t binding;
    Expr index;
    std::vector<Expr> words;  // One, or a quad.
    Expr condition;
  };

  std::vector<uint32_t> key(ValueId id, const Coord& at);
  Expr compute(ValueId id, const Coord& at);
  Table add_table(const Tensor& contents);
  Expr constant(ValueId id, const Index& offset);
  Expr lookup(const Tensor& contents, std::map<int64_t, Table>& tables, const Index& position);
  Expr load(StorageId storage, const Table& table, const Index& offset);
  Expr load_word(StorageId storage, const Table& table, const Index& word);
  int64_t touch(StorageId storage, Range units, int unit_bytes);

  const Graph& graph_;
  std::span<const Storage> storages_;
  const Task& task_;
  ExprBuilder builder_;
  std::map<std::vector<uint32_t>, Expr> known_;
  std::optional<RowLoader> rows_;
  Sharers sharers_;
  std::pair<ValueId, Expr> defined_;
  // By the step of the positions that they are laid out for.
  std::map<ValueId, std::map<int64_t, Table>> tables_;
  std::map<std::vector<int64_t>, std::map<int64_t, Table>> lists_;
  std::vector<uint8_t> constants_;
  std::vector<Window> windows_;
  std::vector<Store> stores_;
};

}  // namespace tosac::plan
