#include "ethosu/simulator/checks/handover.h"

#include "ethosu/simulator/checks/limits.h"

namespace tosac::ethosu::checks {
namespace {

constexpr size_t kMaxChainKernels = 4;
constexpr int kMaxChainInputs = 3;  // From memory.

const Kernel& kernel_of(const Operation* operation) { return std::get<Kernel>(operation->action); }

int inputs_in_memory(const Kernel& kernel) {
  return (kernel.ifm.in_memory() ? 1 : 0) + (kernel.reads_ifm2() ? 1 : 0);
}

// Both work on the same values, laid out alike on the chip.
Result<> check_alike(const Kernel& kernel, const Operation* before) {
  const Kernel& other = kernel_of(before);
  const std::string_view differs = kernel.computed() != other.computed()     ? "OFM's extent"
                                   : kernel.microblock != other.microblock   ? "microblock"
                                   : kernel.accumulator != other.accumulator ? "accumulators' width"
                                                                             : "";
  if (differs.empty()) return {};
  return malformed("the {} is not that of {}, whose result it takes over", differs,
                   before->title());
}

Result<> check_chained_input(const FeatureMap& input, const Operation* before) {
  const FeatureMap& result = kernel_of(before).ofm;
  if (input.storage != Storage::Chain) return {};
  if (input.region != result.region) {
    return malformed("it reads chaining buffer {}, but {} writes {}", input.region, before->title(),
                     result.region);
  }
  if (input.type.bytes != result.type.bytes || input.extent != result.extent) {
    return malformed("a chained input is broadcast, or is not as wide as the {} of {}",
                     result.type.name(), before->title());
  }
  return {};
}

}  // namespace

Result<> Handover::step(const Operation& operation) {
  const auto* kernel = std::get_if<Kernel>(&operation.action);
  if (kernel == nullptr) {
    if (std::holds_alternative<Branch>(operation.action)) return finish();
    // A chain starts only when its last kernel is known.
    if (chain_.empty() || std::holds_alternative<DmaWait>(operation.action)) return {};
    return malformed("it interrupts the chain that {} starts", chain_.front()->title());
  }
  TRY(check_chain(*kernel));
  if (chain_.empty()) TRY(check_accumulators(*kernel));
  TRY(check_registers(operation));
  summing_ = kernel->ofm.storage == Storage::None ? &operation : nullptr;
  if (kernel->ofm.storage == Storage::Chain) {
    chain_.push_back(&operation);
  } else {
    chain_.clear();
  }
  return {};
}

Result<> Handover::finish() const {
  const Operation* waiting = chain_.empty() ? summing_ : chain_.back();
  if (waiting == nullptr) return {};
  return malformed("nothing takes the result that {} leaves on the chip", waiting->title());
}

Result<> Handover::check_chain(const Kernel& kernel) const {
  const bool is_chained = kernel.ofm.storage == Storage::Chain;
  if (!is_chained && chain_.empty() && !kernel.continues_chain()) return {};
  if (kernel.transpose != u85::Transpose::Hwc || kernel.reverse != u85::Reverse::None) {
    return malformed("the OFM of a kernel in a chain cannot be transposed or reversed");
  }
  if (is_chained && chain_.size() + 1 == kMaxChainKernels) {
    return malformed("the chain has more than {} kernels", kMaxChainKernels);
  }
  if (is_chained && std::cmp_not_equal(kernel.ofm.region, chain_.size())) {
    return malformed("it writes chaining buffer {}, but the next one is {}", kernel.ofm.region,
                     chain_.size());
  }
  if (chain_.empty()) {
    if (kernel.continues_chain()) return malformed("it reads a chaining buffer that holds nothing");
    if (!kernel.is_resize() && kernel.kind != KernelKind::NullPool) return {};
    return malformed("such a kernel cannot start a chain");
  }

  if (!kernel.continues_chain()) return finish();
  TRY(check_alike(kernel, chain_.back()));
  TRY(check_chained_input(kernel.ifm, chain_.back()));
  if (kernel.ifm2) TRY(check_chained_input(*kernel.ifm2, chain_.back()));
  if (kernel.block != kernel_of(chain_.front()).block) {
    return malformed("the block changes within the chain that {} starts", chain_.front()->title());
  }
  if (kernel.blockdep != kernel_of(chain_.front()).blockdep) {
    return malformed("BLOCKDEP changes within the chain that {} starts", chain_.front()->title());
  }
  int inputs = inputs_in_memory(kernel);
  for (const Operation* before : chain_) inputs += inputs_in_memory(kernel_of(before));
  if (inputs <= kMaxChainInputs) return {};
  return malformed("the chain reads more than {} feature maps from memory", kMaxChainInputs);
}

// The registers of the inputs, and OFM_PRECISION, do not carry into, along or out of a chain.
Result<> Handover::check_registers(const Operation& operation) {
  const Kernel& kernel = kernel_of(&operation);
  const bool is_in_chain = kernel.continues_chain() || kernel.ofm.storage == Storage::Chain;
  if (is_in_chain) cleared_word_ = last_kernel_word_;
  const std::optional<Instruction>& write = kernel.oldest_format_write;
  if (write && write->word < cleared_word_) {
    return malformed("{} must be set again, as a chain has lost what word {} wrote",
                     find_command(write->command, Family::U85)->name, write->word);
  }
  last_kernel_word_ = operation.word;
  if (is_in_chain) cleared_word_ = operation.word;
  return {};
}

Result<> Handover::check_accumulators(const Kernel& kernel) const {
  const bool keeps = kernel.accumulator_input == u85::AccumulatorInput::Keep;
  const bool leaves = kernel.ofm.storage == Storage::None;
  if ((kernel.is_elementwise() || kernel.is_resize()) &&
      (leaves || kernel.accumulator_input != u85::AccumulatorInput::Reset)) {
    return malformed("such a kernel has no accumulators to load, keep or leave");
  }
  if ((leaves || keeps) && block_counts(kernel).elements() > 1) {
    return malformed("it shares the accumulators with another kernel, but has more than one block");
  }
  if (!keeps) return finish();
  if (summing_ == nullptr) return malformed("it keeps accumulators that hold nothing");
  return check_alike(kernel, summing_);
}

}  // namespace tosac::ethosu::checks
