#include "api/boundary.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

#include "base/limits.h"

namespace tosac::api {
namespace {

// Of a fixed size, so that running out of memory can be reported.
thread_local char last_error[2048] = "";

tosac_status set_error(tosac_status status, std::string_view text) noexcept {
  size_t length = std::min(text.size(), sizeof last_error - 1);
  const auto continues_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (length > 0 && length < text.size() && continues_character(text[length])) --length;
  *std::copy_n(text.begin(), length, last_error) = '\0';
  return status;
}

tosac_status status_of(Code code) {
  switch (code) {
    case Code::Usage: return TOSAC_ERROR_USAGE;
    case Code::Malformed: return TOSAC_ERROR_MALFORMED;
    case Code::Undefined: return TOSAC_ERROR_UNDEFINED;
    case Code::Unsupported: return TOSAC_ERROR_UNSUPPORTED;
    case Code::OutOfMemory: return TOSAC_ERROR_OUT_OF_MEMORY;
    case Code::Device: return TOSAC_ERROR_DEVICE;
    case Code::Output: break;  // The API reports no failure to write.
  }
  return TOSAC_ERROR_INTERNAL;
}

Result<size_t> checked_size(const void* theirs, size_t least_size, std::string_view name) {
  constexpr size_t kLargestPlausible = 4096;
  TRY(require(theirs, name));
  const size_t size = *static_cast<const size_t*>(theirs);
  if (size < least_size || size > kLargestPlausible) {
    return fail(Code::Usage, "{}->struct_size is {}, but must be the structure's size", name, size);
  }
  return size;
}

}  // namespace

tosac_status report(const Diagnostic& diagnostic) {
  return set_error(status_of(diagnostic.code), diagnostic.text());
}

tosac_status report_current_exception() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return set_error(TOSAC_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return set_error(TOSAC_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return set_error(TOSAC_ERROR_INTERNAL, error.what());
  } catch (...) {
    return set_error(TOSAC_ERROR_INTERNAL, "an unknown exception was thrown");
  }
}

Result<> require(const void* pointer, std::string_view name) {
  if (pointer == nullptr) return fail(Code::Usage, "{} is null", name);
  return {};
}

Result<> read_sized(const void* theirs, void* ours, size_t our_size, size_t first_size,
                    std::string_view name) {
  const Bytes all(static_cast<const uint8_t*>(theirs), TRY(checked_size(theirs, first_size, name)));
  const size_t known = std::min(our_size, all.size());
  if (std::ranges::any_of(all.subspan(known), [](uint8_t byte) { return byte != 0; })) {
    return unsupported("{} sets a member that tosac {} does not have", name, TOSAC_VERSION);
  }
  std::memcpy(ours, theirs, known);
  return {};
}

Result<> write_sized(void* theirs, const void* ours, size_t our_size, std::string_view name) {
  const size_t size = TRY(checked_size(theirs, our_size, name));
  std::memset(theirs, 0, size);
  std::memcpy(theirs, ours, our_size);
  *static_cast<size_t*>(theirs) = size;
  return {};
}

}  // namespace tosac::api

const char* tosac_last_error() { return tosac::api::last_error; }

const char* tosac_version() { return TOSAC_VERSION; }

tosac_status tosac_set_limits(const char* settings) {
  return tosac::api::guarded([&]() -> tosac::Result<> {
    TRY(tosac::api::require(settings, "settings"));
    return tosac::set_limits(settings);
  });
}
