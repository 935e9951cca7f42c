#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/op_table.h"
#include "tosa/tensor.h"

// The layout of a TOSA flatbuffer. The attribute tables are described by the op table.
namespace tosac::flatbuffer {

inline constexpr char kIdentifier[] = "TOSA";
inline constexpr std::string_view kMain = "main";

// Each table's fields, in order.
enum class GraphField { Version, Regions, WriterVersion, Compatibility };
enum class VersionField { Major, Minor, Patch, Draft };
enum class CompatibilityField { MinReaderVersion, Features };
enum class RegionField { Name, Blocks };
enum class BlockField { Name, Operators, Tensors, Inputs, Outputs, Shapes };
enum class OperatorField { Op, AttributeType, Attribute, Inputs, Outputs, Location };
enum class LocationField { Text };
enum class CastField { InputUnsigned };
enum class ShapeField { Name, Rank, Data };
enum class TensorField {
  Name,
  Shape,
  Type,
  Data,
  Variable,
  Unranked,
  VariableName,
  Offset,
  Size,
  ScaleType,
  ScaleData,
  BlockShape,
  ScaleOffset,
  ScaleSize,
};

// Where a table's vtable holds a field, given as one of the enums above or as a position.
struct Field {
  template <typename Position>
  constexpr Field(Position position)
      : offset(static_cast<uint16_t>(4 + 2 * static_cast<int>(position))) {}
  uint16_t offset;
};

// The specification's names for a NanMode, ResizeMode or RoundingMode, from value 1 up.
std::span<const std::string_view> enumerator_names(Kind kind);
// What the 1.1 draft adds, in the order of its numbers.
std::span<const std::string_view> later_op_names();
std::span<const std::string_view> later_type_names();

uint32_t dtype_number(DType type);
// These two refuse what came after TOSA 1.0 by its name.
Result<DType> dtype_from_number(uint32_t number);
Result<Op> op_from_number(uint32_t number);

// The file packs int4 two to a byte and int48 into six bytes. `stored` may be longer than needed.
Result<Tensor> unpack(TensorType type, const SharedBytes& stored);
SharedBytes pack(const Tensor& tensor);

}  // namespace tosac::flatbuffer
