// Apart, as this brings in a name for every enumerant of SPIR-V.
#define SPV_ENABLE_UTILITY_CODE
#include "shader/module.h"

namespace tosac::shader {

std::string name_of(spv::Capability capability) { return spv::CapabilityToString(capability); }

}  // namespace tosac::shader
