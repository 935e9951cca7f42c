#pragma once

#include <optional>
#include <string>

#include "runtime/plan/plan.h"

// Plans, and what they are made from, as bytes. Only the build that wrote them can read them.
namespace tosac::runtime {

// Appends all that make_plan() is given. Arguments that differ in any way give different bytes.
void encode_request(const Graph& graph, const plan::DeviceCaps& caps, const plan::Options& options,
                    std::string& bytes);

std::string encode_plan(const plan::Plan& plan);
// Nothing, if the bytes end too soon or too late.
std::optional<plan::Plan> decode_plan(Bytes bytes);

}  // namespace tosac::runtime
