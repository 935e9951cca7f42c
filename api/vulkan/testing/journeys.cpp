#include "api/vulkan/testing/journeys.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "api/vulkan/testing/shader_model.h"
#include "shader/partition.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

namespace tosac::api {
namespace {

// Null if the call failed.
template <typename Object>
Handle<Object> attempt(const Fails& fails, void (*destroy)(Object*), auto create,
                       auto... arguments) {
  Object* object = nullptr;
  const bool failed = fails([&] { return create(arguments..., &object); });
  EXPECT_EQ(object == nullptr, failed);
  return {object, destroy};
}

std::vector<tosac_input> buffers_of(std::span<const Tensor> tensors) {
  std::vector<tosac_input> buffers;
  for (const Tensor& tensor : tensors) buffers.push_back({tensor.data.data(), tensor.data.size()});
  return buffers;
}

Bytes bytes_in(const tosac_blob* blob) {
  const void* data = nullptr;
  size_t size_bytes = 0;
  ok(tosac_blob_bytes(blob, &data, &size_bytes));
  return {static_cast<const uint8_t*>(data), size_bytes};
}

// The first bytes of each kind are those of a journey with no fault.
struct KnownFiles {
  void expect_same(int kind, Bytes bytes) {
    const auto known = files.try_emplace(kind, std::from_range, bytes).first;
    EXPECT_TRUE(std::ranges::equal(known->second, bytes)) << "format " << kind;
  }

  std::map<int, std::vector<uint8_t>> files;
};

}  // namespace

Sample sample_of(std::string_view text) {
  const Graph graph = parse(text);
  const std::vector<Tensor> inputs = inputs_for(graph, 1);
  return {graph, inputs, interpret(graph, inputs).value()};
}

Sample shader_sample() {
  return {shader_model(), shader_model_inputs(1), shader_model_outputs(1, kFirstAffine)};
}

Journey running(const Sample& sample, const tosac_runner_options& options) {
  return [&](const Fails& fails) {
    constexpr uint8_t kUntouched = 0xEE;
    const auto runner =
        attempt(fails, tosac_runner_destroy, tosac_runner_create, sample.model.get(), &options);
    if (!runner) return;
    const std::vector<tosac_input> inputs = buffers_of(sample.inputs);
    std::vector<std::vector<uint8_t>> results;
    std::vector<tosac_output> outputs;
    outputs.reserve(sample.outputs.size());
    for (const Tensor& output : sample.outputs) {
      outputs.push_back(
          {results.emplace_back(output.data.size(), kUntouched).data(), output.data.size()});
    }
    const auto run = [&] {
      return tosac_runner_run(runner.get(), inputs.data(), inputs.size(), outputs.data(),
                              outputs.size());
    };
    if (fails(run)) {
      for (const auto& bytes : results) {
        EXPECT_EQ(std::ranges::count(bytes, kUntouched), std::ssize(bytes));
      }
      ok(run());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(std::ranges::equal(results[i], sample.outputs[i].data.view())) << "output " << i;
    }
  };
}

Journey validating(const Sample& sample, const tosac_runner_options& options) {
  return [&](const Fails& fails) {
    const std::vector<tosac_input> inputs = buffers_of(sample.inputs);
    const tosac_validation_options how = {sizeof how, nullptr, &options, inputs.data(),
                                          inputs.size()};
    const auto validation =
        attempt(fails, tosac_validation_destroy, tosac_model_validate, sample.model.get(), &how);
    if (!validation) return;
    tosac_validation_info info = {sizeof info};
    ok(tosac_validation_get_info(validation.get(), &info));
    EXPECT_EQ(info.passed, 1);
  };
}

Journey embedding(const Sample& sample, TestEngine& engine) {
  return [&](const Fails& fails) {
    VkPhysicalDeviceFeatures2 own = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &own};
    if (!attempt(fails, tosac_features_destroy, tosac_features_request, &engine.adapter, &info)) {
      EXPECT_TRUE(info.pNext == &own && own.features.shaderInt16 == VK_FALSE);
      return;
    }
    const auto context = attempt(fails, tosac_context_destroy, tosac_context_create,
                                 &engine.adapter, &engine.options);
    if (!context) return;
    const auto program = attempt(fails, tosac_program_destroy, tosac_program_create, context.get(),
                                 sample.model.get());
    if (!program) return;
    const auto session = attempt(fails, tosac_session_destroy, tosac_session_create, program.get());
    if (!session) return;
    Frame frame(engine, sample.graph, program.get(), session.get());
    frame.bindings = attempt(fails, tosac_bindings_destroy, tosac_bindings_create, session.get(),
                             frame.inputs.data(), frame.inputs.size(), frame.outputs.data(),
                             frame.outputs.size());
    if (!frame.bindings) return;
    Commands setup(engine);
    setup.record([&](VkCommandBuffer commands) {
      ok(tosac_program_record_upload(program.get(), commands));
      ok(tosac_session_record_reset(session.get(), commands));
    });
    setup.submit();
    setup.wait();
    EXPECT_TRUE(frame.run(sample.inputs) == sample.outputs);
  };
}

Journey converting(const Sample& sample) {
  return [&, known = std::make_shared<KnownFiles>()](const Fails& fails) {
    const tosac_model* model = sample.model.get();
    for (const tosac_format format :
         {TOSAC_FORMAT_VGF, TOSAC_FORMAT_TOSA, TOSAC_FORMAT_JSON, TOSAC_FORMAT_MLIR}) {
      const auto file = attempt(fails, tosac_blob_destroy, tosac_model_convert, model, format);
      if (!file) return;
      const Bytes bytes = bytes_in(file.get());
      known->expect_same(format, bytes);
      if (!attempt(fails, tosac_model_destroy, tosac_model_load_memory, bytes.data(),
                   bytes.size())) {
        return;
      }
    }
    if (!shader::find_shaders(sample.graph).empty()) {
      attempt(fails, tosac_model_destroy, tosac_model_with_push_constants, model, "affine",
              &kFirstAffine, sizeof kFirstAffine);
      return;
    }
    std::vector<tosac_shape> shapes;
    shapes.reserve(sample.inputs.size());
    for (const Tensor& input : sample.inputs) {
      shapes.push_back({input.type.shape.size(), input.type.shape.data()});
    }
    attempt(fails, tosac_model_destroy, tosac_model_with_input_shapes, model, shapes.data(),
            shapes.size());
  };
}

Journey compiling_for_ethos_u(const Sample& sample) {
  return [&, known = std::make_shared<KnownFiles>()](const Fails& fails) {
    const tosac_ethos_u_options options = {sizeof options, "ethos-u55-128"};
    const auto file = attempt(fails, tosac_blob_destroy, tosac_model_to_ethos_u, sample.model.get(),
                              &options, TOSAC_FORMAT_NPZ);
    if (file) known->expect_same(TOSAC_FORMAT_NPZ, bytes_in(file.get()));
  };
}

}  // namespace tosac::api
