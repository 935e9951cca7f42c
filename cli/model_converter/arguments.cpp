#include "cli/model_converter/arguments.h"

#include <fmt/ranges.h>
#include <getopt.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <set>

#include "base/text.h"
#include "cli/limits.h"
#include "tosa/custom.h"

namespace tosac::cli::model_converter {
namespace {

// The release of Arm's converter whose flags these are.
constexpr std::string_view kArmRelease = "0.11.0";
constexpr std::string_view kBespokeDomain = "com.arm.bespoke";

template <bool Arguments::* Member>
Result<> turn_on(Arguments& arguments, std::string_view /*value*/) {
  arguments.*Member = true;
  return {};
}

template <std::string Arguments::* Member>
Result<> set_path(Arguments& arguments, std::string_view value) {
  if (value.empty()) return fail(Code::Usage, "the path is empty");
  arguments.*Member = value;
  return {};
}

// Empty is the default in Arm's converter, so a script may pass it.
Result<> set_schema(Arguments& arguments, std::string_view value) {
  arguments.schema = value;
  return {};
}

// The encoder never writes a replicated composite.
Result<> always_holds(Arguments& /*arguments*/, std::string_view /*value*/) { return {}; }

Result<> map_domain(Arguments& arguments, std::string_view entry) {
  const size_t colon = entry.rfind(':');
  const std::string digits(colon == std::string_view::npos ? "" : entry.substr(colon + 1));
  char* end = nullptr;
  const int64_t opcode = std::strtoll(digits.c_str(), &end, 0);
  if (colon == 0 || digits.empty() || *end != '\0' || !std::in_range<int32_t>(opcode)) {
    return fail(Code::Usage, "{} is not DOMAIN:OPCODE, with a 32-bit opcode", quote(entry));
  }
  const std::string domain(entry.substr(0, colon));
  if (domain == kBespokeDomain) {
    return fail(Code::Usage, "{} is reserved; give --enable-bespoke instead", domain);
  }
  if (domain == kShaderDomain) {
    return fail(Code::Usage, "{} becomes a compute segment, and cannot have an opcode", domain);
  }
  arguments.opcode_by_domain[domain] = opcode;
  return {};
}

Result<> map_domains(Arguments& arguments, std::string_view value) {
  if (value.empty()) return map_domain(arguments, value);
  for (const auto entry : std::views::split(value, ',')) {
    TRY(map_domain(arguments, std::string_view(entry)));
  }
  return {};
}

Result<> enable_bespoke(Arguments& arguments, std::string_view /*value*/) {
  arguments.opcode_by_domain[std::string(kBespokeDomain)] = 0;
  return {};
}

Result<> set_narrowing(Arguments& arguments, std::string_view value) {
  const auto* name = std::ranges::find(kNarrowingNames, value);
  if (name == std::end(kNarrowingNames)) {
    return fail(Code::Usage, "{} is not one of {}", quote(value), fmt::join(kNarrowingNames, ", "));
  }
  arguments.narrowing = static_cast<Narrowing>(name - std::begin(kNarrowingNames));
  return {};
}

Result<> change_limits(Arguments& /*arguments*/, std::string_view value) {
  return set_limits(value);
}

struct Flag {
  const char* name;
  char letter;
  std::string_view value_name;  // Empty if it takes none.
  Result<> (*apply)(Arguments&, std::string_view value);
  std::string_view help;
};

constexpr Flag kFlags[] = {
    {"help", 'h', "", turn_on<&Arguments::help>, "Print this and exit"},
    {"version", 'v', "", turn_on<&Arguments::version>, "Print the version as JSON and exit"},
    {"input", 'i', "FILE", set_path<&Arguments::input>,
     "TOSA as a flatbuffer, JSON or MLIR text. The default, -, is standard input"},
    {"output", 'o', "FILE", set_path<&Arguments::output>,
     "The file to write. The default, -, is standard output"},
    {"tosa-flatbuffer", 0, "", turn_on<&Arguments::tosa_flatbuffer>,
     "Write a TOSA flatbuffer instead of a VGF"},
    {"tosa-flatbuffer-schema", 0, "FILE", set_schema,
     "With --tosa-flatbuffer, write JSON that this tosa.fbs accepts"},
    {"dump-mlir", 0, "", turn_on<&Arguments::dump_mlir>,
     "Print MLIR on standard error, as read and whenever a pass changes it"},
    {"emit-debug-info", 0, "", turn_on<&Arguments::emit_debug_info>,
     "Keep the layers' names and source locations in the output"},
    {"disable-replicated-composites", 0, "", always_holds,
     "Do without VK_EXT_shader_replicated_composites. This converter always does"},
    {"require-static-shape", 0, "", turn_on<&Arguments::require_static_shape>,
     "Fail if a dimension is unknown"},
    {"experimental-analysis", 0, "", turn_on<&Arguments::analysis>,
     "Say on standard error which operators can be lowered, and why others cannot"},
    {"custom-op-domain-to-opcode", 0, "DOMAIN:OPCODE", map_domains,
     "Make that domain's CUSTOM a CALL of Arm.ExperimentalMLOperations. May be repeated"},
    {"enable-bespoke", 0, "", enable_bespoke, "The same for com.arm.bespoke, with opcode 0"},
    {"type-narrowing", 0, "none|full|partial|full_preserve_io", set_narrowing,
     "Turn fp32 into fp16: all of it, all but accumulators, or all but inputs and outputs"},
    {"limit", 0, "NAME=VALUE", change_limits,
     "Change one of tosac's limits, as $TOSAC_LIMITS does. May be repeated"},
};

// What getopt_long returns for the flag.
int code_of(const Flag& flag) { return flag.letter != 0 ? flag.letter : 256 + (&flag - kFlags); }

// getopt_long would take the next flag for a value, or make "-o=FILE" write "=FILE". `word` is the
// argument that holds the value.
Result<> check_value(const Flag& flag, const char* word, const char* value) {
  if (value == word && value[0] == '-' && value != kStandardStream) {
    return fail(Code::Usage, "--{} takes a value, but {} follows it", flag.name, quote(value));
  }
  if (value[0] == '=' && value == word + 2) {
    return fail(Code::Usage, "-{} takes its value after a space, not after '='", flag.letter);
  }
  return {};
}

Result<> apply_flags(int argc, char** argv, Arguments& arguments) {
  std::string letters = ":";
  std::vector<option> options;
  for (const Flag& flag : kFlags) {
    const bool has_value = !flag.value_name.empty();
    options.push_back(
        {flag.name, has_value ? required_argument : no_argument, nullptr, code_of(flag)});
    if (flag.letter != 0) letters += fmt::format("{}{}", flag.letter, has_value ? ":" : "");
  }
  options.emplace_back();

  std::set<const Flag*> given;
  for (int code = 0;
       (code = getopt_long(argc, argv, letters.c_str(), options.data(), nullptr)) != -1;) {
    const bool is_wrong = code == ':' || code == '?';
    const Flag* flag = std::ranges::find(kFlags, is_wrong ? optopt : code, code_of);
    if (flag == std::end(kFlags)) {
      return fail(Code::Usage, "there is no flag {}",
                  quote(optopt != 0 ? fmt::format("-{}", char(optopt)) : argv[optind - 1]));
    }
    const std::string name = fmt::format("--{}", flag->name);
    if (is_wrong) return fail(Code::Usage, "{} takes {} value", name, code == ':' ? "a" : "no");
    if (optarg != nullptr) TRY(check_value(*flag, argv[optind - 1], optarg));
    if (!given.insert(flag).second && optarg != nullptr && flag->apply != map_domains &&
        flag->apply != change_limits) {
      return fail(Code::Usage, "{} is given twice", name);
    }
    TRY(within(name, flag->apply(arguments, optarg != nullptr ? optarg : "")));
  }
  if (optind < argc) {
    return fail(Code::Usage, "{} is not a flag; a model follows -i", quote(argv[optind]));
  }
  return {};
}

Result<> check_combination(const Arguments& arguments) {
  if (!arguments.schema.empty() && !arguments.tosa_flatbuffer) {
    return fail(Code::Usage, "--tosa-flatbuffer-schema needs --tosa-flatbuffer");
  }
  if (arguments.tosa_flatbuffer && (arguments.analysis || !arguments.opcode_by_domain.empty())) {
    return fail(Code::Usage, "--tosa-flatbuffer lowers nothing, so {} cannot apply",
                arguments.analysis ? "--experimental-analysis"
                                   : "--custom-op-domain-to-opcode and --enable-bespoke");
  }
  return {};
}

}  // namespace

Result<Arguments> parse_arguments(int argc, char** argv) {
  TRY(set_limits_from_environment());
  Arguments arguments;
  Result<> parsed = apply_flags(argc, argv, arguments);
  if (parsed) parsed = check_combination(arguments);
  if (parsed) return arguments;
  parsed.error().notes.emplace_back("see `model-converter --help`");
  return Failure(parsed.error());
}

std::string help_text() {
  std::string text = fmt::format(
      "Usage: model-converter [FLAGS] -i model.tosa -o model.vgf\n\n"
      "tosac's converter from TOSA to VGF, with the flags of Arm's model-converter {}.\n\n",
      kArmRelease);
  for (const Flag& flag : kFlags) {
    text += fmt::format("  {}--{}{}{}\n      {}\n",
                        flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "", flag.name,
                        flag.value_name.empty() ? "" : " ", flag.value_name, flag.help);
  }
  return text +
         "\nExit codes:\n"
         "  0  done          3  a bad or missing file   5  the memory or output failed\n"
         "  2  wrong usage   4  valid, but unsupported\n";
}

// ExecuTorch takes the first x.y.z for the release of Arm's converter.
std::string version_text() {
  return fmt::format(R"({{
  "version": "{0}",
  "revision": "tosac {1}",
  "description": "tosac {1}, compatible with Arm's model-converter {0} and not made by Arm",
  "dependencies": [
    "tosac={1}"
  ]
}}
)",
                     kArmRelease, TOSAC_VERSION);
}

}  // namespace tosac::cli::model_converter
