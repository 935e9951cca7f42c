#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "runtime/plan/device_caps.h"

namespace tosac::runtime {

class DiskCache;

// In order of preference.
enum class DeviceKind { Discrete, Integrated, Virtual, Cpu, Other };
std::string_view format_as(DeviceKind kind);  // "discrete GPU"

// Whether a device runs TOSA graphs through VK_ARM_data_graph. Emulated is Arm's layer.
enum class DataGraphSupport { None, Emulated, Native };
std::string_view format_as(DataGraphSupport support);  // "none", "emulated" or "native"

struct DeviceInfo {
  size_t index = 0;
  std::string name;
  std::string driver;          // "llvmpipe Mesa 26.2.3", or empty if the device does not say.
  std::string vulkan_version;  // "1.4.354"
  DeviceKind kind = DeviceKind::Other;
  DataGraphSupport data_graph = DataGraphSupport::None;
  plan::DeviceCaps caps;
};

// The devices that have Vulkan 1.1 and a compute queue, best first. Having none is a failure.
Result<std::vector<DeviceInfo>> list_devices();

// When to enable VK_ARM_data_graph and all that it needs.
enum class DataGraphUse { Never, IfNative, Required };

struct DeviceOptions {
  // An index into list_devices() or part of a name, in any case. Empty for the best device.
  std::string selector;
  DataGraphUse data_graph = DataGraphUse::Never;
  std::string cache_dir;  // Where to keep compiled shaders between processes. Empty for nowhere.

  // The rest is for tests.
  bool validate = false;  // Enables the Khronos validation layer, with synchronisation checks.
  bool poison = false;    // Fills scratch and output memory with a NaN pattern before each run.
};

struct ValidationMessage {
  std::string id;  // Such as "VUID-vkCmdDispatch-None-08114".
  std::string text;
};

// A Vulkan device that tosac owns and submits to. Copies share it, and any thread may use one.
class Device {
 public:
  static Result<Device> open(const DeviceOptions& options = {});

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  // Whether Runner::data_graph() can be used. After DataGraphUse::IfNative, it is also the better
  // choice.
  [[nodiscard]] bool data_graph_enabled() const;
  [[nodiscard]] const DiskCache& cache() const;
  // For keys of that cache: it changes with the model of device, and with the driver's build.
  [[nodiscard]] const std::string& driver_identity() const;
  // The same device, planned for as if it had `caps`. None may be past the real ones.
  [[nodiscard]] Device with_caps(const plan::DeviceCaps& caps) const;
  // The validation layer's errors and warnings since the last call.
  [[nodiscard]] std::vector<ValidationMessage> take_validation_messages() const;

 private:
  friend class Runner;
  struct State;
  Device(std::shared_ptr<State> state, DeviceInfo info);

  std::shared_ptr<State> state_;
  DeviceInfo info_;
};

}  // namespace tosac::runtime
