#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ethosu/simulator/stream.h"

// A command stream's operations, each with what the registers say of it.
namespace tosac::ethosu {

struct Extent {
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  [[nodiscard]] int64_t elements() const { return height * width * depth; }
};

struct ElementType {
  int bytes = 1;  // 1, 2 or 4
  bool is_signed = true;

  [[nodiscard]] int64_t lowest() const { return is_signed ? -(int64_t{1} << (8 * bytes - 1)) : 0; }
  [[nodiscard]] int64_t highest() const { return lowest() + (int64_t{1} << (8 * bytes)) - 1; }
  [[nodiscard]] std::string name() const;  // "int8"
  bool operator==(const ElementType&) const = default;
};

// Tiles 0 and 2 are the upper and lower ones on the left, 1 and 3 those on the right.
struct FeatureMap {
  int region = 0;
  ElementType type;
  int32_t zero_point = 0;
  Extent extent;                      // As stored: without padding, upscaling or broadcasting.
  bool bricks = false;                // NHCWB16, else NHWC.
  std::array<int64_t, 4> bases = {};  // Zero for tiles that the extent does not reach.
  int64_t left_width = 0;
  int64_t upper_left_height = 0;
  int64_t upper_right_height = 0;
  int64_t stride_y = 0;  // In bytes. NHWC implies stride_c and NHCWB16 implies stride_x, so these
  int64_t stride_x = 0;  // two hold the step from pixel to pixel, and from 16 channels to the next
  int64_t stride_c = 0;  // 16, in either layout.

  [[nodiscard]] int64_t address(int64_t y, int64_t x, int64_t c) const {
    const bool right = x >= left_width;
    const int64_t upper_height = right ? upper_right_height : upper_left_height;
    const bool lower = y >= upper_height;
    return bases[(right ? 1 : 0) + (lower ? 2 : 0)] + (lower ? y - upper_height : y) * stride_y +
           (right ? x - left_width : x) * stride_x + c / 16 * stride_c + c % 16 * type.bytes;
  }
};

// The region that stands for a core's on-chip RAM, whose last two banks hold the tables.
inline constexpr int kOnChipRegion = 8;

struct Range {
  int region = 0;
  int64_t address = 0;
  int64_t bytes = 0;
};

// From Mul on they are elementwise, in the order of ElementwiseMode.
enum class KernelKind : uint8_t {
  Conv,
  Depthwise,
  MaxPool,
  AveragePool,
  ReduceSum,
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
};
std::string_view name_of(KernelKind kind);

enum class Upscale : uint8_t { None, Nearest, Zeros };
enum class Accumulator : uint8_t { Int32, Int40, Float16 };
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

// What one core reads. Of two cores, the first has the even output channels.
struct CoreStreams {
  Range weights;
  Range scales;
};

struct Kernel {
  KernelKind kind = KernelKind::Conv;
  FeatureMap ifm;
  FeatureMap ofm;

  // The second operand of a binary elementwise operation. Of a scalar's `ifm2`, only the type and
  // the zero point count.
  std::optional<FeatureMap> ifm2;
  std::optional<int32_t> scalar;
  bool reversed = false;  // IFM2 is the first operand.
  OperandScaling operand_scaling = OperandScaling::Both16;
  Rounding operand_rounding = Rounding::Double;
  Scale opa_scale;
  Scale opb_scale;

  Window y;
  Window x;
  Upscale upscale = Upscale::None;
  bool part_kernel = false;
  int subkernel = 8;
  int cores = 1;
  std::vector<CoreStreams> streams;  // One per core that has channels, if there are records.

  Accumulator accumulator = Accumulator::Int32;
  std::optional<Scale> global_scale;
  Rounding rounding = Rounding::Double;
  Activation activation = Activation::None;
  std::optional<ElementType> forced_range;  // The type that the activation sees, if not the OFM's.
  int32_t activation_min = 0;
  int32_t activation_max = 0;
  std::optional<Range> table;

  Extent block;
  int blockdep = 0;
  // Banks of the on-chip RAM.
  int ifm_end = 0;
  int ifm2_start = 0;  // If there is an `ifm2`.
  int accumulator_start = 0;

  [[nodiscard]] bool is_elementwise() const { return kind >= KernelKind::Mul; }
  [[nodiscard]] bool has_weights() const { return kind <= KernelKind::Depthwise; }
  // A bias and a scale per channel, from memory. A pool that has them has no weights.
  [[nodiscard]] bool has_records() const {
    return has_weights() || (kind == KernelKind::AveragePool && !global_scale && !is_padded());
  }
  [[nodiscard]] bool reads_ifm2() const { return ifm2 && !scalar; }
  [[nodiscard]] bool is_padded() const {
    return y.pad_before + y.pad_after + x.pad_before + x.pad_after > 0;
  }
};

// A linear copy. Those with strides are refused.
struct Dma {
  Range source;
  Range destination;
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
  std::variant<Kernel, Dma, KernelWait, DmaWait> action;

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
