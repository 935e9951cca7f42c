#pragma once

#include "runtime/device.h"
#include "runtime/plan/options.h"

// The schedules that tuning chose, in a device's cache. They hold for that driver.
namespace tosac::runtime {

plan::Choices load_choices(const Device& device);
plan::Choices load_choices(const DiskCache& cache, std::string_view driver_identity);
// Returns whether they were stored.
bool store_choices(const Device& device, const plan::Choices& choices);

}  // namespace tosac::runtime
