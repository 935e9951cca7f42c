#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tosa/types.h"

namespace tosac {

// The operators of TOSA 1.0, numbered as in its flatbuffers.
enum class Op : uint8_t {
  Argmax = 1,
  AvgPool2d,
  Conv2d,
  Conv3d,
  DepthwiseConv2d,
  Fft2d,
  Matmul,
  MaxPool2d,
  Rfft2d,
  TransposeConv2d,
  Clamp,
  Erf,
  Sigmoid,
  Tanh,
  Add,
  ArithmeticRightShift,
  BitwiseAnd,
  BitwiseOr,
  BitwiseXor,
  Intdiv,
  LogicalAnd,
  LogicalLeftShift,
  LogicalRightShift,
  LogicalOr,
  LogicalXor,
  Maximum,
  Minimum,
  Mul,
  Pow,
  Sub,
  Table,
  Abs,
  BitwiseNot,
  Ceil,
  Clz,
  Cos,
  Exp,
  Floor,
  Log,
  LogicalNot,
  Negate,
  Reciprocal,
  Rsqrt,
  Sin,
  Select,
  Equal,
  Greater,
  GreaterEqual,
  ReduceAll,
  ReduceAny,
  ReduceMax,
  ReduceMin,
  ReduceProduct,
  ReduceSum,
  Concat,
  Pad,
  Reshape,
  Reverse,
  Slice,
  Tile,
  Transpose,
  Gather,
  Scatter,
  Resize,
  Cast,
  Rescale,
  Const,
  Identity,
  Custom,
  CondIf,
  WhileLoop,
  Variable,
  VariableWrite,
  VariableRead,
  ConstShape,
};

// The specification's operand names.
enum class Arg : uint8_t {
  A,
  AZp,
  B,
  BZp,
  AccType,
  Axis,
  Bias,
  Border,
  Condition,
  Dilation,
  DomainName,
  ImplementationAttrs,
  Indices,
  Input,
  Input1,
  Input1Zp,
  Input2,
  Input3,
  InputImag,
  InputList,
  InputReal,
  InputUnsigned,
  InputZp,
  Inverse,
  Kernel,
  LocalBound,
  MaxVal,
  MinVal,
  Mode,
  Multiples,
  Multiplier,
  Name,
  NanMode,
  Offset,
  OperatorName,
  OutPad,
  OutputUnsigned,
  OutputZp,
  Pad,
  PadConst,
  Padding,
  PerChannel,
  Perms,
  Round,
  RoundingMode,
  Scale,
  Scale32,
  Shape,
  Shift,
  Size,
  Start,
  Stride,
  Table,
  Values,
  ValuesIn,
  Weight,
  WeightZp,
};

// Every operand is a value. An attribute is a constant of the type given here.
enum class Kind : uint8_t {
  Tensor,
  Parameter,  // A tensor that is constant unless the model uses EXT-DYNAMIC, such as a zero point.
  Shape,      // A constant shape[n].
  List,       // Any number of tensors. It is always the last operand.
  Int,        // int32[]
  Ints,       // int32[n]
  Bool,       // bool[]
  Element,    // A rank-0 tensor of the input's type.
  String,     // int8[n]
  NanMode,    // This and the rest: int32[], holding the enum of the same name.
  AccType,
  ResizeMode,
  RoundingMode,
};

constexpr bool is_attribute(Kind kind) { return kind >= Kind::Int; }

// The names of an enum attribute's values, from value 1 up. Empty for other kinds.
std::span<const std::string_view> enumerators(Kind kind);

// Where an operand's element type comes from: a column of the signature, or a fixed type.
enum class Role : uint8_t { In, Weight, Out, Bool, Int8, Int32, Any };

inline constexpr int kMaxRank = 6;  // Level 8K.

struct Operand {
  Arg arg;
  Kind kind;
  Role role = Role::Any;
  int min_rank = 0;
  int max_rank = kMaxRank;
  int length = 0;  // The element count of a rank-1 operand, where it is fixed.
  int field = -1;  // An attribute's position in its flatbuffer table.
};

// One legal combination of element types. The results have type `out`.
struct Signature {
  DType in;
  DType out = in;
  DType weight = in;
  DType acc = out;

  // Empty for Role::Any.
  [[nodiscard]] std::optional<DType> type_of(Role role) const;
};

// How an element of the result depends on the operands.
enum class Fusion : uint8_t {
  Elementwise,  // On the elements at its own, broadcast, coordinates.
  View,         // It is a copy of one element, found from its coordinates.
  Sample,       // On a few elements, found from its coordinates or from data.
  Contraction,  // It is a sum of products with weights.
  Reduction,    // On a window or an axis.
  None,
};

class Inference;
inline constexpr int kAnyCount = -1;

struct OpInfo {
  Op op;
  std::string_view name;
  Fusion fusion;
  std::span<const Operand> operands;      // In SPIR-V order: attributes, then inputs.
  std::span<const Signature> signatures;  // Empty if any types will do.
  void (*infer)(Inference&);              // Checks the operator's rules and gives result shapes.
  int result_count = 1;
  int region_count = 0;

  // In TOSA.001000.1, which has no instruction for the nine operators from CONST on.
  [[nodiscard]] std::optional<uint32_t> spirv_opcode() const;
  // Whether it must run, in order, even if nothing uses its results.
  [[nodiscard]] bool has_effects() const;
  // The position of an operand; for a list, of its first element.
  [[nodiscard]] std::optional<size_t> position(Arg arg) const;
  // The row of the operand at `position`, which for a list may lie past the end of `operands`.
  [[nodiscard]] const Operand& operand_at(size_t position) const;
  [[nodiscard]] size_t attribute_count() const;
  [[nodiscard]] bool has_list() const;
};

std::span<const OpInfo> all_ops();
const OpInfo& info(Op op);
const OpInfo* find_op_by_number(uint32_t flatbuffer_number);
const OpInfo* find_op_by_spirv_opcode(uint32_t opcode);

std::string_view format_as(Op op);    // "CONV2D"
std::string_view format_as(Arg arg);  // "input_zp"

}  // namespace tosac
