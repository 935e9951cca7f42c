#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "runtime/plan/index.h"

namespace tosac::plan {

// Loads for teams that are SIMD registers. Lavapipe turns a load whose address differs by lane into
// a branch and a scalar load for each lane. But if each distinct address is loaded by the whole
// team, and each lane then picks its word, LLVM sees through the picking and loads a vector.
class RowLoader {
 public:
  RowLoader(ExprBuilder& builder, int64_t lanes) : builder_(builder), lanes_(lanes) {}

  // Nothing, if finding each lane's index would cost more than it saves.
  std::optional<Expr> load(int64_t binding, const Index& word);

 private:
  // What some of the lanes add to the part of an index that all share.
  struct Offset {
    Index words;
    int64_t lanes_mask = 0;
  };

  const std::vector<Offset>& offsets(const Index& own);
  Index in_lane(const Index& index, int64_t lane);
  Expr in_lane(Expr value, int64_t lane);
  Expr rebuild(Expr value, int64_t lane);

  ExprBuilder& builder_;
  int64_t lanes_;
  std::map<uint32_t, std::vector<Offset>> offsets_;
  std::map<std::pair<uint32_t, int64_t>, Expr> known_;
};

}  // namespace tosac::plan
