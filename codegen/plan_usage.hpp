// What the launches of a Plan use. The runtime and the emitter decide alike by asking here.
#pragma once

#include <algorithm>
#include <set>
#include <type_traits>
#include <vector>

#include "codegen/plan.hpp"

namespace autogpu {

inline std::vector<Launch> all_launches(const Alternative& alternative) {
  std::vector<Launch> all = alternative.probe;
  all.insert(all.end(), alternative.setup.begin(), alternative.setup.end());
  all.insert(all.end(), alternative.run.begin(), alternative.run.end());
  return all;
}

inline std::set<int> kernels_launched(const std::vector<Launch>& launches) {
  std::set<int> kernels;
  for (const Launch& launch : launches) kernels.insert(launch.kernel);
  return kernels;
}

inline std::vector<Kernel> kernels_numbered(const Plan& plan, const std::set<int>& indices) {
  std::vector<Kernel> kernels;
  kernels.reserve(indices.size());
  for (const int index : indices) kernels.push_back(plan.kernels.at(index));
  return kernels;
}

// The cursors of a loop, and the buffers into which they point.
inline std::set<int> buffers_moved(const Repeat& repeat) {
  std::set<int> buffers;
  for (const auto& [current, next, start, end, spare] : repeat.carries) {
    buffers.insert({current, next, start, end, spare.value_or(end)});
  }
  for (const auto& [cursor, array] : repeat.slicings) buffers.insert({cursor, array});
  return buffers;
}

// The buffers that are passed as a Pointer, perhaps through a cursor, or ByValue.
template <class Passing>
std::set<int> buffers_passed(const std::vector<Launch>& launches) {
  std::set<int> buffers;
  for (const Launch& launch : launches) {
    for (const Argument& argument : launch.arguments) {
      if (const auto* passed = std::get_if<Passing>(&argument)) buffers.insert(passed->buffer);
    }
    if constexpr (std::is_same_v<Passing, Pointer>) {
      for (const Repeat& repeat : launch.repeats) buffers.merge(buffers_moved(repeat));
    }
  }
  return buffers;
}

// The most dynamic shared memory that a block asks for, in any phase.
inline int shared_bytes_needed(const Plan& plan, const Alternative& alternative) {
  int bytes = 0;
  for (const Launch& launch : all_launches(alternative)) {
    bytes = std::max(bytes, plan.kernels.at(launch.kernel).shared_bytes);
  }
  return bytes;
}

}  // namespace autogpu
