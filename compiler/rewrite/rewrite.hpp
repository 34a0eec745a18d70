// Derives equivalent algorithms for one region of a program from the rules in rewrite-rules/.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/program.hpp"

namespace autogpu {

// One use of a rule, with a value for each of its holes, in order.
struct Step {
  std::string rule;
  std::vector<Extents> holes;  // a number is a list of one

  friend auto operator<=>(const Step&, const Step&) = default;
};

using Derivation = std::vector<Step>;

// The name and the family of the empty derivation.
inline constexpr std::string_view general_name = "general";

// "general" for no steps, else as in "overlap_save:64x128", "low_rank:2+direct", "multi_pass:8:13".
std::string to_text(const Derivation& derivation);
Derivation parse_derivation(std::string_view text);  // throws a usage Error

// A region after a derivation. It equals the region where both the condition and the guard hold.
struct Algorithm {
  Derivation derivation;
  std::string family;          // the first among its rules' that is not "general"
  Value result;                // with the region's type and shape, on the region's own operands
  Size condition;              // on sizes that are still open
  std::optional<Value> guard;  // a bool scalar of the set-up phase
};

class RuleSet {
 public:
  static const RuleSet& builtin();
  static RuleSet parse(const std::vector<SourceFile>& files);

  [[nodiscard]] std::vector<std::string> names() const;  // of the rules

  // Every algorithm for the region, itself first, in an order that repeats. Those whose condition
  // or guard is known to fail are left out.
  [[nodiscard]] std::vector<Algorithm> enumerate(const Value& region, bool strict) const;
  // One of them, or nothing if the derivation does not apply.
  [[nodiscard]] std::optional<Algorithm> derive(const Value& region, const Derivation& derivation,
                                                bool strict) const;

  struct Rules;

 private:
  explicit RuleSet(std::shared_ptr<const Rules> rules);
  std::shared_ptr<const Rules> rules_;
};

// The values that are rewritten and tuned each by itself, operands first: the sliding products
// that run at each call.
std::vector<Value> find_regions(const Program& program);

}  // namespace autogpu
