#include "analysis/validate.h"

#include <gtest/gtest.h>

#include <cmath>

#include "analysis/random_inputs.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

constexpr const char* kChain = R"(graph(%x: int32[2,3]) {
    %a = bitwise_not(%x)  %side = clz(%x)  %b = reverse(%a)  %c = bitwise_xor(%b, int32[1,1]{5})
    %d = bitwise_or(%c, %side)  %e = bitwise_not(%d)
    return %side, %e })";

// A back end that swaps the constant of each `op`, or only of those that follow an `after`.
Executor faulty(Op op, const char* constant, std::optional<Op> after = {}) {
  return [=](Graph graph, std::span<const Tensor> inputs) {
    const std::vector<NodeId> producer = producers(graph);
    for (Node& node : graph.nodes) {
      if (node.op != op) continue;
      const NodeId before = producer[node.operands[0].index];
      if (after && !(before.valid() && graph.node(before).op == *after)) continue;
      node.operands[1] = graph.add_constant(parse_tensor(constant));
    }
    return interpret(graph, inputs);
  };
}

Result<std::vector<Tensor>> correct(const Graph& graph, std::span<const Tensor> inputs) {
  return interpret(graph, inputs);
}

Validation run(const char* text, const Executor& artifact, const Executor& back_end,
               const ValidationOptions& options = {}) {
  const Graph graph = parse(text);
  const std::vector<Tensor> inputs = random_inputs(graph, 1).tensors;
  return validate(graph, inputs, artifact(graph, inputs).value(), back_end, options).value();
}

TEST(Validate, PassesACorrectBackEnd) {
  const Validation report = run(kChain, correct, {});
  EXPECT_TRUE(report.passed);
  EXPECT_EQ(report.outputs.at(1).name, "output_1");
  EXPECT_EQ(summary(report.outputs[1]), "bit-exact");
}

TEST(Validate, NamesTheFirstWrongOperatorAndReproducesIt) {
  const Executor back_end = faulty(Op::BitwiseXor, "int32[1,1]{69}");
  const Validation report = run(kChain, back_end, back_end);
  EXPECT_FALSE(report.passed);
  EXPECT_TRUE(report.outputs[0].passed());
  ASSERT_TRUE(report.culprit);
  const Culprit& culprit = *report.culprit;
  EXPECT_EQ(culprit.name, "BITWISE_XOR 'c'");
  EXPECT_EQ(culprit.position, 3);
  EXPECT_EQ(culprit.comparison.first->index, (Shape{0, 0}));
  EXPECT_EQ(std::abs(culprit.comparison.first->actual - culprit.comparison.first->expected), 64);
  EXPECT_EQ(culprit.reproducer.value().nodes.size(), 1);
  ASSERT_TRUE(verify(*culprit.reproducer));
  EXPECT_FALSE(back_end(*culprit.reproducer, culprit.reproducer_inputs).value() ==
               correct(*culprit.reproducer, culprit.reproducer_inputs).value());
}

TEST(Validate, FindsAFaultThatNeedsFusion) {
  const Executor back_end = faulty(Op::BitwiseXor, "int32[1,1]{69}", Op::Reverse);
  const Validation report = run(kChain, back_end, back_end);
  EXPECT_EQ(report.culprit.value().name, "BITWISE_XOR 'c'");
  EXPECT_EQ(report.culprit->reproducer.value().nodes.size(), 2);
  EXPECT_TRUE(report.explanation.contains("fusion"));
}

TEST(Validate, SaysWhyThereIsNoCulprit) {
  const Executor artifact = faulty(Op::BitwiseXor, "int32[1,1]{69}");
  const Validation other_model = run(kChain, artifact, correct);
  EXPECT_FALSE(other_model.passed || other_model.culprit);
  EXPECT_TRUE(other_model.explanation.contains("the artifact differs from the model"));
  const Executor lost = [](auto&, auto) { return fail(Code::Device, "device lost"); };
  EXPECT_TRUE(run(kChain, artifact, lost).explanation.ends_with("device lost"));
}

TEST(Validate, HoldsOneFloatOperatorToItsBoundAndAModelToItsTolerance) {
  const Executor off = faulty(Op::Add, "fp32[1]{1.0001}");
  const char* one = "graph(%x: fp32[9]) { %a = reverse(%x)  %y = add(%a, 1)  return %y }";
  const char* two = "graph(%x: fp32[9]) { %a = add(%x, 1)  %y = tanh(%a)  return %y }";
  EXPECT_EQ(run(one, off, off).culprit.value().comparison.rule, "within 0.5 ulp");
  EXPECT_TRUE(run(two, off, off).passed);
  EXPECT_EQ(run(two, off, off, {.tolerance = 1e-6}).culprit.value().name, "ADD 'a'");
}

TEST(Validate, BlamesASmallErrorThatALaterOperatorMagnifies) {
  const Executor off = faulty(Op::Add, "fp32[1]{1000.1}");
  const Validation report = run(R"(graph(%x: fp32[9]) {
      %a = tanh(%x)  %b = add(%a, 1000)  %y = sub(%b, 1000)  return %y })",
                                off, off);
  EXPECT_EQ(report.culprit.value().name, "ADD 'b'");
}

TEST(Validate, LetsRoundingAndComparisonsOfFloatsFlip) {
  const char* text = R"(graph(%x: fp32[9999]) {
      %t = tanh(%x)  %a = add(%t, 1)  %b = mul(%a, 50, 0)  %q: int8 = cast(%b)
      %c = greater(%a, 1)
      return %q, %c })";
  const Validation near = run(text, faulty(Op::Add, "fp32[1]{1.002}"), {});
  EXPECT_TRUE(near.passed);
  EXPECT_FALSE(near.outputs[0].identical || near.outputs[1].identical);
  const Validation far = run(text, faulty(Op::Add, "fp32[1]{1.05}"), {});
  EXPECT_FALSE(far.outputs[0].passed() || far.outputs[1].passed());
}

TEST(Validate, AllowsNoFlipAfterCorrectlyRoundedSteps) {
  const char* text = R"(graph(%x: fp32[9999]) {
      %a = mul(%x, 50, 0)  %b = add(%a, 1)  %q: int8 = cast(%b)  return %q })";
  const Validation report = run(text, faulty(Op::Add, "fp32[1]{1.002}"), {});
  EXPECT_FALSE(report.passed);
  EXPECT_EQ(report.outputs[0].rule, "exact");
}

TEST(Validate, NotesAConstantOutput) {
  const Validation report = run(R"(graph(%x: fp32[9]) {
      %a = sub(%x, 5)  %n = log(%a)  %k = maximum(%x, 2)  %one = reduce_max(%x)
      return %n, %k, %a, %one })",
                                correct, {});
  EXPECT_TRUE(std::isnan(report.outputs[0].constant.value()));
  EXPECT_EQ(report.outputs[1].constant, 2);
  EXPECT_FALSE(report.outputs[2].constant || report.outputs[3].constant);
}

TEST(Validate, NamesTheOperatorThatAnArtifactChanges) {
  const auto against = [](const char* body) {
    const Graph artifact = parse(fmt::format("graph(%x: int32[2,3]) {{ {} }}", body));
    const Executor run_artifact = [&](auto&, auto inputs) { return interpret(artifact, inputs); };
    return run(kChain, run_artifact, correct, {.artifact = Artifact{&artifact}});
  };
  // With the model's names; with others, in another order; and with another operator.
  for (const char* body : {
           R"(%a = bitwise_not(%x)  %side = clz(%x)  %b = reverse(%a)
              %c = bitwise_xor(%b, int32[1,1]{1073741829})  %d = bitwise_or(%c, %side)
              %e = bitwise_not(%d)  return %side, %e)",
           R"(%p = reverse(%x)  %q = bitwise_not(%p)  %r = bitwise_xor(%q, int32[1,1]{1073741829})
              %s = clz(%x)  %t = bitwise_or(%r, %s)  %u = bitwise_not(%t)  return %s, %u)",
           R"(%p = bitwise_not(%x)  %q = reverse(%p)  %r = bitwise_and(%q, int32[1,1]{0})
              %s = clz(%x)  %t = bitwise_or(%r, %s)  %u = bitwise_not(%t)  return %s, %u)"}) {
    const Culprit culprit = against(body).culprit.value();
    EXPECT_EQ(culprit.name, "BITWISE_XOR 'c'") << body;
    EXPECT_EQ(culprit.comparison.first.value().index, (Shape{0, 0}));
    EXPECT_FALSE(culprit.reproducer);
  }
  const Graph same = parse(kChain);
  EXPECT_TRUE(
      run(kChain, faulty(Op::BitwiseXor, "int32[1,1]{69}"), correct, {.artifact = Artifact{&same}})
          .explanation.contains("runs the artifact wrongly"));
}

TEST(Validate, RefusesOutputsOfAnotherModel) {
  const Graph graph = parse("graph() { return int8[1]{1} }");
  EXPECT_EQ(validate(graph, {}, {}, {}).error().message,
            "the model has 1 outputs, but the artifact gives 0");
  EXPECT_EQ(validate(graph, {}, {{parse_tensor("int8[2]{1}")}}, {}).error().message,
            "output 'output_0' is int8[1], but the artifact gives int8[2]");
  EXPECT_EQ(validate(graph, {}, {}, {}, {.tolerance = -1}).error().code, Code::Usage);
}

}  // namespace
}  // namespace tosac
