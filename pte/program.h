#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// An ExecuTorch program (.pte) as plain data. It knows nothing of what its payloads mean.
namespace tosac::pte {

struct Tensor {
  std::string_view dtype;      // "int8" or "fp32", as tosac spells them. Else "unknown".
  std::vector<int64_t> shape;  // In PyTorch's order. A dynamic dimension has its upper bound.
  int64_t size_bytes = 0;
  bool is_constant = false;
};

struct CompileSpec {
  std::string key;
  std::string value;
};

struct Delegate {
  std::string backend;  // Such as "EthosUBackend" or "VgfBackend".
  std::vector<CompileSpec> specs;
  SharedBytes payload;  // A slice of the file.
};

// Of a delegate, or else of an operator on the CPU. It lists only tensors, by their indices.
struct Call {
  std::optional<size_t> delegate;
  std::string name;  // The delegate's back end, or an operator such as "aten::add.out".
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Method {
  std::string name;
  std::vector<Tensor> tensors;  // A view that needs no call stands as the tensor that it views.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  std::vector<Delegate> delegates;
  std::vector<Call> calls;  // In the file's order, without its jumps and moves.
};

struct Program {
  std::vector<Method> methods;
};

bool is_pte(Bytes file);

// Every index in the result is in range.
Result<Program> read(const SharedBytes& file);

}  // namespace tosac::pte
