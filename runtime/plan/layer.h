#pragma once

#include <optional>
#include <span>

#include "runtime/plan/kernel.h"
#include "runtime/plan/weights.h"

namespace tosac::plan {

// The operands and the epilogue of one contraction in a kernel, however that kernel multiplies.
// A position is the batch and then a window position on each axis. A factor is a number of the
// arithmetic's type, or a word of elements if a multiplication takes several.
class Layer {
 public:
  // `set` says which weights the team has: their batch, then the phase of each axis.
  Layer(Kernel& kernel, const Contraction& form, Arithmetic arithmetic, const Target& target,
        Coord set);

  // Once, and only if the weights are constant. The words are not kept.
  WeightRows take_rows();
  [[nodiscard]] Index set_in_rows() const;
  // The largest magnitude of one product of integers.
  [[nodiscard]] int64_t largest_product() const;
  [[nodiscard]] Expr input_zp() const;
  [[nodiscard]] Expr weight_zp() const;

  // A word's elements are as stored, or 0 past the depth. A number has lost its zero point, except
  // that of the input where the weights are constant, which finish() takes care of.
  Expr input(const Coord& position, const Coord& tap, const Index& channel);
  Expr run_time_weight(const Coord& tap, const Index& depth, const Index& channel);

  // An element of the result, from its sum of products. An int32 sum may be `excess` too large.
  Expr finish(Expr sum, const Index& channel, int64_t excess);

  struct Element {
    Coord position;
    Index channel;
    Expr result;
    Expr is_owned;
  };
  // Runs the epilogue on elements that are consecutive in the target, and stores them.
  void store(std::span<const Element> elements);
  [[nodiscard]] bool is_stored_densely() const;

 private:
  // The coordinates in `reshaped` of a position in `own`, which has the same rows.
  [[nodiscard]] Coord in_tensor(const Coord& position, ValueId own, const Index& channel,
                                ValueId reshaped) const;
  [[nodiscard]] Index kernel_position(const Coord& tap, size_t axis) const;
  Expr number(Expr element, DType type);
  Expr mask_past_depth(Expr word, const Index& depth);
  void fold_offsets(int64_t excess);

  Kernel& kernel_;
  ExprBuilder& b_;
  const Contraction& form_;
  Arithmetic arithmetic_;
  int64_t per_product_;
  Target target_;
  Coord set_;
  std::optional<WeightRows> rows_;
  // Per set and channel, what an int32 sum lacks. The bias is included if it is constant.
  std::vector<int64_t> offsets_;
  std::map<uint32_t, Expr> offset_at_;
  int64_t largest_result_ = 0;
};

}  // namespace tosac::plan
