// Which recipe serves a region: the records' where they know, else the calibrated model's.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "autotune/models.hpp"
#include "autotune/records.hpp"
#include "compiler/evaluate/evaluate.hpp"

namespace autogpu {

// The steps that make a guarded algorithm's guard, which name it in TuningKey::guards, as in
// "low_rank:2".
std::string guarded_step(const Algorithm& algorithm);

struct Preference {
  Recipe recipe;
  std::optional<Value> guard;
  bool tuned = false;  // on this device, or there is nothing to tune

  friend auto operator<=>(const Preference&, const Preference&) = default;
};

// The first whose guard holds is to be taken; the last has none. All apply at these sizes on the
// target, whatever the records hold.
std::vector<Preference> preferences(const Region& region, const Bindings& sizes,
                                    const Records& records, const Catalogue& catalogue);

// Chooses for the many regions of a program, and ranks the recipes for each form only once.
class Chooser {
 public:
  using Sizes = std::function<Bindings(const Region&)>;
  using Pick = std::function<Preference(const std::vector<Preference>&)>;

  Chooser(Records records, Catalogue catalogue, ModelSource model_of = fresh_model);

  // Adds a pick among the preferences of each region, and of the stages that those picks leave.
  void choose(const std::vector<Region>& regions, const Sizes& sizes, const Pick& pick,
              Choices& choices);
  // The same for just the stages that the choices leave.
  void complete(Choices& choices, const Sizes& sizes, const Pick& pick);
  void complete(Choices& choices, const Arguments& arguments);  // with the first that they allow

 private:
  using Sized = std::pair<Region, Bindings>;

  void rank(const std::vector<Sized>& regions);  // into by_region_, new forms on all cores
  [[nodiscard]] bool can_fuse(const Sized& region, const std::vector<Preference>& own) const;
  [[nodiscard]] std::vector<Preference> with_guards_of(const Region& region,
                                                       std::vector<Preference> own) const;
  [[nodiscard]] std::vector<Region> stages_left(const Region& region, const Recipe& recipe) const;

  Records records_;
  Catalogue catalogue_;
  ModelSource model_of_;
  std::map<Sized, std::vector<Preference>> by_region_;
  std::map<Sized, std::vector<Preference>> by_form_;
};

// The first whose guard the setups pass.
Preference first_allowed(const std::vector<Preference>& preferences, const Arguments& arguments);

}  // namespace autogpu
