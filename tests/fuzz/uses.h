#pragma once

#include "analysis/inspect/document.h"
#include "tests/fuzz/targets.h"

// What the commands do with a file that has been read, short of opening a device. Each is skipped
// where the file asks for more work than a fuzzer has time for.
namespace tosac::fuzz {

Result<> use_model(const inspect::Document& document, Choice choice);
Result<> use_executable(const inspect::Document& document, Choice choice);
Result<> use_program(const inspect::Document& document, Choice choice);

// As `inspect --html --dot` does.
Result<> draw(const inspect::Document& document);
// Nothing may differ between a file and itself.
Result<> compare_with_itself(const inspect::Document& document);

}  // namespace tosac::fuzz
