#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/execution.h"
#include "analysis/validate.h"
#include "ethosu/system.h"
#include "runtime/device.h"
#include "runtime/limits/device_limits.h"

// What each command prints, as data, and its two forms.
namespace tosac::cli {

struct PortReport {
  std::string name;
  TensorType type;
  std::string source;  // Its file, or the class of its random data. It may be empty.
};

struct EngineReport {
  std::string_view backend = format_as(Backend::Compute);
  bool is_automatic = false;
  std::string device;
};

// What an Ethos-U output needs of its NPU's memories.
struct MemoryReport {
  size_t command_bytes = 0;
  size_t weights_bytes = 0;
  int64_t scratch_bytes = 0;
  std::optional<int64_t> fast_scratch_bytes;
};

struct NpuReport {
  ethosu::System system;
  MemoryReport memory;
};

struct ConvertReport {
  std::string path;
  size_t size_bytes = 0;
  std::vector<PortReport> inputs;
  std::vector<PortReport> outputs;
  std::optional<NpuReport> npu;
};

struct RunReport {
  EngineReport engine;
  double run_ms = 0;
  std::vector<PortReport> outputs;
};

struct ValidateReport {
  EngineReport engine;
  std::optional<uint64_t> seed;  // If the inputs were random.
  std::vector<PortReport> inputs;
  Validation validation;
  bool wants_reproducer = false;
  std::string reproducer_dir;  // If one was saved.
};

struct KernelReport {
  double ms = 0;
  int64_t macs = 0;
  int64_t bytes = 0;
  double share = 0;  // Of the device's limit.
  std::string schedule;
  std::vector<std::string> operators;
};

struct Profile {
  runtime::DeviceLimits limits;
  std::vector<KernelReport> kernels;
};

struct BenchReport {
  EngineReport engine;
  int iterations = 0;
  double median_ms = 0;
  double min_ms = 0;
  double load_ms = 0;
  int64_t scratch_bytes = 0;
  size_t dispatches = 0;
  int64_t macs = 0;
  std::optional<Profile> profile;
};

struct TuneReport {
  EngineReport engine;
  runtime::Tuning tuning;
};

struct DevicesReport {
  std::vector<runtime::DeviceInfo> devices;
};

std::string as_text(const ConvertReport& report);
std::string as_text(const RunReport& report);
std::string as_text(const ValidateReport& report);
std::string as_text(const BenchReport& report);
std::string as_text(const TuneReport& report);
std::string as_text(const DevicesReport& report);

std::string as_json(const ConvertReport& report);
std::string as_json(const RunReport& report);
std::string as_json(const ValidateReport& report);
std::string as_json(const BenchReport& report);
std::string as_json(const TuneReport& report);
std::string as_json(const DevicesReport& report);

// Exact, as they end up in linker scripts. With a system it also names the memories.
std::string memory_lines(const MemoryReport& memory, const ethosu::System* system = nullptr);

// The kernels that int8 convolutions get on a device.
std::string_view int8_path(const runtime::DeviceInfo& device);
bool is_bit_exact(const Validation& validation);

}  // namespace tosac::cli
