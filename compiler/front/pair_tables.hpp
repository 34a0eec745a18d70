// A table of pairs is the squared distance, or the product, of each of some rows with each of some
// others. Programs write one by broadcasting, through an array far larger than any that they read.
#pragma once

#include <vector>

#include "compiler/ir/value.hpp"

namespace autogpu::front {

// The same values, with the operators on pairs in place of tables of distances, and of selections
// from any table that nothing else reads. No device then holds the terms, or such a table.
std::vector<Value> name_pair_tables(const std::vector<Value>& roots);

}  // namespace autogpu::front
