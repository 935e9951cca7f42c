#include "tosa/flatbuffer/json.h"

#include <gtest/gtest.h>

#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

constexpr std::string_view kUnquoted = R"({
  version: { _major: 1, _minor: 0, _patch: 0, _draft: false },
  regions: [{ name: "main", blocks: [{ name: "main", inputs: ["é"], outputs: ["y"],
    tensors: [{ name: "\u00e9", shape: [2], type: "INT32" }, { name: "y", shape: [2], type: INT32 }],
    operators: [{ op: REVERSE, attribute: { axis: 0 }, attribute_type: ReverseAttribute,
                  inputs: ["é"], outputs: ["y"] }] }] }] })";

Result<Graph> read(std::string_view text) {
  std::vector<std::string> warnings;
  return read_tosa_json(text, warnings);
}

std::string text_or_error(const Result<Graph>& graph) {
  return graph ? print(*graph, INT64_MAX) : graph.error().text();
}

void expect_round_trip(const Graph& graph) {
  EXPECT_EQ(text_or_error(write_tosa_json(graph).and_then(read)), print(graph, INT64_MAX));
}

void expect_error(std::string_view from, std::string_view to, Code code, std::string_view words) {
  std::string text(kUnquoted);
  const Result<Graph> graph = read(text.replace(text.find(from), from.size(), to));
  ASSERT_FALSE(graph) << words;
  EXPECT_EQ(graph.error().code, code) << graph.error().text();
  EXPECT_TRUE(graph.error().text().contains(words)) << graph.error().text();
}

TEST(TosaJson, GraphsReadBack) {
  for (const OpInfo& row : all_ops()) {
    if (!row.signatures.empty()) expect_round_trip(sample_graphs(row).back());
  }
  for (uint64_t seed = 0; seed < 20; ++seed) expect_round_trip(random_graph(seed).graph);
  expect_round_trip(control_flow_sample());
}

TEST(TosaJson, AnyNameReadsBack) {
  Graph graph = parse("graph(%x: int32[2]) { %y = abs(%x)  return %y }");
  graph.inputs[0].name = "層\"\\\n\xff";
  EXPECT_EQ(write_tosa_json(graph).and_then(read).value().inputs[0].name, graph.inputs[0].name);
}

TEST(TosaJson, KeysNeedNoQuotesOrOrder) {
  EXPECT_EQ(text_or_error(read(kUnquoted)),
            print(parse("graph(%x: int32[2]) { %y = reverse(%x)  return %y }")));
}

TEST(TosaJson, ErrorsSayWhereAndWhy) {
  expect_error("axis", "axes", Code::Malformed, "line 5, column");
  expect_error("axis", "axes", Code::Malformed, "unknown field: axes");
  expect_error("[2]", "[2], data: [256]", Code::Malformed, "line 4, column");
  expect_error("[2]", "[2], offset: 64, size: 8", Code::Malformed, "which JSON does not keep");
  expect_error("\"INT32\"", "INT64", Code::Unsupported, "int64");
  expect_error("REVERSE", "ARGMIN", Code::Unsupported, "ARGMIN");
  expect_error("1, _minor: 0, _patch: 0, _draft: false },", "0, _minor: 80, _patch: 0 }, old: 1,",
               Code::Unsupported, "TOSA 0.80.0");
  expect_error("0 }", std::string(100000, '['), Code::Malformed, "line 5");
}

TEST(TosaJson, DamageIsReadOrRefused) {
  for_each_truncation(bytes_of(kUnquoted), [](const SharedBytes& part) {
    EXPECT_FALSE(read(text_of(part.view()))) << part.size();
  });
  for_each_mutation(bytes_of(kUnquoted), 500, [](const SharedBytes& file) {
    EXPECT_NE(text_or_error(read(text_of(file.view()))), "");
  });
}

}  // namespace
}  // namespace tosac
