#include "runtime/device.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/text.h"
#include "runtime/standalone/device_state.h"

namespace tosac::runtime {
namespace {

struct Found {
  std::unique_ptr<Instance> instance;
  std::vector<PhysicalDevice> devices;
};

Result<Found> find_with(Drivers drivers, bool validate) {
  Found found = {TRY(Instance::create(drivers, validate))};
  if (found.instance) found.devices = TRY(find_physical_devices(*found.instance));
  return found;
}

Result<Found> find_devices(bool validate) {
  Found found = TRY(find_with(Drivers::Installed, validate));
  if (found.devices.empty() && may_use_bundled_driver()) {
    found = {};
    found = TRY(find_with(Drivers::Bundled, validate));
  }
  if (!found.devices.empty()) return found;
  return Failure(
      {.code = Code::Device,
       .message = found.instance ? "no device with Vulkan 1.1 and a compute queue was found"
                                 : "no Vulkan driver was found",
       .notes = {
           "install your GPU's Vulkan driver, or Mesa's lavapipe to run on the CPU (Debian: "
           "mesa-vulkan-drivers)",
           "if VK_DRIVER_FILES or VK_ICD_FILENAMES is set, only the drivers it names are used",
           "the reference back end needs no device"}});
}

bool matches(const DeviceInfo& info, std::string_view selector) {
  if (selector.empty()) return true;
  if (selector == std::to_string(info.index)) return true;
  // A short number is an index, and a long one is a model, as in "4090".
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  if (selector.size() < 3 && std::ranges::all_of(selector, is_digit)) return false;
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return !std::ranges::search(info.name, selector, {}, lower, lower).empty();
}

Result<PhysicalDevice> choose(std::span<const PhysicalDevice> devices,
                              const DeviceOptions& options) {
  const PhysicalDevice* unfit = nullptr;
  for (const PhysicalDevice& device : devices) {
    if (!matches(device.info, options.selector)) continue;
    if (options.data_graph != DataGraphUse::Required ||
        device.info.data_graph != DataGraphSupport::None) {
      return device;
    }
    if (unfit == nullptr) unfit = &device;
  }
  if (unfit != nullptr) {
    Failure failure =
        fail(Code::Device, "{} does not run TOSA through VK_ARM_data_graph", unfit->info.name);
    failure.error().notes = {
        "use the compute back end, or enable Arm's emulation layers (./dev with-arm-layers)",
        "those need a driver with Vulkan 1.3 and VK_KHR_maintenance5"};
    return failure;
  }
  Failure failure = fail(Code::Device, "there is no device {}", quote(options.selector));
  for (const PhysicalDevice& device : devices) {
    failure.error().notes.push_back(
        fmt::format("device {} is {}", device.info.index, device.info.name));
  }
  return failure;
}

}  // namespace

std::string_view format_as(DeviceKind kind) {
  constexpr std::string_view kNames[] = {"discrete GPU", "integrated GPU", "virtual GPU", "CPU",
                                         "other"};
  return kNames[static_cast<int>(kind)];
}

std::string_view format_as(DataGraphSupport support) {
  constexpr std::string_view kNames[] = {"none", "emulated", "native"};
  return kNames[static_cast<int>(support)];
}

Result<std::vector<DeviceInfo>> list_devices() {
  const Found found = TRY(find_devices(false));
  std::vector<DeviceInfo> infos;
  infos.reserve(found.devices.size());
  for (const PhysicalDevice& device : found.devices) infos.push_back(device.info);
  return infos;
}

Device::Device(std::shared_ptr<State> state, DeviceInfo info)
    : state_(std::move(state)), info_(std::move(info)) {}

Result<Device> Device::open(const DeviceOptions& options) {
  Found found = TRY(find_devices(options.validate));
  auto state = std::make_shared<State>(options.cache_dir);
  state->instance = std::move(found.instance);
  state->physical = TRY(choose(found.devices, options));
  state->poison = options.poison;
  const PhysicalDevice& physical = state->physical;
  const bool data_graph = options.data_graph == DataGraphUse::Required ||
                          (options.data_graph == DataGraphUse::IfNative &&
                           physical.info.data_graph == DataGraphSupport::Native);
  state->data_graph_enabled = data_graph;
  state->logical = TRY(LogicalDevice::open(*state->instance, physical, data_graph));
  state->physical.info.caps = state->logical->context->caps;
  return Device(state, physical.info);
}

bool Device::data_graph_enabled() const { return state_->data_graph_enabled; }

const DiskCache& Device::cache() const { return state_->cache; }

const std::string& Device::driver_identity() const {
  return state_->logical->context->driver_identity;
}

Device Device::with_caps(const plan::DeviceCaps& caps) const {
  const plan::DeviceCaps& real = state_->physical.info.caps;
  CHECK(caps.integer_dot_product <= real.integer_dot_product &&
        caps.preserves_nan <= real.preserves_nan &&
        caps.buffer_addresses <= real.buffer_addresses &&
        caps.max_workgroup_size <= real.max_workgroup_size &&
        caps.max_workgroup_count <= real.max_workgroup_count &&
        caps.max_storage_buffers <= real.max_storage_buffers &&
        caps.max_buffer_range_bytes <= real.max_buffer_range_bytes &&
        caps.max_allocation_bytes <= real.max_allocation_bytes &&
        caps.buffer_offset_alignment % real.buffer_offset_alignment == 0 &&
        caps.max_shared_memory_bytes <= real.max_shared_memory_bytes);
  Device limited = *this;
  limited.info_.caps = caps;
  return limited;
}

std::vector<ValidationMessage> Device::take_validation_messages() const {
  return state_->instance->take_messages();
}

}  // namespace tosac::runtime
