#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/profile.h"
#include "base/figures.h"
#include "base/result.h"
#include "ethosu/system.h"

// What `tosac check` finds for one profile, as data. Every cycle is an estimate.
namespace tosac::check {

// Ok is exactly when the model converts, or a compiled one runs whole on the target.
enum class Status { Ok, Partial, Incompatible, Skipped };
constexpr std::string_view format_as(Status status) {
  constexpr std::string_view kNames[] = {"ok", "partial", "incompatible", "skipped"};
  return kNames[static_cast<int>(status)];
}

// Nowhere is for an operator that optimisation removes, or that the target would not accept.
enum class Placement { Nowhere, Cpu, Npu, Gpu };
constexpr std::string_view format_as(Placement placement) {
  constexpr std::string_view kNames[] = {"none", "CPU", "NPU", "GPU"};
  return kNames[static_cast<int>(placement)];
}

struct Identity {
  std::string type;  // "CONV2D"
  std::string name;
  std::string origin;

  // "CONV2D 'conv1'", or with the origin if it has no name. It is printable.
  [[nodiscard]] std::string label() const;
};

struct Operator {
  Identity id;
  Placement placement = Placement::Nowhere;
  std::string reason;  // Why it is not on the accelerator.
  std::string remedy;
  bool is_refused = false;  // Not if it is removed, or only converts a float input or output.

  [[nodiscard]] std::string explanation() const {
    return remedy.empty() ? reason : reason + "; " + remedy;
  }
};

// Operators that run one after another in one place.
struct Region {
  Placement placement = Placement::Cpu;
  std::vector<size_t> operators;
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
};

enum class Severity { Info, Warning, Error };

struct Advice {
  std::string_view kind;  // "quantise"
  Severity severity = Severity::Info;
  std::string message;
  std::vector<size_t> operators;
  std::vector<size_t> layers;
  // From compiling again with the change: the total after it, or else the difference.
  std::optional<double> cycles_after;
  std::optional<double> cycles_saved;
};

struct Compatibility {
  Status status = Status::Incompatible;
  std::optional<double> accelerator_percentage;
  std::vector<Operator> operators;
  std::vector<Region> regions;     // In the order that they run in.
  std::vector<Diagnostic> errors;  // Faults of the whole model, such as its memory.
  std::vector<std::string> warnings;
  std::vector<Advice> advice;
};

// The arrays have an entry for each of System::ports.
struct LayerCost {
  Identity id;
  std::vector<size_t> operators;
  double cycles = 0;
  double npu_cycles = 0;  // If the memories kept up.
  double macs = 0;
  std::array<double, 2> access_cycles = {};
  std::array<double, 2> bounded_cycles = {};  // The part of `cycles` that the port sets.
  int64_t sram_bytes = 0;                     // The most scratch in SRAM that is alive during it.
  int64_t pixels = 0;  // Of its result: how often a convolution uses each weight.

  [[nodiscard]] double utilisation(const ethosu::Accelerator& npu) const;  // From 0 to 1.
  // Nothing if computing bounds most of its time, or would take nearly as long.
  [[nodiscard]] std::optional<size_t> bounding_port() const;
};

struct Content {
  std::string_view name;  // "weights"
  int64_t bytes = 0;
};

// Of the NPU alone. Regions share their scratch.
struct Performance {
  std::vector<LayerCost> layers;
  LayerCost total;
  int64_t command_bytes = 0;
  int64_t weights_bytes = 0;
  int64_t scratch_bytes = 0;
  int64_t fast_scratch_bytes = 0;
  int64_t peak_live_bytes = 0;
  double live_byte_cycles = 0;  // Over the total's cycles, it is the mean.
  std::vector<Advice> advice;

  // Of one of the system's memories, by its name.
  [[nodiscard]] std::vector<Content> contents_of(std::string_view memory,
                                                 const ethosu::System& system) const;
  [[nodiscard]] int64_t bytes_in(std::string_view memory, const ethosu::System& system) const;
  [[nodiscard]] int64_t all_bytes() const {
    return command_bytes + weights_bytes + scratch_bytes + fast_scratch_bytes;
  }
};

struct Kernel {
  std::vector<std::string> operators;
  std::string schedule;
  int64_t macs = 0;
};

struct VulkanFindings {
  std::string device;
  std::vector<std::string> lacks;  // What the device lacks, and what follows from that.
  std::vector<Kernel> kernels;
  int64_t scratch_bytes = 0;
  std::vector<std::string> executorch_problems;  // Why its VGF runtime would not load the file.
};

struct Report {
  TargetProfile profile;
  std::optional<ethosu::System> system;
  Compatibility compatibility;
  std::optional<Performance> performance;  // If it was asked for, and anything runs on the NPU.
  std::optional<VulkanFindings> vulkan;
};

// The labels of the first few, or if they have no names a count of each type.
std::string list_operators(std::span<const size_t> chosen, std::span<const Operator> operators,
                           size_t most);

}  // namespace tosac::check
