#include "analysis/model.h"

#include <algorithm>

#include "analysis/shaders.h"
#include "api/boundary.h"
#include "base/text.h"
#include "converter/formats.h"

using namespace tosac;
using namespace tosac::api;

namespace {

// By tosac_format.
constexpr Format kFormats[] = {Format::Vgf, Format::Tosa, Format::Json, Format::Mlir};

Result<tosac_dtype> public_dtype(DType type, bool is_unsigned) {
  switch (type) {
    case DType::Bool: return TOSAC_DTYPE_BOOL;
    case DType::Int4: return TOSAC_DTYPE_INT4;
    case DType::Int8: return is_unsigned ? TOSAC_DTYPE_UINT8 : TOSAC_DTYPE_INT8;
    case DType::Int16: return is_unsigned ? TOSAC_DTYPE_UINT16 : TOSAC_DTYPE_INT16;
    case DType::Int32: return TOSAC_DTYPE_INT32;
    case DType::Int48: return TOSAC_DTYPE_INT48;
    case DType::Fp16: return TOSAC_DTYPE_FP16;
    case DType::Bf16: return TOSAC_DTYPE_BF16;
    case DType::Fp32: return TOSAC_DTYPE_FP32;
    case DType::Fp8E4M3: return TOSAC_DTYPE_FP8E4M3;
    case DType::Fp8E5M2: return TOSAC_DTYPE_FP8E5M2;
    case DType::Shape: break;
  }
  return unsupported("the port is a shape, not a tensor");
}

Result<> describe_port(const tosac_model* model, bool is_input, size_t index, tosac_port* result) {
  TRY(require(model, "model"));
  const Graph& graph = model->model.graph;
  const std::vector<Port>& ports = is_input ? graph.inputs : graph.outputs;
  if (index >= ports.size()) {
    return fail(Code::Usage, "there is no {} {}: the model has {}", is_input ? "input" : "output",
                index, ports.size());
  }
  const TensorType& type = graph.type(ports[index].value);
  const std::vector<bool>& signs = is_input ? model->unsigned_inputs : model->unsigned_outputs;
  const tosac_port port = {
      .name = ports[index].name.c_str(),
      .dtype = TRY(public_dtype(type.dtype, signs[index])),
      .rank = type.shape.size(),
      .shape = type.shape.data(),
      .size_bytes = is_static(type.shape) ? static_cast<size_t>(type.size_bytes()) : 0};
  return write_sized(result, &port, sizeof port, "port");
}

Result<Shape> read_shape(const tosac_shape& given, const Graph& graph, const Port& port) {
  const TensorType& type = graph.type(port.value);
  if (given.rank != type.shape.size()) {
    return fail(Code::Usage, "input {} is {}, but a shape of rank {} was given", quote(port.name),
                type, given.rank);
  }
  if (given.rank > 0) TRY(require(given.dimensions, "a shape's dimensions"));
  Shape shape(given.dimensions, given.dimensions + given.rank);
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 1; })) {
    return fail(Code::Usage, "every dimension of input {} must be at least 1", quote(port.name));
  }
  return shape;
}

tosac_model* new_model(Model loaded) {
  for (std::string& warning : loaded.warnings) warning = printable(warning);
  return new tosac_model{std::move(loaded)};
}

using Supply = Result<> (*)(Model& model, std::string_view shader, Bytes bytes);

Result<> supplied_copy(Supply supply, const tosac_model* model, const char* shader,
                       std::string_view data_name, const void* data, size_t size_bytes,
                       tosac_model** supplied) {
  TRY(clear(supplied, "supplied"));
  TRY(require(model, "model"));
  TRY(require(data, data_name));
  Model copy = model->model;
  const Bytes bytes(static_cast<const uint8_t*>(data), size_bytes);
  TRY(supply(copy, shader != nullptr ? shader : "", bytes));
  *supplied = new tosac_model{std::move(copy)};
  return {};
}

}  // namespace

tosac_status tosac_model_load_file(const char* path, tosac_model** model) {
  return guarded([&]() -> Result<> {
    TRY(clear(model, "model"));
    TRY(require(path, "path"));
    *model = new_model(TRY(load_model(std::string(path))));
    return {};
  });
}

tosac_status tosac_model_load_memory(const void* data, size_t size_bytes, tosac_model** model) {
  return guarded([&]() -> Result<> {
    TRY(clear(model, "model"));
    TRY(require(data, "data"));
    const Bytes bytes(static_cast<const uint8_t*>(data), size_bytes);
    *model = new_model(TRY(load_model(SharedBytes::copy_of(bytes))));
    return {};
  });
}

void tosac_model_destroy(tosac_model* model) { delete model; }

tosac_status tosac_model_warning(const tosac_model* model, size_t index, const char** text) {
  return guarded([&]() -> Result<> {
    TRY(clear(text, "text"));
    TRY(require(model, "model"));
    if (index < model->model.warnings.size()) *text = model->model.warnings[index].c_str();
    return {};
  });
}

tosac_status tosac_model_port_counts(const tosac_model* model, size_t* inputs, size_t* outputs) {
  return guarded([&]() -> Result<> {
    TRY(require(model, "model"));
    TRY(require(inputs, "inputs"));
    TRY(require(outputs, "outputs"));
    *inputs = model->model.graph.inputs.size();
    *outputs = model->model.graph.outputs.size();
    return {};
  });
}

tosac_status tosac_model_input(const tosac_model* model, size_t index, tosac_port* port) {
  return guarded([&] { return describe_port(model, true, index, port); });
}

tosac_status tosac_model_output(const tosac_model* model, size_t index, tosac_port* port) {
  return guarded([&] { return describe_port(model, false, index, port); });
}

tosac_status tosac_model_with_input_shapes(const tosac_model* model, const tosac_shape* shapes,
                                           size_t shape_count, tosac_model** specialised) {
  return guarded([&]() -> Result<> {
    TRY(clear(specialised, "specialised"));
    TRY(require(model, "model"));
    const Graph& graph = model->model.graph;
    if (shape_count != graph.inputs.size()) {
      return fail(Code::Usage, "shape_count is {}, but must be {}", shape_count,
                  graph.inputs.size());
    }
    if (shape_count > 0) TRY(require(shapes, "shapes"));
    std::vector<Shape> wanted(shape_count);
    for (size_t i = 0; i < shape_count; ++i) {
      wanted[i] = TRY(read_shape(shapes[i], graph, graph.inputs[i]));
    }
    Model copy = model->model;
    TRY(set_input_shapes(copy, wanted));
    *specialised = new tosac_model{std::move(copy)};
    return {};
  });
}

tosac_status tosac_model_with_shader_code(const tosac_model* model, const char* shader,
                                          const void* code, size_t size_bytes,
                                          tosac_model** supplied) {
  return guarded([&] {
    return supplied_copy(set_shader_code, model, shader, "code", code, size_bytes, supplied);
  });
}

tosac_status tosac_model_with_push_constants(const tosac_model* model, const char* shader,
                                             const void* values, size_t size_bytes,
                                             tosac_model** supplied) {
  return guarded([&] {
    return supplied_copy(set_push_constants, model, shader, "values", values, size_bytes, supplied);
  });
}

tosac_status tosac_model_convert(const tosac_model* model, tosac_format format, tosac_blob** file) {
  return guarded([&]() -> Result<> {
    TRY(clear(file, "file"));
    TRY(require(model, "model"));
    if (format == TOSAC_FORMAT_NPZ || format == TOSAC_FORMAT_BIN) {
      return fail(Code::Usage, "format {} is for tosac_model_to_ethos_u()", format);
    }
    if (format < 0 || format >= std::ssize(kFormats)) {
      return fail(Code::Usage, "there is no format {}", format);
    }
    const Pieces pieces = TRY(write_model(model->model.graph, kFormats[format]));
    *file = new tosac_blob{joined(pieces)};
    return {};
  });
}

tosac_status tosac_model_to_vgf(const tosac_model* model, tosac_blob** vgf) {
  const tosac_status status = guarded([&] { return clear(vgf, "vgf"); });
  return status != TOSAC_OK ? status : tosac_model_convert(model, TOSAC_FORMAT_VGF, vgf);
}

tosac_status tosac_blob_bytes(const tosac_blob* blob, const void** data, size_t* size_bytes) {
  return guarded([&]() -> Result<> {
    TRY(clear(data, "data"));
    TRY(require(size_bytes, "size_bytes"));
    TRY(require(blob, "blob"));
    *data = blob->bytes.data();
    *size_bytes = blob->bytes.size();
    return {};
  });
}

void tosac_blob_destroy(tosac_blob* blob) { delete blob; }
