#include "autotune/space.hpp"

#include <set>

namespace autogpu {

SearchSpace prune(const std::vector<Variant>& variants) {
  SearchSpace space;
  std::set<std::string> families;
  for (const Variant& variant : variants) {
    Contender contender{variant.algorithm.family, variant.estimated_ms};
    for (const Knobs& knobs : variant.knobs) {
      contender.recipes.push_back(to_text(Recipe{variant.algorithm.derivation, knobs}));
    }
    const double margin = families.insert(contender.family).second ? 4 : 2;
    const bool promising = variant.estimated_ms <= margin * variants.front().estimated_ms;
    (promising ? space.promising : space.reserve).push_back(std::move(contender));
  }
  return space;
}

}  // namespace autogpu
