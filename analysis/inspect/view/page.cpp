#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/inspect/view/diagram.h"
#include "analysis/inspect/view/palette.h"
#include "analysis/inspect/view/writers.h"
#include "base/figures.h"
#include "base/sha256.h"
#include "base/text.h"

namespace tosac::inspect {
namespace {

constexpr std::string_view kPage =
#include "embedded/page.html.inc"
    ;
constexpr std::string_view kStyle =
#include "embedded/page.css.inc"
    ;
constexpr std::string_view kScript =
#include "embedded/stage.js.inc"
    "\n"
#include "embedded/panels.js.inc"
    ;

// As JSON that cannot end the element that holds it.
std::string string_of(std::string_view text) {
  std::string json = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') json += '\\';
    json += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return json + '"';
}

template <typename Range, typename Write>
std::string list_of(const Range& items, const Write& write) {
  std::string json;
  for (const auto& item : items) (json += json.empty() ? '[' : ',') += write(item);
  return json.empty() ? "[]" : json + ']';
}

std::string strings_of(std::span<const std::string> texts) { return list_of(texts, string_of); }

std::string indices_of(std::span<const size_t> indices) {
  return list_of(indices, [](size_t index) { return std::to_string(index); });
}

auto indices(const auto& items) { return std::views::iota(size_t{0}, items.size()); }

// How a Content-Security-Policy allows one script or style.
std::string source_of(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  // Three hexadecimal digits make two of base 64.
  const std::string hex = sha256(bytes_of(text)) + "00";
  std::string digits;
  for (size_t at = 0; at < hex.size(); at += 3) {
    const size_t bits = std::stoul(hex.substr(at, 3), nullptr, 16);
    digits += {kDigits[bits / 64], kDigits[bits % 64]};
  }
  digits.back() = '=';
  return fmt::format("'sha256-{}'", digits);
}

// Only those that a box has: the rest are a graph's constants.
std::string tensors_of(const Outline& outline, const Diagram& diagram) {
  std::vector<bool> is_shown(outline.activations.size());
  for (const Box& box : diagram.boxes) {
    for (const size_t output : box.outputs) is_shown[output] = true;
  }
  return list_of(indices(is_shown), [&](size_t i) {
    const auto& [name, dtype, shape, bytes] = outline.activations[i];
    if (!is_shown[i]) return std::string("0");
    return strings_of({{name, outline.activations[i].type(), bytes > 0 ? size_text(bytes) : ""}});
  });
}

std::string operator_of(const Operator& op) {
  const auto property = [](const Property& each) { return strings_of({{each.name, each.text}}); };
  return fmt::format(R"({{"name":{},"origin":{},"macs":{},"properties":{}}})", string_of(op.name),
                     string_of(op.origin), op.macs, list_of(op.properties, property));
}

std::string box_of(const Box& box, const Frame& frame) {
  constexpr std::string_view kKinds[] = {"operator", "input", "output", "region"};
  return fmt::format(R"({{"kind":"{}","x":{},"y":{},"w":{},"h":{},"card":{},"op":{},"title":{},)"
                     R"("name":{},"lines":{},"inputs":{},"outputs":{}}})",
                     kKinds[std::to_underlying(box.kind)], frame.corner.x, frame.corner.y,
                     frame.width, frame.height, frame.card_height,
                     box.op ? std::to_string(*box.op) : "null", string_of(box.title),
                     string_of(box.name), strings_of(box.lines), indices_of(box.inputs),
                     indices_of(box.outputs));
}

std::string arrow_of(const Arrow& arrow, std::span<const Point> route) {
  const auto point = [](Point at) { return fmt::format("{},{}", at.x, at.y); };
  return fmt::format(R"({{"from":{},"to":{},"port":{},"route":{}}})", arrow.from, arrow.to,
                     arrow.port, list_of(route, point));
}

std::string colouring_of(const Colouring& colouring, const Diagram& diagram) {
  const Painting painting = paint(colouring, diagram);
  const auto swatch = [](const Swatch& each) {
    return fmt::format(R"({{"label":{},"fill":"#{:06x}","ink":"#{:06x}","count":{},"listed":{}}})",
                       string_of(each.label), each.fill, each.ink(), each.count, each.is_listed);
  };
  const auto amount = [](const Colouring::Mark& mark) {
    return mark.amount && std::isfinite(*mark.amount) ? fmt::format("{}", *mark.amount) : "null";
  };
  const auto details = [](const Colouring::Mark& mark) { return strings_of(mark.details); };
  return fmt::format(R"({{"name":{},"caption":{},"notes":{},"swatches":{},"swatchOf":{},)"
                     R"("badges":{},"amounts":{},"details":{}}})",
                     string_of(colouring.name), string_of(colouring.caption),
                     strings_of(colouring.notes), list_of(painting.swatches, swatch),
                     indices_of(painting.swatch_of), strings_of(painting.badges),
                     colouring.unit.empty() ? "null" : list_of(colouring.marks, amount),
                     list_of(colouring.marks, details));
}

}  // namespace

std::string write_page(std::string_view title, const Outline& outline,
                       std::span<const Colouring> colourings, size_t shown,
                       std::span<const MissingColouring> missing) {
  const Diagram diagram = diagram_of(outline);
  const Geometry geometry = arrange(diagram, outline);
  const auto box = [&](size_t i) { return box_of(diagram.boxes[i], geometry.frames[i]); };
  const auto arrow = [&](size_t i) { return arrow_of(diagram.arrows[i], geometry.routes[i]); };
  const auto colouring = [&](const Colouring& each) { return colouring_of(each, diagram); };
  const auto lack = [](const MissingColouring& each) {
    return strings_of({{each.name, each.reason}});
  };
  const std::string model = fmt::format(
      R"({{"title":{},"tensors":{},"operators":{},"boxes":{},"arrows":{},"colourings":{},)"
      R"("shown":{},"missing":{}}})",
      string_of(title), tensors_of(outline, diagram), list_of(outline.operators, operator_of),
      list_of(indices(diagram.boxes), box), list_of(indices(diagram.arrows), arrow),
      list_of(colourings, colouring), shown, list_of(missing, lack));
  return fmt::format(fmt::runtime(kPage), fmt::arg("style_source", source_of(kStyle)),
                     fmt::arg("script_source", source_of(kScript)), fmt::arg("style", kStyle),
                     fmt::arg("script", kScript), fmt::arg("model", model));
}

}  // namespace tosac::inspect
