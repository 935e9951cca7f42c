#include "tests/kernels/harness.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "runtime/plan/contraction.h"
#include "runtime/runner.h"
#include "runtime/testing/test_device.h"
#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

// The conformance run applies the specification's own bounds; these only catch wrong formulas.
bool is_close(double actual, double expected, DType type, double least_magnitude) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected || !is_float(type)) return actual == expected;
  const int bits = type == DType::Fp32 ? 17 : info(type).fraction_bits - 1;
  return std::abs(actual - expected) <=
             std::ldexp(std::max(std::abs(expected), least_magnitude), -bits) &&
         std::isfinite(expected);
}

// A long sum may cancel to far less than the partial sums whose rounding it carries.
double least_magnitude(const Graph& graph) {
  int64_t terms = 1;
  for (const Node& node : graph.nodes) {
    if (info(node.op).fusion != Fusion::Contraction) continue;
    const plan::Contraction form = plan::describe_contraction(NodeView(graph, node));
    terms = std::max(terms, form.taps() * form.depth);
  }
  return std::max(1.0, std::sqrt(terms) / 8);
}

}  // namespace

plan::DeviceCaps device_caps() { return runtime::test_device().info().caps; }

int seed_count() {
  const char* count = std::getenv("TOSAC_RANDOM_GRAPHS");
  return count != nullptr ? std::stoi(count) : 24;
}

std::vector<Tensor> run_kernels(const Graph& graph, std::span<const Tensor> inputs) {
  return runtime::Runner::compute(runtime::test_device(), graph).value().run(inputs).value();
}

void expect_matches_reference(const Graph& graph, std::span<const Tensor> inputs,
                              const plan::Options& options, const plan::DeviceCaps& caps) {
  const auto expected = interpret(graph, inputs);
  ASSERT_TRUE(expected) << expected.error().text() << "\n" << print(graph);
  auto runner = runtime::Runner::compute(runtime::test_device().with_caps(caps), graph, options);
  ASSERT_TRUE(runner) << runner.error().text() << "\n" << print(graph);
  const auto actual = runner->run(inputs);
  ASSERT_TRUE(actual) << actual.error().text();
  ASSERT_EQ(actual->size(), expected->size());
  const double least = least_magnitude(graph);
  for (size_t output = 0; output < expected->size(); ++output) {
    const Tensor& got = (*actual)[output];
    const Tensor& want = (*expected)[output];
    ASSERT_EQ(got.type, want.type);
    if (got == want) continue;
    for (int64_t i = 0; i < want.type.element_count(); ++i) {
      ASSERT_TRUE(is_close(got.real(i), want.real(i), want.type.dtype, least))
          << "output " << output << " element " << i << " is " << got.real(i) << ", not "
          << want.real(i) << "\n"
          << print(graph) << print(*plan::make_plan(graph, caps, options));
    }
  }
}

std::vector<Tensor> full_range_inputs(const Graph& graph) {
  std::vector<Tensor> inputs;
  inputs.reserve(graph.inputs.size());
  for (const Port& input : graph.inputs) {
    inputs.push_back(
        parse_tensor(fmt::format("{}{{random {}}}", graph.type(input.value), 100 + inputs.size())));
  }
  return inputs;
}

void expect_matches_reference(std::string_view text, const plan::Options& options,
                              const plan::DeviceCaps& caps) {
  const Graph graph = parse(text);
  expect_matches_reference(graph, full_range_inputs(graph), options, caps);
}

}  // namespace tosac
