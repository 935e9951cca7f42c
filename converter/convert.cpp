#include "converter/convert.h"

#include "converter/packaging.h"

namespace tosac {

Result<Pieces> convert_to_vgf_pieces(Graph graph, const ConvertOptions& options) {
  TRY(legalise(graph, options.passes));
  // A VGF may be run at another size later.
  PassOptions passes = options.passes;
  passes.skip.emplace_back("use-known-sizes");
  TRY(optimise(graph, passes));
  return vgf::write_pieces(TRY(make_container(graph, options.encoding)));
}

Result<std::vector<uint8_t>> convert_to_vgf(Graph graph, const ConvertOptions& options) {
  return joined(TRY(convert_to_vgf_pieces(std::move(graph), options)));
}

}  // namespace tosac
