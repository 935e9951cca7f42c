#pragma once

#include <string>
#include <vector>

#include "analysis/model.h"
#include "base/result.h"
#include "cli/arguments.h"

namespace tosac::cli {

// The bytes of a MODEL or an ARTIFACT, which may be a delegate's payload: FILE.pte#N.
Result<SharedBytes> read_model_file(const std::string& path);

// The same, but a program with one delegate stands for its payload, with a note of what that omits.
Result<SharedBytes> read_runnable_file(const std::string& path);

void print_warnings(const std::string& path, const Model& model);

// Reads a model and prints its warnings.
Result<Model> open_model(const std::string& path, const SharedBytes& file);

// The files that the command reads, which it must not overwrite.
std::vector<std::string> input_paths(const Arguments& arguments);

}  // namespace tosac::cli
