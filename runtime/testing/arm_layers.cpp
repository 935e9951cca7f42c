#include "runtime/testing/arm_layers.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace tosac::runtime {
namespace {

namespace fs = std::filesystem;

// Where the Python package of Arm's emulation layer keeps it, or nothing.
fs::path find_layers() {
  std::error_code ignored;
  for (const auto& python : fs::directory_iterator(TOSAC_TOOLCHAIN "/judges/lib", ignored)) {
    const fs::path folder = python.path() / "site-packages/emulation_layer/deploy";
    if (fs::exists(folder)) return folder;
  }
  return {};
}

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* old = std::getenv(name)) old_ = old;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

ToolchainDriver::ToolchainDriver() {
  // It stays open, or the loader would load LLVM again for each instance.
  if (*TOSAC_BUNDLED_DRIVER == '\0' || dlopen(TOSAC_BUNDLED_DRIVER, RTLD_NOW) == nullptr) return;
  files_.emplace("VK_DRIVER_FILES", TOSAC_TOOLCHAIN "/env/share/vulkan/icd.d");
}

bool ArmLayers::should_skip() {
  const char* ci = std::getenv("CI");
  return find_layers().empty() && (ci == nullptr || ci != std::string_view("true"));
}

// Validation comes first, so that it checks our calls and not the layers'.
ArmLayers::ArmLayers(bool validate)
    : path_("VK_ADD_LAYER_PATH",
            TOSAC_BUNDLED_LAYERS ":" + (find_layers() / "share/vulkan/explicit_layer.d").string()),
      order_("VK_INSTANCE_LAYERS", std::string(validate ? "VK_LAYER_KHRONOS_validation:" : "") +
                                       "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation") {
  // The manifests give bare names, which a library that is already loaded answers to.
  for (const char* name : {"lib/libVkLayer_Graph.so", "lib/libVkLayer_Tensor.so"}) {
    EXPECT_NE(dlopen((find_layers() / name).c_str(), RTLD_NOW), nullptr) << name;
  }
}

}  // namespace tosac::runtime
