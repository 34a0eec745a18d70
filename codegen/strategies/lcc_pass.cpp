#include "codegen/strategies/lcc_pass.hpp"

#include <fmt/format.h>

#include "codegen/strategies/window.hpp"

namespace autogpu {

std::variant<FftPass, Declined> match_centred_pass(const Value& stitched, const Value& samples) {
  auto match = FftPass::match(stitched);
  if (auto* pass = std::get_if<FftPass>(&match)) {
    if (!pass->tiles || !pass->stitch || !pass->response || !pass->input.is("centre")) {
      return Declined{"the sums are not one pass over centred tiles"};
    }
    pass->source = source_of_tiles(samples, pass->tiles->integers("axes"));
  }
  return match;
}

Shape redone_output(const Value& lcc, const FftKernel& fft) {
  const std::vector<int> axes = lcc.integers("axes");
  Shape output = fft.tile();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    output[axes[i]] = index_variable(fmt::format("at{}", i));
  }
  return output;
}

void describe_redo_by_definition(const Value& lcc, FftKernel& fft) {
  ElementWriter writer(fft.kernel(), "");
  describe_pearson(lcc, redone_output(lcc, fft), fft.kernel(), writer, fft.fields());
  fft.add("next_tile", "");
}

}  // namespace autogpu
