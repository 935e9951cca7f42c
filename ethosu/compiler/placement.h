#pragma once

#include "ethosu/compiler/schedule.h"
#include "ethosu/compiler/search.h"

namespace tosac::ethosu::compiler {

// Cuts a route into jobs, encodes their weights and gives everything an address.
Schedule place(const System& system, const Network& network, std::span<const Usage> usages,
               const Search& search, const Route& route, WeightEncoder& encoder);

}  // namespace tosac::ethosu::compiler
