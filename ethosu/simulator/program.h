#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ethosu/simulator/stream.h"
#include "ethosu/u85_commands.h"

// A command stream's operations, each with what the registers say of it.
namespace tosac::ethosu {

inline constexpr int64_t kMaxRegionBytes = int64_t{1} << 31;

std::string region_name(int region);

struct Extent {
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  [[nodiscard]] int64_t elements() const { return height * width * depth; }
  bool operator==(const Extent&) const = default;
};

struct ElementType {
  int bytes = 1;  // 1, 2, 4 or, on a U85, 8, which is signed.
  bool is_signed = true;

  [[nodiscard]] int64_t highest() const {
    return INT64_MAX >> (63 - 8 * bytes + (is_signed ? 1 : 0));
  }
  [[nodiscard]] int64_t lowest() const { return is_signed ? -highest() - 1 : 0; }
  [[nodiscard]] std::string name() const;  // "int8"
  bool operator==(const ElementType&) const = default;
};

// Only a map in memory has bases, tiles and strides.
enum class Storage : uint8_t {
  Memory,
  Scalar,
  Chain,  // In the U85's chaining buffer of the number `region`.
  None,   // Not read, or not written.
};

// Tiles 0 and 2 are the upper and lower ones on the left, 1 and 3 those on the right.
struct FeatureMap {
  Storage storage = Storage::Memory;
  int32_t scalar = 0;
  int region = 0;
  ElementType type;
  int32_t zero_point = 0;
  Extent extent;                      // As stored: transposed; not padded, upscaled or broadcast.
  bool bricks = false;                // NHCWB16, else NHWC.
  std::array<int64_t, 4> bases = {};  // Zero for tiles that the extent does not reach.
  int64_t left_width = 0;
  int64_t upper_left_height = 0;
  int64_t upper_right_height = 0;
  int64_t stride_y = 0;  // In bytes. NHWC implies stride_c and NHCWB16 implies stride_x, so these
  int64_t stride_x = 0;  // two hold the step from pixel to pixel, and from 16 channels to the next
  int64_t stride_c = 0;  // 16, in either layout.

  [[nodiscard]] bool in_memory() const { return storage == Storage::Memory; }
  [[nodiscard]] int64_t address(int64_t y, int64_t x, int64_t c) const {
    const bool right = x >= left_width;
    const int64_t upper_height = right ? upper_right_height : upper_left_height;
    const bool lower = y >= upper_height;
    return bases[(right ? 1 : 0) + (lower ? 2 : 0)] + (lower ? y - upper_height : y) * stride_y +
           (right ? x - left_width : x) * stride_x + c / 16 * stride_c + c % 16 * type.bytes;
  }
};

// The region that stands for a core's on-chip RAM, whose last two banks hold the tables. On a U85
// it is the tables' own RAM.
inline constexpr int kOnChipRegion = 8;
inline constexpr int64_t kTableRamBytes = 2048;
inline int64_t first_table_address(const Accelerator& accelerator) {
  return accelerator.is_u85() ? 0 : accelerator.banks * int64_t{1024} - kTableRamBytes;
}

struct Range {
  int region = 0;
  int64_t address = 0;
  int64_t bytes = 0;
};

// Pools, resizes and elementwise operations, each in the order of their modes in a stream.
enum class KernelKind : uint8_t {
  Conv,
  Depthwise,
  MaxPool,
  AveragePool,
  ReduceSum,
  SumPool,
  NullPool,  // Adds nothing to the accumulators, and so passes on their input.
  MinPool,
  ArgmaxX,
  ArgmaxY,
  Bilinear,
  Replicate,
  Nearest,
  Mul,
  Add,
  Sub,
  Min,
  Max,
  LeakyRelu,
  Abs,
  Clz,
  Shr,
  Shl,
  Lsr,
  Div,
  Equal,
  NotEqual,
  GreaterEqual,
  Greater,
  And,
  Or,
  Xor,
  Not,
  AndNot,
};
std::string_view name_of(KernelKind kind);

enum class Upscale : uint8_t { None, Nearest, Zeros };
enum class Accumulator : uint8_t { Int32, Int40, Float16, Int48 };
enum class Activation : uint8_t { None, Tanh, Sigmoid, Table };

// One axis of a kernel's window.
struct Window {
  int span = 1;  // With dilation, as the register has it.
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  [[nodiscard]] int taps() const { return (span - 1) / dilation + 1; }
  // The length of the padded, upscaled input behind so many outputs.
  [[nodiscard]] int64_t reach(int64_t outputs) const { return (outputs - 1) * stride + span; }
};

struct Scale {
  uint32_t multiplier = 1;
  int shift = 0;
};

// The U85 has the three modes of its elders, and three more.
struct RoundingRule {
  u85::Rounding mode = u85::Rounding::DoubleSymmetric;
  int double_bit = 31;  // Where double rounding rounds first.
};

struct InputScale {
  Scale scale;
  RoundingRule rounding;
};

// Output n lies at (n * denominator + offset) / numerator of the input.
struct ResizeAxis {
  int numerator = 1;
  int denominator = 1;
  int offset = 0;
};

// What one core or one of a U85's weight decoders reads. Of two cores, the first has the even
// output channels. Decoders take channels four at a time, and the first has all the scales.
struct CoreStreams {
  Range weights;
  Range scales;
};

struct Kernel {
  KernelKind kind = KernelKind::Conv;
  FeatureMap ifm;
  FeatureMap ofm;

  // The second operand of a binary elementwise operation, a convolution's weights (a row with a
  // pixel for each output channel), or what the accumulators start from.
  std::optional<FeatureMap> ifm2;
  bool reversed = false;  // IFM2 is the first operand. This and the next four: U55 and U65.
  OperandScaling operand_scaling = OperandScaling::Both16;
  u85::Rounding operand_rounding = u85::Rounding::DoubleSymmetric;
  Scale opa_scale;
  Scale opb_scale;
  // On a U85, for IFM and IFM2 of an elementwise operation. LRELU scales negatives by the second.
  std::array<InputScale, 2> input_scales = {};

  Window y;
  Window x;
  Upscale upscale = Upscale::None;
  bool part_kernel = false;
  int subkernel = 8;
  int cores = 1;
  std::vector<CoreStreams> streams;  // One per core or decoder in use, if there are records.
  bool weights_from_ifm2 = false;
  bool fast_weights = false;    // In one stream, for the fast decoder.
  bool sparse_weights = false;  // At most two of every four input channels are not zero.
  ResizeAxis resize_y;
  ResizeAxis resize_x;

  Accumulator accumulator = Accumulator::Int32;
  // With an OFM of Storage::None, the sums stay in the accumulators for the next operation.
  u85::AccumulatorInput accumulator_input = u85::AccumulatorInput::Reset;
  std::optional<Scale> global_scale;
  RoundingRule rounding;
  Activation activation = Activation::None;
  std::optional<ElementType> forced_range;  // The type that the activation sees, if not the OFM's.
  bool clamps = true;                       // Else a result keeps its low bits.
  int32_t activation_min = 0;
  int32_t activation_max = 0;
  std::optional<Range> table;
  u85::Transpose transpose = u85::Transpose::Hwc;
  u85::Reverse reverse = u85::Reverse::None;

  Extent block;                            // Before any transposition.
  const Microblock* microblock = nullptr;  // One of the accelerator's, on a U85.
  int blockdep = 0;
  // On a U85, the earliest write that it relies on to a register of an input or OFM_PRECISION.
  std::optional<Instruction> oldest_format_write;
  // Banks of the on-chip RAM of a U55 or U65.
  int ifm_end = 0;
  int ifm2_start = 0;  // If there is an `ifm2`.
  int accumulator_start = 0;

  [[nodiscard]] bool is_elementwise() const { return kind >= KernelKind::Mul; }
  [[nodiscard]] bool is_resize() const { return kind >= KernelKind::Bilinear && !is_elementwise(); }
  [[nodiscard]] bool has_weights() const { return kind <= KernelKind::Depthwise; }
  // A bias and a scale per channel, from memory. A pool that has them has no weights.
  [[nodiscard]] bool has_records() const { return !streams.empty(); }
  [[nodiscard]] bool reads_ifm2() const { return ifm2 && ifm2->in_memory(); }
  [[nodiscard]] bool sums_channels() const {
    return kind == KernelKind::Conv || kind == KernelKind::ReduceSum;
  }
  [[nodiscard]] bool continues_chain() const {
    return ifm.storage == Storage::Chain || (ifm2 && ifm2->storage == Storage::Chain);
  }
  // A U55 or U65 divides an average by itself only with padding.
  [[nodiscard]] bool divides_average(const Accelerator& accelerator) const {
    return kind == KernelKind::AveragePool && (is_padded() || accelerator.is_u85());
  }
  // The OFM's extent before any transposition.
  [[nodiscard]] Extent computed() const;
  [[nodiscard]] bool is_padded() const {
    return y.pad_before + y.pad_after + x.pad_before + x.pad_after > 0;
  }
};

// For each axis of the OFM in memory, the axis that is computed: 0 for y, 1 for x, 2 for c.
std::array<int, 3> axes_of(u85::Transpose transpose);

// The indices are int32. A plane's follow those of the plane before, after `skip_bytes`.
struct DmaIndices {
  Range range;  // All of them.
  bool on_source = true;
  int64_t highest = 0;
  int64_t skip_bytes = 0;
};

struct DmaStrides {
  int64_t row = 0;  // At an indexed end, times the index.
  int64_t plane = 0;
};

// Copies planes of rows. Only a U85's has more than one row, or indices.
struct Dma {
  Range source;  // The first row.
  Range destination;
  int64_t rows = 1;
  int64_t planes = 1;
  DmaStrides source_strides = {};
  DmaStrides destination_strides = {};
  std::optional<DmaIndices> indices = {};

  [[nodiscard]] bool is_linear() const { return rows == 1 && planes == 1 && !indices; }
};

// The condition is the lowest bit of the last OFM, which must be a single value.
struct Branch {
  bool conditional = false;
  size_t target = 0;  // Among the program's operations; past the last is STOP.
};

// Waits until at most so many of the newest are in flight.
struct KernelWait {
  int in_flight = 0;
};
struct DmaWait {
  int in_flight = 0;
};

struct Operation {
  uint32_t word = 0;  // The position of the command that starts it.
  std::variant<Kernel, Dma, KernelWait, DmaWait, Branch> action;

  [[nodiscard]] std::string title() const;  // "CONV at word 57", for messages.
};

struct Program {
  const Accelerator* accelerator = nullptr;
  std::vector<Operation> operations;  // Those before STOP.
};

// Refuses a reserved bit or value, a stream without STOP, and an operation that needs a register
// that nothing has set. Addresses are not yet compared with the sizes of regions.
Result<Program> decode_program(const Stream& stream);
Result<Program> decode_program(Bytes payload);

}  // namespace tosac::ethosu
