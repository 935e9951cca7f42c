#include "runtime/plan/elements.h"

#include <algorithm>
#include <vector>

#include "base/result.h"

namespace tosac::plan {
namespace {

struct Codec {
  DType type;
  std::string_view decode;
  std::string_view encode;
};

const Codec& codec(DType type) {
  static constexpr Codec kCodecs[] = {{DType::Fp32, "intBitsToFloat", "floatBitsToInt"},
                                      {DType::Fp16, "decode_fp16", "encode_fp16"},
                                      {DType::Bf16, "decode_bf16", "encode_bf16"},
                                      {DType::Fp8E4M3, "decode_fp8e4m3", "encode_fp8e4m3"},
                                      {DType::Fp8E5M2, "decode_fp8e5m2", "encode_fp8e5m2"}};
  const Codec* found = std::ranges::find(kCodecs, type, &Codec::type);
  CHECK(found != std::end(kCodecs));
  return *found;
}

std::vector<Expr> arguments(std::span<const Expr> elements, int position) {
  std::vector<Expr> args;
  for (const Expr element : elements) args.push_back(element.arg(position));
  return args;
}

}  // namespace

Expr to_real(Expr element, DType type) {
  if (type == DType::Fp32 && element.calls(codec(type).encode)) return element.arg(0);
  return element.builder->call(codec(type).decode, Type::Float, {element});
}

Expr from_real(Expr real, DType type) {
  if (real.calls(codec(type).decode)) return real.arg(0);
  return real.builder->call(codec(type).encode, Type::Int, {real});
}

Expr pack(std::span<const Expr> elements, DType type) {
  const Expr first = elements.front();
  if (elements.size() == 1) return first;
  ExprBuilder& b = *first.builder;
  const int bits = 8 * size_bytes(type);

  // Elements that come from one word, or are chosen by one condition, move as whole words.
  bool one_word = true;
  bool one_condition = true;
  for (size_t i = 0; i < elements.size(); ++i) {
    const Expr element = elements[i];
    const bool shares = element.fn() == first.fn() && element.arg(0) == first.arg(0);
    one_word &= shares && element.fn() == Fn::Field && element.arg(2).literal() == bits &&
                element.arg(1).literal() == static_cast<int64_t>(i) * bits;
    one_condition &= shares && element.fn() == Fn::Select;
  }
  if (one_word) return first.arg(0);
  if (one_condition) {
    return select(first.arg(0), pack(arguments(elements, 1), type),
                  pack(arguments(elements, 2), type));
  }
  const auto at = [&](size_t i) { return i < elements.size() ? elements[i] : b.integer(0); };
  return bits == 16 ? b.call("pack_halves", Type::Int, {at(0), at(1)})
                    : b.call("pack_bytes", Type::Int, {at(0), at(1), at(2), at(3)});
}

}  // namespace tosac::plan
