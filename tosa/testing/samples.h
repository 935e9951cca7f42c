#pragma once

#include <functional>
#include <vector>

#include "base/bytes.h"
#include "tosa/graph.h"

// Inputs for the tests of file formats.
namespace tosac {

// One-operator graphs of a row that has signatures: one for each. No attribute has its default.
std::vector<Graph> sample_graphs(const OpInfo& row);
// Nested regions, variables, CUSTOM, packed types and awkward outputs.
Graph control_flow_sample();

// Calls `read` with every proper prefix of a file.
void for_each_truncation(Bytes file, const std::function<void(const SharedBytes&)>& read);
// Calls `read` with `count` copies of a file, in each of which a few seeded bytes differ.
void for_each_mutation(Bytes file, int count, const std::function<void(const SharedBytes&)>& read);

}  // namespace tosac
