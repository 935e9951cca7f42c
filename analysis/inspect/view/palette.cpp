#include "analysis/inspect/view/palette.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/figures.h"
#include "base/text.h"

namespace tosac::inspect {
namespace {

// Okabe and Ito's colours, which stay distinct under each kind of colour blindness.
constexpr uint32_t kBlue = 0x0072B2;
constexpr uint32_t kSky = 0x56B4E9;
constexpr uint32_t kGreen = 0x009E73;
constexpr uint32_t kYellow = 0xF0E442;
constexpr uint32_t kOrange = 0xE69F00;
constexpr uint32_t kVermilion = 0xD55E00;
constexpr uint32_t kPurple = 0xCC79A7;
constexpr uint32_t kSlate = 0x4B5563;
constexpr uint32_t kGrey = 0xD9DDE3;

constexpr uint32_t kTurns[] = {kBlue, kOrange, kGreen, kYellow, kPurple, kSky, kVermilion};
// From dark to light, so that lightness alone gives the order.
constexpr uint32_t kHeat[] = {0x67100F, 0xB8321A, 0xEE7733, 0xFBBE68, 0xFFF0BE};

constexpr std::pair<std::string_view, uint32_t> kFixed[] = {{category::kContraction, kBlue},
                                                            {category::kConversion, kSky},
                                                            {category::kActivation, kYellow},
                                                            {category::kElementwise, kVermilion},
                                                            {category::kReduction, kPurple},
                                                            {category::kMovement, kGrey},
                                                            {category::kDelegate, kGreen},
                                                            {category::kOther, kSlate},
                                                            {category::kNpu, kBlue},
                                                            {category::kGpu, kGreen},
                                                            {category::kCpu, kOrange},
                                                            {category::kRefused, kPurple},
                                                            {"added", kBlue},
                                                            {"removed", kVermilion},
                                                            {"changed", kYellow},
                                                            {"same", kGrey},
                                                            {category::kFused, kGrey},
                                                            {category::kFree, kGrey},
                                                            {category::kRemoved, kGrey},
                                                            {category::kNoKernel, kGrey},
                                                            {"", kGrey}};

std::string number_text(double amount) {
  return amount >= 100 ? grouped(amount) : fmt::format("{:.3g}", amount);
}

// Each band has up to half the amount of the one before it.
void paint_amounts(const Colouring& colouring, Painting& out) {
  double most = 0;
  for (const Colouring::Mark& mark : colouring.marks)
    most = std::max(most, mark.amount.value_or(0));
  constexpr size_t kLast = std::size(kHeat) - 1;
  const auto top_of = [&](size_t band) { return std::ldexp(most, -static_cast<int>(band)); };
  for (size_t band = 0; band <= kLast; ++band) {
    const double top = top_of(band);
    const std::string start = band == kLast ? "up" : number_text(top / 2);
    out.swatches.push_back({start + " to " + amount_text(top, colouring.unit), kHeat[band]});
  }
  for (size_t op = 0; op < colouring.marks.size(); ++op) {
    const std::optional<double> amount = colouring.marks[op].amount;
    if (!amount) continue;
    size_t band = 0;
    while (band < kLast && *amount <= top_of(band + 1)) ++band;
    out.swatch_of[op] = band;
    out.badges[op] = amount_text(*amount, colouring.unit);
  }
}

// Of the swatches from `first` on, in turn, and if possible unlike any that it has an arrow with.
void take_turns(size_t first, const Diagram& diagram, Painting& out) {
  std::vector<std::set<size_t>> earlier(out.swatches.size());
  for (const Arrow& arrow : diagram.arrows) {
    const std::optional<size_t> from = diagram.boxes[arrow.from].op;
    const std::optional<size_t> to = diagram.boxes[arrow.to].op;
    if (!from || !to) continue;
    const auto [low, high] = std::minmax(out.swatch_of[*from], out.swatch_of[*to]);
    if (low != high) earlier[high].insert(low);
  }
  for (size_t i = first, turn = 0; i < out.swatches.size(); ++i) {
    std::set<uint32_t> taken;
    for (const size_t other : earlier[i]) taken.insert(out.swatches[other].fill);
    for (size_t tries = 0; tries < std::size(kTurns); ++tries) {
      out.swatches[i].fill = kTurns[turn++ % std::size(kTurns)];
      if (!taken.contains(out.swatches[i].fill)) break;
    }
    out.swatches[i].is_listed = out.swatches.size() - first <= std::size(kTurns);
  }
}

}  // namespace

uint32_t Swatch::ink() const {
  const auto light = [&](int shift) { return std::pow((fill >> shift & 0xFF) / 255.0, 2.2); };
  return 0.2126 * light(16) + 0.7152 * light(8) + 0.0722 * light(0) > 0.18 ? 0x000000 : 0xFFFFFF;
}

std::string amount_text(double amount, std::string_view unit) {
  return fmt::format("{} {}", number_text(amount), printable(unit));
}

Painting paint(const Colouring& colouring, const Diagram& diagram) {
  Painting out;
  out.swatch_of.resize(colouring.marks.size());
  out.badges.resize(colouring.marks.size());
  const bool has_amounts = !colouring.unit.empty();
  if (has_amounts) paint_amounts(colouring, out);
  std::map<std::string_view, size_t> swatches;
  for (const auto& [name, fill] : kFixed) {
    swatches[name] = out.swatches.size();
    // Beside the heat, orange would pass for an amount.
    out.swatches.push_back(
        {name.empty() ? "none" : std::string(name), has_amounts && fill == kOrange ? kSky : fill});
  }
  const size_t first_free = out.swatches.size();
  for (size_t op = 0; op < colouring.marks.size(); ++op) {
    const Colouring::Mark& mark = colouring.marks[op];
    if (!has_amounts || !mark.amount) {
      const auto [entry, is_new] = swatches.try_emplace(mark.category, out.swatches.size());
      if (is_new) out.swatches.push_back({excerpt(mark.category)});
      out.swatch_of[op] = entry->second;
      // A box's title is its type already.
      if (colouring.name != "type") out.badges[op] = excerpt(mark.category);
    }
    ++out.swatches[out.swatch_of[op]].count;
  }
  take_turns(first_free, diagram, out);
  for (Swatch& swatch : out.swatches) swatch.is_listed &= swatch.count > 0;
  return out;
}

}  // namespace tosac::inspect
