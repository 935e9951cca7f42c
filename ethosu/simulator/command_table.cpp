#include <algorithm>

#include "ethosu/simulator/stream.h"
#include "ethosu/simulator/u85_command_table.h"

namespace tosac::ethosu {
namespace {

template <int kBits>
constexpr Field kValue[] = {{"", 0, kBits}};

constexpr std::string_view kRoundings = "double truncate natural";
constexpr Field kSign = {"sign", 0, 1, "unsigned signed"};
constexpr Field kInputBits = {"bits", 2, 2, "8 16 32 64"};
constexpr Field kLayout = {"layout", 6, 2, "NHWC NHCWB16"};

constexpr Field kHighByte[] = {{"high", 0, 8}};
constexpr Field kShift[] = {{"shift", 0, 6}};
constexpr Field kPool[] = {{"", 0, 3, "MAX AVERAGE REDUCE_SUM"}};
constexpr Field kElementwise[] = {{"", 0, 6, "MUL ADD SUB MIN MAX LRELU ABS CLZ SHR SHL"}};
constexpr Field kUpscale[] = {{"", 0, 2, "none nearest zeros"}};
constexpr Field kAccFormat[] = {{"", 0, 2, "int32 int40 float16"}};
constexpr Field kIfm2Precision[] = {kSign, kInputBits, kLayout};
constexpr Field kIfmPrecision[] = {
    kSign,
    kInputBits,
    kLayout,
    {"scaling", 8, 2, "both16 first32 second32"},
    {"rounding", 14, 2, kRoundings},
};
constexpr Field kOfmPrecision[] = {
    kSign,
    {"bits", 1, 2, "8 16 32 64"},
    kLayout,
    {"scale", 8, 1, "per_channel global"},
    {"rounding", 14, 2, kRoundings},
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
constexpr Field kActivation[] = {
    {"function", 0, 5,
     "none ? ? tanh sigmoid ? ? ? ? ? ? ? ? ? ? ? "
     "table0 table1 table2 table3 table4 table5 table6 table7"},
    {"range", 12, 3, "ofm ? uint8 int8 ? int16"},
};
constexpr Field kDmaRegion[] = {
    {"region", 0, 3},
    {"memory", 8, 1, "external on_chip"},
    {"dimensions", 9, 2, "1 2 3"},
};
constexpr Field kBroadcast[] = {
    {"height", 0, 1}, {"width", 1, 1}, {"depth", 2, 1}, {"reversed", 6, 1}, {"scalar", 7, 1},
};

constexpr CommandInfo kCommands[] = {
    {Command::Stop, "STOP", kValue<16>},
    {Command::Irq, "IRQ", kValue<16>},
    {Command::Conv, "CONV"},
    {Command::Depthwise, "DEPTHWISE"},
    {Command::Pool, "POOL", kPool},
    {Command::Elementwise, "ELEMENTWISE", kElementwise},
    {Command::DmaStart, "DMA_START"},
    {Command::DmaWait, "DMA_WAIT", kValue<4>},
    {Command::KernelWait, "KERNEL_WAIT", kValue<2>},
    {Command::PmuMask, "PMU_MASK", kValue<1>},
    {Command::IfmPadTop, "IFM_PAD_TOP", kValue<7>},
    {Command::IfmPadLeft, "IFM_PAD_LEFT", kValue<7>},
    {Command::IfmPadRight, "IFM_PAD_RIGHT", kValue<8>},
    {Command::IfmPadBottom, "IFM_PAD_BOTTOM", kValue<8>},
    {Command::IfmDepthM1, "IFM_DEPTH_M1", kValue<16>},
    {Command::IfmPrecision, "IFM_PRECISION", kIfmPrecision},
    {Command::IfmUpscale, "IFM_UPSCALE", kUpscale},
    {Command::IfmZeroPoint, "IFM_ZERO_POINT", kValue<16>},
    {Command::IfmWidth0M1, "IFM_WIDTH0_M1", kValue<16>},
    {Command::IfmHeight0M1, "IFM_HEIGHT0_M1", kValue<16>},
    {Command::IfmHeight1M1, "IFM_HEIGHT1_M1", kValue<16>},
    {Command::IfmIbEnd, "IFM_IB_END", kValue<6>},
    {Command::IfmRegion, "IFM_REGION", kValue<3>},
    {Command::OfmWidthM1, "OFM_WIDTH_M1", kValue<16>},
    {Command::OfmHeightM1, "OFM_HEIGHT_M1", kValue<16>},
    {Command::OfmDepthM1, "OFM_DEPTH_M1", kValue<16>},
    {Command::OfmPrecision, "OFM_PRECISION", kOfmPrecision},
    {Command::OfmBlkWidthM1, "OFM_BLK_WIDTH_M1", kValue<6>},
    {Command::OfmBlkHeightM1, "OFM_BLK_HEIGHT_M1", kValue<5>},
    {Command::OfmBlkDepthM1, "OFM_BLK_DEPTH_M1", kValue<7>},
    {Command::OfmZeroPoint, "OFM_ZERO_POINT", kValue<16>},
    {Command::OfmWidth0M1, "OFM_WIDTH0_M1", kValue<16>},
    {Command::OfmHeight0M1, "OFM_HEIGHT0_M1", kValue<16>},
    {Command::OfmHeight1M1, "OFM_HEIGHT1_M1", kValue<16>},
    {Command::OfmRegion, "OFM_REGION", kValue<3>},
    {Command::KernelWidthM1, "KERNEL_WIDTH_M1", kValue<16>},
    {Command::KernelHeightM1, "KERNEL_HEIGHT_M1", kValue<16>},
    {Command::KernelStride, "KERNEL_STRIDE", kKernelStride},
    {Command::ParallelMode, "PARALLEL_MODE", kValue<1>},
    {Command::AccFormat, "ACC_FORMAT", kAccFormat},
    {Command::Activation, "ACTIVATION", kActivation},
    {Command::ActivationMin, "ACTIVATION_MIN", kValue<16>},
    {Command::ActivationMax, "ACTIVATION_MAX", kValue<16>},
    {Command::WeightRegion, "WEIGHT_REGION", kValue<3>},
    {Command::ScaleRegion, "SCALE_REGION", kValue<3>},
    {Command::AbStart, "AB_START", kValue<6>},
    {Command::Blockdep, "BLOCKDEP", kValue<2>},
    {Command::Dma0SrcRegion, "DMA0_SRC_REGION", kDmaRegion},
    {Command::Dma0DstRegion, "DMA0_DST_REGION", kDmaRegion},
    {Command::Dma0Size0, "DMA0_SIZE0", kValue<16>},
    {Command::Dma0Size1, "DMA0_SIZE1", kValue<16>},
    {Command::Ifm2Broadcast, "IFM2_BROADCAST", kBroadcast},
    {Command::Ifm2Scalar, "IFM2_SCALAR", kValue<16>},
    {Command::Ifm2Precision, "IFM2_PRECISION", kIfm2Precision},
    {Command::Ifm2ZeroPoint, "IFM2_ZERO_POINT", kValue<16>},
    {Command::Ifm2Width0M1, "IFM2_WIDTH0_M1", kValue<16>},
    {Command::Ifm2Height0M1, "IFM2_HEIGHT0_M1", kValue<16>},
    {Command::Ifm2Height1M1, "IFM2_HEIGHT1_M1", kValue<16>},
    {Command::Ifm2IbStart, "IFM2_IB_START", kValue<6>},
    {Command::Ifm2Region, "IFM2_REGION", kValue<3>},
    {Command::IfmBase0, "IFM_BASE0", kHighByte},
    {Command::IfmBase1, "IFM_BASE1", kHighByte},
    {Command::IfmBase2, "IFM_BASE2", kHighByte},
    {Command::IfmBase3, "IFM_BASE3", kHighByte},
    {Command::IfmStrideX, "IFM_STRIDE_X", kHighByte},
    {Command::IfmStrideY, "IFM_STRIDE_Y", kHighByte},
    {Command::IfmStrideC, "IFM_STRIDE_C", kHighByte},
    {Command::OfmBase0, "OFM_BASE0", kHighByte},
    {Command::OfmBase1, "OFM_BASE1", kHighByte},
    {Command::OfmBase2, "OFM_BASE2", kHighByte},
    {Command::OfmBase3, "OFM_BASE3", kHighByte},
    {Command::OfmStrideX, "OFM_STRIDE_X", kHighByte},
    {Command::OfmStrideY, "OFM_STRIDE_Y", kHighByte},
    {Command::OfmStrideC, "OFM_STRIDE_C", kHighByte},
    {Command::WeightBase, "WEIGHT_BASE", kHighByte},
    {Command::WeightLength, "WEIGHT_LENGTH"},
    {Command::ScaleBase, "SCALE_BASE", kHighByte},
    {Command::ScaleLength, "SCALE_LENGTH", {}, 0xFFFFF},
    {Command::OfmScale, "OFM_SCALE", kShift},
    {Command::OpaScale, "OPA_SCALE", kShift},
    {Command::OpbScale, "OPB_SCALE", {}, 0xFFFF},
    {Command::Dma0Src, "DMA0_SRC", kHighByte},
    {Command::Dma0Dst, "DMA0_DST", kHighByte},
    {Command::Dma0Len, "DMA0_LEN", kHighByte},
    {Command::Dma0Skip0, "DMA0_SKIP0", kHighByte},
    {Command::Dma0Skip1, "DMA0_SKIP1", kHighByte},
    {Command::Ifm2Base0, "IFM2_BASE0", kHighByte},
    {Command::Ifm2Base1, "IFM2_BASE1", kHighByte},
    {Command::Ifm2Base2, "IFM2_BASE2", kHighByte},
    {Command::Ifm2Base3, "IFM2_BASE3", kHighByte},
    {Command::Ifm2StrideX, "IFM2_STRIDE_X", kHighByte},
    {Command::Ifm2StrideY, "IFM2_STRIDE_Y", kHighByte},
    {Command::Ifm2StrideC, "IFM2_STRIDE_C", kHighByte},
    {Command::Weight1Base, "WEIGHT1_BASE", kHighByte},
    {Command::Weight1Length, "WEIGHT1_LENGTH"},
    {Command::Scale1Base, "SCALE1_BASE", kHighByte},
    {Command::Scale1Length, "SCALE1_LENGTH", {}, 0xFFFFF},
};
static_assert(std::ranges::is_sorted(kCommands, {}, &CommandInfo::command));

}  // namespace

const CommandInfo* find_command(Command command, Family family) {
  const std::span<const CommandInfo> table = family == Family::U85 ? u85_commands() : kCommands;
  const auto found = std::ranges::lower_bound(table, command, {}, &CommandInfo::command);
  return found != table.end() && found->command == command ? &*found : nullptr;
}

}  // namespace tosac::ethosu
