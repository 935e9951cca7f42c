#include "runtime/compute/pipeline_cache.h"

namespace tosac::runtime {

PipelineCache::PipelineCache(const Context& context, const DiskCache& disk,
                             std::span<const std::string> shaders)
    : context_(context), disk_(disk) {
  if (!disk.enabled() || context.pipeline_cache != VK_NULL_HANDLE) return;
  // Fingerprints will do, because the driver looks each shader up for itself.
  key_ = fmt::format("pipelines\n{}\n", context.driver_identity);
  for (const std::string& shader : shaders) key_ += fingerprint(shader);
  // Copied, for its alignment.
  loaded_ = SharedBytes::copy_of(disk.get(key_).value_or(SharedBytes()).view());
  Result<Owned<VkPipelineCache>> cache =
      context.make(context.vk.vkCreatePipelineCache, context.vk.vkDestroyPipelineCache,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                    .initialDataSize = loaded_.size(),
                    .pInitialData = loaded_.data()},
                   "create a pipeline cache");
  if (cache) cache_ = *std::move(cache);
}

void PipelineCache::save_if_changed() const {
  const auto get_data = [&](size_t& size, void* data) {
    return context_.vk.vkGetPipelineCacheData(context_.device, handle(), &size, data) == VK_SUCCESS;
  };
  // Sizes are compared, as a driver may give the same contents in another order.
  size_t size = 0;
  if (cache_.get() == VK_NULL_HANDLE || !get_data(size, nullptr) || size == loaded_.size()) return;
  std::vector<uint8_t> data(size);
  if (get_data(size, data.data())) disk_.put(key_, Bytes(data).first(size));
}

}  // namespace tosac::runtime
