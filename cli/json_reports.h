#pragma once

#include "cli/json.h"
#include "cli/reports.h"

// The parts that `inspect` shares with the other commands' JSON.
namespace tosac::cli {

Json tensor_json(const std::string& name, const TensorType& type);
Json memory_json(const MemoryReport& memory);

}  // namespace tosac::cli
