// A region as a program of its own, to be checked and timed.
#pragma once

#include <optional>

#include "compiler/rewrite/form.hpp"

namespace autogpu {

struct Workload {
  Program program;  // whose outputs are the region's results
  Region region;
  Bindings sizes;
};

// The form at its sizes. Long extents of the data that were fixed are opened, where that lets them
// shrink.
Workload workload_of(const Form& form, const Bindings& original_sizes);

// Awkward sizes that suit the program, and are so small that a whole reference is cheap. Nothing if
// there are none.
std::optional<Bindings> shrunk_sizes(const Workload& workload);

}  // namespace autogpu
