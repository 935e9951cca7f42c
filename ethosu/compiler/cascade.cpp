#include "ethosu/compiler/cascade.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac::ethosu::compiler {

std::optional<Cascade> Cascade::create(const Network& network, std::span<const Usage> usages,
                                       size_t first, size_t last) {
  Cascade cascade;
  cascade.first_ = first;
  std::vector<size_t> written;
  std::vector<size_t> shared;
  for (size_t i = first; i <= last; ++i) {
    for (const FeatureMap* input : network.kernels[i].inputs()) {
      if (std::ranges::contains(written, input->buffer) &&
          !std::ranges::contains(shared, input->buffer)) {
        shared.push_back(input->buffer);
      }
    }
    written.push_back(network.kernels[i].output.buffer);
  }
  std::vector<bool> is_bridged(last - first);
  for (const size_t buffer : shared) {
    const Usage& usage = usages[buffer];
    std::optional<size_t>& ring = cascade.ring_of_.emplace_back();
    if (!usage.rolls_in(first, last)) continue;
    ring = cascade.rolling_.size();
    cascade.rolling_.push_back(buffer);
    for (size_t i = usage.first; i < usage.last; ++i) is_bridged[i - first] = true;
  }
  if (std::ranges::contains(is_bridged, false)) return std::nullopt;

  bool is_sound = true;
  const auto link_of = [&](const FeatureMap& map) -> std::optional<Link> {
    const auto found = std::ranges::find(shared, map.buffer);
    if (found == shared.end()) return std::nullopt;
    const std::optional<RowMap> rows = row_map(network.buffers[map.buffer], map);
    is_sound &= rows && usages[map.buffer].last_write < usages[map.buffer].first_read;
    return Link{static_cast<size_t>(found - shared.begin()), rows.value_or(RowMap()),
                map.extent.height};
  };
  for (size_t i = first; i <= last; ++i) {
    const Kernel& kernel = network.kernels[i];
    Stage& stage = cascade.stages_.emplace_back(&kernel);
    for (const FeatureMap* input : kernel.inputs()) {
      if (const std::optional<Link> link = link_of(*input)) stage.reads.push_back(*link);
    }
    stage.write = link_of(kernel.output);
    is_sound &= !kernel.is_dma();
    // Taking turns would change the order of a read and a write.
    const Usage& output = usages[kernel.output.buffer];
    is_sound &= output.last_write < output.first_read;
  }
  return is_sound ? std::optional(std::move(cascade)) : std::nullopt;
}

Range Cascade::rows_read(const Stage& stage, const Link& link, Range outputs) {
  const Range reach = stage.kernel->y.reach(outputs);
  const auto row = [&](int64_t y) {
    return link.rows.at(std::clamp<int64_t>(y, 0, link.height - 1));
  };
  return {row(reach.begin), row(reach.end - 1) + 1};
}

// How many rows each kernel must have given, from the last back to the first.
std::vector<int64_t> Cascade::targets(std::span<const int64_t> done, int64_t paced_rows) const {
  const int64_t paced_height = stages_.back().kernel->output.extent.height;
  std::vector<int64_t> wanted(ring_of_.size());
  std::vector<int64_t> rows(stages_.size());
  for (size_t i = stages_.size(); i-- > 0;) {
    const Stage& stage = stages_[i];
    const int64_t height = stage.kernel->output.extent.height;
    if (const auto& link = stage.write) {
      const int64_t missing = wanted[link->shared] - link->rows.first;
      if (missing > 0) rows[i] = link->rows.step == 0 ? height : ceil_div(missing, link->rows.step);
      if (!ring_of_[link->shared] && paced_rows >= paced_height) rows[i] = height;
    } else {
      rows[i] = ceil_div(height * paced_rows, paced_height);
    }
    if (stage.kernel->repeats_input()) rows[i] = round_up(rows[i], 2);
    rows[i] = std::clamp(rows[i], done[i], height);
    if (rows[i] == done[i]) continue;
    for (const Link& link : stage.reads) {
      wanted[link.shared] =
          std::max(wanted[link.shared], rows_read(stage, link, {done[i], rows[i]}).end);
    }
  }
  return rows;
}

std::vector<int64_t> Cascade::run(int64_t rows, int64_t max_rounds, const Visit& visit) const {
  const int64_t rounds =
      std::min(ceil_div(stages_.back().kernel->output.extent.height, rows), max_rounds);
  std::vector<int64_t> done(stages_.size());
  std::vector<int64_t> ends(ring_of_.size());
  std::vector<int64_t> ring_rows(rolling_.size(), 1);
  for (int64_t round = 1; round <= rounds; ++round) {
    const std::vector<int64_t> next = targets(done, round * rows);
    // A ring holds from the first row that is still to be read, or is written now, to the last.
    std::vector<int64_t> begins(ring_of_.size(), INT64_MAX);
    for (size_t i = 0; const Stage& stage : stages_) {
      const Range stripe = {done[i], next[i]};
      if (stripe.begin < stage.kernel->output.extent.height) {
        for (const Link& link : stage.reads) {
          begins[link.shared] = std::min(
              begins[link.shared], rows_read(stage, link, {stripe.begin, stripe.begin + 1}).begin);
        }
      }
      if (stripe.size() > 0) visit(first_ + i, stripe);
      if (const auto& link = stage.write; link && stripe.size() > 0) {
        begins[link->shared] = std::min(begins[link->shared], link->rows.at(stripe.begin));
        ends[link->shared] = std::max(ends[link->shared], link->rows.at(stripe.end - 1) + 1);
      }
      ++i;
    }
    for (size_t i = 0; i < ring_of_.size(); ++i) {
      if (const auto ring = ring_of_[i]; ring && begins[i] < ends[i]) {
        ring_rows[*ring] = std::max(ring_rows[*ring], ends[i] - begins[i]);
      }
    }
    done = next;
  }
  return ring_rows;
}

}  // namespace tosac::ethosu::compiler
