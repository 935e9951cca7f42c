#pragma once

#include "runtime/plan/kernel.h"
#include "runtime/plan/schedule.h"

// The two ways of giving each invocation a tile of the result. In both, one invocation owns each
// word that is stored, so packed writes cannot race.

namespace tosac::plan {

struct Launch {
  int64_t workgroups = 1;
  int workgroup_size = 1;
};

struct Invocation {
  Index workgroup;
  Index lane;
};

// Consecutive words of the target, each element of which is evaluated on its own.
Launch map_launch(const Task& task, const Storage& target, const DeviceCaps& caps);
void emit_map(Kernel& kernel, const Launch& launch, const Invocation& self);

// A block of window positions by channels, which shares its loads of inputs and weights.
Launch contraction_launch(const Contraction& form, const Schedule& schedule);
void emit_contraction(Kernel& kernel, const Contraction& form, const Schedule& schedule,
                      const Invocation& self);

}  // namespace tosac::plan
