#pragma once

#include <vector>

#include "base/result.h"
#include "runtime/core/buffer.h"
#include "runtime/core/pipeline_parts.h"
#include "vgf/container.h"

// The objects of VK_ARM_tensors and VK_ARM_data_graph, made from a VGF's descriptions.
namespace tosac::runtime {

Result<VkMemoryRequirements> tensor_needs(const Context& context, const vgf::Resource& resource);

struct BoundTensor {
  Owned<VkTensorARM> tensor;
  Owned<VkTensorViewARM> view;
};

// A linear tensor in the memory under `place`, so that buffer commands reach the same bytes.
Result<BoundTensor> bind_tensor(const Context& context, const vgf::Resource& resource,
                                const BufferView& place);

struct GraphPipeline {
  Layout layout;
  Owned<VkShaderModule> module;
  Owned<VkPipeline> pipeline;
};

// `spirv` is from checked_module(). `container` must outlive the pipeline.
Result<GraphPipeline> create_graph_pipeline(const Context& context, const vgf::Container& container,
                                            const vgf::Segment& segment,
                                            std::span<const uint32_t> spirv);

struct GraphSession {
  std::vector<Allocation> memory;
  Owned<VkDataGraphPipelineSessionARM> session;
  int64_t memory_bytes = 0;
};

Result<GraphSession> create_graph_session(const Context& context, VkPipeline pipeline);

}  // namespace tosac::runtime
