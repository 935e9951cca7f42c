#pragma once

#include <array>
#include <cstdint>

#include "ethosu/accelerator.h"

// How much one operation computes and moves, whichever memories its operands are in. Nothing here
// allocates.
namespace tosac::ethosu::timing {

// Every size is at least 1.
struct Shape {
  int height = 1;
  int width = 1;
  int depth = 1;
};

// Modes that take the same time share a name. Those before Add use the multipliers.
enum class Unit : uint8_t {
  Convolution,
  Matmul,  // A convolution whose weights are IFM2.
  ReduceSum,
  Depthwise,
  MaxPool,
  Pool,  // Any other that keeps its channels, and so any copy.
  Add,   // Or subtract.
  Multiply,
  Divide,
  Elementwise,  // Any other of two operands.
  Unary,
  Resize,
};

struct Map {
  int element_bytes = 1;
  bool bricks = false;  // NHCWB16, else NHWC.
  bool gaps = false;    // In NHWC, the stride from pixel to pixel is not the size of a pixel.
};

struct Axis {
  int taps = 1;
  int stride = 1;
  int dilation = 1;
};

enum class WeightFormat : uint8_t { Standard, Fast };

// What one NPU_OP command does: a stripe or a slice of a layer, if the layer is cut.
struct Task {
  Unit unit = Unit::Convolution;
  Shape ofm_shape;  // As computed, before any transposition.
  Shape ifm_shape;  // As stored: without padding, upscaling or broadcasting.
  Shape ifm2_shape;
  Map ifm;
  Map ifm2;
  Map ofm;
  bool reads_ifm = true;  // A scalar is not read.
  bool reads_ifm2 = false;

  Axis y;
  Axis x;
  bool upscaled = false;  // The input is doubled in both axes on its way in.
  Shape block;
  const Microblock* microblock = nullptr;  // Needed on a U85.
  bool part_kernel = false;
  bool wide_sums = false;  // 40 or 48 bits.
  bool table = false;
  bool chained_output = false;  // It goes to the next operation and not to memory.
  // The computed axis (0, 1 or 2 for height, width or depth) along each axis of the stored output.
  std::array<uint8_t, 3> ofm_axes = {0, 1, 2};
  bool reverses_width = false;

  WeightFormat weight_format = WeightFormat::Standard;
  bool sparse = false;       // Two of every four weights are zero, and are skipped.
  int64_t weight_bytes = 0;  // Encoded, of all cores or decoders.
  int64_t record_bytes = 0;  // The biases and scales.
};

// The NPU's readers and its writer. Each can have only so many bytes on their way.
enum class Channel : uint8_t { Dma, Stream, Weights, FastWeights, Ifm, Records, Write };
inline constexpr size_t kChannels = 7;

// What moves for one operand.
struct Traffic {
  Channel channel = Channel::Ifm;
  double bytes = 0;        // With all that is fetched more than once.
  double block_bytes = 0;  // Of the first block.
  double run_bytes = 1e9;  // No burst is longer.
  double fragments = 0;    // Pieces that lie apart, and so take a beat of the bus however small.
};

struct Work {
  double macs = 0;  // Those that the result needs: none for padding.
  double blocks = 1;
  // The stages run side by side.
  double mac_cycles = 0;  // Or the weight decoder's, if it is slower.
  double output_cycles = 0;
  Traffic ifm;
  Traffic ifm2;
  Traffic ofm;
  Traffic weights;
  Traffic records;
};

Work measure(const Accelerator& npu, const Task& task);

}  // namespace tosac::ethosu::timing
