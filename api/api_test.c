/* The API as a C99 program sees it. It takes the upscaler's .tosa file and a cache folder. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tosac/tosac.h"

enum {
  kHeight = 5,
  kWidth = 7,
  kInputBytes = kHeight * kWidth * 3,
  kOutputBytes = 4 * kInputBytes
};

static void expect(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, tosac_last_error());
  exit(1);
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == TOSAC_OK)
#define FAILS(call, status, text) \
  EXPECT((call) == TOSAC_ERROR_##status && strstr(tosac_last_error(), text) != NULL)

static tosac_model* resized(const tosac_model* model) {
  const int64_t dimensions[] = {1, kHeight, kWidth, 3};
  const tosac_shape shape = {4, dimensions};
  tosac_model* result = NULL;
  OK(tosac_model_with_input_shapes(model, &shape, 1, &result));
  return result;
}

static tosac_model* through_vgf(const tosac_model* model) {
  tosac_blob* vgf = NULL;
  const void* data = NULL;
  size_t size = 0;
  tosac_model* result = NULL;
  OK(tosac_model_to_vgf(model, &vgf));
  OK(tosac_blob_bytes(vgf, &data, &size));
  EXPECT(size > 4 && memcmp(data, "VGF1", 4) == 0);
  EXPECT(tosac_model_load_memory(data, size / 2, &result) == TOSAC_ERROR_MALFORMED);
  OK(tosac_model_load_memory(data, size, &result));
  tosac_blob_destroy(vgf);
  return result;
}

static tosac_model* through(tosac_format format, const char* start, const tosac_model* model) {
  tosac_blob* file = NULL;
  const void* data = NULL;
  size_t size = 0;
  const char* warning = "";
  tosac_model* result = NULL;
  OK(tosac_model_convert(model, format, &file));
  OK(tosac_blob_bytes(file, &data, &size));
  EXPECT(memcmp(data, start, strlen(start)) == 0);
  OK(tosac_model_load_memory(data, size, &result));
  OK(tosac_model_warning(result, 0, &warning));
  EXPECT(warning == NULL);
  tosac_blob_destroy(file);
  return result;
}

/* Destroys the model, to show that the runner does not need it. */
static void run(tosac_model* model, tosac_backend backend, const char* cache_dir, void* result) {
  const tosac_runner_options options = {sizeof options, backend, NULL, cache_dir};
  tosac_runner* runner = NULL;
  tosac_runner_info info = {sizeof info};
  unsigned char picture[kInputBytes];
  const tosac_input input = {picture, kInputBytes};
  const tosac_output output = {result, kOutputBytes};
  for (int i = 0; i < kInputBytes; ++i) picture[i] = (unsigned char)(i * 37);

  OK(tosac_runner_create(model, &options, &runner));
  tosac_model_destroy(model);
  OK(tosac_runner_get_info(runner, &info));
  EXPECT(info.backend == backend && info.device_name[0] != '\0' && info.last_run_ms == 0);
  OK(tosac_runner_run(runner, &input, 1, &output, 1));
  OK(tosac_runner_get_info(runner, &info));
  EXPECT(info.last_run_ms > 0);
  tosac_runner_destroy(runner);
}

static size_t empty_the_cache(const char* cache_dir) {
  char pattern[4096];
  glob_t found = {0};
  snprintf(pattern, sizeof pattern, "%s/v1/*.entry", cache_dir);
  glob(pattern, 0, NULL, &found);
  const size_t count = found.gl_pathc;
  for (size_t i = 0; i < count; ++i) EXPECT(remove(found.gl_pathv[i]) == 0);
  globfree(&found);
  return count;
}

static void kernels_match_the_reference(const tosac_model* model, const char* cache_dir) {
  unsigned char expected[kOutputBytes];
  unsigned char actual[kOutputBytes];
  tosac_model* sized = resized(model);
  memset(expected, 1, sizeof expected);
  memset(actual, 2, sizeof actual);
  run(through_vgf(sized), TOSAC_BACKEND_COMPUTE, cache_dir, actual);
  run(sized, TOSAC_BACKEND_REFERENCE, NULL, expected);
  EXPECT(empty_the_cache(cache_dir) > 0);
  EXPECT(memcmp(actual, expected, kOutputBytes) == 0);
}

static void text_holds_the_model(const tosac_model* model) {
  unsigned char expected[kOutputBytes];
  unsigned char actual[kOutputBytes];
  tosac_model* sized = resized(model);
  tosac_model* json = through(TOSAC_FORMAT_JSON, "{", sized);
  run(through(TOSAC_FORMAT_MLIR, "module", json), TOSAC_BACKEND_REFERENCE, NULL, actual);
  run(sized, TOSAC_BACKEND_REFERENCE, NULL, expected);
  EXPECT(memcmp(actual, expected, kOutputBytes) == 0);
  tosac_model_destroy(json);
}

static void ports_follow_the_input_shape(const tosac_model* model) {
  tosac_model* sized = resized(model);
  tosac_port port = {sizeof port};
  size_t inputs = 0;
  size_t outputs = 0;
  OK(tosac_model_port_counts(sized, &inputs, &outputs));
  EXPECT(inputs == 1 && outputs == 1);
  OK(tosac_model_output(sized, 0, &port));
  EXPECT(port.dtype == TOSAC_DTYPE_INT8 && port.rank == 4 && port.name[0] != '\0');
  EXPECT(port.shape[1] == 2 * kHeight && port.shape[2] == 2 * kWidth);
  EXPECT(port.size_bytes == kOutputBytes);
  OK(tosac_model_input(model, 0, &port));
  EXPECT(port.shape[1] == 16);
  FAILS(tosac_model_input(model, 1, &port), USAGE, "no input 1");
  tosac_model_destroy(sized);
}

static void bad_models_and_shapes_are_refused(tosac_model* model) {
  int64_t dimensions[] = {1, 4, 4, 5};
  tosac_shape shape = {4, dimensions};
  tosac_model* result = model;
  FAILS(tosac_model_load_file("no-such-file", &result), MALFORMED, "no-such-file");
  EXPECT(result == NULL);
  FAILS(tosac_model_load_memory("", 0, &result), MALFORMED, "empty");
  EXPECT(tosac_model_with_input_shapes(model, &shape, 1, &result) != TOSAC_OK);
  FAILS(tosac_model_with_input_shapes(model, &shape, 0, &result), USAGE, "shape_count");
  dimensions[1] = 0;
  FAILS(tosac_model_with_input_shapes(model, &shape, 1, &result), USAGE, "at least 1");
  shape.rank = 3;
  FAILS(tosac_model_with_input_shapes(model, &shape, 1, &result), USAGE, "rank 3");
}

static void structures_may_grow(const tosac_model* model) {
  struct {
    tosac_port known;
    size_t later;
  } port = {{sizeof port}, 7};
  struct {
    tosac_runner_options known;
    size_t later;
  } options = {{sizeof options, TOSAC_BACKEND_REFERENCE, NULL}, 7};
  tosac_runner* runner = NULL;
  OK(tosac_model_input(model, 0, &port.known));
  EXPECT(port.known.struct_size == sizeof port && port.known.rank == 4 && port.later == 0);
  port.known.struct_size = 0;
  FAILS(tosac_model_input(model, 0, &port.known), USAGE, "struct_size");
  FAILS(tosac_runner_create(model, &options.known, &runner), UNSUPPORTED, "member");
  options.later = 0;
  OK(tosac_runner_create(model, &options.known, &runner));
  tosac_runner_destroy(runner);
  /* The first release's structure ends before this pointer, so it must not be followed. */
  memset((void*)&options.known.cache_dir, 1, sizeof options.known.cache_dir);
  options.known.struct_size = offsetof(tosac_runner_options, cache_dir);
  OK(tosac_runner_create(model, &options.known, &runner));
  tosac_runner_destroy(runner);
  options.known.struct_size = offsetof(tosac_runner_options, device);
  FAILS(tosac_runner_create(model, &options.known, &runner), USAGE, "struct_size");
}

static void bad_runs_are_refused(const tosac_model* model) {
  tosac_runner_options options = {sizeof options, 99, "no such device"};
  tosac_runner* runner = NULL;
  char bytes[16 * 16 * 3] = {0};
  const tosac_input input = {bytes, sizeof bytes};
  tosac_output output = {bytes, sizeof bytes};
  FAILS(tosac_runner_create(model, &options, &runner), USAGE, "back end 99");
  options.backend = TOSAC_BACKEND_AUTO;
  FAILS(tosac_runner_create(model, &options, &runner), DEVICE, "no such device");
  options.backend = TOSAC_BACKEND_REFERENCE;
  OK(tosac_runner_create(model, &options, &runner));
  FAILS(tosac_runner_run(runner, &input, 1, &output, 1), USAGE, "3072 bytes");
  FAILS(tosac_runner_run(runner, &input, 0, &output, 1), USAGE, "input_count");
  FAILS(tosac_runner_run(runner, NULL, 1, &output, 1), USAGE, "inputs is null");
  output.data = NULL;
  FAILS(tosac_runner_run(runner, &input, 1, &output, 1), USAGE, "outputs[0].data is null");
  FAILS(tosac_runner_get_info(runner, NULL), USAGE, "info is null");
  tosac_runner_destroy(runner);
}

static void validation_reports_each_output(const tosac_model* model) {
  const tosac_runner_options reference = {sizeof reference, TOSAC_BACKEND_REFERENCE};
  const double too_much = 2;
  tosac_model* sized = resized(model);
  tosac_validation_options options = {sizeof options, NULL, &reference};
  tosac_validation* validation = NULL;
  tosac_validation_info info = {sizeof info};
  tosac_comparison output = {sizeof output};
  OK(tosac_model_validate(sized, &options, &validation));
  OK(tosac_validation_get_info(validation, &info));
  EXPECT(info.passed && info.backend == TOSAC_BACKEND_REFERENCE && info.output_count == 1);
  EXPECT(info.culprit == NULL && info.explanation == NULL && info.custom_shader_count == 0);
  OK(tosac_validation_output(validation, 0, &output));
  EXPECT(output.passed && output.bit_exact && !output.constant && output.mismatches == 0);
  FAILS(tosac_validation_output(validation, 1, &output), USAGE, "no output 1");
  tosac_validation_destroy(validation);

  options.artifact = model;
  FAILS(tosac_model_validate(sized, &options, &validation), MALFORMED, "differs from the model's");
  EXPECT(validation == NULL);
  options.input_count = 1;
  FAILS(tosac_model_validate(sized, &options, &validation), USAGE, "inputs is null");
  options.tolerance = &too_much;
  FAILS(tosac_model_validate(sized, &options, &validation), USAGE, "tolerance");
  FAILS(tosac_model_validate(NULL, NULL, &validation), USAGE, "model is null");
  FAILS(tosac_validation_get_info(NULL, &info), USAGE, "validation is null");
  tosac_model_destroy(sized);
}

static void null_is_an_error(const tosac_model* model) {
  tosac_model* result = NULL;
  tosac_blob* blob = NULL;
  tosac_runner* runner = NULL;
  const void* data = NULL;
  size_t size = 0;
  FAILS(tosac_model_load_file(NULL, &result), USAGE, "path is null");
  FAILS(tosac_model_load_file("x", NULL), USAGE, "model is null");
  FAILS(tosac_model_load_memory(NULL, 1, &result), USAGE, "data is null");
  FAILS(tosac_model_port_counts(model, &size, NULL), USAGE, "outputs is null");
  FAILS(tosac_model_output(model, 0, NULL), USAGE, "port is null");
  FAILS(tosac_model_with_input_shapes(model, NULL, 1, &result), USAGE, "shapes is null");
  FAILS(tosac_model_with_shader_code(model, NULL, NULL, 1, &result), USAGE, "code is null");
  FAILS(tosac_model_with_shader_code(model, NULL, "x", 1, &result), USAGE, "no custom shader");
  FAILS(tosac_model_with_push_constants(NULL, "0", "x", 1, &result), USAGE, "model is null");
  FAILS(tosac_model_to_vgf(NULL, &blob), USAGE, "model is null");
  FAILS(tosac_model_to_vgf(NULL, NULL), USAGE, "vgf is null");
  FAILS(tosac_model_convert(model, 99, &blob), USAGE, "no format 99");
  FAILS(tosac_model_warning(model, 0, NULL), USAGE, "text is null");
  FAILS(tosac_blob_bytes(NULL, &data, &size), USAGE, "blob is null");
  FAILS(tosac_runner_create(NULL, NULL, &runner), USAGE, "model is null");
  FAILS(tosac_runner_run(NULL, NULL, 0, NULL, 0), USAGE, "runner is null");
  tosac_model_destroy(NULL);
  tosac_blob_destroy(NULL);
  tosac_runner_destroy(NULL);
}

static void ethos_u_takes_its_options(const tosac_model* model) {
  const char* const configs[] = {"Arm/vela.ini"};
  const int64_t too_small = 16;
  tosac_ethos_u_options options = {sizeof options, "ethos-u55-128", configs, 1};
  tosac_blob* file = NULL;
  const void* data = NULL;
  size_t size = 0;
  OK(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_BIN, &file));
  OK(tosac_blob_bytes(file, &data, &size));
  EXPECT(size > 16 && memcmp(data, "vela_bin_stream", 16) == 0);
  tosac_blob_destroy(file);

  FAILS(tosac_model_convert(model, TOSAC_FORMAT_NPZ, &file), USAGE, "tosac_model_to_ethos_u");
  FAILS(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_VGF, &file), USAGE, "neither");
  FAILS(tosac_model_to_ethos_u(model, NULL, TOSAC_FORMAT_NPZ, &file), USAGE, "options is null");
  options.arena_cache_size = &too_small;
  FAILS(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_NPZ, &file), UNSUPPORTED, "16");
  options.configs = NULL;
  FAILS(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_NPZ, &file), USAGE, "configs is null");
  options.optimise = 2;
  FAILS(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_NPZ, &file), USAGE, "no goal 2");
  options.target = "vulkan";
  FAILS(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_NPZ, &file), USAGE, "not an Ethos-U");
  options.target = NULL;
  FAILS(tosac_model_to_ethos_u(model, &options, TOSAC_FORMAT_NPZ, &file), USAGE, "target is null");
}

int main(int argc, char** argv) {
  tosac_model* model = NULL;
  EXPECT(argc == 3);
  EXPECT(strchr(tosac_version(), '.') != NULL && tosac_last_error()[0] == '\0');
  OK(tosac_model_load_file(argv[1], &model));
  ports_follow_the_input_shape(model);
  text_holds_the_model(model);
  bad_models_and_shapes_are_refused(model);
  structures_may_grow(model);
  bad_runs_are_refused(model);
  validation_reports_each_output(model);
  ethos_u_takes_its_options(model);
  null_is_an_error(model);
  kernels_match_the_reference(model, argv[2]);
  tosac_model_destroy(model);
  return 0;
}
