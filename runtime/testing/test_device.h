#pragma once

#include "runtime/device.h"

namespace tosac::runtime {

// The one device of a test program. It has validation and poisoning on, and any message from the
// validation layer fails the test that caused it. Having no device fails the test too.
const Device& test_device();

}  // namespace tosac::runtime
