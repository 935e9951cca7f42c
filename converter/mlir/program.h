#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "converter/mlir/syntax.h"
#include "tosa/graph.h"

namespace tosac::mlir {

// What the functions of a module share while they become a graph. Failures have their position.
class Program {
 public:
  Program(const Module& module, std::vector<std::string>& warnings);

  // Collects the functions and variables, and returns the function that is the model.
  Result<const Operation*> declare_all();
  Result<> declare_variable(const Operation& op);
  // The function that a func.call names.
  [[nodiscard]] Result<const Operation*> callee(const Operation& call) const;

  // An unranked type gives an empty shape.
  [[nodiscard]] Result<TensorType> tensor_type(const Type& type) const;
  // The attribute of `op` with this name, as a tensor of `type`.
  Result<Tensor> constant(const Operation& op, std::string_view name, const Type& type);

  // Splats, aliases and calls let a small file stand for a vast graph, so all that goes into the
  // graph is counted against a budget.
  Result<> spend(std::string_view where, size_t bytes);

  [[nodiscard]] Failure at(std::string_view where, Failure failure) const {
    return module.source.locate(where, std::move(failure));
  }

  const Module& module;
  std::vector<std::string>& warnings;
  std::vector<Variable> variables;

 private:
  Result<> declare(const std::vector<Operation>& operations);
  Result<const Operation*> choose_entry();
  Result<Type> variable_type(const Operation& op);
  [[nodiscard]] Result<std::string> symbol(const Operation& op, std::string_view attribute) const;

  std::map<std::string, const Operation*> functions_;
  std::map<std::string, const Operation*> variable_declarations_;
  int64_t budget_bytes_;
};

}  // namespace tosac::mlir
