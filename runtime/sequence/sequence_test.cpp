#include <gtest/gtest.h>

#include <random>

#include "converter/convert.h"
#include "runtime/package/package.h"
#include "runtime/runner.h"
#include "runtime/testing/arm_layers.h"
#include "runtime/testing/test_device.h"
#include "shader/description.h"
#include "shader/formats.h"
#include "tosa/custom.h"
#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"
#include "tosa/verifier.h"

namespace tosac::runtime {
namespace {

using shader::Descriptor;

// Of two sizes, so that the memory between segments is reused unevenly.
TensorType small_type() { return {DType::Int32, {1, 2, 3, 1}}; }
TensorType large_type() { return {DType::Int32, {1, 5, 3, 1}}; }
constexpr int kSeeds = 16;

// Element e of result r is r + the sum over i of (i + 1) * input i's element e, which wraps round.
Result<std::vector<Tensor>> model_of_shader(const NodeView& node, std::span<const Tensor> inputs) {
  std::vector<Tensor> results;
  for (size_t r = 0; r < node.node().results.size(); ++r) {
    std::vector<uint8_t> bytes;
    for (int64_t e = 0; e < node.result_type(r).element_count(); ++e) {
      auto sum = static_cast<int64_t>(r);
      for (int64_t weight = 1; const Tensor& input : inputs) {
        sum += weight++ * input.integer(e % input.type.element_count());
      }
      append(bytes, static_cast<int32_t>(sum));
    }
    results.push_back({node.result_type(r), SharedBytes(std::move(bytes))});
  }
  return results;
}

class RandomGraph {
 public:
  explicit RandomGraph(int seed) : random_(seed) {
    for (const TensorType& type : {small_type(), large_type()}) {
      values_.push_back(graph.add_input(type, fmt::format("x{}", inputs.size())));
      inputs.push_back(random_tensor(type));
      values_.push_back(graph.add_constant(random_tensor(type)));
    }
    for (int i = 0; i < 7; ++i) below(2) == 0 ? add_shader() : add_operator();
    graph.outputs.push_back({"last", values_.back()});
    for (const char* name : {"a", "b", "c"}) graph.outputs.push_back({name, any_value()});
    EXPECT_TRUE(verify(graph));
  }

  Graph graph;
  std::vector<Tensor> inputs;

 private:
  size_t below(size_t count) { return random_() % count; }
  ValueId any_value() { return values_[below(values_.size())]; }
  Tensor random_tensor(const TensorType& type) {
    return parse_tensor(fmt::format("{}{{random {} -9 9}}", type, below(1000)));
  }

  void add_operator() {
    const ValueId left = any_value();
    ValueId right = any_value();
    while (graph.type(right) != graph.type(left)) right = any_value();
    values_.push_back(append_node(graph, Op::Sub, {left, right}, DType::Int32).value()[0]);
  }

  // Declares one of a random kind, and returns the code that reads it into `v` or writes `v` to it.
  std::string bind(shader::Description& description, const TensorType& type, bool is_output) {
    constexpr Descriptor kKinds[] = {Descriptor::Tensor, Descriptor::StorageBuffer,
                                     Descriptor::StorageImage};
    constexpr std::string_view kDeclarations[] = {
        "layout(binding = {0}) uniform tensorARM<int, 4> p{0};\n",
        "layout(binding = {0}) buffer B{0} {{ int p{0}[]; }};\n",
        "layout(binding = {0}, r32i) uniform iimage2D p{0};\n"};
    constexpr std::string_view kAccesses[][2] = {
        {"tensorReadARM(p{0}, uint[](0, {1}, x, 0), v);",
         "tensorWriteARM(p{0}, uint[](0, {1}, x, 0), v);"},
        {"v = p{0}[{1} * 3 + x];", "p{0}[{1} * 3 + x] = v;"},
        {"v = imageLoad(p{0}, ivec2(x, {1})).x;", "imageStore(p{0}, ivec2(x, {1}), ivec4(v));"}};
    const size_t kind = below(std::size(kKinds));
    const uint32_t number = description.inputs.size() + description.outputs.size();
    (is_output ? description.outputs : description.inputs)
        .push_back({{0, number}, kKinds[kind], shader::element_format(type.dtype).value});
    description.code += fmt::format(fmt::runtime(kDeclarations[kind]), number);
    return fmt::format(fmt::runtime(kAccesses[kind][is_output]), number,
                       fmt::format("(y % {})", type.shape[1]));
  }

  void add_shader() {
    shader::Description description = {"main",
                                       {3, 5, 1},
                                       shader::Language::Glsl,
                                       "#version 460\n#extension GL_ARM_tensors : enable\n"};
    std::string body = "uint x = gl_WorkGroupID.x, y = gl_WorkGroupID.y; int v, sum = 0;\n";
    std::vector<ValueId> operands(below(4));
    for (int weight = 1; ValueId& operand : operands) {
      operand = any_value();
      body += fmt::format("{} sum += {} * v;\n", bind(description, graph.type(operand), false),
                          weight++);
    }
    Node node = {.op = Op::Custom, .results = std::vector<ValueId>(1 + below(2))};
    for (int r = 0; ValueId& result : node.results) {
      const TensorType type = below(2) == 0 ? small_type() : large_type();
      result = graph.add_value(type);
      body += fmt::format("v = sum + {}; if (y < {}) {}\n", r++, type.shape[1],
                          bind(description, type, true));
    }
    description.code += fmt::format("void main() {{ {} }}", body);
    const std::string attributes = to_attributes(description);
    for (const std::string_view text : {{"mix"}, kShaderDomain, std::string_view(attributes)}) {
      node.operands.push_back(graph.add_constant(string_attribute(text)));
    }
    node.operands.append_range(operands);
    values_.append_range(node.results);
    graph.nodes.push_back(std::move(node));
  }

  std::mt19937 random_;
  std::vector<ValueId> values_;
};

std::vector<Tensor> reference(const Graph& graph, std::span<const Tensor> inputs) {
  return interpret(graph, inputs, {.run_shader = model_of_shader}).value();
}

Package package_of(const Graph& graph) {
  return read_package(SharedBytes(convert_to_vgf(graph).value())).value();
}

void expect_right(Result<Runner> runner, const RandomGraph& made) {
  ASSERT_TRUE(runner) << runner.error().text();
  // Twice, so that the second run meets what the first left behind.
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(runner->run(made.inputs).value() == reference(made.graph, made.inputs))
        << print(made.graph);
  }
}

TEST(Sequence, SurvivesAVgf) {
  for (int seed = 0; seed < 4 * kSeeds; ++seed) {
    const RandomGraph made(seed);
    EXPECT_TRUE(reference(package_of(made.graph).graph, made.inputs) ==
                reference(made.graph, made.inputs))
        << print(made.graph);
  }
}

TEST(Sequence, RunsOnOurKernels) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    const RandomGraph made(seed);
    expect_right(Runner::compute(test_device(), made.graph), made);
  }
}

TEST(Sequence, RunsThroughTheDataGraph) {
  if (ArmLayers::should_skip()) GTEST_SKIP() << "Arm's emulation layer is not installed";
  const ArmLayers layers;
  const Device device =
      Device::open({.data_graph = DataGraphUse::Required, .validate = true, .poison = true})
          .value();
  for (int seed = 0; seed < kSeeds; ++seed) {
    const RandomGraph made(seed);
    expect_right(Runner::data_graph(device, package_of(made.graph)), made);
  }
  for (const ValidationMessage& message : device.take_validation_messages()) {
    EXPECT_EQ(message.id, kSignedConstantMessage) << message.text;
  }
}

}  // namespace
}  // namespace tosac::runtime
