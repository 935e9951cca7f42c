#include "analysis/artifact.h"
#include "analysis/random_inputs.h"
#include "analysis/shaders.h"
#include "api/boundary.h"
#include "api/host_tensors.h"
#include "tosa/reference/demands.h"

using namespace tosac;
using namespace tosac::api;

struct tosac_validation {
  Validation validation;
  std::vector<std::string> summaries;  // By output.
  tosac_backend backend;
  std::string device_name;
};

namespace {

Result<std::optional<double>> read_tolerance(const double* tolerance) {
  if (tolerance == nullptr) return std::nullopt;
  if (*tolerance >= 0 && *tolerance <= 1) return *tolerance;
  return fail(Code::Usage, "the tolerance is {}, but must be from 0 to 1", *tolerance);
}

Result<std::vector<Tensor>> given_or_random_inputs(const Graph& graph,
                                                   const tosac_validation_options& options) {
  if (options.inputs == nullptr && options.input_count == 0) {
    return random_inputs(graph, options.seed).tensors;
  }
  return read_inputs(options.inputs, options.input_count, types_of(graph, graph.inputs));
}

Result<Model> given_or_converted_artifact(const Model& model, const tosac_model* given) {
  if (given == nullptr) return default_artifact(model, {});
  Model artifact = given->model;
  TRY(within("the artifact", fill_placeholders(model.graph, artifact, {})));
  return artifact;
}

Result<tosac_validation> validate_model(const Model& model,
                                        const tosac_validation_options& options) {
  const std::optional<double> tolerance = TRY(read_tolerance(options.tolerance));
  TRY(require_static(model.graph));
  TRY(check_reference_demands(model.graph));
  std::vector<Tensor> inputs = TRY(given_or_random_inputs(model.graph, options));
  Model artifact = TRY(given_or_converted_artifact(model, options.artifact));
  const Engine engine = TRY(Engine::open(TRY(read_options(options.runner))));
  tosac_validation result = {.backend = public_backend(engine.backend()),
                             .device_name = engine.device_name()};
  const ArtifactOptions how = {
      .model_name = "the model", .artifact_name = "the artifact", .tolerance = tolerance};
  result.validation =
      TRY(validate_artifact(engine, model.graph, std::move(artifact), std::move(inputs), how));
  for (const Comparison& output : result.validation.outputs) {
    result.summaries.push_back(summary(output));
  }
  return result;
}

}  // namespace

tosac_status tosac_model_validate(const tosac_model* model, const tosac_validation_options* options,
                                  tosac_validation** validation) {
  return guarded([&]() -> Result<> {
    TRY(clear(validation, "validation"));
    TRY(require(model, "model"));
    tosac_validation_options ours = {};
    if (options != nullptr) TRY(read_sized(options, &ours, sizeof ours, sizeof ours, "options"));
    tosac_validation result = TRY(validate_model(model->model, ours));
    *validation = new tosac_validation(std::move(result));
    return {};
  });
}

void tosac_validation_destroy(tosac_validation* validation) { delete validation; }

tosac_status tosac_validation_get_info(const tosac_validation* validation,
                                       tosac_validation_info* info) {
  return guarded([&]() -> Result<> {
    TRY(require(validation, "validation"));
    const Validation& result = validation->validation;
    const tosac_validation_info ours = {
        .passed = result.passed ? 1 : 0,
        .backend = validation->backend,
        .device_name = validation->device_name.c_str(),
        .output_count = result.outputs.size(),
        .culprit = result.culprit ? result.culprit->name.c_str() : nullptr,
        .explanation = result.explanation.empty() ? nullptr : result.explanation.c_str(),
        .custom_shader_count = result.shaders.size()};
    return write_sized(info, &ours, sizeof ours, "info");
  });
}

tosac_status tosac_validation_output(const tosac_validation* validation, size_t index,
                                     tosac_comparison* comparison) {
  return guarded([&]() -> Result<> {
    TRY(require(validation, "validation"));
    const std::vector<Comparison>& outputs = validation->validation.outputs;
    if (index >= outputs.size()) {
      return fail(Code::Usage, "there is no output {}: the validation has {}", index,
                  outputs.size());
    }
    const Comparison& output = outputs[index];
    const tosac_comparison ours = {.name = output.name.c_str(),
                                   .summary = validation->summaries[index].c_str(),
                                   .passed = output.passed() ? 1 : 0,
                                   .bit_exact = output.identical ? 1 : 0,
                                   .constant = output.constant ? 1 : 0,
                                   .mismatches = output.mismatches,
                                   .max_error = output.max_error};
    return write_sized(comparison, &ours, sizeof ours, "comparison");
  });
}
