/* Runs a model once on this program's own Vulkan device: embedded MODEL INPUT.raw OUTPUT.raw */
#include <stdio.h>
#include <stdlib.h>
#include <tosac/vulkan.h>

static void expect(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "%s\nlast error: %s\n", condition, tosac_last_error());
  exit(1);
}

/* Both libraries return 0 for success. */
#define OK(call) expect((call) == 0, #call)

typedef struct {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  tosac_context* context;
} Gpu;

static Gpu open_gpu(void) {
  Gpu gpu = {0};
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                              .pApplicationInfo = &application};
  uint32_t count = 1;
  OK(vkCreateInstance(&instance_info, NULL, &gpu.instance));
  vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical_device);

  const tosac_adapter adapter = {sizeof adapter, vkGetInstanceProcAddr, gpu.instance,
                                 VK_API_VERSION_1_1, gpu.physical_device};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo device_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                          .queueCreateInfoCount = 1,
                                          .pQueueCreateInfos = &queue};
  OK(vkCreateDevice(gpu.physical_device, &device_info, NULL, &gpu.device));
  const tosac_context_options options = {sizeof options, gpu.device, &device_info};
  OK(tosac_context_create(&adapter, &options, &gpu.context));
  return gpu;
}

static uint32_t host_memory_type(const Gpu* gpu, uint32_t allowed) {
  const VkMemoryPropertyFlags wanted =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &memory);
  uint32_t i = 0;
  while (i < memory.memoryTypeCount &&
         !((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & wanted) == wanted)) {
    ++i;
  }
  expect(i < memory.memoryTypeCount, "a port may be in host memory");
  return i;
}

static tosac_buffer mapped_buffer(const Gpu* gpu, const tosac_port_needs* needs, void** data) {
  tosac_buffer port = {sizeof port, .size_bytes = needs->size_bytes, .usage = needs->usage};
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = port.size_bytes, .usage = port.usage};
  VkMemoryRequirements required;
  OK(vkCreateBuffer(gpu->device, &info, NULL, &port.buffer));
  vkGetBufferMemoryRequirements(gpu->device, port.buffer, &required);
  const VkMemoryAllocateInfo allocation = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = required.size,
      .memoryTypeIndex = host_memory_type(gpu, required.memoryTypeBits & needs->memory_type_bits)};
  OK(vkAllocateMemory(gpu->device, &allocation, NULL, &port.memory));
  OK(vkBindBufferMemory(gpu->device, port.buffer, port.memory, 0));
  OK(vkMapMemory(gpu->device, port.memory, 0, VK_WHOLE_SIZE, 0, data));
  return port;
}

static void execute(const Gpu* gpu, const tosac_program* program, const tosac_bindings* bindings,
                    const tosac_port_needs* output) {
  const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  VkCommandBufferAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandBufferCount = 1};
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, output->access,
                                   VK_ACCESS_HOST_READ_BIT};
  VkCommandBuffer commands = NULL;
  OK(vkCreateCommandPool(gpu->device, &pool, NULL, &allocation.commandPool));
  OK(vkAllocateCommandBuffers(gpu->device, &allocation, &commands));
  OK(vkBeginCommandBuffer(commands, &begin));
  OK(tosac_program_record_upload(program, commands));
  OK(tosac_bindings_record(bindings, commands));
  vkCmdPipelineBarrier(commands, output->stages, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                       NULL, 0, NULL);
  OK(vkEndCommandBuffer(commands));

  const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
  VkQueue queue = NULL;
  vkGetDeviceQueue(gpu->device, 0, 0, &queue);
  OK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  OK(vkQueueWaitIdle(queue));
}

int main(int argc, char** argv) {
  expect(argc == 4, "usage: embedded MODEL INPUT.raw OUTPUT.raw");
  const Gpu gpu = open_gpu();
  tosac_model* model = NULL;
  tosac_program* program = NULL;
  tosac_session* session = NULL;
  tosac_port output_port = {sizeof output_port};
  tosac_port_needs input_needs = {sizeof input_needs};
  tosac_port_needs output_needs = {sizeof output_needs};
  OK(tosac_model_load_file(argv[1], &model));
  OK(tosac_model_output(model, 0, &output_port));
  OK(tosac_program_create(gpu.context, model, &program));
  OK(tosac_session_create(program, &session));
  OK(tosac_program_input(program, 0, &input_needs));
  OK(tosac_program_output(program, 0, &output_needs));

  void* input_data = NULL;
  void* output_data = NULL;
  tosac_bindings* bindings = NULL;
  const tosac_buffer input = mapped_buffer(&gpu, &input_needs, &input_data);
  const tosac_buffer output = mapped_buffer(&gpu, &output_needs, &output_data);
  OK(tosac_bindings_create(session, &input, 1, &output, 1, &bindings));

  FILE* file = fopen(argv[2], "rb");
  expect(file && fread(input_data, 1, input.size_bytes, file) > 0, argv[2]);
  fclose(file);
  execute(&gpu, program, bindings, &output_needs);
  file = fopen(argv[3], "wb");
  expect(file && fwrite(output_data, output_port.size_bytes, 1, file) == 1, argv[3]);
  return fclose(file);
}
