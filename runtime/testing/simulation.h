#pragma once

#include <string>
#include <string_view>

#include "runtime/testing/arm_layers.h"

namespace tosac::simulation {
struct Control;
}

namespace tosac::runtime {

// The state of the layer in layer/, which this keeps loaded.
simulation::Control& simulation_control();

// While it lives, a new instance gets that layer, below validation and above any of Arm's.
// The simulated GPUs build on lavapipe's memory and features.
class SimulatedDevice {
 public:
  // "discrete", "minimum", or "" for the driver as it is.
  SimulatedDevice(std::string_view name, bool validate);

 private:
  ScopedVariable name_;
  ScopedVariable path_;
  ScopedVariable order_;
  ToolchainDriver driver_;
};

// Fails the test with whatever the layer has complained of.
void expect_no_complaints();

}  // namespace tosac::runtime
