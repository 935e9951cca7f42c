#include "analysis/inspect/view/diagram.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"

namespace tosac::inspect {
namespace {

using Role = Property::Role;

constexpr size_t kMaxLines = 3;
constexpr size_t kLineLength = 36;
// These follow page.css.
constexpr int kTitleHeight = 24;
constexpr int kLineHeight = 15;
constexpr int kCardPadding = 6;
constexpr int kFootHeight = 22;
constexpr int kCharacterWidth = 7;
constexpr int kOperatorWidth = 264;
constexpr int kMinPortWidth = 120;
constexpr int kRegionPadding = 14;

// Whether it is worth a place on the box. A click shows the rest.
bool tells_much(const Property& property) {
  constexpr std::string_view kRoutine[] = {
      "acc_type", "input_unsigned", "local_bound",   "nan_mode", "output_unsigned",
      "pad",      "per_channel",    "rounding_mode", "scale32",  "shape",
      "shift"};
  const bool is_neutral = (property.name == "stride" || property.name == "dilation") &&
                          property.text.find_first_not_of("[1,]") == std::string::npos;
  return property.role != Role::ZeroPoint && !is_neutral &&
         !std::ranges::contains(kRoutine, property.name);
}

std::string phrase_of(const Property& property) {
  if (property.reals.size() > 1) {
    const auto [least, most] = std::ranges::minmax(property.reals);
    return excerpt(
        fmt::format("{}[{}] {:.3g} to {:.3g}", property.name, property.reals.size(), least, most));
  }
  const bool is_tensor =
      property.role != Role::Attribute && property.data && property.data->type.element_count() > 1;
  const std::string value = is_tensor ? fmt::format("{}", property.data->type) : property.text;
  return excerpt(property.name + " " + value);
}

// Constants first.
std::vector<std::string> lines_of(const Operator& op) {
  std::vector<std::string> lines;
  for (const bool attributes : {false, true}) {
    for (const Property& property : op.properties) {
      if ((property.role == Role::Attribute) != attributes || !tells_much(property)) continue;
      const std::string phrase = phrase_of(property);
      if (!lines.empty() && lines.back().size() + 2 + phrase.size() <= kLineLength) {
        lines.back() += "  " + phrase;
      } else if (lines.size() < kMaxLines) {
        lines.push_back(phrase);
      }
    }
  }
  return lines;
}

class Diagrammer {
 public:
  explicit Diagrammer(const Outline& outline)
      : outline_(outline), inner_(outline.operators.size()) {}

  Diagram run() && {
    std::vector<size_t> outermost;
    for (size_t i = 0; const Operator& op : outline_.operators)
      (op.parent ? inner_[*op.parent] : outermost).push_back(i++);
    out_.boxes.push_back({Box::Kind::Region});
    Scope scope;
    for (const Terminal& input : outline_.inputs)
      add({.kind = Box::Kind::Input,
           .title = "input",
           .name = excerpt(input.name),
           .outputs = {input.activation}},
          scope);
    for (const size_t op : outermost) add_operator(op, scope);
    for (const Terminal& output : outline_.outputs)
      add({.kind = Box::Kind::Output,
           .title = "output",
           .name = excerpt(output.name),
           .inputs = {output.activation}},
          scope);
    return std::move(out_);
  }

 private:
  struct Scope {
    size_t box = 0;
    std::map<size_t, Arrow> writers;  // By activation, without a `to`.
  };

  size_t add(Box box, Scope& scope) {
    for (const size_t input : box.inputs) {
      if (scope.writers.contains(input)) continue;
      add({.kind = Box::Kind::Input,
           .title = scope.box == 0 ? "constant" : "argument",
           .name = excerpt(outline_.activations[input].name),
           .outputs = {input}},
          scope);
    }
    const size_t id = out_.boxes.size();
    for (std::set<size_t> seen; const size_t input : box.inputs) {
      const Arrow& writer = scope.writers.at(input);
      if (seen.insert(input).second) out_.arrows.push_back({writer.from, id, writer.port});
    }
    for (size_t port = 0; const size_t output : box.outputs)
      scope.writers[output] = {.from = id, .port = port++};
    out_.boxes[scope.box].children.push_back(id);
    out_.boxes.push_back(std::move(box));
    return id;
  }

  void add_operator(size_t index, Scope& scope) {
    const Operator& op = outline_.operators[index];
    Scope own = {
        add({Box::Kind::Operator, excerpt(op.type), excerpt(op.name.empty() ? op.origin : op.name),
             lines_of(op), index, op.inputs, op.outputs},
            scope)};
    std::map<std::string_view, Scope> regions;
    for (const size_t inner : inner_[index]) {
      const std::string& name = outline_.operators[inner].region;
      const auto [region, is_new] = regions.try_emplace(name);
      if (is_new) region->second.box = add({Box::Kind::Region, excerpt(name)}, own);
      add_operator(inner, region->second);
    }
  }

  const Outline& outline_;
  std::vector<std::vector<size_t>> inner_;  // Per operator, those right in its regions.
  Diagram out_;
};

int text_width(size_t characters) { return static_cast<int>(characters + 3) * kCharacterWidth; }

// Without its children.
Frame card_of(const Box& box, const Outline& outline) {
  const int lines = static_cast<int>(box.lines.size()) + (box.name.empty() ? 0 : 1);
  Frame frame = {.width = kMinPortWidth, .card_height = kTitleHeight};
  if (box.op) {
    // The title leaves room for a colouring's badge.
    frame.width = std::max(kOperatorWidth, text_width(box.title.size() * 8 / 7 + 10));
    if (lines > 0) frame.card_height += lines * kLineHeight + kCardPadding;
  } else {
    frame.width = std::clamp(text_width(box.title.size() + box.name.size() + 3), kMinPortWidth,
                             kOperatorWidth);
  }
  int label_width = 0;
  for (const size_t output : box.outputs)
    label_width = std::max(label_width, text_width(outline.activations[output].type().size()));
  frame.width = std::max(frame.width, label_width * static_cast<int>(box.outputs.size()));
  frame.height = frame.card_height;
  return frame;
}

void move_by(Point& point, Point offset) { point = {point.x + offset.x, point.y + offset.y}; }

}  // namespace

Diagram diagram_of(const Outline& outline) { return Diagrammer(outline).run(); }

Geometry arrange(const Diagram& diagram, const Outline& outline) {
  const std::vector<Box>& boxes = diagram.boxes;
  std::vector<size_t> parents(boxes.size());
  std::vector<size_t> positions(boxes.size());  // Among its parent's children.
  for (size_t id = 0; id < boxes.size(); ++id) {
    for (size_t i = 0; const size_t child : boxes[id].children)
      std::tie(parents[child], positions[child]) = std::pair(id, i++);
  }
  std::vector<std::vector<size_t>> arrows(boxes.size());  // Between its children.
  for (size_t i = 0; const Arrow& arrow : diagram.arrows) arrows[parents[arrow.to]].push_back(i++);

  Geometry out;
  out.frames.resize(boxes.size());
  out.routes.resize(diagram.arrows.size());
  std::vector<Point> origins(boxes.size());  // Of its children, from its own corner.
  for (size_t id = boxes.size(); id-- > 0;) {
    std::vector<Footprint> nodes;
    for (const size_t child : boxes[id].children) {
      const int ports = static_cast<int>(boxes[child].outputs.size());
      const Frame& frame = out.frames[child];
      nodes.push_back({frame.width, frame.height + (ports > 0 ? kFootHeight : 0), ports});
    }
    std::vector<Link> links;
    for (const size_t i : arrows[id]) {
      const Arrow& arrow = diagram.arrows[i];
      links.push_back({positions[arrow.from], arrow.port, positions[arrow.to]});
    }
    Layout layout = lay_out(nodes, links);
    Frame& frame = out.frames[id] = id == 0 ? Frame{} : card_of(boxes[id], outline);
    if (!nodes.empty()) {
      frame.width = std::max(frame.width, layout.width + 2 * kRegionPadding);
      frame.height += layout.height + 2 * kRegionPadding;
    }
    frame.width += frame.width % 2;
    origins[id] = {(frame.width - layout.width) / 2, frame.card_height + kRegionPadding};
    for (size_t i = 0; const size_t child : boxes[id].children)
      out.frames[child].corner = layout.corners[i++];
    for (size_t i = 0; const size_t arrow : arrows[id])
      out.routes[arrow] = std::move(layout.routes[i++]);
  }
  for (size_t id = 0; id < boxes.size(); ++id) {
    move_by(origins[id], out.frames[id].corner);
    for (const size_t child : boxes[id].children) move_by(out.frames[child].corner, origins[id]);
    for (const size_t arrow : arrows[id]) {
      for (Point& point : out.routes[arrow]) move_by(point, origins[id]);
    }
  }
  return out;
}

}  // namespace tosac::inspect
