#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/outline.h"
#include "analysis/inspect/view/layout.h"

// An outline as the boxes and arrows that both the page and DOT show.
namespace tosac::inspect {

// Its text is printable, and no more escaped than that.
struct Box {
  // An operator with regions holds a box for each. A region has inputs of its own.
  enum class Kind { Operator, Input, Output, Region };

  Kind kind = Kind::Operator;
  std::string title;
  std::string name;
  std::vector<std::string> lines;  // The constants and attributes that tell most.
  std::optional<size_t> op;
  std::vector<size_t> inputs;  // Activations.
  std::vector<size_t> outputs;
  std::vector<size_t> children;  // Boxes, in an order that they can run in.
};

struct Arrow {
  size_t from = 0;  // Boxes with one parent.
  size_t to = 0;
  size_t port = 0;  // Among the outputs of `from`.
};

struct Diagram {
  std::vector<Box> boxes;  // Each before its children. The first is the region that holds the rest.
  std::vector<Arrow> arrows;
};

Diagram diagram_of(const Outline& outline);

struct Frame {
  Point corner;
  int width = 0;
  int height = 0;
  int card_height = 0;  // Of its own text. Children are below that, and then its outputs' types.
};

struct Geometry {
  std::vector<Frame> frames;               // Per box.
  std::vector<std::vector<Point>> routes;  // Per arrow.
};

// For the page's fonts.
Geometry arrange(const Diagram& diagram, const Outline& outline);

}  // namespace tosac::inspect
