#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <spirv-tools/libspirv.hpp>

#include "spirv/decoder.h"
#include "spirv/encoder.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/verifier.h"

namespace tosac::spirv {
namespace {

std::string disassembly(std::string_view graph) {
  std::string text;
  spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Disassemble(encode(parse(graph), "main")->words, &text);
  return text;
}

// Decodes a graph from %x, which is int32[2,2], to %y. Returns its text, or the error.
std::string decoded(std::string_view declarations, std::string_view body) {
  const std::string text = fmt::format(R"(
      %tosa = OpExtInstImport "TOSA.001000.1"
      OpDecorate %in DescriptorSet 0  OpDecorate %in Binding 0
      OpDecorate %out DescriptorSet 0  OpDecorate %out Binding 1
      %int = OpTypeInt 32 0
      %n0 = OpConstant %int 0  %n1 = OpConstant %int 1  %n2 = OpConstant %int 2
      %list1 = OpTypeArray %int %n1  %list2 = OpTypeArray %int %n2
      %s1 = OpConstantComposite %list1 %n1
      %s2 = OpConstantComposite %list1 %n2
      %s22 = OpConstantComposite %list2 %n2 %n2
      %one = OpTypeTensorARM %int %n1 %s1
      %row = OpTypeTensorARM %int %n1 %s2
      %square = OpTypeTensorARM %int %n2 %s22
      {}
      %type = OpTypeGraphARM 1 %square %square
      OpGraphEntryPointARM %graph "main" %in %out
      %graph = OpGraphARM %type
      %x = OpGraphInputARM %square %n0
      {}
      OpGraphSetOutputARM %y %n0
      OpGraphEndARM)",
                                       declarations, body);
  std::vector<uint32_t> words;
  EXPECT_TRUE(spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Assemble(text, &words)) << text;
  Graph graph;
  const Linkage linkage{.inputs = {{{0, 0}, graph.add_input({DType::Int32, {2, 2}}, "x")}}};
  int64_t budget_bytes = 1 << 20;
  const auto outputs = decode(words, "main", linkage, graph, budget_bytes);
  if (!outputs) return outputs.error().text();
  graph.outputs = {{"y", outputs->at({0, 1})}};
  const Result<> valid = verify(graph);
  return valid ? print(graph) : valid.error().text();
}

std::string graph_text(std::string_view body) {
  return print(parse(fmt::format("graph(%x: int32[2,2]) {{ {} return %y }}", body)));
}

constexpr std::string_view kAddConstant = "%y = OpExtInst %square %tosa ADD %x %c";

TEST(SpirvOpTable, MatchesTheGrammarOfKhronos) {
  const auto grammar = nlohmann::json::parse(std::ifstream(TOSAC_TOSA_GRAMMAR));
  ASSERT_EQ(grammar["instructions"].size(), 66);
  for (const auto& instruction : grammar["instructions"]) {
    const OpInfo* row = find_op_by_spirv_opcode(instruction["opcode"]);
    ASSERT_NE(row, nullptr);
    EXPECT_EQ(row->name, instruction["opname"].get<std::string>());
    ASSERT_EQ(row->operands.size(), instruction["operands"].size()) << row->name;
    for (size_t i = 0; i < row->operands.size(); ++i) {
      EXPECT_EQ(format_as(row->operands[i].arg),
                instruction["operands"][i]["name"].get<std::string>())
          << row->name;
    }
  }
}

TEST(SpirvEncoder, InlinesUpToSixteenElements) {
  const Graph graph = parse("graph() { return int8[4,4]{random 1}, int8[17]{random 2} }");
  EXPECT_EQ(encode(graph, "main")->constants, std::vector{graph.outputs[1].value});
}

TEST(SpirvEncoder, GivesEachOutputAnOperatorOfItsOwn) {
  const std::string text = disassembly(
      "graph(%x: int32[2], %u: int32[?]) { %y = abs(%x)  return %y, %y, %x, int32[2]{0}, %u }");
  const auto count = [&](std::string_view word) {
    int found = 0;
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1))
      ++found;
    return found;
  };
  EXPECT_EQ(count(" RESHAPE "), 3) << text;
  EXPECT_EQ(count(" CONCAT "), 1) << text;
  EXPECT_EQ(count("OpConstantNull"), 0) << text;
}

TEST(SpirvEncoder, RefusesWhatSpirvCannotSay) {
  EXPECT_EQ(
      encode(parse("graph(%x: int8[1]) { %y = identity(%x)  return %y }"), "main").error().text(),
      "IDENTITY 'y': SPIR-V has no such instruction");
  EXPECT_EQ(encode(parse("graph(%x: int8[1]) { return }"), "main").error().code, Code::Unsupported);
}

TEST(SpirvDecoder, ReadsEveryFormOfInlineConstant) {
  EXPECT_EQ(decoded("%c = OpConstantNull %square", kAddConstant),
            graph_text("%y = add(%x, int32[2,2]{0})"));
  EXPECT_EQ(decoded("%c = OpConstantCompositeReplicateEXT %square %n2", kAddConstant),
            graph_text("%y = add(%x, int32[2,2]{2})"));
  EXPECT_EQ(decoded(R"(%s = OpSpecConstant %int 4294967295
                       %r = OpConstantComposite %row %s %n2
                       %c = OpConstantCompositeReplicateEXT %square %r)",
                    kAddConstant),
            graph_text("%y = add(%x, int32[2,2]{-1,2,-1,2})"));
  EXPECT_EQ(decoded(R"(%a = OpConstantCompositeReplicateEXT %row %n1
                       %b = OpConstantNull %row
                       %c = OpConstantComposite %square %a %b)",
                    kAddConstant),
            graph_text("%y = add(%x, int32[2,2]{1,1,0,0})"));
}

TEST(SpirvDecoder, InfersShapesThatTypesLeaveOut) {
  EXPECT_EQ(decoded("%ranked = OpTypeTensorARM %int %n2  %bare = OpTypeTensorARM %int",
                    "%a = OpExtInst %bare %tosa ABS %x  %y = OpExtInst %ranked %tosa CLZ %a"),
            graph_text("%a = abs(%x)  %y = clz(%a)"));
}

TEST(SpirvDecoder, ReadsAnArgmaxWhoseRankZeroResultIsStoredAsOneElement) {
  EXPECT_EQ(decoded(R"(%byte = OpTypeInt 8 0  %bytes = OpTypeTensorARM %byte %n1 %s2
                       %c = OpConstantNull %bytes)",
                    "%y = OpExtInst %one %tosa ARGMAX %n0 %n1 %c"),
            graph_text("%a = argmax(int8[2]{0})  %y = reshape(%a, [1])"));
}

TEST(SpirvDecoder, DropsAReshapeOnlyIfItsShapeAgrees) {
  const auto reshaped = [](std::string_view sizes) {
    return decoded(fmt::format("%c = OpConstantComposite %row {}", sizes),
                   "%y = OpExtInst %square %tosa RESHAPE %x %c");
  };
  EXPECT_FALSE(reshaped("%n2 %n2").contains("reshape")) << reshaped("%n2 %n2");
  EXPECT_TRUE(reshaped("%n1 %n2").starts_with("RESHAPE")) << reshaped("%n1 %n2");
}

TEST(SpirvDecoder, RefusesAShapeOfFloats) {
  const std::string text = decoded(R"(
      %float = OpTypeFloat 32  %half = OpConstant %float 0.5  %floats = OpTypeArray %float %n1
      %sizes = OpConstantComposite %floats %half  %odd = OpTypeTensorARM %int %n1 %sizes)",
                                   "%y = OpExtInst %square %tosa ABS %x");
  EXPECT_TRUE(text.contains("is not a shape of rank 1")) << text;
}

TEST(SpirvDecoder, NamesWhatIsWrong) {
  const std::string_view cases[][3] = {
      {R"(%big = OpConstant %int 2000000000  %s = OpConstantComposite %list2 %big %big
          %vast = OpTypeTensorARM %int %n2 %s  %c = OpConstantNull %vast)",
       kAddConstant, "expand past the limit"},
      {"%c = OpConstantComposite %square %c %c", kAddConstant, "is not a constant that can be"},
      {"%c = OpConstantComposite %row %n1", kAddConstant, "int32[2] has 1 constituents"},
      {"%c = OpGraphConstantARM %square 3", kAddConstant, "graph constant 3 has no data"},
      {"%double = OpTypeFloat 64", kAddConstant, "no such 64-bit floating-point type"},
      {"", kAddConstant, "is not a value"},
      {"", "%y = OpExtInst %square %tosa ABS %y", "is not a value"},
      {"", "%y = OpIAdd %square %x %x", "cannot hold opcode 128"},
      {"", "%y = OpExtInst %row %tosa ABS %x", ": output is declared [2]"},
      {"", "%y = OpExtInst %square %tosa REVERSE %x %x", "REVERSE at SPIR-V %"},
      {"", "%y = OpExtInst %square %tosa REVERSE %x %x", "axis is int32[2,2], but must be"},
      {R"(%glsl = OpExtInstImport "GLSL.std.450")", "%y = OpExtInst %square %glsl SAbs %x",
       "instruction set 'GLSL.std.450'"}};
  for (const auto& [declarations, body, message] : cases) {
    const std::string text = decoded(declarations, body);
    EXPECT_TRUE(text.contains(message)) << text;
  }
}

}  // namespace
}  // namespace tosac::spirv
