#include "analysis/check/stream_layers.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "analysis/ethosu.h"
#include "base/sizes.h"
#include "ethosu/simulator/checks/footprint.h"

namespace tosac::check {
namespace {

using ethosu::FeatureMap;
using ethosu::Kernel;
using ethosu::Range;
using ethosu::Storage;
using ethosu::checks::Footprint;
using ethosu::checks::Interval;

// A cascade's layers take turns, so a stripe may follow on from one so many layers back. That
// must be no fewer than the compiler puts in one.
constexpr size_t kMaxCascadeLayers = 64;

// The source that last wrote each byte.
class Writers {
 public:
  static constexpr uint32_t kNobody = UINT32_MAX;

  explicit Writers(int64_t region_bytes) : region_bytes_(std::min(region_bytes, kMaxRegionBytes)) {}

  void write(const Footprint& footprint, uint32_t source) {
    visit(footprint, [&](Page& page, int64_t offset, int64_t count) {
      if (count == kPageBytes) page = {source};
      if (page.each.empty() && page.all != source && spend(kEffortOfSplitting))
        page.each.assign(kPageBytes, page.all);
      if (!page.each.empty()) std::fill_n(page.each.begin() + offset, count, source);
    });
  }

  Sources read(const Footprint& footprint) {
    Sources found;
    uint32_t last = kNobody;
    const auto add = [&](uint32_t source) {
      if (std::exchange(last, source) != source && source != kNobody) found.insert(source);
    };
    visit(footprint, [&](const Page& page, int64_t offset, int64_t count) {
      if (page.each.empty()) return add(page.all);
      std::ranges::for_each(std::span(page.each).subspan(offset, count), add);
    });
    return found;
  }

  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  static constexpr int64_t kPageBytes = 1024;
  static constexpr int64_t kMaxRegionBytes = int64_t{1} << 30;
  static constexpr int64_t kEffortOfSplitting = 1024;  // Which also bounds the memory.

  struct Page {
    uint32_t all = kNobody;  // Unless it has one for each byte.
    std::vector<uint32_t> each;
  };

  bool spend(int64_t effort) {
    is_complete_ = is_complete_ && effort <= effort_left_;
    if (is_complete_) effort_left_ -= effort;
    return is_complete_;
  }

  template <typename Visit>
  void visit(const Footprint& footprint, const Visit& visit_part) {
    if (footprint.empty() || footprint.region() == ethosu::kConstantsRegion) return;
    const auto [begin, end] = footprint.bounds();
    if (!spend(begin < 0 || end > region_bytes_ ? INT64_MAX : footprint.effort())) return;
    std::vector<Page>& pages = regions_[footprint.region()];
    pages.resize(std::max<size_t>(pages.size(), ceil_div(end, kPageBytes)));
    footprint.find([&](Interval run) {
      while (run.begin < run.end) {
        const int64_t offset = run.begin % kPageBytes;
        const int64_t count = std::min(run.end - run.begin, kPageBytes - offset);
        visit_part(pages[run.begin / kPageBytes], offset, count);
        run.begin += count;
      }
      return std::optional<int64_t>();
    });
  }

  int64_t region_bytes_;
  std::map<int, std::vector<Page>> regions_;
  int64_t effort_left_ = int64_t{1} << 28;
  bool is_complete_ = true;
};

// What the stripes and the slices of one layer have in common.
auto likeness(const Kernel& k) {
  const ethosu::Scale scale = k.global_scale.value_or(ethosu::Scale());
  return std::tuple(k.kind, k.y.span, k.x.span, k.x.stride, k.computed().width, k.ifm.stride_y,
                    k.ofm.stride_y, k.ifm.type, k.ofm.type, k.ifm.zero_point, k.ofm.zero_point,
                    k.ifm.scalar, k.ifm2 ? k.ifm2->scalar : 0, scale.multiplier, scale.shift,
                    k.activation_min, k.activation_max,
                    k.kind == ethosu::KernelKind::Conv ? k.ifm.extent.depth : 0);
}

// Whether the pixels of a map have room for more than so many channels.
bool has_room(const FeatureMap& map, int64_t channels) {
  if (map.extent.height * map.extent.width == 1) return true;
  return map.bricks ? channels % 16 == 0 && channels / 16 * map.stride_c < map.stride_y
                    : channels * map.type.bytes < map.stride_x;
}

bool overlap(const Sources& few, const Sources& many) {
  return std::ranges::any_of(few, [&](size_t each) { return many.contains(each); });
}

Range range_of(const ethosu::IoTensor& port) {
  return {port.region, port.offset_bytes, type_of(port).size_bytes()};
}

class LayerFinder {
 public:
  LayerFinder(const ethosu::Program& program, const ethosu::Executable& executable)
      : program_(program),
        executable_(executable),
        first_layer_(executable.inputs.size()),
        writers_(std::max(
            {executable.scratch_bytes,
             executable.fast_scratch_bytes.value_or(kAssumedFastScratchBytes),
             ethosu::first_table_address(*program.accelerator) + ethosu::kTableRamBytes})) {}

  StreamLayers run() && {
    for (uint32_t i = 0; i < first_layer_; ++i)
      writers_.write(Footprint(range_of(executable_.inputs[i])), i);
    for (size_t i = 0; i < program_.operations.size(); ++i) {
      const auto& action = program_.operations[i].action;
      if (const auto* kernel = std::get_if<Kernel>(&action)) add_kernel(*kernel, i);
      if (const auto* dma = std::get_if<ethosu::Dma>(&action)) add_dma(*dma, i);
    }
    for (const ethosu::IoTensor& port : executable_.outputs)
      out_.outputs.push_back(writers_.read(Footprint(range_of(port))));
    out_.is_complete = writers_.is_complete();
    renumber();
    return std::move(out_);
  }

 private:
  using Place = std::pair<int, int64_t>;

  struct Progress {
    const Kernel* first = nullptr;              // Null for DMAs.
    std::set<std::pair<Place, Place>> records;  // Of each slice: its weights and its scales.
    std::map<int64_t, int64_t> sequels;  // Where a further slice would start, and its channel.
    int64_t elements = 0;
  };

  // Where the bytes of a range were copied from, if they were.
  [[nodiscard]] Place origin_of(const Range& range) const {
    const Place place = {range.region, range.address};
    const auto after = fetched_.upper_bound(place);
    if (range.bytes == 0) return {};
    if (after == fetched_.begin()) return place;
    const auto& [start, source] = *std::prev(after);
    const int64_t offset = range.address - start.second;
    if (start.first != range.region || offset >= source.bytes) return place;
    return {source.region, source.address + offset};
  }

  Sources read(const FeatureMap& map) {
    return map.storage == Storage::Chain ? chains_[map.region] : writers_.read(Footprint(map));
  }

  [[nodiscard]] std::pair<Place, Place> records_of(const Kernel& kernel) const {
    return {origin_of(kernel.streams[0].weights), origin_of(kernel.streams[0].scales)};
  }

  [[nodiscard]] bool belongs(const Kernel& kernel, const std::array<Sources, 2>& sources,
                             size_t layer) const {
    const Progress& progress = progress_[layer];
    if (progress.first == nullptr || likeness(*progress.first) != likeness(kernel)) return false;
    const FeatureMap& ofm = kernel.ofm;
    if (ofm.in_memory() && progress.sequels.contains(ofm.address(0, 0, 0))) return true;
    const auto agree = [](const Sources& a, const Sources& b) { return a == b || overlap(a, b); };
    if (!std::ranges::equal(sources, out_.layers[layer].sources, agree)) return false;
    // Only addresses tell a further slice from a twin layer.
    return !kernel.has_records() || progress.records.contains(records_of(kernel)) ||
           !has_plain_addresses(kernel);
  }

  static bool has_plain_addresses(const Kernel& kernel) {
    return kernel.ofm.in_memory() && kernel.transpose == ethosu::u85::Transpose::Hwc &&
           kernel.reverse == ethosu::u85::Reverse::None;
  }

  size_t start_layer(size_t operation) {
    const auto& [word, action] = program_.operations[operation];
    const auto* first = std::get_if<Kernel>(&action);
    out_.layers.push_back({.type = first != nullptr ? name_of(first->kind) : "DMA",
                           .origin = fmt::format("word {}", word),
                           .extent = {1, first != nullptr ? first->computed().width : 1, 0}});
    progress_.push_back({first});
    order_.push_back(out_.layers.size() - 1);
    return out_.layers.size() - 1;
  }

  // Lets the first of these layers read `sources`, by moving it and all that depend on it to the
  // end. It cannot if one of those is a source.
  bool let_read(std::span<size_t> latest, const std::array<Sources, 2>& sources) const {
    Sources dependants = {first_layer_ + latest[0]};
    const auto depends = [&](const std::array<Sources, 2>& operands) {
      return overlap(dependants, operands[0]) || overlap(dependants, operands[1]);
    };
    for (const size_t layer : latest) {
      if (depends(out_.layers[layer].sources)) dependants.insert(first_layer_ + layer);
    }
    if (depends(sources)) return false;
    const auto is_read = [&](size_t layer) {
      return sources[0].contains(first_layer_ + layer) || sources[1].contains(first_layer_ + layer);
    };
    const auto stays = [&](size_t layer) { return !dependants.contains(first_layer_ + layer); };
    if (std::ranges::any_of(latest, is_read)) std::ranges::stable_partition(latest, stays);
    return true;
  }

  size_t layer_of(const Kernel& kernel, size_t operation, const std::array<Sources, 2>& sources) {
    for (size_t back = 1; back <= std::min(order_.size(), kMaxCascadeLayers); ++back) {
      const std::span latest = std::span(order_).last(back);
      const size_t layer = latest[0];
      if (belongs(kernel, sources, layer) && let_read(latest, sources)) return layer;
    }
    return start_layer(operation);
  }

  void add_kernel(const Kernel& kernel, size_t operation) {
    std::array<Sources, 2> sources = {read(kernel.ifm)};
    if (kernel.ifm2) sources[1] = read(*kernel.ifm2);
    if (kernel.accumulator_input == ethosu::u85::AccumulatorInput::Keep)
      sources[1].insert_range(accumulators_);
    const size_t index = layer_of(kernel, operation, sources);
    StreamLayer& layer = out_.layers[index];
    layer.operations.push_back(operation);
    for (size_t i = 0; i < sources.size(); ++i) layer.sources[i].merge(sources[i]);
    grow(kernel, layer, progress_[index]);

    const size_t source = first_layer_ + index;
    accumulators_ = {source};
    if (kernel.ofm.storage == Storage::Chain) chains_[kernel.ofm.region] = {source};
    writers_.write(Footprint(kernel.ofm), source);
  }

  void grow(const Kernel& kernel, StreamLayer& layer, Progress& progress) const {
    const ethosu::Extent part = kernel.computed();
    int64_t depth = part.depth;
    if (has_plain_addresses(kernel)) {
      const auto before = progress.sequels.find(kernel.ofm.address(0, 0, 0));
      if (before != progress.sequels.end()) depth += before->second;
      if (has_room(kernel.ofm, depth))
        progress.sequels[kernel.ofm.address(0, 0, part.depth)] = depth;
    }
    if (!kernel.has_records()) {
      layer.extent.depth = std::max(layer.extent.depth, depth);
    } else if (progress.records.insert(records_of(kernel)).second) {
      layer.slices.push_back(layer.operations.back());
      layer.extent.depth += part.depth;
    }
    progress.elements += std::min(part.elements(), INT64_MAX / 2 - progress.elements);
    layer.extent.height = ceil_div(progress.elements, layer.extent.width * layer.extent.depth);
  }

  void add_dma(const ethosu::Dma& dma, size_t operation) {
    const auto footprint = [&](const Range& row, ethosu::DmaStrides strides, bool is_source) {
      const bool is_indexed = dma.indices && dma.indices->on_source == is_source;
      const int64_t rows = is_indexed ? dma.indices->highest + 1 : dma.rows;
      // These already end past any region, and more could overflow.
      const int64_t most = 2 + INT32_MAX / std::max<int64_t>(std::abs(strides.row), 1);
      return Footprint(row, std::min(rows, most), dma.planes, strides);
    };
    const Footprint written = footprint(dma.destination, dma.destination_strides, false);
    std::array<Sources, 2> sources = {
        writers_.read(footprint(dma.source, dma.source_strides, true))};
    if (dma.indices) {
      sources[1] = writers_.read(Footprint(dma.indices->range));
      // A scatter keeps the rows that it does not name.
      if (!dma.indices->on_source) sources[0].merge(writers_.read(written));
    }
    if (sources[0].empty() && sources[1].empty()) {
      const auto [region, address, bytes] = dma.destination;
      fetched_.erase(fetched_.lower_bound({region, address}),
                     fetched_.lower_bound({region, address + bytes}));
      fetched_[{region, address}] = dma.source;
      return writers_.write(written, Writers::kNobody);
    }
    if (order_.empty() || progress_[order_.back()].first != nullptr ||
        out_.layers[order_.back()].sources != sources)
      out_.layers[start_layer(operation)].sources = sources;
    StreamLayer& layer = out_.layers[order_.back()];
    layer.operations.push_back(operation);
    const int64_t bytes = saturating_product(dma.source.bytes, dma.rows * dma.planes);
    layer.extent.depth += std::min(bytes, INT64_MAX - layer.extent.depth);
    writers_.write(written, first_layer_ + order_.back());
  }

  void renumber() {
    std::vector<size_t> numbers(std::from_range,
                                std::views::iota(0UZ, first_layer_ + order_.size()));
    std::vector<StreamLayer> ordered;
    ordered.reserve(order_.size());
    for (const size_t layer : order_) {
      numbers[first_layer_ + layer] = first_layer_ + ordered.size();
      ordered.push_back(std::move(out_.layers[layer]));
    }
    const auto update = [&](Sources& sources) {
      const auto number = [&](size_t source) { return numbers[source]; };
      sources = Sources(std::from_range, std::views::transform(sources, number));
    };
    for (StreamLayer& layer : ordered) std::ranges::for_each(layer.sources, update);
    std::ranges::for_each(out_.outputs, update);
    out_.layers = std::move(ordered);
  }

  const ethosu::Program& program_;
  const ethosu::Executable& executable_;
  size_t first_layer_;
  StreamLayers out_;
  std::vector<Progress> progress_;  // Per layer.
  std::vector<size_t> order_;       // Of the layers, with each after its sources.
  Writers writers_;
  std::map<int, Sources> chains_;
  Sources accumulators_;
  std::map<Place, Range> fetched_;  // The source of each copy of constants, by its destination.
};

}  // namespace

StreamLayers find_layers(const ethosu::Program& program, const ethosu::Executable& executable) {
  return LayerFinder(program, executable).run();
}

}  // namespace tosac::check
