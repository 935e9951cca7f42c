#include "converter/mlir/reader.h"

#include <gtest/gtest.h>

#include "tosa/printer.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

using Texts = std::vector<std::string>;

Graph read(std::string_view text, Texts* warnings = nullptr) {
  Texts found;
  Result<Graph> graph = read_mlir(text, found);
  if (!graph) throw std::runtime_error(graph.error().text());
  EXPECT_TRUE(is_mlir_text(text));
  if (warnings != nullptr) *warnings = std::exchange(found, {});
  EXPECT_EQ(found, Texts());
  return *std::move(graph);
}

void expect_graph(std::string_view text, std::string_view expected) {
  EXPECT_EQ(print(read(text)), print(parse(expected))) << text;
}

// `data` is what follows "values =".
Tensor constant(std::string_view data, std::string_view type, std::string_view resources = "") {
  Texts warnings;
  const Graph graph = read(fmt::format(R"(func.func @main() -> tensor<{1}> {{
      %0 = "tosa.const"() <{{values = {0} : tensor<{1}>}}> : () -> tensor<{1}>
      return %0 : tensor<{1}> }} {2})",
                                       data, type, resources),
                           &warnings);
  return graph.constant(graph.outputs[0].value);
}

Texts names_of(const std::vector<Port>& ports) {
  Texts names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

TEST(MlirReader, EverySpellingGivesOneGraph) {
  for (const std::string_view pool : {
           R"("tosa.max_pool2d"(%x) <{kernel = array<i64: 2, 1>, nan_mode = #tosa.nan_mode<IGNORE>,
                pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}>)",
           R"("tosa.max_pool2d"(%x) {kernel = [2, 1], nan_mode = #tosa<nan_mode<IGNORE>>,
                pad = [0, 0, 0, 0], "stride" = #ones})",
           R"(tosa.max_pool2d %x {kernel = array<i64: 2, 1>, nan_mode = "IGNORE",
                pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>})",
           R"(tosa.max_pool2d %x {kernel = array<i64: 2, 1>, nan_mode = IGNORE,
                pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, vendor.hint = {a = [1]}})",
           R"(tosa.max_pool2d %x kernel([2, 1]) stride([1, 1]) pad([0, 0, 0, 0]) nan_mode<IGNORE>)",
       }) {
    expect_graph(fmt::format(R"(#ones = array<i64: 1, 1>
        !out = tensor<?x2x3x1xf16>
        func.func @f(%x: tensor<?x3x3x1xf16>) -> !out {{
          %0 = {} : (tensor<?x3x3x1xf16>) -> !out  // A comment, with a " in it.
          func.return %0 : !out
        }})",
                             pool),
                 R"(graph(%x: fp16[?,3,3,1]) {
                      %y = max_pool2d(%x) kernel=[2,1] nan_mode=ignore  return %y })");
  }
}

TEST(MlirReader, ReadsAModuleThatIsAllGeneric) {
  const Graph graph = read(R"("builtin.module"() ({
      "tosa.variable"() <{initial_value = dense<3> : tensor<2xi32>, sym_name = "v", type = i32,
                          var_shape = dense<2> : tensor<1xindex>}> : () -> ()
      "func.func"() <{arg_attrs = [{tosa.tensor_name = "a"}], res_attrs = [{tosa.tensor_name = "b"}],
                      function_type = (tensor<2xi32>) -> tensor<2xi32>, sym_name = "main"}> ({
      ^bb0(%arg0: tensor<2xi32>):
        %0 = "tosa.variable_read"() <{name = "v"}> : () -> tensor<2xi32>
        "tosa.variable_write"(%arg0) <{name = "v"}> : (tensor<2xi32>) -> ()
        "func.return"(%0) : (tensor<2xi32>) -> ()
      }) : () -> ()
    }) {other.map = affine_map<(d0) -> (d0)>} : () -> ())");
  EXPECT_EQ(print(graph), print(parse(R"(graph(%x: int32[2]) {
      variable 'v' int32[2]{3}
      %y: int32 = variable_read() name='v'
      variable_write(%x) name='v'
      return %y })")));
  EXPECT_EQ(names_of(graph.inputs), Texts{"a"});
  EXPECT_EQ(names_of(graph.outputs), Texts{"b"});
}

TEST(MlirReader, DecodesConstants) {
  const std::string_view cases[][3] = {
      {"dense<-3>", "2x2xi8", "int8[2,2]{-3}"},
      {"dense<[[1, 255], [-128, 0x7F]]>", "2x2xi8", "int8[2,2]{1,-1,-128,127}"},
      {"dense<[200, 0]>", "2xui8", "int8[2]{-56,0}"},
      {"dense<\"0x0100FFFF\">", "2xi16", "int16[2]{1,-1}"},
      {"dense<\"0x0201\">", "3xi16", "int16[3]{258}"},
      {"dense<\"0x0F0209\">", "3xi4", "int4[3]{-1,2,-7}"},
      {"dense<\"0xFEFFFFFFFFFF000000000001\">", "2xi48", "int48[2]{-2,1099511627776}"},
      {"dense<[true, false, 1]>", "3xi1", "bool[3]{1,0,1}"},
      {"dense<\"0x0D01\">", "9xi1", "bool[9]{1,0,1,1,0,0,0,0,1}"},
      {"dense<\"0x010001\">", "3xi1", "bool[3]{1,0,1}"},
      {"dense<\"0xFF\">", "20xi1", "bool[20]{1}"},
      {"dense<[1.5, -2.500000e-01, 0x40000000, 3.]>", "4xf32", "fp32[4]{1.5,-0.25,2,3}"},
      {"dense<[0x3C00, 6.550400e+04]>", "2xf16", "fp16[2]{1,65504}"},
      {"dense<448.0>", "f8E4M3FN", "fp8e4m3[]{448}"},
      {"dense<[-2147483648, 7]>", "2xi64", "int32[2]{-2147483648,7}"},
      {"dense<\"0xFEFFFFFFFFFFFFFF0300000000000000\">", "2xi64", "int32[2]{-2,3}"},
      {"dense<[0.1, 0x4000000000000000]>", "2xf64", "fp32[2]{0.1,2}"},
      {"dense<[5, -6]>", "2x!quant.uniform<i8<-127:127>:f32:0, {0.5, 1.0e-02:3}>", "int8[2]{5,-6}"},
  };
  for (const auto& [data, type, expected] : cases) {
    EXPECT_TRUE(constant(data, type) == parse_tensor(expected)) << data;
  }
  EXPECT_TRUE(constant("dense_resource<blob.1>", "2xi16",
                       R"({-# external_resources: { a: { b: true } }, dialect_resources: {
                            builtin: { blob.1: "0x020000000500FFFF" } } #-})") ==
              parse_tensor("int16[2]{5,-1}"));
}

TEST(MlirReader, QuantisedTypesAreTheirStorage) {
  expect_graph(R"(
      !in = tensor<3x!quant.uniform<u8:f32, 0.5:128>>
      !out = tensor<3x!quant.uniform<i8:f32, 0.5>>
      func.func @main(%x: !in) -> tensor<3xi8> {
        %m = arith.constant dense<16384> : tensor<1xi16>
        %s = tosa.const values(dense<14> : tensor<1xi8>) : () -> tensor<1xi8>
        %i = "tosa.const"() {values = dense<128> : tensor<1xui8>} : () -> tensor<1xui8>
        %o = "tosa.const"() {values = dense<0> : tensor<1xi8>}
            : () -> tensor<1x!quant.uniform<i8:f32, 0.5>>
        %0 = tosa.rescale %x, %m, %s, %i, %o scale32(false) rounding_mode<SINGLE_ROUND>
            per_channel(false) input_unsigned(true) output_unsigned(false)
            : (!in, tensor<1xi16>, tensor<1xi8>, tensor<1xui8>, tensor<1xi8>) -> !out
        %1 = quant.scast %0 : !out to tensor<3xi8>
        return %1 : tensor<3xi8>
      })",
               R"(graph(%x: int8[3]) {
        %y: int8 = rescale(%x, int16[1]{16384}, 14, -128, 0) input_unsigned=true
        %z = identity(%y)  return %z })");
}

TEST(MlirReader, NarrowsWideTypesAndSaysSo) {
  Texts warnings;
  const Graph graph = read(R"(func.func @main(%x: tensor<2x3xf64>) -> tensor<2xi64> {
      %r = tosa.clamp %x min_val(0.0 : f64) max_val(1.7976931348623157E+308 : f64)
          : (tensor<2x3xf64>) -> tensor<2x3xf64>
      %0 = tosa.argmax %r {axis = 1 : i32} : (tensor<2x3xf64>) -> tensor<2xi32>
      %1 = tosa.cast %0 : (tensor<2xi32>) -> tensor<2xi64>
      return %1 : tensor<2xi64> })",
                           &warnings);
  EXPECT_EQ(print(graph), print(parse(R"(graph(%x: fp32[2,3]) {
      %r = clamp(%x) min_val=0 max_val=inf
      %y = argmax(%r) axis=1  %z = identity(%y)  return %z })")));
  EXPECT_EQ(warnings, (Texts{"input 'input_0' is f64, and is narrowed to fp32",
                             "output 'output_0' is i64, and is narrowed to int32"}));
}

TEST(MlirReader, InfersRanksAndSpellsOutSizes) {
  expect_graph(R"(func.func @main(%x: tensor<2x6xi32>) -> tensor<*xi32> {
      %s = tosa.const_shape {values = dense<[-1, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
      %0 = tosa.reshape %x, %s : (tensor<2x6xi32>, !tosa.shape<2>) -> tensor<3x4xi32>
      %1 = tosa.abs %0 : (tensor<3x4xi32>) -> tensor<*xi32>
      return %1 : tensor<*xi32> })",
               "graph(%x: int32[2,6]) { %y = reshape(%x, [3,4])  %z = abs(%y)  return %z }");
}

TEST(MlirReader, RegionsTakeArgumentsOrCapture) {
  for (const std::string_view branches : {
           R"((%a = %x) : tensor<i1> (!t) -> !t { ^bb0(%a: !t):
                %n = tosa.abs %a : (!t) -> !t  tosa.yield %n : !t
              } else { ^bb0(%a: !t): tosa.yield %a : !t })",
           R"(: tensor<i1> -> !t { %n = tosa.abs %x : (!t) -> !t  tosa.yield %n : !t
              } else { tosa.yield %x : !t })",
           R"(-> (!t) { %n = tosa.abs %x : (!t) -> !t  tosa.yield %n : !t
              } else { tosa.yield %x : !t })",
       }) {
    expect_graph(fmt::format(R"(!t = tensor<2xi32>
        func.func @main(%c: tensor<i1>, %x: !t) -> !t {{
          %0 = tosa.cond_if %c {}
          return %0 : !t }})",
                             branches),
                 R"(graph(%c: bool[], %x: int32[2]) {
          %y: int32 = cond_if(%c, %x) graph(%a: int32[2]) { %n = abs(%a)  return %n }
                                      graph(%a: int32[2]) { return %a }
          return %y })");
  }
}

TEST(MlirReader, ALoopCarriesWhatItCaptures) {
  expect_graph(R"(!t = tensor<i32>
      func.func @main(%x: !t, %limit: !t) -> !t {
        %one = arith.constant dense<1> : !t
        %r:2 = tosa.while_loop (%i = %one, %sum = %x) : (!t, !t) -> (!t, !t) {
          %go = tosa.greater %limit, %i : (!t, !t) -> tensor<i1>
          tosa.yield %go : tensor<i1>
        } do {
        ^bb0(%j: !t, %total: !t):
          %next = tosa.add %j, %one : (!t, !t) -> !t
          tosa.yield %next, %j : !t, !t
        }
        return %r#1 : !t
      })",
               R"(graph(%x: int32[], %limit: int32[]) {
        %a: int32, %b: int32, %c: int32 = while_loop(int32[]{1}, %x, %limit)
            graph(%i: int32[], %s: int32[], %l: int32[]) { %go = greater(%l, %i)  return %go }
            graph(%i: int32[], %s: int32[], %l: int32[]) {
              %n = add(%i, int32[]{1})  return %n, %i, %l }
        return %b })");
}

TEST(MlirReader, InlinesCallsIntoThePublicFunction) {
  expect_graph(R"(!t = tensor<2xi32>
      module @net {
        tosa.variable @"last seen" : !t
        func.func private @declared(!t) -> !t
        func.func private @twice(%x: !t) -> !t {
          %0 = tosa.add %x, %x : (!t, !t) -> !t
          tosa.variable_write @"last seen", %0 : !t
          return %0 : !t
        }
        func.func @forward(%x: !t) -> !t {
          %0 = call @twice(%x) : (!t) -> !t
          %1 = func.call @twice(%0) : (!t) -> !t
          return %1 : !t
        }
      })",
               R"(graph(%x: int32[2]) {
        variable 'last seen' int32[2]
        %a = add(%x, %x)  variable_write(%a) name='last seen'
        %b = add(%a, %a)  variable_write(%b) name='last seen'
        return %b })");
}

TEST(MlirReader, NamesPorts) {
  const auto names = [](std::string_view first, std::string_view attributes) {
    return names_of(read(fmt::format("func.func @main(%a: tensor<i8> {}, %b: tensor<i8>) {} "
                                     "{{ return }}",
                                     first, attributes))
                        .inputs);
  };
  const std::string_view path = R"({tf_saved_model.index_path = ["p"]})";
  EXPECT_EQ(names("", ""), (Texts{"input_0", "input_1"}));
  EXPECT_EQ(names(path, ""), (Texts{"p", "input_1"}));
  EXPECT_EQ(names(R"({ml_program.identifier = "\C3\A9;é"})", ""), (Texts{"é;é", "input_1"}));
  EXPECT_EQ(names(path, R"(attributes {tf.entry_function = {inputs = "x:0,y:0"}})"),
            (Texts{"x:0", "y:0"}));
  EXPECT_EQ(names(path, R"(attributes {tf.entry_function = {inputs = "x:0"}})"),
            (Texts{"p", "input_1"}));
}

TEST(MlirReader, LocationsNameTheLayer) {
  const std::string_view cases[][2] = {
      {"", "ABS '%y' at line 2, column 6"},
      {"loc(unknown)", "ABS"},
      {R"(loc("net.py":3:7 to :9))", "ABS at net.py:3:7"},
      {"loc(#layer)", "ABS 'conv1' at line 2, column 6"},
      {R"(loc(fused<"why">["relu"("net.py":4:1), #layer]))", "ABS 'relu' at net.py:4:1"},
      {R"(loc(callsite("a.py":1:2 at "b.py":3:4)))", "ABS at a.py:1:2"},
      {"loc(#cycle)", "ABS"},
  };
  for (const auto& [location, expected] : cases) {
    const Graph graph = read(fmt::format(R"(func.func @main(%x: tensor<i32> loc("x")) {{
%y = tosa.abs %x : (tensor<i32>) -> tensor<i32> {}
      return loc(unknown) }} loc(#layer)
      #layer = loc("conv1"("model.tflite":0:0))
      #cycle = loc(fused[#cycle, #cycle]))",
                                         location));
    EXPECT_EQ(NodeView(graph, graph.nodes[0]).describe(), expected);
  }
}

TEST(MlirReader, WarnsOfAnAttributeThatItIgnores) {
  Texts warnings;
  read(R"(func.func @main(%x: tensor<f32>) {
%y = tosa.maximum %x, %x {nan_mod = IGNORE} : (tensor<f32>, tensor<f32>) -> tensor<f32>
      return })",
       &warnings);
  EXPECT_EQ(warnings,
            Texts{"line 2, column 6: tosa.maximum has no attribute 'nan_mod' in TOSA 1.0, "
                  "so it is ignored"});
}

}  // namespace
}  // namespace tosac
