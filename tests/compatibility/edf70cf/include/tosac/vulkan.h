/* tosac inside an engine: on the engine's device, in its command buffers and with its buffers.
 * docs/embedding.md walks through it, and the conventions of tosac.h apply. Also:
 *
 * - Nothing here submits, waits or touches a queue, and tosac does not link to Vulkan.
 * - Vulkan handles and `user_data` are borrowed, and must outlive every object that was made with
 *   them, or from such an object.
 * - A `record` function only calls vkCmd functions, and allocates nothing unless it fails. Its
 *   command buffer is of the adapter's queue family, and outside a render pass. A failure records
 *   nothing. What is recorded may be submitted any number of times.
 * - Destroy an object only when the commands recorded through it have completed. Each keeps alive
 *   what it was made from, so the order is free.
 */
#ifndef TOSAC_VULKAN_H
#define TOSAC_VULKAN_H

#include <tosac/tosac.h>
#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Before there is a device */

/* Where tosac will run. Vulkan 1.1 and a compute queue are all that it requires. */
typedef struct tosac_adapter {
  size_t struct_size;
  PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* All calls to Vulkan come from this. */
  VkInstance instance;
  uint32_t api_version; /* VkApplicationInfo::apiVersion of the instance. */
  VkPhysicalDevice physical_device;
  uint32_t queue_family;
  tosac_backend backend; /* AUTO, or COMPUTE or DATA_GRAPH, which fail rather than fall back. */
} tosac_adapter;

/* Owns the structures and names that tosac added to a VkDeviceCreateInfo. */
typedef struct tosac_features tosac_features;

/* Adds to `create_info` the extensions and features that tosac can use and the adapter offers. Call
 * it when `create_info` is otherwise complete, or on an empty one to learn what they are.
 *
 * A feature is set in place if a structure of the pNext chain has a member for it, so those must be
 * writable. Otherwise its own structure is put in front. The extension list and pEnabledFeatures
 * are pointed at copies. Nothing is turned off or listed twice, and a failure changes nothing.
 * Destroy `features` after the last use of `create_info`. */
TOSAC_API tosac_status tosac_features_request(const tosac_adapter* adapter,
                                              VkDeviceCreateInfo* create_info,
                                              tosac_features** features);
TOSAC_API void tosac_features_destroy(tosac_features* features);

/* Contexts */

/* A borrowed device. Any number of threads may create contexts at once. */
typedef struct tosac_context tosac_context;

typedef struct tosac_memory_request {
  size_t struct_size;
  VkMemoryRequirements requirements; /* Already padded to bufferImageGranularity. */
  VkMemoryPropertyFlags required_flags;
  VkMemoryPropertyFlags preferred_flags;
  VkMemoryAllocateFlags allocate_flags; /* 0, or VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT. */
} tosac_memory_request;

typedef struct tosac_memory {
  size_t struct_size; /* Set by tosac. */
  VkDeviceMemory memory;
  VkDeviceSize offset_bytes;
  void* mapped; /* The byte at that offset, until it is freed. Only if HOST_VISIBLE was required. */
  void* handle; /* For the allocator's own use. */
} tosac_memory;

typedef struct tosac_context_options {
  size_t struct_size;
  VkDevice device;
  /* What the device was created from, read during the call: tosac uses only what it enables. Null
   * means that nothing is enabled. */
  const VkDeviceCreateInfo* created_with;
  VkPipelineCache pipeline_cache; /* May be null. It must not be EXTERNALLY_SYNCHRONIZED. */
  const char* cache_dir;          /* As in tosac_runner_options. */
  /* Both or neither. With them tosac never calls vkAllocateMemory or vkMapMemory. They are called
   * on the thread that creates or destroys an object, so perhaps on several at once. */
  VkResult (*allocate_memory)(void* user_data, const tosac_memory_request* request,
                              tosac_memory* memory);
  void (*free_memory)(void* user_data, const tosac_memory* memory);
  void* user_data;
} tosac_context_options;

typedef struct tosac_context_info {
  size_t struct_size;
  tosac_backend backend; /* Never AUTO. */
} tosac_context_info;

TOSAC_API tosac_status tosac_context_create(const tosac_adapter* adapter,
                                            const tosac_context_options* options,
                                            tosac_context** context);
TOSAC_API void tosac_context_destroy(tosac_context* context);
TOSAC_API tosac_status tosac_context_get_info(const tosac_context* context,
                                              tosac_context_info* info);

/* Programs */

/* A model compiled for one size of input: its pipelines and its weights. */
typedef struct tosac_program tosac_program;

/* What the buffer of an input or output must be like. */
typedef struct tosac_port_needs {
  size_t struct_size;
  VkDeviceSize size_bytes; /* The tensor's, padded. An output's padding may be overwritten. */
  VkDeviceSize alignment_bytes;
  VkBufferUsageFlags usage;
  uint32_t memory_type_bits;
  /* How an execution touches it. Put these on tosac's side of the barriers before and after. */
  VkPipelineStageFlags stages;
  VkAccessFlags access;
} tosac_port_needs;

/* Compiles shaders, on several threads and for up to seconds, so call it off the render thread. The
 * model must have no unknown dimension: see tosac_model_with_input_shapes(). */
TOSAC_API tosac_status tosac_program_create(const tosac_context* context, const tosac_model* model,
                                            tosac_program** program);
TOSAC_API void tosac_program_destroy(tosac_program* program);

/* Ports are numbered as in the model. */
TOSAC_API tosac_status tosac_program_input(const tosac_program* program, size_t index,
                                           tosac_port_needs* needs);
TOSAC_API tosac_status tosac_program_output(const tosac_program* program, size_t index,
                                            tosac_port_needs* needs);

/* Records the copy of the weights to the device, and the barrier after it. Record and submit it
 * before the program's first reset or execution. One on another queue must wait for it. */
TOSAC_API tosac_status tosac_program_record_upload(const tosac_program* program,
                                                   VkCommandBuffer commands);
/* Optional, once the upload has completed: frees the host's copy of the weights, so the upload
 * cannot be repeated. Other threads may go on using the program's sessions. */
TOSAC_API tosac_status tosac_program_finish_upload(tosac_program* program);

/* Sessions */

/* Scratch memory, and the values of the model's variables. On one queue its executions run in the
 * order of submission, so all frames in flight can share it. */
typedef struct tosac_session tosac_session;

TOSAC_API tosac_status tosac_session_create(const tosac_program* program, tosac_session** session);
TOSAC_API void tosac_session_destroy(tosac_session* session);

/* Records setting each variable to its initial value, or to zeros. If the model has variables,
 * record and submit it before the session's first execution. If not, it records nothing. */
TOSAC_API tosac_status tosac_session_record_reset(const tosac_session* session,
                                                  VkCommandBuffer commands);

/* Gives a custom shader other push constants than its model did, in the executions that are
 * recorded from now on. `shader` is as for tosac_model_with_push_constants(). It allocates nothing,
 * and a failure changes nothing. No other thread may be recording with the session's bindings. */
TOSAC_API tosac_status tosac_session_set_push_constants(tosac_session* session, const char* shader,
                                                        const void* values, size_t size_bytes);

/* Bindings */

/* A session tied to one buffer for each port. Immutable: make one for each frame in flight. */
typedef struct tosac_bindings tosac_bindings;

/* A range of one of the engine's buffers, which must be bound to memory. */
typedef struct tosac_buffer {
  size_t struct_size;
  VkBuffer buffer;
  VkDeviceSize offset_bytes;
  VkDeviceSize size_bytes;  /* At least the port's, or VK_WHOLE_SIZE. */
  VkBufferUsageFlags usage; /* As the buffer was created. */
  /* As passed to vkBindBufferMemory. Only the data-graph back end needs them, to put a tensor on
   * the same bytes. On either back end, the sum of the two offsets must be aligned too. */
  VkDeviceMemory memory;
  VkDeviceSize memory_offset_bytes;
} tosac_buffer;

/* An output may not overlap another port. An empty list may be null. */
TOSAC_API tosac_status tosac_bindings_create(const tosac_session* session,
                                             const tosac_buffer* inputs, size_t input_count,
                                             const tosac_buffer* outputs, size_t output_count,
                                             tosac_bindings** bindings);
TOSAC_API void tosac_bindings_destroy(tosac_bindings* bindings);

/* Records one execution, with the barriers inside it and against the session's previous one. It
 * replaces the bound compute and data-graph pipelines, their descriptor sets, and the push
 * constants. */
TOSAC_API tosac_status tosac_bindings_record(const tosac_bindings* bindings,
                                             VkCommandBuffer commands);

#ifdef __cplusplus
}
#endif

#endif
