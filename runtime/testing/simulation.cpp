#include "runtime/testing/simulation.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "base/result.h"
#include "runtime/testing/layer/control.h"

namespace tosac::runtime {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string layer_path() {
  return fmt::format("{}:{}:{}",
                     std::filesystem::path(TOSAC_SIMULATION_LAYER).parent_path().string(),
                     TOSAC_BUNDLED_LAYERS, variable("VK_ADD_LAYER_PATH"));
}

// The loader keeps the first of a name that is listed twice.
std::string layer_order(bool validate) {
  return fmt::format("{}VK_LAYER_TOSAC_simulation:{}",
                     validate ? "VK_LAYER_KHRONOS_validation:" : "",
                     variable("VK_INSTANCE_LAYERS"));
}

}  // namespace

simulation::Control& simulation_control() {
  static simulation::Control* const control = [] {
    void* const library = dlopen(TOSAC_SIMULATION_LAYER, RTLD_NOW);
    CHECK(library != nullptr);
    return reinterpret_cast<simulation::Control* (*)()>(
        dlsym(library, simulation::kControlSymbol))();
  }();
  return *control;
}

SimulatedDevice::SimulatedDevice(std::string_view name, bool validate)
    : name_("TOSAC_SIMULATED_DEVICE", std::string(name)),
      path_("VK_ADD_LAYER_PATH", layer_path()),
      order_("VK_INSTANCE_LAYERS", layer_order(validate)) {
  simulation_control();
}

void expect_no_complaints() {
  simulation::Control& control = simulation_control();
  const std::scoped_lock lock(control.mutex);
  for (const std::string& complaint : std::exchange(control.complaints, {})) {
    ADD_FAILURE() << complaint;
  }
}

}  // namespace tosac::runtime
