#include "runtime/cache/plan_codec.h"

#include <ranges>
#include <tuple>
#include <type_traits>

namespace tosac::runtime {
namespace {

// A structured binding must name every member, so one that is missing here does not compile.
#define MEMBERS(Type, ...)                                \
  template <typename T>                                   \
    requires std::is_same_v<std::remove_const_t<T>, Type> \
  auto members(T& object) {                               \
    auto& [__VA_ARGS__] = object;                         \
    return std::tie(__VA_ARGS__);                         \
  }

MEMBERS(ValueId, index)
MEMBERS(TensorType, dtype, shape)
MEMBERS(Tensor, type, data)
MEMBERS(Value, type, name, data)
MEMBERS(Node, op, operands, results, regions, origin)
MEMBERS(Port, name, value)
MEMBERS(Variable, name, type, initial)
MEMBERS(plan::Options, fuse, large_tiles, split_sums, descriptors, as_gpu, arithmetic, candidate,
        tuned)
MEMBERS(plan::Binding, memory, buffer, offset_bytes, size_bytes)
MEMBERS(plan::Dispatch, shader, bindings, workgroups, wave, operators, required_subgroup_size, macs,
        integer, layer, candidates, schedule)
MEMBERS(plan::Plan, buffer_addresses, shaders, dispatches, constants, scratch_bytes)
MEMBERS(plan::MatrixShape, m, n, k)
MEMBERS(plan::MatrixShapes, int8, fp16)
MEMBERS(plan::DeviceCaps, is_cpu, row_loads, integer_dot_product, preserves_nan, buffer_addresses,
        matrix_shapes, subgroup_size, max_workgroup_size, max_workgroup_count, max_storage_buffers,
        max_buffer_range_bytes, max_allocation_bytes, buffer_offset_alignment,
        max_shared_memory_bytes, max_loop_trips)
#undef MEMBERS

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T>
concept Scalars = std::ranges::contiguous_range<T> && Scalar<std::ranges::range_value_t<T>>;

template <typename T>
void encode(const T& value, std::string& bytes) {
  if constexpr (Scalar<T>) {
    bytes += text_of(bytes_of(std::span(&value, 1)));
  } else if constexpr (std::is_same_v<T, SharedBytes>) {
    encode(value.view(), bytes);
  } else if constexpr (std::is_same_v<T, Graph>) {
    encode(std::tie(value.nodes, value.inputs, value.outputs, value.variables), bytes);
    encode(value.value_count(), bytes);
    for (size_t i = 0; i < value.value_count(); ++i) encode(value.value(ValueId(i)), bytes);
  } else if constexpr (requires { value.has_value(); }) {
    encode(value.has_value(), bytes);
    if (value) encode(*value, bytes);
  } else if constexpr (Scalars<T>) {
    encode(value.size(), bytes);
    bytes += text_of(bytes_of(value));
  } else if constexpr (std::ranges::range<T>) {
    encode(value.size(), bytes);
    for (const auto& item : value) encode(item, bytes);
  } else if constexpr (requires { members(value); }) {
    encode(members(value), bytes);
  } else {
    std::apply([&](const auto&... parts) { (encode(parts, bytes), ...); }, value);
  }
}

bool take(Bytes& bytes, void* target, size_t size) {
  if (size > bytes.size()) return false;
  std::copy_n(bytes.begin(), size, static_cast<uint8_t*>(target));
  bytes = bytes.subspan(size);
  return true;
}

template <typename T>
bool decode(Bytes& bytes, T& value) {
  if constexpr (Scalar<T>) {
    return take(bytes, &value, sizeof(value));
  } else if constexpr (std::ranges::range<T>) {
    size_t size = 0;
    if (!decode(bytes, size) || size > bytes.size()) return false;
    if constexpr (requires { value.resize(size); }) value.resize(size);
    if constexpr (Scalars<T>) {
      return take(bytes, value.data(), bytes_of(value).size());
    } else {
      return std::ranges::all_of(value, [&](auto& item) { return decode(bytes, item); });
    }
  } else {
    return std::apply([&](auto&... parts) { return (decode(bytes, parts) && ...); },
                      members(value));
  }
}

}  // namespace

void encode_request(const Graph& graph, const plan::DeviceCaps& caps, const plan::Options& options,
                    std::string& bytes) {
  encode(std::tie(caps, options, graph), bytes);
}

std::string encode_plan(const plan::Plan& plan) {
  std::string bytes;
  encode(plan, bytes);
  return bytes;
}

std::optional<plan::Plan> decode_plan(Bytes bytes) {
  plan::Plan plan;
  if (!decode(bytes, plan) || !bytes.empty()) return std::nullopt;
  return plan;
}

}  // namespace tosac::runtime
