#include "runtime/standalone/physical_device.h"

#include <algorithm>
#include <optional>

#include "runtime/core/capabilities.h"

namespace tosac::runtime {
namespace {

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::Discrete;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return DeviceKind::Integrated;
  if (type == VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU) return DeviceKind::Virtual;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::Cpu : DeviceKind::Other;
}

Result<DeviceInfo> info_of(const Adapter& adapter) {
  const VkPhysicalDeviceProperties& properties = adapter.properties;
  const uint32_t version = properties.apiVersion;
  DeviceInfo info = {
      .name = properties.deviceName,
      .vulkan_version = fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(version),
                                    VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version)),
      .kind = kind_of(properties.deviceType)};
  const VkPhysicalDeviceDriverProperties driver = driver_properties(adapter);
  if (driver.driverName[0] != '\0') {
    info.driver = fmt::format("{} {}", driver.driverName, driver.driverInfo);
  }
  const Features features = TRY(useful_features(adapter, false));
  info.caps = TRY(device_caps(adapter, features));
  return info;
}

// False if there is no compute queue.
Result<bool> choose_queues(PhysicalDevice& device) {
  const std::vector<VkQueueFamilyProperties>& families = device.adapter.queue_families;
  bool has_compute = false;
  for (uint32_t index = 0; index < families.size(); ++index) {
    if ((families[index].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    const QueueFamily family = {index, families[index].timestampValidBits};
    if (!std::exchange(has_compute, true)) device.compute_family = family;
    if (device.info.data_graph == DataGraphSupport::None) {
      device.info.data_graph = TRY(data_graph_support(device.adapter, index));
      device.data_graph_family = family;
    }
  }
  return has_compute;
}

Result<std::optional<PhysicalDevice>> describe(const Instance& instance, VkPhysicalDevice handle) {
  PhysicalDevice device;
  device.adapter = TRY(Adapter::describe(instance.vk().vkGetInstanceProcAddr, instance.handle(),
                                         Instance::kApiVersion, handle));
  if (device.adapter.api_version < VK_API_VERSION_1_1) return std::nullopt;
  device.timestamp_period_ns = device.adapter.properties.limits.timestampPeriod;
  device.info = TRY(info_of(device.adapter));
  if (!TRY(choose_queues(device))) return std::nullopt;
  return device;
}

}  // namespace

Result<std::vector<PhysicalDevice>> find_physical_devices(const Instance& instance) {
  const auto handles =
      TRY(enumerate<VkPhysicalDevice>("list the devices", [&](uint32_t* count, auto items) {
        const VkResult result =
            instance.vk().vkEnumeratePhysicalDevices(instance.handle(), count, items);
        if (result != VK_ERROR_INITIALIZATION_FAILED) return result;
        *count = 0;  // The loader's answer when drivers are installed but none has hardware.
        return VK_SUCCESS;
      }));
  std::vector<PhysicalDevice> devices;
  for (VkPhysicalDevice handle : handles) {
    std::optional<PhysicalDevice> device = TRY(describe(instance, handle));
    if (device) devices.push_back(*std::move(device));
  }
  std::ranges::stable_sort(devices, {}, [](const auto& device) { return device.info.kind; });
  for (size_t i = 0; i < devices.size(); ++i) devices[i].info.index = i;
  return devices;
}

}  // namespace tosac::runtime
