#include <gmock/gmock.h>

#include "api/vulkan/testing/call_count.h"
#include "api/vulkan/testing/fixture.h"
#include "tosa/testing/parser.h"

namespace tosac::api {
namespace {

using ::testing::HasSubstr;

void expect_error(tosac_status status, std::string_view text,
                  tosac_status expected = TOSAC_ERROR_USAGE) {
  EXPECT_EQ(status, expected) << text;
  EXPECT_THAT(tosac_last_error(), HasSubstr(text));
}

// The status of a creation that should fail, and so should leave its handle null.
template <typename Object>
tosac_status attempt(auto create, auto... arguments) {
  char other = 0;
  auto* object = reinterpret_cast<Object*>(&other);
  const tosac_status status = create(arguments..., &object);
  EXPECT_EQ(object, nullptr);
  return status;
}

template <typename Structure, typename Member>
Structure with(Structure structure, Member Structure::* member,
               std::type_identity_t<Member> value) {
  structure.*member = value;
  return structure;
}

class Misuse : public ::testing::Test {
 protected:
  TestEngine engine{kAllFeatures};
  Handle<tosac_context> context = engine.create_context();
};

TEST_F(Misuse, OfTheAdapter) {
  const auto refused = [&](const tosac_adapter& adapter, std::string_view text,
                           tosac_status status = TOSAC_ERROR_USAGE) {
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    expect_error(attempt<tosac_features>(tosac_features_request, &adapter, &info), text, status);
    EXPECT_EQ(info.pNext, nullptr);
    expect_error(attempt<tosac_context>(tosac_context_create, &adapter, &engine.options), text,
                 status);
  };
  using A = tosac_adapter;
  const A good = engine.adapter;
  refused(with(good, &A::struct_size, 0), "adapter->struct_size is 0");
  refused(with(good, &A::get_instance_proc_addr, nullptr), "get_instance_proc_addr is null");
  refused(with(good, &A::instance, nullptr), "instance is null");
  refused(with(good, &A::physical_device, nullptr), "physical_device is null");
  refused(with(good, &A::api_version, VK_API_VERSION_1_0), "must be VK_API_VERSION_1_1 or later");
  refused(with(good, &A::queue_family, 99), "queue_family is 99");
  refused(with(good, &A::backend, TOSAC_BACKEND_REFERENCE), "must be AUTO, COMPUTE or DATA_GRAPH");
  refused(
      with(with(good, &A::backend, TOSAC_BACKEND_DATA_GRAPH), &A::api_version, VK_API_VERSION_1_2),
      "does not run TOSA through VK_ARM_data_graph", TOSAC_ERROR_DEVICE);
}

TEST_F(Misuse, OfTheOptions) {
  const auto refused = [&](const tosac_context_options& options, std::string_view text) {
    expect_error(attempt<tosac_context>(tosac_context_create, &engine.adapter, &options), text);
  };
  using O = tosac_context_options;
  refused(with(engine.options, &O::device, nullptr), "options->device is null");
  refused(with(engine.options, &O::free_memory, nullptr), "only one of");
  VkDeviceCreateInfo info = {};
  const O described = with(engine.options, &O::created_with, &info);
  refused(described, "created_with->sType");
  expect_error(attempt<tosac_features>(tosac_features_request, &engine.adapter, &info), "sType");
  info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .enabledExtensionCount = 1};
  refused(described, "ppEnabledExtensionNames is null");
  const VkDeviceQueueCreateInfo queue = {.queueFamilyIndex = 1};
  info = with(engine.created_with, &VkDeviceCreateInfo::pQueueCreateInfos, &queue);
  refused(described, "no queue of family 0");
}

TEST_F(Misuse, OfNullPointers) {
  const Network network(engine, context.get(), parse(kStateful));
  const Frame frame(engine, network);
  const auto model = model_of(network.graph);
  tosac_port_needs needs = {sizeof needs};
  expect_error(attempt<tosac_features>(tosac_features_request, &engine.adapter, nullptr),
               "create_info is null");
  expect_error(attempt<tosac_context>(tosac_context_create, nullptr, &engine.options),
               "adapter is null");
  expect_error(attempt<tosac_context>(tosac_context_create, &engine.adapter, nullptr),
               "options is null");
  expect_error(tosac_context_get_info(context.get(), nullptr), "info is null");
  expect_error(attempt<tosac_program>(tosac_program_create, nullptr, model.get()),
               "context is null");
  expect_error(attempt<tosac_program>(tosac_program_create, context.get(), nullptr),
               "model is null");
  expect_error(tosac_program_create(context.get(), model.get(), nullptr), "program is null");
  expect_error(tosac_program_input(nullptr, 0, &needs), "program is null");
  expect_error(tosac_program_output(network.program.get(), 0, nullptr), "needs is null");
  expect_error(tosac_program_record_upload(network.program.get(), nullptr), "commands is null");
  expect_error(tosac_program_finish_upload(nullptr), "program is null");
  expect_error(attempt<tosac_session>(tosac_session_create, nullptr), "program is null");
  expect_error(tosac_session_record_reset(network.session.get(), nullptr), "commands is null");
  expect_error(attempt<tosac_bindings>(tosac_bindings_create, network.session.get(), nullptr, 1,
                                       frame.outputs.data(), 2),
               "inputs is null");
  expect_error(tosac_bindings_record(frame.bindings.get(), nullptr), "commands is null");
  expect_error(tosac_bindings_record(nullptr, nullptr), "bindings is null");
}

TEST_F(Misuse, OfTheModel) {
  const auto unsized = model_of(parse("graph(%x: int32[?]) { %y = abs(%x)  return %y }"));
  expect_error(attempt<tosac_program>(tosac_program_create, context.get(), unsized.get()),
               "unknown dimensions need a size");
  // The ports of its variables are not the engine's.
  const auto program = create_program(context.get(), model_of(parse(kStateful)).get());
  tosac_port_needs needs = {sizeof needs};
  expect_error(tosac_program_input(program.get(), 1, &needs), "no input 1: the model has 1");
}

TEST_F(Misuse, OfTheOrderOfRecording) {
  const Graph graph = parse(kStateful);
  const auto program = create_program(context.get(), model_of(graph).get());
  const auto session = create_session(program.get());
  const Frame frame(engine, graph, program.get(), session.get());
  const auto refused = [](auto record, auto object, VkCommandBuffer commands, const char* text) {
    EXPECT_TRUE(calls_during([&] { expect_error(record(object, commands), text); }).vulkan.empty());
  };
  expect_error(tosac_program_finish_upload(program.get()), "record_upload() must be called first");
  Commands setup(engine);
  setup.record([&](VkCommandBuffer commands) {
    refused(tosac_bindings_record, frame.bindings.get(), commands, "record_upload() must be");
    refused(tosac_session_record_reset, session.get(), commands, "record_upload() must be");
    ok(tosac_program_record_upload(program.get(), commands));
    refused(tosac_bindings_record, frame.bindings.get(), commands, "record_reset() must be");
  });
  setup.submit();
  setup.wait();
  ok(tosac_program_finish_upload(program.get()));
  setup.record([&](VkCommandBuffer commands) {
    refused(tosac_program_record_upload, program.get(), commands, "has freed the weights");
  });
}

TEST_F(Misuse, OfBuffers) {
  const Network network(engine, context.get(), parse(kStateful));
  const Frame frame(engine, network);
  const Frame other(engine, network);
  const auto bind = [&](size_t input_count, const tosac_buffer& last) {
    const tosac_buffer outputs[] = {frame.outputs[0], last};
    return attempt<tosac_bindings>(tosac_bindings_create, network.session.get(),
                                   frame.inputs.data(), input_count, outputs, 2);
  };
  using B = tosac_buffer;
  const B good = frame.outputs[1];
  expect_error(bind(2, good), "input_count is 2, but must be 1");
  expect_error(bind(1, with(good, &B::struct_size, 0)), "struct_size is 0");
  expect_error(bind(1, with(good, &B::buffer, nullptr)), "int8[3]): buffer is null");
  expect_error(bind(1, with(good, &B::usage, 0)), "usage lacks STORAGE_BUFFER");
  expect_error(bind(1, with(good, &B::size_bytes, 3)), "size_bytes is 3, but must be at least 16");
  expect_error(bind(1, with(good, &B::offset_bytes, 4)),
               "offset_bytes is 4, but must be a multiple");
  for (const VkDeviceSize far : {VkDeviceSize{1} << 20, VkDeviceSize{0} - 256}) {
    expect_error(bind(1, with(with(good, &B::size_bytes, VK_WHOLE_SIZE), &B::offset_bytes, far)),
                 "but the buffer has at most");
  }
  expect_error(bind(1, with(frame.inputs[0], &B::memory, nullptr)), "overlaps input 0 ('x'");
  expect_error(bind(1, frame.outputs[0]), "overlaps output 0");
  expect_error(bind(1, with(frame.inputs[0], &B::buffer, other.inputs[0].buffer)),
               "overlaps input 0");
}

// A later header's structure is larger, and so is the stride of an array of them.
TEST_F(Misuse, IsNotWhatALaterHeaderDoes) {
  const Network network(engine, context.get(), parse(kStateful));
  Frame frame(engine, network);
  struct Later {
    tosac_buffer known;
    uint64_t added = 0;
  } outputs[] = {{frame.outputs[0]}, {frame.outputs[1]}};
  for (Later& output : outputs) output.known.struct_size = sizeof(Later);
  frame.bindings = make(tosac_bindings_destroy, tosac_bindings_create, network.session.get(),
                        frame.inputs.data(), 1, &outputs[0].known, 2);
  const Tensor input = parse_tensor("int8[3]{1,2,3}");
  EXPECT_EQ(frame.run({&input, 1})[0], parse_tensor("int32[3]{11,22,33}"));
  outputs[1].added = 1;
  expect_error(attempt<tosac_bindings>(tosac_bindings_create, network.session.get(),
                                       frame.inputs.data(), 1, &outputs[0].known, 2),
               "sets a member", TOSAC_ERROR_UNSUPPORTED);
}

TEST_F(Misuse, OfTheMemoryCallbacks) {
  static const auto kAllocate = engine.options.allocate_memory;
  static void (*spoil)(void* user, tosac_memory&) = nullptr;
  engine.options.allocate_memory = [](void* user, const tosac_memory_request* request,
                                      tosac_memory* memory) {
    const VkResult result = kAllocate(user, request, memory);
    spoil(user, *memory);
    return result;
  };
  const auto model = model_of(parse(kTwoLayers));
  const auto refused = [&](decltype(spoil) how, std::string_view text) {
    spoil = how;
    expect_error(
        attempt<tosac_program>(tosac_program_create, engine.create_context().get(), model.get()),
        text);
  };
  refused([](void*, tosac_memory& block) { block.mapped = nullptr; }, "left `mapped` null");
  refused([](void*, tosac_memory& block) { block.offset_bytes = 1; }, "gave the offset 1");
  refused(
      [](void* user, tosac_memory& block) {
        vkFreeMemory(static_cast<TestEngine*>(user)->device, std::exchange(block.memory, nullptr),
                     nullptr);
      },
      "left `memory` null");
}

TEST_F(Misuse, RunningOutOfMemoryAtAnyPointLeaksNothing) {
  const auto model = model_of(parse(kStateful));
  int allowed = 0;
  for (tosac_status status = TOSAC_ERROR_OUT_OF_MEMORY; status != TOSAC_OK; ++allowed) {
    engine.blocks_left = allowed;
    tosac_program* program = nullptr;
    tosac_session* session = nullptr;
    status = tosac_program_create(context.get(), model.get(), &program);
    if (status == TOSAC_OK) status = tosac_session_create(program, &session);
    tosac_program_destroy(program);
    tosac_session_destroy(session);
    ASSERT_EQ(engine.blocks_lent, 0);
    ASSERT_THAT(status, ::testing::AnyOf(TOSAC_OK, TOSAC_ERROR_OUT_OF_MEMORY));
  }
  EXPECT_GT(allowed, 4);
  EXPECT_THAT(tosac_last_error(), HasSubstr("from allocate_memory: out of device memory"));
}

TEST(MisuseOfDataGraphs, IsRefused) {
  if (runtime::ArmLayers::should_skip()) GTEST_SKIP() << "Arm's emulation layer is not installed";
  TestEngine engine(kDataGraph);
  const auto featureless = with(engine.options, &tosac_context_options::created_with, nullptr);
  expect_error(attempt<tosac_context>(tosac_context_create, &engine.adapter, &featureless),
               "created without VK_ARM_data_graph");

  const Network network(engine, engine.create_context().get(), parse(kTwoLayers));
  const Frame frame(engine, network);
  const auto bind = [&](const tosac_buffer& input) {
    return attempt<tosac_bindings>(tosac_bindings_create, network.session.get(), &input, 1,
                                   frame.outputs.data(), 1);
  };
  expect_error(bind(with(frame.inputs[0], &tosac_buffer::memory, nullptr)), "memory is null");
  expect_error(bind(with(frame.inputs[0], &tosac_buffer::memory_offset_bytes, 1)),
               "memory_offset_bytes is 1");
}

}  // namespace
}  // namespace tosac::api
