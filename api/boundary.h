#pragma once

#include <cstddef>
#include <string_view>

#include "analysis/model.h"
#include "base/result.h"
#include "tosac/tosac.h"

struct tosac_model {
  tosac::Model model;
  // Finding these walks the graph, and callers ask about one port at a time.
  std::vector<bool> unsigned_inputs = tosac::unsigned_inputs(model.graph);
  std::vector<bool> unsigned_outputs = tosac::unsigned_outputs(model.graph);
};

struct tosac_blob {
  std::vector<uint8_t> bytes;
};

// What every function of the C API does on the way in and out.
namespace tosac::api {

// Both set the thread's last error.
tosac_status report(const Diagnostic& diagnostic);
tosac_status report_current_exception() noexcept;

template <typename Body>
tosac_status guarded(Body body) noexcept {
  try {
    const Result<> result = body();
    return result ? TOSAC_OK : report(result.error());
  } catch (...) {
    return report_current_exception();
  }
}

Result<> require(const void* pointer, std::string_view name);

// For a handle that is returned, so that it is null after any later failure.
template <typename Handle>
Result<> clear(Handle** handle, std::string_view name) {
  TRY(require(static_cast<const void*>(handle), name));
  *handle = nullptr;
  return {};
}

// Both take a structure that starts with its size, which a later header may have made larger. An
// earlier header may have made it as small as `first_size`, and the rest of ours is then untouched.
Result<> read_sized(const void* theirs, void* ours, size_t our_size, size_t first_size,
                    std::string_view name);
Result<> write_sized(void* theirs, const void* ours, size_t our_size, std::string_view name);

}  // namespace tosac::api
