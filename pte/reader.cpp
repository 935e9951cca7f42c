#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "base/aligned_bytes.h"
#include "base/limits.h"
#include "base/sizes.h"
#include "base/text.h"
#include "pte/program.h"
#include "pte/schema_generated.h"

namespace tosac::pte {
namespace {

constexpr size_t kIdentifierOffset = 4;
constexpr std::string_view kIdentifier = "ET12";
// A file with segments has a header after the identifier.
constexpr size_t kHeaderOffset = 8;
constexpr std::string_view kHeaderMagic = "eh00";
constexpr size_t kSegmentBaseOffset = 24;
// Entries may share their contents, so that a small file could stand for a vast program.
constexpr size_t kBudgetPerFileByte = 16;
constexpr size_t kSmallestBudget = size_t{1} << 20;
constexpr uint32_t kMaxTables = 1 << 24;
// So that sums of sizes cannot overflow.
constexpr int64_t kMaxTensorBytes = int64_t{1} << 38;

struct ElementType {
  int code;
  std::string_view name;
  int bytes;
};

constexpr ElementType kElementTypes[] = {
    {0, "uint8", 1},   {1, "int8", 1},    {2, "int16", 2},  {3, "int32", 4},    {4, "int64", 8},
    {5, "fp16", 2},    {6, "fp32", 4},    {7, "fp64", 8},   {11, "bool", 1},    {12, "int8", 1},
    {13, "uint8", 1},  {14, "int32", 4},  {15, "bf16", 2},  {23, "fp8e5m2", 1}, {24, "fp8e4m3", 1},
    {27, "uint16", 2}, {28, "uint32", 4}, {29, "uint64", 8}};
constexpr ElementType kUnknownType = {-1, "unknown", 1};

template <typename Vector>
size_t size_of(const Vector* vector) {
  return vector == nullptr ? 0 : vector->size();
}

// The verifier does not check that 64-bit elements are aligned.
template <typename Vector>
Vector::return_type element(const Vector& vector, uint32_t index) {
  using Element = Vector::return_type;
  if constexpr (std::is_arithmetic_v<Element>) {
    return load<Element>({vector.Data(), vector.size() * sizeof(Element)}, index * sizeof(Element));
  } else {
    return vector.Get(index);
  }
}

// An absent vector is an empty one.
template <typename Vector>
auto items(const Vector* vector) {
  return std::views::iota(0U, static_cast<uint32_t>(size_of(vector))) |
         std::views::transform([vector](uint32_t i) { return element(*vector, i); });
}

std::span<const int32_t> span_of(const flatbuffers::Vector<int32_t>* vector) {
  return vector == nullptr ? std::span<const int32_t>() : std::span(vector->data(), vector->size());
}

template <typename Vector>
auto item(const Vector* vector, int64_t index, std::string_view what)
    -> Result<typename Vector::return_type> {
  if (index >= 0 && std::cmp_less(index, size_of(vector))) return element(*vector, index);
  return malformed("{} {} is named, but there are {}", what, index, size_of(vector));
}

class Reader {
 public:
  Reader(const SharedBytes& file, const schema::Program& root)
      : file_(file),
        root_(root),
        budget_bytes_(kSmallestBudget + kBudgetPerFileByte * file.size()) {}

  Result<Program> read() && {
    Program program;
    for (const schema::Method* stored : items(root_.methods())) {
      TRY(spend(sizeof(Method)));
      Method& method = program.methods.emplace_back(TRY(text(stored->name())));
      TRY(within("method " + quote(method.name), read_method(*stored, method)));
    }
    if (program.methods.empty()) return malformed("the program has no method");
    const auto main = std::ranges::max_element(program.methods, {}, [](const Method& each) {
      return std::tuple(each.name == "forward", each.delegates.size(), each.calls.size());
    });
    std::rotate(program.methods.begin(), main, main + 1);
    return program;
  }

 private:
  using Memory = std::tuple<uint32_t, uint32_t, uint32_t, int64_t>;

  Result<> spend(size_t bytes) {
    if (bytes > budget_bytes_) {
      return malformed("the file's entries overlap, and add up to over {} times its size",
                       kBudgetPerFileByte);
    }
    budget_bytes_ -= bytes;
    return {};
  }

  // An exporter stores equal data once, however often it is used.
  Result<SharedBytes> spend_once(SharedBytes data) {
    if (spent_.emplace(data.data(), data.size()).second) TRY(spend(data.size()));
    return data;
  }

  template <typename Vector>
  Result<std::string> text(const Vector* stored) {
    if (stored == nullptr) return {};
    TRY(spend(stored->size()));
    return std::string(text_of({stored->Data(), stored->size()}));
  }

  Result<SharedBytes> read_segment(uint32_t index, std::string_view what) const {
    const schema::Segment& segment = *TRY(item(root_.segments(), index, "segment"));
    const size_t size = file_.size();
    if (size < kSegmentBaseOffset + sizeof(uint64_t) ||
        !text_of(file_.view()).substr(kHeaderOffset).starts_with(kHeaderMagic)) {
      return malformed("{} is in a segment, but the file has no header for segments", what);
    }
    const auto base = load<uint64_t>(file_.view(), kSegmentBaseOffset);
    if (base > size || segment.offset() > size - base ||
        segment.size() > size - base - segment.offset()) {
      return malformed("{} needs {} bytes at offset {} + {}, but the file has {}", what,
                       segment.size(), base, segment.offset(), size);
    }
    return file_.slice(base + segment.offset(), segment.size());
  }

  [[nodiscard]] SharedBytes read_inline(const schema::Payload& payload) const {
    const auto* bytes = payload.bytes();
    if (bytes == nullptr) return {};
    return file_.slice(bytes->data() - file_.data(), bytes->size());
  }

  Result<SharedBytes> read_payload(const schema::PayloadPlace* place) const {
    if (place == nullptr) return malformed("it has no payload");
    if (place->is_segment()) return read_segment(place->index(), "its payload");
    return read_inline(*TRY(item(root_.payloads(), place->index(), "payload")));
  }

  Result<SharedBytes> read_constant(uint32_t index, size_t size_bytes) {
    const schema::ConstantPlaces* places = root_.constants();
    SharedBytes rest;
    if (places == nullptr || size_of(places->offsets()) == 0) {
      rest = read_inline(*TRY(item(root_.inline_constants(), index, "constant")));
    } else {
      const SharedBytes all = TRY(read_segment(places->segment(), "the constants' data"));
      const uint64_t stored = TRY(item(places->offsets(), index, "constant"));
      const size_t offset = std::min(stored, all.size());
      rest = all.slice(offset, all.size() - offset);
    }
    if (rest.size() >= size_bytes) return spend_once(rest.slice(0, size_bytes));
    return malformed("constant {} needs {} bytes, but has {}", index, size_bytes, rest.size());
  }

  Result<Delegate> read_delegate(const schema::Delegate& stored) {
    TRY(spend(sizeof(Delegate) + size_of(stored.specs()) * sizeof(CompileSpec)));
    Delegate delegate;
    delegate.backend = TRY(text(stored.backend()));
    for (const schema::CompileSpec* stored_spec : items(stored.specs())) {
      CompileSpec& spec = delegate.specs.emplace_back();
      spec.key = TRY(text(stored_spec->key()));
      spec.value = TRY(text(stored_spec->value()));
    }
    delegate.payload =
        TRY(read_payload(stored.payload()).and_then(std::bind_front(&Reader::spend_once, this)));
    delegate.is_in_segment = stored.payload()->is_segment();
    return delegate;
  }

  Result<Tensor> read_tensor(const schema::Tensor& stored) {
    TRY(spend(sizeof(Tensor) + size_of(stored.shape()) * sizeof(int64_t)));
    const auto* found = std::ranges::find(kElementTypes, stored.type(), &ElementType::code);
    const ElementType& type = found == std::end(kElementTypes) ? kUnknownType : *found;
    const bool has_data =
        stored.constant() != 0 || (stored.extras() != nullptr && stored.extras()->is_external());
    Tensor tensor = {type.name,
                     {std::from_range, items(stored.shape())},
                     type.bytes,
                     has_data && stored.allocation() == nullptr};
    for (const int64_t size : tensor.shape) {
      if (size < 0) return malformed("a tensor has a dimension of {}", size);
      tensor.size_bytes = saturating_product(tensor.size_bytes, size);
    }
    if (tensor.size_bytes > kMaxTensorBytes)
      return malformed("a tensor has over {} bytes", kMaxTensorBytes);
    if (tensor.is_constant && stored.constant() != 0)
      tensor.data = TRY(read_constant(stored.constant(), tensor.size_bytes));
    return tensor;
  }

  template <typename Number>
  static Literal literal_of(Number number) {
    return {.text = fmt::format("{}", number), .number = static_cast<double>(number)};
  }

  template <typename Element, typename Vector>
  Result<Literal> literal_of_list(const Vector* list) {
    TRY(spend(size_of(list) * sizeof(Element)));
    const std::vector<Element> elements(std::from_range, items(list));
    return Literal{.text = fmt::format("[{}]", fmt::join(elements, ","))};
  }

  // It has no text if the value is of another kind.
  Result<Literal> read_literal(const schema::Value& value) {
    if (const auto* each = value.content_as_Int()) return literal_of(each->value());
    if (const auto* each = value.content_as_Bool()) return literal_of(each->value());
    if (const auto* each = value.content_as_Double()) return literal_of(each->value());
    if (const auto* each = value.content_as_DoubleList())
      return literal_of_list<double>(each->items());
    if (const auto* each = value.content_as_BoolList()) return literal_of_list<bool>(each->items());
    Literal literal;
    if (const auto* each = value.content_as_String()) literal.text = TRY(text(each->value()));
    if (const auto* list = value.content_as_IntList()) {
      TRY(spend(size_of(list->items()) * sizeof(int64_t)));
      std::vector<int64_t> numbers;
      for (const int64_t index : items(list->items())) {
        const schema::Int* each = TRY(item(values_, index, "value"))->content_as_Int();
        if (each == nullptr) return malformed("value {} is in a list, but is no integer", index);
        numbers.push_back(each->value());
      }
      literal.text = fmt::format("[{}]", fmt::join(numbers, ","));
    }
    return literal;
  }

  Result<std::vector<Literal>> read_literals(std::span<const int32_t> indices) {
    std::vector<Literal> literals;
    for (size_t position = 0; position < indices.size(); ++position) {
      Literal literal = TRY(read_literal(*TRY(item(values_, indices[position], "value"))));
      if (literal.text.empty()) continue;
      TRY(spend(sizeof(size_t)));
      literal.position = position;
      literals.push_back(std::move(literal));
    }
    return literals;
  }

  // The positions among the values of the tensors that these values are, or list.
  Result<std::vector<int32_t>> flatten(std::span<const int32_t> indices) {
    std::vector<int32_t> found;
    TRY(spend(indices.size() * sizeof(size_t)));
    for (const int32_t index : indices) {
      const schema::Value* value = TRY(item(values_, index, "value"));
      if (value->content_as_Tensor() != nullptr) found.push_back(index);
      for (const schema::Indices* list :
           {value->content_as_TensorList(), value->content_as_OptionalTensorList()}) {
        if (list == nullptr) continue;
        TRY(spend(size_of(list->items()) * sizeof(size_t)));
        for (const int32_t member : items(list->items())) {
          if (member >= 0 && TRY(item(values_, member, "value"))->content_as_Tensor() != nullptr)
            found.push_back(member);
        }
      }
    }
    return found;
  }

  [[nodiscard]] const schema::Tensor& stored_tensor(int32_t value) const {
    return *values_->Get(value)->content_as_Tensor();
  }

  [[nodiscard]] std::optional<Memory> memory_of(int32_t value, const Tensor& tensor) const {
    const schema::Allocation* place = stored_tensor(value).allocation();
    if (place == nullptr) return std::nullopt;
    return Memory(place->arena(), place->offset_low(), place->offset_high(), tensor.size_bytes);
  }

  // A view of planned memory has a value of its own, which nothing writes.
  Result<size_t> use(int32_t value, bool is_written, Method& method) {
    if (const auto known = tensors_.find(value); known != tensors_.end()) return known->second;
    Tensor tensor = TRY(read_tensor(stored_tensor(value)));
    if (const std::optional<Memory> memory = memory_of(value, tensor)) {
      if (!is_written && written_.contains(*memory)) {
        tensor.viewed = written_[*memory];
      } else {
        written_[*memory] = method.tensors.size();
      }
    }
    method.tensors.push_back(std::move(tensor));
    return tensors_[value] = method.tensors.size() - 1;
  }

  Result<std::vector<size_t>> use_all(std::span<const int32_t> values, bool is_written,
                                      Method& method) {
    std::vector<size_t> indices;
    indices.reserve(values.size());
    for (const int32_t value : values) indices.push_back(TRY(use(value, is_written, method)));
    return indices;
  }

  // The file does not say where a delegate's inputs end. Its outputs come last, and are new.
  Result<size_t> count_outputs(std::span<const int32_t> arguments) {
    size_t count = 0;
    for (const int32_t value : std::views::reverse(arguments)) {
      if (tensors_.contains(value)) break;
      const Tensor tensor = TRY(read_tensor(stored_tensor(value)));
      const std::optional<Memory> memory = memory_of(value, tensor);
      const bool is_view =
          memory && written_.contains(*memory) && !read_.contains(written_[*memory]);
      if (count > 0 && (tensor.is_constant || is_view)) break;
      ++count;
    }
    return count;
  }

  Result<> read_move(const schema::Move& move, Method& method) {
    const std::vector<int32_t> ends = TRY(flatten(std::array{move.source(), move.target()}));
    if (ends.size() != 2) return {};
    const size_t source = TRY(use(ends[0], false, method));
    const size_t target = TRY(use(ends[1], true, method));
    std::vector<size_t> results = method.tensors[source].moved;
    if (results.empty()) results = {source};
    TRY(spend(results.size() * sizeof(size_t)));
    method.tensors[target].moved.append_range(results);
    return {};
  }

  Result<> read_call(const schema::Method& stored, const schema::Instruction& instruction,
                     Method& method) {
    if (const auto* move = instruction.action_as_Move()) return read_move(*move, method);
    const schema::Call* kernel = instruction.action_as_Kernel();
    const schema::Call* any = kernel != nullptr ? kernel : instruction.action_as_Delegate();
    if (any == nullptr) return {};
    const std::span<const int32_t> arguments = span_of(any->arguments());
    std::vector<int32_t> inputs = TRY(flatten(arguments));
    std::vector<int32_t> outputs;
    Call call;
    if (kernel != nullptr) {
      const schema::Kernel* callee = TRY(item(stored.kernels(), kernel->callee(), "operator"));
      call.name = TRY(text(callee->name()));
      if (size_of(callee->overload()) > 0) call.name += "." + TRY(text(callee->overload()));
      // The last argument is what it returns, which repeats those that it writes.
      if (!arguments.empty()) outputs = TRY(flatten(arguments.last(1)));
      const std::set written(std::from_range, outputs);
      std::erase_if(inputs, [&](int32_t value) { return written.contains(value); });
    } else {
      const schema::Delegate* callee = TRY(item(stored.delegates(), any->callee(), "delegate"));
      call.name = TRY(text(callee->backend()));
      call.delegate = any->callee();
      // Reports repeat them for each call.
      for (const auto& [key, value] : method.delegates[*call.delegate].specs)
        TRY(spend(1 + key.size() + value.size()));
      const size_t count = TRY(count_outputs(inputs));
      outputs.assign_range(std::span(inputs).last(count));
      inputs.resize(inputs.size() - count);
    }
    TRY(check_limit(Limit::Operators, ++call_count_, "the program has {} calls or more"));
    TRY(spend(sizeof(Call)));
    call.inputs = TRY(use_all(inputs, false, method));
    call.outputs = TRY(use_all(outputs, true, method));
    for (const size_t input : method.unviewed(call.inputs))
      TRY(spend(method.tensors[input].moved.size()));
    call.literals = TRY(read_literals(arguments));
    read_.insert_range(method.unviewed(call.inputs));
    method.calls.push_back(std::move(call));
    return {};
  }

  Result<> read_method(const schema::Method& stored, Method& method) {
    values_ = stored.values();
    tensors_.clear();
    written_.clear();
    read_.clear();
    for (const schema::Delegate* delegate : items(stored.delegates())) {
      const std::string name = fmt::format("delegate {}", method.delegates.size());
      method.delegates.push_back(TRY(within(name, read_delegate(*delegate))));
    }
    const std::vector<int32_t> inputs = TRY(flatten(span_of(stored.inputs())));
    method.inputs = TRY(use_all(inputs, true, method));
    for (const schema::Chain* chain : items(stored.chains())) {
      for (const schema::Instruction* instruction : items(chain->instructions()))
        TRY(read_call(stored, *instruction, method));
    }
    const std::vector<int32_t> outputs = TRY(flatten(span_of(stored.outputs())));
    method.outputs = TRY(use_all(outputs, false, method));
    method.literals = TRY(read_literals(span_of(stored.outputs())));
    return {};
  }

  const SharedBytes& file_;
  const schema::Program& root_;
  size_t budget_bytes_;
  int64_t call_count_ = 0;
  std::set<std::pair<const uint8_t*, size_t>> spent_;
  // The rest is of the method being read, and has indices into its tensors.
  const flatbuffers::Vector<flatbuffers::Offset<schema::Value>>* values_ = nullptr;
  std::map<int32_t, size_t> tensors_;
  std::map<Memory, size_t> written_;
  std::set<size_t> read_;
};

}  // namespace

std::vector<size_t> Method::unviewed(std::span<const size_t> indices) const {
  const auto source = [&](size_t index) { return tensors[index].viewed.value_or(index); };
  return {std::from_range, std::views::transform(indices, source)};
}

std::vector<const Delegate*> Program::delegates() const {
  std::vector<const Delegate*> all;
  for (const Method& method : methods) {
    for (const Delegate& delegate : method.delegates) all.push_back(&delegate);
  }
  return all;
}

bool is_pte(Bytes file) {
  return file.size() >= kHeaderOffset && text_of(file).substr(kIdentifierOffset).starts_with("ET1");
}

Result<Program> read(const SharedBytes& file) {
  if (!is_pte(file.view())) return malformed("this is not an ExecuTorch program");
  const std::string_view identifier =
      text_of(file.view()).substr(kIdentifierOffset, kIdentifier.size());
  if (identifier != kIdentifier) {
    return unsupported("the program's format is {}, and only {} is supported", quote(identifier),
                       kIdentifier);
  }
  const SharedBytes bytes = aligned(file);
  // Segments may take the file past what a flatbuffer can span.
  const size_t span = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  if (!flatbuffers::Verifier(bytes.data(), span, {.max_tables = kMaxTables})
           .VerifyBuffer<schema::Program>()) {
    return malformed("the ExecuTorch program is corrupt or cut short");
  }
  return Reader(bytes, *flatbuffers::GetRoot<schema::Program>(bytes.data())).read();
}

}  // namespace tosac::pte
