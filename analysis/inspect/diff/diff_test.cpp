#include "analysis/inspect/diff/diff.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "analysis/inspect/diff/merged.h"
#include "converter/convert.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"

namespace tosac::diff {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Diff diff_of(const Graph& a, const Graph& b) {
  return compare({"a", {"tosa", {}, Model{a}}}, {"b", {"tosa", {}, Model{b}}}).value();
}

// Such as "added ABS" or "changed CONV2D stride weight".
std::vector<std::string> differences(std::string_view a, std::string_view b) {
  const Diff diff = diff_of(parse(a), parse(b));
  std::vector<std::string> found;
  const auto add = [&](const Entry& entry, std::string_view type) {
    found.push_back(fmt::format("{} {}", entry.status(), type));
    for (const Change& change : entry.changes) found.back() += " " + change.what;
  };
  for (const Entry& entry : diff.changes.inputs) add(entry, "input");
  for (const Entry& entry : diff.changes.operators) {
    add(entry, entry.a ? diff.a.outline.operators[*entry.a].type
                       : diff.b.outline.operators[*entry.b].type);
  }
  for (const Entry& entry : diff.changes.outputs) add(entry, "output");
  return found;
}

// The same graph, with its operators in a random order that they can run in, with the operands of
// some swapped, and without names. It has no regions.
Outline shuffled(Outline outline, std::mt19937_64& random) {
  std::vector<uint64_t> ready(outline.activations.size());
  std::vector<std::pair<uint64_t, Operator>> timed;
  for (Operator& op : outline.operators) {
    uint64_t time = 0;
    for (const size_t input : op.inputs) time = std::max(time, ready[input]);
    time += 1 + random() % 1000;
    for (const size_t output : op.outputs) ready[output] = time;
    if (is_commutative(op) && random() % 2 == 0) std::ranges::reverse(op.inputs);
    op.name.clear();
    timed.emplace_back(time, std::move(op));
  }
  std::ranges::stable_sort(timed, {}, [](const auto& each) { return each.first; });
  for (size_t i = 0; i < timed.size(); ++i) outline.operators[i] = std::move(timed[i].second);
  return outline;
}

// Puts operators of types that the graph has, each with one input, before random operands.
Outline with_insertions(const Outline& outline, int count, std::mt19937_64& random) {
  Outline edited = outline;
  edited.operators.clear();
  std::vector<int> counts(outline.operators.size());
  while (count > 0) {
    const size_t at = random() % counts.size();
    if (outline.operators[at].inputs.empty()) continue;
    ++counts[at];
    --count;
  }
  for (size_t i = 0; Operator op : outline.operators) {
    for (; counts[i] > 0; --counts[i]) {
      size_t& input = op.inputs[random() % op.inputs.size()];
      edited.activations.push_back(Activation(edited.activations[input]));
      edited.operators.push_back({.type = outline.operators[random() % counts.size()].type,
                                  .inputs = {std::exchange(input, edited.activations.size() - 1)},
                                  .outputs = {edited.activations.size() - 1},
                                  .properties = {{"inserted", Property::Role::Attribute, "yes"}}});
    }
    edited.operators.push_back(std::move(op));
    ++i;
  }
  return edited;
}

// Such as "2 added, 1 changed".
std::string tally(const Changes& changes) {
  inspect::OpCounts counts;
  for (const auto* entries : {&changes.inputs, &changes.operators, &changes.outputs}) {
    for (const Entry& entry : *entries) ++counts[std::string(entry.status())];
  }
  return inspect::counts_text(counts);
}

class Builder {
 public:
  Builder() { outline.inputs = {{"x", activation()}}; }

  size_t add(std::string type, std::vector<size_t> inputs) {
    outline.operators.push_back({std::move(type), "", "", std::move(inputs), {activation()}});
    return outline.activations.size() - 1;
  }

  Outline finish(size_t output) {
    outline.outputs = {{"y", output}};
    return outline;
  }

  Outline outline;

 private:
  size_t activation() {
    outline.activations.push_back({"", "int32", {4}, 16});
    return outline.activations.size() - 1;
  }
};

// Residual blocks that nothing tells apart.
Outline blocks(int count) {
  Builder builder;
  size_t x = 0;
  for (int i = 0; i < count; ++i)
    x = builder.add("ADD",
                    {x, builder.add("CLZ", {builder.add("NEGATE", {builder.add("ABS", {x})})})});
  return builder.finish(x);
}

// Equal branches from the input, summed in pairs.
Outline tree(int leaves) {
  Builder builder;
  std::vector<size_t> sums;
  sums.reserve(2 * leaves);
  for (int i = 0; i < leaves; ++i) sums.push_back(builder.add("NEGATE", {builder.add("ABS", {0})}));
  for (size_t i = 0; i + 1 < sums.size(); i += 2)
    sums.push_back(builder.add("ADD", {sums[i], sums[i + 1]}));
  return builder.finish(sums.back());
}

TEST(Matching, IgnoresOrderAndNamesInRandomGraphs) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const Outline a = comparable_outline(random_graph(seed, 20).graph);
    EXPECT_TRUE(find_changes(a, shuffled(a, random)).empty()) << seed;
  }
}

TEST(Matching, FindsExactlyWhatWasInsertedInRandomGraphs) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    const Outline a = comparable_outline(random_graph(seed, 20).graph);
    const int count = 1 + seed % 4;
    const Outline b = shuffled(with_insertions(a, count, random), random);
    EXPECT_EQ(tally(find_changes(a, b)), fmt::format("{} added", count)) << seed;
    EXPECT_EQ(tally(find_changes(b, a)), fmt::format("{} removed", count)) << seed;
  }
}

TEST(Matching, FindsEveryRewiringInRandomGraphs) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    const Outline a = comparable_outline(random_graph(seed, 20).graph);
    Outline b = a;
    const auto last = std::ranges::find_last_if(b.operators, [&](const Operator& op) {
      return !op.inputs.empty() && op.inputs[0] != a.inputs[0].activation;
    });
    if (last.empty()) continue;
    last.front().inputs[0] = a.inputs[0].activation;
    const Changes changes = find_changes(a, shuffled(b, random));
    EXPECT_TRUE(changes.affects(Aspect::Structure)) << seed;
    EXPECT_LE(changes.operators.size(), 2) << seed;
  }
}

TEST(Matching, SettlesSymmetriesConsistently) {
  std::mt19937_64 random(1);
  for (const int leaves : {2, 4, 7, 64, 3000}) {
    const Outline a = tree(leaves);
    EXPECT_TRUE(find_changes(shuffled(a, random), shuffled(a, random)).empty()) << leaves;
    const Outline b = shuffled(with_insertions(a, 1, random), random);
    EXPECT_EQ(tally(find_changes(a, b)), "1 added") << leaves;
  }
}

TEST(Matching, KeepsItsPlaceAmongEqualBlocks) {
  std::mt19937_64 random(1);
  const Outline a = blocks(500);
  EXPECT_EQ(tally(find_changes(a, with_insertions(a, 30, random))), "30 added");
  EXPECT_EQ(tally(find_changes(a, blocks(501))), "4 added");
  EXPECT_EQ(tally(find_changes(a, blocks(400))), "400 removed");
}

TEST(Matching, TakesAHundredThousandOperators) {
  std::mt19937_64 random(1);
  const Outline a = blocks(25'000);
  EXPECT_EQ(tally(find_changes(a, with_insertions(a, 100, random))), "100 added");
}

TEST(Matching, KnowsALayerByItsWeights) {
  const auto chain = [](std::initializer_list<int> seeds) {
    std::string text = "graph(%v0: fp32[1,4,4,4]) {";
    int i = 0;
    for (const int seed : seeds) {
      text += fmt::format(" %v{} = conv2d(%v{}, fp32[4,1,1,4]{{random {}}}, fp32[1]{{0}}, 0, 0)",
                          i + 1, i, seed);
      ++i;
    }
    return text + fmt::format(" return %v{} }}", i);
  };
  const Diff diff = diff_of(parse(chain({1, 2, 3, 4})), parse(chain({1, 2, 9, 3, 4})));
  ASSERT_EQ(tally(diff.changes), "1 added");
  EXPECT_EQ(diff.changes.operators[0].b, 2);
  EXPECT_THAT(differences(chain({1, 2, 3}), chain({1, 9, 3})),
              ElementsAre("changed CONV2D weight"));
}

TEST(Changes, CommutesOnlyWhatCommutes) {
  const auto model = [](std::string_view call) {
    return fmt::format("graph(%x: int32[2]) {{ %a = abs(%x) %y = {} return %y }}", call);
  };
  EXPECT_THAT(differences(model("add(%x, %a)"), model("add(%a, %x)")), IsEmpty());
  EXPECT_THAT(differences(model("add(%a, int32[1]{3})"), model("add(int32[1]{3}, %a)")), IsEmpty());
  EXPECT_THAT(differences(model("sub(%x, %a)"), model("sub(%a, %x)")),
              ElementsAre("changed SUB inputs"));
  EXPECT_THAT(differences(model("sub(%a, int32[1]{3})"), model("sub(int32[1]{3}, %a)")),
              ElementsAre("changed SUB input2 input1"));
  EXPECT_THAT(differences(model("clz(%a)"), model("bitwise_not(%a)")),
              ElementsAre("removed CLZ", "added BITWISE_NOT"));
}

TEST(Changes, SeesPortsAndConstantOutputs) {
  EXPECT_THAT(differences("graph(%x: int32[2]) { %a = abs(%x) %b = clz(%x) return %a, %b }",
                          "graph(%x: int32[2]) { %a = abs(%x) %b = clz(%x) return %b, %a }"),
              testing::SizeIs(2));
  EXPECT_THAT(differences("graph(%x: int32[2]) { %c = int32[1]{1} return %x, %c }",
                          "graph(%x: int32[2]) { %c = int32[1]{2} return %x, %c }"),
              ElementsAre("changed CONST values"));
  EXPECT_THAT(differences("graph(%x: int32[2]) { %a = abs(%x) return %a }",
                          "graph(%u: int8[1], %x: int32[2]) { %a = abs(%x) return %a }"),
              ElementsAre("added input", "changed input position"));
}

TEST(Changes, TellsBranchesApart) {
  const auto model = [](std::string_view first, std::string_view second) {
    return fmt::format(
        "graph(%c: bool[], %x: int32[2]) {{ %y: int32[2] = cond_if(%c, %x) "
        "graph(%p: int32[2]) {{ %q = {} }} graph(%p: int32[2]) {{ %q = {} }} return %y }}",
        first, second);
  };
  const std::string original = model("abs(%p) return %q", "clz(%p) return %q");
  EXPECT_THAT(differences(original, original), IsEmpty());
  EXPECT_THAT(differences(original, model("clz(%p) return %q", "abs(%p) return %q")),
              testing::SizeIs(2));
  EXPECT_THAT(differences(original, model("abs(%p) return %p", "clz(%p) return %q")),
              ElementsAre("changed COND_IF then result 0", "changed ABS then result 0"));
}

TEST(Changes, TellsApartWhatALoopPassesToABranch) {
  const auto model = [](std::string_view starts, std::string_view operands) {
    return fmt::format(
        "graph(%c: bool[], %x: int32[1]) {{ %k: bool[], %m: int32[1], %n: int32[1] = "
        "while_loop(%c, {}) graph(%d: bool[], %a: int32[1], %b: int32[1]) {{ "
        "%g = greater(9, %a) return %g }} graph(%d: bool[], %a: int32[1], %b: int32[1]) {{ "
        "%s: int32[1] = cond_if(%d, %a, %b) "
        "graph(%p: int32[1], %q: int32[1]) {{ %r = sub({}) return %r }} "
        "graph(%p: int32[1], %q: int32[1]) {{ return %q }} "
        "%j = add(%a, 1) return %d, %j, %s }} return %n }}",
        starts, operands);
  };
  for (const char* starts : {"%x, %x", "int32[1]{0}, int32[1]{5}"}) {
    EXPECT_THAT(differences(model(starts, "%p, %q"), model(starts, "%p, %q")), IsEmpty());
    EXPECT_THAT(differences(model(starts, "%p, %q"), model(starts, "%q, %p")),
                ElementsAre("changed SUB operand 1 operand 2"));
  }
}

TEST(Changes, SeesEqualScalesThatRoundDifferently) {
  const auto model = [](int multiplier, int shift) {
    return fmt::format(
        "graph(%x: int8[256]) {{ %y: int8 = rescale(%x, int32[1]{{{}}}, int8[1]{{{}}}, 0, 0) "
        "scale32=true rounding_mode=double return %y }}",
        multiplier, shift);
  };
  EXPECT_THAT(differences(model(1 << 30, 32), model(1 << 29, 31)),
              ElementsAre("changed RESCALE shift"));
  EXPECT_THAT(differences(model(1 << 30, 32), model(1 << 30, 31)),
              ElementsAre("changed RESCALE scale"));
  Diff diff = diff_of(parse(model(1 << 30, 32)), parse(model(1 << 29, 31)));
  ASSERT_TRUE(run_both(diff, {}));
  EXPECT_FALSE(diff.has_equal_outputs());
}

TEST(Changes, ShowsWhereLongTextsPart) {
  const auto model = [](char middle) {
    return parse(fmt::format(
        "graph(%x: int8[1]) {{ %y: int8[1] = custom(%x) implementation_attrs='{0}{1}{0}' "
        "return %y }}",
        std::string(500, '_'), middle));
  };
  const Change change = diff_of(model('1'), model('2')).changes.operators.at(0).changes.at(0);
  EXPECT_THAT(change.a, testing::HasSubstr("_1_"));
  EXPECT_THAT(change.b, testing::HasSubstr("_2_"));
}

TEST(Changes, KnowsVariablesByTheirUse) {
  const auto model = [](std::string_view name, bool reads_first) {
    const std::string read = fmt::format("%y: int8[1] = variable_read() name='{}'", name);
    const std::string write = fmt::format("variable_write(%x) name='{}'", name);
    return fmt::format("graph(%x: int8[1]) {{ variable '{}' int8[1] {} {} return %y }}", name,
                       reads_first ? read : write, reads_first ? write : read);
  };
  EXPECT_THAT(differences(model("v", true), model("w", true)), IsEmpty());
  EXPECT_THAT(differences(model("v", true), model("v", false)),
              ElementsAre("changed VARIABLE_READ inputs"));
}

TEST(Errors, SayWhichInputsWereSwapped) {
  const auto model = [](std::string_view inputs) {
    return parse(fmt::format(
        "graph({}) {{ %a = bitwise_not(%x) %b = bitwise_not(%y) return %a, %b }}", inputs));
  };
  Diff diff = diff_of(model("%x: int8[4], %y: int8[3]"), model("%y: int8[3], %x: int8[4]"));
  ASSERT_TRUE(run_both(diff, {}));
  EXPECT_THAT(diff.run->inputs,
              ElementsAre("B's input 0 is A's input 1.", "B's input 1 is A's input 0."));
}

TEST(Errors, ReadUnsignedResultsAsUnsigned) {
  const auto model = [](int zero_point) {
    return parse(fmt::format(
        "graph(%x: int8[256]) {{ %y: int8 = rescale(%x, int32[1]{{1073741824}}, "
        "int8[1]{{30}}, 0, int8[1]{{{}}}) scale32=true output_unsigned=true return %y }}",
        zero_point));
  };
  Diff diff = diff_of(model(126), model(127));
  ASSERT_TRUE(run_both(diff, {}));
  EXPECT_EQ(diff.run->layers.at(0).direct->max_error, 1);
  EXPECT_EQ(diff.run->outputs.at(0).direct->max_error, 1);
}

TEST(Transforms, ExplainEveryVgfOfARandomGraphAndNoOther) {
  int explained = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Graph graph = random_graph(seed, 10).graph;
    const Model vgf = load_model(SharedBytes(convert_to_vgf(graph).value())).value();
    const auto against = [&](const Graph& source) {
      return compare({"a", {"tosa", {}, Model{source}}}, {"b", {"vgf", {}, vgf}}).value();
    };
    const Diff diff = against(graph);
    EXPECT_TRUE(diff.is_same() || (diff.transforms && diff.transforms->on_b.empty())) << seed;
    explained += diff.transforms ? 1 : 0;
    EXPECT_FALSE(against(random_graph(seed + 1000, 10).graph).transforms) << seed;
  }
  EXPECT_GT(explained, 10);
}

TEST(Merged, HoldsBothGraphsInAnOrderThatRuns) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    const Diff diff = diff_of(random_graph(seed, 8).graph, random_graph(seed + 1, 8).graph);
    const auto [outline, colourings] = merge(diff);
    const auto count = [&](std::string_view category) {
      return std::ranges::count(colourings[0].marks, category, &inspect::Colouring::Mark::category);
    };
    EXPECT_EQ(std::ssize(outline.operators) - count("added"), std::ssize(diff.a.outline.operators));
    EXPECT_EQ(std::ssize(outline.operators) - count("removed"),
              std::ssize(diff.b.outline.operators));
    std::vector<bool> is_read(outline.activations.size());
    for (const Operator& op : outline.operators) {
      for (const size_t input : op.inputs) is_read[input] = true;
      for (const size_t output : op.outputs) EXPECT_FALSE(is_read[output]) << seed;
    }
  }
}

}  // namespace
}  // namespace tosac::diff
