#pragma once

#include <cstdint>
#include <optional>
#include <spirv/unified1/spirv.hpp11>
#include <string_view>

#include "tosa/types.h"

// What the encoder and the decoder agree on.
namespace tosac::spirv {

inline constexpr std::string_view kInstructionSet = "TOSA.001000.1";
inline constexpr std::string_view kCallSet = "Arm.ExperimentalMLOperations.1";
inline constexpr uint32_t kCall = 0;
inline constexpr std::string_view kDebugSet = "NonSemantic.Graph.DebugInfo.1";
enum class DebugInstruction : uint32_t { Graph = 1, Operation, Tensor };

inline constexpr size_t kHeaderWords = 5;

// SPIR-V has no tensor of rank 0, so one has the shape [1]. Its type is kept apart from that of a
// true [1] and has this OpName, which other tools ignore.
inline constexpr std::string_view kRankZeroName = "rank_0";

// A scalar type. Integers have no sign: the operator decides.
struct ScalarForm {
  DType dtype;
  spv::Op op;
  uint32_t width = 0;
  std::optional<spv::FPEncoding> encoding;
  std::optional<spv::Capability> capability;
  std::string_view extension;
};

// int4 is widened to int8, and shapes are int32.
inline constexpr ScalarForm kScalarForms[] = {
    {DType::Bool, spv::Op::OpTypeBool},
    {DType::Int8, spv::Op::OpTypeInt, 8, {}, spv::Capability::Int8},
    {DType::Int16, spv::Op::OpTypeInt, 16, {}, spv::Capability::Int16},
    {DType::Int32, spv::Op::OpTypeInt, 32},
    {DType::Int48, spv::Op::OpTypeInt, 64, {}, spv::Capability::Int64},
    {DType::Fp16, spv::Op::OpTypeFloat, 16, {}, spv::Capability::Float16},
    {DType::Fp32, spv::Op::OpTypeFloat, 32},
    {DType::Bf16, spv::Op::OpTypeFloat, 16, spv::FPEncoding::BFloat16KHR,
     spv::Capability::BFloat16TypeKHR, "SPV_KHR_bfloat16"},
    {DType::Fp8E4M3, spv::Op::OpTypeFloat, 8, spv::FPEncoding::Float8E4M3EXT,
     spv::Capability::Float8EXT, "SPV_EXT_float8"},
    {DType::Fp8E5M2, spv::Op::OpTypeFloat, 8, spv::FPEncoding::Float8E5M2EXT,
     spv::Capability::Float8EXT, "SPV_EXT_float8"},
};

}  // namespace tosac::spirv
