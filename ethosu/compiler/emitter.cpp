#include "ethosu/compiler/emitter.h"

#include <algorithm>
#include <deque>

#include "base/sizes.h"
#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/registers.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kKernelsInFlight = 2;
constexpr int64_t kMaxBlockDependency = 3;
constexpr int kOnChipRegion = 0x103;  // As DMA's registers have it.
constexpr int64_t kSlotBytes = 256;
constexpr size_t kSlots = kTableBanks * kBankBytes / kSlotBytes;

struct Accesses {
  std::vector<Span> reads;
  std::vector<Span> writes;

  [[nodiscard]] bool conflicts(const Accesses& other) const {
    return any_overlap(writes, other.reads) || any_overlap(writes, other.writes) ||
           any_overlap(reads, other.writes);
  }
};

// The kernels, or the DMAs, that may not have finished.
class Queue {
 public:
  Queue(Command wait, size_t capacity) : wait_(wait), capacity_(capacity) {}

  void wait_for(CommandWriter& writer, const Accesses& next) {
    for (size_t newer = 0; newer < running_.size(); ++newer) {
      if (!running_[newer].conflicts(next)) continue;
      writer.start(wait_, newer);
      running_.resize(newer);
    }
  }

  void add(Accesses started) {
    running_.push_front(std::move(started));
    running_.resize(std::min(running_.size(), capacity_));
  }

 private:
  Command wait_;
  size_t capacity_;
  std::deque<Accesses> running_;  // The newest first.
};

// How many blocks of a kernel may start before the previous one's last are written. It goes by
// whole rows of blocks, which is never too many.
int64_t block_dependency(const Accelerator& npu, const PlacedKernel& previous,
                         const PlacedKernel& next) {
  const Extent written = previous.kernel.output.extent;
  const int64_t written_per_row =
      ceil_div(written.width, previous.block.width) * ceil_div(written.depth, previous.block.depth);
  const int64_t written_rows = ceil_div(written.height, previous.block.height);
  const Kernel& kernel = next.kernel;
  const Extent fetched = {kernel.y.reach({0, next.block.height}).size(),
                          kernel.x.reach({0, next.block.width}).size(),
                          input_block(npu, kernel, next.block).depth};
  // Windows that overlap make the first fewer, and those with gaps between them the second.
  const int64_t read_per_row = std::min(ceil_div(kernel.input.extent.width, fetched.width),
                                        ceil_div(kernel.output.extent.width, next.block.width)) *
                               ceil_div(kernel.input.extent.depth, fetched.depth);
  const auto collide = [&](int64_t first_blocks, int64_t last_blocks) {
    const int64_t top =
        (written_rows - ceil_div(last_blocks, written_per_row)) * previous.block.height;
    const std::vector<Span> late = previous.output.spans({top, written.height});
    const Range early = {0, ceil_div(first_blocks, read_per_row) *
                                std::max(fetched.height, next.block.height * kernel.y.stride)};
    return std::ranges::any_of(
        next.inputs, [&](const PlacedMap& input) { return any_overlap(input.spans(early), late); });
  };
  for (int64_t allowed = 0; allowed < kMaxBlockDependency; ++allowed) {
    for (int64_t first = 0; first <= allowed; ++first) {
      if (collide(first + 1, allowed - first + 1)) return allowed;
    }
  }
  return kMaxBlockDependency;
}

class Emitter {
 public:
  Emitter(const Accelerator& npu, const Network& network, const Schedule& schedule)
      : npu_(npu),
        network_(network),
        schedule_(schedule),
        dmas_(Command::DmaWait, npu.dmas_in_flight),
        is_staged_(schedule.weights.size()) {}

  std::vector<uint32_t> run(std::vector<size_t>& job_ends) && {
    if (npu_.family == Family::U65) writer_.set(Command::ParallelMode, npu_.cores - 1);
    for (const Job& job : schedule_.jobs) {
      if (writer_.words.size() < kMaxStreamWords) add_job(job);
      job_ends.push_back(writer_.words.size());
    }
    writer_.start(Command::Stop, UINT16_MAX);
    return std::move(writer_.words);
  }

 private:
  struct Slot {
    std::optional<Address> table;
    size_t last_use = 0;
  };

  void add_dma(Address source, Address target, int64_t bytes) {
    writer_.set(Command::Dma0SrcRegion, source.region);
    writer_.set(Command::Dma0Src, source.offset);
    writer_.set(Command::Dma0DstRegion, target.region);
    writer_.set(Command::Dma0Dst, target.offset);
    writer_.set(Command::Dma0Len, bytes);
    Accesses accesses = {.writes = {{target.region, {target.offset, target.offset + bytes}}}};
    dmas_.wait_for(writer_, accesses);
    kernels_.wait_for(writer_, accesses);
    writer_.start(Command::DmaStart);
    dmas_.add(std::move(accesses));
  }

  [[nodiscard]] Address slot_address(size_t slot) const {
    return {kOnChipRegion,
            (npu_.banks - kTableBanks) * kBankBytes + static_cast<int64_t>(slot) * kSlotBytes};
  }

  // A table for int16 takes every slot.
  int load_table(Address table, int64_t bytes) {
    const int64_t count = bytes / kSlotBytes;
    auto slot = std::ranges::find(slots_, table, &Slot::table);
    if (slot == slots_.end()) {
      slot = count > 1 ? slots_.begin() : std::ranges::min_element(slots_, {}, &Slot::last_use);
      if (holds_large_table_) slots_ = {};
      add_dma(table, slot_address(slot - slots_.begin()), bytes);
      holds_large_table_ = count > 1;
    }
    std::fill_n(slot, count, Slot{table, ++clock_});
    return static_cast<int>(slot - slots_.begin());
  }

  [[nodiscard]] PlacedMap placed(const FeatureMap& map) const {
    return place_map(map, network_.buffers[map.buffer], schedule_.storages[map.buffer]);
  }

  void add_job(const Job& job) {
    PlacedKernel next = {
        crop_channels(crop_rows(network_.kernels[job.kernel], job.rows), job.channels), job.block};
    next.output = placed(next.kernel.output);
    Accesses accesses = {.writes = next.output.spans()};
    for (const FeatureMap* input : next.kernel.inputs()) {
      accesses.reads.append_range(next.inputs.emplace_back(placed(*input)).spans());
    }
    const auto read = [&](Address address, int64_t bytes) {
      accesses.reads.push_back({address.region, {address.offset, address.offset + bytes}});
    };
    if (job.table) {
      const int64_t bytes = std::ssize(next.kernel.activation.table->view());
      next.table_slot = load_table(*job.table, bytes);
      read(slot_address(*next.table_slot), bytes);
    }
    if (job.weights) {
      const PlacedWeights& weights = schedule_.weights[*job.weights];
      const int64_t bytes = std::ssize(weights.encoded.bytes.view());
      if (weights.staged && !is_staged_[*job.weights])
        add_dma(weights.source, *weights.staged, bytes);
      is_staged_[*job.weights] = true;
      next.weights = &weights.encoded;
      next.weights_address = weights.staged.value_or(weights.source);
      read(next.weights_address, bytes);
    }
    set_registers(writer_, npu_, next);
    writer_.set(Command::Blockdep, previous_ ? block_dependency(npu_, *previous_, next) : 0);
    dmas_.wait_for(writer_, accesses);
    start_kernel(writer_, next.kernel);
    kernels_.add(std::move(accesses));
    previous_ = std::move(next);
  }

  const Accelerator& npu_;
  const Network& network_;
  const Schedule& schedule_;
  CommandWriter writer_;
  Queue kernels_ = {Command::KernelWait, kKernelsInFlight};
  Queue dmas_;
  std::optional<PlacedKernel> previous_;
  std::vector<bool> is_staged_;
  std::array<Slot, kSlots> slots_;
  bool holds_large_table_ = false;
  size_t clock_ = 0;
};

}  // namespace

Result<Emitted> emit(const Accelerator& npu, const Network& network, const Schedule& schedule) {
  std::vector<size_t> job_ends;
  const std::vector<uint32_t> commands = Emitter(npu, network, schedule).run(job_ends);
  if (commands.size() >= kMaxStreamWords) {
    return unsupported(
        "the commands for {} operations pass the hardware's limit of 16 MiB; split the model, or "
        "use smaller strides or batches",
        schedule.jobs.size());
  }
  // The driver's actions: check the configuration, do nothing up to a multiple of 16 bytes, and
  // run.
  constexpr uint32_t kMagic = 0x31504F43;  // "COP1"
  constexpr uint32_t kCheckConfiguration = 0x00100001;
  constexpr uint32_t kNothing = 5;
  constexpr uint32_t kRun = 2;
  const auto count = static_cast<uint32_t>(commands.size());
  std::vector<uint32_t> words = {kMagic,          kCheckConfiguration,
                                 npu.config_word, npu.id_word,
                                 kNothing,        kNothing,
                                 kNothing,        kRun | count >> 16 << 8 | count << 16};
  words.append_range(commands);
  return Emitted{std::vector(std::from_range, bytes_of(words)), std::move(job_ends)};
}

}  // namespace tosac::ethosu::compiler
