#include "ethosu/estimate/estimate.h"

#include <algorithm>
#include <cmath>

#include "ethosu/estimate/liveness.h"
#include "ethosu/estimate/tasks.h"
#include "ethosu/estimate/timeline.h"

namespace tosac::ethosu {
namespace {

// A DMA, a kernel, or a chain of kernels.
struct Job {
  struct Member {
    size_t operation = 0;
    timing::Cost cost;
  };

  std::vector<Member> members;
  timing::Cost cost;
  int blockdep = 0;
};

// A stream with branches is played straight through: every operation once.
std::vector<Job> play(const Program& program, const System& system, timing::Records records,
                      Timeline& timeline) {
  const timing::Machine machine(system, records);
  std::vector<Job> jobs;
  Job open;
  const auto close = [&] {
    if (open.members.empty()) return;
    timeline.start_kernel(open.cost, open.blockdep);
    jobs.push_back(std::exchange(open, {}));
  };
  int64_t words_read = 0;
  for (size_t index = 0; index < program.operations.size(); ++index) {
    const auto& [word, action] = program.operations[index];
    timeline.read_commands(machine.command_cycles(word + 1 - words_read));
    words_read = word + 1;
    if (const auto* kernel = std::get_if<Kernel>(&action)) {
      const timing::Cost cost = cost_of(*kernel, system, machine);
      if (open.members.empty()) open.blockdep = kernel->blockdep;
      open.cost = timing::chain(open.cost, cost);
      open.members.push_back({index, cost});
      if (kernel->ofm.storage != Storage::Chain) close();
    } else if (const auto* dma = std::get_if<Dma>(&action)) {
      const timing::Cost cost = cost_of(*dma, system, machine);
      timeline.start_dma(cost);
      jobs.push_back({{{index, cost}}, cost});
    } else if (const auto* kernel_wait = std::get_if<KernelWait>(&action)) {
      timeline.wait_for_kernels(kernel_wait->in_flight);
    } else if (const auto* dma_wait = std::get_if<DmaWait>(&action)) {
      timeline.wait_for_dmas(dma_wait->in_flight);
    }
  }
  close();
  return jobs;
}

// A memory bounds a kernel that would end sooner without it, and any DMA.
std::optional<size_t> bounding_port(const timing::Cost& cost, double compute_cycles, bool is_dma) {
  const size_t port = cost.ports[1].access_cycles() > cost.ports[0].access_cycles() ? 1 : 0;
  if (is_dma || cost.ports.at(port).access_cycles() > compute_cycles) return port;
  return std::nullopt;
}

// A chain's time goes to its members by what each asks of the stage or port that is busiest.
double weight_in_chain(const timing::Cost& member, const timing::Cost& whole) {
  const auto loads = [](const timing::Cost& cost) {
    return std::array{cost.mac_cycles, cost.output_cycles, cost.ports[0].access_cycles(),
                      cost.ports[1].access_cycles()};
  };
  const auto total = loads(whole);
  const double load = loads(member).at(std::ranges::max_element(total) - total.begin());
  return std::max(load, member.mac_cycles) + member.fixed_cycles;
}

void add(Access& total, const Access& more) {
  total = {total.cycles + more.cycles, total.read_bytes + more.read_bytes,
           total.written_bytes + more.written_bytes};
}

void sum_up(Estimate& result) {
  double scratch = 0;
  double fast_scratch = 0;
  for (const OperationEstimate& operation : result.operations) {
    result.total_cycles += operation.cycles;
    result.npu_cycles += operation.npu_cycles;
    result.macs += operation.macs;
    add(result.ports[0], operation.ports[0]);
    add(result.ports[1], operation.ports[1]);
    result.peak_live = {std::max(result.peak_live.scratch, operation.live.scratch),
                        std::max(result.peak_live.fast_scratch, operation.live.fast_scratch)};
    scratch += operation.cycles * static_cast<double>(operation.live.scratch);
    fast_scratch += operation.cycles * static_cast<double>(operation.live.fast_scratch);
  }
  if (result.total_cycles == 0) return;
  result.mean_live = {std::llround(scratch / result.total_cycles),
                      std::llround(fast_scratch / result.total_cycles)};
}

}  // namespace

Result<Estimate> estimate(const Executable& executable, const System& system,
                          timing::Records records) {
  const Program program = TRY(decode_program(executable.payload.view()));
  const Accelerator& npu = *system.accelerator;
  if (program.accelerator != &npu) {
    return fail(Code::Usage, "the command stream is for {}, not for {}", program.accelerator->name,
                npu.name);
  }
  Timeline timeline(npu.dmas_in_flight);
  const std::vector<Job> jobs = play(program, system, records, timeline);
  const std::vector<Timeline::Spent> spent = std::move(timeline).finish();
  const RegionUse scratch = use_of_region(program, executable, kScratchRegion);
  const RegionUse fast = use_of_region(program, executable, kFastScratchRegion);
  const auto areas = [&](int64_t scratch_bytes, int64_t fast_bytes) {
    return system.has_fast_scratch() ? ScratchBytes{scratch_bytes, fast_bytes}
                                     : ScratchBytes{scratch_bytes + fast_bytes, 0};
  };

  Estimate result = {.peak_macs_per_cycle = npu.cores * npu.macs_per_core,
                     .command_bytes = std::ssize(executable.payload.view()),
                     .constant_bytes = std::ssize(executable.constants.view()),
                     // Vela records a fast scratch even where no command uses one.
                     .size = areas(executable.scratch_bytes,
                                   system.has_fast_scratch()
                                       ? executable.fast_scratch_bytes.value_or(fast.reach_bytes)
                                       : fast.reach_bytes)};
  for (size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    const auto [cycles, compute_cycles] = spent[index];
    double weights = 0;
    for (const Job::Member& member : job.members) weights += weight_in_chain(member.cost, job.cost);
    for (const auto& [position, cost] : job.members) {
      const Operation& operation = program.operations[position];
      const bool is_dma = std::holds_alternative<Dma>(operation.action);
      const double share = weight_in_chain(cost, job.cost) / weights;
      const auto access = [&](size_t port) {
        const timing::PortUse& use = cost.ports.at(port);
        return Access{use.access_cycles(), use.read_bytes, use.written_bytes};
      };
      result.operations.push_back(
          {.word = operation.word,
           .is_dma = is_dma,
           .cycles = share * cycles,
           .npu_cycles = is_dma ? 0 : share * std::min(compute_cycles, cycles),
           .macs = cost.macs,
           .utilisation =
               is_dma ? 0
                      : std::min(1.0, cost.macs / (share * cycles) / result.peak_macs_per_cycle),
           .ports = {access(0), access(1)},
           .bounding_port = bounding_port(job.cost, compute_cycles, is_dma),
           .live = areas(scratch.live_bytes[position], fast.live_bytes[position])});
    }
  }
  std::ranges::sort(result.operations, {}, &OperationEstimate::word);
  sum_up(result);
  return result;
}

}  // namespace tosac::ethosu
