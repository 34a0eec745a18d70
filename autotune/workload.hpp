// A region apart from its program: all that its speed depends on, and none of the user's names.
#pragma once

#include <string>

#include "autotune/results.hpp"
#include "compiler/ir/program.hpp"

namespace autogpu {

// What is left of a region when its sizes are left out too.
struct RegionKind {
  ElementType compute = ElementType::f32;
  ElementType storage = ElementType::f32;  // of the data in memory
  // A letter for each axis: s slides; b is a batch of data, k a bank of kernels, p pairs of both.
  std::string axes;
  std::string border;     // "none", "zero", "number", "ignore", or a pattern's name
  bool per_call = false;  // the kernel is not known at set-up
  bool is_lcc = false;
  bool has_mask = false;
  bool has_x_mask = false;
};

RegionKind kind_of(const Value& region);

// The database's name for it; see TuningKey::region.
std::string to_text(const RegionKind& kind);

// The kernel's extents along the sliding axes.
Shape window_of(const Value& region);

struct Workload {
  RegionKind kind;
  Extents data;  // before padding
  Extents before;
  Extents after;
  Extents kernel;
};

Workload workload_of(const Value& region, const Bindings& sizes);

// The workload as a program of one region, with the input "data" and the setup or input "kernel".
// The window is compiled in and the other sizes are open. The masks of an lcc are made from those
// two.
struct SmallProgram {
  Program program;
  Value region;
  Bindings sizes;
};
SmallProgram small_program(const Workload& workload);

// The same kernel on data of awkward extents, so few that a whole reference is cheap.
Workload shrunk(Workload workload);

}  // namespace autogpu
