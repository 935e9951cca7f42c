#include "tosa/flatbuffer/json.h"

#include <flatbuffers/idl.h>

#include <memory>
#include <sstream>

#include "base/encoding.h"
#include "base/text.h"
#include "tosa/flatbuffer/reader.h"
#include "tosa/flatbuffer/schema_text.h"
#include "tosa/flatbuffer/table.h"
#include "tosa/flatbuffer/version.h"
#include "tosa/flatbuffer/writer.h"

namespace tosac {
namespace {

using namespace flatbuffer;

constexpr size_t kMaxJsonBytes = size_t{1000} << 20;
// A byte of data takes up to four characters, or about twenty when it is indented on its own line.
constexpr size_t kMaxWrittenBytes = size_t{200} << 20;
constexpr size_t kMaxIndentedBytes = size_t{1} << 20;

// The most that the parser can make of it, which it would not check against a flatbuffer's 2 GiB.
// `0,` makes four bytes, `{},` eight and `"",` twelve.
size_t flatbuffer_bound(std::string_view text) {
  size_t bytes = 0;
  for (const char c : text) {
    const bool is_space = c == ' ' || c == '\t' || c == '\r' || c == '\n';
    const bool is_dear = c == '"' || c == '\'' || c == '{';
    bytes += is_space ? 1 : is_dear ? 6 : 2;
  }
  return bytes;
}

// A parser that runs out of memory in a schema would free parts of itself twice, so it is leaked.
std::unique_ptr<flatbuffers::Parser> parser_with_schema() {
  const std::string schema = schema_text();
  auto* const parser = new flatbuffers::Parser;
  parser->opts.allow_non_utf8 = true;
  parser->opts.no_warnings = true;
  CHECK(parser->Parse(schema.c_str()));
  return std::unique_ptr<flatbuffers::Parser>(parser);
}

// The library's message is "LINE: COLUMN: error: TEXT", and its column is where the token ends.
Failure syntax_error(std::string_view message) {
  constexpr std::string_view kMark = "error: ";
  const size_t mark = message.find(kMark);
  if (mark == std::string_view::npos) return malformed("{}", excerpt(message));
  Failure failure = malformed("{}", excerpt(message.substr(mark + kMark.size())));
  std::string place(message.substr(0, mark));
  std::ranges::replace_if(place, [](char c) { return c < '0' || c > '9'; }, ' ');
  size_t line = 0;
  size_t column = 0;
  if (std::istringstream(place) >> line >> column) {
    failure.error().origin = fmt::format("line {}, column {}", line, column);
  }
  return failure;
}

Result<SharedBytes> parse(const std::string& text) {
  const auto parser = parser_with_schema();
  if (!parser->ParseJson(text.c_str())) return syntax_error(parser->error_);
  return SharedBytes::copy_of({parser->builder_.GetBufferPointer(), parser->builder_.GetSize()});
}

// Another version has other tables, and that is the thing to report.
Result<> check_json_version(std::string_view text) {
  // The version comes first, and is one flat object in every release.
  text.remove_prefix(std::min(text.find('{', text.find("version")), text.size()));
  const Result<SharedBytes> file =
      parse(fmt::format("{{version: {}}}}}", text.substr(0, text.find('}'))));
  if (!file) return {};
  Source source(*file);
  const Table version = source.root().table(GraphField::Version);
  if (version.scalar<int32_t>(VersionField::Major, 1) == 1) return {};
  std::vector<std::string> warnings;
  return check_version(source.root(), warnings);
}

Result<> require_inline_data(const SharedBytes& file) {
  Source source(file);
  for (const Table& region : source.root().tables(GraphField::Regions)) {
    for (const Table& block : region.tables(RegionField::Blocks)) {
      for (const Table& tensor : block.tables(BlockField::Tensors)) {
        if (tensor.scalar<uint64_t>(TensorField::Offset) <= 1) continue;
        return malformed("tensor {} has its data after the flatbuffer, which JSON does not keep",
                         quote(tensor.string(TensorField::Name)));
      }
    }
  }
  return {};
}

}  // namespace

bool is_tosa_json(std::string_view file) {
  file = without_byte_order_mark(file);
  file.remove_prefix(std::min(file.find_first_not_of(" \t\r\n"), file.size()));
  return file.starts_with('{') && file.substr(0, 1 << 16).contains("regions");
}

Result<Graph> read_tosa_json(std::string_view text, std::vector<std::string>& warnings) {
  if (text.size() > kMaxJsonBytes) {
    return unsupported("the JSON is past the limit of {} MiB", kMaxJsonBytes >> 20);
  }
  if (flatbuffer_bound(text) >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    return unsupported("the JSON may hold more than the 2 GiB of a flatbuffer");
  }
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    return malformed("the JSON has a zero byte at offset {}", at);
  }
  const Result<SharedBytes> file = parse(std::string(text));
  if (!file) {
    TRY(check_json_version(text));
    return Failure(file.error());
  }
  TRY(require_inline_data(*file));
  return read_tosa(*file, warnings);
}

Result<std::string> write_tosa_json(const Graph& graph) {
  const std::vector<uint8_t> file = write_tosa(graph);
  if (file.size() > kMaxWrittenBytes) {
    return unsupported("the model is past the limit of {} MiB for JSON: write it as .tosa or .mlir",
                       kMaxWrittenBytes >> 20);
  }
  const auto parser = parser_with_schema();
  parser->opts.strict_json = true;
  if (file.size() > kMaxIndentedBytes) parser->opts.indent_step = -1;
  std::string text;
  CHECK(flatbuffers::GenText(*parser, file.data(), &text) == nullptr);
  return text;
}

}  // namespace tosac
