#pragma once

#include <span>

#include "runtime/plan/glsl_printer.h"
#include "runtime/plan/kernel.h"
#include "runtime/plan/schedule.h"

// The ways of giving each invocation a tile of the result. In each, one invocation owns each word
// that is stored, so packed writes cannot race.

namespace tosac::plan {

// Words of the target, each element of which is evaluated on its own.
struct MapSchedule {
  Shape shape;       // Of the target, with its padding.
  int64_t rows = 1;  // Of `elements`.
  Share elements;
  int64_t sharers = 1;  // Lanes for each element of a reduction.
  Launch launch;
};
MapSchedule schedule_map(const Graph& graph, const Task& task, const TensorType& layout,
                         const DeviceCaps& caps, const Options& options);
void emit_map(Kernel& kernel, const MapSchedule& schedule, const Invocation& self);

// A block of window positions by channels, which shares its loads of inputs and weights. There is
// one contraction for each of the task's targets, and they differ only in their weights.
Launch contraction_launch(const Schedule& schedule);
void emit_contraction(Kernel& kernel, std::span<const Contraction> forms, const Schedule& schedule,
                      const Invocation& self);

// The same, with the multiplications left to the cooperative matrices of glsl/matrix.comp.
Launch matrix_launch(const Contraction& form, const MatrixTile& tile);
Definitions matrix_definitions(const Contraction& form, const MatrixTile& tile);
void emit_matrix(Kernel& kernel, const Contraction& form, const MatrixTile& tile,
                 const Invocation& self);

}  // namespace tosac::plan
