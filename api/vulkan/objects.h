#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "api/boundary.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/core/storage.h"
#include "runtime/core/variables.h"
#include "runtime/sequence/sequence.h"
#include "tosac/vulkan.h"

// What the handles of tosac/vulkan.h share. Members are destroyed from last to first, so each comes
// after those that it borrows from.
namespace tosac::api {

struct BorrowedDevice {
  explicit BorrowedDevice(const char* cache_dir) : cache(cache_dir != nullptr ? cache_dir : "") {}

  runtime::DiskCache cache;
  std::unique_ptr<runtime::MemorySource> memory_source;
  std::unique_ptr<runtime::Context> context;
};

struct PortNeeds {
  std::string label;  // "input 0 ('x', int8[2,3])"
  tosac_port_needs needs;
};

enum class Upload { Waiting, Recorded, Finished };

struct CompiledModel {
  std::shared_ptr<const BorrowedDevice> device;
  std::unique_ptr<runtime::ModelProgram> program;
  bool shaders_have_moved = false;  // Their positions in `program` are not those in the model.
  std::vector<PortNeeds> inputs;
  std::vector<PortNeeds> outputs;
  runtime::ConstantBuffers initial_values;
  std::vector<runtime::VariablePorts> variables;
  std::atomic<Upload> upload = Upload::Waiting;

  [[nodiscard]] const runtime::Context& context() const { return *device->context; }
  // Fails unless the upload has been recorded.
  [[nodiscard]] Result<> require_upload() const;
};

struct SessionState {
  std::shared_ptr<const CompiledModel> model;
  std::unique_ptr<runtime::ModelSession> session;
  runtime::Variables variables;
  std::atomic<bool> has_values = false;  // Whether a reset has been recorded, if one is needed.
};

// For a structure that has not grown since it was first released.
template <typename Structure>
Result<Structure> read_structure(const Structure* theirs, std::string_view name) {
  Structure ours = {};
  TRY(read_sized(theirs, &ours, sizeof ours, sizeof ours, name));
  return ours;
}

}  // namespace tosac::api

struct tosac_context {
  std::shared_ptr<const tosac::api::BorrowedDevice> device;
};

struct tosac_program {
  std::shared_ptr<tosac::api::CompiledModel> model;
};

struct tosac_session {
  std::shared_ptr<tosac::api::SessionState> state;
};
