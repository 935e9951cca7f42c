#include "runtime/plan/weights.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <optional>
#include <span>

namespace tosac::plan {
namespace {

class Packer {
 public:
  Packer(const Contraction& form, Arithmetic arithmetic)
      : form_(form),
        arithmetic_(arithmetic),
        weights_(*form.constant),
        per_product_(depth_per_product(arithmetic, form.input_type)) {}

  WeightRows run() && {
    Shape sets = {form_.weight_batches()};
    Shape taps;
    for (const Axis& axis : form_.axes) {
      sets.push_back(std::min(axis.phases, axis.kernel + 1));
      taps.push_back(axis.taps());
    }
    const int64_t depth = ceil_div(form_.depth, per_product_);
    rows_.shape = sets;
    rows_.shape.append_range(std::array{form_.channels, form_.taps(), depth});
    rows_.words.resize(element_count(rows_.shape));
    std::span<uint32_t> rest = rows_.words;
    std::vector<std::optional<int64_t>> offsets(form_.taps());
    for (int64_t set = 0; set < element_count(sets); ++set) {
      for (size_t tap = 0; tap < offsets.size(); ++tap) {
        offsets[tap] = tap_offset(coordinates(sets, set), coordinates(taps, tap));
      }
      for (int64_t channel = 0; channel < form_.channels; ++channel) {
        sum_ = magnitude_ = 0;
        for (const std::optional<int64_t>& offset : offsets) {
          if (offset) {
            pack_tap(*offset + channel * form_.channel_stride, rest.first(depth));
          } else if (per_product_ > 1) {
            // The kernel takes the zero point from these zeros too.
            sum_ -= form_.depth * form_.zero_points->weight;
            magnitude_ += form_.depth * std::abs(form_.zero_points->weight);
          }
          rest = rest.subspan(depth);
        }
        rows_.corrections.push_back(-form_.zero_points->input * sum_);
        rows_.largest_row = std::max(rows_.largest_row, magnitude_);
      }
    }
    return std::move(rows_);
  }

 private:
  // The offset of a tap's first weight, unless this phase has no such tap.
  [[nodiscard]] std::optional<int64_t> tap_offset(const Shape& set, const Shape& tap) const {
    int64_t offset = set.front() * form_.batch_stride;
    for (size_t i = 0; i < form_.axes.size(); ++i) {
      const Axis& axis = form_.axes[i];
      const int64_t position = tap[i] * axis.phases + set[i + 1];
      if (position >= axis.kernel) return std::nullopt;
      offset += position * axis.weight_stride;
    }
    return offset;
  }

  void pack_tap(int64_t offset, std::span<uint32_t> words) {
    const DType type = weights_.type.dtype;
    const int bytes = size_bytes(type);
    const uint8_t* const data = weights_.data.data();
    const int64_t stride = form_.depth_stride;
    if (per_product_ > 1 || type == DType::Fp32) {
      auto* const packed = reinterpret_cast<uint8_t*>(words.data());
      const int64_t run = stride == 1 ? form_.depth : 1;
      for (int64_t i = 0; i < form_.depth; i += run) {
        std::memcpy(packed + i * bytes, data + (offset + i * stride) * bytes, run * bytes);
      }
    } else if (is_float(type)) {
      for (int64_t i = 0; i < form_.depth; ++i) {
        words[i] = std::bit_cast<uint32_t>(static_cast<float>(weights_.real(offset + i * stride)));
      }
    }
    if (is_float(type)) return;
    const int64_t zero_point = form_.zero_points->weight;
    for (int64_t i = 0; i < form_.depth; ++i) {
      const int64_t place = offset + i * stride;
      const int64_t weight =
          (bytes == 1 ? static_cast<int8_t>(data[place]) : weights_.integer(place)) - zero_point;
      sum_ += weight;
      magnitude_ += std::abs(weight);
      rows_.largest_weight = std::max(rows_.largest_weight, std::abs(weight));
      if (arithmetic_ == Arithmetic::Integer) words[i] = weight;
      if (arithmetic_ == Arithmetic::Float) {
        words[i] = std::bit_cast<uint32_t>(static_cast<float>(weight) / kTopByte);
      }
    }
  }

  const Contraction& form_;
  Arithmetic arithmetic_;
  const Tensor& weights_;
  int64_t per_product_;
  WeightRows rows_;
  int64_t sum_ = 0;
  int64_t magnitude_ = 0;
};

// For each word of one trip's weights, where it is among the rows of a block of channels.
struct Source {
  int64_t channel;
  int64_t depth;
  int64_t offset;
};

std::vector<Source> trip_sources(const Shape& trip, const Contraction& form,
                                 const Schedule& schedule, int64_t tap_words) {
  std::vector<Source> sources(element_count(trip));
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    const int64_t lane = i / trip[4] % trip[3];
    const int64_t run = i / (trip[4] * trip[3]);
    const int64_t column = run % trip[2] * trip[4] + i % trip[4];
    const int64_t tap = run / trip[2] % trip[1];
    const int64_t product = run / (trip[2] * trip[1]);
    const int64_t channel =
        schedule.channels.offset(lane % schedule.channels.lanes, column).constant();
    const int64_t sharer = lane / schedule.channels.lanes % schedule.depth.lanes;
    const int64_t depth = schedule.depth.offset(sharer, product).constant();
    const int64_t phase = lane / (schedule.channels.lanes * schedule.depth.lanes);
    sources[i] = {channel, depth,
                  ((phase * form.channels + channel) * form.taps() + tap) * tap_words + depth};
  }
  return sources;
}

}  // namespace

WeightRows pack_rows(const Contraction& form, Arithmetic arithmetic) {
  return Packer(form, arithmetic).run();
}

WeightTiles pack_tiles(const WeightRows& rows, const Contraction& form, const Schedule& schedule) {
  const Share& channels = schedule.channels;
  const int64_t depth = rows.shape.back();
  const int64_t taps = schedule.unrolled_taps(form);
  // A GPU's lane loads a quad of columns, and a SIMD register one column of each lane.
  const int64_t run = schedule.simd ? 1 : std::gcd<int64_t>(channels.tile, 4);
  const Shape trip = {schedule.depth.tile, taps, channels.tile / run, schedule.weight_lanes(), run};
  const Shape trips = {element_count(rows.sets()) / schedule.phases.lanes, channels.blocks(),
                       form.taps() / taps, schedule.depth.blocks()};
  const std::vector<Source> sources = trip_sources(trip, form, schedule, depth);

  WeightTiles tiles = {trips};
  tiles.shape.append_range(trip);
  tiles.words.resize(element_count(tiles.shape));
  auto next = tiles.words.begin();
  for (int64_t i = 0; i < element_count(trips); ++i) {
    const Shape at = coordinates(trips, i);
    const int64_t channel = channels.origin(at[1]).constant();
    const int64_t first = at[3] * schedule.depth.span();
    const int64_t base =
        ((at[0] * schedule.phases.lanes * form.channels + channel) * form.taps() + at[2] * taps) *
        depth;
    for (const Source& source : sources) {
      const bool exists = channel + source.channel < form.channels && first + source.depth < depth;
      *next++ = exists ? rows.words[base + first + source.offset] : 0;
    }
  }
  return tiles;
}

}  // namespace tosac::plan
