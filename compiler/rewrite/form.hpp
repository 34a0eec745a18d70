// A region apart from its program, with none of the user's names.
#pragma once

#include <map>
#include <string>

#include "compiler/ir/portable.hpp"
#include "compiler/rewrite/region.hpp"

namespace autogpu {

// Regions that differ only in what they read and in the names of their sizes have one form, whose
// variants are ranked once for all of them.
struct Form {
  // Its inputs are x0, x1, ..., its setups k0, k1, ..., its sizes N0, N1, ..., and its outputs the
  // region's results. It keeps the constants, and the views and conversions on the boundary.
  Program program;
  Region region;

  // What its sizes and arrays stand for in the original program.
  Renaming sizes;
  std::map<std::string, Value> arrays;

  [[nodiscard]] Bindings own_sizes(const Bindings& original) const;
};

Form form_of(const Region& region);

}  // namespace autogpu
