#include <ranges>

#include "analysis/inspect/view/diagram.h"
#include "analysis/inspect/view/palette.h"
#include "analysis/inspect/view/writers.h"
#include "base/text.h"

namespace tosac::inspect {
namespace {

// Graphviz refuses a string of 16 kB.
constexpr size_t kMaxDetails = 4;

// One line of a label, in which Graphviz would read escapes and entities.
std::string escaped(std::string_view text) {
  std::string line;
  for (const char c : excerpt(text)) {
    if (c == '"' || c == '\\') line += '\\';
    line += c == '&' ? std::string_view("&amp;") : std::string_view(&c, 1);
  }
  return line;
}

std::string label_of(std::span<const std::string> lines) {
  std::string label;
  for (const std::string& line : lines) {
    if (!line.empty()) label += (label.empty() ? "" : "\\n") + escaped(line);
  }
  return fmt::format("label=\"{}\"", label);
}

std::string colours_of(const Swatch& swatch) {
  return fmt::format(R"(fillcolor="#{:06x}", fontcolor="#{:06x}")", swatch.fill, swatch.ink());
}

class DotWriter {
 public:
  DotWriter(const Outline& outline, const Colouring& colouring)
      : outline_(outline),
        colouring_(colouring),
        diagram_(diagram_of(outline)),
        painting_(paint(colouring, diagram_)) {}

  std::string run(std::string_view title) && {
    std::vector<std::string> heading = {std::string(title), colouring_.caption};
    heading.append_range(std::views::take(colouring_.notes, kMaxDetails));
    out_ = "digraph model {\n";
    line(1, "graph [{}, labelloc=t, fontname=Helvetica, ranksep=0.25];", label_of(heading));
    line(1, R"(node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica, )"
            "fontsize=11];");
    line(1, "edge [fontname=Helvetica, fontsize=10];");
    for (const size_t child : diagram_.boxes[0].children) add_box(child, 1);
    for (const Arrow& arrow : diagram_.arrows) {
      const size_t activation = diagram_.boxes[arrow.from].outputs[arrow.port];
      line(1, "n{} -> n{} [{}];", arrow.from, arrow.to,
           label_of({{" " + outline_.activations[activation].type()}}));
    }
    add_legend();
    return std::move(out_) + "}\n";
  }

 private:
  template <typename... Args>
  void line(int depth, fmt::format_string<Args...> format, Args&&... args) {
    out_.append(2 * depth, ' ');
    out_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  void add_box(size_t id, int depth) {
    const Box& box = diagram_.boxes[id];
    if (box.children.empty()) {
      add_node(id, depth);
      return;
    }
    line(depth, "subgraph cluster_{} {{", id);
    line(depth + 1, "graph [{}, style={}];", label_of({{box.op ? "" : box.title}}),
         box.op ? "rounded" : "dashed");
    if (box.op) add_node(id, depth + 1);
    for (const size_t child : box.children) {
      add_box(child, depth + 1);
      // It keeps an operator above its regions.
      if (box.op)
        line(depth + 1, "n{} -> n{} [style=invis];", id, diagram_.boxes[child].children[0]);
    }
    line(depth, "}}");
  }

  void add_node(size_t id, int depth) {
    const Box& box = diagram_.boxes[id];
    std::vector<std::string> lines = {box.title, box.name};
    if (!box.op) {
      line(depth, "n{} [{}, shape=ellipse];", id, label_of(lines));
      return;
    }
    lines.append_range(box.lines);
    lines.push_back(painting_.badges[*box.op]);
    // The reason for a category. A kernel or an amount speaks for itself.
    if (colouring_.name != "kernel" && colouring_.unit.empty())
      lines.append_range(std::views::take(colouring_.marks[*box.op].details, kMaxDetails));
    line(depth, "n{} [{}, {}];", id, label_of(lines),
         colours_of(painting_.swatches[painting_.swatch_of[*box.op]]));
  }

  void add_legend() {
    line(1, "subgraph cluster_legend {{");
    line(2, "graph [label=Legend, style=rounded];");
    for (size_t listed = 0; const Swatch& swatch : painting_.swatches) {
      if (!swatch.is_listed) continue;
      line(2, "key{} [{}, {}];", listed, label_of({{swatch.label}}), colours_of(swatch));
      if (listed > 0) line(2, "key{} -> key{} [style=invis];", listed - 1, listed);
      ++listed;
    }
    line(1, "}}");
  }

  const Outline& outline_;
  const Colouring& colouring_;
  Diagram diagram_;
  Painting painting_;
  std::string out_;
};

}  // namespace

std::string write_dot(std::string_view title, const Outline& outline, const Colouring& colouring) {
  return DotWriter(outline, colouring).run(title);
}

}  // namespace tosac::inspect
