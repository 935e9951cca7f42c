#include "cli/cache_folder.h"

#include <cstdlib>

namespace tosac::cli {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string default_cache_folder() {
  if (std::string own = variable("TOSAC_CACHE_DIR"); !own.empty()) return own;
  // The XDG specification says to ignore a relative path.
  if (const std::string xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return xdg + "/tosac";
  }
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/tosac" : "";
}

}  // namespace tosac::cli
