#include "ethosu/simulator/checks/checks.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/limits.h"
#include "base/sizes.h"
#include "ethosu/simulator/checks/footprint.h"
#include "ethosu/simulator/checks/handover.h"
#include "ethosu/simulator/checks/limits.h"
#include "ethosu/simulator/checks/ordering.h"

namespace tosac::ethosu {
namespace checks {
namespace {

constexpr int64_t kEffortOfAStep = 64;
constexpr int64_t kTableSlotBytes = 256;

// Within a tile, addresses are linear in each coordinate, so a few points stand for all.
bool same_addresses(const FeatureMap& a, const FeatureMap& b) {
  const Extent& extent = a.extent;
  if (a.type.bytes != b.type.bytes || extent.height != b.extent.height ||
      extent.width != b.extent.width || extent.depth != b.extent.depth) {
    return false;
  }
  const auto agree = [&](int64_t y, int64_t x, int64_t c) {
    return y >= extent.height || x >= extent.width || c >= extent.depth ||
           a.address(y, x, c) == b.address(y, x, c);
  };
  for (const int64_t y : {int64_t{0}, a.upper_left_height, a.upper_right_height,
                          b.upper_left_height, b.upper_right_height}) {
    for (const int64_t x : {int64_t{0}, a.left_width, b.left_width}) {
      if (!agree(y, x, 0) || !agree(y + 1, x, 0) || !agree(y, x + 1, 0) || !agree(y, x, 16)) {
        return false;
      }
    }
  }
  return true;
}

// Vela makes these of transposes that move nothing.
bool is_idle(const Dma& dma) {
  return dma.is_linear() && dma.source.region == dma.destination.region &&
         dma.source.address == dma.destination.address;
}

// It is safe to overwrite an element that only the output in its place needs.
bool works_in_place(const Traffic& traffic, const Access& read) {
  if (const auto* dma = std::get_if<Dma>(&traffic.operation->action)) return is_idle(*dma);
  if (read.map == nullptr) return false;
  const Kernel& kernel = *read.kernel;
  const bool keeps_pixels = kernel.y.span == 1 && kernel.x.span == 1 && kernel.y.stride == 1 &&
                            kernel.x.stride == 1 && !kernel.is_padded() &&
                            kernel.upscale == Upscale::None && !kernel.is_resize();
  const bool pointwise =
      read.map == &kernel.ifm ? keeps_pixels && !kernel.sums_channels() : !kernel.weights_from_ifm2;
  return pointwise && kernel.transpose == u85::Transpose::Hwc &&
         kernel.reverse == u85::Reverse::None && same_addresses(*read.map, *traffic.write.map);
}

Result<Range> range_of(const IoTensor& tensor) {
  int64_t bytes = std::max(tensor.element_bytes, 0);
  for (const int64_t size : tensor.shape)
    bytes = saturating_product(bytes, std::max<int64_t>(size, 0));
  if (tensor.region < 0 || tensor.region >= kOnChipRegion || tensor.offset_bytes < 0) {
    return malformed("there is no {}", place(tensor.region, tensor.offset_bytes));
  }
  if (bytes > kMaxRegionBytes || tensor.offset_bytes > kMaxRegionBytes) {
    return unsupported("it ends past the 2 GiB that can be checked");
  }
  return Range{tensor.region, tensor.offset_bytes, bytes};
}

class Checker {
 public:
  Checker(const Accelerator& accelerator, const Executable& executable)
      : accelerator_(accelerator), in_flight_(accelerator, overlaps_) {
    regions_[kConstantsRegion].bytes = int64_t(executable.constants.size());
    regions_[kScratchRegion].bytes = executable.scratch_bytes;
    regions_[kFastScratchRegion].bytes = executable.fast_scratch_bytes.value_or(kMaxRegionBytes);
    regions_[kOnChipRegion].bytes = first_table_address(accelerator) + kTableRamBytes;
  }

  // A region of their own is as large as the inputs and outputs in it.
  Result<> declare(const IoTensor& tensor) {
    const Range range = TRY(range_of(tensor));
    int64_t& bytes = regions_[range.region].bytes;
    if (range.region > kFastScratchRegion) bytes = std::max(bytes, range.address + range.bytes);
    return check_bounds({"tensor", Footprint(range)});
  }

  Result<> fill(const IoTensor& input) {
    const Footprint footprint(*range_of(input));
    if (input.region == kConstantsRegion) return malformed("it lies among the constants");
    ByteSet& written = regions_[input.region].written;
    if (const auto shared = written.find(footprint, true)) {
      return malformed("it shares {} with another input", place(input.region, *shared));
    }
    written.assign(footprint, true);
    return {};
  }

  // Follows every way through the branches. A byte counts as written once any way has written it.
  Result<> walk(std::span<const Operation> operations) {
    std::vector<bool> is_taken(operations.size());
    bool stops = false;
    for (std::vector<size_t> starts = {0}; !starts.empty();) {
      size_t index = starts.back();
      starts.pop_back();
      for (; index < operations.size(); ++index) {
        const Operation& operation = operations[index];
        const Result<> done = step(operation);
        if (!done) return within(operation.title(), done);
        const auto* branch = std::get_if<Branch>(&operation.action);
        if (branch == nullptr) continue;
        if (is_taken[index]) break;
        is_taken[index] = true;
        starts.push_back(branch->target);
        if (!branch->conditional) break;
      }
      stops |= index == operations.size();
      TRY(std::exchange(handover_, {}).finish());
      in_flight_.wait(KernelWait{0});
      in_flight_.wait(DmaWait{0});
    }
    if (!stops) return malformed("no way through the branches leads to STOP");
    return {};
  }

  Result<> drain(const IoTensor& output) {
    return check_written({"tensor", Footprint(*range_of(output))});
  }

 private:
  struct Region {
    int64_t bytes = 0;
    int64_t reach_bytes = 0;  // The end of the furthest access so far.
    ByteSet written;
  };

  Result<> step(const Operation& operation) {
    TRY(spend(kEffortOfAStep));
    TRY(handover_.step(operation));
    if (std::holds_alternative<Branch>(operation.action)) return in_flight_.check_idle();
    if (const auto* wait = std::get_if<KernelWait>(&operation.action)) {
      in_flight_.wait(*wait);
      return {};
    }
    if (const auto* wait = std::get_if<DmaWait>(&operation.action)) {
      in_flight_.wait(*wait);
      return {};
    }
    const auto* kernel = std::get_if<Kernel>(&operation.action);
    const auto* dma = std::get_if<Dma>(&operation.action);
    TRY(kernel != nullptr ? check_limits(*kernel, accelerator_) : check_limits(*dma, accelerator_));
    Traffic traffic = traffic_of(operation);
    traffic.reads.append_range(std::exchange(chain_reads_, {}));
    TRY(check_addresses(traffic));
    TRY(kernel != nullptr ? compute(*kernel, traffic) : copy(*dma, traffic));
    TRY(in_flight_.check(traffic));
    if (kernel != nullptr && kernel->ofm.storage == Storage::Chain) {
      chain_reads_ = std::move(traffic.reads);
    } else {
      in_flight_.start(std::move(traffic));
    }
    return {};
  }

  Result<> spend(int64_t effort) {
    effort_ += effort;
    return check_limit(Limit::NpuCheckSteps, effort_ + overlaps_.effort(),
                       "the stream moves too much data to be checked: it takes {} steps or more");
  }

  Result<> check_bounds(const Access& access) {
    const Footprint& footprint = access.footprint;
    const auto [begin, end] = footprint.bounds();
    const int64_t bytes = regions_[footprint.region()].bytes;
    if (!footprint.empty() && (begin < 0 || end > bytes)) {
      return malformed("the {} covers bytes {} to {} of {}, whose size is {}", access.operand,
                       begin, end - 1, region_name(footprint.region()), bytes);
    }
    if (end > kMaxRegionBytes) {
      return unsupported("the {} ends past the 2 GiB that can be checked", access.operand);
    }
    if (!footprint.empty()) TRY(reach(footprint.region(), end));
    return spend(footprint.effort());
  }

  // There is a bit for each byte up to the furthest of each region, and of any for `overlaps_`.
  Result<> reach(int region, int64_t end) {
    if (end <= regions_[region].reach_bytes) return {};
    regions_[region].reach_bytes = end;
    const auto reaches = std::views::transform(regions_, &Region::reach_bytes);
    const int64_t bits = std::ranges::fold_left(reaches, std::ranges::max(reaches), std::plus());
    return check_limit(Limit::MemoryBytes, bits / 8, "the checks need {} bytes or more");
  }

  Result<> check_addresses(const Traffic& traffic) {
    const Access& write = traffic.write;
    const int region = write.footprint.region();
    if (region == kConstantsRegion && !write.footprint.empty()) {
      return malformed("the {} is among the constants", write.operand);
    }
    TRY(check_bounds(write));
    if (const auto twice = overlaps_.within(write.footprint)) {
      return malformed("the {}'s strides or tiles make it write {} twice", write.operand,
                       place(region, *twice));
    }
    for (const Access& read : traffic.reads) {
      TRY(check_bounds(read));
      if (works_in_place(traffic, read)) continue;
      if (const auto shared = overlaps_.between(read.footprint, write.footprint)) {
        return malformed("the {} overwrites the {} at {}", write.operand, read.operand,
                         place(region, *shared));
      }
    }
    return {};
  }

  Result<> check_written(const Access& read) {
    const int region = read.footprint.region();
    if (region == kConstantsRegion) return {};
    const std::optional<int64_t> missing = regions_[region].written.find(read.footprint, false);
    if (!missing) return {};
    return malformed("the {} includes {}, which nothing has written", read.operand,
                     place(region, *missing));
  }

  std::span<const Operation*> loaders_of(const Range& table) {
    const int64_t offset = table.address - first_table_address(accelerator_);
    const int64_t first = offset / kTableSlotBytes;
    return std::span(loaders_).subspan(first,
                                       ceil_div(offset + table.bytes, kTableSlotBytes) - first);
  }

  Result<> compute(const Kernel& kernel, const Traffic& traffic) {
    for (const Access& read : traffic.reads) TRY(check_written(read));
    if (kernel.table) {
      const auto loaders = loaders_of(*kernel.table);
      const auto [oldest, newest] = std::ranges::minmax(loaders);
      if (oldest != newest)
        return malformed("{} has overwritten part of the table", newest->title());
    }
    regions_[kernel.ofm.region].written.assign(traffic.write.footprint, true);
    return {};
  }

  // Which rows a scatter writes depends on the input.
  Result<> copy_rows(const Dma& dma, const Traffic& traffic) {
    for (const Access& read : traffic.reads) TRY(check_written(read));
    if (!dma.indices || dma.indices->on_source) {
      regions_[dma.destination.region].written.assign(traffic.write.footprint, true);
    }
    return {};
  }

  // A linear DMA may take padding along, so it hands on which bytes are unwritten.
  Result<> copy(const Dma& dma, const Traffic& traffic) {
    const Range& source = dma.source;
    const Range& destination = dma.destination;
    if (source.bytes == 0) return malformed("its length is 0");
    if (is_idle(dma)) return {};
    if (!dma.is_linear()) return copy_rows(dma, traffic);
    if (destination.region == kOnChipRegion)
      std::ranges::fill(loaders_of(destination), traffic.operation);
    const int64_t shift = destination.address - source.address;
    const int64_t end = source.address + source.bytes;
    ByteSet& to = regions_[destination.region].written;
    to.assign({destination.address, end + shift}, true);
    if (source.region == kConstantsRegion) return {};

    const ByteSet& from = regions_[source.region].written;
    if (!from.find({source.address, end}, true))
      return check_written({"source", Footprint(source)});
    for (int64_t next = source.address; const auto hole = from.find({next, end}, false);) {
      next = from.find({*hole, end}, true).value_or(end);
      to.assign({*hole + shift, next + shift}, false);
      TRY(spend(1));
    }
    return {};
  }

  const Accelerator& accelerator_;
  std::array<Region, kOnChipRegion + 1> regions_;
  // The DMA that last wrote each slot for a table.
  std::array<const Operation*, kTableRamBytes / kTableSlotBytes> loaders_{};
  Overlaps overlaps_;
  InFlight in_flight_;
  Handover handover_;
  std::vector<Access> chain_reads_;  // Of the kernels so far of a chain that has not ended.
  int64_t effort_ = 0;
};

Result<> for_each(Checker& checker, Result<> (Checker::*action)(const IoTensor&),
                  std::string_view role, const std::vector<IoTensor>& tensors) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    TRY(within(fmt::format("{} {}", role, index), (checker.*action)(tensors[index])));
  }
  return {};
}

}  // namespace
}  // namespace checks

Result<> check_program(const Program& program, const Executable& executable) {
  using checks::Checker;
  Checker checker(*program.accelerator, executable);
  TRY(for_each(checker, &Checker::declare, "input", executable.inputs));
  TRY(for_each(checker, &Checker::declare, "output", executable.outputs));
  TRY(for_each(checker, &Checker::fill, "input", executable.inputs));
  TRY(checker.walk(program.operations));
  return for_each(checker, &Checker::drain, "output", executable.outputs);
}

Result<> check_executable(const Executable& executable) {
  const Program program = TRY(decode_program(executable.payload.view()));
  return check_program(program, executable);
}

}  // namespace tosac::ethosu
