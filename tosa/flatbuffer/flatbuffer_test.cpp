#include <flatbuffers/flatbuffer_builder.h>
#include <gtest/gtest.h>

#include <map>

#include "base/limits.h"
#include "tosa/flatbuffer/reader.h"
#include "tosa/flatbuffer/schema.h"
#include "tosa/flatbuffer/writer.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

using namespace flatbuffer;

constexpr int64_t kWholeConstants = 1000;

Result<Graph> read(std::vector<uint8_t> bytes) {
  std::vector<std::string> warnings;
  return read_tosa(SharedBytes(std::move(bytes)), warnings);
}

std::string text_or_error(const Result<Graph>& graph) {
  return graph ? print(*graph, kWholeConstants) : graph.error().text();
}

void expect_round_trip(const Graph& graph) {
  EXPECT_EQ(text_or_error(read(write_tosa(graph))), print(graph, kWholeConstants));
}

// A file given field by field, for what the writer would never produce.
class RawFile {
 public:
  using Reference = flatbuffers::Offset<void>;
  using Names = std::vector<std::string>;
  struct Entry {
    Field field;
    Reference reference;
    uint64_t number = 0;  // Little-endian, so it serves for a field of any width.
  };
  using Entries = std::vector<Entry>;

  Entries version = {{VersionField::Major, {}, 1},
                     {VersionField::Minor, {}, 0},
                     {VersionField::Patch, {}, 0},
                     {VersionField::Draft, {}, 0}};
  Entries root;

  Reference table(const Entries& entries) {
    const auto start = builder_.StartTable();
    for (const Entry& entry : entries) {
      if (entry.reference.IsNull()) builder_.AddElement(entry.field.offset, entry.number);
      builder_.AddOffset(entry.field.offset, entry.reference);
    }
    return builder_.EndTable(start);
  }
  Reference text(const std::string& text) { return builder_.CreateString(text).Union(); }
  Entry data(const std::vector<uint8_t>& bytes) { return {TensorField::Data, list(bytes)}; }

  void tensor(const std::string& name, const std::vector<int32_t>& shape = {2},
              uint32_t type = dtype_number(DType::Int32), Entries more = {}) {
    more.append_range(Entries{{TensorField::Name, text(name)},
                              {TensorField::Shape, list(shape)},
                              {TensorField::Type, {}, type}});
    tensors_.push_back(table(more));
  }
  void op(Op op, const Names& inputs, const Names& outputs, const Entries& attributes = {},
          std::optional<Op> tag = {}) {
    operators_.push_back(
        table({{OperatorField::Op, {}, static_cast<uint8_t>(op)},
               {OperatorField::AttributeType, {}, static_cast<uint8_t>(tag.value_or(op))},
               {OperatorField::Attribute, table(attributes)},
               {OperatorField::Inputs, names(inputs)},
               {OperatorField::Outputs, names(outputs)}}));
  }
  // Ends a block, in a region of its own.
  void block(const std::string& name, const Names& inputs, const Names& outputs) {
    const Reference block = table({{BlockField::Name, text("bb0")},
                                   {BlockField::Operators, list(std::exchange(operators_, {}))},
                                   {BlockField::Tensors, list(std::exchange(tensors_, {}))},
                                   {BlockField::Inputs, names(inputs)},
                                   {BlockField::Outputs, names(outputs)}});
    regions_.push_back(
        table({{RegionField::Name, text(name)}, {RegionField::Blocks, list(std::vector{block})}}));
  }
  // Ends the main block and the file, and reads it.
  Result<Graph> finish(const Names& inputs, const Names& outputs) {
    block("main", inputs, outputs);
    root.append_range(
        Entries{{GraphField::Version, table(version)}, {GraphField::Regions, list(regions_)}});
    builder_.Finish(table(root), kIdentifier);
    return read_tosa(SharedBytes::copy_of({builder_.GetBufferPointer(), builder_.GetSize()}),
                     warnings);
  }

  std::vector<std::string> warnings;

 private:
  template <typename T>
  Reference list(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }
  Reference names(const Names& names) { return builder_.CreateVectorOfStrings(names).Union(); }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Reference> tensors_;
  std::vector<Reference> operators_;
  std::vector<Reference> regions_;
};

void expect_graph(const Result<Graph>& graph, std::string_view text) {
  EXPECT_EQ(text_or_error(graph), print(parse(text), kWholeConstants));
}

void expect_refusal(const Result<Graph>& graph, Code code, std::string_view text) {
  ASSERT_FALSE(graph) << text;
  EXPECT_EQ(graph.error().code, code) << graph.error().text();
  EXPECT_TRUE(graph.error().text().contains(text)) << graph.error().text();
}

Result<Graph> read_constant(DType dtype, const std::vector<int32_t>& shape,
                            const std::vector<uint8_t>& bytes) {
  RawFile file;
  file.tensor("c", shape, dtype_number(dtype), {file.data(bytes)});
  file.op(Op::Const, {}, {"c"});
  return file.finish({}, {"c"});
}

// The tensors are int32[2], and the graph goes from "a" to "c".
Result<Graph> read_wiring(const RawFile::Names& tensors,
                          const std::vector<std::pair<std::string, std::string>>& edges) {
  RawFile file;
  for (const std::string& name : tensors) file.tensor(name);
  for (const auto& [from, to] : edges) file.op(Op::Abs, {from}, {to});
  return file.finish({"a"}, {"c"});
}

TEST(TosaFlatbuffer, EveryOperatorAndSignatureRoundTrips) {
  for (const OpInfo& row : all_ops()) {
    for (const Graph& graph : sample_graphs(row)) expect_round_trip(graph);
  }
  expect_round_trip(control_flow_sample());
}

TEST(TosaFlatbuffer, KeepsNamesAndLocations) {
  Graph graph = parse("graph(%x: int32[2]) { %y = abs(%x)  return %y }");
  graph.inputs[0].name = "a/b; c:0, é";
  graph.nodes[0].origin = "model.py:12";
  const Graph again = read(write_tosa(graph)).value();
  EXPECT_EQ(again.inputs[0].name, graph.inputs[0].name);
  EXPECT_EQ(NodeView(again, again.nodes[0]).describe(), "ABS 'output_0' at model.py:12");
}

TEST(TosaFlatbuffer, WeightsAreSlicesOfTheFileInsideOrOutsideTheFlatbuffer) {
  const Graph graph = parse("graph() { return int8[99]{random 1}, int16[50]{random 2} }");
  for (const size_t max_inline_bytes : {0, 99, 1000}) {
    const SharedBytes file(write_tosa(graph, max_inline_bytes));
    std::vector<std::string> warnings;
    const Graph again = read_tosa(file, warnings).value();
    EXPECT_EQ(print(again, kWholeConstants), print(graph, kWholeConstants));
    const uint8_t* data = again.constant(again.outputs[1].value).data.data();
    EXPECT_TRUE(data > file.data() && data < file.data() + file.size());
  }
  std::vector<uint8_t> cut = write_tosa(graph, 0);
  cut.resize(cut.size() - 8);
  expect_refusal(read(cut), Code::Malformed, "tensor 'output_1': needs 100 bytes at offset");
}

TEST(TosaFlatbuffer, ReadsAFileAtAnyAlignment) {
  const Graph graph = control_flow_sample();
  std::vector<uint8_t> bytes = write_tosa(graph);
  bytes.insert(bytes.begin(), 0);
  std::vector<std::string> warnings;
  EXPECT_EQ(text_or_error(read_tosa(SharedBytes(bytes).slice(1, bytes.size() - 1), warnings)),
            print(graph, kWholeConstants));
}

TEST(TosaFlatbuffer, UnpacksConstants) {
  expect_graph(read_constant(DType::Int4, {3}, {0x9F, 0x07}),
               "graph() { return int4[3]{-1,-7,7} }");
  expect_graph(read_constant(DType::Int48, {1}, {0xFE, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}),
               "graph() { return int48[1]{-2} }");
  expect_graph(read_constant(DType::Bool, {3}, {1, 0, 0xFF}), "graph() { return bool[3]{1,0,1} }");
  expect_graph(read_constant(DType::Int8, {1}, {5, 6, 7}), "graph() { return int8[1]{5} }");
}

TEST(TosaFlatbuffer, RefusesConstantsThatLackData) {
  expect_refusal(read_constant(DType::Int16, {2}, {1, 2, 3}), Code::Malformed,
                 "CONST 'c': is int16[2], which takes 4 bytes, but the file holds 3");
  expect_refusal(read_constant(DType::Int4, {INT32_MAX, INT32_MAX, INT32_MAX}, {1}),
                 Code::Malformed, "but the file holds 1");
  expect_refusal(read_constant(DType::Int8, {-1}, {1}), Code::Malformed, "must be known");
  expect_refusal(read_constant(DType::Int8, {0}, {}), Code::Malformed, "at least 1");
}

TEST(TosaFlatbuffer, SortsOperatorsAndRefusesBadWiring) {
  expect_graph(read_wiring({"a", "b", "c"}, {{"b", "c"}, {"a", "b"}}),
               "graph(%a: int32[2]) { %b = abs(%a)  %c = abs(%b)  return %c }");
  const auto refuses = [](const Result<Graph>& graph, std::string_view text) {
    expect_refusal(graph, Code::Malformed, text);
  };
  refuses(read_wiring({"a", "b", "c"}, {{"b", "c"}, {"c", "b"}}), "ABS 'c': depends on itself");
  refuses(read_wiring({"a", "c", "c"}, {{"a", "c"}}), "tensor 'c': is declared twice");
  refuses(read_wiring({"a", "c"}, {{"b", "c"}}), "ABS 'c': the block declares no tensor or shape");
  refuses(read_wiring({"a", "b", "c"}, {{"b", "c"}}), "'b' is neither an input nor the output");
  refuses(read_wiring({"a", "c"}, {{"a", "c"}, {"a", "c"}}), "'c' is already an input, or");
  refuses(read_wiring({"a", "c"}, {{"c", "a"}}), "'a' is already an input, or");
  refuses(read_wiring({"a", "c"}, {}), "output 'c'");
}

TEST(TosaFlatbuffer, ReadsALongChainListedBackwards) {
  constexpr int kLength = 100'000;
  RawFile file;
  for (int i = 0; i <= kLength; ++i) file.tensor(std::to_string(i));
  for (int i = kLength; i > 0; --i) file.op(Op::Abs, {std::to_string(i - 1)}, {std::to_string(i)});
  EXPECT_EQ(file.finish({"0"}, {std::to_string(kLength)}).value().nodes.size(), kLength);
}

TEST(TosaFlatbuffer, ASliceToTheEndNeedsAnUnknownDimension) {
  expect_round_trip(parse("graph(%x: int8[?]) { %y = slice(%x, [1], [-1])  return %y }"));
  const Graph fixed =
      parse_unverified("graph(%x: int8[3]) { %y: int8[2] = slice(%x, [1], [-1])  return %y }");
  expect_refusal(read(write_tosa(fixed)), Code::Malformed, "size is [-1]");
}

TEST(TosaFlatbuffer, InfersResultsThatHaveNoRank) {
  RawFile file;
  file.tensor("a", {-1, 3});
  file.tensor("b", {}, dtype_number(DType::Int32), {{TensorField::Unranked, {}, 1}});
  file.op(Op::Abs, {"a"}, {"b"});
  expect_graph(file.finish({"a"}, {"b"}), "graph(%a: int32[?,3]) { %b = abs(%a)  return %b }");
}

TEST(TosaFlatbuffer, AnyOperatorMayUseAVariable) {
  RawFile file;
  file.tensor("v", {1}, dtype_number(DType::Int32),
              {file.data({9, 0, 0, 0}),
               {TensorField::Variable, {}, 1},
               {TensorField::VariableName, file.text("state")}});
  file.tensor("a", {1});
  file.tensor("old", {1});
  file.op(Op::Identity, {"v"}, {"old"}, {}, Op::VariableRead);
  file.op(Op::Add, {"a", "v"}, {"v"});
  expect_graph(file.finish({"a"}, {"old", "v"}), R"(graph(%a: int32[1]) {
      variable 'state' int32[1]{9}
      %old: int32 = variable_read() name='state'
      %same: int32 = variable_read() name='state'
      %sum = add(%a, %same)
      variable_write(%sum) name='state'
      %new: int32 = variable_read() name='state'
      return %old, %new })");
}

TEST(TosaFlatbuffer, ABodyMayUseTheValuesAroundIt) {
  RawFile file;
  file.tensor("i", {1});
  file.tensor("more", {1}, dtype_number(DType::Bool));
  file.op(Op::Greater, {"limit", "i"}, {"more"});
  file.block("condition", {"i"}, {"more"});
  file.tensor("i", {1});
  file.tensor("next", {1});
  file.op(Op::Add, {"i", "step"}, {"next"});
  file.block("body", {"i"}, {"next"});
  for (const char* name : {"start", "limit", "end"}) file.tensor(name, {1});
  file.tensor("step", {1}, dtype_number(DType::Int32), {file.data({3, 0, 0, 0})});
  file.op(Op::Const, {}, {"step"});
  file.op(Op::WhileLoop, {"start"}, {"end"}, {{0, file.text("condition")}, {1, file.text("body")}});
  expect_graph(file.finish({"start", "limit"}, {"end"}), R"(graph(%s: int32[1], %l: int32[1]) {
      %end: int32, %same: int32 = while_loop(%s, %l)
          graph(%i: int32[1], %limit: int32[1]) { %more = greater(%limit, %i)  return %more }
          graph(%i: int32[1], %limit: int32[1]) { %next = add(%i, 3)  return %next, %limit }
      return %end })");
}

// Each of `depth` bodies holds `width` COND_IFs of the next, and the last is `innermost`.
Result<Graph> read_nest(int depth, int width, const std::string& innermost = "leaf") {
  RawFile file;
  const uint32_t boolean = dtype_number(DType::Bool);
  file.tensor("0", {}, boolean);
  file.block("leaf", {"0"}, {"0"});
  for (int level = 1; level <= depth; ++level) {
    const auto body = file.text(level == 1 ? innermost : fmt::format("level{}", level - 1));
    file.tensor("0", {}, boolean);
    for (int i = 1; i <= width; ++i) {
      file.tensor(std::to_string(i), {}, boolean);
      file.op(Op::CondIf, {"0", "0"}, {std::to_string(i)}, {{0, body}, {1, body}});
    }
    if (level < depth) file.block(fmt::format("level{}", level), {"0"}, {"1"});
  }
  return file.finish({"0"}, {"1"});
}

TEST(TosaFlatbuffer, GuardsAgainstEndlessRegions) {
  EXPECT_TRUE(read_nest(6, 1));
  expect_refusal(read_nest(7, 1), Code::Unsupported, "depth is 7, past the limit of 6");
  expect_refusal(read_nest(2, 1, "level1"), Code::Malformed, "body 'level1': contains itself");
  expect_refusal(read_nest(1, 1, "absent"), Code::Malformed, "neither a region nor a block");
  const ScopedLimit expansion(Limit::ExpansionBytes, 1 << 20);
  expect_refusal(read_nest(6, 30), Code::Unsupported, "the reused regions and data expand past");
}

Result<Graph> read_stamped(RawFile& file, int major, int minor, bool draft, DType dtype) {
  file.version[0].number = major;
  file.version[1].number = minor;
  if (draft) file.version.pop_back();
  file.tensor("a", {2}, dtype_number(dtype));
  file.tensor("b", {2}, dtype_number(dtype));
  file.op(Op::Abs, {"a"}, {"b"});
  return file.finish({"a"}, {"b"});
}

TEST(TosaFlatbuffer, AcceptsOnlyVersionsThatAreNumberedAsOnePointZero) {
  struct Case {
    int major, minor;
    bool draft, stamped;
    DType dtype;
    std::string_view refusal;
  };
  for (const Case& test :
       std::vector<Case>{{1, 0, false, false, DType::Fp16, ""},
                         {1, 0, true, true, DType::Fp16, ""},
                         {1, 0, true, false, DType::Fp32, ""},
                         {1, 1, true, true, DType::Fp16, ""},
                         {1, 1, true, false, DType::Fp16, "an early TOSA 1.1.0 draft"},
                         {1, 0, true, false, DType::Fp16, "an early TOSA 1.0.0 draft"},
                         {1, 1, false, true, DType::Fp32, "the file is TOSA 1.1.0,"},
                         {0, 80, false, false, DType::Fp32, "the file is TOSA 0.80.0,"},
                         {2, 0, false, true, DType::Fp32, "the file is TOSA 2.0.0,"}}) {
    RawFile file;
    if (test.stamped) file.root.push_back({GraphField::WriterVersion, file.table({})});
    const Result<Graph> graph = read_stamped(file, test.major, test.minor, test.draft, test.dtype);
    if (test.refusal.empty()) {
      EXPECT_TRUE(graph) << text_or_error(graph);
      EXPECT_EQ(std::ssize(file.warnings), test.minor);
    } else {
      expect_refusal(graph, Code::Unsupported, test.refusal);
    }
  }
}

TEST(TosaFlatbuffer, RefusesLaterFeaturesByName) {
  const std::map<std::string_view, void (*)(RawFile&)> additions = {
      {"element type int64", [](RawFile& f) { f.tensor("c", {2}, 17); }},
      {"element type number 99", [](RawFile& f) { f.tensor("c", {2}, 99); }},
      {"operator DIM", [](RawFile& f) { f.op(static_cast<Op>(79), {}, {}); }},
      {"block scaling",
       [](RawFile& f) { f.tensor("c", {32}, 11, {{TensorField::BlockShape, {}, 32}}); }},
      {"CAST 'c': input_unsigned",
       [](RawFile& f) {
         f.tensor("c", {2}, dtype_number(DType::Fp32));
         f.op(Op::Cast, {"a"}, {"c"}, {{CastField::InputUnsigned, {}, 1}});
       }},
      {"MXFP", [](RawFile& f) {
         f.root.push_back(
             {GraphField::Compatibility, f.table({{CompatibilityField::Features, {}, 2}})});
       }}};
  for (const auto& [name, add] : additions) {
    RawFile file;
    file.tensor("a");
    add(file);
    expect_refusal(file.finish({"a"}, {"a"}), Code::Unsupported, name);
  }
}

TEST(TosaFlatbuffer, RefusesTheAttributesOfAnotherOperator) {
  RawFile file;
  file.tensor("a");
  file.tensor("b");
  file.op(Op::Reverse, {"a"}, {"b"}, {}, Op::Concat);
  expect_refusal(file.finish({"a"}, {"b"}), Code::Malformed, "REVERSE 'b': its attributes");
}

TEST(TosaFlatbuffer, DamageGivesAnErrorOrAValidGraph) {
  for (const Graph& graph : {control_flow_sample(), sample_graphs(info(Op::Conv2d))[1]}) {
    const std::vector<uint8_t> bytes = write_tosa(graph);
    std::vector<std::string> warnings;
    for_each_truncation(bytes, [&](const SharedBytes& file) {
      // The last bytes are only the terminator and the padding of a string.
      if (file.size() + 8 < bytes.size()) {
        EXPECT_FALSE(read_tosa(file, warnings)) << file.size();
      }
    });
    int refused = 0;
    for_each_mutation(bytes, 5000, [&](const SharedBytes& file) {
      const Result<Graph> damaged = read_tosa(file, warnings);
      refused += damaged ? 0 : 1;
      EXPECT_TRUE(!damaged || read(write_tosa(*damaged)));
    });
    EXPECT_GT(refused, 2500);
  }
}

}  // namespace
}  // namespace tosac
