#pragma once

#include <cstdint>
#include <optional>
#include <span>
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
  std::optional<SharedBytes> data;  // Of a constant, unless that is in another file.
  std::optional<size_t> viewed;     // The tensor whose memory it is, if it is a view with no call.
  std::vector<size_t> moved;        // If it is the result of branches: that of each.
};

// An argument or a result that is not a tensor.
struct Literal {
  size_t position = 0;
  std::string text;  // "[1,1]". A string is as the file has it.
  std::optional<double> number;
};

struct CompileSpec {
  std::string key;
  std::string value;
};

struct Delegate {
  std::string backend;  // Such as "EthosUBackend" or "VgfBackend".
  std::vector<CompileSpec> specs;
  SharedBytes payload;  // A slice of the file.
  bool is_in_segment = false;
};

// Of a delegate, or else of an operator on the CPU. It lists tensors by their indices.
struct Call {
  std::optional<size_t> delegate;
  std::string name;  // The delegate's back end, or an operator such as "aten::add.out".
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  std::vector<Literal> literals;
};

struct Method {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  std::vector<Literal> literals;  // Those that it returns.
  std::vector<Delegate> delegates;
  std::vector<Call> calls;  // In the file's order, without its jumps and moves.

  // With each view replaced by the tensor that it views.
  [[nodiscard]] std::vector<size_t> unviewed(std::span<const size_t> indices) const;
};

struct Program {
  // The main one comes first: `forward`, or else the one with most delegates.
  std::vector<Method> methods;

  // Method by method. A delegate's position here is its number.
  [[nodiscard]] std::vector<const Delegate*> delegates() const;
};

bool is_pte(Bytes file);

// The result has a method, and every index in it is in range.
Result<Program> read(const SharedBytes& file);

}  // namespace tosac::pte
