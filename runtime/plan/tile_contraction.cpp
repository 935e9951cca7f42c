#include <algorithm>
#include <optional>

#include "runtime/plan/layer.h"
#include "runtime/plan/tiles.h"

namespace tosac::plan {
namespace {

// In a float of 1.5 * 2^23 plus a whole number under 2^22, that number is the low bits.
constexpr float kBias = 12582912;
constexpr int64_t kBiasBits = 0x4B400000;
constexpr int64_t kLargestBiasedSum = (1 << 22) - 1;

// Products gather in `part`, which may be of a faster type than `total` while it is short.
struct Sum {
  Expr total;
  std::optional<Expr> part;
  int64_t products = 0;
};

class ContractionTile {
 public:
  ContractionTile(Kernel& kernel, std::span<const Contraction> forms, const Schedule& schedule,
                  const Invocation& self)
      : kernel_(kernel), b_(kernel.builder()), form_(forms.front()), schedule_(schedule) {
    const Coord set = locate(self);
    for (size_t i = 0; i < forms.size(); ++i) {
      Layer& layer = layers_.emplace_back(kernel, forms[i], schedule.arithmetic,
                                          kernel.task().targets[i], set);
      if (!form_.constant) continue;
      WeightTiles tiles = pack_tiles(layer.take_rows(), form_, schedule);
      tables_.push_back(kernel.add_words(tiles.words));
      table_shape_ = std::move(tiles.shape);
    }
    // Dot4 multiplies raw elements, so each zero point needs the sum of the other side's.
    if (schedule.arithmetic == Arithmetic::Dot4) {
      sums_inputs_ = std::ranges::any_of(
          layers_, [](const Layer& layer) { return layer.weight_zp().literal() != 0; });
      sums_weights_ = !form_.constant && layers_.front().input_zp().literal() != 0;
    }
    columns_ = std::ssize(forms) * schedule.channels.tile + (sums_inputs_ ? 1 : 0);
  }

  void emit() {
    std::vector<Expr> sums = run_loops();
    sums = kernel_.merge_sharers(std::move(sums), [&](Kernel::State a, const Kernel::State& b) {
      for (size_t i = 0; i < a.size(); ++i) a[i] = add(a[i], b[i]);
      return a;
    });
    for (size_t layer = 0; layer < layers_.size(); ++layer) store(layer, sums);
  }

 private:
  struct Position {
    Coord at;
    Expr is_owned;
  };

  struct Step {
    Coord tap;
    Index depth;
    Coord packed;  // Its looped tap, trip, product and unrolled tap.
  };

  // Returns the team's set of weights.
  Coord locate(const Invocation& self) {
    const int64_t count = schedule_.position_blocks();
    const Share& phases = schedule_.phases;
    const Coord group = unflatten(self.workgroup, {ceil_div(count, schedule_.teams),
                                                   phases.blocks(), schedule_.channels.blocks()});
    const Index team = group[0] * schedule_.teams + self.team;
    Shape blocks;
    Shape lanes;
    Shape tile;
    for (const Share& share : schedule_.positions) {
      blocks.push_back(share.blocks());
      lanes.push_back(share.lanes);
      tile.push_back(share.tile);
    }
    const int64_t weight_lanes = schedule_.weight_lanes();
    weight_lane_ = self.lane % weight_lanes;
    channel_block_ = group[2];
    kernel_.set_sharers({schedule_.depth.lanes, schedule_.channels.lanes,
                         weight_lane_ / schedule_.channels.lanes % schedule_.depth.lanes});

    const Coord block = unflatten(clamp(team, 0, count - 1), blocks);
    const Coord lane = unflatten(self.lane / weight_lanes, lanes);
    for (int64_t i = 0; i < element_count(tile); ++i) {
      Position& position = positions_.emplace_back(Coord(), below(b_, team, count));
      const Shape item = coordinates(tile, i);
      for (size_t axis = 0; axis < tile.size(); ++axis) {
        const Share& share = schedule_.positions[axis];
        const Index offset = share.offset(lane[axis], item[axis]);
        position.at.push_back(share.origin(block[axis]) + offset);
        position.is_owned = both(position.is_owned, share.owns(b_, block[axis], offset));
      }
    }
    Coord set = unflatten(group[1] * phases.lanes + weight_lane_ / (weight_lanes / phases.lanes),
                          form_.phases());
    set.insert(set.begin(), form_.batch_stride != 0 ? block[0] : 0);
    return set;
  }

  [[nodiscard]] Index channel_offset(int64_t column) const {
    return schedule_.channels.offset(weight_lane_ % schedule_.channels.lanes, column);
  }

  [[nodiscard]] Index channel(int64_t column) const {
    return schedule_.channels.origin(channel_block_) + channel_offset(column);
  }

  [[nodiscard]] std::vector<Step> steps(const Index& outer, const Index& trip,
                                        int64_t products) const {
    Shape looped;
    Shape unrolled;
    for (size_t i = 0; i < form_.axes.size(); ++i) {
      looped.push_back(schedule_.is_unrolled(i) ? 1 : form_.axes[i].taps());
      unrolled.push_back(form_.axes[i].taps() / looped.back());
    }
    const Share& depth = schedule_.depth;
    std::vector<Step> all;
    for (int64_t product = 0; product < products; ++product) {
      const Index place = trip * depth.span() + depth.offset(kernel_.sharers().own, product);
      for (int64_t tap = 0; tap < element_count(unrolled); ++tap) {
        all.push_back({unflatten(outer, looped) + unflatten(tap, unrolled),
                       place * depth_per_product(schedule_.arithmetic, form_.input_type),
                       {outer, trip, product, tap}});
      }
    }
    return all;
  }

  // The sum for each position and column.
  std::vector<Expr> run_loops() {
    const Share& depth = schedule_.depth;
    const int64_t looped_taps = form_.taps() / schedule_.unrolled_taps(form_);
    const int64_t trips = depth.extent / depth.span();
    const Index outer(b_.counter(Stage::Enter, looped_taps));
    const Index inner(b_.counter(Stage::Step, trips));
    loops_ = looped_taps * trips > 1;
    Expr zero = is_float(form_.result_type) ? b_.real(0) : b_.integer(0);
    if (form_.result_type == DType::Int48) zero = b_.call("widen", Type::Wide, {zero});
    std::vector<Expr> states((positions_.size() + (sums_weights_ ? 1 : 0)) * columns_);
    for (Expr& state : states) state = loops_ ? b_.accumulator(zero) : zero;

    std::vector<Expr> sums = multiply(steps(outer, inner, depth.tile), states, looped_taps * trips);
    for (size_t i = 0; loops_ && i < sums.size(); ++i) sums[i] = b_.accumulate(states[i], sums[i]);
    return multiply(steps(0, trips, depth.extent % depth.span()), sums, 1);
  }

  // How many products a part may have, or 0 if they go straight to the total.
  [[nodiscard]] int64_t products_per_part() const {
    // Lavapipe keeps a loop's old sums to the end of each trip, where they would fill registers.
    if (is_float(form_.input_type)) return schedule_.simd && loops_ ? INT64_MAX : 0;
    int64_t largest = 0;
    for (const Layer& layer : layers_) largest = std::max(largest, layer.largest_product());
    if (schedule_.arithmetic == Arithmetic::Float) return kLargestBiasedSum / largest;
    return form_.result_type == DType::Int48 ? INT32_MAX / largest : 0;
  }

  // Adds the steps' products to `totals`, in code that runs `repeats` times.
  std::vector<Expr> multiply(const std::vector<Step>& steps, std::vector<Expr> totals,
                             int64_t repeats) {
    const int64_t per_part = products_per_part();
    if (is_biased()) {
      excess_ += ceil_div(std::ssize(steps), per_part) * repeats * schedule_.depth.lanes % kWrap *
                 kBiasBits;
    }
    std::vector<Sum> sums(totals.begin(), totals.end());
    const int64_t rows = std::ssize(sums) / columns_;
    std::vector<std::optional<Expr>> inputs(steps.size() * rows);
    for (int64_t first = 0; first < columns_; first += schedule_.live_channels) {
      const int64_t end = std::min(first + schedule_.live_channels, columns_);
      for (size_t i = 0; i < steps.size(); ++i) {
        for (int64_t column = first; column < end; ++column) {
          for (int64_t row = 0; row < rows; ++row) {
            std::optional<Expr>& known = inputs[i * rows + row];
            if (!known || form_.multiplier != 0) known = input(steps[i], row, column);
          }
          const Expr factor = weight(steps[i], column);
          for (int64_t row = 0; row < rows; ++row) {
            Sum& sum = sums[row * columns_ + column];
            add_product(*inputs[i * rows + row], factor, per_part, sum);
            if (sum.products == per_part || i + 1 == steps.size()) close_part(sum);
          }
        }
      }
    }
    for (size_t i = 0; i < sums.size(); ++i) totals[i] = sums[i].total;
    return totals;
  }

  [[nodiscard]] bool is_biased() const {
    return schedule_.arithmetic == Arithmetic::Float && !is_float(form_.input_type);
  }

  void add_product(Expr input, Expr weight, int64_t per_part, Sum& sum) {
    if (per_part > 0 && !sum.part) {
      sum.part = input.type() == Type::Int ? b_.integer(0) : b_.real(is_biased() ? kBias : 0);
    }
    Expr& into = sum.part ? *sum.part : sum.total;
    if (schedule_.arithmetic == Arithmetic::Dot4) {
      into = into + b_.call(schedule_.dot_instruction ? "dotPacked4x8EXT" : "dot_bytes", Type::Int,
                            {input, weight});
    } else {
      into = into.type() == Type::Int ? into + input * weight
                                      : b_.call("fma", Type::Float, {input, weight, into});
    }
    ++sum.products;
  }

  void close_part(Sum& sum) {
    if (!sum.part) return;
    Expr part = is_biased() ? from_real(*sum.part, DType::Fp32) : *sum.part;
    if (sum.total.type() == Type::Wide) part = b_.call("widen", Type::Wide, {part});
    sum = {add(sum.total, part)};
  }

  Expr add(Expr a, Expr b) {
    return a.type() == Type::Wide ? b_.call("add_wide", Type::Wide, {a, b}) : a + b;
  }

  Expr input(const Step& step, size_t row, int64_t column) {
    if (row == positions_.size()) return b_.integer(kEveryByte);
    const Index source = form_.multiplier != 0
                             ? channel(column % schedule_.channels.tile) / form_.multiplier
                             : step.depth;
    // The layer with the most need of it masks what lies past the depth.
    Layer& layer = *std::ranges::max_element(
        layers_, {}, [](const Layer& one) { return one.weight_zp().literal() != 0; });
    return layer.input(positions_[row].at, step.tap, source);
  }

  Expr weight(const Step& step, int64_t column) {
    const size_t layer = column / schedule_.channels.tile;
    if (layer == layers_.size()) return b_.integer(kEveryByte);
    column %= schedule_.channels.tile;
    if (!form_.constant)
      return layers_[layer].run_time_weight(step.tap, step.depth, channel(column));
    const int64_t run = table_shape_.back();
    Coord at = {layers_[layer].set_in_rows() / schedule_.phases.lanes, channel_block_};
    at.append_range(step.packed);
    at.append_range(Coord{column / run, weight_lane_, column % run});
    const Expr word = kernel_.lookup(tables_[layer], flatten(at, table_shape_));
    return schedule_.arithmetic == Arithmetic::Float ? to_real(word, DType::Fp32) : word;
  }

  Expr finish(size_t index, std::span<const Expr> sums, size_t row, int64_t column) {
    Layer& layer = layers_[index];
    const int64_t place = static_cast<int64_t>(index) * schedule_.channels.tile + column;
    Expr sum = sums[row * columns_ + place];
    if (sums_inputs_) sum = sum - sums[(row + 1) * columns_ - 1] * layer.weight_zp();
    if (sums_weights_) {
      const Expr weights = sums[positions_.size() * columns_ + place];
      sum = sum - (weights - layer.weight_zp() * (form_.taps() * form_.depth)) * layer.input_zp();
    }
    return layer.finish(sum, channel(column), excess_);
  }

  void store(size_t index, std::span<const Expr> sums) {
    const Share& channels = schedule_.channels;
    Layer& layer = layers_[index];
    const bool dense = layer.is_stored_densely() && fills_dense_words(form_, schedule_);
    const int64_t count = channels.run * (dense ? schedule_.positions.back().tile : 1);
    std::vector<Layer::Element> run;
    for (size_t row = 0; row < positions_.size(); ++row) {
      for (int64_t column = 0; column < channels.tile; ++column) {
        const Expr owns = channels.owns(b_, channel_block_, channel_offset(column));
        run.push_back({positions_[row].at, channel(column), finish(index, sums, row, column),
                       both(positions_[row].is_owned, owns)});
        if (std::ssize(run) == count) layer.store(std::exchange(run, {}));
      }
    }
  }

  static constexpr int64_t kWrap = int64_t{1} << 32;

  Kernel& kernel_;
  ExprBuilder& b_;
  const Contraction& form_;  // The first, for what they have in common.
  const Schedule& schedule_;
  std::vector<Layer> layers_;
  std::vector<Table> tables_;
  Shape table_shape_;
  bool sums_inputs_ = false;   // In a last column.
  bool sums_weights_ = false;  // In a last row.
  int64_t columns_ = 0;
  bool loops_ = false;
  int64_t excess_ = 0;

  std::vector<Position> positions_;
  Index weight_lane_;
  Index channel_block_;
};

}  // namespace

Launch contraction_launch(const Schedule& schedule) {
  const int64_t workgroups = ceil_div(schedule.position_blocks(), schedule.teams) *
                             schedule.phases.blocks() * schedule.channels.blocks();
  return {workgroups, schedule.teams, schedule.position_lanes() * schedule.weight_lanes(),
          schedule.simd,
          schedule.teams == 1 ? workgroups / schedule.positions.front().blocks() : 1};
}

void emit_contraction(Kernel& kernel, std::span<const Contraction> forms, const Schedule& schedule,
                      const Invocation& self) {
  ContractionTile(kernel, forms, schedule, self).emit();
}

}  // namespace tosac::plan
