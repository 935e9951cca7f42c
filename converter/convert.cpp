#include "converter/convert.h"

#include "converter/packaging.h"

namespace tosac {

Result<std::vector<uint8_t>> convert_to_vgf(Graph graph, const ConvertOptions& options) {
  TRY(legalise(graph, options.passes));
  TRY(optimise(graph, options.passes));
  return vgf::write(TRY(make_container(graph)));
}

}  // namespace tosac
