#include <algorithm>
#include <optional>

#include "base/sizes.h"
#include "runtime/plan/tiles.h"
#include "runtime/plan/weights.h"

namespace tosac::plan {
namespace {

Coord operator+(Coord a, const Coord& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

class ContractionTile {
 public:
  ContractionTile(Kernel& kernel, const Contraction& form, const Schedule& schedule)
      : kernel_(kernel),
        b_(kernel.builder()),
        form_(form),
        schedule_(schedule),
        tiling_(form, schedule),
        input_type_(kernel.graph().type(form.input).dtype),
        result_type_(kernel.graph().type(form.result).dtype) {}

  void emit(const Invocation& self) {
    locate(self);
    if (form_.constant_weights) {
      packed_ = pack_weights(kernel_.graph(), form_, schedule_);
      table_ = kernel_.add_table(packed_->words);
    }
    const std::vector<Expr> sums = run_loops();
    const size_t pixels_per_row = schedule_.tile.back();
    const bool dense = kernel_.target().type.shape.back() == form_.channels &&
                       fills_dense_words(form_, schedule_, kernel_.target().type.dtype);
    for (size_t pixel = 0; pixel < positions_.size(); pixel += dense ? pixels_per_row : 1) {
      store_run(sums, pixel, dense ? pixels_per_row : 1);
    }
  }

 private:
  void locate(const Invocation& self) {
    const int64_t tiles = element_count(tiling_.tiles);
    const int64_t blocks = element_count(tiling_.blocks);
    const int64_t lanes = schedule_.workgroup_size;
    Coord place;  // Batch of weights, tile, block.
    if (schedule_.shared_weights) {
      place = unflatten(self.workgroup, {tiling_.weight_batches, ceil_div(tiles, lanes), blocks});
      const Index tile = place[1] * lanes + self.lane;
      active_ = below(b_, tile, tiles);
      place[1] = clamp(tile, 0, tiles - 1);
    } else {
      const Shape items = {tiling_.weight_batches, tiles, blocks};
      const Index item = self.workgroup * lanes + self.lane;
      active_ = below(b_, item, element_count(items));
      place = unflatten(clamp(item, 0, element_count(items) - 1), items);
    }
    const Coord tile = unflatten(place[1], tiling_.tiles);
    weight_batch_ = place[0];
    batch_ = place[0] + tile[0];
    block_ = unflatten(place[2], tiling_.blocks);
    first_channel_ = block_.back() * schedule_.tile_channels;
    Coord origin;
    for (size_t i = 0; i < form_.axes.size(); ++i)
      origin.push_back(tile[i + 1] * schedule_.tile[i]);
    for (int64_t i = 0; i < element_count(schedule_.tile); ++i) {
      positions_.push_back(origin + unflatten(i, schedule_.tile));
    }
  }

  // Dot4 multiplies by raw weights, so their zero point needs the sum of the inputs too.
  [[nodiscard]] int64_t unsubtracted_weight_zp() const {
    if (schedule_.arithmetic != Arithmetic::Dot4) return 0;
    return kernel_.graph().constant(form_.weight_zp).integer(0);
  }

  [[nodiscard]] int64_t columns() const {
    return schedule_.tile_channels + (unsubtracted_weight_zp() != 0 ? 1 : 0);
  }

  Expr zero() {
    if (schedule_.arithmetic == Arithmetic::Float) return b_.real(0);
    return result_type_ == DType::Int48 ? b_.call("widen", Type::Wide, {b_.integer(0)})
                                        : b_.integer(0);
  }

  // The sum for each position and column.
  std::vector<Expr> run_loops() {
    const Index outer(b_.counter(Stage::Enter, element_count(tiling_.looped_taps)));
    const Index inner(b_.counter(Stage::Step, tiling_.depth_trips));
    const bool loops = !outer.is_constant() || !inner.is_constant();
    std::vector<Expr> states(positions_.size() * columns());
    for (Expr& state : states) state = loops ? b_.accumulator(zero()) : zero();

    std::vector<Step> steps;
    for (int64_t product = 0; product < schedule_.products_per_step(); ++product) {
      for (int64_t unrolled = 0; unrolled < element_count(tiling_.unrolled_taps); ++unrolled) {
        steps.push_back(
            {.tap =
                 unflatten(outer, tiling_.looped_taps) + unflatten(unrolled, tiling_.unrolled_taps),
             .depth = inner * schedule_.depth_step + product * schedule_.depth_per_product(),
             .packed = {outer, inner, unrolled, product}});
      }
    }
    // Loads come first, so that nothing separates the multiplications.
    if (form_.multiplier == 0) {
      for (Step& step : steps) load_inputs(step, step.depth);
    }
    std::vector<Expr> sums = states;
    for (int64_t first = 0; first < columns(); first += schedule_.live_channels) {
      for (Step& step : steps) {
        for (int64_t column = first; column < std::min(first + schedule_.live_channels, columns());
             ++column) {
          add_products(step, column, sums);
        }
      }
    }
    for (size_t i = 0; loops && i < sums.size(); ++i) sums[i] = b_.accumulate(states[i], sums[i]);
    return sums;
  }

  struct Step {
    Coord tap;
    Index depth;
    Coord packed;  // Its place in a block of PackedWeights.
    std::vector<Expr> inputs;
  };

  void load_inputs(Step& step, const Index& channel) {
    step.inputs.clear();
    for (const Coord& position : positions_)
      step.inputs.push_back(input(position, step.tap, channel));
  }

  void add_products(Step& step, int64_t column, std::vector<Expr>& sums) {
    if (form_.multiplier != 0) load_inputs(step, (first_channel_ + column) / form_.multiplier);
    const Expr factor = weight(step, column);
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      Expr& sum = sums[i * columns() + column];
      sum = multiply_add(step.inputs[i], factor, sum);
    }
  }

  Expr multiply_add(Expr input, Expr weight, Expr sum) {
    if (schedule_.arithmetic == Arithmetic::Dot4) {
      return sum + b_.call(schedule_.dot_instruction ? "dotPacked4x8EXT" : "dot_bytes", Type::Int,
                           {input, weight});
    }
    if (sum.type() == Type::Float) return b_.call("fma", Type::Float, {input, weight, sum});
    if (sum.type() == Type::Int) return sum + input * weight;
    return b_.call("add_wide", Type::Wide, {sum, b_.call("widen", Type::Wide, {input * weight})});
  }

  // An element as a factor of the schedule's arithmetic.
  Expr factor_of(Expr element, DType type) {
    if (is_float(type)) return to_real(element, type);
    const bool converts = schedule_.arithmetic == Arithmetic::Float;
    return converts ? b_.call("float", Type::Float, {element}) : element;
  }

  [[nodiscard]] Index kernel_position(const Coord& tap, size_t axis) const {
    return tap[axis] * form_.axes[axis].phases + block_[axis];
  }

  Expr input(const Coord& position, const Coord& tap, const Index& channel) {
    Coord at = {batch_};
    Expr is_inside = b_.boolean(true);
    for (size_t i = 0; i < form_.axes.size(); ++i) {
      const Axis& axis = form_.axes[i];
      const Index source = axis.input(position[i], tap[i]);
      is_inside = both(is_inside, both(inside(b_, source, axis.input_size),
                                       below(b_, kernel_position(tap, i), axis.kernel)));
      at.push_back(clamp(source, 0, axis.input_size - 1));
    }
    at.push_back(channel);
    const Expr zero_point = is_float(input_type_) ? b_.integer(0) : kernel_.scalar(form_.input_zp);
    if (schedule_.arithmetic == Arithmetic::Dot4) {
      // The input is padded to whole words, and the weights of the padding are 0.
      std::vector<Expr> bytes;
      for (int lane = 0; lane < 4; ++lane) {
        at.back() = channel + lane;
        bytes.push_back(kernel_.value(form_.input, at));
      }
      return select(is_inside, pack(bytes, DType::Int8), (zero_point & 0xFF) * 0x01010101);
    }
    Expr element = kernel_.value(form_.input, at);
    if (element.fn() == Fn::Field && element.arg(2).literal() == 8 && input_type_ == DType::Int8) {
      // Choosing between whole words serves four channels at once.
      element = field(select(is_inside, element.arg(0), (zero_point & 0xFF) * 0x01010101),
                      element.arg(1), 8);
    } else {
      element = select(is_inside, element, zero_point);
    }
    return factor_of(packed_ ? element : element - zero_point, input_type_);
  }

  // The coordinates of this invocation's block in PackedWeights.
  [[nodiscard]] Coord packed_block() const {
    Coord at = {weight_batch_};
    for (const Index& index : block_) at.push_back(clamp(index, 0, packed_->shape[at.size()] - 1));
    return at;
  }

  Expr weight(const Step& step, int64_t column) {
    if (column == schedule_.tile_channels) {
      const int64_t whole = form_.depth / 4 * 4;
      const int64_t ones = 0x01010101;
      return select(below(b_, step.depth, whole), ones, ones >> (32 - 8 * (form_.depth - whole)));
    }
    if (packed_) {
      Coord at = packed_block();
      at.insert(at.end(), step.packed.begin(), step.packed.end());
      at.emplace_back(column);
      const Expr word = kernel_.lookup(table_, flatten(at, packed_->shape));
      return schedule_.arithmetic == Arithmetic::Float ? to_real(word, DType::Fp32) : word;
    }
    Index offset = weight_batch_ * form_.batch_stride + step.depth * form_.depth_stride +
                   (first_channel_ + column) * form_.channel_stride;
    for (size_t i = 0; i < form_.axes.size(); ++i) {
      const Axis& axis = form_.axes[i];
      offset =
          offset + clamp(kernel_position(step.tap, i), 0, axis.kernel - 1) * axis.weight_stride;
    }
    const TensorType& type = kernel_.graph().type(form_.weight);
    const Expr element = kernel_.value(form_.weight, unflatten(offset, type.shape));
    return factor_of(is_float(type.dtype) ? element : element - kernel_.scalar(form_.weight_zp),
                     type.dtype);
  }

  // The part of an int32 result that is the same at every position.
  Expr channel_offset(int64_t column, Expr bias) {
    if (!packed_) return bias;
    Coord at = packed_block();
    at.emplace_back(column);
    Shape shape(packed_->shape.begin(), packed_->shape.begin() + std::ssize(at));
    shape.back() = schedule_.tile_channels;
    return bias + kernel_.lookup(packed_->corrections, flatten(at, shape));
  }

  Expr finish(std::span<const Expr> sums, int64_t column) {
    std::optional<Expr> bias;
    if (form_.bias.valid()) {
      const bool shared = kernel_.graph().type(form_.bias).shape[0] == 1;
      bias = kernel_.value(form_.bias, {shared ? Index(0) : first_channel_ + column});
    }
    Expr sum = sums[column];
    if (is_float(result_type_)) {
      return from_real(bias ? sum + to_real(*bias, result_type_) : sum, result_type_);
    }
    if (result_type_ == DType::Int48)
      return bias ? b_.call("add_wide", Type::Wide, {sum, *bias}) : sum;
    if (sum.type() == Type::Float) sum = b_.call("to_int_whole", Type::Int, {sum});
    if (const int64_t zero_point = unsubtracted_weight_zp()) sum = sum - sums.back() * zero_point;
    return sum + channel_offset(column, bias.value_or(b_.integer(0)));
  }

  // Runs the epilogue on positions that are consecutive in the target, and stores them.
  void store_run(std::span<const Expr> sums, size_t first_pixel, size_t count) {
    std::vector<Expr> elements;
    std::vector<Expr> conditions;
    std::optional<Index> offset;
    for (size_t pixel = first_pixel; pixel < first_pixel + count; ++pixel) {
      Coord at = {batch_};
      Expr exists = active_;
      for (size_t i = 0; i < form_.axes.size(); ++i) {
        at.push_back(form_.axes[i].output(positions_[pixel][i], block_[i]));
        exists = both(exists, inside(b_, at.back(), form_.axes[i].output_size));
      }
      at.push_back(first_channel_);
      if (!offset) offset = flatten(at, kernel_.target().type.shape);
      for (int64_t column = 0; column < schedule_.tile_channels; ++column) {
        at.back() = first_channel_ + column;
        kernel_.define(form_.result, at,
                       finish(sums.subspan(pixel * columns(), columns()), column));
        elements.push_back(kernel_.value(kernel_.task().result, at));
        conditions.push_back(both(exists, below(b_, at.back(), form_.channels)));
      }
    }
    kernel_.store(*offset, elements, conditions);
  }

  Kernel& kernel_;
  ExprBuilder& b_;
  const Contraction& form_;
  const Schedule& schedule_;
  Tiling tiling_;
  DType input_type_;
  DType result_type_;
  std::optional<PackedWeights> packed_;
  Table table_;

  Expr active_;
  Index batch_;
  Index weight_batch_;
  Coord block_;  // The phase along each axis, then the block of channels.
  Index first_channel_;
  std::vector<Coord> positions_;
};

}  // namespace

Launch contraction_launch(const Contraction& form, const Schedule& schedule) {
  const Tiling tiling(form, schedule);
  const int64_t tiles = element_count(tiling.tiles);
  const int64_t blocks = tiling.weight_batches * element_count(tiling.blocks);
  const int size = schedule.workgroup_size;
  return {schedule.shared_weights ? ceil_div(tiles, size) * blocks : ceil_div(tiles * blocks, size),
          size};
}

void emit_contraction(Kernel& kernel, const Contraction& form, const Schedule& schedule,
                      const Invocation& self) {
  ContractionTile(kernel, form, schedule).emit(self);
}

}  // namespace tosac::plan
