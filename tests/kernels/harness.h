#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/plan/plan.h"
#include "tests/kernels/paths.h"

namespace tosac {

plan::DeviceCaps device_caps();

// How many random cases to try. `./dev random-graphs` asks for more.
int seed_count();

// On the test device. A failure throws.
std::vector<Tensor> run_kernels(const Graph& graph, std::span<const Tensor> inputs);

// Expects the kernels to give the reference's integers, and floats near the reference's.
void expect_matches_reference(const Graph& graph, std::span<const Tensor> inputs,
                              const plan::Options& options = {},
                              const plan::DeviceCaps& caps = device_caps());

// Seeded, over the whole range of each integer type, and from -1 to 1 for floats.
std::vector<Tensor> full_range_inputs(const Graph& graph);

// On full_range_inputs(), for a graph in the text form.
void expect_matches_reference(std::string_view text, const plan::Options& options = {},
                              const plan::DeviceCaps& caps = device_caps());

}  // namespace tosac
