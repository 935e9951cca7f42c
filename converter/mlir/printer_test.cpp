#include "converter/mlir/printer.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "converter/mlir/reader.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

Graph read_back(const Graph& graph) {
  std::vector<std::string> warnings;
  Result<Graph> again = read_mlir(print_mlir(graph), warnings);
  if (!again) throw std::runtime_error(again.error().text() + "\n" + print_mlir(graph));
  EXPECT_EQ(warnings, std::vector<std::string>());
  return *std::move(again);
}

// The graph's own text form does not go through the code under test, and MLIR's holds the names.
void expect_round_trip(const Graph& graph) {
  const Graph again = read_back(graph);
  EXPECT_EQ(print(again, INT64_MAX), print(graph, INT64_MAX));
  EXPECT_EQ(print_mlir(again), print_mlir(graph));
}

void expect_same_bits(const Tensor& tensor) {
  Graph graph;
  graph.outputs.push_back({"y", graph.add_constant(tensor)});
  const Graph again = read_back(graph);
  EXPECT_TRUE(again.constant(again.outputs[0].value) == tensor) << print_mlir(graph);
}

TEST(MlirPrinter, WritesTheGenericForm) {
  Graph graph = parse(R"(graph(%x: fp32[?,2]) {
      %y = clamp(%x) min_val=0 max_val=6
      %z = pad(%y, [0,0,1,0], 0.5)
      return %z })");
  graph.inputs[0].name = "in";
  graph.outputs[0].name = "out";
  graph.nodes[0].origin = "net.py:3";
  EXPECT_EQ(print_mlir(graph), R"(module {
  func.func @main(%0: tensor<?x2xf32>) -> (tensor<?x3xf32>) attributes {tf.entry_function = {inputs = "in", outputs = "out"}} {
    %1 = "tosa.const_shape"() <{values = dense<[0, 0, 1, 0]> : tensor<4xindex>}> : () -> !tosa.shape<4> loc(unknown)
    %2 = "tosa.const"() <{values = dense<0.5> : tensor<1xf32>}> : () -> tensor<1xf32> loc(unknown)
    %3 = "tosa.clamp"(%0) <{min_val = 0.0 : f32, max_val = 6.0 : f32, nan_mode = #tosa.nan_mode<PROPAGATE>}> : (tensor<?x2xf32>) -> tensor<?x2xf32> loc("y"("net.py:3"))
    %4 = "tosa.pad"(%3, %1, %2) : (tensor<?x2xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<?x3xf32> loc("z")
    return %4 : tensor<?x3xf32>
  }
}
)");
}

TEST(MlirPrinter, EveryOperatorAndSignatureReadsBack) {
  for (const OpInfo& row : all_ops()) {
    for (const Graph& graph : sample_graphs(row)) expect_round_trip(graph);
  }
}

TEST(MlirPrinter, RandomGraphsReadBack) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    expect_round_trip(random_graph(seed, 10).graph);
  }
}

TEST(MlirPrinter, RegionsVariablesAndCustomOperatorsReadBack) {
  expect_round_trip(control_flow_sample());
}

TEST(MlirPrinter, AGraphWithNoPortsReadsBack) { expect_round_trip(Graph()); }

// Lists and hexadecimal strings, with NaN payloads, signed zeros and subnormals.
TEST(MlirPrinter, ConstantsKeepEveryBit) {
  std::mt19937_64 random(1);
  for (int number = 0; number < static_cast<int>(DType::Shape); ++number) {
    const auto dtype = static_cast<DType>(number);
    for (int trial = 0; trial < 100; ++trial) {
      std::vector<int64_t> values(1 + trial);
      for (int64_t& value : values) {
        value = dtype == DType::Bool ? random() % 2
                                     : static_cast<int64_t>(random()) >> (64 - info(dtype).bits);
      }
      expect_same_bits(integer_tensor({dtype, {1, std::ssize(values)}}, values));
    }
  }
  for (const DType dtype : {DType::Fp16, DType::Bf16}) {
    std::vector<int64_t> values(64);
    for (int first = 0; first < 1 << 16; first += 64) {
      std::ranges::iota(values, first);
      expect_same_bits(integer_tensor({dtype, {8, 8}}, values));
    }
  }
}

TEST(MlirPrinter, AnyNameReadsBack) {
  using namespace std::string_literals;
  for (const std::string& name : {"層/é:0"s, "a,b"s, "\"}) \\ //\n"s, "\xff\0\x1b"s, ""s}) {
    Graph graph;
    const ValueId x = graph.add_input({DType::Int32, {2}}, name);
    const ValueId y = graph.add_value({DType::Int32, {2}}, name);
    graph.nodes.push_back({.op = Op::Abs, .operands = {x}, .results = {y}, .origin = name});
    graph.outputs.push_back({name, y});
    const Graph again = read_back(graph);
    EXPECT_EQ(again.inputs[0].name, name);
    EXPECT_EQ(again.outputs[0].name, name);
    EXPECT_EQ(again.nodes[0].origin, name);
    EXPECT_EQ(again.value(again.nodes[0].results[0]).name, name);
  }
}

}  // namespace
}  // namespace tosac
