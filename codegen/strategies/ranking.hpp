// For strategies whose best knobs vary too much with the problem for a rule of thumb: the model
// ranks the settings.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "codegen/roofline.hpp"

namespace autogpu {

// The time, in instructions, of a thread that also moves words through shared memory. Each takes as
// long as four instructions, but mostly beside them.
inline double with_shared_memory(double instructions, double words) {
  return std::max(instructions, 4 * words) + std::min(instructions, 4 * words) / 4;
}

// `Kind` is a Group of (problem, target, knobs, other knobs) with objection() and typical_work().
// The request's knobs override those of the best candidate.
template <class Kind, class Problem>
Offer offer_ranked(const Problem& problem, const std::vector<Knobs>& candidates,
                   const Request& request) {
  constexpr std::size_t most_settings = 12;
  std::multimap<double, Knobs> by_time;
  for (const Knobs& knobs : candidates) {
    if (const Kind group(problem, request.target, knobs, {}); !group.objection()) {
      by_time.emplace(estimate_ms(group.typical_work(), request.target), knobs);
    }
  }
  std::vector<Knobs> ranked;
  for (const auto& [time, knobs] : by_time) {
    if (ranked.size() < most_settings) ranked.push_back(knobs);
  }
  Knobs chosen = ranked.empty() ? candidates.front() : ranked.front();
  for (auto& [name, value] : chosen) value = request.knob(name, value);
  return offer_of(std::make_unique<Kind>(problem, request.target, chosen, std::move(ranked)));
}

}  // namespace autogpu
