#include "tosa/flatbuffer/schema.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac::flatbuffer {
namespace {

using enum DType;
constexpr DType kTypesFromOne[] = {Bool, Int4, Int8, Int16, Int32,   Int48,
                                   Fp32, Fp16, Bf16, Shape, Fp8E4M3, Fp8E5M2};

// The numbers that follow those of 1.0, in the 1.1 draft.
// clang-format off
constexpr std::string_view kLaterTypes[] = {
    "fp6e2m3", "fp6e3m2", "fp4e2m1", "fp8ue8m0", "int64", "mxint8"};
constexpr std::string_view kLaterOps[] = {
    "MATMUL_T_BLOCK_SCALED", "CAST_FROM_BLOCK_SCALED", "CAST_TO_BLOCK_SCALED", "DIM",
    "CONCAT_SHAPE", "ADD_SHAPE", "SUB_SHAPE", "MUL_SHAPE", "SLICE_SHAPE", "EXP2_SHAPE",
    "LOG2_CEIL_SHAPE", "LOG2_FLOOR_SHAPE", "MAX_SHAPE", "MIN_SHAPE", "MOD_SHAPE", "DIV_CEIL_SHAPE",
    "DIV_FLOOR_SHAPE", "ASSERT_EQUAL_SHAPE", "CONV2D_BLOCK_SCALED", "MAX_POOL2D_ADAPTIVE",
    "AVG_POOL2D_ADAPTIVE", "RESHAPE_BLOCK_SCALED", "ROW_GATHER_BLOCK_SCALED", "ROW_GATHER",
    "MATMUL_T", "ARGMIN"};
// clang-format on

constexpr size_t kInt48Bytes = 6;

Failure refuse(std::string_view what, uint32_t number, size_t known_count,
               std::span<const std::string_view> later) {
  if (number == 0) return malformed("no {} is given", what);
  const size_t position = number - known_count - 1;
  if (position >= later.size()) return unsupported("{} number {} is not in TOSA 1.0", what, number);
  return unsupported("{} {} belongs to TOSA 1.1, and only 1.0 is supported", what, later[position]);
}

int64_t stored_bytes(const TensorType& type) {
  const int64_t count = type.element_count();
  if (type.dtype == Int4) return count / 2 + count % 2;
  return type.dtype == Int48 ? saturating_product(count, kInt48Bytes) : type.size_bytes();
}

SharedBytes unpack_int4(Bytes stored, size_t count) {
  std::vector<uint8_t> bytes(count);
  for (size_t i = 0; i < count; ++i) {
    const int nibble = (stored[i / 2] >> (i % 2 * 4)) & 15;
    bytes[i] = (nibble ^ 8) - 8;
  }
  return SharedBytes(std::move(bytes));
}

SharedBytes unpack_int48(Bytes stored) {
  std::vector<uint8_t> bytes;
  for (size_t at = 0; at < stored.size(); at += kInt48Bytes) {
    append(bytes, int64_t{load<int16_t>(stored, at + 4)} << 32 | load<uint32_t>(stored, at));
  }
  return SharedBytes(std::move(bytes));
}

}  // namespace

std::span<const std::string_view> enumerator_names(Kind kind) {
  static constexpr std::string_view kNanModes[] = {"PROPAGATE", "IGNORE"};
  static constexpr std::string_view kResizeModes[] = {"NEAREST", "BILINEAR"};
  static constexpr std::string_view kRoundingModes[] = {"SINGLE_ROUND", "INEXACT_ROUND",
                                                        "DOUBLE_ROUND"};
  if (kind == Kind::NanMode) return kNanModes;
  if (kind == Kind::ResizeMode) return kResizeModes;
  CHECK(kind == Kind::RoundingMode);
  return kRoundingModes;
}

std::span<const std::string_view> later_op_names() { return kLaterOps; }

std::span<const std::string_view> later_type_names() { return kLaterTypes; }

uint32_t dtype_number(DType type) {
  return std::ranges::find(kTypesFromOne, type) - std::begin(kTypesFromOne) + 1;
}

Result<DType> dtype_from_number(uint32_t number) {
  if (number >= 1 && number <= std::size(kTypesFromOne)) return kTypesFromOne[number - 1];
  return refuse("element type", number, std::size(kTypesFromOne), kLaterTypes);
}

Result<Op> op_from_number(uint32_t number) {
  if (const OpInfo* row = find_op_by_number(number)) return row->op;
  return refuse("operator", number, all_ops().size(), kLaterOps);
}

Result<Tensor> unpack(TensorType type, const SharedBytes& stored) {
  if (std::ranges::any_of(type.shape, [](int64_t size) { return size < 0; })) {
    return malformed("is {}, but the dimensions of a constant must be known", type);
  }
  const int64_t needed = stored_bytes(type);
  if (std::cmp_less(stored.size(), needed)) {
    return malformed("is {}, which takes {} bytes, but the file holds {}", type, needed,
                     stored.size());
  }
  SharedBytes data = stored.slice(0, needed);
  if (type.dtype == Int4) data = unpack_int4(data.view(), type.element_count());
  if (type.dtype == Int48) data = unpack_int48(data.view());
  if (type.dtype == Bool) {
    std::vector<uint8_t> flags(data.size());
    std::ranges::transform(data.view(), flags.begin(), [](uint8_t byte) { return byte != 0; });
    data = SharedBytes(std::move(flags));
  }
  return Tensor{std::move(type), std::move(data)};
}

SharedBytes pack(const Tensor& tensor) {
  const DType dtype = tensor.type.dtype;
  if (dtype != Int4 && dtype != Int48) return tensor.data;
  std::vector<uint8_t> bytes(stored_bytes(tensor.type));
  for (int64_t i = 0, count = tensor.type.element_count(); i < count; ++i) {
    const int64_t value = tensor.integer(i);
    if (dtype == Int4) {
      bytes[i / 2] |= (value & 15) << (i % 2 * 4);
    } else {
      std::memcpy(&bytes[i * kInt48Bytes], &value, kInt48Bytes);
    }
  }
  return SharedBytes(std::move(bytes));
}

}  // namespace tosac::flatbuffer
