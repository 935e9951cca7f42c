#include "ethosu/compiler/mlw_encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <functional>
#include <limits>

#include "base/result.h"
#include "ethosu/compiler/mlw_writer.h"

// The weights are cut into sections that each share an alphabet, by estimates from histograms. A
// shortest-path search then cuts each section into slices and picks their Rice parameters.
namespace tosac::ethosu {
namespace mlw {
namespace {

constexpr size_t kPageWeights = 4096;           // Sections are made of these.
constexpr size_t kMaxSectionWeights = 1 << 17;  // Also bounds a run of zeros.
constexpr size_t kGroupSymbols = 4;             // Slices are made of these.
constexpr int kChunkPaddingBits = 6;            // What a slice's last chunk wastes on average.
constexpr int kSliceBits = kSliceHeaderBits + kChunkPaddingBits;

// The ways to code an index: 6 of Rice, 6 truncated and plain, padded to fill vector registers.
constexpr int kRemainderWidths = 6;
constexpr int kPlainWay = 2 * kRemainderWidths;
constexpr int kWays = 16;
constexpr int kRunWays = 4;
constexpr int16_t kImpossible = 1000;
using WayBits = std::array<int16_t, kWays>;

constexpr std::array<WayBits, kCodes> kIndexBits = [] {
  std::array<WayBits, kCodes> table{};
  for (int index = 0; index < kCodes; ++index) {
    WayBits& bits = table[index];
    bits.fill(kImpossible);
    bits[kPlainWay] = 0;  // This one depends on the alphabet instead.
    for (int width = 0; width < kRemainderWidths; ++width) {
      const int quotient = index >> width;
      if (quotient <= kMaxQuotient) bits[width] = int16_t(width + quotient + 1);
      if (quotient <= kMaxTruncatedQuotient) {
        bits[kRemainderWidths + width] = int16_t(width + std::min(quotient + 1, 2));
      }
    }
  }
  return table;
}();

// In an estimate, an index that a way cannot code gets a slice of its own.
constexpr auto kEstimatedBits = [] {
  std::array<std::array<float, kPlainWay>, kCodes> table{};
  for (int index = 0; index < kCodes; ++index) {
    for (int way = 0; way < kPlainWay; ++way) {
      table[index][way] = float(std::min<int>(kIndexBits[index][way], 2 * kSliceBits + 9));
    }
  }
  return table;
}();

int code_of(int weight) { return 2 * std::abs(weight) + (weight < 0 ? 1 : 0); }

struct Statistics {
  std::array<uint32_t, kCodes> counts{};
  std::array<uint32_t, kRunWays> run_quotients{};  // Summed over the runs of zeros.
  size_t weights = 0;

  void add(const Statistics& other) {
    for (int code = 0; code < kCodes; ++code) counts[code] += other.counts[code];
    for (int way = 0; way < kRunWays; ++way) run_quotients[way] += other.run_quotients[way];
    weights += other.weights;
  }
};

// With fewer than one zero to so many other weights, runs cost more than they save.
constexpr int64_t kMaxWeightsPerZero = 16;

Statistics measure(std::span<const int16_t> weights) {
  Statistics statistics{.weights = weights.size()};
  for (const int16_t weight : weights) {
    CHECK(weight >= -255 && weight <= 255);
    ++statistics.counts[code_of(weight)];
  }
  statistics.run_quotients[0] = statistics.counts[0];
  if (statistics.counts[0] * kMaxWeightsPerZero < std::ssize(weights)) return statistics;
  uint32_t run = 0;
  std::array<uint32_t, kRunWays> quotients{};
  for (const int16_t weight : weights) {
    const uint32_t zero = weight == 0;
    run = (run + 1) * zero;
    for (int way = 0; way < kRunWays; ++way) quotients[way] += zero & (run % (1U << way) == 0);
  }
  statistics.run_quotients = quotients;
  return statistics;
}

// An alphabet for a section, and what the section would take in it.
struct Choice {
  Alphabet alphabet;
  bool has_runs = false;
  bool may_be_plain = true;
  int64_t bits = std::numeric_limits<int64_t>::max();
};

struct Frequency {
  uint32_t count = 0;
  uint16_t code = 0;
};

// The first `palette_size` of `ranked` go in the palette.
Choice try_alphabet(std::span<const Frequency> ranked, size_t palette_size) {
  const auto listed = ranked.first(palette_size);
  const auto direct = ranked.subspan(palette_size);
  int lowest = direct.empty() ? 0 : kMaxDirectOffset;
  int highest = 0;
  for (const Frequency& entry : direct) {
    lowest = std::min<int>(lowest, entry.code);
    highest = std::max<int>(highest, entry.code);
  }
  if (highest + palette_size >= kCodes) return {};

  Choice choice{.alphabet = {.direct_offset = lowest},
                .may_be_plain = listed.empty() || direct.empty()};
  std::vector<uint16_t>& palette = choice.alphabet.palette;
  palette.reserve(palette_size + 1);
  for (const Frequency& entry : listed) palette.push_back(entry.code);
  if (palette_size == 1) palette.push_back(0);
  const unsigned widest = palette.empty() ? highest : std::ranges::max(palette);
  choice.alphabet.code_bits = std::max<int>(2, std::bit_width(widest));

  std::array<float, kPlainWay> bits{};
  int64_t symbols = 0;
  for (size_t rank = 0; rank < ranked.size(); ++rank) {
    const auto [count, code] = ranked[rank];
    const auto& each = kEstimatedBits[rank < palette_size ? rank : code - lowest + palette.size()];
    for (int way = 0; way < kPlainWay; ++way) bits[way] += float(count) * each[way];
    symbols += count;
  }
  choice.bits = int64_t(std::ranges::min(bits));
  if (choice.may_be_plain) {
    choice.bits = std::min(choice.bits, symbols * choice.alphabet.plain_bits());
  }
  choice.bits += kSliceBits + kAlphabetHeaderBits + palette.size() * choice.alphabet.code_bits;
  return choice;
}

Choice best_alphabet(std::span<const Frequency> ranked) {
  Choice best = try_alphabet(ranked, 0);
  for (size_t size = 2; size <= kMaxPalette && size / 2 <= ranked.size(); size *= 2) {
    Choice choice = try_alphabet(ranked, std::min(size, ranked.size()));
    if (choice.bits < best.bits) best = std::move(choice);
  }
  return best;
}

// The best alphabet without runs of zeros, and the best with them.
struct Choices {
  Choice dense;
  Choice sparse;

  [[nodiscard]] int64_t bits() const { return std::min(dense.bits, sparse.bits); }
};

Choices choose_alphabets(const Statistics& statistics) {
  std::vector<Frequency> ranked;
  ranked.reserve(kCodes);
  for (uint16_t code = 0; code < kCodes; ++code) {
    if (statistics.counts[code] != 0) ranked.push_back({statistics.counts[code], code});
  }
  const auto sorted = std::min<ptrdiff_t>(std::ssize(ranked), kMaxPalette + 1);
  std::ranges::partial_sort(ranked, ranked.begin() + sorted, std::greater{}, [](Frequency entry) {
    return int64_t{entry.count} * kCodes - entry.code;
  });
  Choices choices{.dense = best_alphabet(ranked)};
  const int64_t zeros = statistics.counts[0];
  const int64_t others = int64_t(statistics.weights) - zeros;
  if (zeros * kMaxWeightsPerZero < others) return choices;

  // A slice cannot be empty, so where all are zero the first gets an index.
  std::erase_if(ranked, [](Frequency entry) { return entry.code == 0; });
  if (others == 0) ranked.push_back({.count = 1});
  choices.sparse = best_alphabet(ranked);
  choices.sparse.has_runs = true;
  int64_t run_bits = std::numeric_limits<int64_t>::max();
  for (int way = 0; way < kRunWays; ++way) {
    run_bits = std::min(run_bits, (others + 1) * (way + 1) + statistics.run_quotients[way]);
  }
  choices.sparse.bits += run_bits + kChunkPaddingBits;
  return choices;
}

struct Cut {
  size_t first_symbol = 0;
  int way = 0;
  int run_way = 0;
};

struct Section {
  Choice choice;
  std::vector<uint16_t> indices;
  std::vector<uint32_t> runs;  // Before the first index, and after each.
  std::vector<Cut> cuts;
  int64_t bits = 0;
};

void make_symbols(std::span<const int16_t> weights, Section& section) {
  const Alphabet& alphabet = section.choice.alphabet;
  std::array<uint16_t, kCodes> index_of{};
  for (int code = alphabet.direct_offset; code < kCodes; ++code) {
    index_of[code] = code - alphabet.direct_offset + alphabet.palette.size();
  }
  for (size_t index = alphabet.palette.size(); index-- > 0;) {
    index_of[alphabet.palette[index]] = index;
  }
  section.indices.resize(weights.size());
  if (!section.choice.has_runs) {
    for (size_t i = 0; i < weights.size(); ++i) section.indices[i] = index_of[code_of(weights[i])];
    return;
  }
  section.runs.resize(weights.size() + 1);
  size_t symbols = 0;
  uint32_t run = 0;
  // Without branches, as zeros are unpredictable.
  for (const int16_t weight : weights) {
    section.indices[symbols] = index_of[code_of(weight)];
    section.runs[symbols] = run;
    const uint32_t zero = weight == 0;
    symbols += 1 - zero;
    run = (run + 1) * zero;
  }
  if (symbols == 0) section.runs[symbols++] = 0, --run;
  section.runs[symbols] = run;
  section.indices.resize(symbols);
  section.runs.resize(symbols + 1);
}

WayBits bits_of_indices(std::span<const uint16_t> indices, int16_t plain_bits) {
  WayBits bits{};
  bits[kPlainWay] = int16_t(plain_bits * indices.size());
  for (const uint16_t index : indices) {
    for (int way = 0; way < kWays; ++way) bits[way] += kIndexBits[index][way];
  }
  return bits;
}

// What each way takes beyond the best, whose bits are added to `total`.
std::array<int16_t, kRunWays> excess_of_runs(std::span<const uint32_t> runs, int64_t& total) {
  std::array<uint32_t, kRunWays> bits{};
  for (const uint32_t run : runs) {
    for (int way = 0; way < kRunWays; ++way) bits[way] += (run >> way) + way + 1;
  }
  const uint32_t least = std::ranges::min(bits);
  total += least;
  std::array<int16_t, kRunWays> excess{};
  for (int way = 0; way < kRunWays; ++way) {
    excess[way] = int16_t(std::min<uint32_t>(bits[way] - least, kImpossible));
  }
  return excess;
}

// After each group, a state holds how many more bits than the best it takes to be coding in its
// way. That is never more than a new slice costs.
template <int RunWays>
void cut_into_slices(Section& section) {
  constexpr int kStates = RunWays * kWays;
  constexpr int16_t kSwitchBits = kSliceBits + (RunWays > 1 ? kChunkPaddingBits : 0);
  const Choice& choice = section.choice;
  const auto plain_bits = int16_t(choice.may_be_plain ? choice.alphabet.plain_bits() : kImpossible);
  const std::span<const uint16_t> indices = section.indices;
  const size_t groups = (indices.size() + kGroupSymbols - 1) / kGroupSymbols;
  std::vector<std::array<uint8_t, kStates>> history(groups);
  std::array<int16_t, kStates> excess{};
  int64_t total = kSwitchBits + choice.alphabet.palette.size() * choice.alphabet.code_bits;
  for (size_t group = 0; group < groups; ++group) {
    const size_t first = group * kGroupSymbols;
    const size_t count = std::min(kGroupSymbols, indices.size() - first);
    const WayBits bits = bits_of_indices(indices.subspan(first, count), plain_bits);
    std::array<int16_t, kRunWays> run_bits{};
    if constexpr (RunWays > 1) {
      const size_t skipped = group == 0 ? 0 : 1;
      run_bits = excess_of_runs(
          std::span(section.runs).subspan(first + skipped, count + 1 - skipped), total);
    }
    for (int run_way = 0; run_way < RunWays; ++run_way) {
      for (int way = 0; way < kWays; ++way) {
        excess[run_way * kWays + way] += bits[way] + run_bits[run_way];
      }
    }
    int16_t least = std::numeric_limits<int16_t>::max();
    for (const int16_t each : excess) least = std::min(least, each);
    for (int16_t& each : excess) each = std::min(int16_t(each - least), kSwitchBits);
    std::ranges::copy(excess, history[group].begin());
    total += least;
  }
  section.bits = total;

  for (size_t end = groups; end > 0;) {
    const auto state = int(std::ranges::find(history[end - 1], 0) - history[end - 1].begin());
    --end;
    while (end > 0 && history[end - 1][state] < kSwitchBits) --end;
    section.cuts.push_back({end * kGroupSymbols, state % kWays, state / kWays});
  }
  std::ranges::reverse(section.cuts);
}

Section plan_section(std::span<const int16_t> weights, Choice choice) {
  Section section{.choice = std::move(choice)};
  make_symbols(weights, section);
  section.choice.has_runs ? cut_into_slices<kRunWays>(section) : cut_into_slices<1>(section);
  return section;
}

void write_section(const Section& section, Writer& writer) {
  for (size_t i = 0; i < section.cuts.size(); ++i) {
    const Cut& cut = section.cuts[i];
    const size_t end =
        i + 1 < section.cuts.size() ? section.cuts[i + 1].first_symbol : section.indices.size();
    for (size_t first = cut.first_symbol; first < end; first += kMaxSliceSymbols) {
      const size_t count = std::min(kMaxSliceSymbols, end - first);
      Slice slice{.coding = IndexCoding(cut.way / kRemainderWidths),
                  .remainder_bits = cut.way % kRemainderWidths,
                  .starts_alphabet = first == 0,
                  .indices = std::span(section.indices).subspan(first, count)};
      if (section.choice.has_runs) {
        const size_t skipped = first == 0 ? 0 : 1;
        slice.run_remainder_bits = cut.run_way;
        slice.runs = std::span(section.runs).subspan(first + skipped, count + 1 - skipped);
      }
      writer.write(section.choice.alphabet, slice);
    }
  }
}

void encode_section(std::span<const int16_t> weights, Choices choices, Writer& writer) {
  Choice& first = choices.sparse.bits < choices.dense.bits ? choices.sparse : choices.dense;
  Choice& second = &first == &choices.dense ? choices.sparse : choices.dense;
  // A histogram does not show what slicing gains, so a near miss is tried too.
  const bool near = second.bits < first.bits + first.bits / 8;
  Section best = plan_section(weights, std::move(first));
  if (near) {
    Section other = plan_section(weights, std::move(second));
    if (other.bits < best.bits) best = std::move(other);
  }
  write_section(best, writer);
}

}  // namespace
}  // namespace mlw

std::vector<uint8_t> encode_mlw(std::span<const int16_t> weights) {
  mlw::Writer writer;
  mlw::Statistics section;
  mlw::Choices section_choices;
  for (size_t first = 0; first < weights.size(); first += mlw::kPageWeights) {
    const mlw::Statistics page =
        mlw::measure(weights.subspan(first, std::min(mlw::kPageWeights, weights.size() - first)));
    mlw::Choices page_choices = mlw::choose_alphabets(page);
    if (first != 0) {
      const auto so_far = weights.subspan(first - section.weights, section.weights);
      section.add(page);
      mlw::Choices joined = mlw::choose_alphabets(section);
      if (section.weights <= mlw::kMaxSectionWeights &&
          joined.bits() <= section_choices.bits() + page_choices.bits()) {
        section_choices = std::move(joined);
        continue;
      }
      mlw::encode_section(so_far, std::move(section_choices), writer);
    }
    section = page;
    section_choices = std::move(page_choices);
  }
  if (!weights.empty()) {
    mlw::encode_section(weights.last(section.weights), std::move(section_choices), writer);
  }
  return std::move(writer).finish();
}

}  // namespace tosac::ethosu
