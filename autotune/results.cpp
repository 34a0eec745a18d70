#include "autotune/results.hpp"

#include <algorithm>
#include <array>

namespace autogpu {
namespace {

constexpr std::array<std::string_view, 5> status_names{"timed", "wrong", "failed", "crashed",
                                                       "hung"};

}  // namespace

std::string_view name_of(Status status) { return status_names.at(static_cast<int>(status)); }

Status status_named(std::string_view name) {
  const auto* found = std::find(status_names.begin(), status_names.end(), name);
  return found == status_names.end() ? Status::failed
                                     : static_cast<Status>(found - status_names.begin());
}

void sort_fastest_first(std::vector<Trial>& trials) {
  std::stable_sort(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) {
    return a.timed() && (!b.timed() || a.ms < b.ms);
  });
}

}  // namespace autogpu
