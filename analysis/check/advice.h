#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/check/report.h"
#include "ethosu/compiler/compiler.h"

// What to change in a model or its system, each priced by compiling again where that can be done.
namespace tosac::check {

constexpr size_t kMaxNamed = 3;
constexpr double kNotableShare = 0.03;  // Of all cycles.

inline std::string cycles_text(double cycles) { return grouped(cycles) + " cycles"; }

// A model as the compiler saw it. Its origins are TracedGraph's numbers.
struct Subject {
  const Graph& prepared;
  const TargetProfile& profile;
  const ethosu::CompileOptions& options;
};

// For a model that has float operators on the CPU.
std::optional<Advice> advise_quantising(const Subject& subject, const Compatibility& compatibility);

// Whether an operator only converts between floats and integers.
bool is_conversion(std::string_view type);

// The stays on the CPU, each between two on the NPU, that the same types of operator cause. A
// repeated block repeats its split.
struct Split {
  Region sum;  // Its operators are the causes.
  std::vector<size_t> regions;
};
std::vector<Split> find_splits(const Compatibility& compatibility);

std::vector<Advice> advise_on_splits(const Compatibility& compatibility);
// Adds to that advice what the model would take in one piece.
void price_splits(const Subject& subject, const Compatibility& compatibility,
                  std::span<Advice> advice);

// For a model that does not fit: the memory that it would fit in.
std::vector<Advice> advise_on_fitting(const Subject& subject);

// For one that compiled whole: a faster memory, and inputs and outputs in another layout.
std::optional<Advice> advise_on_memory(const Subject& subject, const Performance& performance);
std::vector<Advice> advise_on_layouts(const Subject& subject, const Performance& performance);

// The layers that take most of the time, and those that leave the multipliers idle.
std::vector<Advice> advise_on_layers(const Performance& performance, const ethosu::System& system);

}  // namespace tosac::check
