/* Calls every function of this release's headers. It runs in a copy of stored/. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tosac/vulkan.h>

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, tosac_last_error());
  exit(1);
}

#define EXPECT(condition) expect((condition) != 0, #condition, __LINE__)
/* Both libraries return 0 for success. */
#define OK(call) EXPECT((call) == 0)

enum { kImageBytes = 6 * 6 * 16, kPooledBytes = 3 * 3 * 16, kNpyHeaderBytes = 128 };

typedef struct {
  char data[1 << 15];
  size_t size;
} File;

static File read_from(const char* path, long offset) {
  File file = {{0}};
  FILE* stream = fopen(path, "rb");
  EXPECT(stream && fseek(stream, offset, SEEK_SET) == 0);
  file.size = fread(file.data, 1, sizeof file.data, stream);
  EXPECT(feof(stream) && fclose(stream) == 0);
  return file;
}

static int holds(const char* npy, const void* data, size_t size) {
  const File file = read_from(npy, kNpyHeaderBytes);
  return file.size == size && memcmp(file.data, data, size) == 0;
}

static tosac_model* load(const char* path) {
  tosac_model* model = NULL;
  OK(tosac_model_load_file(path, &model));
  return model;
}

/* Destroys the blob. */
static void save(tosac_blob* blob, const char* path) {
  const void* data = NULL;
  size_t size = 0;
  OK(tosac_blob_bytes(blob, &data, &size));
  FILE* stream = fopen(path, "wb");
  EXPECT(stream && fwrite(data, size, 1, stream) == 1 && fclose(stream) == 0);
  tosac_blob_destroy(blob);
}

/* Host memory */

static void check_ports(void) {
  static const tosac_dtype dtypes[] = {TOSAC_DTYPE_BOOL,    TOSAC_DTYPE_INT4,   TOSAC_DTYPE_INT8,
                                       TOSAC_DTYPE_INT16,   TOSAC_DTYPE_INT32,  TOSAC_DTYPE_INT48,
                                       TOSAC_DTYPE_FP16,    TOSAC_DTYPE_FP32,   TOSAC_DTYPE_BF16,
                                       TOSAC_DTYPE_FP8E4M3, TOSAC_DTYPE_FP8E5M2};
  static const size_t element_bytes[] = {1, 1, 1, 2, 4, 8, 2, 4, 2, 1, 1};
  tosac_model* model = load("types.tosa");
  size_t inputs = 0;
  size_t outputs = 0;
  OK(tosac_model_port_counts(model, &inputs, &outputs));
  EXPECT(inputs == 11 && outputs == 11);
  /* The library must not write past a structure as it was. */
  struct {
    tosac_port port;
    size_t after;
  } guarded = {{sizeof guarded.port}, 7};
  const tosac_port* port = &guarded.port;
  for (size_t i = 0; i < 11; ++i) {
    OK(tosac_model_input(model, i, &guarded.port));
    EXPECT(port->dtype == dtypes[i] && port->size_bytes == 6 * element_bytes[i]);
  }
  OK(tosac_model_output(model, 0, &guarded.port));
  EXPECT(strcmp(port->name, "same_bool") == 0 && port->rank == 2 && port->shape[1] == 3);
  EXPECT(guarded.after == 7);
  const char* warning = "";
  OK(tosac_model_warning(model, 0, &warning));
  EXPECT(warning == NULL);
  tosac_model_destroy(model);

  model = load("unsigned.mlir");
  OK(tosac_model_input(model, 0, &guarded.port));
  EXPECT(port->dtype == TOSAC_DTYPE_UINT8);
  OK(tosac_model_output(model, 0, &guarded.port));
  EXPECT(port->dtype == TOSAC_DTYPE_UINT16);
  tosac_model_destroy(model);
}

/* Destroys the model. */
static void check_network(tosac_model* model, tosac_backend backend) {
  const tosac_runner_options options = {sizeof options, backend, "0", "new cache"};
  tosac_runner* runner = NULL;
  OK(tosac_runner_create(model, &options, &runner));
  tosac_model_destroy(model);
  const File image = read_from("network/input_0.npy", kNpyHeaderBytes);
  char features[kImageBytes];
  char pooled[kPooledBytes];
  const tosac_input input = {image.data, image.size};
  const tosac_output outputs[] = {{features, sizeof features}, {pooled, sizeof pooled}};
  OK(tosac_runner_run(runner, &input, 1, outputs, 2));
  EXPECT(holds("network/output_0.npy", features, sizeof features));
  EXPECT(holds("network/output_1.npy", pooled, sizeof pooled));
  tosac_runner_info info = {sizeof info};
  OK(tosac_runner_get_info(runner, &info));
  EXPECT(info.backend == backend && info.device_name[0] != 0 && info.last_run_ms > 0);
  tosac_runner_destroy(runner);
}

static void check_conversions(void) {
  const File file = read_from("dynamic.tosa", 0);
  const int64_t dimensions[] = {1, 6, 6, 16};
  const tosac_shape shape = {4, dimensions};
  tosac_model* dynamic = NULL;
  tosac_model* model = NULL;
  OK(tosac_model_load_memory(file.data, file.size, &dynamic));
  OK(tosac_model_with_input_shapes(dynamic, &shape, 1, &model));
  tosac_model_destroy(dynamic);

  const tosac_format formats[] = {TOSAC_FORMAT_VGF, TOSAC_FORMAT_TOSA, TOSAC_FORMAT_JSON,
                                  TOSAC_FORMAT_MLIR};
  const char* const paths[] = {"new.vgf", "new.tosa", "new.json", "new.mlir"};
  tosac_blob* blob = NULL;
  for (int i = 0; i < 4; ++i) {
    OK(tosac_model_convert(model, formats[i], &blob));
    save(blob, paths[i]);
    check_network(load(paths[i]), TOSAC_BACKEND_REFERENCE);
  }
  OK(tosac_model_to_vgf(model, &blob));
  save(blob, "new.vgf");
  check_network(load("new.vgf"), TOSAC_BACKEND_COMPUTE);

  const char* const configs[] = {"Arm/vela.ini", "board.ini"};
  int64_t cache_bytes = 65536;
  tosac_ethos_u_options npu = {sizeof npu, "ethos-u65-256", configs,      2,
                               "Board",    "Small",         &cache_bytes, TOSAC_GOAL_SIZE};
  OK(tosac_model_to_ethos_u(model, &npu, TOSAC_FORMAT_NPZ, &blob));
  save(blob, "new.npz");
  npu.optimise = TOSAC_GOAL_PERFORMANCE;
  OK(tosac_model_to_ethos_u(model, &npu, TOSAC_FORMAT_BIN, &blob));
  save(blob, "new.bin");
  cache_bytes = -1;
  EXPECT(tosac_model_to_ethos_u(model, &npu, TOSAC_FORMAT_BIN, &blob) == TOSAC_ERROR_USAGE);
  tosac_model_destroy(model);
}

static void check_validation(void) {
  tosac_model* model = load("network.tosa");
  tosac_model* other = load("other.vgf");
  const File image = read_from("network/input_0.npy", kNpyHeaderBytes);
  const tosac_input input = {image.data, image.size};
  const tosac_runner_options runner = {sizeof runner, TOSAC_BACKEND_REFERENCE};
  double tolerance = 0.5;
  tosac_validation_options options = {sizeof options, other, &runner, &input, 1, 0, &tolerance};
  tosac_validation* validation = NULL;
  tosac_validation_info info = {sizeof info};
  tosac_comparison output = {sizeof output};
  OK(tosac_model_validate(model, &options, &validation));
  OK(tosac_validation_get_info(validation, &info));
  EXPECT(!info.passed && info.backend == TOSAC_BACKEND_REFERENCE && info.output_count == 2);
  EXPECT(info.device_name[0] && strstr(info.culprit, "CONV2D") && info.explanation[0]);
  EXPECT(info.custom_shader_count == 0);
  OK(tosac_validation_output(validation, 1, &output));
  EXPECT(strcmp(output.name, "pooled") == 0 && output.summary[0] && !output.constant);
  EXPECT(!output.passed && !output.bit_exact && output.mismatches == 9 && output.max_error >= 1);
  tosac_validation_destroy(validation);

  options = (tosac_validation_options){sizeof options, NULL, &runner, NULL, 0, 7, &tolerance};
  OK(tosac_model_validate(model, &options, &validation));
  OK(tosac_validation_get_info(validation, &info));
  OK(tosac_validation_output(validation, 0, &output));
  EXPECT(info.passed && !info.culprit && output.passed && output.bit_exact);
  tosac_validation_destroy(validation);
  tolerance = 2;
  EXPECT(tosac_model_validate(model, &options, &validation) == TOSAC_ERROR_USAGE);
  tosac_model_destroy(other);
  tosac_model_destroy(model);
}

static void check_statuses(void) {
  EXPECT(TOSAC_OK == 0 && TOSAC_ERROR_OUT_OF_MEMORY == 5 && TOSAC_ERROR_INTERNAL == 7);
  tosac_model* model = NULL;
  EXPECT(tosac_model_load_file("absent", &model) == TOSAC_ERROR_MALFORMED && model == NULL);
  EXPECT(strstr(tosac_last_error(), "absent"));

  model = load("float.tosa");
  const tosac_ethos_u_options npu = {sizeof npu, "ethos-u55-128"};
  tosac_blob* blob = NULL;
  EXPECT(tosac_model_to_ethos_u(model, &npu, TOSAC_FORMAT_BIN, &blob) == TOSAC_ERROR_UNSUPPORTED);
  tosac_runner_options options = {sizeof options, TOSAC_BACKEND_DATA_GRAPH, "abacus"};
  tosac_runner* runner = NULL;
  EXPECT(tosac_runner_create(model, &options, &runner) == TOSAC_ERROR_DEVICE);
  tosac_model_destroy(model);

  model = load("variables.tosa");
  options = (tosac_runner_options){sizeof options, TOSAC_BACKEND_REFERENCE};
  int32_t overflowing[2] = {INT32_MAX, 0};
  const tosac_input input = {overflowing, sizeof overflowing};
  const tosac_output output = {overflowing, sizeof overflowing};
  OK(tosac_runner_create(model, &options, &runner));
  EXPECT(tosac_runner_run(runner, &input, 1, &output, 1) == TOSAC_ERROR_UNDEFINED);
  tosac_runner_destroy(runner);
  tosac_model_destroy(model);
}

/* An engine's device */

typedef struct {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  VkPipelineCache cache;
  tosac_context* context;
  int allocated;
  int freed;
} Gpu;

static VkResult allocate(void* user_data, const tosac_memory_request* request,
                         tosac_memory* memory) {
  Gpu* gpu = user_data;
  EXPECT(request->struct_size >= sizeof *request && memory->struct_size >= sizeof *memory);
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(gpu->physical_device, &types);
  const VkMemoryPropertyFlags wanted = request->required_flags;
  uint32_t i = 0;
  while (!(request->requirements.memoryTypeBits >> i & 1) ||
         (types.memoryTypes[i].propertyFlags & wanted) != wanted) {
    ++i;
    EXPECT(i < types.memoryTypeCount);
  }
  const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, NULL,
                                           request->allocate_flags};
  const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                     request->requirements.size, i};
  OK(vkAllocateMemory(gpu->device, &info, NULL, &memory->memory));
  if (wanted & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) {
    OK(vkMapMemory(gpu->device, memory->memory, 0, VK_WHOLE_SIZE, 0, &memory->mapped));
  }
  memory->offset_bytes = 0;
  memory->handle = gpu;
  ++gpu->allocated;
  return VK_SUCCESS;
}

static void release(void* user_data, const tosac_memory* memory) {
  Gpu* gpu = user_data;
  EXPECT(memory->handle == gpu);
  vkFreeMemory(gpu->device, memory->memory, NULL);
  ++gpu->freed;
}

static void open_gpu(Gpu* gpu) {
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                         .pApplicationInfo = &application};
  uint32_t count = 1;
  OK(vkCreateInstance(&instance, NULL, &gpu->instance));
  EXPECT(vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical_device) >= 0 && count);

  const tosac_adapter adapter = {sizeof adapter,     vkGetInstanceProcAddr, gpu->instance,
                                 VK_API_VERSION_1_1, gpu->physical_device,  0,
                                 TOSAC_BACKEND_AUTO};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
  const VkPipelineCacheCreateInfo cache = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  tosac_features* features = NULL;
  OK(tosac_features_request(&adapter, &device, &features));
  OK(vkCreateDevice(gpu->physical_device, &device, NULL, &gpu->device));
  OK(vkCreatePipelineCache(gpu->device, &cache, NULL, &gpu->cache));
  const tosac_context_options options = {sizeof options, gpu->device, &device, gpu->cache,
                                         "new cache",    allocate,    release, gpu};
  OK(tosac_context_create(&adapter, &options, &gpu->context));
  tosac_features_destroy(features);
  tosac_context_info info = {sizeof info};
  OK(tosac_context_get_info(gpu->context, &info));
  EXPECT(info.backend == TOSAC_BACKEND_COMPUTE || info.backend == TOSAC_BACKEND_DATA_GRAPH);
}

/* The tensor starts some way into its buffer. */
static int32_t* make_port(Gpu* gpu, const tosac_port_needs* needs, tosac_buffer* port,
                          tosac_memory* memory) {
  const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                   .size = needs->alignment_bytes + needs->size_bytes,
                                   .usage = needs->usage};
  tosac_memory_request request = {sizeof request};
  VkBuffer buffer = VK_NULL_HANDLE;
  OK(vkCreateBuffer(gpu->device, &info, NULL, &buffer));
  vkGetBufferMemoryRequirements(gpu->device, buffer, &request.requirements);
  request.requirements.memoryTypeBits &= needs->memory_type_bits;
  request.required_flags =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  OK(allocate(gpu, &request, memory));
  OK(vkBindBufferMemory(gpu->device, buffer, memory->memory, 0));
  *port = (tosac_buffer){
      sizeof *port,   buffer, needs->alignment_bytes, needs->size_bytes, needs->usage,
      memory->memory, 0};
  return (int32_t*)((char*)memory->mapped + port->offset_bytes);
}

static void execute(const Gpu* gpu, const tosac_program* program, const tosac_session* session,
                    const tosac_bindings* bindings, const tosac_port_needs* output) {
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
  OK(tosac_session_record_reset(session, commands));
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
  vkDestroyCommandPool(gpu->device, allocation.commandPool, NULL);
}

/* `terms` are the push constants of its shader, if it has one. Destroys the model. */
static void check_embedded(Gpu* gpu, tosac_model* model, const int32_t* terms, const char* given,
                           const char* expected) {
  tosac_program* program = NULL;
  tosac_session* session = NULL;
  tosac_bindings* bindings = NULL;
  tosac_port_needs needs[2] = {{sizeof *needs}, {sizeof *needs}};
  tosac_memory memories[2] = {{sizeof *memories}, {sizeof *memories}};
  tosac_buffer ports[2];
  OK(tosac_program_create(gpu->context, model, &program));
  tosac_model_destroy(model);
  OK(tosac_program_input(program, 0, &needs[0]));
  OK(tosac_program_output(program, 0, &needs[1]));
  OK(tosac_session_create(program, &session));
  if (terms) OK(tosac_session_set_push_constants(session, "0", terms, 2 * sizeof *terms));

  const File input = read_from(given, kNpyHeaderBytes);
  memcpy(make_port(gpu, &needs[0], &ports[0], &memories[0]), input.data, input.size);
  const int32_t* output = make_port(gpu, &needs[1], &ports[1], &memories[1]);
  OK(tosac_bindings_create(session, &ports[0], 1, &ports[1], 1, &bindings));
  execute(gpu, program, session, bindings, &needs[1]);
  OK(tosac_program_finish_upload(program));
  EXPECT(holds(expected, output, input.size));

  tosac_program_destroy(program);
  tosac_session_destroy(session);
  tosac_bindings_destroy(bindings);
  for (int i = 0; i < 2; ++i) {
    vkDestroyBuffer(gpu->device, ports[i].buffer, NULL);
    release(gpu, &memories[i]);
  }
}

static void check_embedding(void) {
  const File code = read_from("affine.comp", 0);
  const int32_t first_terms[] = {1, 1};
  const int32_t terms[] = {7, -2};
  tosac_model* empty = load("placeholder.vgf");
  tosac_model* coded = NULL;
  tosac_model* ready = NULL;
  OK(tosac_model_with_shader_code(empty, NULL, code.data, code.size, &coded));
  OK(tosac_model_with_push_constants(coded, "0", first_terms, sizeof first_terms, &ready));
  tosac_model_destroy(empty);
  tosac_model_destroy(coded);

  Gpu gpu = {0};
  open_gpu(&gpu);
  check_embedded(&gpu, ready, terms, "shader/input_0.npy", "shader/output_0.npy");
  check_embedded(&gpu, load("variables.tosa"), NULL, "variables/input_0.npy",
                 "variables/output_0.npy");
  tosac_context_destroy(gpu.context);
  /* Four were for the ports. */
  EXPECT(gpu.allocated > 4 && gpu.freed == gpu.allocated);
  vkDestroyPipelineCache(gpu.device, gpu.cache, NULL);
  vkDestroyDevice(gpu.device, NULL);
  vkDestroyInstance(gpu.instance, NULL);
}

int main(void) {
  EXPECT(strchr(tosac_version(), '.'));
  check_ports();
  check_conversions();
  check_validation();
  check_statuses();
  check_embedding();
  return 0;
}
