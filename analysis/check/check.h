#pragma once

#include "analysis/check/report.h"
#include "analysis/execution.h"
#include "analysis/model.h"
#include "ethosu/compiler/goal.h"
#include "pte/program.h"

// Whether a model suits a target, how fast it is there, and what to change. A model that does not
// suit gets a report; only a bad file, profile or device is a failure.
namespace tosac::check {

struct Options {
  TargetProfile profile;
  bool wants_performance = false;
  ethosu::Goal goal = ethosu::Goal::Performance;
  EngineOptions engine;
};

// For an Ethos-U. The model's dimensions must be known.
Result<Report> check_for_npu(const Graph& graph, const Options& options);

Result<Report> check_for_vulkan(const Model& model, const Options& options);

// For either kind of target.
Result<Report> check_program(const pte::Program& program, const Options& options);

// Each call that is not on the CPU, and each run of those that are. `calls` has their placements.
std::vector<Region> regions_of(const pte::Method& method, std::span<const Operator> calls);

// Stands for an Ethos-U .npz or .bin, as a program of one call.
Result<pte::Program> program_of_executable(const SharedBytes& file);

}  // namespace tosac::check
