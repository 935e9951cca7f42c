// What the reader makes of text that is wrong, cut short or built to exhaust it.

#include <gtest/gtest.h>

#include <random>

#include "base/limits.h"
#include "converter/mlir/printer.h"
#include "converter/mlir/reader.h"
#include "tosa/printer.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

using enum Code;

// Each spelling of a region, a constant and a location.
constexpr std::string_view kVaried = R"(#loc = loc("m.tflite":0:0)
!t = tensor<2x!quant.uniform<i32:f32, 0.5:-1>>
module attributes {tfl.metadata = {v = "1\00"}} {
  tosa.variable @v = dense<[1, 2]> : tensor<2xi32>
  func.func private @f(%x: !t) -> !t {
    %0 = tosa.variable_read @v : !t
    %1 = tosa.maximum %x, %0 nan_mode<IGNORE> : (!t, !t) -> tensor<*xi32> loc(fused[#loc, "a"])
    return %1 : !t
  }
  func.func @main(%c: tensor<i1>, %x: !t {tosa.tensor_name = "é"}) -> (!t, tensor<?x1xi32>) {
    %k = tosa.const values(dense_resource<k> : tensor<2xi32>) : () -> !t
    %h = arith.constant dense<"0x0100000002000000"> : tensor<2xi32>
    %s = tosa.const_shape {values = dense<[-1, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %0 = tosa.cond_if %c (%a = %x) : tensor<i1> (!t) -> !t {
      %n = call @f(%a) : (!t) -> !t
      tosa.yield %n : !t
    } else {
      tosa.yield %k : !t
    }
    %1:2 = tosa.while_loop (%i = %0, %j = %h) : (!t, !t) -> (!t, !t) {
      tosa.yield %c : tensor<i1>
    } do {
    ^bb0(%i: !t, %j: !t):
      tosa.yield %j, %i : !t, !t
    }
    %2 = tosa.reshape %1#1, %s : (!t, !tosa.shape<2>) -> tensor<2x1xi32> loc("r"(#loc))
    %3 = "tosa.transpose"(%2) <{perms = array<i32: 0, 1>}> : (tensor<2x1xi32>) -> tensor<?x1xi32>
    return %1#0, %3 : !t, tensor<?x1xi32>
  }
}
{-# dialect_resources: { builtin: { k: "0x040000000300000004000000" } } #-}
)";

Result<Graph> read(std::string_view text) {
  std::vector<std::string> warnings;
  return read_mlir(text, warnings);
}

void expect_error(std::string_view text, Code code, std::string_view words) {
  const Result<Graph> graph = read(text);
  ASSERT_FALSE(graph) << words;
  EXPECT_EQ(graph.error().code, code) << graph.error().text();
  EXPECT_TRUE(graph.error().text().contains(words)) << graph.error().text() << "\nlacks " << words;
}

// `lines` start on line 3.
std::string in_function(std::string_view lines) {
  return fmt::format(
      "!t = tensor<2xi32>\nfunc.func @main(%x: !t, %c: tensor<i1>) {{\n{}\nreturn }}", lines);
}

std::string with_constant(std::string_view data) {
  return in_function(fmt::format("%k = arith.constant {}", data));
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

// What is read must be a graph like any other.
void read_or_refuse(const SharedBytes& file) {
  const Result<Graph> graph = read(text_of(file.view()));
  if (!graph) {
    EXPECT_NE(graph.error().message, "");
    return;
  }
  const Result<Graph> again = read(print_mlir(*graph));
  EXPECT_EQ(again ? print(*again) : again.error().text(), print(*graph)) << text_of(file.view());
}

TEST(MlirErrors, GiveTheLineAndColumn) {
  const std::string_view cases[][2] = {
      {"%y = tosa.abs %x (!t) -> !t", "line 3, column 18: expected ':', but found '('"},
      {"%y = tosa.abs %z : (!t) -> !t", "line 3, column 15: '%z' is not defined before this use"},
      {"%y = tosa.abs %x#1 : (!t) -> !t", "column 15: '%x#1' is not defined"},
      {"%x = tosa.abs %x : (!t) -> !t", "line 3, column 1: '%x' is defined twice"},
      {"%y = tosa.abs %x : (!u) -> !t", "column 21: the type '!u' is not defined"},
      {"%y = tosa.abs %c : (!t) -> !t", "column 21: '%c' is tensor<i1>, but its type is given"},
      {"%y = tosa.abs %x : (!t, !t) -> !t", "column 6: there are 1 operands, but 2 types"},
      {"%y:2 = tosa.abs %x : (!t) -> !t", "column 8: tosa.abs gives 1 results, but 2 are named"},
      {"%y = tosa.abs %x {a = \"b} : (!t) -> !t", "column 23: the string has no closing quote"},
      {"%y = tosa.reverse %x : (!t) -> !t", "column 6: tosa.reverse: axis: is missing"},
      {"%y = tosa.reverse %x axis(4294967296) : (!t) -> !t", "column 27: tosa.reverse: axis: 42"},
      {"%y = tosa.reverse %x axis(0) {axis = 0} : (!t) -> !t", "axis: is given twice"},
      {"%y = tosa.maximum %x, %x nan_mode<NO> : (!t, !t) -> !t", "one of: PROPAGATE, IGNORE"},
      {"%y = tosa.abs %x : (!t) -> tensor<3xi32> loc(\"layer\"(\"net.py\":9:1))",
       "ABS 'layer' at line 3, column 6 (net.py:9:1): output is declared [3]"},
      {"%y = tosa.sin %x : (!t) -> tensor<*xi32>", "at line 3, column 6: TOSA 1.0 has no such"},
      {"%y = call @f(%x) : (!t) -> !t", "column 6: the file does not define the function 'f'"},
      {"tosa.cond_if %c { } else { }", "column 1: a region of tosa.cond_if must end with"},
      {"%y = tosa.variable_read @v : !t", "at line 3, column 6: there is no variable 'v'"},
  };
  for (const auto& [line, words] : cases) expect_error(in_function(line), Malformed, words);
}

TEST(MlirErrors, CountLinesWhateverEndsThem) {
  for (const std::string_view end : {"\n", "\r\n", "\r"}) {
    expect_error(fmt::format("\xef\xbb\xbf// é{0}module {{{0}\t?", end), Malformed,
                 "line 3, column 2: expected an operation");
  }
}

TEST(MlirErrors, ConstantsMustMatchTheirType) {
  const std::string_view cases[][2] = {
      {"dense<[1, 2, 3]> : !t", "column 27: this list has 3 items, but its type says 2"},
      {"dense<[[1], [2]]> : !t", "column 28: expected a number, but found '['"},
      {"dense<[1, 2.5]> : !t", "column 31: '2.5' is not a value of i32"},
      {"dense<256> : tensor<i8>", "256 does not fit in i8"},
      {"dense<-129> : tensor<i8>", "-129 does not fit in i8"},
      {"dense<-1> : tensor<ui8>", "-1 does not fit in ui8"},
      {"dense<1.0e+39> : tensor<f32>", "does not fit in f32"},
      {"dense<500.0> : tensor<f8E4M3FN>", "does not fit in f8E4M3FN"},
      {"dense<> : !t", "expected a number"},
      {"dense<\"0x010203\"> : !t", "the data has 3 bytes, but 2 elements of i32 take 8"},
      {"dense<\"0x0102030G\"> : !t", "column 37: 'G' is not a hexadecimal digit"},
      {"dense<\"0x01\"> : tensor<8xi1>", "all true to some releases"},
      {"dense<1> : tensor<?xi8>", "the dimensions of a constant must be known"},
      {"dense_resource<__elided__> : !t", "printed with its large constants elided"},
  };
  for (const auto& [data, words] : cases) expect_error(with_constant(data), Malformed, words);
}

TEST(MlirErrors, NameWhatIsUnsupported) {
  const std::string_view cases[][2] = {
      {"%y = tosa.dim %x axis(0) : (!t) -> !tosa.shape<1>", "'tosa.dim' belongs to TOSA 1.1"},
      {"%y = \"tfl.unique\"(%x) : (!t) -> !t", "column 6: 'tfl.unique' is not an operator of TOSA"},
      {"%y = linalg.fill ins(%x : !t)", "'linalg.fill' is not an operator of TOSA 1.0"},
      {"%y = tosa.abs %x saturate(true) : (!t) -> !t", "saturate: is not an attribute of it"},
      {"%y = tosa.cast %x input_unsigned(true) : (!t) -> tensor<2xf32>", "belongs to TOSA 1.1"},
      {"%y = tosa.cast %x : (!t) -> tensor<2xf4E2M1FN>", "element type 'f4E2M1FN' is not in"},
      {"%y = tosa.abs %x : (!t) -> memref<2xi32>", "'memref<2xi32>' is not a type of TOSA"},
      {"%y = tosa.abs %x : (!t) -> tensor<2xui32>", "only RESCALE reads or writes unsigned"},
      {"%k = arith.constant dense<4294967296> : tensor<i64>", "i32, to which i64 is narrowed"},
      {"%k = arith.constant dense<1.0e+39> : tensor<f64>", "f32, to which f64 is narrowed"},
      {"return\n^bb1:", "line 4, column 1: TOSA's regions have only one block"},
  };
  for (const auto& [line, words] : cases) expect_error(in_function(line), Unsupported, words);
  expect_error("func.func @a() { return } func.func @b() { return }", Unsupported,
               "2 functions that could be the model, such as 'a', 'b'");
  expect_error("func.func @a(%x: tensor<*xi8>) { return }", Unsupported, "a tensor with a rank");
}

TEST(MlirErrors, RecogniseTheOldDialect) {
  for (const std::string_view line : {
           "%y = \"tosa.const\"() {value = dense<1> : !t} : () -> !t",
           "%y = tosa.reshape %x {new_shape = array<i64: 2>} : (!t) -> !t",
           "%y = tosa.clamp %x {min_int = 0 : i64, max_int = 6 : i64} : (!t) -> !t",
           "%y = tosa.negate %x : (!t) -> !t",
           "%y = tosa.transpose %x, %x : (!t, !t) -> !t",
           "%y = tosa.fully_connected %x, %x, %x : (!t, !t, !t) -> !t",
       }) {
    expect_error(in_function(line), Unsupported, "the TOSA dialect from before 1.0");
  }
}

TEST(MlirErrors, NestingHasALimit) {
  for (const std::string& text : {
           repeated("module {", 100000),
           repeated("\"a.b\"() ({", 100000),
           "#a = " + repeated("[", 100000),
           "#a = " + repeated("{a = ", 100000),
           "#a = loc(" + repeated("fused[", 100000),
           "#a = loc(" + repeated("\"a\"(", 100000),
           "!a = " + repeated("tensor<", 100000),
           "!a = " + repeated("tensor<i8, ", 100000),
           "{-# " + repeated("a: {", 100000),
       }) {
    expect_error(text, Unsupported, "nested past the limit of 100");
  }
  const std::string wrapping = repeated("[", 60) + "{}" + repeated("]", 60);
  const auto wrapped = [&](std::string_view name) {
    return fmt::format(fmt::runtime(wrapping), name);
  };
  const std::string alias = "#a = " + wrapped("1") + "\n";
  EXPECT_TRUE(read(alias + "#b = [#a]\n" + in_function("")));
  expect_error(alias + "#b = " + wrapped("#a"), Unsupported, "nested past the limit of 100");
  expect_error(with_constant("dense<" + repeated("[", 100000)), Malformed, "is never closed");
  expect_error(with_constant("dense<0> : tensor<" + repeated("1x", 100000) + "i8>"), Unsupported,
               "the rank is 100000");
  const auto branches = [](int depth) {
    return in_function(repeated("tosa.cond_if %c {", depth) + repeated("tosa.yield }", depth));
  };
  EXPECT_TRUE(read(branches(6)));
  expect_error(branches(7), Unsupported, "depth is 7, past the limit of 6");
  expect_error("func.func @main() { call @main() : () -> ()  return }", Unsupported, "calls recur");
}

TEST(MlirErrors, ASmallFileCannotStandForAVastGraph) {
  for (const std::string_view shape : {"1000000000", "4294967296x4294967296x4294967296"}) {
    expect_error(with_constant(fmt::format("dense<1> : tensor<{}xi32>", shape)), Unsupported,
                 "expand past the limit");
  }
  std::string aliases = "#a0 = [1, 1]";
  for (int i = 0; i < 60; ++i) aliases += fmt::format(" #a{0} = [#a{1}, #a{1}]", i + 1, i);
  expect_error(aliases, Unsupported, "the aliases expand past the limit");
  std::string doubling = "func.func private @f30() { return }";
  for (int i = 0; i < 30; ++i) {
    doubling += fmt::format("func.func {}@f{}() {{ {} return }}", i == 0 ? "" : "private ", i,
                            repeated(fmt::format("call @f{}() : () -> () ", i + 1), 2));
  }
  expect_error(doubling, Unsupported, "expand past the limit");
}

TEST(MlirErrors, EachResultCountsHoweverShortItsType) {
  const ScopedLimit small(Limit::ExpansionBytes, 1 << 16);
  const auto custom = [](int results) {
    return in_function(fmt::format(
        R"("tosa.custom"() {{operator_name = "a", domain_name = "b", implementation_attrs = ""}})"
        " : () -> ({}!t) loc(unknown)",
        repeated("!t,", results - 1)));
  };
  EXPECT_TRUE(read(custom(10)));
  expect_error(custom(10'000), Unsupported, "expand past the limit");
}

TEST(MlirErrors, AVastShapeIsRefusedBeforeItIsUsed) {
  expect_error(in_function(R"(
      %s = tosa.const_shape {values = dense<1> : tensor<20000xindex>} : () -> !tosa.shape<20000>
      %0 = tosa.reshape %x, %s : (!t, !tosa.shape<20000>) -> !t)"),
               Malformed, "shape has 20000 values, which is far too many");
}

TEST(MlirErrors, NarrowingNeverChangesASign) {
  const auto cast_to = [](std::string_view element) {
    return in_function(fmt::format(R"(
        %k = arith.constant dense<3000000000> : tensor<ui32>
        %0 = tosa.cast %k : (tensor<ui32>) -> tensor<{}>)",
                                   element));
  };
  EXPECT_TRUE(read(cast_to("i32")));
  expect_error(cast_to("i64"), Unsupported, "tosa.cast on ui32 is not in TOSA 1.0");
  EXPECT_TRUE(read(with_constant("dense<200> : tensor<i8>")));
  EXPECT_TRUE(read(with_constant("dense<[-128, 127]> : tensor<2xsi8>")));
  expect_error(with_constant("dense<200> : tensor<si8>"), Malformed, "does not fit");
}

TEST(MlirErrors, ABoundTooSmallForADoubleIsZero) {
  const auto clamp_to = [](std::string_view bound) {
    return print(read(fmt::format(R"(!t = tensor<2xf64>
        func.func @main(%x: !t) -> !t {{
          %0 = tosa.clamp %x {{min_val = -1.0 : f64, max_val = {} : f64}} : (!t) -> !t
          return %0 : !t }})",
                                  bound))
                     .value());
  };
  EXPECT_EQ(clamp_to("1.0e-400"), clamp_to("0.0"));
  EXPECT_EQ(clamp_to("0." + repeated("0", 400) + "1"), clamp_to("0.0"));
  EXPECT_EQ(clamp_to("1" + repeated("0", 400) + ".0e-1"), clamp_to("1.0e400"));
  EXPECT_NE(clamp_to("1.0e400"), clamp_to("0.0"));
}

TEST(MlirErrors, EveryTruncationIsRefused) {
  ASSERT_TRUE(read(kVaried)) << read(kVaried).error().text();
  for_each_truncation(bytes_of(kVaried.substr(0, kVaried.size() - 1)), [](const SharedBytes& part) {
    EXPECT_FALSE(read(text_of(part.view()))) << part.size();
  });
}

TEST(MlirErrors, ChangedBytesAreReadOrRefused) {
  for_each_mutation(bytes_of(kVaried), 5000, read_or_refuse);
  for_each_mutation(bytes_of(print_mlir(control_flow_sample())), 5000, read_or_refuse);
}

// Few changed bytes get past the syntax. Many changed words do.
TEST(MlirErrors, ChangedWordsAreReadOrRefused) {
  std::vector<std::string> texts(40, std::string(kVaried));
  texts.resize(60, print_mlir(control_flow_sample()));
  for (const OpInfo& row : all_ops()) {
    if (!row.signatures.empty()) texts.push_back(print_mlir(sample_graphs(row)[0]));
  }
  std::mt19937 random(1);
  const auto word_in = [&](std::string_view text) {
    constexpr std::string_view kBreaks = " \n,()<>[]{}\"x";
    const size_t start = text.find_last_of(kBreaks, random() % text.size()) + 1;
    return text.substr(start, text.find_first_of(kBreaks, start) - start);
  };
  for (int i = 0; i < 20000; ++i) {
    std::string text = texts[i % texts.size()];
    for (int changes = 1 + i % 3; changes > 0; --changes) {
      const std::string word(word_in(random() % 2 == 0 ? text : texts[random() % texts.size()]));
      const std::string_view old = word_in(text);
      text.replace(old.data() - text.data(), old.size(), word);
    }
    read_or_refuse(SharedBytes::copy_of(bytes_of(text)));
  }
}

}  // namespace
}  // namespace tosac
