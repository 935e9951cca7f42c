#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Draws a directed acyclic graph in layers, from the top down. Lengths are in CSS pixels.
namespace tosac::inspect {

struct Point {
  int x = 0;
  int y = 0;

  bool operator==(const Point&) const = default;
};

struct Footprint {
  int width = 0;  // Even.
  int height = 0;
  int ports = 1;  // Each has an equal part of the lower side.
};

struct Link {
  size_t from = 0;  // Less than `to`.
  size_t port = 0;
  size_t to = 0;
};

struct Layout {
  std::vector<Point> corners;  // Per node, the top left one.
  // Per link, from the lower side of one node to the upper side of another. A step that is not
  // vertical lies between two layers, so any curve within its bounds is clear of the nodes.
  std::vector<std::vector<Point>> routes;
  int width = 0;
  int height = 0;
};

// Time and memory grow as n log n in the nodes and links, however many layers a link spans.
Layout lay_out(std::span<const Footprint> nodes, std::span<const Link> links);

}  // namespace tosac::inspect
