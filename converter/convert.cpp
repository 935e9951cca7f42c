#include "converter/convert.h"

#include "converter/packaging.h"
#include "converter/sparsity.h"

namespace tosac {

Result<Pieces> convert_to_vgf_pieces(Graph graph, const ConvertOptions& options) {
  TRY(legalise(graph, options.passes));
  // A VGF may be run at another size later.
  PassOptions passes = options.passes;
  passes.skip.emplace_back("use-known-sizes");
  TRY(optimise(graph, passes));
  vgf::Container container = TRY(make_container(graph, options.encoding));
  mark_sparse_weights(graph, container);
  return vgf::write_pieces(container);
}

Result<std::vector<uint8_t>> convert_to_vgf(Graph graph, const ConvertOptions& options) {
  return joined(TRY(convert_to_vgf_pieces(std::move(graph), options)));
}

}  // namespace tosac
