#include <algorithm>
#include <span>

#include "api/vulkan/objects.h"

using namespace tosac;
using namespace tosac::api;
using namespace tosac::runtime;

struct tosac_features {
  FeatureRequest request;
};

namespace {

class EngineMemory final : public MemorySource {
 public:
  explicit EngineMemory(const tosac_context_options& options)
      : allocate_(options.allocate_memory),
        free_(options.free_memory),
        user_data_(options.user_data) {}

  [[nodiscard]] Result<MemoryBlock> allocate(const VkMemoryRequirements& needs,
                                             VkMemoryPropertyFlags required,
                                             VkMemoryPropertyFlags preferred,
                                             VkMemoryAllocateFlags flags) const override {
    const tosac_memory_request request = {sizeof request, needs, required, preferred, flags};
    tosac_memory memory = {sizeof memory};
    const std::string action = fmt::format("get {} bytes from allocate_memory", needs.size);
    TRY(check(allocate_(user_data_, &request, &memory), action));
    const auto give_back = [this](const tosac_memory* block) { free_(user_data_, block); };
    std::unique_ptr<const tosac_memory, decltype(give_back)> unchecked(&memory, give_back);
    TRY(check_answer(request, memory));
    std::ignore = unchecked.release();
    return MemoryBlock{memory.memory, memory.offset_bytes, memory.mapped, memory.handle};
  }

  void free(const MemoryBlock& block) const override {
    const tosac_memory memory = {sizeof memory, block.memory, block.offset_bytes, block.mapped,
                                 block.handle};
    free_(user_data_, &memory);
  }

 private:
  static Result<> check_answer(const tosac_memory_request& request, const tosac_memory& memory) {
    if (memory.memory == VK_NULL_HANDLE) {
      return fail(Code::Usage, "allocate_memory succeeded, but left `memory` null");
    }
    if (memory.offset_bytes % request.requirements.alignment != 0) {
      return fail(Code::Usage, "allocate_memory gave the offset {}, which is not a multiple of {}",
                  memory.offset_bytes, request.requirements.alignment);
    }
    if ((request.required_flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0 &&
        memory.mapped == nullptr) {
      return fail(Code::Usage, "allocate_memory left `mapped` null for host-visible memory");
    }
    return {};
  }

  decltype(tosac_context_options::allocate_memory) allocate_;
  decltype(tosac_context_options::free_memory) free_;
  void* user_data_;
};

// Where the engine wants tosac to run, checked against the device.
struct Target {
  Adapter adapter;
  uint32_t queue_family = 0;
  bool wants_data_graph = false;
  bool may_fall_back = false;
};

Result<> check_members(const tosac_adapter& given) {
  if (given.get_instance_proc_addr == nullptr) {
    return fail(Code::Usage, "adapter->get_instance_proc_addr is null");
  }
  TRY(require(given.instance, "adapter->instance"));
  TRY(require(given.physical_device, "adapter->physical_device"));
  if (given.api_version < VK_API_VERSION_1_1) {
    return fail(Code::Usage,
                "adapter->api_version is {:#x}, but must be VK_API_VERSION_1_1 or later",
                given.api_version);
  }
  if (given.backend < TOSAC_BACKEND_AUTO || given.backend > TOSAC_BACKEND_DATA_GRAPH) {
    return fail(Code::Usage, "adapter->backend is {}, but must be AUTO, COMPUTE or DATA_GRAPH",
                given.backend);
  }
  return {};
}

Result<> check_device(const Adapter& adapter, uint32_t family) {
  const std::string_view name = adapter.properties.deviceName;
  if (adapter.api_version < VK_API_VERSION_1_1) {
    return fail(Code::Device, "{} lacks Vulkan 1.1", name);
  }
  if (family >= adapter.queue_families.size()) {
    return fail(Code::Usage, "adapter->queue_family is {}, but the last of {} is {}", family, name,
                adapter.queue_families.size() - 1);
  }
  if ((adapter.queue_families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
    return fail(Code::Usage, "queue family {} of {} cannot compute", family, name);
  }
  return {};
}

Result<Target> read_adapter(const tosac_adapter* theirs) {
  const tosac_adapter given = TRY(read_structure(theirs, "adapter"));
  TRY(check_members(given));
  Target target = {.queue_family = given.queue_family,
                   .may_fall_back = given.backend == TOSAC_BACKEND_AUTO};
  target.adapter = TRY(Adapter::describe(given.get_instance_proc_addr, given.instance,
                                         given.api_version, given.physical_device));
  TRY(check_device(target.adapter, given.queue_family));
  if (given.backend == TOSAC_BACKEND_COMPUTE) return target;

  const DataGraphSupport support = TRY(data_graph_support(target.adapter, given.queue_family));
  if (support == DataGraphSupport::None && !target.may_fall_back) {
    Failure failure =
        fail(Code::Device, "queue family {} of {} does not run TOSA through VK_ARM_data_graph",
             given.queue_family, target.adapter.properties.deviceName);
    failure.error().notes = {
        "that needs Vulkan 1.3 and VK_KHR_maintenance5; the compute back end runs on any device"};
    return failure;
  }
  target.wants_data_graph = support == DataGraphSupport::Native || !target.may_fall_back;
  return target;
}

Result<> check_create_info(const VkDeviceCreateInfo& info, std::string_view name) {
  if (info.sType != VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO) {
    return fail(Code::Usage, "{}->sType is not VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO", name);
  }
  if (info.enabledExtensionCount > 0 && info.ppEnabledExtensionNames == nullptr) {
    return fail(Code::Usage, "{}->ppEnabledExtensionNames is null", name);
  }
  return {};
}

Result<Features> read_features(const Target& target, const VkDeviceCreateInfo* info) {
  if (info == nullptr) return enabled_features({}, target.adapter.api_version);
  TRY(check_create_info(*info, "options->created_with"));
  // An engine that has not kept the original may describe only its features.
  if (info->pQueueCreateInfos != nullptr &&
      !std::ranges::contains(std::span(info->pQueueCreateInfos, info->queueCreateInfoCount),
                             target.queue_family, &VkDeviceQueueCreateInfo::queueFamilyIndex)) {
    return fail(Code::Usage, "the device was created with no queue of family {}",
                target.queue_family);
  }
  return enabled_features(*info, target.adapter.api_version);
}

Result<ContextInfo> read_options(const Target& target, const tosac_context_options& options) {
  TRY(require(options.device, "options->device"));
  if ((options.allocate_memory == nullptr) != (options.free_memory == nullptr)) {
    return fail(Code::Usage, "options has only one of allocate_memory and free_memory");
  }
  const Features enabled = TRY(read_features(target, options.created_with));
  if (!target.may_fall_back && target.wants_data_graph && !enabled.allow_data_graph()) {
    Failure failure = fail(Code::Usage,
                           "the device was created without VK_ARM_data_graph, or "
                           "without a feature that it needs");
    failure.error().notes = {
        "give tosac_features_request() the same adapter, and pass the "
        "structure that it completed as options->created_with"};
    return failure;
  }
  return ContextInfo{.device = options.device,
                     .enabled = enabled,
                     .data_graph = target.wants_data_graph && enabled.allow_data_graph(),
                     .pipeline_cache = options.pipeline_cache};
}

}  // namespace

tosac_status tosac_features_request(const tosac_adapter* adapter, VkDeviceCreateInfo* create_info,
                                    tosac_features** features) {
  return guarded([&]() -> Result<> {
    TRY(clear(features, "features"));
    TRY(require(create_info, "create_info"));
    TRY(check_create_info(*create_info, "create_info"));
    const Target target = TRY(read_adapter(adapter));
    const Features wanted = TRY(useful_features(target.adapter, target.wants_data_graph));
    // On a copy, which would be left pointing at freed memory if memory ran out.
    VkDeviceCreateInfo completed = *create_info;
    *features = new tosac_features{{wanted, target.adapter.api_version, completed}};
    *create_info = completed;
    return {};
  });
}

void tosac_features_destroy(tosac_features* features) { delete features; }

tosac_status tosac_context_create(const tosac_adapter* adapter,
                                  const tosac_context_options* options, tosac_context** context) {
  return guarded([&]() -> Result<> {
    TRY(clear(context, "context"));
    const Target target = TRY(read_adapter(adapter));
    const tosac_context_options given = TRY(read_structure(options, "options"));
    ContextInfo info = TRY(read_options(target, given));
    auto device = std::make_shared<BorrowedDevice>(given.cache_dir);
    if (given.allocate_memory != nullptr) {
      device->memory_source = std::make_unique<EngineMemory>(given);
    }
    info.memory_source = device->memory_source.get();
    device->context = TRY(Context::create(target.adapter, info));
    *context = new tosac_context{std::move(device)};
    return {};
  });
}

void tosac_context_destroy(tosac_context* context) { delete context; }

tosac_status tosac_context_get_info(const tosac_context* context, tosac_context_info* info) {
  return guarded([&]() -> Result<> {
    TRY(require(context, "context"));
    const bool data_graph = context->device->context->data_graph;
    const tosac_context_info ours = {.backend = data_graph ? TOSAC_BACKEND_DATA_GRAPH
                                                           : TOSAC_BACKEND_COMPUTE};
    return write_sized(info, &ours, sizeof ours, "info");
  });
}
