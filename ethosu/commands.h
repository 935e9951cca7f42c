#pragma once

#include <cstdint>

// The numbers in a command stream of the Ethos-U55 and U65. The compiler and the simulator share
// these facts, and no code that uses them.
namespace tosac::ethosu {

inline constexpr uint16_t kHasPayload = 0x4000;       // A further word follows the command.
inline constexpr uint32_t kMaxStreamWords = 1 << 22;  // The hardware takes fewer: under 16 MiB.

// The low half of a command's first word; the high half is its parameter. Those from 0x100 on set
// the register of that name, in which M1 stands for minus one.
enum class Command : uint16_t {
  Stop = 0x0000,
  Irq = 0x0001,
  Conv = 0x0002,
  Depthwise = 0x0003,
  Pool = 0x0005,
  Elementwise = 0x0006,
  DmaStart = 0x0010,
  DmaWait = 0x0011,
  KernelWait = 0x0012,
  PmuMask = 0x0013,
  IfmPadTop = 0x0100,
  IfmPadLeft = 0x0101,
  IfmPadRight = 0x0102,
  IfmPadBottom = 0x0103,
  IfmDepthM1 = 0x0104,
  IfmPrecision = 0x0105,
  IfmUpscale = 0x0107,
  IfmZeroPoint = 0x0109,
  IfmWidth0M1 = 0x010A,
  IfmHeight0M1 = 0x010B,
  IfmHeight1M1 = 0x010C,
  IfmIbEnd = 0x010D,
  IfmRegion = 0x010F,
  OfmWidthM1 = 0x0111,
  OfmHeightM1 = 0x0112,
  OfmDepthM1 = 0x0113,
  OfmPrecision = 0x0114,
  OfmBlkWidthM1 = 0x0115,
  OfmBlkHeightM1 = 0x0116,
  OfmBlkDepthM1 = 0x0117,
  OfmZeroPoint = 0x0118,
  OfmWidth0M1 = 0x011A,
  OfmHeight0M1 = 0x011B,
  OfmHeight1M1 = 0x011C,
  OfmRegion = 0x011F,
  KernelWidthM1 = 0x0120,
  KernelHeightM1 = 0x0121,
  KernelStride = 0x0122,
  ParallelMode = 0x0123,
  AccFormat = 0x0124,
  Activation = 0x0125,
  ActivationMin = 0x0126,
  ActivationMax = 0x0127,
  WeightRegion = 0x0128,
  ScaleRegion = 0x0129,
  AbStart = 0x012D,
  Blockdep = 0x012F,
  Dma0SrcRegion = 0x0130,
  Dma0DstRegion = 0x0131,
  Dma0Size0 = 0x0132,
  Dma0Size1 = 0x0133,
  Ifm2Broadcast = 0x0180,
  Ifm2Scalar = 0x0181,
  Ifm2Precision = 0x0185,
  Ifm2ZeroPoint = 0x0189,
  Ifm2Width0M1 = 0x018A,
  Ifm2Height0M1 = 0x018B,
  Ifm2Height1M1 = 0x018C,
  Ifm2IbStart = 0x018D,
  Ifm2Region = 0x018F,
  IfmBase0 = 0x4000,
  IfmBase1 = 0x4001,
  IfmBase2 = 0x4002,
  IfmBase3 = 0x4003,
  IfmStrideX = 0x4004,
  IfmStrideY = 0x4005,
  IfmStrideC = 0x4006,
  OfmBase0 = 0x4010,
  OfmBase1 = 0x4011,
  OfmBase2 = 0x4012,
  OfmBase3 = 0x4013,
  OfmStrideX = 0x4014,
  OfmStrideY = 0x4015,
  OfmStrideC = 0x4016,
  WeightBase = 0x4020,
  WeightLength = 0x4021,
  ScaleBase = 0x4022,
  ScaleLength = 0x4023,
  OfmScale = 0x4024,
  OpaScale = 0x4025,
  OpbScale = 0x4026,
  Dma0Src = 0x4030,
  Dma0Dst = 0x4031,
  Dma0Len = 0x4032,
  Dma0Skip0 = 0x4033,
  Dma0Skip1 = 0x4034,
  Ifm2Base0 = 0x4080,
  Ifm2Base1 = 0x4081,
  Ifm2Base2 = 0x4082,
  Ifm2Base3 = 0x4083,
  Ifm2StrideX = 0x4084,
  Ifm2StrideY = 0x4085,
  Ifm2StrideC = 0x4086,
  Weight1Base = 0x4090,
  Weight1Length = 0x4091,
  Scale1Base = 0x4092,
  Scale1Length = 0x4093,
};

enum class PoolMode : uint8_t { Max, Average, ReduceSum };
enum class ElementwiseMode : uint8_t { Mul, Add, Sub, Min, Max, LeakyRelu, Abs, Clz, Shr, Shl };
enum class Rounding : uint8_t { Double, Truncate, Natural };
// How ADD and SUB scale their operands: each by 16 bits, or one by 32 bits and a shift.
enum class OperandScaling : uint8_t { Both16, First32, Second32 };

// The base addresses that a driver is given.
inline constexpr int kConstantsRegion = 0;
inline constexpr int kScratchRegion = 1;
inline constexpr int kFastScratchRegion = 2;

}  // namespace tosac::ethosu
