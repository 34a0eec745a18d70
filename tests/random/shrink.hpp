// Makes a failing case small.
#pragma once

#include <functional>

#include "tests/random/case.hpp"

namespace autogpu::testing {

// A case that still fails, and that no single step makes simpler. `fails` gets only valid ones.
Case shrink(Case failing, const std::function<bool(const Case&)>& fails);

}  // namespace autogpu::testing
