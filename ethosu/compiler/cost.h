#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/goal.h"
#include "ethosu/compiler/usage.h"
#include "ethosu/system.h"
#include "ethosu/timing/cost.h"

// Chooses tilings by the model that also prices finished streams.
namespace tosac::ethosu::compiler {

// The best tiling for a kernel that is cut into jobs, and what all those jobs then take.
struct Choice {
  Tiling tiling;
  double cycles = 0;
  double constants_port_cycles = 0;  // For which they keep that port from DMA.
  int64_t weight_bytes = 0;          // With the records. An estimate, as nothing is encoded yet.
};

// Kernels that differ only in their addresses and values, cut in one way.
struct Cutting {
  size_t kernel = 0;
  int64_t rows = 0;
  int64_t channels = 0;
  std::array<const Choice*, 16> choices = {};  // For each set of ports that has been asked about.
};

class CostModel {
 public:
  CostModel(const System& system, const Network& network, std::span<const Usage> usages, Goal goal);

  // Into stripes of `rows` and slices of `channels`.
  Cutting* cut(size_t kernel, int64_t rows, int64_t channels);
  const Choice& choose(Cutting& cutting, const timing::Ports& ports);
  [[nodiscard]] double dma_cycles(int64_t bytes) const;  // From the constants to the cache.

 private:
  struct Kind {
    FilterSummary summary;     // For a U85.
    int64_t weight_bytes = 0;  // For the others.
    std::map<std::pair<int64_t, int64_t>, Cutting> cuttings;
  };

  struct Time {
    double cycles = 0;
    std::array<double, 2> busy_cycles = {};  // Of each port.
  };

  [[nodiscard]] Time time(const timing::Task& task, const timing::Ports& ports, int overlap) const;
  [[nodiscard]] std::vector<Tiling> arrangements(size_t kernel) const;
  [[nodiscard]] timing::Task task_of(size_t kernel, Range rows, Range channels,
                                     const Tiling& tiling) const;
  [[nodiscard]] Choice search(const Cutting& cutting, const timing::Ports& ports) const;
  [[nodiscard]] Choice total(const Cutting& cutting, const timing::Ports& ports,
                             const Tiling& tiling) const;

  const System& system_;
  const Accelerator& npu_;
  const Network& network_;
  std::span<const Usage> usages_;
  Goal goal_;
  timing::Machine machine_;
  timing::Machine literal_machine_;
  std::map<std::vector<int64_t>, Kind> kinds_;  // By all that a kernel's cost depends on.
  std::vector<Kind*> kind_of_;
  std::deque<Choice> choices_;
};

}  // namespace tosac::ethosu::compiler
