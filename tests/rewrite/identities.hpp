// Whole programs for the soundness test: some rules need known taps, or several operators.
#pragma once

#include <set>
#include <string>

namespace autogpu::testing {

// Judges every derivation of each program's regions, and adds the rules that it uses to `fired`.
void check_identities(std::set<std::string>& fired);

}  // namespace autogpu::testing
