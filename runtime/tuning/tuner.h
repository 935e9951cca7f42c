#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "runtime/device.h"
#include "runtime/plan/options.h"
#include "tosa/graph.h"

namespace tosac::runtime {

struct TuningOptions {
  int iterations = 10;
  std::function<void(size_t round, size_t rounds)> progress;
};

// A convolution or MATMUL, together with those that are equal to it.
struct TunedLayer {
  std::string layer;           // As plan::Dispatch has it.
  std::string first_operator;  // For people.
  size_t candidates = 1;
  std::string default_schedule;
  std::string schedule;  // The default, unless another is clearly faster.
  double default_ms = 0;
  double ms = 0;
};

struct Tuning {
  std::vector<TunedLayer> layers;
  size_t rejected =
      0;  // Faster schedules that changed the outputs, as by the order of a float sum.
  double default_ms = 0;  // Of the whole graph.
  double ms = 0;
};

// Times every candidate schedule of every layer. The choices give the same bits for `inputs` as the
// defaults do. They replace those layers' earlier ones in the device's cache.
Result<Tuning> tune(const Device& device, const Graph& graph, std::span<const Tensor> inputs,
                    const TuningOptions& options);

// Those of `wanted` that `is_harmless` accepts together. It halves any set that is refused.
Result<plan::Choices> harmless_choices(
    const plan::Choices& wanted,
    const std::function<Result<bool>(const plan::Choices&)>& is_harmless);

}  // namespace tosac::runtime
