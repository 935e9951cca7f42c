#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/check/report.h"
#include "ethosu/compiler/compiler.h"
#include "ethosu/executable.h"

// Adds up the time and memory of streams, layer by layer.
namespace tosac::check {

// Of a compiled graph whose origins are TracedGraph's numbers. The copy that a TRANSPOSE needs
// counts as its own, though the layer that reads it makes it.
Result<> add_compilation(const Graph& prepared, const ethosu::Compilation& compilation,
                         const ethosu::System& system, std::span<const Operator> operators,
                         Performance& performance);

// Of a stream that another compiler may have made. Its layers are those of find_layers(), and
// `origin` ends their own.
Result<Performance> measure_foreign_stream(const ethosu::Executable& executable,
                                           const ethosu::System& system, const std::string& origin);

// Adds a run of such a stream, whose layers belong to the operator `owner`.
void add_call(const Performance& stream, size_t owner, Performance& performance);

// How much some nodes give the compiler to do.
struct Effort {
  size_t nodes = 0;
  int64_t constant_bytes = 0;

  void add(const Graph& graph, const Node& node);
  [[nodiscard]] bool exceeds(Effort limit) const {
    return nodes > limit.nodes || constant_bytes > limit.constant_bytes;
  }
};

// Only a small model is compiled again whole to price a change that it can do without.
bool is_small(const Graph& graph);

// Compiles a graph only to learn what it would take. Nothing if it is refused.
std::optional<Performance> try_compiling(Graph graph, const ethosu::CompileOptions& options);

}  // namespace tosac::check
