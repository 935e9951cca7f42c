#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// The limits of level 8K, the highest that TOSA 1.0 defines.
inline constexpr int64_t kMaxKernel = 8192;
inline constexpr int64_t kMaxStride = 8192;
inline constexpr int64_t kMaxScale = 256;
inline constexpr int64_t kMaxTensorBytes = (int64_t{1} << 31) - 1;
inline constexpr size_t kMaxListLength = 64;

// Gives null if there is no variable of that name.
using FindVariable = std::function<const Variable*(std::string_view name)>;

// What a shape function reads and reports to. It goes on after a problem where it can, so that one
// pass finds them all.
class Inference : public NodeView {
 public:
  Inference(const Graph& graph, const Node& node, const FindVariable& find_variable)
      : NodeView(graph, node), find_variable_(find_variable) {}

  // An ERROR_IF of the specification, stated as the rule that must hold. Returns `holds`.
  template <typename... Args>
  bool require(bool holds, fmt::format_string<Args...> rule, Args&&... args) {
    if (!holds) report(Code::Malformed, fmt::vformat(rule.get(), fmt::make_format_args(args...)));
    return holds;
  }
  // A LEVEL_CHECK: the model is valid, but too large.
  bool limit(std::string_view what, int64_t value, int64_t maximum);
  bool require_at_least(Arg arg, int64_t minimum);
  bool limit_each(Arg arg, int64_t maximum);
  // Only int8 has a zero point.
  void require_zero_point(Arg arg);
  void report(Code code, std::string message);

  void add_result(Shape shape) { result_shapes_.push_back(std::move(shape)); }

  [[nodiscard]] const Variable* variable(std::string_view name) const {
    return find_variable_(name);
  }
  [[nodiscard]] const std::vector<Shape>& result_shapes() const { return result_shapes_; }
  [[nodiscard]] const std::vector<Diagnostic>& problems() const { return problems_; }

 private:
  const FindVariable& find_variable_;
  std::vector<Shape> result_shapes_;
  std::vector<Diagnostic> problems_;
};

constexpr bool same_size(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
// Of two sizes that agree, the one that says more.
constexpr int64_t known_size(int64_t a, int64_t b) { return a == kUnknown ? b : a; }

}  // namespace tosac
