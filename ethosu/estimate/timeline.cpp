#include "ethosu/estimate/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tosac::ethosu {
namespace {

constexpr size_t kKernelsInFlight = 2;

// Each is sure of half a port, and may have what the other leaves.
double speed(const std::array<double, 2>& demand, const std::array<double, 2>& rival) {
  double result = 1;
  for (size_t port = 0; port < demand.size(); ++port) {
    const double share = std::max(0.5, 1 - rival.at(port));
    if (demand.at(port) > share) result = std::min(result, share / demand.at(port));
  }
  return result;
}

}  // namespace

double Timeline::advance(double limit) {
  const Job none = {.cycles_left = INFINITY};
  const Job kernel = kernels_.empty() ? none : kernels_.front();
  const Job dma = dmas_.empty() ? none : dmas_.front();
  const double kernel_speed = speed(kernel.demand, dma.demand);
  const double dma_speed = speed(dma.demand, kernel.demand);
  const double cycles =
      std::min({limit, kernel.cycles_left / kernel_speed, dma.cycles_left / dma_speed});
  (!kernels_.empty() ? spent_[kernel.index].cycles
   : !dmas_.empty()  ? spent_[dma.index].cycles
                     : idle_cycles_) += cycles;
  const auto run = [&](std::deque<Job>& queue, double rate) {
    if (queue.empty()) return;
    if (queue.front().cycles_left / rate <= cycles) return queue.pop_front();
    queue.front().cycles_left -= cycles * rate;
  };
  run(kernels_, kernel_speed);
  run(dmas_, dma_speed);
  return cycles;
}

void Timeline::read_commands(double cycles) {
  while (cycles > 0) cycles -= advance(cycles);
}

void Timeline::wait_for_kernels(size_t in_flight) {
  while (kernels_.size() > in_flight) advance(INFINITY);
}

void Timeline::wait_for_dmas(size_t in_flight) {
  while (dmas_.size() > in_flight) advance(INFINITY);
}

void Timeline::start(std::deque<Job>& queue, const timing::Cost& cost, int overlap) {
  const double cycles = cost.cycles(overlap);
  queue.push_back({spent_.size(),
                   cycles,
                   {cost.ports[0].busy_cycles / cycles, cost.ports[1].busy_cycles / cycles}});
  spent_.push_back({std::exchange(idle_cycles_, 0), cost.compute_cycles(overlap)});
}

void Timeline::start_kernel(const timing::Cost& cost, int blockdep) {
  wait_for_kernels(kKernelsInFlight - 1);
  start(kernels_, cost, kernels_.empty() ? 0 : blockdep);
}

void Timeline::start_dma(const timing::Cost& cost) {
  wait_for_dmas(dmas_in_flight_ - 1);
  start(dmas_, cost, static_cast<int>(dmas_.size()));
}

std::vector<Timeline::Spent> Timeline::finish() && {
  wait_for_kernels(0);
  wait_for_dmas(0);
  return std::move(spent_);
}

}  // namespace tosac::ethosu
