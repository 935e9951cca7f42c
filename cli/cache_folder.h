#pragma once

#include <string>

namespace tosac::cli {

// $TOSAC_CACHE_DIR, $XDG_CACHE_HOME/tosac or ~/.cache/tosac. Empty if there is none of them.
std::string default_cache_folder();

}  // namespace tosac::cli
