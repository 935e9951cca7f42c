#include "tosa/op_table.h"

#include <algorithm>

#include "base/result.h"
#include "tosa/shape_functions.h"

namespace tosac {
namespace {

constexpr std::string_view kArgNames[] = {"A",
                                          "A_zp",
                                          "B",
                                          "B_zp",
                                          "acc_type",
                                          "axis",
                                          "bias",
                                          "border",
                                          "condition",
                                          "dilation",
                                          "domain_name",
                                          "implementation_attrs",
                                          "indices",
                                          "input",
                                          "input1",
                                          "input1_zp",
                                          "input2",
                                          "input3",
                                          "input_imag",
                                          "input_list",
                                          "input_real",
                                          "input_unsigned",
                                          "input_zp",
                                          "inverse",
                                          "kernel",
                                          "local_bound",
                                          "max_val",
                                          "min_val",
                                          "mode",
                                          "multiples",
                                          "multiplier",
                                          "name",
                                          "nan_mode",
                                          "offset",
                                          "operator_name",
                                          "out_pad",
                                          "output_unsigned",
                                          "output_zp",
                                          "pad",
                                          "pad_const",
                                          "padding",
                                          "per_channel",
                                          "perms",
                                          "round",
                                          "rounding_mode",
                                          "scale",
                                          "scale32",
                                          "shape",
                                          "shift",
                                          "size",
                                          "start",
                                          "stride",
                                          "table",
                                          "values",
                                          "values_in",
                                          "weight",
                                          "weight_zp"};
static_assert(std::size(kArgNames) == static_cast<size_t>(Arg::WeightZp) + 1);

constexpr Operand attribute(Arg arg, Kind kind, int field) {
  const int rank = kind == Kind::Ints || kind == Kind::String ? 1 : 0;
  return {arg, kind, kind == Kind::Element ? Role::In : Role::Any, rank, rank, 0, field};
}
constexpr Operand ints(Arg arg, int length, int field) {
  return {arg, Kind::Ints, Role::Any, 1, 1, length, field};
}
constexpr Operand input(Arg arg, Role role = Role::In) { return {arg, Kind::Tensor, role}; }
constexpr Operand ranked(Arg arg, int rank, Role role = Role::In) {
  return {arg, Kind::Tensor, role, rank, rank};
}
constexpr Operand with_axes(Arg arg) { return {arg, Kind::Tensor, Role::In, 1}; }
constexpr Operand parameter(Arg arg, Role role, int length = 1) {
  return {arg, Kind::Parameter, role, 1, 1, length};
}
constexpr Operand shape(Arg arg, int length = 0) {
  return {arg, Kind::Shape, Role::Any, 1, 1, length};
}

constexpr Operand kAxis = attribute(Arg::Axis, Kind::Int, 0);
constexpr Operand kInputList = {Arg::InputList, Kind::List};
constexpr Operand kInputZp = parameter(Arg::InputZp, Role::In);
constexpr Operand kWeightZp = parameter(Arg::WeightZp, Role::Weight);
constexpr Operand kOutputZp = parameter(Arg::OutputZp, Role::Out);
constexpr Operand kBias = ranked(Arg::Bias, 1, Role::Out);
constexpr Operand kName = attribute(Arg::Name, Kind::String, -1);

// clang-format off
constexpr Operand kAvgPool[] = {
    ints(Arg::Kernel, 2, 0), ints(Arg::Stride, 2, 1), ints(Arg::Pad, 4, 2),
    attribute(Arg::AccType, Kind::AccType, 3), ranked(Arg::Input, 4), kInputZp, kOutputZp};
constexpr Operand kMaxPool[] = {
    ints(Arg::Kernel, 2, 0), ints(Arg::Stride, 2, 1), ints(Arg::Pad, 4, 2),
    attribute(Arg::NanMode, Kind::NanMode, 3), ranked(Arg::Input, 4)};
constexpr Operand kConv2d[] = {
    ints(Arg::Pad, 4, 0), ints(Arg::Stride, 2, 1), ints(Arg::Dilation, 2, 2),
    attribute(Arg::AccType, Kind::AccType, 4), attribute(Arg::LocalBound, Kind::Bool, 3),
    ranked(Arg::Input, 4), ranked(Arg::Weight, 4, Role::Weight), kBias, kInputZp, kWeightZp};
constexpr Operand kConv3d[] = {
    ints(Arg::Pad, 6, 0), ints(Arg::Stride, 3, 1), ints(Arg::Dilation, 3, 2),
    attribute(Arg::AccType, Kind::AccType, 4), attribute(Arg::LocalBound, Kind::Bool, 3),
    ranked(Arg::Input, 5), ranked(Arg::Weight, 5, Role::Weight), kBias, kInputZp, kWeightZp};
constexpr Operand kTransposeConv[] = {
    ints(Arg::OutPad, 4, 0), ints(Arg::Stride, 2, 1),
    attribute(Arg::AccType, Kind::AccType, 3), attribute(Arg::LocalBound, Kind::Bool, 2),
    ranked(Arg::Input, 4), ranked(Arg::Weight, 4, Role::Weight), kBias, kInputZp, kWeightZp};
constexpr Operand kFft[] = {
    attribute(Arg::Inverse, Kind::Bool, 0), attribute(Arg::LocalBound, Kind::Bool, 1),
    ranked(Arg::InputReal, 3), ranked(Arg::InputImag, 3)};
constexpr Operand kRfft[] = {attribute(Arg::LocalBound, Kind::Bool, 0), ranked(Arg::InputReal, 3)};
constexpr Operand kMatmul[] = {
    ranked(Arg::A, 3), ranked(Arg::B, 3),
    parameter(Arg::AZp, Role::In), parameter(Arg::BZp, Role::In)};
constexpr Operand kClamp[] = {
    attribute(Arg::MinVal, Kind::Element, 0), attribute(Arg::MaxVal, Kind::Element, 1),
    attribute(Arg::NanMode, Kind::NanMode, 2), input(Arg::Input)};
constexpr Operand kActivation[] = {input(Arg::Input)};
constexpr Operand kUnary[] = {input(Arg::Input1)};
constexpr Operand kBinary[] = {input(Arg::Input1), input(Arg::Input2)};
constexpr Operand kRoundingShift[] = {
    attribute(Arg::Round, Kind::Bool, 0), input(Arg::Input1), input(Arg::Input2)};
constexpr Operand kExtremum[] = {
    attribute(Arg::NanMode, Kind::NanMode, 0), input(Arg::Input1), input(Arg::Input2)};
constexpr Operand kMul[] = {
    input(Arg::Input1), input(Arg::Input2), parameter(Arg::Shift, Role::Int8)};
constexpr Operand kTable[] = {input(Arg::Input1), parameter(Arg::Table, Role::In, 0)};
constexpr Operand kNegate[] = {input(Arg::Input1), parameter(Arg::Input1Zp, Role::In), kOutputZp};
constexpr Operand kSelect[] = {
    input(Arg::Input1, Role::Bool), input(Arg::Input2), input(Arg::Input3)};
constexpr Operand kReduce[] = {kAxis, with_axes(Arg::Input)};
constexpr Operand kReduceWithNanMode[] = {
    kAxis, attribute(Arg::NanMode, Kind::NanMode, 1), with_axes(Arg::Input)};
constexpr Operand kConcat[] = {kAxis, {Arg::Input1, Kind::List, Role::In, 1}};
constexpr Operand kPad[] = {
    with_axes(Arg::Input1), shape(Arg::Padding), parameter(Arg::PadConst, Role::In)};
constexpr Operand kReshape[] = {input(Arg::Input1), shape(Arg::Shape)};
constexpr Operand kReverse[] = {kAxis, with_axes(Arg::Input1)};
constexpr Operand kSlice[] = {with_axes(Arg::Input1), shape(Arg::Start), shape(Arg::Size)};
constexpr Operand kTile[] = {with_axes(Arg::Input1), shape(Arg::Multiples)};
constexpr Operand kTranspose[] = {ints(Arg::Perms, 0, 0), with_axes(Arg::Input1)};
constexpr Operand kGather[] = {ranked(Arg::Values, 3), ranked(Arg::Indices, 2, Role::Int32)};
constexpr Operand kScatter[] = {
    ranked(Arg::ValuesIn, 3), ranked(Arg::Indices, 2, Role::Int32), ranked(Arg::Input, 3)};
constexpr Operand kResize[] = {
    attribute(Arg::Mode, Kind::ResizeMode, 0), ranked(Arg::Input, 4),
    shape(Arg::Scale, 4), shape(Arg::Offset, 2), shape(Arg::Border, 2)};
constexpr Operand kRescale[] = {
    attribute(Arg::Scale32, Kind::Bool, 0), attribute(Arg::RoundingMode, Kind::RoundingMode, 1),
    attribute(Arg::PerChannel, Kind::Bool, 2), attribute(Arg::InputUnsigned, Kind::Bool, 3),
    attribute(Arg::OutputUnsigned, Kind::Bool, 4), input(Arg::Input),
    parameter(Arg::Multiplier, Role::Any, 0), parameter(Arg::Shift, Role::Int8, 0),
    kInputZp, kOutputZp};
constexpr Operand kCustom[] = {
    attribute(Arg::OperatorName, Kind::String, 0), attribute(Arg::DomainName, Kind::String, 1),
    attribute(Arg::ImplementationAttrs, Kind::String, 2), kInputList};
constexpr Operand kCondIf[] = {input(Arg::Condition, Role::Bool), kInputList};
constexpr Operand kWhileLoop[] = {kInputList};
constexpr Operand kVariableWrite[] = {kName, input(Arg::Input1, Role::Any)};
constexpr Operand kVariableRead[] = {kName};

using enum DType;
constexpr Signature kBool[] = {{Bool}};
constexpr Signature kInt32[] = {{Int32}};
constexpr Signature kFp32[] = {{Fp32}};
constexpr Signature kIntegers[] = {{Int8}, {Int16}, {Int32}};
constexpr Signature kFloats[] = {{Fp16}, {Bf16}, {Fp32}};
constexpr Signature kInt32AndFloats[] = {{Int32}, {Fp16}, {Bf16}, {Fp32}};
constexpr Signature kNumbers[] = {{Int8}, {Int16}, {Int32}, {Fp16}, {Bf16}, {Fp32}};
constexpr Signature kClampTypes[] = {{Int8}, {Int16}, {Fp16}, {Bf16}, {Fp32}};
constexpr Signature kSelectTypes[] = {{Bool}, {Int8}, {Int16}, {Int32}, {Fp16}, {Bf16}, {Fp32}};
constexpr Signature kMaxPoolTypes[] = {
    {Int8}, {Int16}, {Fp16}, {Bf16}, {Fp32}, {Fp8E4M3}, {Fp8E5M2}};
constexpr Signature kIndexable[] = {
    {Int8}, {Int16}, {Int32}, {Fp16}, {Bf16}, {Fp32}, {Fp8E4M3}, {Fp8E5M2}};
constexpr Signature kMovable[] = {
    {Bool}, {Int8}, {Int16}, {Int32}, {Fp16}, {Bf16}, {Fp32}, {Fp8E4M3}, {Fp8E5M2}};
constexpr Signature kEveryType[] = {
    {Bool}, {Int4}, {Int8}, {Int16}, {Int32}, {Int48}, {Fp16}, {Bf16}, {Fp32}, {Fp8E4M3},
    {Fp8E5M2}};
constexpr Signature kComparisonTypes[] = {{Int32, Bool}, {Fp16, Bool}, {Bf16, Bool}, {Fp32, Bool}};
constexpr Signature kArgmaxTypes[] = {
    {Int8, Int32}, {Int16, Int32}, {Fp16, Int32}, {Bf16, Int32}, {Fp32, Int32}, {Fp8E4M3, Int32},
    {Fp8E5M2, Int32}};
constexpr Signature kAvgPoolTypes[] = {
    {.in = Int8, .acc = Int32}, {.in = Int16, .acc = Int32}, {Fp16}, {.in = Fp16, .acc = Fp32},
    {.in = Bf16, .acc = Fp32}, {Fp32}, {.in = Fp8E4M3, .acc = Fp16}, {.in = Fp8E5M2, .acc = Fp16}};
constexpr Signature kConvTypes[] = {
    {Int8, Int32}, {Int8, Int32, Int4}, {Int16, Int48, Int8}, {Fp16}, {.in = Fp16, .acc = Fp32},
    {.in = Bf16, .acc = Fp32}, {Fp32}, {Fp8E4M3, Fp16}, {Fp8E5M2, Fp16}};
constexpr Signature kMatmulTypes[] = {
    {Int8, Int32}, {Int16, Int48}, {Fp16}, {Fp16, Fp32}, {Bf16, Fp32}, {Fp32}, {Fp8E4M3, Fp16},
    {Fp8E5M2, Fp16}};
constexpr Signature kMulTypes[] = {{Int8, Int32}, {Int16, Int32}, {Int32}, {Fp16}, {Bf16}, {Fp32}};
constexpr Signature kTableTypes[] = {{Int8}, {Int16, Int32}};
constexpr Signature kResizeTypes[] = {
    {Int8}, {Int8, Int32}, {Int16}, {Int16, Int48}, {Fp16}, {Bf16}, {Fp32}};
constexpr Signature kRescaleTypes[] = {
    {Int8, Int8}, {Int8, Int16}, {Int8, Int32}, {Int16, Int8}, {Int16, Int16}, {Int16, Int32},
    {Int32, Int8}, {Int32, Int16}, {Int32, Int32}, {Int48, Int8}, {Int48, Int16}, {Int48, Int32}};
constexpr Signature kCastTypes[] = {
    {Bool, Int8}, {Bool, Int16}, {Bool, Int32},
    {Int8, Bool}, {Int8, Int16}, {Int8, Int32}, {Int8, Fp16}, {Int8, Bf16}, {Int8, Fp32},
    {Int16, Bool}, {Int16, Int8}, {Int16, Int32}, {Int16, Fp16}, {Int16, Bf16}, {Int16, Fp32},
    {Int32, Bool}, {Int32, Int8}, {Int32, Int16}, {Int32, Fp16}, {Int32, Bf16}, {Int32, Fp32},
    {Fp16, Int8}, {Fp16, Int16}, {Fp16, Int32}, {Fp16, Fp32}, {Fp16, Fp8E4M3}, {Fp16, Fp8E5M2},
    {Bf16, Int8}, {Bf16, Int16}, {Bf16, Int32}, {Bf16, Fp32}, {Bf16, Fp8E4M3}, {Bf16, Fp8E5M2},
    {Fp32, Int8}, {Fp32, Int16}, {Fp32, Int32}, {Fp32, Fp16}, {Fp32, Bf16}, {Fp32, Fp8E4M3},
    {Fp32, Fp8E5M2},
    {Fp8E4M3, Fp16}, {Fp8E4M3, Bf16}, {Fp8E4M3, Fp32},
    {Fp8E5M2, Fp16}, {Fp8E5M2, Bf16}, {Fp8E5M2, Fp32}};
// clang-format on

constexpr OpInfo kOps[] = {
    {Op::Argmax, "ARGMAX", Fusion::Reduction, kReduceWithNanMode, kArgmaxTypes, infer_argmax},
    {Op::AvgPool2d, "AVG_POOL2D", Fusion::Reduction, kAvgPool, kAvgPoolTypes, infer_pool},
    {Op::Conv2d, "CONV2D", Fusion::Contraction, kConv2d, kConvTypes, infer_conv},
    {Op::Conv3d, "CONV3D", Fusion::Contraction, kConv3d, kConvTypes, infer_conv},
    {Op::DepthwiseConv2d, "DEPTHWISE_CONV2D", Fusion::Contraction, kConv2d, kConvTypes, infer_conv},
    {Op::Fft2d, "FFT2D", Fusion::None, kFft, kFp32, infer_fft, 2},
    {Op::Matmul, "MATMUL", Fusion::Contraction, kMatmul, kMatmulTypes, infer_matmul},
    {Op::MaxPool2d, "MAX_POOL2D", Fusion::Reduction, kMaxPool, kMaxPoolTypes, infer_pool},
    {Op::Rfft2d, "RFFT2D", Fusion::None, kRfft, kFp32, infer_fft, 2},
    {Op::TransposeConv2d, "TRANSPOSE_CONV2D", Fusion::Contraction, kTransposeConv, kConvTypes,
     infer_transpose_conv},
    {Op::Clamp, "CLAMP", Fusion::Elementwise, kClamp, kClampTypes, infer_clamp},
    {Op::Erf, "ERF", Fusion::Elementwise, kActivation, kFloats, infer_broadcast},
    {Op::Sigmoid, "SIGMOID", Fusion::Elementwise, kActivation, kFloats, infer_broadcast},
    {Op::Tanh, "TANH", Fusion::Elementwise, kActivation, kFloats, infer_broadcast},
    {Op::Add, "ADD", Fusion::Elementwise, kBinary, kInt32AndFloats, infer_broadcast},
    {Op::ArithmeticRightShift, "ARITHMETIC_RIGHT_SHIFT", Fusion::Elementwise, kRoundingShift,
     kIntegers, infer_broadcast},
    {Op::BitwiseAnd, "BITWISE_AND", Fusion::Elementwise, kBinary, kIntegers, infer_broadcast},
    {Op::BitwiseOr, "BITWISE_OR", Fusion::Elementwise, kBinary, kIntegers, infer_broadcast},
    {Op::BitwiseXor, "BITWISE_XOR", Fusion::Elementwise, kBinary, kIntegers, infer_broadcast},
    {Op::Intdiv, "INTDIV", Fusion::Elementwise, kBinary, kInt32, infer_broadcast},
    {Op::LogicalAnd, "LOGICAL_AND", Fusion::Elementwise, kBinary, kBool, infer_broadcast},
    {Op::LogicalLeftShift, "LOGICAL_LEFT_SHIFT", Fusion::Elementwise, kBinary, kIntegers,
     infer_broadcast},
    {Op::LogicalRightShift, "LOGICAL_RIGHT_SHIFT", Fusion::Elementwise, kBinary, kIntegers,
     infer_broadcast},
    {Op::LogicalOr, "LOGICAL_OR", Fusion::Elementwise, kBinary, kBool, infer_broadcast},
    {Op::LogicalXor, "LOGICAL_XOR", Fusion::Elementwise, kBinary, kBool, infer_broadcast},
    {Op::Maximum, "MAXIMUM", Fusion::Elementwise, kExtremum, kInt32AndFloats, infer_broadcast},
    {Op::Minimum, "MINIMUM", Fusion::Elementwise, kExtremum, kInt32AndFloats, infer_broadcast},
    {Op::Mul, "MUL", Fusion::Elementwise, kMul, kMulTypes, infer_broadcast},
    {Op::Pow, "POW", Fusion::Elementwise, kBinary, kFloats, infer_broadcast},
    {Op::Sub, "SUB", Fusion::Elementwise, kBinary, kInt32AndFloats, infer_broadcast},
    {Op::Table, "TABLE", Fusion::Elementwise, kTable, kTableTypes, infer_table},
    {Op::Abs, "ABS", Fusion::Elementwise, kUnary, kInt32AndFloats, infer_broadcast},
    {Op::BitwiseNot, "BITWISE_NOT", Fusion::Elementwise, kUnary, kIntegers, infer_broadcast},
    {Op::Ceil, "CEIL", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Clz, "CLZ", Fusion::Elementwise, kUnary, kInt32, infer_broadcast},
    {Op::Cos, "COS", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Exp, "EXP", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Floor, "FLOOR", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Log, "LOG", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::LogicalNot, "LOGICAL_NOT", Fusion::Elementwise, kUnary, kBool, infer_broadcast},
    {Op::Negate, "NEGATE", Fusion::Elementwise, kNegate, kNumbers, infer_negate},
    {Op::Reciprocal, "RECIPROCAL", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Rsqrt, "RSQRT", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Sin, "SIN", Fusion::Elementwise, kUnary, kFloats, infer_broadcast},
    {Op::Select, "SELECT", Fusion::Elementwise, kSelect, kSelectTypes, infer_broadcast},
    {Op::Equal, "EQUAL", Fusion::Elementwise, kBinary, kComparisonTypes, infer_broadcast},
    {Op::Greater, "GREATER", Fusion::Elementwise, kBinary, kComparisonTypes, infer_broadcast},
    {Op::GreaterEqual, "GREATER_EQUAL", Fusion::Elementwise, kBinary, kComparisonTypes,
     infer_broadcast},
    {Op::ReduceAll, "REDUCE_ALL", Fusion::Reduction, kReduce, kBool, infer_reduce},
    {Op::ReduceAny, "REDUCE_ANY", Fusion::Reduction, kReduce, kBool, infer_reduce},
    {Op::ReduceMax, "REDUCE_MAX", Fusion::Reduction, kReduceWithNanMode, kNumbers, infer_reduce},
    {Op::ReduceMin, "REDUCE_MIN", Fusion::Reduction, kReduceWithNanMode, kNumbers, infer_reduce},
    {Op::ReduceProduct, "REDUCE_PRODUCT", Fusion::Reduction, kReduce, kFloats, infer_reduce},
    {Op::ReduceSum, "REDUCE_SUM", Fusion::Reduction, kReduce, kInt32AndFloats, infer_reduce},
    {Op::Concat, "CONCAT", Fusion::View, kConcat, kMovable, infer_concat},
    {Op::Pad, "PAD", Fusion::View, kPad, kMovable, infer_pad},
    {Op::Reshape, "RESHAPE", Fusion::View, kReshape, kMovable, infer_reshape},
    {Op::Reverse, "REVERSE", Fusion::View, kReverse, kMovable, infer_reverse},
    {Op::Slice, "SLICE", Fusion::View, kSlice, kMovable, infer_slice},
    {Op::Tile, "TILE", Fusion::View, kTile, kMovable, infer_tile},
    {Op::Transpose, "TRANSPOSE", Fusion::View, kTranspose, kMovable, infer_transpose},
    {Op::Gather, "GATHER", Fusion::Sample, kGather, kIndexable, infer_gather},
    {Op::Scatter, "SCATTER", Fusion::Reduction, kScatter, kIndexable, infer_scatter},
    {Op::Resize, "RESIZE", Fusion::Sample, kResize, kResizeTypes, infer_resize},
    {Op::Cast, "CAST", Fusion::Elementwise, kActivation, kCastTypes, infer_broadcast},
    {Op::Rescale, "RESCALE", Fusion::Elementwise, kRescale, kRescaleTypes, infer_rescale},
    {Op::Const, "CONST", Fusion::None, {}, {}, infer_declaration},
    {Op::Identity, "IDENTITY", Fusion::Elementwise, kUnary, kEveryType, infer_broadcast},
    {Op::Custom, "CUSTOM", Fusion::None, kCustom, {}, infer_custom, kAnyCount},
    {Op::CondIf, "COND_IF", Fusion::None, kCondIf, {}, infer_cond_if, kAnyCount, 2},
    {Op::WhileLoop, "WHILE_LOOP", Fusion::None, kWhileLoop, {}, infer_while_loop, kAnyCount, 2},
    {Op::Variable, "VARIABLE", Fusion::None, {}, {}, infer_declaration, 0},
    {Op::VariableWrite,
     "VARIABLE_WRITE",
     Fusion::None,
     kVariableWrite,
     {},
     infer_variable_write,
     0},
    {Op::VariableRead, "VARIABLE_READ", Fusion::None, kVariableRead, {}, infer_variable_read},
    {Op::ConstShape, "CONST_SHAPE", Fusion::None, {}, {}, infer_declaration},
};
static_assert(std::size(kOps) == static_cast<size_t>(Op::ConstShape));

}  // namespace

std::span<const std::string_view> enumerators(Kind kind) {
  static constexpr std::string_view kNanModes[] = {"propagate", "ignore"};
  static constexpr std::string_view kAccTypes[] = {"int32", "fp16", "fp32", "int48"};
  static constexpr std::string_view kResizeModes[] = {"nearest", "bilinear"};
  static constexpr std::string_view kRoundingModes[] = {"single", "inexact", "double"};
  if (kind == Kind::NanMode) return kNanModes;
  if (kind == Kind::AccType) return kAccTypes;
  if (kind == Kind::ResizeMode) return kResizeModes;
  if (kind == Kind::RoundingMode) return kRoundingModes;
  return {};
}

std::optional<DType> Signature::type_of(Role role) const {
  switch (role) {
    case Role::In: return in;
    case Role::Weight: return weight;
    case Role::Out: return out;
    case Role::Bool: return DType::Bool;
    case Role::Int8: return DType::Int8;
    case Role::Int32: return DType::Int32;
    case Role::Any: break;
  }
  return std::nullopt;
}

std::optional<uint32_t> OpInfo::spirv_opcode() const {
  if (op >= Op::Const) return std::nullopt;
  return static_cast<uint32_t>(op) - 1;
}

bool OpInfo::has_effects() const {
  return op == Op::VariableRead || op == Op::VariableWrite || region_count > 0;
}

std::optional<size_t> OpInfo::position(Arg arg) const {
  const auto found = std::ranges::find(operands, arg, &Operand::arg);
  if (found == operands.end()) return std::nullopt;
  return found - operands.begin();
}

const Operand& OpInfo::operand_at(size_t position) const {
  CHECK(position < operands.size() || has_list());
  return operands[std::min(position, operands.size() - 1)];
}

size_t OpInfo::attribute_count() const {
  return std::ranges::count_if(operands, is_attribute, &Operand::kind);
}

bool OpInfo::has_list() const { return !operands.empty() && operands.back().kind == Kind::List; }

std::span<const OpInfo> all_ops() { return kOps; }

const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op) - 1]; }

const OpInfo* find_op_by_number(uint32_t flatbuffer_number) {
  const bool known = flatbuffer_number >= 1 && flatbuffer_number <= std::size(kOps);
  return known ? &kOps[flatbuffer_number - 1] : nullptr;
}

const OpInfo* find_op_by_spirv_opcode(uint32_t opcode) {
  const OpInfo* row = find_op_by_number(opcode + 1);
  return row != nullptr && row->spirv_opcode() ? row : nullptr;
}

std::string_view format_as(Op op) { return info(op).name; }

std::string_view format_as(Arg arg) { return kArgNames[static_cast<size_t>(arg)]; }

}  // namespace tosac
