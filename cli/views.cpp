#include "cli/views.h"

#include <algorithm>
#include <ranges>

#include "analysis/check/traced.h"
#include "analysis/inspect/view/colourings.h"
#include "analysis/inspect/view/writers.h"
#include "cli/commands.h"
#include "cli/ethosu.h"

namespace tosac::cli {
namespace {

using inspect::Colouring;

constexpr std::string_view kDefaultNpu = "ethos-u85-256";
// Past these, planning or compiling would hold up a page for what nobody asked.
constexpr size_t kMaxOperatorsUnasked = 10'000;
constexpr int64_t kMaxConstantBytesUnasked = 50'000'000;

bool is_large(const inspect::Outline& outline) {
  int64_t bytes = 0;
  for (const inspect::Operator& op : outline.operators) {
    for (const inspect::Property& property : op.properties)
      bytes += property.data ? property.data->type.size_bytes() : 0;
  }
  return outline.operators.size() > kMaxOperatorsUnasked || bytes > kMaxConstantBytesUnasked;
}

bool is_for_npu(std::string_view name) { return name == "placement" || name == "cycles"; }

// Each of a document's colourings, or why it cannot have it.
class Colourist {
 public:
  Colourist(const inspect::Document& document, const inspect::Outline& outline,
            const Arguments& arguments)
      : document_(document), outline_(outline), arguments_(arguments) {}

  // Its failures are wrong usage, whichever colouring is wanted.
  Result<> choose_npu(Outputs& files) {
    std::string name = arguments_.target;
    if (name.empty()) {
      // The NPU's own colourings report a stream that cannot be read.
      const ethosu::Accelerator* own = inspect::own_accelerator(document_).value_or(nullptr);
      name = own != nullptr ? own->name : kDefaultNpu;
    }
    profile_ = TRY(open_profile(name, arguments_));
    files.protect(profile_.system.configs);
    if (profile_.accelerator == nullptr)
      return fail(Code::Usage, "--target is for placement and cycles, so it must be an Ethos-U");
    return compile_options(profile_, arguments_).transform([](const auto&) {});
  }

  Result<Colouring> colour_by(std::string_view name) {
    const std::string& wanted = arguments_.view.colour_by;
    // One compilation gives both of the NPU's.
    const bool is_asked =
        name == wanted || (is_for_npu(name) && (is_for_npu(wanted) || !arguments_.target.empty()));
    const Model* model = std::get_if<Model>(&document_.contents);
    if (model != nullptr) {
      TRY(require_static_for_npu(model->graph));
      if (!is_asked && is_large(outline_))
        return unsupported("the model is large, so it needs --colour-by {}", name);
    }
    if (is_for_npu(name)) {
      if (!npu_) {
        npu_ = inspect::colour_for_npu(document_, outline_,
                                       {profile_, true, arguments_.goal, arguments_.engine});
      }
      return name == "cycles" ? npu_->cycles : npu_->placement;
    }
    if (model == nullptr) return not_for_vulkan();
    if (name == "kernel") return inspect::colour_by_kernel(model->graph, arguments_.engine.passes);
    if (!is_asked) return unsupported("it runs the model, so it needs --colour-by time");
    return measure(*model);
  }

 private:
  [[nodiscard]] Failure not_for_vulkan() const {
    Failure failure = unsupported("only TOSA or a VGF has Vulkan kernels");
    if (std::holds_alternative<pte::Program>(document_.contents))
      failure.error().notes.emplace_back("for a VGF delegate, give it alone, as FILE.pte#0");
    return failure;
  }

  [[nodiscard]] Result<Colouring> measure(const Model& model) const {
    // It refuses a model in the user's own words, where the traced graph has only numbers.
    std::ignore = TRY(inspect::colour_by_kernel(model.graph, arguments_.engine.passes));
    Arguments profiling = arguments_;
    profiling.profile = true;
    profiling.engine.backend = Backend::Compute;
    const BenchReport report =
        TRY(bench_model({check::TracedGraph(model.graph).graph()}, profiling));
    std::vector<inspect::TimedKernel> kernels;
    kernels.reserve(report.profile->kernels.size());
    for (const KernelReport& kernel : report.profile->kernels)
      kernels.push_back({kernel.operators, kernel.schedule, kernel.ms});
    return inspect::colour_by_time(outline_, kernels, report.engine.device);
  }

  const inspect::Document& document_;
  const inspect::Outline& outline_;
  const Arguments& arguments_;
  TargetProfile profile_;
  std::optional<inspect::NpuColourings> npu_;
};

// DOT has only the one that was named. A page also gets those that come cheaply.
Result<std::vector<inspect::MissingColouring>> add_colourings(const inspect::Document& document,
                                                              const inspect::Outline& outline,
                                                              const Arguments& arguments,
                                                              std::vector<Colouring>& colourings,
                                                              Outputs& files) {
  Colourist colourist(document, outline, arguments);
  TRY(colourist.choose_npu(files));
  std::vector<inspect::MissingColouring> missing;
  for (const std::string name : {"kernel", "time", "placement", "cycles"}) {
    const bool is_wanted = name == arguments.view.colour_by;
    if (!is_wanted && arguments.view.html.empty()) continue;
    Result<Colouring> colouring = colourist.colour_by(name);
    if (colouring) {
      colourings.push_back(*std::move(colouring));
    } else if (is_wanted) {
      Diagnostic& error = colouring.error();
      const bool names_file = error.origin.starts_with(arguments.model);
      return Failure(
          (names_file ? error : error.within(arguments.model)).within("--colour-by " + name));
    } else {
      missing.push_back({name, inspect::one_line(colouring.error())});
    }
  }
  return missing;
}

Pieces pieces_of(const std::string& text) { return {SharedBytes::copy_of(bytes_of(text))}; }

}  // namespace

Result<> add_views(const std::string& title, const inspect::Outline& outline,
                   const inspect::Document* document, std::vector<Colouring> colourings,
                   const Arguments& arguments, Outputs& files) {
  const ViewArguments& view = arguments.view;
  if (view.html.empty() && view.dot.empty()) {
    if (view.colour_by.empty()) return {};
    return fail(Code::Usage, "--colour-by needs --html or --dot");
  }
  if (view.html == view.dot || same_file(view.html, view.dot))
    return fail(Code::Usage, "--html and --dot both name {}", view.html);
  colourings.push_back(inspect::colour_by_type(outline));
  std::vector<inspect::MissingColouring> missing;
  if (document != nullptr)
    missing = TRY(add_colourings(*document, outline, arguments, colourings, files));
  const auto named = std::ranges::find(colourings, view.colour_by, &Colouring::name);
  const size_t shown = named == colourings.end() ? 0 : named - colourings.begin();
  if (!view.html.empty())
    files.add(view.html,
              pieces_of(inspect::write_page(title, outline, colourings, shown, missing)));
  if (!view.dot.empty())
    files.add(view.dot, pieces_of(inspect::write_dot(title, outline, colourings[shown])));
  return {};
}

}  // namespace tosac::cli
