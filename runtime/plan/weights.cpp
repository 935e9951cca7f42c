#include "runtime/plan/weights.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

namespace tosac::plan {
namespace {

class Packer {
 public:
  Packer(const Graph& graph, const Contraction& form, const Schedule& schedule)
      : form_(form),
        schedule_(schedule),
        tiling_(form, schedule),
        weights_(graph.constant(form.weight)),
        integer_(!is_float(weights_.type.dtype)),
        input_zp_(integer_ ? graph.constant(form.input_zp).integer(0) : 0),
        weight_zp_(integer_ ? graph.constant(form.weight_zp).integer(0) : 0) {}

  PackedWeights run() && {
    Shape blocks = {tiling_.weight_batches};
    for (const Axis& axis : form_.axes) blocks.push_back(std::min(axis.phases, axis.kernel + 1));
    blocks.push_back(tiling_.blocks.back());
    Shape shape = blocks;
    shape.insert(shape.end(), {element_count(tiling_.looped_taps), tiling_.depth_trips,
                               element_count(tiling_.unrolled_taps), schedule_.products_per_step(),
                               schedule_.tile_channels});
    bytes_.reserve(element_count(shape) * 4);
    for (int64_t block = 0; block < element_count(blocks); ++block)
      pack_block(coordinates(blocks, block));
    const TensorType type = {DType::Int32, {element_count(shape)}};
    return {shape, {type, SharedBytes(std::move(bytes_))}, std::move(corrections_)};
  }

 private:
  // The offset of a tap's first weight, unless this phase has no such tap.
  [[nodiscard]] std::optional<int64_t> tap_offset(const Shape& block, int64_t looped,
                                                  int64_t unrolled) const {
    const Shape outer = coordinates(tiling_.looped_taps, looped);
    const Shape inner = coordinates(tiling_.unrolled_taps, unrolled);
    int64_t offset = block.front() * form_.batch_stride;
    for (size_t i = 0; i < form_.axes.size(); ++i) {
      const Axis& axis = form_.axes[i];
      const int64_t position = (outer[i] + inner[i]) * axis.phases + block[i + 1];
      if (position >= axis.kernel) return std::nullopt;
      offset += position * axis.weight_stride;
    }
    return offset;
  }

  void pack_block(const Shape& block) {
    const int64_t first_channel = block.back() * schedule_.tile_channels;
    std::vector<int64_t> sums(schedule_.tile_channels);
    std::vector<std::optional<int64_t>> taps(element_count(tiling_.unrolled_taps));
    for (int64_t looped = 0; looped < element_count(tiling_.looped_taps); ++looped) {
      for (size_t i = 0; i < taps.size(); ++i) taps[i] = tap_offset(block, looped, i);
      for (int64_t trip = 0; trip < tiling_.depth_trips; ++trip) {
        for (const auto& tap : taps) {
          for (int64_t step = 0; step < schedule_.depth_step;
               step += schedule_.depth_per_product()) {
            for (int64_t i = 0; i < schedule_.tile_channels; ++i) {
              append(bytes_,
                     word(tap, first_channel + i, trip * schedule_.depth_step + step, sums[i]));
            }
          }
        }
      }
    }
    for (const int64_t sum : sums) corrections_.push_back(-input_zp_ * sum);
  }

  // Also adds to `sum` what the kernel will, in effect, multiply by.
  uint32_t word(std::optional<int64_t> tap, int64_t channel, int64_t depth, int64_t& sum) const {
    const bool exists = tap && channel < form_.channels;
    const int64_t offset =
        tap.value_or(0) + channel * form_.channel_stride + depth * form_.depth_stride;
    if (schedule_.arithmetic == Arithmetic::Dot4) {
      uint32_t packed = 0;
      for (int64_t lane = 0; lane < std::min<int64_t>(4, form_.depth - depth); ++lane) {
        const uint8_t raw = exists ? weights_.data.data()[offset + lane * form_.depth_stride] : 0;
        packed |= uint32_t{raw} << (8 * lane);
        sum += static_cast<int8_t>(raw) - weight_zp_;
      }
      return packed;
    }
    if (!exists) return 0;
    if (!integer_) return std::bit_cast<uint32_t>(static_cast<float>(weights_.real(offset)));
    const int64_t centred = weights_.integer(offset) - weight_zp_;
    sum += centred;
    if (schedule_.arithmetic == Arithmetic::Integer) return centred;
    return std::bit_cast<uint32_t>(static_cast<float>(centred));
  }

  const Contraction& form_;
  const Schedule& schedule_;
  Tiling tiling_;
  Tensor weights_;
  bool integer_;
  int64_t input_zp_;
  int64_t weight_zp_;
  std::vector<uint8_t> bytes_;
  std::vector<int64_t> corrections_;
};

}  // namespace

PackedWeights pack_weights(const Graph& graph, const Contraction& form, const Schedule& schedule) {
  return Packer(graph, form, schedule).run();
}

int64_t largest_sum(const Graph& graph, const Contraction& form) {
  int64_t products = form.depth;
  for (const Axis& axis : form.axes) products *= axis.kernel;
  if (!form.constant_weights) return products * 255 * 255;
  const Tensor weights = graph.constant(form.weight);
  const int64_t zero_point = graph.constant(form.weight_zp).integer(0);
  std::vector<int64_t> sums(form.channels);
  for (int64_t i = 0; i < std::ssize(weights.data.view()); ++i) {
    sums[i / form.channel_stride % form.channels] +=
        std::abs(static_cast<int8_t>(weights.data.data()[i]) - zero_point);
  }
  return 128 * std::ranges::max(sums);
}

}  // namespace tosac::plan
