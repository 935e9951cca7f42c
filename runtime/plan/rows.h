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
  // Loads the word at an index that is the same in every lane, and says if its quad is all wanted.
  using Load = std::function<Expr(const Index& word, bool whole_quad)>;

  RowLoader(ExprBuilder& builder, int64_t lanes) : builder_(builder), lanes_(lanes) {}

  // Nothing, if finding each lane's index would cost more than it saves.
  std::optional<Expr> load(const Index& word, const Load& load_uniform);

 private:
  Index in_lane(const Index& index, int64_t lane);
  Expr in_lane(Expr value, int64_t lane);
  Expr rebuild(Expr value, int64_t lane);

  ExprBuilder& builder_;
  int64_t lanes_;
  std::map<std::pair<uint32_t, int64_t>, Expr> known_;
};

}  // namespace tosac::plan
