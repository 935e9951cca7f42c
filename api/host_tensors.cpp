#include "api/host_tensors.h"

#include <algorithm>

namespace tosac::api {
namespace {

// By tosac_backend.
constexpr Backend kBackends[] = {Backend::Auto, Backend::Compute, Backend::DataGraph,
                                 Backend::Reference};

template <typename Buffer>
Result<> check_buffers(std::string_view kind, const Buffer* buffers, size_t count,
                       std::span<const TensorType> types) {
  if (count != types.size()) {
    return fail(Code::Usage, "{}_count is {}, but must be {}", kind, count, types.size());
  }
  if (count > 0 && buffers == nullptr) return fail(Code::Usage, "{}s is null", kind);
  for (size_t i = 0; i < count; ++i) {
    if (buffers[i].data == nullptr) return fail(Code::Usage, "{}s[{}].data is null", kind, i);
    if (std::cmp_not_equal(buffers[i].size_bytes, types[i].size_bytes())) {
      return fail(Code::Usage, "{} {} is {}, which is {} bytes, but its buffer has {}", kind, i,
                  types[i], types[i].size_bytes(), buffers[i].size_bytes);
    }
  }
  return {};
}

// Kernels assume that a bool, an int4 or an int48 has nothing in its spare bits.
Result<> check_range(size_t input, const Tensor& tensor) {
  const DType type = tensor.type.dtype;
  if (info(type).bits == 8 * size_bytes(type)) return {};
  const Bytes bytes = tensor.data.view();
  for (size_t offset = 0; offset < bytes.size(); offset += size_bytes(type)) {
    const int64_t value =
        type == DType::Int48 ? load<int64_t>(bytes, offset) : load<int8_t>(bytes, offset);
    if (value < min_value(type) || value > max_value(type)) {
      return malformed("input {} is {}, but holds {}", input, tensor.type, value);
    }
  }
  return {};
}

}  // namespace

Result<EngineOptions> read_options(const tosac_runner_options* given) {
  tosac_runner_options options = {};
  constexpr size_t kFirstSize = offsetof(tosac_runner_options, cache_dir);
  if (given != nullptr) TRY(read_sized(given, &options, sizeof options, kFirstSize, "options"));
  if (options.backend < 0 || options.backend >= std::ssize(kBackends)) {
    return fail(Code::Usage, "there is no back end {}", options.backend);
  }
  return EngineOptions{
      .backend = kBackends[options.backend],
      .device = {.selector = options.device != nullptr ? options.device : "",
                 .cache_dir = options.cache_dir != nullptr ? options.cache_dir : ""}};
}

tosac_backend public_backend(Backend backend) {
  return static_cast<tosac_backend>(std::ranges::find(kBackends, backend) - kBackends);
}

std::vector<TensorType> types_of(const Graph& graph, std::span<const Port> ports) {
  std::vector<TensorType> types;
  for (const Port& port : ports) types.push_back(graph.type(port.value));
  return types;
}

Result<std::vector<Tensor>> read_inputs(const tosac_input* inputs, size_t count,
                                        std::span<const TensorType> types) {
  TRY(check_buffers("input", inputs, count, types));
  std::vector<Tensor> tensors;
  tensors.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const Bytes bytes(static_cast<const uint8_t*>(inputs[i].data), inputs[i].size_bytes);
    tensors.push_back({types[i], SharedBytes::copy_of(bytes)});
    TRY(check_range(i, tensors.back()));
  }
  return tensors;
}

Result<> check_outputs(const tosac_output* outputs, size_t count,
                       std::span<const TensorType> types) {
  return check_buffers("output", outputs, count, types);
}

}  // namespace tosac::api
