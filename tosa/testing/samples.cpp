#include "tosa/testing/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "tosa/testing/parser.h"

namespace tosac {
namespace {

// The shape of %x, and the call. {in}, {weight}, {out} and {acc} are the signature's types.
struct Sample {
  Op op;
  std::string_view shape;
  std::string_view call;
};

// clang-format off
constexpr Sample kSamples[] = {
    {Op::AvgPool2d, "[1,4,6,2]", "(%x, 0, 0) kernel=[2,3] stride=[1,2] pad=[1,0,0,1] acc_type={acc}"},
    {Op::MaxPool2d, "[1,4,6,2]", "(%x) kernel=[2,3] stride=[1,2] pad=[1,0,0,1] nan_mode=ignore"},
    {Op::Conv2d, "[1,5,5,3]",
     "(%x, {weight}[3,3,1,3]{{random 1 -7 7}}, {out}[3]{{-3,4,5}}, 0, 0) pad=[1,0,2,0] stride=[1,2] "
     "dilation=[2,1] acc_type={acc} local_bound=true"},
    {Op::DepthwiseConv2d, "[1,5,5,3]",
     "(%x, {weight}[3,1,3,1]{{random 2 -7 7}}, -3, 0, 0) pad=[1,0,2,0] stride=[1,2] dilation=[2,1] "
     "acc_type={acc} local_bound=true"},
    {Op::Conv3d, "[1,2,5,5,3]",
     "(%x, {weight}[2,1,3,1,3]{{random 3 -7 7}}, -3, 0, 0) pad=[0,1,1,0,2,0] stride=[1,1,2] "
     "dilation=[1,2,1] acc_type={acc} local_bound=true"},
    {Op::TransposeConv2d, "[1,3,3,2]",
     "(%x, {weight}[3,2,2,2]{{random 4 -7 7}}, -3, 0, 0) out_pad=[-1,0,2,1] stride=[1,2] "
     "acc_type={acc} local_bound=true"},
    {Op::Fft2d, "[1,2,4]", "(%x, %x) inverse=true"},
    {Op::Rfft2d, "[1,2,4]", "(%x) local_bound=true"},
    {Op::Matmul, "[1,2,2]", "(%x, %x, 0, 0)"},
    {Op::Clamp, "[2,3]", "(%x) min_val=-2 max_val=3 nan_mode=ignore"},
    {Op::ArithmeticRightShift, "[2,3]", "(%x, %x) round=true"},
    {Op::Mul, "[2,3]", "(%x, %x, 0)"},
    {Op::Table, "[2,3]", "(%x, {in}[{entries}]{{random 5}})"},
    {Op::Negate, "[2,3]", "(%x, 0, 0)"},
    {Op::Select, "[2,3]", "(bool[1,3]{{1,0,1}}, %x, %x)"},
    {Op::Concat, "[2,3]", "(%x, {in}[2,1]{{1,0}}, %x) axis=1"},
    {Op::Pad, "[2,3]", "(%x, [1,0,2,3], 1)"},
    {Op::Reshape, "[2,3]", "(%x, [3,1,2])"},
    {Op::Slice, "[2,3]", "(%x, [0,1], [1,2])"},
    {Op::Tile, "[2,3]", "(%x, [2,1])"},
    {Op::Transpose, "[2,3,4]", "(%x) perms=[2,0,1]"},
    {Op::Gather, "[1,3,2]", "(%x, int32[1,2]{{2,0}})"},
    {Op::Scatter, "[1,3,2]", "(%x, int32[1,3]{{2,0,1}}, %x)"},
    {Op::Resize, "[1,3,3,2]", "(%x, [4,2,4,2], [-1,-1], [1,1]) mode={mode}"},
    {Op::Rescale, "[2,3]",
     "(%x, int16[3]{{1,2,32767}}, int8[3]{{2,31,62}}, 0, 0) per_channel=true rounding_mode=inexact"},
};
// clang-format on

// The operators that are not listed take %x as every input.
std::string plain_call(const OpInfo& row) {
  std::string call = row.operands.size() - row.attribute_count() == 1 ? "(%x)" : "(%x, %x)";
  if (row.position(Arg::Axis)) call += " axis=1";
  if (row.position(Arg::NanMode)) call += " nan_mode=ignore";
  return call;
}

Graph sample_graph(const OpInfo& row, const Signature& types) {
  const Sample* sample = std::ranges::find(kSamples, row.op, &Sample::op);
  const bool listed = sample != std::end(kSamples);
  const std::string call = fmt::format(
      fmt::runtime(listed ? std::string(sample->call) : plain_call(row)), fmt::arg("in", types.in),
      fmt::arg("weight", types.weight), fmt::arg("out", types.out), fmt::arg("acc", types.acc),
      fmt::arg("entries", types.in == DType::Int8 ? 256 : 513),
      fmt::arg("mode", types.in == types.out && !is_float(types.in) ? "nearest" : "bilinear"));
  const bool has_two = row.result_count == 2;
  return parse(fmt::format("graph(%x: {}{}) {{ %y: {}{} = {}{}  return %y{} }}", types.in,
                           listed ? sample->shape : "[2,3]", types.out, has_two ? ", %z" : "",
                           row.name, call, has_two ? ", %z" : ""));
}

}  // namespace

std::vector<Graph> sample_graphs(const OpInfo& row) {
  std::vector<Graph> graphs;
  graphs.reserve(row.signatures.size());
  for (const Signature& types : row.signatures) graphs.push_back(sample_graph(row, types));
  return graphs;
}

Graph control_flow_sample() {
  return parse(R"(graph(%c: bool[], %x: int32[?,2]) {
    variable 'count' int32[1]{7}
    variable 'unset' fp32[2]
    %y: int32 = cond_if(%c, %x)
        graph(%a: int32[?,2]) {
          %n: int32 = variable_read() name='count'
          %m = add(%n, 1)
          variable_write(%m) name='count'
          return %a }
        graph(%a: int32[?,2]) {
          %b: int32 = while_loop(%a)
              graph(%i: int32[?,2]) { return bool[]{0} }
              graph(%i: int32[?,2]) { %j = reverse(%i) axis=1  return %j }
          return %b }
    %z: int4[3] = custom(%y, int48[2]{-140737488355328,5}, int4[3]{-7,7,-1})
        operator_name='op' domain_name='com.example' implementation_attrs='abc'
    %r = reshape(bool[1]{1}, [])
    return %z, %x, %z, %r, fp16[1]{2} })");
}

void for_each_truncation(Bytes file, const std::function<void(const SharedBytes&)>& read) {
  // Each is a copy, so that a sanitiser sees a read past its end.
  for (size_t size = 0; size < file.size(); ++size) read(SharedBytes::copy_of(file.first(size)));
}

void for_each_mutation(Bytes file, int count, const std::function<void(const SharedBytes&)>& read) {
  constexpr uint8_t kEdges[] = {0, 1, 0x7F, 0x80, 0xFF};
  std::mt19937 random(1);
  for (int i = 0; i < count; ++i) {
    std::vector<uint8_t> copy(file.begin(), file.end());
    for (int changes = 1 + i % 3; changes > 0; --changes) {
      uint8_t& byte = copy[random() % copy.size()];
      switch (random() % 3) {
        case 0: byte = kEdges[random() % std::size(kEdges)]; break;
        case 1: byte += random() % 9 - 4; break;
        default: byte = random();
      }
    }
    read(SharedBytes(std::move(copy)));
  }
}

}  // namespace tosac
