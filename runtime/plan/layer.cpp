#include "runtime/plan/layer.h"

#include <algorithm>
#include <utility>

namespace tosac::plan {

Layer::Layer(Kernel& kernel, const Contraction& form, Arithmetic arithmetic, const Target& target,
             Coord set)
    : kernel_(kernel),
      b_(kernel.builder()),
      form_(form),
      arithmetic_(arithmetic),
      per_product_(depth_per_product(arithmetic, form.input_type)),
      target_(target),
      set_(std::move(set)) {
  if (form.constant) rows_ = pack_rows(form, arithmetic);
}

WeightRows Layer::take_rows() { return {rows_->shape, std::exchange(rows_->words, {})}; }

Index Layer::set_in_rows() const {
  Coord at = set_;
  for (size_t i = 0; i < at.size(); ++i) at[i] = clamp(at[i], 0, rows_->shape[i] - 1);
  return flatten(at, rows_->sets());
}

int64_t Layer::largest_product() const {
  const int64_t half = int64_t{1} << (info(form_.input_type).bits - 1);
  if (rows_) return half * std::max<int64_t>(rows_->largest_weight, 1);
  // Only int8 has zero points.
  const auto centred = [&](ValueId value) {
    const DType type = kernel_.graph().type(value).dtype;
    return type == DType::Int16 ? 32768 : 255;
  };
  return int64_t{centred(form_.input)} * centred(form_.weight);
}

Expr Layer::input_zp() const {
  return is_float(form_.input_type) ? b_.integer(0) : kernel_.scalar(form_.input_zp);
}

Expr Layer::weight_zp() const {
  if (form_.constant) return b_.integer(form_.zero_points->weight);
  return is_float(form_.input_type) ? b_.integer(0) : kernel_.scalar(form_.weight_zp);
}

Coord Layer::in_tensor(const Coord& position, ValueId own, const Index& channel,
                       ValueId reshaped) const {
  const auto rows = [&](ValueId value) {
    const Shape& shape = kernel_.graph().type(value).shape;
    return Shape(shape.begin(), shape.end() - 1);
  };
  Coord at = position;
  if (form_.flat || (own != reshaped && rows(own) != rows(reshaped))) {
    at = unflatten(form_.flat ? position[1] : flatten(position, rows(own)), rows(reshaped));
  }
  at.push_back(channel);
  return at;
}

Index Layer::kernel_position(const Coord& tap, size_t axis) const {
  return tap[axis] * form_.axes[axis].phases + set_[axis + 1];
}

Expr Layer::number(Expr element, DType type) {
  if (is_float(type)) return to_real(element, type);
  return arithmetic_ == Arithmetic::Float ? b_.call("float", Type::Float, {element}) : element;
}

Expr Layer::mask_past_depth(Expr word, const Index& depth) {
  const int64_t extra = form_.depth % per_product_;
  if (extra == 0) return word;
  const int64_t mask = (int64_t{1} << (extra * 32 / per_product_)) - 1;
  return word & select(below(b_, depth, form_.depth - extra), -1, mask);
}

Expr Layer::input(const Coord& position, const Coord& tap, const Index& channel) {
  Coord source = {clamp(position[0], 0, form_.batches - 1)};
  Expr is_inside = b_.boolean(true);
  for (size_t i = 0; i < form_.axes.size(); ++i) {
    const Axis& axis = form_.axes[i];
    const Index place = axis.input(position[i + 1], tap[i]);
    is_inside = both(is_inside, both(inside(b_, place, axis.input_size),
                                     below(b_, kernel_position(tap, i), axis.kernel)));
    source.push_back(clamp(place, 0, axis.input_size - 1));
  }
  const auto read = [&](int64_t next) {
    return kernel_.value(form_.input, in_tensor(source, form_.input, channel + next, form_.input));
  };
  const Expr padding_word = (input_zp() & 0xFF) * kEveryByte;
  if (per_product_ > 1) {
    std::vector<Expr> elements(per_product_);
    for (int64_t i = 0; i < per_product_; ++i) elements[i] = read(i);
    const Expr word = select(is_inside, pack(elements, form_.input_type), padding_word);
    // A weight of 0 cancels whatever integer lies past the depth.
    const bool cancels = !is_float(form_.input_type) && weight_zp().literal() == 0;
    return cancels ? word : mask_past_depth(word, channel);
  }
  Expr element = read(0);
  const bool in_word =
      element.fn() == Fn::Field && element.arg(2).literal() == 8 && form_.input_type == DType::Int8;
  // Choosing between whole words serves four channels at once.
  const Expr word = in_word ? select(is_inside, element.arg(0), padding_word)
                            : select(is_inside, element, input_zp());
  const Expr first_bit = in_word ? element.arg(1) : b_.integer(0);
  if (rows_ && arithmetic_ == Arithmetic::Float && form_.input_type == DType::Int8) {
    // One shuffle of bytes, where extending the sign takes two shifts.
    return number((word << (b_.integer(24) - first_bit)) & 0xFF000000, DType::Int32);
  }
  element = in_word ? field(word, first_bit, 8) : word;
  return number(rows_ ? element : element - input_zp(), form_.input_type);
}

Expr Layer::run_time_weight(const Coord& tap, const Index& depth, const Index& channel) {
  const TensorType& type = kernel_.graph().type(form_.weight);
  Index offset = set_[0] * form_.batch_stride + channel * form_.channel_stride;
  for (size_t i = 0; i < form_.axes.size(); ++i) {
    const Axis& axis = form_.axes[i];
    offset = offset + clamp(kernel_position(tap, i), 0, axis.kernel - 1) * axis.weight_stride;
  }
  std::vector<Expr> elements(per_product_);
  for (int64_t i = 0; i < per_product_; ++i) {
    const Index place = offset + (depth + i) * form_.depth_stride;
    elements[i] = kernel_.value(form_.weight, unflatten(place, type.shape));
  }
  if (per_product_ > 1) return mask_past_depth(pack(elements, form_.input_type), depth);
  if (is_float(type.dtype)) return number(elements[0], type.dtype);
  return number(select(below(b_, depth, form_.depth), elements[0] - weight_zp(), 0), type.dtype);
}

void Layer::fold_offsets(int64_t excess) {
  const Graph& graph = kernel_.graph();
  offsets_ = rows_ ? rows_->corrections : std::vector<int64_t>(form_.channels);
  std::vector<int64_t> biases = {0};
  if (form_.bias.valid() && graph.is_constant(form_.bias)) {
    biases = graph.constant(form_.bias).integers();
  }
  // Rows are padded to whole quads, so that a lane's channels start one.
  const int64_t padded = round_up(form_.channels, 4);
  std::vector<int64_t> folded(offsets_.size() / form_.channels * padded);
  for (size_t i = 0; i < folded.size(); ++i) {
    const int64_t channel = std::min<int64_t>(i % padded, form_.channels - 1);
    const int64_t offset = offsets_[i / padded * form_.channels + channel];
    folded[i] = static_cast<int32_t>(offset + biases[channel % biases.size()] - excess);
  }
  offsets_ = std::move(folded);
  const auto [least, most] = std::ranges::minmax(biases);
  // A channel past the last has raw weights of 0, and may get another channel's offset.
  int64_t weights = form_.taps() * form_.depth * 255;
  if (rows_) {
    const int64_t zero_point = per_product_ > 1 ? std::abs(form_.zero_points->weight) : 0;
    weights = std::max(rows_->largest_row, form_.taps() * form_.depth * zero_point);
  }
  largest_result_ = std::max(-least, most) + 256 * weights;
}

Expr Layer::finish(Expr sum, const Index& channel, int64_t excess) {
  const Graph& graph = kernel_.graph();
  const DType type = form_.result_type;
  const auto bias = [&] {
    return kernel_.value(form_.bias, {graph.type(form_.bias).shape[0] == 1 ? Index(0) : channel});
  };
  if (is_float(type))
    return from_real(form_.bias.valid() ? sum + to_real(bias(), type) : sum, type);
  if (type == DType::Int48) {
    return form_.bias.valid() ? b_.call("add_wide", Type::Wide, {sum, bias()}) : sum;
  }
  if (offsets_.empty()) fold_offsets(excess);
  const Index place = (rows_ ? set_in_rows() : 0) * round_up(form_.channels, 4) + channel;
  auto [offset, added] = offset_at_.try_emplace(place.expr(b_).id);
  if (added) offset->second = kernel_.lookup(offsets_, place);
  sum = sum + offset->second;
  // The bounds let RESCALE use a shorter sequence.
  if (largest_result_ < INT32_MAX) sum = b_.bounded(sum, {-largest_result_, largest_result_});
  return form_.bias.valid() && !graph.is_constant(form_.bias) ? sum + bias() : sum;
}

bool Layer::is_stored_densely() const {
  // Another input of a CONCAT may lie between any two of its positions.
  return !target_.home.is_part && kernel_.layout(target_.home).shape.back() == form_.channels;
}

void Layer::store(std::span<const Element> elements) {
  std::vector<Expr> values;
  std::vector<Expr> conditions;
  Index offset;
  for (const Element& element : elements) {
    Coord position = element.position;
    Expr exists = both(element.is_owned, below(b_, element.channel, form_.channels));
    for (size_t i = 0; i < form_.axes.size(); ++i) {
      position[i + 1] = form_.axes[i].output(position[i + 1], set_[i + 1]);
      exists = both(exists, inside(b_, position[i + 1], form_.axes[i].output_size));
    }
    const Coord at = in_tensor(position, form_.result, element.channel, target_.value);
    if (values.empty()) offset = flatten(at, kernel_.layout(target_.home).shape);
    kernel_.define(form_.result, element.result);
    values.push_back(kernel_.value(target_.value, at));
    conditions.push_back(exists);
  }
  kernel_.store(target_.home, offset, values, conditions);
}

}  // namespace tosac::plan
