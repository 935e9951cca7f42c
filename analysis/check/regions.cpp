#include "analysis/check/regions.h"

#include <algorithm>
#include <map>
#include <set>

namespace tosac::check {
namespace {

constexpr int kNoTurn = -1;

int64_t bytes_of(const Dataflow& flow, const auto& tensors) {
  int64_t bytes = 0;
  for (const size_t tensor : tensors) bytes += flow.tensor_bytes[tensor];
  return bytes;
}

// Per step, the earliest turn that it can have. `first` has the even turns.
std::vector<int> earliest_turns(const Dataflow& flow, Placement first) {
  std::vector<int> ready(flow.tensor_bytes.size(), kNoTurn);
  std::vector<int> turns;
  turns.reserve(flow.steps.size());
  for (const Step& step : flow.steps) {
    int turn = kNoTurn;
    for (const size_t input : step.inputs) turn = std::max(turn, ready[input]);
    if (step.placement != Placement::Nowhere) {
      turn = std::max(turn, 0);
      if ((turn % 2 == 0) != (step.placement == first)) ++turn;
    }
    for (const size_t output : step.outputs) ready[output] = turn;
    turns.push_back(turn);
  }
  return turns;
}

// A step that widens its input goes with what reads it, so that the narrow tensor crosses.
void delay_widening(const Dataflow& flow, std::vector<int>& turns) {
  std::vector<int> first_read(flow.tensor_bytes.size(), INT32_MAX);
  for (size_t i = flow.steps.size(); i-- > 0;) {
    const Step& step = flow.steps[i];
    int needed = INT32_MAX;
    for (const size_t output : step.outputs) needed = std::min(needed, first_read[output]);
    const bool widens = bytes_of(flow, step.outputs) > bytes_of(flow, step.inputs);
    if (needed != INT32_MAX && (turns[i] == kNoTurn || (widens && (needed - turns[i]) % 2 == 0)))
      turns[i] = needed;
    if (turns[i] == kNoTurn) continue;
    for (const size_t input : step.inputs)
      first_read[input] = std::min(first_read[input], turns[i]);
  }
}

std::vector<Region> take_turns(const Dataflow& flow, Placement first, Placement second) {
  std::vector<int> turns = earliest_turns(flow, first);
  delay_widening(flow, turns);
  std::vector<Region> regions;
  for (size_t i = 0; i < turns.size(); ++i) {
    if (turns[i] == kNoTurn) continue;
    while (std::ssize(regions) <= turns[i])
      regions.push_back({regions.size() % 2 == 0 ? first : second});
    regions[turns[i]].operators.push_back(i);
  }
  std::erase_if(regions, [](const Region& region) { return region.operators.empty(); });
  return regions;
}

// Per tensor, how many steps and outputs it is.
std::vector<int> count_reads(const Dataflow& flow) {
  std::vector<int> reads(flow.tensor_bytes.size());
  for (const Step& step : flow.steps) {
    for (const size_t input : step.inputs) ++reads[input];
  }
  for (const size_t output : flow.outputs) ++reads[output];
  return reads;
}

struct Boundary {
  std::set<size_t> inputs;
  std::vector<size_t> outputs;
};

Boundary boundary_of(const Dataflow& flow, const Region& region, std::span<const int> reads) {
  Boundary boundary;
  std::map<size_t, int> unread;
  for (const size_t i : region.operators) {
    for (const size_t input : flow.steps[i].inputs) {
      const auto own = unread.find(input);
      if (own == unread.end()) {
        boundary.inputs.insert(input);
      } else {
        --own->second;
      }
    }
    for (const size_t output : flow.steps[i].outputs) unread[output] = reads[output];
  }
  for (const auto& [tensor, count] : unread) {
    if (count > 0) boundary.outputs.push_back(tensor);
  }
  return boundary;
}

}  // namespace

std::vector<Region> split(const Dataflow& flow, Placement accelerator) {
  std::vector<Region> regions = take_turns(flow, accelerator, Placement::Cpu);
  std::vector<Region> other = take_turns(flow, Placement::Cpu, accelerator);
  if (other.size() < regions.size()) regions = std::move(other);
  measure_boundaries(flow, regions);
  return regions;
}

void measure_boundaries(const Dataflow& flow, std::span<Region> regions) {
  const std::vector<int> reads = count_reads(flow);
  for (Region& region : regions) {
    const Boundary boundary = boundary_of(flow, region, reads);
    region.input_bytes = bytes_of(flow, boundary.inputs);
    region.output_bytes = bytes_of(flow, boundary.outputs);
  }
}

}  // namespace tosac::check
