#pragma once

#include <cstdint>

// The numbers in a command stream of the Ethos-U85. Its words have the form of commands.h's, but
// numbers and fields that look alike may mean something else.
namespace tosac::ethosu::u85 {

enum class Command : uint16_t {
  Stop = 0x0000,
  Irq = 0x0001,
  Conv = 0x0002,
  Depthwise = 0x0003,
  Pool = 0x0005,
  Elementwise = 0x0006,
  Resize = 0x0007,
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
  IfmBroadcast = 0x0108,
  IfmZeroPoint = 0x0109,
  IfmWidth0M1 = 0x010A,
  IfmHeight0M1 = 0x010B,
  IfmHeight1M1 = 0x010C,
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
  AccFormat = 0x0124,
  Activation = 0x0125,
  ActivationMin = 0x0126,
  ActivationMax = 0x0127,
  WeightRegion = 0x0128,
  ScaleRegion = 0x0129,
  ResizeXScaleNM1 = 0x012A,
  ResizeYScaleNM1 = 0x012B,
  ResizeXOffset = 0x012C,
  ResizeYOffset = 0x012D,
  WeightFormat = 0x012E,
  Blockdep = 0x012F,
  Dma0SrcRegion = 0x0130,
  Dma0DstRegion = 0x0131,
  Dma0Size0 = 0x0132,
  Dma0Size1 = 0x0133,
  Dma0IdxRegion = 0x0134,
  Ifm2Broadcast = 0x0180,
  Ifm2Precision = 0x0185,
  Ifm2ZeroPoint = 0x0189,
  Ifm2Width0M1 = 0x018A,
  Ifm2Height0M1 = 0x018B,
  Ifm2Height1M1 = 0x018C,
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
  IfmScale = 0x4025,
  Ifm2Scale = 0x4026,
  OpScalar = 0x4027,
  Dma0Src = 0x4030,
  Dma0Dst = 0x4031,
  Dma0Len = 0x4032,
  Dma0SrcStride0 = 0x4033,
  Dma0SrcStride1 = 0x4034,
  Dma0DstStride0 = 0x4035,
  Dma0DstStride1 = 0x4036,
  Dma0Idx = 0x4037,
  Dma0IdxMax = 0x4038,
  Dma0IdxSkip1 = 0x4039,
  Ifm2Base0 = 0x4080,
  Ifm2Base1 = 0x4081,
  Ifm2Base2 = 0x4082,
  Ifm2Base3 = 0x4083,
  Ifm2StrideX = 0x4084,
  Ifm2StrideY = 0x4085,
  Ifm2StrideC = 0x4086,
  Weight1Base = 0x4090,
  Weight1Length = 0x4091,
  Weight2Base = 0x4092,
  Weight2Length = 0x4093,
  Weight3Base = 0x4094,
  Weight3Length = 0x4095,
  ResizeX = 0x4096,
  ResizeY = 0x4097,
  Branch = 0x4100,
};

enum class PoolMode : uint8_t { Max, Average, ReduceSum, Sum, None, Min, ArgmaxX, ArgmaxY };
enum class ResizeMode : uint8_t { Bilinear, Replicate, Nearest };
enum class ElementwiseMode : uint8_t {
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
  Equal = 16,
  NotEqual,
  GreaterEqual,
  Greater,
  And = 33,
  Or,
  Xor,
  Not,
  AndNot = 42,
};

// An input's scale has only the first two.
enum class Rounding : uint8_t {
  DoubleSymmetric,
  Natural,
  DoubleAsymmetric,
  Symmetric,
  TowardZero,
  TowardLower,
};

enum class Storage : uint8_t { Tiles2x2, Tiles3x1, Chained, None };
// The output's axes in memory, outermost first, as axes of what the operation computes.
enum class Transpose : uint8_t { Hwc, Whc, Hcw, Wch, Chw = 6, Cwh };
enum class Reverse : uint8_t { None, Height, Width, Channels };
enum class AccumulatorInput : uint8_t { Reset, Keep, Ifm2 };

// A table's index, then its entries.
enum class Table : uint8_t {
  None,
  Uint8ToUint8,
  Int8ToInt8 = 4,
  Int8ToInt16,
  Int8ToInt32 = 7,
  Int16ToInt16,
  Int16ToInt32,
  Tanh,
  Sigmoid,
};

// The bits of IFM_BROADCAST and IFM2_BROADCAST.
inline constexpr int kBroadcastHeight = 1;
inline constexpr int kBroadcastWidth = 2;
inline constexpr int kBroadcastChannels = 4;
inline constexpr int kBroadcastScalar = 8;

}  // namespace tosac::ethosu::u85
