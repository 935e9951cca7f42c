#include "tests/fuzz/mutators.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <ranges>
#include <string>

#include "base/zip.h"
#include "vgf/container.h"

namespace tosac::fuzz {
namespace {

template <typename Range>
auto& pick(Range& range, Random& random) {
  return range[random() % std::size(range)];
}

// Near zero, near `old`, or near a power of two of either sign.
uint64_t edge_value(uint64_t old, Random& random) {
  constexpr int kBits[] = {3, 4, 6, 7, 8, 13, 15, 16, 16, 24, 30, 31, 31, 32, 32, 47, 62, 63};
  const uint64_t nudge = random() % 3 - 1;
  const uint64_t power = uint64_t{1} << pick(kBits, random);
  switch (random() % 6) {
    case 0:
    case 1: return random() % 10 + nudge;
    case 2: return old + nudge;
    case 3: return -power + nudge;
    default: return power + nudge;
  }
}

// An aligned field gets another value, or that of another field, and nothing moves.
void change_field(std::span<uint8_t> bytes, Random& random) {
  constexpr size_t kWidths[] = {1, 2, 2, 4, 4, 4, 4, 8};
  const size_t width = pick(kWidths, random);
  if (bytes.size() < width) return;
  const auto any_field = [&] { return &bytes[random() % (bytes.size() / width) * width]; };
  uint8_t* field = any_field();
  uint64_t value = 0;
  const bool borrows = random() % 4 == 0;
  std::memcpy(&value, borrows ? any_field() : field, width);
  if (!borrows) value = edge_value(value, random);
  std::memcpy(field, &value, width);
}

struct Span {
  size_t start = 0;
  size_t size = 0;
};

// The longest runs of bytes for which `belongs` holds.
std::vector<Span> runs_of(std::string_view text, bool (*belongs)(unsigned char)) {
  std::vector<Span> runs;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!belongs(text[i])) continue;
    if (runs.empty() || runs.back().start + runs.back().size != i) runs.push_back({i, 0});
    ++runs.back().size;
  }
  return runs;
}

// Replaces a number wherever it stands, since a dimension is spelled in several types, or just
// once.
void change_number(std::string& text, Random& random) {
  const std::vector<Span> numbers = runs_of(text, [](unsigned char c) { return isdigit(c) != 0; });
  if (numbers.empty()) return;
  const Span chosen = pick(numbers, random);
  const std::string old = text.substr(chosen.start, chosen.size);
  const uint64_t value = edge_value(std::strtoull(old.c_str(), nullptr, 10), random);
  const bool everywhere = random() % 3 == 0;
  for (const Span number : std::views::reverse(numbers)) {
    if (everywhere ? text.compare(number.start, number.size, old) == 0
                   : number.start == chosen.start) {
      text.replace(number.start, number.size, std::to_string(static_cast<int64_t>(value)));
    }
  }
}

// Drops one run, or puts another in its place or before it.
void change_run(std::string& text, bool (*belongs)(unsigned char), Random& random) {
  const std::vector<Span> runs = runs_of(text, belongs);
  if (runs.empty()) return;
  const Span target = pick(runs, random);
  const Span source = pick(runs, random);
  switch (random() % 4) {
    case 0: text.erase(target.start, target.size); break;
    case 1: text.insert(target.start, text.substr(source.start, source.size + 1)); break;
    default: text.replace(target.start, target.size, text.substr(source.start, source.size));
  }
}

void change_text(std::vector<uint8_t>& bytes, Random& random) {
  std::string text(text_of(bytes));
  const auto in_word = [](unsigned char c) { return isalnum(c) != 0 || c == '_' || c == '%'; };
  const auto in_line = [](unsigned char c) { return c != '\n'; };
  switch (random() % 4) {
    case 0: change_run(text, in_word, random); break;
    case 1: change_run(text, in_line, random); break;
    default: change_number(text, random);
  }
  bytes.assign(text.begin(), text.end());
}

void change_instruction(std::vector<uint32_t>& words, Random& random) {
  constexpr size_t kHeaderWords = 5;
  std::vector<Span> instructions;
  for (size_t at = kHeaderWords; at < words.size(); at += instructions.back().size) {
    instructions.push_back({at, std::clamp<size_t>(words[at] >> 16, 1, words.size() - at)});
  }
  if (instructions.empty()) return;
  const Span target = pick(instructions, random);
  const Span source = pick(instructions, random);
  const auto first = words.begin() + static_cast<ptrdiff_t>(target.start);
  const auto last = first + static_cast<ptrdiff_t>(target.size);
  uint32_t& word = words[target.start + random() % target.size];
  const auto id = static_cast<uint32_t>(random() % std::max(words[3], 1U));
  switch (random() % 10) {
    case 0: words.erase(first, last); break;
    case 1:
      words.insert_range(
          first, std::vector(std::from_range, std::span(words).subspan(source.start, source.size)));
      break;
    case 2: *first = (*first & 0xFFFF0000) | (words[source.start] & 0xFFFF); break;
    case 3:
      *first += 1 << 16;
      words.insert(last, id);
      break;
    case 4:
      *first -= 1 << 16;
      words.erase(last - 1);
      break;
    case 5:
    case 6: word = id; break;
    default: *(last - 1) = edge_value(*(last - 1), random);
  }
}

// Changes one module, and packs the file again.
void change_module(std::vector<uint8_t>& file, Random& random) {
  Result<vgf::Container> container = vgf::read(SharedBytes(file));
  if (!container || container->modules.empty()) return;
  for (const vgf::Segment& segment : container->segments) {
    const auto is_writable = [](vgf::ConstantBinding each) { return each.id == each.constant; };
    if (!std::ranges::all_of(segment.constants, is_writable)) return;
  }
  std::vector<uint32_t>& words = pick(container->modules, random).spirv;
  if (random() % 8 == 0) {
    change_field({reinterpret_cast<uint8_t*>(words.data()), words.size() * 4}, random);
  } else {
    change_instruction(words, random);
  }
  file = vgf::write(*container);
}

// Changes one member, and packs the archive again with the right checksums.
bool change_member(std::vector<uint8_t>& file, Random& random, const Mutator& blindly) {
  const SharedBytes archive(file);
  const auto entries = list_zip(archive.view());
  if (!entries || entries->empty()) return false;
  std::vector<ZipMember> members;
  for (const ZipEntry& entry : *entries) {
    const Result<SharedBytes> contents = extract(archive, entry);
    if (!contents) return false;
    members.push_back({entry.name, {*contents}});
  }
  Pieces& contents = pick(members, random).contents;
  std::vector<uint8_t> bytes = joined(contents);
  mutate(bytes, random() % 2 == 0 ? Form::Text : Form::Binary, random, blindly);
  contents = {SharedBytes(std::move(bytes))};
  const Result<Pieces> written = write_zip(members);
  if (written) file = joined(*written);
  return written.has_value();
}

}  // namespace

void mutate(std::vector<uint8_t>& input, Form form, Random& random, const Mutator& blindly) {
  if (form == Form::SpirvInVgf) return change_module(input, random);
  if (random() % 3 == 0) return blindly(input);
  if (form == Form::Text) return change_text(input, random);
  if (form == Form::Zip && random() % 4 != 0 && change_member(input, random, blindly)) return;
  change_field(input, random);
}

}  // namespace tosac::fuzz
