/* What the manual's fragments of C take from the program around them. */
#pragma once

#include <stdio.h>
#include <tosac/vulkan.h>

#define FRAMES_IN_FLIGHT 3
#define COMPUTE_SHADER VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define SHADER_READ VK_ACCESS_SHADER_READ_BIT
#define SHADER_WRITE VK_ACCESS_SHADER_WRITE_BIT

extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern uint32_t queue_family;
extern VkDeviceCreateInfo create_info;
extern VkDevice device;
extern VkCommandBuffer commands;
extern int frame;
extern float values[2];

extern tosac_features* features;
extern tosac_context* context;
extern tosac_model *model, *sized, *supplied;
extern tosac_shape shape;
extern tosac_program* program;
extern tosac_session* session;
extern tosac_port_needs in, out;
extern tosac_bindings* bindings[FRAMES_IN_FLIGHT];

tosac_buffer create_buffer(const tosac_port_needs* needs);
void barrier(VkCommandBuffer buffer, VkPipelineStageFlags from_stages, VkAccessFlags from_access,
             VkPipelineStageFlags to_stages, VkAccessFlags to_access);
