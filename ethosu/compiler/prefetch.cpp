#include "ethosu/compiler/prefetch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ethosu/compiler/schedule.h"

namespace tosac::ethosu::compiler {
namespace {

// DMA is planned as if it were so much slower, since kernels may share its ports.
constexpr double kMargin = 1.25;
// Bounds the search for room, in a long network whose weights are small.
constexpr size_t kMaxJobsAhead = 1024;

class Planner {
 public:
  Planner(const PrefetchProblem& problem, int64_t limit_bytes)
      : problem_(problem), limit_(limit_bytes), starts_(problem.job_cycles.size() + 1) {
    std::partial_sum(problem.job_cycles.begin(), problem.job_cycles.end(), starts_.begin() + 1);
    latest_.resize(problem.transfers.size());
    double next = INFINITY;
    for (size_t i = latest_.size(); i-- > 0;) {
      const Transfer& transfer = problem.transfers[i];
      latest_[i] = next = std::min(next, starts_[transfer.first_job]) - kMargin * transfer.cycles;
    }
    for (const Tenancy& tensor : problem.tensors)
      out_.cache_bytes = std::max(out_.cache_bytes, tensor.bytes.end);
  }

  Prefetching run() && {
    size_t awaited = 0;
    for (size_t job = 0; job < problem_.job_cycles.size(); ++job) {
      std::erase_if(tenants_, [&](const Tenancy& each) { return each.last_job + 1 < job; });
      while (ends_.size() < latest_.size() && fetch_before(job)) {
      }
      began_ = out_.cycles;
      for (; awaited < ends_.size() && problem_.transfers[awaited].first_job == job; ++awaited)
        began_ = std::max(began_, ends_[awaited]);
      out_.cycles = began_ + problem_.job_cycles[job];
    }
    return std::move(out_);
  }

 private:
  // Starts the next transfer beside the job before this one, if it is time and there is room.
  bool fetch_before(size_t job) {
    const size_t index = ends_.size();
    const Transfer& transfer = problem_.transfers[index];
    const bool is_due = transfer.first_job == job;
    // The commands stop at a DMA for which the queue has no place.
    const bool would_block =
        index >= problem_.dmas_in_flight && ends_[index - problem_.dmas_in_flight] > out_.cycles;
    if (!is_due && (would_block || latest_[index] >= starts_[job] ||
                    transfer.first_job > job + kMaxJobsAhead)) {
      return false;
    }
    admit_tensors(transfer.last_job);
    size_t from = std::max<size_t>(job, 1) - 1;
    int64_t offset = lowest_gap(transfer, from);
    if (offset + transfer.bytes > std::max(limit_, out_.cache_bytes)) {
      if (!is_due) return false;
      if (!transfer.was_budgeted) offset = lowest_gap(transfer, from = job);
    }
    admit({{offset, offset + transfer.bytes}, from, transfer.last_job});
    out_.fetches.push_back({job, offset});
    out_.cache_bytes = std::max(out_.cache_bytes, offset + transfer.bytes);
    const double start = from < job ? began_ : out_.cycles;
    ends_.push_back(std::max(start, index > 0 ? ends_.back() : 0) + transfer.cycles);
    return true;
  }

  void admit(const Tenancy& tenancy) {
    const auto begin = [](const Tenancy& each) { return each.bytes.begin; };
    tenants_.insert(std::ranges::upper_bound(tenants_, begin(tenancy), {}, begin), tenancy);
  }

  void admit_tensors(size_t last_job) {
    const std::vector<Tenancy>& tensors = problem_.tensors;
    while (admitted_ < tensors.size() && tensors[admitted_].first_job <= last_job)
      admit(tensors[admitted_++]);
  }

  [[nodiscard]] int64_t lowest_gap(const Transfer& transfer, size_t first_job) const {
    int64_t offset = 0;
    for (const Tenancy& tenant : tenants_) {
      if (tenant.last_job < first_job || tenant.first_job > transfer.last_job) continue;
      if (offset + transfer.bytes <= tenant.bytes.begin) break;
      offset = std::max(offset, tenant.bytes.end);
    }
    return offset;
  }

  const PrefetchProblem& problem_;
  int64_t limit_;
  std::vector<double> starts_;    // Of each job, if none ever waits.
  std::vector<double> latest_;    // When each transfer has to start for that.
  std::vector<double> ends_;      // Of the transfers so far.
  double began_ = 0;              // The last job so far.
  std::vector<Tenancy> tenants_;  // In order of address.
  size_t admitted_ = 0;
  Prefetching out_;
};

}  // namespace

Prefetching plan_prefetching(const PrefetchProblem& problem, int64_t limit_bytes) {
  return Planner(problem, limit_bytes).run();
}

Prefetching plan_modest_prefetching(const PrefetchProblem& problem, int64_t least_bytes,
                                    int64_t most_bytes) {
  Prefetching plan = plan_prefetching(problem, most_bytes);
  const double fastest = plan.cycles;
  for (int64_t spare = most_bytes - least_bytes; spare > 0 && !problem.transfers.empty();) {
    spare = spare > least_bytes / 8 ? spare / 2 : 0;
    Prefetching smaller = plan_prefetching(problem, least_bytes + spare);
    if (fastest < smaller.cycles * kClearlyFaster && plan.cache_bytes <= most_bytes) break;
    plan = std::move(smaller);
  }
  return plan;
}

}  // namespace tosac::ethosu::compiler
