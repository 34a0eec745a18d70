// Makes a DAG of pointwise, sliding and window stages into few kernels, at best one.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <variant>
#include <vector>

#include "codegen/strategy.hpp"

namespace autogpu {

enum class Scheme : std::uint8_t {
  march,  // a block walks down a strip, and column windows stay in registers
  tile,   // a block makes a tile, phase by phase, in shared memory
};

struct FusionRequest {
  std::vector<Value> results;
  std::set<Value> given;  // where the DAG ends; what does not depend on an input ends it too
  Scheme scheme = Scheme::march;
  Target target;
  Knobs knobs;
};

struct Fusion {
  // They store the results, and what crosses the cuts. A stage that none of them takes is left to
  // the schedule.
  std::vector<JointGroup> groups;
  Knobs knobs;                     // every knob, with the value that it has
  std::vector<Knobs> other_knobs;  // best first
};

std::variant<Fusion, Declined> fuse(const FusionRequest& request);

}  // namespace autogpu
