#include "ethosu/simulator/output_stage.h"

#include "ethosu/simulator/input_stage.h"
#include "ethosu/simulator/scaler.h"
#include "ethosu/simulator/weights.h"

namespace tosac::ethosu {
namespace {

int64_t low_bits(int64_t value, ElementType type) {
  const int unused = 64 - 8 * type.bytes;
  return type.is_signed ? (value << unused) >> unused : value & type.highest();
}

// Turns accumulators into the OFM's values.
class Finisher {
 public:
  static Result<Finisher> create(const Kernel& k, Machine& machine) {
    Finisher finisher(k);
    std::vector<Record> records;
    if (k.has_records()) {
      records = TRY(read_records(k, machine.memory));
    } else {
      records.assign(k.computed().depth, {0, common_scale(k, machine.accelerator)});
    }
    finisher.channels_.reserve(records.size());
    // Only the records show whether this mode is in use.
    const bool doubles_48 = k.has_records() && k.accumulator == Accumulator::Int48 &&
                            k.rounding.mode == u85::Rounding::DoubleSymmetric;
    for (const Record& record : records) {
      if (doubles_48 && record.scale.shift > k.rounding.double_bit) {
        return unsupported("the simulator has not been proved on double rounding from 48 bits");
      }
      finisher.channels_.push_back({record.bias, Scaler(record.scale, k.rounding)});
    }
    if (k.table) {
      const Bytes table = TRY(within("table", machine.memory.read(*k.table)));
      finisher.table_.assign_range(table);
    }
    return finisher;
  }

  void finish(std::span<int64_t> pixel) const {
    const int64_t zero_point = k_.ofm.zero_point;
    if (k_.activation == Activation::Tanh || k_.activation == Activation::Sigmoid) {
      for (size_t c = 0; c < pixel.size(); ++c) pixel[c] = curve(channels_[c](pixel[c]));
      return;
    }
    for (size_t c = 0; c < pixel.size(); ++c) {
      pixel[c] = std::clamp(channels_[c](pixel[c]) + zero_point, low_, high_);
    }
    if (!k_.clamps) {
      for (int64_t& value : pixel) value = low_bits(value, seen_);
    }
    if (table_.empty()) return;
    for (int64_t& value : pixel) value = look_up(value);
  }

 private:
  struct Channel {
    int64_t bias;
    Scaler scaler;

    int64_t operator()(int64_t sum) const { return scaler(sum + bias); }
  };

  explicit Finisher(const Kernel& k) : k_(k), seen_(k.forced_range.value_or(k.ofm.type)) {
    if (!k.clamps) return;
    low_ = std::clamp<int64_t>(k.activation_min, seen_.lowest(), seen_.highest());
    high_ = std::clamp<int64_t>(k.activation_max, low_, seen_.highest());
  }

  static Scale common_scale(const Kernel& k, const Accelerator& accelerator) {
    Scale scale = k.global_scale.value_or(Scale{});
    if (accelerator.is_u85()) {
      return {k.kind == KernelKind::Mul && k.ifm.type.bytes == 4 ? 1 : scale.multiplier,
              scale.shift};
    }
    // With 32 bits in or out, an elementwise operation shifts and does not multiply.
    if (k.is_elementwise() && std::max(k.ifm.type.bytes, k.ofm.type.bytes) == 4) {
      scale.multiplier = 1;
    }
    return k.kind == KernelKind::LeakyRelu ? Scale{} : scale;
  }

  // In a table of 512 pairs of a base and a slope. The result has as many bits of fraction.
  [[nodiscard]] int64_t interpolate(int64_t value, int fraction_bits) const {
    const int64_t one = int64_t{1} << fraction_bits;
    const int64_t index = value + 256 * one;
    const size_t offset = index / one * 4;
    return load<int16_t>(table_, offset) * one + load<int16_t>(table_, offset + 2) * (index % one);
  }

  // A U85's tanh takes 17 bits, and its sigmoid 18. Both look up the sigmoid less a half.
  [[nodiscard]] int64_t curve(int64_t value) const {
    const bool tanh = k_.activation == Activation::Tanh;
    const int fraction_bits = tanh ? 8 : 9;
    const int64_t limit = (256 << fraction_bits) - 1;
    const int64_t exact = interpolate(std::clamp(value, -limit, limit), fraction_bits);
    const int64_t rounded = Scaler({1, tanh ? 8 : 10}, {u85::Rounding::Symmetric})(exact);
    return std::clamp<int64_t>(rounded + (tanh ? 0 : 16384), -32767, 32767);
  }

  [[nodiscard]] int64_t look_up(int64_t value) const {
    const auto index = static_cast<size_t>(value - seen_.lowest());
    const ElementType entry = k_.ofm.type;
    if (seen_.bytes == 1) {
      if (entry.bytes == 4) return load<int32_t>(table_, index * 4);
      return low_bits(entry.bytes == 2 ? load<uint16_t>(table_, index * 2) : table_[index], entry);
    }
    const int64_t exact = interpolate(value, 7);
    return entry.bytes == 4 ? exact : std::clamp<int64_t>((exact + 64) >> 7, -32768, 32767);
  }

  const Kernel& k_;
  ElementType seen_;
  int64_t low_ = INT64_MIN;
  int64_t high_ = INT64_MAX;
  std::vector<Channel> channels_;
  std::vector<uint8_t> table_;
};

// No values, if the accumulators are reset.
Result<Plane<int64_t>> first_accumulators(const Kernel& k, Machine& machine) {
  std::optional<Plane<int64_t>> kept = std::exchange(machine.accumulators, std::nullopt);
  if (k.accumulator_input == u85::AccumulatorInput::Reset) return Plane<int64_t>{};
  if (k.accumulator_input == u85::AccumulatorInput::Ifm2 && k.ifm2) {
    return read_input<int64_t>(k, *k.ifm2, machine);
  }
  if (!kept || kept->extent != k.computed()) {
    return malformed("it keeps the accumulators, but the kernel before left none of its shape");
  }
  return std::move(*kept);
}

Result<> check_accumulators(const Kernel& k, std::span<const int64_t> sums) {
  if (k.is_elementwise() || k.is_resize()) return {};
  uint64_t excess = 0;
  for (const int64_t sum : sums) excess |= static_cast<uint64_t>(sum ^ (sum >> 63));
  int bits = k.accumulator == Accumulator::Int40 ? 40 : 32;
  if (k.accumulator == Accumulator::Int48) bits = 48;
  if (excess >> (bits - 1) == 0) return {};
  return fail(Code::Undefined, "a sum overflows the {}-bit accumulator", bits);
}

Result<> write_rearranged(const Kernel& k, const Plane<int64_t>& plane, Regions& memory) {
  const Extent& extent = plane.extent;
  const std::array sizes = {extent.height, extent.width, extent.depth};
  std::array<int64_t, 3> steps = {extent.width * extent.depth, extent.depth, 1};
  int64_t start = 0;
  if (k.reverse != u85::Reverse::None) {
    const int axis = std::to_underlying(k.reverse) - 1;
    start = (sizes[axis] - 1) * steps[axis];
    steps[axis] = -steps[axis];
  }
  const auto [outer, middle, inner] = axes_of(k.transpose);
  std::vector<int64_t> row(sizes[middle] * sizes[inner]);
  for (int64_t y = 0; y < sizes[outer]; ++y) {
    for (int64_t x = 0; x < sizes[middle]; ++x) {
      for (int64_t c = 0; c < sizes[inner]; ++c) {
        row[x * sizes[inner] + c] =
            plane.values[start + y * steps[outer] + x * steps[middle] + c * steps[inner]];
      }
    }
    TRY(within("OFM", memory.write_row(k.ofm, y, row)));
  }
  return {};
}

Result<> deliver(const Kernel& k, Plane<int64_t> plane, Machine& machine) {
  if (k.ofm.in_memory()) return write_rearranged(k, plane, machine.memory);
  if (k.ofm.storage == Storage::Chain) {
    machine.chain = {k.ofm.region, k.ofm.type, std::move(plane)};
    return {};
  }
  const Extent& extent = plane.extent;
  if (extent.height > k.block.height || extent.width > k.block.width ||
      extent.depth > k.block.depth) {
    return malformed("it leaves more than one block in the accumulators");
  }
  machine.accumulators = std::move(plane);
  return {};
}

}  // namespace

Result<> produce_output(const Kernel& k, Machine& machine, const PixelFunction& compute,
                        int64_t reset) {
  const Extent extent = k.computed();
  const Plane<int64_t> first = TRY(first_accumulators(k, machine));
  const Finisher finisher = TRY(Finisher::create(k, machine));
  machine.chain.reset();  // The inputs have been read.
  const bool by_rows = is_written_by_rows(k);
  const int64_t row_size = extent.width * extent.depth;
  std::vector<int64_t> values(by_rows ? row_size : extent.elements());
  for (int64_t y = 0; y < extent.height; ++y) {
    const std::span row = std::span(values).subspan(by_rows ? 0 : y * row_size, row_size);
    if (first.values.empty()) {
      std::ranges::fill(row, reset);
    } else {
      std::copy_n(first.pixel(y, 0), row_size, row.begin());
    }
    for (int64_t x = 0; x < extent.width; ++x) {
      const std::span pixel = row.subspan(x * extent.depth, extent.depth);
      compute(y, x, pixel);
      TRY(check_accumulators(k, pixel));
      if (k.ofm.storage != Storage::None) finisher.finish(pixel);
    }
    if (by_rows) TRY(within("OFM", machine.memory.write_row(k.ofm, y, row)));
  }
  machine.condition.reset();
  if (k.ofm.in_memory() && extent.elements() == 1) machine.condition = (values[0] & 1) != 0;
  return by_rows ? Result<>() : deliver(k, {extent, std::move(values)}, machine);
}

}  // namespace tosac::ethosu
