#include "ethosu/compiler/emitter.h"

#include <algorithm>
#include <deque>

#include "base/sizes.h"
#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/instructions.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kKernelsInFlight = 2;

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
                         const PlacedKernel& next, int64_t most) {
  const FeatureMap& result = previous.kernel.output;
  const auto reads = [&](Range rows, std::span<const Span> written) {
    return std::ranges::any_of(next.inputs, [&](const PlacedMap& input) {
      return any_overlap(input.spans(rows), written);
    });
  };
  if (!reads({0, kMaxExtent}, previous.output.spans())) return most;
  if (result.is_transposed()) return 0;
  const Extent written = result.extent;
  const int64_t written_per_row = ceil_div(written.width, previous.tiling.block.width) *
                                  ceil_div(written.depth, previous.tiling.block.depth);
  const int64_t written_rows = ceil_div(written.height, previous.tiling.block.height);
  const Kernel& kernel = next.kernel;
  const Extent fetched = {kernel.y.reach({0, next.tiling.block.height}).size(),
                          kernel.x.reach({0, next.tiling.block.width}).size(),
                          fetched_depth(npu, kernel, next.tiling)};
  // Windows that overlap make the first fewer, and those with gaps between them the second.
  const int64_t read_per_row =
      std::min(ceil_div(kernel.input.extent.width, fetched.width),
               ceil_div(kernel.output.extent.width, next.tiling.block.width)) *
      ceil_div(kernel.input.extent.depth, fetched.depth);
  const auto collide = [&](int64_t first_blocks, int64_t last_blocks) {
    const int64_t top =
        (written_rows - ceil_div(last_blocks, written_per_row)) * previous.tiling.block.height;
    const std::vector<Span> late = previous.output.spans({top, written.height});
    const Range early = {0,
                         ceil_div(first_blocks, read_per_row) *
                             std::max(fetched.height, next.tiling.block.height * kernel.y.stride)};
    return reads(early, late);
  };
  for (int64_t allowed = 0; allowed < most; ++allowed) {
    for (int64_t first = 0; first <= allowed; ++first) {
      if (collide(first + 1, allowed - first + 1)) return allowed;
    }
  }
  return most;
}

class Emitter {
 public:
  Emitter(const Accelerator& npu, const Network& network, const Schedule& schedule)
      : npu_(npu),
        instructions_(npu.is_u85() ? u85_instructions() : u55_instructions()),
        network_(network),
        schedule_(schedule),
        dmas_(Command::DmaWait, npu.dmas_in_flight) {}

  std::vector<uint32_t> run(std::vector<size_t>& job_ends) && {
    instructions_.begin(writer_, npu_);
    for (const Job& job : schedule_.jobs) {
      if (writer_.words.size() >= kMaxStreamWords) break;
      fetch_weights(job_ends.size());
      add_job(job);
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
    instructions_.set_copy(writer_, source, target, bytes);
    start_dma({.writes = {{target.region, {target.offset, target.offset + bytes}}}});
  }

  void start_dma(Accesses accesses) {
    dmas_.wait_for(writer_, accesses);
    kernels_.wait_for(writer_, accesses);
    writer_.start(Command::DmaStart);
    dmas_.add(std::move(accesses));
  }

  void fetch_weights(size_t job) {
    for (; fetched_ < schedule_.weights.size(); ++fetched_) {
      const PlacedWeights& weights = schedule_.weights[fetched_];
      if (!weights.staged) continue;
      if (weights.before_job > job) return;
      add_dma(weights.source, *weights.staged, std::ssize(weights.encoded.bytes.view()));
    }
  }

  [[nodiscard]] Address slot_address(size_t slot) const {
    return {kOnChipRegion,
            instructions_.first_table_address(npu_) + static_cast<int64_t>(slot) * kSlotBytes};
  }

  // A table takes slots in a row, from a multiple of their number. Those used longest ago go first.
  int load_table(Address table, int64_t bytes) {
    const size_t count = bytes / kSlotBytes;
    const auto slots_from = [&](size_t first) { return std::span(slots_).subspan(first, count); };
    const auto last_use = [&](size_t first) {
      return std::ranges::max(slots_from(first), {}, &Slot::last_use).last_use;
    };
    size_t chosen = 0;
    bool is_loaded = false;
    for (size_t first = 0; first < kTableSlots && !is_loaded; first += count) {
      is_loaded = std::ranges::count(slots_from(first), table, &Slot::table) ==
                  std::ssize(slots_from(first));
      if (is_loaded || last_use(first) < last_use(chosen)) chosen = first;
    }
    if (!is_loaded) add_dma(table, slot_address(chosen), bytes);
    std::ranges::fill(slots_from(chosen), Slot{table, ++clock_});
    return static_cast<int>(chosen);
  }

  [[nodiscard]] PlacedMap placed(const FeatureMap& map) const {
    return place_map(map, network_.buffers[map.buffer], schedule_.storages[map.buffer]);
  }

  void add_job(const Job& job) {
    const Kernel& whole = network_.kernels[job.kernel];
    PlacedKernel next = {
        whole.is_dma() ? whole : crop_channels(crop_rows(whole, job.rows), job.channels),
        job.tiling};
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
      next.weights = &weights.encoded;
      next.weights_address = weights.staged.value_or(weights.source);
      read(next.weights_address, bytes);
    }
    instructions_.set_kernel(writer_, npu_, next);
    if (whole.is_dma()) return start_dma(std::move(accesses));
    const int64_t most = instructions_.max_block_dependency();
    writer_.set(Command::Blockdep, previous_ ? block_dependency(npu_, *previous_, next, most) : 0);
    dmas_.wait_for(writer_, accesses);
    instructions_.start_kernel(writer_, next.kernel);
    kernels_.add(std::move(accesses));
    previous_ = std::move(next);
  }

  const Accelerator& npu_;
  const InstructionSet& instructions_;
  const Network& network_;
  const Schedule& schedule_;
  CommandWriter writer_;
  Queue kernels_ = {Command::KernelWait, kKernelsInFlight};
  Queue dmas_;
  std::optional<PlacedKernel> previous_;
  size_t fetched_ = 0;  // Of the weights.
  std::array<Slot, kTableSlots> slots_;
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
