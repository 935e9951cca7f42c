#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/check/advice.h"
#include "analysis/check/check.h"
#include "analysis/check/costs.h"
#include "analysis/check/regions.h"
#include "analysis/check/traced.h"
#include "analysis/ethosu.h"
#include "base/text.h"
#include "ethosu/containers.h"
#include "ethosu/simulator/stream.h"

namespace tosac::check {
namespace {

constexpr std::string_view kEthosuBackend = "EthosUBackend";
constexpr std::string_view kVgfBackend = "VgfBackend";

// The value of one of Vela's flags, among those that the delegate was compiled with.
std::string compiled_with(const pte::Delegate& delegate, std::string_view flag) {
  for (const pte::CompileSpec& spec : delegate.specs) {
    const size_t at = spec.key == "compile_flags" ? spec.value.rfind(flag) : std::string::npos;
    if (at == std::string::npos) continue;
    const std::string rest = spec.value.substr(std::min(at + flag.size() + 1, spec.value.size()));
    return rest.substr(0, rest.find(' '));
  }
  return {};
}

// Whether it only takes an input from floats, or an output to them.
bool converts_port(const pte::Method& method, const pte::Call& call) {
  const auto any_of = [](std::span<const size_t> some, std::span<const size_t> ports) {
    return std::ranges::find_first_of(some, ports) != some.end();
  };
  return (call.name.contains("::quantize_per_") &&
          any_of(method.unviewed(call.inputs), method.inputs)) ||
         (call.name.contains("::dequantize_per_") &&
          any_of(call.outputs, method.unviewed(method.outputs)));
}

class ProgramChecker {
 public:
  ProgramChecker(const pte::Method& method, const Options& options, Report& report)
      : method_(method), options_(options), report_(report), compatibility_(report.compatibility) {}

  Result<> run() && {
    for (const pte::Call& call : method_.calls) {
      compatibility_.operators.push_back(
          call.delegate ? TRY(within(fmt::format("delegate {}", *call.delegate),
                                     call_delegate(*call.delegate)))
                        : place_on_cpu(call));
    }
    compatibility_.regions = regions_of(method_, compatibility_.operators);
    conclude();
    return {};
  }

 private:
  Operator place_on_cpu(const pte::Call& call) {
    const size_t position = compatibility_.operators.size();
    const bool converts = converts_port(method_, call);
    if (converts) conversions_.push_back(position);
    return {Identity{call.name, "", fmt::format("call {}", position)}, Placement::Cpu,
            converts ? "it converts a float input or output" : "the export did not delegate it", "",
            !converts};
  }

  // What is found at a delegate's first call, and holds for the others.
  struct Placed {
    Operator each;
    size_t accelerated = 0;
    Performance stream;
    std::vector<Kernel> kernels;
  };

  Result<Operator> call_delegate(size_t index) {
    const auto [entry, is_new] = placed_.try_emplace(index);
    Placed& placed = entry->second;
    if (is_new) TRY(place_delegate(index, placed));
    accelerated_ += placed.accelerated;
    add_call(placed.stream, compatibility_.operators.size(), performance_);
    // The file holds them once.
    placed.stream.command_bytes = placed.stream.weights_bytes = 0;
    if (report_.vulkan) report_.vulkan->kernels.append_range(placed.kernels);
    return placed.each;
  }

  Result<> place_delegate(size_t index, Placed& placed) {
    const pte::Delegate& delegate = method_.delegates[index];
    Operator& each = placed.each;
    each = {{delegate.backend, "", fmt::format("delegate {}", index)}};
    if (delegate.backend == kEthosuBackend) {
      TRY(place_stream(index, placed));
    } else if (delegate.backend == kVgfBackend && !report_.system) {
      TRY(place_vgf(delegate, placed));
    } else if (delegate.backend == kVgfBackend) {
      each.reason = "it is a VGF, for Vulkan";
      each.remedy = "check it with --target-profile vulkan, or export with EthosUPartitioner";
    } else {
      each.placement = Placement::Cpu;
      each.reason = "it is for another back end";
    }
    if (each.placement == Placement::Nowhere) cannot_run_ = true;
    each.is_refused = !each.reason.empty();
    return {};
  }

  Result<> place_stream(size_t index, Placed& placed) {
    Operator& each = placed.each;
    const pte::Delegate& delegate = method_.delegates[index];
    const ethosu::Executable executable = TRY(ethosu::read_executable(delegate.payload));
    const ethosu::Accelerator* npu =
        TRY(ethosu::read_stream(executable.payload.view())).accelerator;
    if (npu != options_.profile.accelerator) {
      each.reason = fmt::format("it is compiled for {}", npu->name);
      each.remedy =
          fmt::format("check it with --target-profile {}, or compile the model again", npu->name);
      return {};
    }
    const ethosu::System& system = *report_.system;
    const std::string origin =
        method_.delegates.size() > 1 ? fmt::format(" of delegate {}", index) : "";
    placed.stream = TRY(measure_foreign_stream(executable, system, origin));
    placed.accelerated = placed.stream.layers.size();
    each.placement = Placement::Npu;
    compare_option(delegate, "--system-config", system.system_config);
    compare_option(delegate, "--memory-mode", system.memory_mode);
    return {};
  }

  void compare_option(const pte::Delegate& delegate, std::string_view flag,
                      const std::string& ours) {
    const std::string theirs = compiled_with(delegate, flag);
    if (theirs.empty() || theirs == ours) return;
    const std::string warning = fmt::format("it was compiled with {} {}, but is checked with {}",
                                            flag, excerpt(theirs), excerpt(ours));
    if (!std::ranges::contains(compatibility_.warnings, warning))
      compatibility_.warnings.push_back(warning);
  }

  Result<> place_vgf(const pte::Delegate& delegate, Placed& placed) {
    Operator& each = placed.each;
    const Model model = TRY(load_model(delegate.payload));
    const Report inner = TRY(check_for_vulkan(model, options_));
    if (!report_.vulkan) report_.vulkan = {inner.vulkan->device, inner.vulkan->lacks};
    VulkanFindings& findings = *report_.vulkan;
    placed.kernels = inner.vulkan->kernels;
    findings.scratch_bytes += inner.vulkan->scratch_bytes;
    for (const std::string& problem : inner.vulkan->executorch_problems) {
      findings.executorch_problems.push_back(fmt::format("{}: {}", each.id.origin, problem));
    }
    const std::vector<Operator>& operators = inner.compatibility.operators;
    if (inner.compatibility.status == Status::Ok) {
      placed.accelerated = std::ranges::count(operators, Placement::Gpu, &Operator::placement);
      each.placement = Placement::Gpu;
      return {};
    }
    const auto refused = std::ranges::find(operators, Placement::Cpu, &Operator::placement);
    each.reason = refused != operators.end()
                      ? fmt::format("{}: {}", refused->id.label(), refused->reason)
                      : "the device cannot run it";
    compatibility_.errors.append_range(inner.compatibility.errors);
    compatibility_.warnings.append_range(inner.compatibility.warnings);
    return {};
  }

  void check_budget() {
    const ethosu::System& system = *report_.system;
    const int64_t bytes =
        system.has_fast_scratch() ? performance_.fast_scratch_bytes : performance_.scratch_bytes;
    if (bytes <= system.cache_bytes.value_or(INT64_MAX)) return;
    cannot_run_ = true;
    Failure failure =
        unsupported("it needs {} bytes of {}, but the budget is {}", bytes,
                    system.has_fast_scratch() ? "fast scratch" : "scratch", *system.cache_bytes);
    failure.error().notes.push_back(
        fmt::format("compile the model again with --arena-cache-size {}", *system.cache_bytes));
    compatibility_.errors.push_back(failure.error());
  }

  void conclude() {
    if (report_.system) check_budget();
    const size_t refused = std::ranges::count_if(compatibility_.operators, &Operator::is_refused);
    compatibility_.accelerator_percentage =
        accelerated_ > 0 ? 100.0 * accelerated_ / (accelerated_ + refused) : 0;
    if (!cannot_run_ && accelerated_ > 0)
      compatibility_.status = refused > 0 ? Status::Partial : Status::Ok;
    compatibility_.advice = advise_on_splits(compatibility_);
    if (!conversions_.empty() && accelerated_ > 0) {
      compatibility_.advice.push_back(
          {"float-ports", Severity::Info,
           "The CPU converts float inputs or outputs on every run, which the share of operators "
           "leaves out. With ExecuTorch's QuantizeInputs and QuantizeOutputs passes, they are "
           "integers.",
           conversions_});
    }
    if (!options_.wants_performance || cannot_run_ || performance_.total.cycles == 0) return;
    performance_.advice = advise_on_layers(performance_, *report_.system);
    report_.performance = std::move(performance_);
  }

  const pte::Method& method_;
  const Options& options_;
  Report& report_;
  Compatibility& compatibility_;
  Performance performance_;
  std::map<size_t, Placed> placed_;
  // A stream does not record its operators, so each of its layers counts as one.
  size_t accelerated_ = 0;
  std::vector<size_t> conversions_;  // They count neither way.
  bool cannot_run_ = false;
};

}  // namespace

std::vector<Region> regions_of(const pte::Method& method, std::span<const Operator> calls) {
  Dataflow flow = {.outputs = method.unviewed(method.outputs)};
  for (const pte::Tensor& tensor : method.tensors)
    flow.tensor_bytes.push_back(tensor.is_constant ? 0 : tensor.size_bytes);
  std::vector<Region> regions;
  for (size_t i = 0; i < calls.size(); ++i) {
    const Placement placement = calls[i].placement;
    const pte::Call& call = method.calls[i];
    flow.steps.push_back({placement, method.unviewed(call.inputs), method.unviewed(call.outputs)});
    if (regions.empty() || placement != Placement::Cpu || regions.back().placement != placement)
      regions.push_back({placement});
    regions.back().operators.push_back(i);
  }
  measure_boundaries(flow, regions);
  return regions;
}

Result<Report> check_program(const pte::Program& program, const Options& options) {
  const pte::Method& method = program.methods.front();
  Report report = {options.profile};
  if (options.profile.accelerator != nullptr) {
    report.system = TRY(ethosu::load_system(*options.profile.accelerator, options.profile.system));
  }
  for (const pte::Method& other : program.methods) {
    if (&other == &method || other.calls.empty()) continue;
    report.compatibility.warnings.push_back(fmt::format("this is of the method {}, and not of {}",
                                                        quote(method.name), quote(other.name)));
  }
  TRY(ProgramChecker(method, options, report).run());
  return report;
}

Result<pte::Program> program_of_executable(const SharedBytes& file) {
  const ethosu::Executable executable = TRY(ethosu::read_executable(file));
  pte::Method method = {.delegates = {{std::string(kEthosuBackend), {}, file}}};
  const auto add = [&](const ethosu::IoTensor& port) {
    const TensorType type = type_of(port);
    method.tensors.push_back({format_as(type.dtype), type.shape, type.size_bytes()});
    return method.tensors.size() - 1;
  };
  for (const ethosu::IoTensor& port : executable.inputs) method.inputs.push_back(add(port));
  for (const ethosu::IoTensor& port : executable.outputs) method.outputs.push_back(add(port));
  method.calls = {{0, std::string(kEthosuBackend), method.inputs, method.outputs}};
  return pte::Program{{std::move(method)}};
}

}  // namespace tosac::check
