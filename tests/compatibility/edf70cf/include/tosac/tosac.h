/* tosac: converts TOSA models to VGF and runs them on Vulkan, or compiles them for Ethos-U.
 *
 * - A function that can fail returns a status, and tosac_last_error() then says why. On failure a
 *   returned handle is null.
 * - A pointer must not be null unless its comment says so. Null is TOSAC_ERROR_USAGE.
 * - Set a structure's `struct_size` to its size and leave unwanted members zero. Structures only
 *   ever grow at the end, so a program keeps working with a later library.
 * - Strings are UTF-8. Tensors are dense, row-major and little-endian.
 * - Any number of threads may use an object through a const pointer at once. Otherwise an object
 *   is for one thread at a time. No object needs another to stay alive.
 * - The destroy functions accept null.
 */
#ifndef TOSAC_TOSAC_H
#define TOSAC_TOSAC_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define TOSAC_API __attribute__((visibility("default")))
#else
#define TOSAC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Enumerations are 32-bit integers, so that a value from a later version is still legal. */

typedef int32_t tosac_status;
enum {
  TOSAC_OK = 0,
  TOSAC_ERROR_USAGE = 1,       /* The arguments make no sense. */
  TOSAC_ERROR_MALFORMED = 2,   /* A model or tensor is missing, unreadable or invalid. */
  TOSAC_ERROR_UNDEFINED = 3,   /* TOSA defines no result for this data. */
  TOSAC_ERROR_UNSUPPORTED = 4, /* Valid, but the back end cannot run it, or it is past a limit. */
  TOSAC_ERROR_OUT_OF_MEMORY = 5,
  TOSAC_ERROR_DEVICE = 6,  /* No driver, no such device, or the device failed. */
  TOSAC_ERROR_INTERNAL = 7 /* A fault in tosac. */
};

/* Why this thread's last failed call failed. Good until its next failure. Never null. */
TOSAC_API const char* tosac_last_error(void);

/* Such as "0.1.0". */
TOSAC_API const char* tosac_version(void);

/* Changes limits for the whole process, as the commands' --limit does, with `settings` such as
 * "memory-bytes=16G,operators=2M". Any thread may call it. A failure changes nothing. */
TOSAC_API tosac_status tosac_set_limits(const char* settings);

/* Models */

typedef int32_t tosac_dtype;
enum {
  TOSAC_DTYPE_BOOL = 1, /* One byte, 0 or 1. */
  TOSAC_DTYPE_INT4 = 2, /* Sign-extended to one byte. */
  TOSAC_DTYPE_INT8 = 3,
  TOSAC_DTYPE_INT16 = 4,
  TOSAC_DTYPE_INT32 = 5,
  TOSAC_DTYPE_INT48 = 6, /* Sign-extended to eight bytes. */
  TOSAC_DTYPE_FP16 = 7,
  TOSAC_DTYPE_BF16 = 8,
  TOSAC_DTYPE_FP32 = 9,
  TOSAC_DTYPE_FP8E4M3 = 10,
  TOSAC_DTYPE_FP8E5M2 = 11,
  TOSAC_DTYPE_UINT8 = 12, /* An int8 or int16 port that the model treats as unsigned. */
  TOSAC_DTYPE_UINT16 = 13
};

/* An immutable, verified model. */
typedef struct tosac_model tosac_model;

/* An input or output. Its pointers are good for as long as the model. */
typedef struct tosac_port {
  size_t struct_size;
  const char* name;
  tosac_dtype dtype;
  size_t rank;
  const int64_t* shape; /* -1 for an unknown dimension. */
  size_t size_bytes;    /* 0 while a dimension is unknown. */
} tosac_port;

typedef struct tosac_shape {
  size_t rank;
  const int64_t* dimensions; /* May be null if the rank is 0. */
} tosac_shape;

/* A VGF, or TOSA as a flatbuffer, JSON or MLIR text, known by content. The bytes are copied. */
TOSAC_API tosac_status tosac_model_load_file(const char* path, tosac_model** model);
TOSAC_API tosac_status tosac_model_load_memory(const void* data, size_t size_bytes,
                                               tosac_model** model);
TOSAC_API void tosac_model_destroy(tosac_model* model);

/* What was doubtful about the file, good for as long as the model. Null past the last. */
TOSAC_API tosac_status tosac_model_warning(const tosac_model* model, size_t index,
                                           const char** text);

TOSAC_API tosac_status tosac_model_port_counts(const tosac_model* model, size_t* inputs,
                                               size_t* outputs);
TOSAC_API tosac_status tosac_model_input(const tosac_model* model, size_t index, tosac_port* port);
TOSAC_API tosac_status tosac_model_output(const tosac_model* model, size_t index, tosac_port* port);

/* A copy of `model` with one shape for each input, and every other shape inferred again. It fixes
 * unknown dimensions, or resizes a fully convolutional model. */
TOSAC_API tosac_status tosac_model_with_input_shapes(const tosac_model* model,
                                                     const tosac_shape* shapes, size_t shape_count,
                                                     tosac_model** specialised);

/* Copies of `model` in which a custom shader has other code, or the values of its push constants.
 * `shader` is a name, a position among the shaders such as "0", or null if there is only one. Code
 * is SPIR-V, or GLSL without a terminating null. No file keeps the values: they are for running. */
TOSAC_API tosac_status tosac_model_with_shader_code(const tosac_model* model, const char* shader,
                                                    const void* code, size_t size_bytes,
                                                    tosac_model** supplied);
TOSAC_API tosac_status tosac_model_with_push_constants(const tosac_model* model, const char* shader,
                                                       const void* values, size_t size_bytes,
                                                       tosac_model** supplied);

/* Conversion */

/* Immutable bytes that the library owns. */
typedef struct tosac_blob tosac_blob;

typedef int32_t tosac_format;
enum {
  TOSAC_FORMAT_VGF = 0,  /* Legalised and optimised. The others hold the graph as it is. */
  TOSAC_FORMAT_TOSA = 1, /* The flatbuffer. */
  TOSAC_FORMAT_JSON = 2, /* Text has no terminating null. */
  TOSAC_FORMAT_MLIR = 3,
  TOSAC_FORMAT_NPZ = 4, /* For Ethos-U only: Vela's raw output, */
  TOSAC_FORMAT_BIN = 5  /* and ExecuTorch's block stream. */
};

/* The same model always gives the same bytes. */
TOSAC_API tosac_status tosac_model_convert(const tosac_model* model, tosac_format format,
                                           tosac_blob** file);
/* The same, with TOSAC_FORMAT_VGF. */
TOSAC_API tosac_status tosac_model_to_vgf(const tosac_model* model, tosac_blob** vgf);

typedef int32_t tosac_goal;
enum { TOSAC_GOAL_PERFORMANCE = 0, TOSAC_GOAL_SIZE = 1 };

/* The options of `tosac convert` with these names. All but `target` may be null or zero. */
typedef struct tosac_ethos_u_options {
  size_t struct_size;
  const char* target;         /* Such as "ethos-u85-256", or the path of an MLIA profile. */
  const char* const* configs; /* Paths of Vela's .ini files. "Arm/vela.ini" is built in. */
  size_t config_count;
  const char* system_config;
  const char* memory_mode;
  const int64_t* arena_cache_size; /* In bytes. */
  tosac_goal optimise;
} tosac_ethos_u_options;

/* Compiles a model with no unknown dimension, to TOSAC_FORMAT_NPZ or TOSAC_FORMAT_BIN. */
TOSAC_API tosac_status tosac_model_to_ethos_u(const tosac_model* model,
                                              const tosac_ethos_u_options* options,
                                              tosac_format format, tosac_blob** file);

TOSAC_API tosac_status tosac_blob_bytes(const tosac_blob* blob, const void** data,
                                        size_t* size_bytes);
TOSAC_API void tosac_blob_destroy(tosac_blob* blob);

/* Running on host memory */

typedef int32_t tosac_backend;
enum {
  TOSAC_BACKEND_AUTO = 0,       /* A native VK_ARM_data_graph if there is one, else compute. */
  TOSAC_BACKEND_COMPUTE = 1,    /* tosac's kernels, on any Vulkan 1.1 device. */
  TOSAC_BACKEND_DATA_GRAPH = 2, /* VK_ARM_data_graph. */
  TOSAC_BACKEND_REFERENCE = 3   /* The reference interpreter, which needs no device. */
};

/* A model compiled for a device of its own. */
typedef struct tosac_runner tosac_runner;

typedef struct tosac_runner_options {
  size_t struct_size;
  tosac_backend backend; /* Any but AUTO fails rather than fall back. */
  const char* device;    /* An index or part of a name, as `tosac devices` lists. Null: the best. */
  /* A folder, made if need be, that keeps compiled shaders between processes. Null or empty:
   * nothing is read or written. A folder that cannot be used is not an error. */
  const char* cache_dir;
} tosac_runner_options;

typedef struct tosac_runner_info {
  size_t struct_size;
  tosac_backend backend;   /* Never AUTO. */
  const char* device_name; /* Good for as long as the runner. */
  double last_run_ms;      /* From submit to completion, without copies. 0 before the first run. */
} tosac_runner_info;

typedef struct tosac_input {
  const void* data;
  size_t size_bytes;
} tosac_input;

typedef struct tosac_output {
  void* data;
  size_t size_bytes;
} tosac_output;

/* The model must have no unknown dimension. `options` may be null. */
TOSAC_API tosac_status tosac_runner_create(const tosac_model* model,
                                           const tosac_runner_options* options,
                                           tosac_runner** runner);
TOSAC_API void tosac_runner_destroy(tosac_runner* runner);

/* Runs once and waits. There is one buffer for each port, in the model's order and of exactly its
 * size; an empty list may be null. A failure leaves the outputs untouched. */
TOSAC_API tosac_status tosac_runner_run(tosac_runner* runner, const tosac_input* inputs,
                                        size_t input_count, const tosac_output* outputs,
                                        size_t output_count);
TOSAC_API tosac_status tosac_runner_get_info(const tosac_runner* runner, tosac_runner_info* info);

/* Validation */

/* The immutable result of comparing an artifact with the reference interpreter. */
typedef struct tosac_validation tosac_validation;

typedef struct tosac_validation_options {
  size_t struct_size;
  const tosac_model* artifact;        /* Null: the model, converted to VGF. */
  const tosac_runner_options* runner; /* Where the artifact runs. May be null. */
  const tosac_input* inputs;          /* As for tosac_runner_run(). Null: random data. */
  size_t input_count;
  uint64_t seed; /* Of the random data. */
  /* The error allowed in a float output that several operators compute, as a share of its
   * magnitude, from 0 to 1. Null: it follows the coarsest float type on the way. */
  const double* tolerance;
} tosac_validation_options;

/* The strings of these two are good for as long as the validation. */
typedef struct tosac_validation_info {
  size_t struct_size;
  int32_t passed;        /* 1 or 0. */
  tosac_backend backend; /* Never AUTO. */
  const char* device_name;
  size_t output_count;
  const char* culprit;        /* The first operator to differ. Null if none was found. */
  const char* explanation;    /* What the search for a culprit found. Null if there was none. */
  size_t custom_shader_count; /* Each is its own reference, so its arithmetic is unchecked. */
} tosac_validation_info;

typedef struct tosac_comparison {
  size_t struct_size;
  const char* name;
  const char* summary; /* The rule that applied, and the first element to break it. */
  int32_t passed;
  int32_t bit_exact;
  int32_t constant;   /* The reference's elements are all equal, so passing shows little. */
  int64_t mismatches; /* Elements that break the rule. */
  double max_error;   /* Absolute, over the elements where both are finite. */
} tosac_comparison;

/* A mismatch is TOSAC_OK, with `passed` 0. The model must have no unknown dimension; the artifact
 * takes its own from the model. `options` may be null. */
TOSAC_API tosac_status tosac_model_validate(const tosac_model* model,
                                            const tosac_validation_options* options,
                                            tosac_validation** validation);
TOSAC_API void tosac_validation_destroy(tosac_validation* validation);

TOSAC_API tosac_status tosac_validation_get_info(const tosac_validation* validation,
                                                 tosac_validation_info* info);
TOSAC_API tosac_status tosac_validation_output(const tosac_validation* validation, size_t index,
                                               tosac_comparison* comparison);

#ifdef __cplusplus
}
#endif

#endif
