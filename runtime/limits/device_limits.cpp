#include "runtime/limits/device_limits.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "runtime/runner.h"

namespace tosac::runtime {
namespace {

constexpr std::string_view kBuffersSource =
#include "embedded/buffers.glsl.inc"
    ;
constexpr std::string_view kMultiplyAddSource =
#include "embedded/multiply_add.comp.inc"
    ;
constexpr std::string_view kMatrixSource =
#include "embedded/matrix_multiply.comp.inc"
    ;
constexpr std::string_view kCopySource =
#include "embedded/copy.comp.inc"
    ;

constexpr int kWorkgroupSize = 128;  // Every device allows it.
constexpr double kLongEnoughMs = 8;
constexpr int kRepeats = 5;

struct Probe {
  std::string_view name;
  std::string definitions;
  std::string_view source;
  int64_t workgroups = 0;
  int64_t source_words = 0;
  int64_t target_words = 0;
  int workgroup_size = kWorkgroupSize;
  int required_subgroup_size = 0;
};

bool uses_addresses(const Device& device) {
  return device.info().caps.is_cpu && device.info().caps.buffer_addresses;
}

Result<Runner> load(const Device& device, const Probe& probe) {
  const bool addresses = uses_addresses(device);
  plan::Plan plan = {.buffer_addresses = addresses};
  plan.shaders = {fmt::format(
      "#version 450\n#define BUFFER_ADDRESSES {:d}\n#define WORKGROUP_SIZE {}\n{}{}{}", addresses,
      probe.workgroup_size, probe.definitions, kBuffersSource, probe.source)};
  plan.dispatches = {{.bindings = {{plan::Memory::Input, 0, 0, probe.source_words * 4},
                                   {plan::Memory::Output, 0, 0, probe.target_words * 4}},
                      .workgroups = {static_cast<uint32_t>(probe.workgroups), 1, 1},
                      .operators = {std::string(probe.name)},
                      .required_subgroup_size = probe.required_subgroup_size}};
  return Runner::compute(device, std::move(plan),
                         {{"source", {DType::Int32, {probe.source_words}}}},
                         {{"target", {DType::Int32, {probe.target_words}}}});
}

Result<> set_source(Runner& runner, std::span<const int32_t> words) {
  return runner.set_inputs(
      {{{TensorType{DType::Int32, {std::ssize(words)}}, SharedBytes::copy_of(bytes_of(words))}}});
}

// Other work on the device, and the driver's compiling, can only lengthen a run.
Result<double> fastest_ms(Runner& runner, int repeats) {
  double fastest = TRY(runner.profile())[0];
  while (--repeats > 0) fastest = std::min(fastest, TRY(runner.profile())[0]);
  return fastest;
}

// The target must be `period`, over and over.
Result<> check_target(Runner& runner, const Probe& probe, std::span<const int32_t> period) {
  const Tensor target = TRY(runner.outputs())[0];
  const Bytes expected = bytes_of(period);
  for (size_t offset = 0; offset < target.data.size(); offset += expected.size()) {
    if (!std::ranges::equal(target.data.view().subspan(offset, expected.size()), expected)) {
      return fail(Code::Device, "the device gives a wrong result for the {}", probe.name);
    }
  }
  return {};
}

double billions_per_second(double count, double ms) { return ms > 0 ? count / ms / 1e6 : 0; }

// Enough to fill a device, and few enough that one trip of a loop is short.
int64_t loop_workgroups(const Device& device) { return device.info().caps.is_cpu ? 256 : 8192; }

// Raises `source[0]`, the trips of the probe's loop, until a run is long enough to time.
Result<double> loop_gmacs(const Device& device, const Probe& probe, std::vector<int32_t> source,
                          int64_t macs_per_trip,
                          const std::function<std::vector<int32_t>(int32_t)>& expected) {
  constexpr int32_t kMaxTrips = 1 << 15;  // Within fp32's exact range, and any driver's loop limit.
  Runner runner = TRY(load(device, probe));
  int32_t& trips = source[0];
  for (trips = 1;; trips *= 2) {
    TRY(set_source(runner, source));
    if (TRY(fastest_ms(runner, 2)) >= kLongEnoughMs || trips == kMaxTrips) break;
  }
  const double ms = TRY(fastest_ms(runner, kRepeats));
  TRY(check_target(runner, probe, expected(trips)));
  return billions_per_second(static_cast<double>(macs_per_trip) * trips, ms);
}

// As multiply_add.comp has them.
constexpr int kChains = 12;
constexpr int kStepsPerTrip = 16;
constexpr int kDistinctLanes = 4;

uint32_t add_dot4(uint32_t value, uint32_t factor) {
  uint32_t sum = value;
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<int8_t>(value >> shift) * static_cast<int8_t>(factor >> shift);
  }
  return sum;
}

Result<double> multiply_add_gmacs(const Device& device, bool dot4) {
  const int64_t workgroups = loop_workgroups(device);
  const Probe probe = {.name = dot4 ? "dot product probe" : "fp32 probe",
                       .definitions = fmt::format(
                           "#define ELEMENT int\n#define DOT4 {:d}\n#define DISTINCT_LANES {}\n",
                           dot4, kDistinctLanes),
                       .source = kMultiplyAddSource,
                       .workgroups = workgroups,
                       .source_words = 4,
                       .target_words = workgroups * kWorkgroupSize};
  const int32_t factor = dot4 ? 0x35C17BA6 : 1;
  constexpr int32_t kAddend = 3;
  const auto expected = [&](int32_t trips) {
    std::vector<int32_t> totals;
    for (uint32_t lane = 0; lane < kDistinctLanes; ++lane) {
      uint32_t total = 0;
      for (uint32_t chain = 0; chain < kChains; ++chain) {
        uint32_t value = lane + chain;
        for (int step = 0; step < trips * kStepsPerTrip; ++step) {
          value = dot4 ? add_dot4(value, factor) : value * factor + kAddend;
        }
        total += value;
      }
      totals.push_back(static_cast<int32_t>(total));
    }
    return totals;
  };
  return loop_gmacs(device, probe, {0, factor, kAddend, 0},
                    probe.target_words * kChains * kStepsPerTrip * (dot4 ? 4 : 1), expected);
}

Result<double> matrix_gmacs(const Device& device) {
  constexpr int kProductsPerTrip = 8;
  constexpr int32_t kFactor = 3;
  const plan::DeviceCaps& caps = device.info().caps;
  const auto [m, n, k] = caps.matrix_shapes.int8;
  const int subgroups = std::min(4, caps.max_workgroup_size / caps.subgroup_size);
  const int workgroup_size = subgroups * caps.subgroup_size;
  const int64_t workgroups = loop_workgroups(device);
  const Probe probe = {
      .name = "matrix probe",
      .definitions =
          fmt::format("#define ELEMENT int\n#define M {}\n#define N {}\n#define K {}\n", m, n, k),
      .source = kMatrixSource,
      .workgroups = workgroups,
      .source_words = 4,
      .target_words = workgroups * workgroup_size,
      .workgroup_size = workgroup_size,
      .required_subgroup_size = caps.subgroup_size};
  const auto expected = [k](int32_t trips) {
    return std::vector<int32_t>{trips * kProductsPerTrip * k * kFactor * kFactor};
  };
  return loop_gmacs(device, probe, {0, kFactor * 0x01010101, 3, 0},
                    workgroups * subgroups * kProductsPerTrip * m * n * k, expected);
}

// Grows the buffers until a run is long enough, which also takes them past the device's caches.
Result<double> copy_gbytes(const Device& device) {
  constexpr int64_t kCopies = 8;
  constexpr int64_t kMaxBytes = int64_t{1} << 27;  // The range that every device can bind.
  // A software driver moves one component at a time, so wide ones are faster.
  const bool wide = uses_addresses(device);
  for (int64_t size_bytes = kMaxBytes / 64;; size_bytes *= 4) {
    std::vector<int32_t> words(size_bytes / 4);
    std::ranges::iota(words, 1);
    const Probe probe = {.name = "copy probe",
                         .definitions = fmt::format("#define ELEMENT {}\n#define COPIES {}\n",
                                                    wide ? "i64vec2" : "ivec4", kCopies),
                         .source = kCopySource,
                         .workgroups = size_bytes / (16 * kCopies * kWorkgroupSize),
                         .source_words = std::ssize(words),
                         .target_words = std::ssize(words)};
    Runner runner = TRY(load(device, probe));
    TRY(set_source(runner, words));
    const double ms = TRY(fastest_ms(runner, kRepeats));
    if (ms < kLongEnoughMs / 4 && size_bytes < kMaxBytes) continue;
    TRY(check_target(runner, probe, words));
    return billions_per_second(2.0 * static_cast<double>(size_bytes), ms);
  }
}

}  // namespace

Result<DeviceLimits> measure_limits(const Device& device) {
  DeviceLimits limits;
  limits.int8_gmacs = limits.fp32_gmacs = TRY(multiply_add_gmacs(device, false));
  if (device.info().caps.integer_dot_product) {
    limits.int8_gmacs = std::max(limits.int8_gmacs, TRY(multiply_add_gmacs(device, true)));
  }
  if (device.info().caps.matrix_shapes.int8.m != 0) {
    limits.int8_gmacs = std::max(limits.int8_gmacs, TRY(matrix_gmacs(device)));
  }
  limits.copy_gbytes = TRY(copy_gbytes(device));
  return limits;
}

int64_t bound_bytes(const plan::Dispatch& dispatch) {
  int64_t bytes = 0;
  for (const plan::Binding& binding : dispatch.bindings) bytes += binding.size_bytes;
  return bytes;
}

double share_of_limit(const plan::Dispatch& dispatch, double ms, const DeviceLimits& limits) {
  const auto share = [ms](int64_t count, double limit) {
    return limit > 0 ? billions_per_second(static_cast<double>(count), ms) / limit : 0;
  };
  return std::max(share(dispatch.macs, dispatch.integer ? limits.int8_gmacs : limits.fp32_gmacs),
                  share(bound_bytes(dispatch), limits.copy_gbytes));
}

}  // namespace tosac::runtime
