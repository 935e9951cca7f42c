#include <fmt/ranges.h>

#include <span>

#include "api/vulkan/objects.h"

using namespace tosac;
using namespace tosac::api;
using namespace tosac::runtime;

struct tosac_bindings {
  std::shared_ptr<const SessionState> session;
  std::unique_ptr<Bindings> bindings;
};

namespace {

struct BoundPort {
  const PortNeeds* port;
  BufferView view;
};

std::vector<std::string_view> usage_names(VkBufferUsageFlags usage) {
  constexpr std::pair<VkBufferUsageFlags, std::string_view> kNames[] = {
      {VK_BUFFER_USAGE_TRANSFER_SRC_BIT, "TRANSFER_SRC"},
      {VK_BUFFER_USAGE_TRANSFER_DST_BIT, "TRANSFER_DST"},
      {VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, "UNIFORM_BUFFER"},
      {VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, "STORAGE_BUFFER"},
      {VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, "SHADER_DEVICE_ADDRESS"}};
  std::vector<std::string_view> names;
  for (const auto& [bit, name] : kNames) {
    if ((usage & bit) != 0) names.push_back(name);
  }
  return names;
}

// Kernels that use addresses have no bounds checks, so the engine's word is not enough.
Result<> check_range(const Context& context, const tosac_buffer& given, VkDeviceSize size_bytes) {
  if (given.size_bytes < size_bytes) {
    return fail(Code::Usage, "size_bytes is {}, but must be at least {}", given.size_bytes,
                size_bytes);
  }
  // Vulkan does not tell a buffer's size, but this is never less.
  VkMemoryRequirements whole = {};
  context.vk.vkGetBufferMemoryRequirements(context.device, given.buffer, &whole);
  if (given.offset_bytes > whole.size || size_bytes > whole.size - given.offset_bytes) {
    return fail(Code::Usage, "it needs {} bytes at offset {}, but the buffer has at most {}",
                size_bytes, given.offset_bytes, whole.size);
  }
  return {};
}

Result<BufferView> view_of(const Context& context, const tosac_buffer& given,
                           const tosac_port_needs& needs) {
  if (given.buffer == VK_NULL_HANDLE) return fail(Code::Usage, "buffer is null");
  if (const VkBufferUsageFlags lacking = needs.usage & ~given.usage; lacking != 0) {
    return fail(Code::Usage, "usage lacks {}", fmt::join(usage_names(lacking), " and "));
  }
  if (given.offset_bytes % needs.alignment_bytes != 0) {
    return fail(Code::Usage, "offset_bytes is {}, but must be a multiple of {}", given.offset_bytes,
                needs.alignment_bytes);
  }
  TRY(check_range(context, given, needs.size_bytes));
  if (context.data_graph && given.memory == VK_NULL_HANDLE) {
    return fail(Code::Usage, "memory is null, and the data-graph back end needs it");
  }
  if (context.data_graph && given.memory_offset_bytes % needs.alignment_bytes != 0) {
    return fail(Code::Usage, "memory_offset_bytes is {}, but must be a multiple of {}",
                given.memory_offset_bytes, needs.alignment_bytes);
  }
  return BufferView{given.buffer, given.offset_bytes, given.memory,
                    given.memory_offset_bytes + given.offset_bytes};
}

Result<std::vector<BoundPort>> read_buffers(const Context& context, std::string_view kind,
                                            const tosac_buffer* buffers, size_t count,
                                            std::span<const PortNeeds> ports) {
  if (count != ports.size()) {
    return fail(Code::Usage, "{}_count is {}, but must be {}", kind, count, ports.size());
  }
  if (count > 0) TRY(require(buffers, fmt::format("{}s", kind)));
  std::vector<BoundPort> bound;
  bound.reserve(count);
  // The caller's header sets the array's stride.
  const auto* next = reinterpret_cast<const std::byte*>(buffers);
  for (const PortNeeds& port : ports) {
    const tosac_buffer given = TRY(
        within(port.label, read_structure(reinterpret_cast<const tosac_buffer*>(next), "buffer")));
    const BufferView view = TRY(within(port.label, view_of(context, given, port.needs)));
    bound.push_back({&port, view});
    next += given.struct_size;
  }
  return bound;
}

bool overlap(const BoundPort& a, const BoundPort& b) {
  const auto meet = [&](VkDeviceSize a_start, VkDeviceSize b_start) {
    return a_start < b_start + b.port->needs.size_bytes &&
           b_start < a_start + a.port->needs.size_bytes;
  };
  if (a.view.buffer == b.view.buffer) return meet(a.view.offset_bytes, b.view.offset_bytes);
  return a.view.memory != VK_NULL_HANDLE && a.view.memory == b.view.memory &&
         meet(a.view.memory_offset_bytes, b.view.memory_offset_bytes);
}

Result<> check_apart(std::span<const BoundPort> inputs, std::span<const BoundPort> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const std::span<const BoundPort> others : {inputs, outputs.first(i)}) {
      for (const BoundPort& other : others) {
        if (!overlap(outputs[i], other)) continue;
        return fail(Code::Usage, "{} overlaps {}", outputs[i].port->label, other.port->label);
      }
    }
  }
  return {};
}

std::vector<BufferView> views_of(std::span<const BoundPort> ports) {
  std::vector<BufferView> views;
  views.reserve(ports.size());
  for (const BoundPort& port : ports) views.push_back(port.view);
  return views;
}

}  // namespace

tosac_status tosac_bindings_create(const tosac_session* session, const tosac_buffer* inputs,
                                   size_t input_count, const tosac_buffer* outputs,
                                   size_t output_count, tosac_bindings** bindings) {
  return guarded([&]() -> Result<> {
    TRY(clear(bindings, "bindings"));
    TRY(require(session, "session"));
    const SessionState& state = *session->state;
    const CompiledModel& model = *state.model;
    const std::vector<BoundPort> read =
        TRY(read_buffers(model.context(), "input", inputs, input_count, model.inputs));
    const std::vector<BoundPort> written =
        TRY(read_buffers(model.context(), "output", outputs, output_count, model.outputs));
    TRY(check_apart(read, written));
    std::vector<BufferView> input_views = views_of(read);
    std::vector<BufferView> output_views = views_of(written);
    state.variables.append_views(input_views, output_views);
    std::unique_ptr<Bindings> bound = TRY(state.session->bind(input_views, output_views));
    *bindings = new tosac_bindings{session->state, std::move(bound)};
    return {};
  });
}

void tosac_bindings_destroy(tosac_bindings* bindings) { delete bindings; }

tosac_status tosac_bindings_record(const tosac_bindings* bindings, VkCommandBuffer commands) {
  return guarded([&]() -> Result<> {
    TRY(require(bindings, "bindings"));
    TRY(require(commands, "commands"));
    const SessionState& state = *bindings->session;
    TRY(state.model->require_upload());
    if (!state.has_values) {
      return fail(Code::Usage,
                  "the model has variables, so tosac_session_record_reset() must be called first");
    }
    bindings->bindings->record(commands, {});
    state.variables.record_advance(commands);
    return {};
  });
}
