#pragma once

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/graph.h"
#include "vgf/container.h"

namespace tosac {

// A VGF file, both as it is and as a graph.
struct Package {
  // Every segment in one graph, which has passed verify(). Its ports are named, and match
  // `container.inputs` and `container.outputs` by position.
  Graph graph;
  vgf::Container container;
};

Result<Package> read_package(const SharedBytes& file);

}  // namespace tosac
