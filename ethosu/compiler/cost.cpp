#include "ethosu/compiler/cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sizes.h"
#include "ethosu/compiler/task.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kRecordBytes = 10;
constexpr int64_t kWordsPerJob = 24;
// Traffic that the arithmetic hides still counts a little, as DMA may want the port.
constexpr double kHiddenShare = 0.05;

// The entropy of the weights, with a margin for the code's inefficiency and the padding.
int64_t estimate_bytes(const Kernel& kernel) {
  const Filter& filter = *kernel.filter;
  const int64_t outputs = kernel.output.extent.depth;
  const auto weights = std::span(filter.weights)
                           .subspan(filter.index(kernel.first_filter_output, 0, 0, 0),
                                    filter.index(outputs, 0, 0, 0));
  std::array<int64_t, 512> counts = {};
  for (const int16_t weight : weights) ++counts[weight + 256];
  const int64_t taps = filter.height * filter.width;
  const int bytes = kernel.input.element_bytes;
  const int64_t per_output = kernel.unit == Unit::Depthwise ? round_up(taps, 4)
                             : is_part_kernel(kernel)
                                 ? round_up(taps, 4 / bytes) * round_up(filter.inputs, 8)
                                 : taps * round_up(filter.inputs, 32 / bytes);
  const int64_t total = per_output * round_up(outputs, kMicroblockDepth);
  counts[256] += total - std::ssize(weights);
  double bits = 0;
  for (const double count : counts)
    bits -= count > 0 ? count * std::log2(count / static_cast<double>(total)) : 0;
  return static_cast<int64_t>(bits / 8 * 1.06) + total / 64 + 64;
}

std::vector<int64_t> key_of(const Kernel& kernel, std::span<const Usage> usages) {
  std::vector<int64_t> key = {std::to_underlying(kernel.unit),
                              std::to_underlying(kernel.pool),
                              std::to_underlying(kernel.elementwise),
                              kernel.activation.table.has_value(),
                              std::bit_cast<intptr_t>(kernel.filter.get()),
                              kernel.filter ? kernel.first_filter_output : 0};
  for (const Window& window : {kernel.y, kernel.x})
    key.append_range(std::array{window.taps, window.stride, window.dilation, window.upscale});
  std::vector<const FeatureMap*> maps = kernel.inputs();
  maps.push_back(&kernel.output);
  for (const FeatureMap* map : maps) {
    key.append_range(std::array<int64_t, 7>{
        map->extent.height, map->extent.width, map->extent.depth, map->element_bytes,
        map->x_stride_bytes, map->channel_step, usages[map->buffer].is_bricks});
  }
  return key;
}

// The sizes worth trying: each is the smallest that cuts the axis into some number of blocks.
std::vector<int64_t> block_sizes(int64_t size, int64_t largest, int64_t granule) {
  std::vector<int64_t> sizes = {granule};
  while (sizes.back() < size) {
    const int64_t next = round_up(ceil_div(size, ceil_div(size, sizes.back()) - 1), granule);
    if (next > largest) break;
    sizes.push_back(next);
  }
  return sizes;
}

// The blocks of one arrangement, for one job.
class BlockSearch {
 public:
  BlockSearch(const Accelerator& npu, const Kernel& kernel, Extent part, const Tiling& smallest)
      : npu_(npu), kernel_(kernel), tiling_(smallest) {
    const Extent largest = largest_block(npu, kernel);
    heights_ = block_sizes(part.height, largest.height, smallest.block.height);
    widths_ = block_sizes(part.width, largest.width, smallest.block.width);
    depths_ = block_sizes(part.depth, largest.depth, smallest.block.depth);
    if (!npu.is_u85() && part.depth <= depths_.back())
      depths_.back() = round_up(part.depth, kMicroblockDepth);
  }

  [[nodiscard]] size_t depths() const { return depths_.size(); }

  // Visits those of one depth that can grow neither taller nor wider.
  template <typename Visit>
  void for_each_full(size_t depth, const Visit& visit) {
    size_t tall = 0;
    for (size_t wide = widths_.size(); wide-- > 0 && tall < heights_.size();) {
      const size_t before = tall;
      while (tall < heights_.size() && allows({heights_[tall], widths_[wide], depths_[depth]}))
        ++tall;
      if (tall > before) visit(Extent{heights_[tall - 1], widths_[wide], depths_[depth]});
    }
  }

  // Smaller blocks fill and drain the pipeline sooner, which tells in a short job.
  template <typename Visit>
  void for_each_halved(Extent block, const Visit& visit) {
    for (const auto& [axis, sizes] :
         {std::pair(&Extent::height, &heights_), std::pair(&Extent::width, &widths_),
          std::pair(&Extent::depth, &depths_)}) {
      Extent half = block;
      half.*axis = *std::ranges::lower_bound(*sizes, block.*axis / 2);
      if (half != block && allows(half)) visit(half);
    }
  }

 private:
  bool allows(Extent block) {
    tiling_.block = block;
    return fits(npu_, kernel_, tiling_);
  }

  const Accelerator& npu_;
  const Kernel& kernel_;
  Tiling tiling_;
  std::vector<int64_t> heights_, widths_, depths_;
};

// One job of those that an axis is cut into, away from its start if there is such a one.
Range typical(int64_t size, int64_t part) {
  return 2 * part <= size ? Range{part, 2 * part} : Range{0, part};
}

}  // namespace

CostModel::CostModel(const System& system, const Network& network, std::span<const Usage> usages,
                     Goal goal)
    : system_(system),
      npu_(*system.accelerator),
      network_(network),
      usages_(usages),
      goal_(goal),
      machine_(system),
      literal_machine_(system, timing::Records::WhereTheyLie) {
  kind_of_.reserve(network.kernels.size());
  for (const Kernel& kernel : network.kernels) {
    const auto [entry, is_new] = kinds_.try_emplace(key_of(kernel, usages));
    Kind& kind = *kind_of_.emplace_back(&entry->second);
    if (!is_new || !kernel.filter || kernel.unit > Unit::Depthwise) continue;
    if (npu_.is_u85()) {
      kind.summary = summarize_filter(kernel);
    } else {
      kind.weight_bytes = estimate_bytes(kernel);
    }
  }
}

Cutting* CostModel::cut(size_t kernel, int64_t rows, int64_t channels) {
  const Extent whole = network_.kernels[kernel].output.extent;
  if (network_.kernels[kernel].repeats_input()) rows = round_up(rows, 2);
  rows = std::min(rows, whole.height);
  channels = std::min(channels, whole.depth);
  return &kind_of_[kernel]
              ->cuttings.try_emplace({rows, channels}, Cutting{kernel, rows, channels})
              .first->second;
}

const Choice& CostModel::choose(Cutting& cutting, const timing::Ports& ports) {
  const Choice*& known =
      cutting.choices.at(ports.ifm | ports.ifm2 << 1 | ports.ofm << 2 | ports.weights << 3);
  if (known == nullptr) known = &choices_.emplace_back(search(cutting, ports));
  return *known;
}

double CostModel::dma_cycles(int64_t bytes) const {
  return machine_.dma(bytes, system_.constants_port, system_.cache_port).cycles();
}

// Only hardware could tell which rule for a U85's staged records is right, so both count alike.
CostModel::Time CostModel::time(const timing::Task& task, const timing::Ports& ports,
                                int overlap) const {
  const timing::Work work = timing::measure(npu_, task);
  const auto time_on = [&](const timing::Machine& machine) -> Time {
    const timing::Cost cost = machine.kernel(work, ports);
    return {cost.cycles(overlap), {cost.ports[0].busy_cycles, cost.ports[1].busy_cycles}};
  };
  Time time = time_on(machine_);
  if (npu_.is_u85() && ports.weights != system_.constants_port)
    time.cycles = std::midpoint(time.cycles, time_on(literal_machine_).cycles);
  return time;
}

std::vector<Tiling> CostModel::arrangements(size_t kernel) const {
  const FilterSummary& summary = kind_of_[kernel]->summary;
  std::vector<Tiling> tilings = smallest_tilings(npu_, network_.kernels[kernel]);
  const auto add_with = [&](bool WeightMode::* format) {
    for (size_t i = tilings.size(); i-- > 0;)
      tilings.emplace_back(Tiling(tilings[i])).mode.*format = true;
  };
  if (summary.can_be_sparse) add_with(&WeightMode::is_sparse);
  // The fast format is the larger.
  if (summary.can_be_fast && goal_ == Goal::Performance) add_with(&WeightMode::is_fast);
  return tilings;
}

timing::Task CostModel::task_of(size_t index, Range rows, Range channels,
                                const Tiling& tiling) const {
  const Kernel& kernel = network_.kernels[index];
  const Kind& kind = *kind_of_[index];
  timing::Task task =
      describe(npu_, crop_channels(crop_rows(kernel, rows), channels), usages_, tiling);
  if (!kernel.filter) return task;
  task.record_bytes = round_up(channels.size() * kRecordBytes, kAlignment);
  task.weight_bytes = kind.weight_bytes * channels.size() / kernel.output.extent.depth;
  if (npu_.is_u85() && kernel.unit <= Unit::Depthwise) {
    const WeightEstimate estimate =
        estimate_weights(npu_, kernel, kind.summary, tiling.mode, channels.size());
    task.weight_bytes = estimate.weight_bytes;
    task.record_bytes = estimate.record_bytes;
  }
  return task;
}

Choice CostModel::search(const Cutting& cutting, const timing::Ports& ports) const {
  const Kernel& kernel = network_.kernels[cutting.kernel];
  const Extent whole = kernel.output.extent;
  if (kernel.is_dma()) {
    const int64_t run = kernel.input.extent.depth * kernel.input.element_bytes;
    return {
        .cycles =
            machine_.dma(run * kernel.input2->extent.depth, ports.ifm, ports.ofm, run).cycles()};
  }
  const Extent part = {cutting.rows, whole.width, cutting.channels};
  const bool is_staged = kernel.filter && ports.weights != system_.constants_port;
  const auto stripes = static_cast<double>(ceil_div(whole.height, part.height));
  Tiling best;
  double best_score = INFINITY;
  for (Tiling tiling : arrangements(cutting.kernel)) {
    timing::Task task =
        task_of(cutting.kernel, typical(whole.height, part.height), {0, part.depth}, tiling);
    const double moving =
        is_staged ? dma_cycles(task.weight_bytes + task.record_bytes) / stripes : 0;
    Extent own;
    double own_score = INFINITY;
    const auto visit = [&](Extent block) {
      task.block = shape_of(block);
      const auto [cycles, busy] = time(task, ports, 0);
      const double score = std::max(cycles, moving + busy.at(system_.constants_port)) +
                           kHiddenShare * (2 * moving + busy[0] + busy[1]);
      if (score >= own_score) return;
      own_score = score;
      own = block;
    };
    BlockSearch blocks(npu_, kernel, part, tiling);
    for (size_t depth = 0; depth < blocks.depths(); ++depth) blocks.for_each_full(depth, visit);
    if (std::isinf(own_score)) continue;
    for (Extent tried = {0, 0, 0}; std::exchange(tried, own) != own;)
      blocks.for_each_halved(tried, visit);
    if (own_score >= best_score) continue;
    best_score = own_score;
    best = tiling;
    best.block = own;
  }
  CHECK(std::isfinite(best_score));
  return total(cutting, ports, best);
}

Choice CostModel::total(const Cutting& cutting, const timing::Ports& ports,
                        const Tiling& tiling) const {
  struct Jobs {
    Range range;
    int64_t count;
  };
  const auto jobs = [](int64_t size, int64_t part) {
    return std::array<Jobs, 2>{
        {{typical(size, part), size / part}, {{size - size % part, size}, size % part > 0}}};
  };
  const Extent whole = network_.kernels[cutting.kernel].output.extent;
  // A stripe mostly waits for the one before, which is its producer's.
  const int overlap = cutting.rows < whole.height ? 0 : 1;
  Choice choice = {tiling};
  for (const auto [channels, slices] : jobs(whole.depth, cutting.channels)) {
    int64_t bytes = 0;
    for (const auto [rows, stripes] : jobs(whole.height, cutting.rows)) {
      if (slices == 0 || stripes == 0) continue;
      const timing::Task task = task_of(cutting.kernel, rows, channels, tiling);
      const auto [cycles, busy] = time(task, ports, overlap);
      const auto count = static_cast<double>(stripes * slices);
      choice.cycles += count * std::max(cycles, machine_.command_cycles(kWordsPerJob));
      choice.constants_port_cycles += count * busy.at(system_.constants_port);
      bytes = round_up(task.weight_bytes + task.record_bytes, kAlignment);
    }
    choice.weight_bytes += slices * bytes;
  }
  return choice;
}

}  // namespace tosac::ethosu::compiler
