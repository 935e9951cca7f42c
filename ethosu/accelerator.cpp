#include "ethosu/accelerator.h"

#include <algorithm>

namespace tosac::ethosu {
namespace {

constexpr uint32_t kId = 0x10066001;

constexpr Accelerator kAccelerators[] = {
    {"ethos-u55-128", Family::U55, 0x00001807, kId, 1, 128, 1, 24, 1, 8, 4, 8, 8, 12},
    {"ethos-u55-256", Family::U55, 0x00003008, kId, 1, 256, 2, 48, 1, 8, 8, 16, 16, 20},
    {"ethos-u65-256", Family::U65, 0x10003008, kId, 1, 256, 2, 48, 2, 16, 8, 16, 16, 20},
    {"ethos-u65-512", Family::U65, 0x10006009, kId, 2, 256, 2, 48, 2, 16, 8, 16, 16, 20},
};

const Accelerator* or_null(const Accelerator* found) {
  return found == std::end(kAccelerators) ? nullptr : found;
}

}  // namespace

std::span<const Accelerator> accelerators() { return kAccelerators; }

const Accelerator* find_accelerator(std::string_view name) {
  return or_null(std::ranges::find(kAccelerators, name, &Accelerator::name));
}

const Accelerator* find_accelerator(uint32_t config_word) {
  return or_null(std::ranges::find(kAccelerators, config_word, &Accelerator::config_word));
}

}  // namespace tosac::ethosu
