#include "passes.h"

#include <span>

#include "model.h"

namespace engine {
namespace {

constexpr uint32_t kSceneVertex[] = {
#include "scene.vert.inc"
};
constexpr uint32_t kSceneFragment[] = {
#include "scene.frag.inc"
};
constexpr uint32_t kPack[] = {
#include "pack.comp.inc"
};
constexpr uint32_t kUnpack[] = {
#include "unpack.comp.inc"
};

constexpr uint32_t kSceneTriangles = 25;
constexpr uint32_t kWorkgroupSize = 64;
constexpr VkPushConstantRange kPushed = {VK_SHADER_STAGE_ALL, 0, 8};
constexpr VkDescriptorSetLayoutBinding kBindings[] = {
    {0, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT},
    {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT}};

VkRenderPass create_render_pass(VkDevice device, Cleanup& cleanup) {
  const VkAttachmentDescription attachment = {.format = kImageFormat,
                                              .samples = VK_SAMPLE_COUNT_1_BIT,
                                              .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                              .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                              .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                              .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
  const VkAttachmentReference colour = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
  const VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
  const VkSubpassDependency then_compute = {
      .dstSubpass = VK_SUBPASS_EXTERNAL,
      .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
      .dstStageMask = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
      .srcAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_SHADER_READ_BIT};
  return cleanup.make(device, vkCreateRenderPass, vkDestroyRenderPass,
                      {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                       .attachmentCount = 1,
                       .pAttachments = &attachment,
                       .subpassCount = 1,
                       .pSubpasses = &subpass,
                       .dependencyCount = 1,
                       .pDependencies = &then_compute});
}

VkPipelineShaderStageCreateInfo create_stage(VkDevice device, Cleanup& cleanup,
                                             VkShaderStageFlagBits stage,
                                             std::span<const uint32_t> spirv) {
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
          .stage = stage,
          .module = cleanup.make(device, vkCreateShaderModule, vkDestroyShaderModule,
                                 {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                  .codeSize = spirv.size_bytes(),
                                  .pCode = spirv.data()}),
          .pName = "main"};
}

VkPipeline create_scene(VkDevice device, Cleanup& cleanup, VkPipelineLayout layout,
                        VkRenderPass render_pass) {
  const VkPipelineShaderStageCreateInfo stages[] = {
      create_stage(device, cleanup, VK_SHADER_STAGE_VERTEX_BIT, kSceneVertex),
      create_stage(device, cleanup, VK_SHADER_STAGE_FRAGMENT_BIT, kSceneFragment)};
  const VkPipelineVertexInputStateCreateInfo vertices = {
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  const VkPipelineInputAssemblyStateCreateInfo assembly = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkPipelineViewportStateCreateInfo viewport = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
      .viewportCount = 1,
      .scissorCount = 1};
  const VkPipelineRasterizationStateCreateInfo raster = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineColorBlendAttachmentState opaque = {.colorWriteMask = 0xF};
  const VkPipelineColorBlendStateCreateInfo blend = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = 1,
      .pAttachments = &opaque};
  const VkDynamicState states[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
  const VkPipelineDynamicStateCreateInfo dynamic = {
      VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0, 2, states};
  const VkGraphicsPipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
      .stageCount = 2,
      .pStages = stages,
      .pVertexInputState = &vertices,
      .pInputAssemblyState = &assembly,
      .pViewportState = &viewport,
      .pRasterizationState = &raster,
      .pMultisampleState = &samples,
      .pColorBlendState = &blend,
      .pDynamicState = &dynamic,
      .layout = layout,
      .renderPass = render_pass};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "create a graphics pipeline");
  cleanup.add([=] { vkDestroyPipeline(device, pipeline, nullptr); });
  return pipeline;
}

VkPipeline create_compute(VkDevice device, Cleanup& cleanup, VkPipelineLayout layout,
                          std::span<const uint32_t> spirv) {
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = create_stage(device, cleanup, VK_SHADER_STAGE_COMPUTE_BIT, spirv),
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
        "create a compute pipeline");
  cleanup.add([=] { vkDestroyPipeline(device, pipeline, nullptr); });
  return pipeline;
}

void record_per_pixel(VkCommandBuffer commands, VkPipeline pipeline, VkPipelineLayout layout,
                      VkDescriptorSet set, const Quantisation& quantisation, VkExtent2D size) {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
  vkCmdPushConstants(commands, layout, kPushed.stageFlags, 0, kPushed.size, &quantisation);
  vkCmdDispatch(commands, (size.width + kWorkgroupSize - 1) / kWorkgroupSize, size.height, 1);
}

}  // namespace

Passes::Passes(const Gpu& gpu)
    : device_(gpu.device),
      render_pass_(create_render_pass(device_, cleanup_)),
      set_layout_(cleanup_.make(
          device_, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
          {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 2, kBindings})),
      layout_(cleanup_.make(device_, vkCreatePipelineLayout, vkDestroyPipelineLayout,
                            {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1,
                             &set_layout_, 1, &kPushed})),
      scene_(create_scene(device_, cleanup_, layout_, render_pass_)),
      pack_(create_compute(device_, cleanup_, layout_, kPack)),
      unpack_(create_compute(device_, cleanup_, layout_, kUnpack)) {}

VkFramebuffer Passes::create_framebuffer(Cleanup& cleanup, const Image& target) const {
  return cleanup.make(device_, vkCreateFramebuffer, vkDestroyFramebuffer,
                      {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                       .renderPass = render_pass_,
                       .attachmentCount = 1,
                       .pAttachments = &target.view,
                       .width = target.size.width,
                       .height = target.size.height,
                       .layers = 1});
}

VkDescriptorSet Passes::create_set(Cleanup& cleanup, const Image& image, VkBuffer tensor) const {
  const VkDescriptorPoolSize sizes[] = {{kBindings[0].descriptorType, 1},
                                        {kBindings[1].descriptorType, 1}};
  VkDescriptorPool pool =
      cleanup.make(device_, vkCreateDescriptorPool, vkDestroyDescriptorPool,
                   {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 2, sizes});
  const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                            pool, 1, &set_layout_};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(device_, &info, &set), "allocate a descriptor set");
  const VkDescriptorImageInfo image_info = {VK_NULL_HANDLE, image.view, VK_IMAGE_LAYOUT_GENERAL};
  const VkDescriptorBufferInfo buffer_info = {tensor, 0, VK_WHOLE_SIZE};
  for (const VkDescriptorSetLayoutBinding& binding : kBindings) {
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = set,
                                        .dstBinding = binding.binding,
                                        .descriptorCount = 1,
                                        .descriptorType = binding.descriptorType,
                                        .pImageInfo = &image_info,
                                        .pBufferInfo = &buffer_info};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
  }
  return set;
}

void Passes::record_scene(VkCommandBuffer commands, VkFramebuffer target, VkExtent2D size,
                          float time) const {
  const VkRect2D area = {{0, 0}, size};
  const VkViewport viewport = {
      0, 0, static_cast<float>(size.width), static_cast<float>(size.height), 0, 1};
  const float pushed[] = {time, viewport.width / viewport.height};
  const VkRenderPassBeginInfo begin = {VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr,
                                       render_pass_, target, area};
  vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, scene_);
  vkCmdSetViewport(commands, 0, 1, &viewport);
  vkCmdSetScissor(commands, 0, 1, &area);
  vkCmdPushConstants(commands, layout_, kPushed.stageFlags, 0, kPushed.size, pushed);
  vkCmdDraw(commands, 3, kSceneTriangles, 0, 0);
  vkCmdEndRenderPass(commands);
}

void Passes::record_pack(VkCommandBuffer commands, VkDescriptorSet set, const Image& frame) const {
  record_per_pixel(commands, pack_, layout_, set, kInputQuantisation, frame.size);
}

void Passes::record_unpack(VkCommandBuffer commands, VkDescriptorSet set,
                           const Image& picture) const {
  const VkImageMemoryBarrier discard = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .dstAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .image = picture.handle,
                                        .subresourceRange = kWholeImage};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                       &discard);
  record_per_pixel(commands, unpack_, layout_, set, kOutputQuantisation, picture.size);
}

}  // namespace engine
