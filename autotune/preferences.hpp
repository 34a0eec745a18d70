// Which recipe serves a region: the database's where it knows, else the model's.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "autotune/catalogue.hpp"
#include "autotune/results.hpp"

namespace autogpu {

// A tuning speaks for data of up to this many times more or fewer elements than its own.
constexpr double similar_size = 16;

// Its guards are left empty.
TuningKey key_of(const Value& region, const Bindings& sizes, bool strict);

// The name of a guarded algorithm's guard in TuningKey::guards, as in "low_rank:2".
std::string guarded_step(const Algorithm& algorithm);

struct Preference {
  Recipe recipe;
  std::optional<Value> guard;
  bool tuned = false;

  friend bool operator==(const Preference&, const Preference&) = default;
};

// The first whose guard holds is to be taken; the last has none. All apply at these sizes on the
// target, whatever `tunings` hold.
std::vector<Preference> preferences(const Value& region, const Bindings& sizes,
                                    const std::vector<Tuning>& tunings, const Catalogue& catalogue);

}  // namespace autogpu
