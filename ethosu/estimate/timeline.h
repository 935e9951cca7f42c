#pragma once

#include <array>
#include <deque>
#include <vector>

#include "ethosu/timing/cost.h"

namespace tosac::ethosu {

// Plays a stream's commands. One kernel and one DMA run at a time, each in order of issue, and they
// slow each other where together they ask more of a port than it has. A chain is one kernel.
class Timeline {
 public:
  struct Spent {
    double cycles = 0;  // Each cycle goes to the kernel, else the DMA, else the next to start.
    double compute_cycles = 0;
  };

  explicit Timeline(int dmas_in_flight) : dmas_in_flight_(dmas_in_flight) {}

  void read_commands(double cycles);
  void start_kernel(const timing::Cost& cost, int blockdep);
  void start_dma(const timing::Cost& cost);
  void wait_for_kernels(size_t in_flight);
  void wait_for_dmas(size_t in_flight);
  // For each kernel and DMA, in the order in which they were started.
  std::vector<Spent> finish() &&;

 private:
  struct Job {
    size_t index = 0;
    double cycles_left = 0;             // At full speed.
    std::array<double, 2> demand = {};  // The share of each port that full speed takes.
  };

  void start(std::deque<Job>& queue, const timing::Cost& cost, int overlap);
  // Until a job ends, or for `limit`. Returns the time that has passed.
  double advance(double limit);

  size_t dmas_in_flight_;
  std::deque<Job> kernels_;
  std::deque<Job> dmas_;
  std::vector<Spent> spent_;
  double idle_cycles_ = 0;
};

}  // namespace tosac::ethosu
