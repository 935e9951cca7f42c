// Whatever a model and its inputs hold, kernels stay inside their tensors. TOSA leaves most of
// these results undefined, so only the accesses are checked.

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "converter/packaging.h"
#include "runtime/package/package.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/watched_run.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Random bytes, even in a bool or an int4, between runs of the least and greatest elements.
Tensor wild_tensor(const TensorType& type, std::mt19937_64& random) {
  const size_t width = size_bytes(type.dtype);
  std::vector<uint8_t> bytes;
  for (uint64_t kind = 0; std::ssize(bytes) < type.size_bytes();) {
    if (bytes.empty() || random() % 16 == 0) kind = random() % 4;
    const uint64_t least = uint64_t{1} << (8 * width - 1);
    const uint64_t value = kind == 0 ? least : kind == 1 ? least - 1 : random();
    for (size_t i = 0; i < width; ++i) bytes.push_back(value >> 8 * i);
  }
  return {type, SharedBytes(std::move(bytes))};
}

std::vector<Tensor> wild_inputs(const Graph& graph, std::mt19937_64& random) {
  std::vector<Tensor> inputs;
  inputs.reserve(graph.inputs.size());
  for (const Port& input : graph.inputs)
    inputs.push_back(wild_tensor(graph.type(input.value), random));
  return inputs;
}

void expect_inside(const Graph& graph, const plan::Options& options, plan::DeviceCaps caps,
                   uint64_t seed) {
  std::mt19937_64 random(seed);
  caps.max_storage_buffers = plan::kMaxAddresses - 1;  // Each wild operand takes one.
  const Result<plan::Plan> plan = make_plan(graph, caps, options);
  ASSERT_TRUE(plan) << plan.error().text();
  EXPECT_THAT(strays_of(*plan, graph, wild_inputs(graph, random)), IsEmpty()) << print(graph);
}

// A lookup is clamped only where the planner's bounds on its index do not show it to be safe. So
// each of these ends in one, fused with arithmetic that wild data could take past its bounds.
constexpr std::string_view kIndexMakers[] = {
    R"(graph(%v: int8[2,5,3], %i: int32[2,40], %x: int8[2,40,3]) {
      %g = gather(%v, %i)
      %s = scatter(%v, %i, %x)
      %c = gather(%v, int32[2,3]{-2147483648,-1,5,6,2147483647,1073741824})
      return %g, %s, %c })",
    R"(graph(%x: int16[64], %t: int16[513], %v: int32[1,70,1], %b: bool[1,64], %two: int32[1,2,1]) {
      %e: int32 = table(%x, %t)
      %r = reshape(%e, [1,64])
      %g = gather(%v, %r)
      %n: int32 = cast(%b)
      %h = gather(%two, %n)
      return %g, %h })",
    R"(graph(%x: int32[64,8], %m: int32[8], %s: int8[8], %z: int8[1], %t: int8[256]) {
      %a: int8 = rescale(%x, %m, %s, 0, %z) scale32=true per_channel=true rounding_mode=double
      %y = table(%a, %t)
      return %y })",
    R"(graph(%x: int8[64,4], %t: int8[256]) {
      %a: int8 = rescale(%x, int32[4]{-2147483648,2147483647,-1,1}, int8[4]{0,127,-128,63}, -128, 0)
          scale32=true per_channel=true
      %b: int8 = rescale(%x, int32[4]{-2147483648,2147483647,-1,1}, int8[4]{32,127,33,64}, 127, 0)
          scale32=true per_channel=true
      %c: int8 = rescale(%x, -2147483648, 31, -128, 0) scale32=true
      %p = table(%a, %t)
      %q = table(%b, %t)
      %r = table(%c, %t)
      %pq = bitwise_xor(%p, %q)
      %y = bitwise_xor(%pq, %r)
      return %y })",
    R"(graph(%x: int8[256], %n: int8[256], %f: fp32[256], %z: int8[1], %w: int8[1], %t: int8[256]) {
      %left = logical_left_shift(%x, %n)
      %a = table(%left, %t)
      %right = arithmetic_right_shift(%a, %n) round=true
      %b = table(%right, %t)
      %zeros = logical_right_shift(%b, %n)
      %c = table(%zeros, %t)
      %minus = negate(%c, %z, %w)
      %d = table(%minus, %t)
      %whole: int8 = cast(%f)
      %e = table(%whole, %t)
      %y = bitwise_xor(%d, %e)
      return %y })",
    R"(graph(%x: int8[1,4,9,4], %w: int4[4,1,2,4], %z: int8[1], %u: int8[1], %t: int8[256]) {
      %s: int32 = conv2d(%x, %w, int32[1]{0}, %z, 0) pad=[0,0,1,0]
      %a: int8 = rescale(%s, 1073741824, 42, 0, 0) scale32=true
      %y = table(%a, %t)
      %mean = avg_pool2d(%x, %z, %u) kernel=[2,2] pad=[1,0,1,0]
      %p = table(%mean, %t)
      return %y, %p })",
    R"(graph(%x: fp32[1,32,20], %v: int8[1,20,4], %a: int32[1,32], %b: int32[1,32], %s: int8[1]) {
      %best = argmax(%x) axis=2
      %g = gather(%v, %best)
      %product = mul(%a, %b, %s)
      %quotient = intdiv(%product, %b)
      %h = gather(%v, %quotient)
      return %g, %h })"};

TEST(Bounds, WildIndicesShiftsAndZeroPoints) {
  // `./dev random-graphs` takes each along every path.
  const size_t turns = seed_count() > 100 ? std::size(kPaths) : 1;
  for (size_t seed = 0; const std::string_view text : kIndexMakers) {
    const Graph graph = parse(text);
    for (size_t turn = 0; turn < turns; ++turn) {
      expect_inside(graph, forced(kPaths[turn]), device_caps(), ++seed);
    }
    expect_inside(graph, {}, plan::DeviceCaps{}, ++seed);
  }
}

class WildGraphs : public testing::TestWithParam<int> {};

TEST_P(WildGraphs, StayInsideTheirTensors) {
  const int seed = GetParam();
  std::mt19937_64 random(seed);
  Graph graph = random_graph(seed).graph;
  // Each constant becomes wild, or an input, unless the verifier would then refuse the model.
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    for (size_t i = 0; i < graph.nodes[node].operands.size(); ++i) {
      const ValueId operand = graph.nodes[node].operands[i];
      const TensorType type = graph.type(operand);
      if (!graph.is_constant(operand) || type.dtype == DType::Shape) continue;
      Graph changed = graph;
      changed.nodes[node].operands[i] =
          random() % 3 == 0 ? changed.add_input(type, fmt::format("wild_{}_{}", node, i))
                            : changed.add_constant(wild_tensor(type, random));
      if (verify(changed)) graph = std::move(changed);
    }
  }
  expect_inside(graph, forced(kPaths[seed % std::size(kPaths)]),
                seed % 5 == 0 ? plan::DeviceCaps{} : device_caps(), seed);
}

INSTANTIATE_TEST_SUITE_P(Seeds, WildGraphs, testing::Range(0, seed_count() / 12));

void disturb(vgf::Container& file, std::mt19937_64& random) {
  const auto any = [&](auto& items) -> auto& { return items[random() % items.size()]; };
  const auto other = [&] { return static_cast<uint32_t>(random() % file.resources.size()); };
  vgf::Resource& resource = any(file.resources);
  vgf::Constant& constant = any(file.constants);
  switch (random() % 9) {
    case 0: any(resource.shape) = static_cast<int64_t>(random() % 40) - 1; break;
    case 1: resource.shape.insert(resource.shape.begin(), 2); break;
    case 2: resource.format = any(file.resources).format; break;
    case 3: resource.alias_group = any(file.resources).alias_group = 0; break;
    case 4: any(any(file.segments[0].descriptor_sets).slots).resource = other(); break;
    case 5: any(any(file.segments[0].descriptor_sets).slots).binding = random() % 4; break;
    case 6: any(random() % 2 == 0 ? file.inputs : file.outputs).resource = other(); break;
    case 7: constant.resource = other(); break;
    default: constant.data = constant.data.slice(0, random() % (constant.data.size() + 1));
  }
}

TEST(Bounds, AVgfThatDisagreesWithItsGraphIsRefusedOrHarmless) {
  const vgf::Container good = make_container(parse(R"(graph(%i: int32[1,9], %x: int8[1,9,5]) {
      %g = gather(int8[1,30,5]{random 1}, %i)
      %both = bitwise_xor(%g, %x)
      %y = table(%both, int8[256]{random 2})
      return %y })"))
                                  .value();
  ASSERT_FALSE(good.constants.empty());
  std::mt19937_64 random(1);
  std::set<std::string> seen;
  int refused = 0;
  for (int i = 0; i < 20 * seed_count(); ++i) {
    vgf::Container file = good;
    for (int changes = 0; changes <= i % 2; ++changes) disturb(file, random);
    const Result<Package> package = read_package(SharedBytes(vgf::write(file)));
    refused += package ? 0 : 1;
    if (package && is_static(package->graph) && seen.insert(print(package->graph)).second) {
      expect_inside(package->graph, {}, i % 2 == 0 ? device_caps() : plan::DeviceCaps{}, i);
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_GT(seen.size(), 1);
}

class TheBoundsChecks : public testing::TestWithParam<const char*> {
 protected:
  const Graph graph =
      parse("graph(%v: int32[1,4,1], %i: int32[1,8]) { %y = gather(%v, %i) return %y }");
  const std::vector<Tensor> inputs = {parse_tensor("int32[1,4,1]{1,2,3,4}"),
                                      parse_tensor("int32[1,8]{0,1,2,3,4,3,2,1}")};
  plan::Plan plan = make_plan(graph, device_caps(), forced(GetParam())).value();
};

TEST_P(TheBoundsChecks, SeeALoadThatLostItsClamp) {
  ASSERT_THAT(strays_of(plan, graph, inputs), IsEmpty());
  std::string& glsl = plan.shaders.at(0);
  glsl.insert(glsl.find("void main"), "#define min(value, most) (value)\n");
  EXPECT_THAT(strays_of(plan, graph, inputs), Contains(HasSubstr("left its binding")));
}

TEST_P(TheBoundsChecks, SeeAStoreOnTheGuardBytes) {
  for (plan::Binding& binding : plan.dispatches.at(0).bindings) {
    if (binding.memory == plan::Memory::Output) binding.offset_bytes -= 256;
  }
  EXPECT_THAT(strays_of(plan, graph, inputs), Contains(HasSubstr("guard bytes of an output")));
}

INSTANTIATE_TEST_SUITE_P(Paths, TheBoundsChecks, testing::Values("", "descriptors"));

}  // namespace
}  // namespace tosac
