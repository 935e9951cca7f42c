#include "runtime/testing/test_device.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <stdexcept>

namespace tosac::runtime {
namespace {

class SharedDevice : public ::testing::EmptyTestEventListener {
 public:
  const Device& get() {
    if (!device_) {
      Result<Device> opened = Device::open({.validate = true, .poison = true});
      if (!opened) throw std::runtime_error(opened.error().text());
      device_ = *opened;
    }
    return *device_;
  }

 private:
  // This runs before the listener that prints the test's result.
  void OnTestEnd(const ::testing::TestInfo& /*test*/) override {
    if (!device_) return;
    for (const ValidationMessage& message : device_->take_validation_messages()) {
      ADD_FAILURE() << message.id << ": " << message.text;
    }
  }

  // The validation layer's own statics are gone by the time that ours are destroyed.
  void OnTestProgramEnd(const ::testing::UnitTest& /*tests*/) override { device_.reset(); }

  std::optional<Device> device_;
};

}  // namespace

const Device& test_device() {
  static SharedDevice* const shared = [] {
    if (*TOSAC_BUNDLED_LAYERS != '\0') setenv("VK_ADD_LAYER_PATH", TOSAC_BUNDLED_LAYERS, 0);
    auto* listener = new SharedDevice;  // GoogleTest owns it.
    ::testing::UnitTest::GetInstance()->listeners().Append(listener);
    return listener;
  }();
  return shared->get();
}

}  // namespace tosac::runtime
