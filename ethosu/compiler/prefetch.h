#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ethosu/compiler/network.h"

// When DMA brings each slice of weights into the cache, and where it puts them.
namespace tosac::ethosu::compiler {

// Part of the cache, from one job to another, both included.
struct Tenancy {
  Range bytes;
  size_t first_job = 0;
  size_t last_job = 0;
};

struct Transfer {
  int64_t bytes = 0;
  double cycles = 0;
  size_t first_job = 0;  // That reads them.
  size_t last_job = 0;
  bool was_budgeted = false;  // Whether the search left it room beside the job before.
};

struct Prefetching {
  struct Fetch {
    size_t before_job = 0;
    int64_t offset = 0;
  };

  std::vector<Fetch> fetches;  // Per transfer.
  int64_t cache_bytes = 0;
  double cycles = 0;  // Of all the jobs, with their waits.
};

struct PrefetchProblem {
  std::vector<double> job_cycles;
  std::vector<Tenancy> tensors;     // In order of their first job.
  std::vector<Transfer> transfers;  // Likewise.
  size_t dmas_in_flight = 1;
};

// Each starts as late as it can without holding up a job, or else as early as there is room below
// `limit_bytes`. One that is due goes above that limit if it must.
Prefetching plan_prefetching(const PrefetchProblem& problem, int64_t limit_bytes);
// With a limit between those two that is not clearly slower than the higher.
Prefetching plan_modest_prefetching(const PrefetchProblem& problem, int64_t least_bytes,
                                    int64_t most_bytes);

}  // namespace tosac::ethosu::compiler
