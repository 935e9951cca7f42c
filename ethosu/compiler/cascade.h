#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ethosu/compiler/usage.h"

namespace tosac::ethosu::compiler {

// Consecutive kernels that take turns, a stripe of rows at a time, so that the tensors between them
// never exist whole. The last kernel sets the pace, and each other does what its readers need.
class Cascade {
 public:
  // Nothing, if those kernels cannot go by rows, or would be as well off in two cascades.
  static std::optional<Cascade> create(const Network& network, std::span<const Usage> usages,
                                       size_t first, size_t last);

  // The buffers that become rings.
  [[nodiscard]] const std::vector<size_t>& rolling() const { return rolling_; }

  using Visit = std::function<void(size_t kernel, Range rows)>;
  // Runs up to `max_rounds` rounds, in each of which the last kernel gives `rows` rows. Returns the
  // rows that each ring needed.
  std::vector<int64_t> run(int64_t rows, int64_t max_rounds, const Visit& visit) const;

 private:
  // A use of a buffer that the cascade both writes and reads.
  struct Link {
    size_t shared = 0;  // An index into `ring_of_`.
    RowMap rows;
    int64_t height = 0;
  };
  struct Stage {
    const Kernel* kernel = nullptr;
    std::vector<Link> reads;
    std::optional<Link> write;
  };

  [[nodiscard]] static Range rows_read(const Stage& stage, const Link& link, Range outputs);
  [[nodiscard]] std::vector<int64_t> targets(std::span<const int64_t> done,
                                             int64_t paced_rows) const;

  size_t first_ = 0;
  std::vector<Stage> stages_;
  std::vector<std::optional<size_t>> ring_of_;  // An index into `rolling_`.
  std::vector<size_t> rolling_;
};

}  // namespace tosac::ethosu::compiler
