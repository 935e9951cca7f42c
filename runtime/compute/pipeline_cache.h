#pragma once

#include <optional>
#include <span>
#include <string>

#include "runtime/cache/disk_cache.h"
#include "runtime/core/context.h"

namespace tosac::runtime {

// The driver's own code for a set of shaders, kept on disk unless an engine lent its own cache.
class PipelineCache {
 public:
  PipelineCache(const Context& context, const DiskCache& disk,
                std::span<const std::string> shaders);

  // It may be null.
  [[nodiscard]] VkPipelineCache handle() const {
    return context_.pipeline_cache != VK_NULL_HANDLE ? context_.pipeline_cache : cache_.get();
  }
  void save_if_changed() const;

 private:
  const Context& context_;
  const DiskCache& disk_;
  std::string key_;
  SharedBytes loaded_;
  Owned<VkPipelineCache> cache_;
};

}  // namespace tosac::runtime
