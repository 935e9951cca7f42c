#include "runtime/plan/glsl_printer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>

#include "base/result.h"

namespace tosac::plan {
namespace {

constexpr std::string_view kSkeleton =
#include "embedded/kernel.comp.inc"
    ;
constexpr std::string_view kMatrixSkeleton =
#include "embedded/matrix.comp.inc"
    ;
constexpr std::string_view kExchangeLibrary =
#include "embedded/exchange.glsl.inc"
    ;
constexpr std::string_view kIntegerLibrary =
#include "embedded/integer.glsl.inc"
    ;
constexpr std::string_view kFloatLibrary =
#include "embedded/float.glsl.inc"
    ;
constexpr std::string_view kTranscendentalLibrary =
#include "embedded/transcendental.glsl.inc"
    ;

constexpr std::string_view kAddressDeclarations =
#include "embedded/addresses.glsl.inc"
    ;

constexpr std::string_view kTypeNames[] = {"bool", "int", "float", "ivec2", "ivec4"};
constexpr std::string_view kHookNames[] = {"before", "enter", "step", "after"};

std::string_view pattern(Fn fn, Type type) {
  switch (fn) {
    case Fn::Field: return "bitfieldExtract({}, {}, {})";
    case Fn::Add: return "{} + {}";
    case Fn::Sub: return "{} - {}";
    case Fn::Mul: return "{} * {}";
    case Fn::Div: return type == Type::Int ? "int(uint({}) / uint({}))" : "{} / {}";
    case Fn::Mod: return "int(uint({}) % uint({}))";
    case Fn::Min: return "min({}, {})";
    case Fn::Max: return "max({}, {})";
    case Fn::ShiftLeft: return "{} << {}";
    case Fn::ShiftRight: return "{} >> {}";
    case Fn::BitAnd: return "{} & {}";
    case Fn::BitOr: return "{} | {}";
    case Fn::BitXor: return "{} ^ {}";
    case Fn::Less: return "{} < {}";
    case Fn::LessEqual: return "{} <= {}";
    case Fn::Equal: return "{} == {}";
    case Fn::And: return "{} && {}";
    case Fn::Not: return "!{}";
    case Fn::Pick: return "PICK({})";
    // Unlike ?:, this never branches.
    case Fn::Choose:
    case Fn::Select: return type == Type::Wide ? "mix({2}, {1}, bvec2({0}))" : "mix({2}, {1}, {0})";
    default: check_failed("an operator with a pattern");
  }
}

constexpr char kHole = '$';

std::string literal_text(int64_t value) {
  return value == INT32_MIN ? "0x80000000" : std::to_string(value);
}

void fill_hook(std::string& source, std::string_view hook, const std::string& text) {
  const std::string marker = fmt::format("#pragma hook {}\n", hook);
  source.replace(source.find(marker), marker.size(), text);
}

// Whether `value` may be written inside its only user, which saves the compilers a variable. The
// order of a running sum's terms is chosen with care, and a call with a barrier must not move.
bool can_hold(const ExprNode& user, const ExprNode& value) {
  const bool accesses = user.fn == Fn::Load || user.fn == Fn::Store || user.fn == Fn::Share ||
                        user.fn == Fn::Component || user.fn == Fn::Pick;
  const bool sums = value.name == "fma" || (value.fn == Fn::Add && user.fn == Fn::Add);
  return !accesses && !sums && user.fn != Fn::And && value.name != "exchange";
}

class Printer {
 public:
  Printer(const ExprBuilder& expressions, const ShaderLayout& layout)
      : expressions_(expressions),
        nodes_(expressions.nodes()),
        layout_(layout),
        places_(nodes_.size()),
        components_(nodes_.size()),
        only_users_(nodes_.size(), kNoUser),
        depths_(nodes_.size()),
        names_(nodes_.size()) {}

  ShaderDraft run() && {
    place_nodes();
    for (size_t i = 0; layout_.caps.buffer_addresses && i < layout_.window_starts_bytes.size();
         ++i) {
      add_line(Stage::Before, fmt::format("uint64_t address{0} = addresses[{0}];", i));
    }
    for (uint32_t id = 0; id < nodes_.size(); ++id) {
      if (places_[id]) print_node(id);
    }
    print_accumulators();
    std::string source(layout_.matrix.empty() ? kSkeleton : kMatrixSkeleton);
    fill_hook(source, "declarations", declarations());
    for (size_t i = 0; i < hooks_.size(); ++i) fill_hook(source, kHookNames[i], hooks_[i]);
    return take_literals("#version 450\n" + source);
  }

 private:
  static constexpr size_t kNoUser = SIZE_MAX;
  static constexpr size_t kNoSingleUser = SIZE_MAX - 1;
  static constexpr int kMaxNesting = 8;

  // Until now each hole is its literal between two marks, as statements are not made in order.
  [[nodiscard]] ShaderDraft take_literals(std::string_view source) const {
    ShaderDraft draft = {.bindings = layout_.window_starts_bytes.size()};
    bool is_literal = false;
    for (const auto piece : std::views::split(source, kHole)) {
      if (is_literal) {
        std::from_chars(piece.data(), piece.data() + piece.size(), draft.literals.emplace_back());
        draft.text += kHole;
      } else {
        draft.text += std::string_view(piece);
      }
      is_literal = !is_literal;
    }
    return draft;
  }

  // What the loops need goes as early as it can. The rest waits, so as to hold no registers.
  void place_nodes() {
    for (const Accumulator& accumulator : expressions_.accumulators()) {
      for (const Expr root : {accumulator.initial, accumulator.current, accumulator.next}) {
        places_[root.id] = nodes_[root.id].stage;
        only_users_[root.id] = kNoSingleUser;
      }
    }
    for (size_t id = nodes_.size(); id-- > 0;) {
      const ExprNode& node = nodes_[id];
      if (node.fn == Fn::Store) places_[id] = Stage::After;
      if (node.fn == Fn::Share) places_[id] = Stage::Step;
      if (!places_[id]) continue;
      if (node.fn == Fn::Component) ++components_[node.args[0]];
      if (node.fn == Fn::Pick) components_[node.args[0]] = 4;
      const auto need = [&](uint32_t arg) {
        only_users_[arg] =
            only_users_[arg] == kNoUser && can_hold(node, nodes_[arg]) ? id : kNoSingleUser;
        if (places_[id] != Stage::After) {
          places_[arg] = nodes_[arg].stage;
        } else if (!places_[arg]) {
          places_[arg] = Stage::After;
        }
      };
      std::span<const uint32_t> args = std::span(node.args).first(node.arg_count);
      if (layout_.caps.buffer_addresses && (node.fn == Fn::Load || node.fn == Fn::Store)) {
        uint32_t index = args.front();
        for (; is_split(index); index = nodes_[index].args[0]) need(nodes_[index].args[1]);
        need(index);
        args = args.subspan(1);
      }
      std::ranges::for_each(args, need);
    }
  }

  // Whether an index is a sum whose last term is added to a pointer made from the rest. Neighbours
  // and later trips then share that pointer, which the driver cannot find for itself, since for all
  // it knows the 32-bit sum wraps.
  [[nodiscard]] bool is_split(uint32_t index) const {
    const ExprNode& sum = nodes_[index];
    if (sum.fn != Fn::Add) return false;
    const ExprNode& last = nodes_[sum.args[1]];
    if (last.fn == Fn::Literal) return std::abs(last.immediate) < 1 << 30;
    return last.stage > nodes_[sum.args[0]].stage && !wraps(expressions_.range(index)) &&
           !wraps(expressions_.range(sum.args[0])) && !wraps(expressions_.range(sum.args[1]));
  }

  void add_line(Stage stage, const std::string& line) {
    const int depth = stage == Stage::After ? 0 : static_cast<int>(stage);
    hooks_[static_cast<int>(stage)] += std::string(2 + 2 * depth, ' ') + line + "\n";
  }

  // The word or quad that a load or a store names; with a `component`, that word of the quad.
  std::string element(uint32_t access, Type type, std::optional<int64_t> component) {
    const int64_t binding = nodes_[access].immediate;
    uint32_t index = nodes_[access].args[0];
    const int unit_bytes = type == Type::Quad ? 16 : 4;
    const bool quad = type == Type::Quad && !component;
    int64_t offset_bytes = component.value_or(0) * 4 - layout_.window_starts_bytes[binding];
    if (layout_.caps.buffer_addresses) {
      for (; is_split(index) && nodes_[nodes_[index].args[1]].fn == Fn::Literal;
           index = nodes_[index].args[0]) {
        offset_bytes += nodes_[nodes_[index].args[1]].immediate * unit_bytes;
      }
      return fmt::format("{}({} + {}ul).value", quad ? "Quad" : "Word",
                         pointer(binding, index, unit_bytes, places_[access] == Stage::After),
                         static_cast<uint64_t>(offset_bytes));
    }
    views_.emplace(binding, quad);
    (nodes_[access].fn == Fn::Store ? written_ : read_).insert(binding);
    const int64_t offset = offset_bytes / (quad ? 16 : 4);
    return fmt::format("{}{}[{}{}{}]", quad ? "quads" : "words", binding, names_[index],
                       component ? " * 4" : "", offset == 0 ? "" : fmt::format(" + {}", offset));
  }

  std::string pointer(int64_t binding, uint32_t index, int unit_bytes, bool after_loops) {
    const auto [entry, added] = pointers_.try_emplace({binding, index, unit_bytes, after_loops},
                                                      fmt::format("pointer{}", pointers_.size()));
    const std::string& name = entry->second;
    if (!added) return name;
    const bool split = is_split(index);
    const std::string base = split
                                 ? pointer(binding, nodes_[index].args[0], unit_bytes, after_loops)
                                 : fmt::format("address{}", binding);
    add_line(after_loops ? Stage::After : nodes_[index].stage,
             fmt::format("uint64_t {} = {} + uint64_t(int64_t({}) * {});", name, base,
                         names_[split ? nodes_[index].args[1] : index], unit_bytes));
    return name;
  }

  // A quad of which only a part is used is read word by word.
  [[nodiscard]] bool is_partial_quad(uint32_t id) const {
    return nodes_[id].fn == Fn::Load && nodes_[id].type == Type::Quad && components_[id] < 4;
  }

  std::string value_text(uint32_t id) {
    const ExprNode& node = nodes_[id];
    std::array<std::string, 5> args;
    for (int i = 0; i < node.arg_count; ++i) {
      const ExprNode& arg = nodes_[node.args[i]];
      const bool hole =
          node.varies == Varies::ByData && arg.fn == Fn::Literal && arg.type == Type::Int;
      args[i] = hole ? fmt::format("{0}{1}{0}", kHole, arg.immediate) : names_[node.args[i]];
    }
    if (node.fn == Fn::Load) return element(id, node.type, {});
    if (node.fn == Fn::Component) {
      if (!is_partial_quad(node.args[0])) return fmt::format("{}[{}]", args[0], node.immediate);
      return element(node.args[0], Type::Quad, node.immediate);
    }
    if (node.fn == Fn::Call) {
      called_.insert(node.name);
      return fmt::format("{}({})", node.name,
                         fmt::join(std::span(args).first(node.arg_count), ", "));
    }
    return fmt::format(fmt::runtime(pattern(node.fn, node.type)), args[0], args[1], args[2]);
  }

  void print_node(uint32_t id) {
    const ExprNode& node = nodes_[id];
    if (node.fn == Fn::Literal) {
      names_[id] = node.type == Type::Bool ? fmt::to_string(node.immediate != 0)
                                           : literal_text(node.immediate);
    } else if (node.fn == Fn::Variable) {
      names_[id] = node.name;
    } else if (node.fn == Fn::State) {
      names_[id] = fmt::format("state{}", node.immediate);
    } else if (node.fn == Fn::Store || node.fn == Fn::Share) {
      const std::string& condition = names_[node.args[2]];
      const std::string place = node.fn == Fn::Share
                                    ? fmt::format("factors[{}]", names_[node.args[0]])
                                    : element(id, nodes_[node.args[1]].type, {});
      add_line(*places_[id],
               fmt::format("{}{} = {};", condition == "true" ? "" : "if (" + condition + ") ",
                           place, names_[node.args[1]]));
    } else if (!is_partial_quad(id)) {
      const std::string text = value_text(id);
      const size_t user = only_users_[id];
      for (const uint32_t arg : std::span(nodes_[id].args).first(node.arg_count)) {
        depths_[id] = std::max(depths_[id], depths_[arg] + 1);
      }
      if (user < kNoSingleUser && places_[user] == places_[id] && depths_[id] <= kMaxNesting) {
        names_[id] = node.fn < Fn::Field ? text : "(" + text + ")";
        return;
      }
      depths_[id] = 0;
      names_[id] = fmt::format("t{}", temporaries_++);
      add_line(*places_[id], fmt::format("{} {} = {};", kTypeNames[static_cast<int>(node.type)],
                                         names_[id], text));
    }
  }

  void print_accumulators() {
    for (const auto& [initial, current, next] : expressions_.accumulators()) {
      add_line(Stage::Before, fmt::format("{} {} = {};", kTypeNames[static_cast<int>(next.type())],
                                          names_[current.id], names_[initial.id]));
      add_line(Stage::Step, fmt::format("{} = {};", names_[current.id], names_[next.id]));
    }
  }

  [[nodiscard]] bool needs(std::string_view library) const {
    return std::ranges::any_of(called_, [&](std::string_view function) {
      return std::ranges::any_of(kTypeNames, [&](std::string_view type) {
        return library.contains(fmt::format("\n{} {}(", type, function));
      });
    });
  }

  [[nodiscard]] std::string declarations() const {
    std::string text;
    if (called_.contains("dotPacked4x8EXT")) {
      text += "#extension GL_EXT_integer_dot_product : require\n";
    }
    const Launch& launch = layout_.launch;
    if (launch.simd)
      text += "#extension GL_KHR_shader_subgroup_shuffle : require\n#define SIMD_TEAMS\n";
    if (layout_.caps.buffer_addresses) text += kAddressDeclarations;
    const bool transcendental = needs(kTranscendentalLibrary);
    const bool floats = transcendental || needs(kFloatLibrary);
    if (layout_.caps.preserves_nan && (floats || called_.contains("floatBitsToInt"))) {
      // The capability and execution mode SignedZeroInfNanPreserve, for 32 bits.
      text +=
          "#extension GL_EXT_spirv_intrinsics : require\n"
          "spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [4466], "
          "4461, 32);\n";
    }
    text += fmt::format(
        "#define WORKGROUP_SIZE {}\n#define WORKGROUPS {}\n#define WORKGROUPS_PER_ROW {}\n"
        "#define OUTER_TRIPS {}\n#define INNER_TRIPS {}\n",
        launch.teams * launch.lanes, launch.workgroups, layout_.workgroups_per_row,
        expressions_.trips(Stage::Enter), expressions_.trips(Stage::Step));
    for (const auto& [name, value] : layout_.matrix) {
      text += fmt::format("#define {} {}\n", name, value);
    }
    // Folding can leave a binding unused, but kernels that share a shader share a layout too.
    text += fmt::format("// {} bindings\n", layout_.window_starts_bytes.size());
    for (const auto& [binding, quad] : views_) {
      text += fmt::format("layout(binding = {0}) {1} buffer {2}{0}_block {{ {3} {2}{0}[]; }};\n",
                          binding,
                          !written_.contains(binding) ? "readonly"
                          : !read_.contains(binding)  ? "writeonly"
                                                      : "",
                          quad ? "quads" : "words", quad ? "ivec4" : "int");
    }
    if (called_.contains("exchange")) text += kExchangeLibrary;
    if (needs(kIntegerLibrary)) text += kIntegerLibrary;
    if (floats) text += kFloatLibrary;
    if (transcendental) text += kTranscendentalLibrary;
    return text + "#pragma hook parameters\n";
  }

  const ExprBuilder& expressions_;
  const std::vector<ExprNode>& nodes_;
  const ShaderLayout& layout_;
  std::vector<std::optional<Stage>> places_;  // Empty for a node that nothing uses.
  std::vector<int> components_;
  std::vector<size_t> only_users_;
  std::vector<int> depths_;  // Of the operators in each name.
  std::vector<std::string> names_;
  std::array<std::string, std::size(kHookNames)> hooks_;
  std::set<std::pair<int64_t, bool>> views_;
  std::set<int64_t> read_;
  std::set<int64_t> written_;
  std::map<std::tuple<int64_t, uint32_t, int, bool>, std::string> pointers_;
  std::set<std::string_view> called_;
  int temporaries_ = 0;
};

}  // namespace

ShaderDraft print_glsl(const ExprBuilder& expressions, const ShaderLayout& layout) {
  return Printer(expressions, layout).run();
}

std::string complete_glsl(const ShaderDraft& draft,
                          std::span<const std::optional<size_t>> replacements,
                          const DeviceCaps& caps) {
  std::string source;
  size_t count = 0;
  for (size_t hole = 0; const auto piece : std::views::split(draft.text, kHole)) {
    source += std::string_view(piece);
    if (hole == draft.literals.size()) break;
    const std::optional<size_t> parameter = replacements[hole];
    source +=
        parameter ? fmt::format("parameter{}", *parameter) : literal_text(draft.literals[hole]);
    if (parameter) count = std::max(count, *parameter + 1);
    ++hole;
  }
  std::string loads;
  if (count > 0 && !caps.buffer_addresses) {
    loads =
        fmt::format("layout(binding = {}) readonly buffer Parameters {{ int parameters[]; }};\n",
                    draft.bindings);
  }
  for (size_t i = 0; i < count; ++i) {
    loads += caps.buffer_addresses
                 ? fmt::format("int parameter{} = Word(addresses[{}] + {}ul).value;\n", i,
                               draft.bindings, 4 * i)
                 : fmt::format("int parameter{0} = parameters[{0}];\n", i);
  }
  fill_hook(source, "parameters", loads);
  return source;
}

}  // namespace tosac::plan
