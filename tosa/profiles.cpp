#include "tosa/profiles.h"

#include <algorithm>
#include <set>

namespace tosac {
namespace {

using Names = std::set<std::string_view>;
using enum Op;

// On integers, both profiles have these, and a MUL of int32.
constexpr Op kInEitherProfile[] = {Add,      Sub,    Intdiv, LogicalLeftShift, LogicalRightShift,
                                   Identity, Custom, CondIf, WhileLoop};
// The integer profile has these on int8 only.
constexpr Op kExtendedToInt16[] = {Argmax, AvgPool2d, MaxPool2d, Clamp, Table, Concat, Resize};

void add_type(DType type, Names& names) {
  if (is_float(type)) names.insert("PRO-FP");
  if (type == DType::Bf16) names.insert("EXT-BF16");
  if (type == DType::Fp8E4M3) names.insert("EXT-FP8E4M3");
  if (type == DType::Fp8E5M2) names.insert("EXT-FP8E5M2");
  if (type == DType::Int4) names.insert({"PRO-INT", "EXT-INT4"});
  if (type == DType::Int48) names.insert({"PRO-INT", "EXT-INT16"});
}

void add_integer_operator(const NodeView& node, Names& names) {
  const Op op = node.op();
  if (std::ranges::contains(kInEitherProfile, op)) return;
  const DType in =
      (op == Select || op == VariableRead ? node.result_type() : node.input_type()).dtype;
  if (is_float(in) || (op == Cast && is_float(node.result_type().dtype))) return;
  if ((in == DType::Bool && op != Cast) || (op == Mul && in == DType::Int32)) return;
  names.insert("PRO-INT");
  if (in == DType::Int16 && std::ranges::contains(kExtendedToInt16, op)) names.insert("EXT-INT16");
}

void add_graph(const Graph& graph, Names& names) {
  if (!graph.variables.empty()) names.insert("EXT-VARIABLE");
  for (const Port& output : graph.outputs) add_type(graph.type(output.value).dtype, names);
  for (const Node& raw : graph.nodes) {
    const NodeView node(graph, raw);
    for (const ValueId result : raw.results) add_type(graph.type(result).dtype, names);
    for (size_t i = 0; const ValueId operand : raw.operands) {
      add_type(graph.type(operand).dtype, names);
      if (info(raw.op).operand_at(i++).kind == Kind::Parameter && !graph.is_constant(operand))
        names.insert("EXT-DYNAMIC");
    }
    add_integer_operator(node, names);
    if (raw.op == Fft2d || raw.op == Rfft2d) names.insert("EXT-FFT");
    if (!raw.regions.empty()) names.insert("EXT-CONTROLFLOW");
    for (const Graph& region : raw.regions) add_graph(region, names);
    if (raw.op != Rescale) continue;
    const auto rounding = node.choice<RoundingMode>(Arg::RoundingMode);
    if (rounding == RoundingMode::Double) names.insert("EXT-DOUBLEROUND");
    if (rounding == RoundingMode::Inexact) names.insert("EXT-INEXACTROUND");
  }
}

}  // namespace

Needs needs_of(const Graph& graph) {
  Names names;
  add_graph(graph, names);
  Needs needs;
  for (const std::string_view name : names)
    (name.starts_with("PRO") ? needs.profiles : needs.extensions).push_back(name);
  return needs;
}

}  // namespace tosac
