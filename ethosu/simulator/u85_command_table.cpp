#include "ethosu/simulator/u85_command_table.h"

#include <algorithm>

#include "ethosu/u85_commands.h"

namespace tosac::ethosu {
namespace {

using enum u85::Command;

template <int kBits>
constexpr Field kValue[] = {{"", 0, kBits}};

constexpr Field kSign = {"sign", 0, 1, "unsigned signed"};
constexpr Field kLayout = {"layout", 6, 2, "NHWC NHCWB16"};
constexpr Field kStorage = {"storage", 14, 2, "tiles2x2 tiles3x1 chained none"};
constexpr Field kShift = {"shift", 0, 6};
constexpr Field kDoubleRounding = {"double_rounding", 6, 5};
constexpr Field kDmaRegion = {"region", 0, 3};
constexpr Field kDmaMemory = {"memory", 8, 1, "external on_chip"};
constexpr Field kDmaIndexed = {"indexed", 11, 1};

constexpr Field kHighByte[] = {{"high", 0, 8}};
constexpr Field kConv[] = {{"weights", 0, 1, "stream IFM2"}};
constexpr Field kPool[] = {{"", 0, 3, "MAX AVERAGE REDUCE_SUM SUM NONE MIN ARGMAX_X ARGMAX_Y"}};
constexpr Field kElementwise[] = {
    {"", 0, 6,
     "MUL ADD SUB MIN MAX LRELU ABS CLZ SHR SHL LSR DIV ? ? ? ? CMP_EQ CMP_NE CMP_GE CMP_GT "
     "? ? ? ? ? ? ? ? ? ? ? ? ? AND OR XOR NOT ? ? ? ? ? AND_NOT"},
};
constexpr Field kResize[] = {{"", 0, 2, "BILINEAR REPLICATE NEAREST"}};
constexpr Field kResizeStep[] = {{"step", 0, 4}, {"block_step", 4, 11}};
constexpr Field kBranch[] = {{"when", 0, 1, "always true"}};
constexpr Field kUpscale[] = {{"", 0, 2, "none nearest zeros"}};
constexpr Field kBroadcast[] = {
    {"height", 0, 1}, {"width", 1, 1}, {"depth", 2, 1}, {"scalar", 3, 1}};
constexpr Field kIfmPrecision[] = {kSign, {"bits", 2, 2, "8 16 32 64"}, kLayout, kStorage};
constexpr Field kOfmPrecision[] = {
    kSign,
    {"bits", 1, 2, "8 16 32 64"},
    kLayout,
    {"scale", 8, 1, "per_channel global"},
    {"reverse", 9, 2, "none H W C"},
    {"order", 11, 3, "HWC WHC HCW WCH ? ? CHW CWH"},
    kStorage,
};
constexpr Field kIfmScale[] = {kShift, kDoubleRounding, {"rounding", 13, 1, "double natural"}};
constexpr Field kOfmScale[] = {
    kShift,
    kDoubleRounding,
    {"rounding", 13, 3, "double natural double_asymmetric symmetric toward_zero down"},
};
constexpr Field kKernelStride[] = {
    {"x_m1_low", 0, 1},
    {"y_m1_low", 1, 1},
    {"order", 2, 1, "depth_first part_kernel"},
    {"dilation_x", 3, 1, "1 2"},
    {"dilation_y", 4, 1, "1 2"},
    {"subkernel", 5, 1, "8x8 4x4"},
    {"x_m1_high", 6, 1},
    {"y_m1_high", 9, 1},
};
constexpr Field kAccFormat[] = {
    {"", 0, 2, "int32 int48"},
    {"input", 4, 2, "reset keep IFM2"},
    {"output", 6, 1, "on off"},
    {"microblock", 8, 3, "1x1 1x2 1x4 2x2 2x4 4x4"},
};
constexpr Field kActivation[] = {
    {"function", 0, 5, "none u8_u8 ? ? s8_s8 s8_s16 ? s8_s32 s16_s16 s16_s32 tanh sigmoid"},
    {"table", 5, 3},
    {"clamp", 12, 1, "on off"},
};
constexpr Field kWeightFormat[] = {{"", 0, 1, "standard fast"}, {"sparse", 4, 1}};
constexpr Field kDmaSource[] = {kDmaRegion, kDmaMemory, {"dimensions", 9, 2, "1 2 3"}, kDmaIndexed};
constexpr Field kDmaDestination[] = {kDmaRegion, kDmaMemory, kDmaIndexed};

constexpr CommandInfo row(u85::Command command, std::string_view name,
                          std::span<const Field> fields = {}, uint32_t payload_mask = UINT32_MAX) {
  return {static_cast<Command>(command), name, fields, payload_mask};
}

constexpr CommandInfo kCommands[] = {
    row(Stop, "STOP", kValue<16>),
    row(Irq, "IRQ", kValue<16>),
    row(Conv, "CONV", kConv),
    row(Depthwise, "DEPTHWISE"),
    row(Pool, "POOL", kPool),
    row(Elementwise, "ELEMENTWISE", kElementwise),
    row(Resize, "RESIZE", kResize),
    row(DmaStart, "DMA_START"),
    row(DmaWait, "DMA_WAIT", kValue<2>),
    row(KernelWait, "KERNEL_WAIT", kValue<1>),
    row(PmuMask, "PMU_MASK", kValue<1>),
    row(IfmPadTop, "IFM_PAD_TOP", kValue<7>),
    row(IfmPadLeft, "IFM_PAD_LEFT", kValue<7>),
    row(IfmPadRight, "IFM_PAD_RIGHT", kValue<8>),
    row(IfmPadBottom, "IFM_PAD_BOTTOM", kValue<8>),
    row(IfmDepthM1, "IFM_DEPTH_M1", kValue<16>),
    row(IfmPrecision, "IFM_PRECISION", kIfmPrecision),
    row(IfmUpscale, "IFM_UPSCALE", kUpscale),
    row(IfmBroadcast, "IFM_BROADCAST", kBroadcast),
    row(IfmZeroPoint, "IFM_ZERO_POINT", kValue<16>),
    row(IfmWidth0M1, "IFM_WIDTH0_M1", kValue<16>),
    row(IfmHeight0M1, "IFM_HEIGHT0_M1", kValue<16>),
    row(IfmHeight1M1, "IFM_HEIGHT1_M1", kValue<16>),
    row(IfmRegion, "IFM_REGION", kValue<3>),
    row(OfmWidthM1, "OFM_WIDTH_M1", kValue<16>),
    row(OfmHeightM1, "OFM_HEIGHT_M1", kValue<16>),
    row(OfmDepthM1, "OFM_DEPTH_M1", kValue<16>),
    row(OfmPrecision, "OFM_PRECISION", kOfmPrecision),
    row(OfmBlkWidthM1, "OFM_BLK_WIDTH_M1", kValue<7>),
    row(OfmBlkHeightM1, "OFM_BLK_HEIGHT_M1", kValue<7>),
    row(OfmBlkDepthM1, "OFM_BLK_DEPTH_M1", kValue<10>),
    row(OfmZeroPoint, "OFM_ZERO_POINT", kValue<16>),
    row(OfmWidth0M1, "OFM_WIDTH0_M1", kValue<16>),
    row(OfmHeight0M1, "OFM_HEIGHT0_M1", kValue<16>),
    row(OfmHeight1M1, "OFM_HEIGHT1_M1", kValue<16>),
    row(OfmRegion, "OFM_REGION", kValue<3>),
    row(KernelWidthM1, "KERNEL_WIDTH_M1", kValue<16>),
    row(KernelHeightM1, "KERNEL_HEIGHT_M1", kValue<16>),
    row(KernelStride, "KERNEL_STRIDE", kKernelStride),
    row(AccFormat, "ACC_FORMAT", kAccFormat),
    row(Activation, "ACTIVATION", kActivation),
    row(ActivationMin, "ACTIVATION_MIN", kValue<16>),
    row(ActivationMax, "ACTIVATION_MAX", kValue<16>),
    row(WeightRegion, "WEIGHT_REGION", kValue<3>),
    row(ScaleRegion, "SCALE_REGION", kValue<3>),
    row(ResizeXScaleNM1, "RESIZE_X_SCALE_N_M1", kValue<11>),
    row(ResizeYScaleNM1, "RESIZE_Y_SCALE_N_M1", kValue<11>),
    row(ResizeXOffset, "RESIZE_X_OFFSET", kValue<12>),
    row(ResizeYOffset, "RESIZE_Y_OFFSET", kValue<12>),
    row(WeightFormat, "WEIGHT_FORMAT", kWeightFormat),
    row(Blockdep, "BLOCKDEP", kValue<3>),
    row(Dma0SrcRegion, "DMA0_SRC_REGION", kDmaSource),
    row(Dma0DstRegion, "DMA0_DST_REGION", kDmaDestination),
    row(Dma0Size0, "DMA0_SIZE0", kValue<16>),
    row(Dma0Size1, "DMA0_SIZE1", kValue<16>),
    row(Dma0IdxRegion, "DMA0_IDX_REGION", kValue<3>),
    row(Ifm2Broadcast, "IFM2_BROADCAST", kBroadcast),
    row(Ifm2Precision, "IFM2_PRECISION", kIfmPrecision),
    row(Ifm2ZeroPoint, "IFM2_ZERO_POINT", kValue<16>),
    row(Ifm2Width0M1, "IFM2_WIDTH0_M1", kValue<16>),
    row(Ifm2Height0M1, "IFM2_HEIGHT0_M1", kValue<16>),
    row(Ifm2Height1M1, "IFM2_HEIGHT1_M1", kValue<16>),
    row(Ifm2Region, "IFM2_REGION", kValue<3>),
    row(IfmBase0, "IFM_BASE0", kHighByte),
    row(IfmBase1, "IFM_BASE1", kHighByte),
    row(IfmBase2, "IFM_BASE2", kHighByte),
    row(IfmBase3, "IFM_BASE3", kHighByte),
    row(IfmStrideX, "IFM_STRIDE_X", kHighByte),
    row(IfmStrideY, "IFM_STRIDE_Y", kHighByte),
    row(IfmStrideC, "IFM_STRIDE_C", kHighByte),
    row(OfmBase0, "OFM_BASE0", kHighByte),
    row(OfmBase1, "OFM_BASE1", kHighByte),
    row(OfmBase2, "OFM_BASE2", kHighByte),
    row(OfmBase3, "OFM_BASE3", kHighByte),
    row(OfmStrideX, "OFM_STRIDE_X", kHighByte),
    row(OfmStrideY, "OFM_STRIDE_Y", kHighByte),
    row(OfmStrideC, "OFM_STRIDE_C", kHighByte),
    row(WeightBase, "WEIGHT_BASE", kHighByte),
    row(WeightLength, "WEIGHT_LENGTH"),
    row(ScaleBase, "SCALE_BASE", kHighByte),
    row(ScaleLength, "SCALE_LENGTH", {}, 0xFFFFF),
    row(OfmScale, "OFM_SCALE", kOfmScale, INT32_MAX),
    row(IfmScale, "IFM_SCALE", kIfmScale, INT32_MAX),
    row(Ifm2Scale, "IFM2_SCALE", kIfmScale, INT32_MAX),
    row(OpScalar, "OP_SCALAR"),
    row(Dma0Src, "DMA0_SRC", kHighByte),
    row(Dma0Dst, "DMA0_DST", kHighByte),
    row(Dma0Len, "DMA0_LEN", kHighByte),
    row(Dma0SrcStride0, "DMA0_SRC_STRIDE0", kHighByte),
    row(Dma0SrcStride1, "DMA0_SRC_STRIDE1", kHighByte),
    row(Dma0DstStride0, "DMA0_DST_STRIDE0", kHighByte),
    row(Dma0DstStride1, "DMA0_DST_STRIDE1", kHighByte),
    row(Dma0Idx, "DMA0_IDX", kHighByte),
    row(Dma0IdxMax, "DMA0_IDX_MAX", {}, INT32_MAX),
    row(Dma0IdxSkip1, "DMA0_IDX_SKIP1", kHighByte),
    row(Ifm2Base0, "IFM2_BASE0", kHighByte),
    row(Ifm2Base1, "IFM2_BASE1", kHighByte),
    row(Ifm2Base2, "IFM2_BASE2", kHighByte),
    row(Ifm2Base3, "IFM2_BASE3", kHighByte),
    row(Ifm2StrideX, "IFM2_STRIDE_X", kHighByte),
    row(Ifm2StrideY, "IFM2_STRIDE_Y", kHighByte),
    row(Ifm2StrideC, "IFM2_STRIDE_C", kHighByte),
    row(Weight1Base, "WEIGHT1_BASE", kHighByte),
    row(Weight1Length, "WEIGHT1_LENGTH"),
    row(Weight2Base, "WEIGHT2_BASE", kHighByte),
    row(Weight2Length, "WEIGHT2_LENGTH"),
    row(Weight3Base, "WEIGHT3_BASE", kHighByte),
    row(Weight3Length, "WEIGHT3_LENGTH"),
    row(ResizeX, "RESIZE_X", kResizeStep, 0x07FF07FF),
    row(ResizeY, "RESIZE_Y", kResizeStep, 0x07FF07FF),
    row(Branch, "BRANCH", kBranch),
};
static_assert(std::ranges::is_sorted(kCommands, {}, &CommandInfo::command));

}  // namespace

std::span<const CommandInfo> u85_commands() { return kCommands; }

}  // namespace tosac::ethosu
