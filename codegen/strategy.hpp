// A strategy maps a group of IR values to kernels, or says why it cannot. Rules have chosen the
// algorithm before; a strategy only decides how it lies on the hardware.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "codegen/recipe.hpp"
#include "codegen/target.hpp"

namespace autogpu {

class Lowering;

// How a group reads a value.
enum class Access : std::uint8_t {
  stored,    // from a buffer that holds it
  once,      // element by element, about once each, so that its computation may be fused in
  repeated,  // element by element and many times, so that only views are worth fusing
  seldom,    // element by element on a rare path, so that nothing is stored for its sake
};

struct Use {
  Value value;
  Access access = Access::stored;
};

// What a group asks of the GPU, for the roofline model.
struct Work {
  double bytes = 0;
  double instructions = 0;  // summed over threads
  double blocks = 1;
  int resident_blocks = 1;  // on one multiprocessor at a time
  int launches = 1;
};

// The values that are computed together to store one of them, the root.
class Group {
 public:
  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  virtual ~Group() = default;

  [[nodiscard]] virtual std::vector<Use> uses() const = 0;
  [[nodiscard]] virtual Work work(const Bindings& sizes) const = 0;
  // Adds the launches that store the root. Those of its uses are there already.
  virtual void lower(Lowering& lowering) const = 0;

  // Every knob with the value that it has, and other settings that are worth timing, best first.
  [[nodiscard]] virtual Knobs knobs() const { return {}; }
  [[nodiscard]] virtual std::vector<Knobs> other_knobs() const { return {}; }
  // On the sizes, for the kernels to be right.
  [[nodiscard]] virtual Size condition() const { return 1; }

  // Whether the root's operands are read element by element at one site, besides the uses.
  [[nodiscard]] virtual bool reads_operands() const { return false; }
  // Whether the root is stored only by store_statements (epilogue.hpp), and never read back.
  [[nodiscard]] virtual bool takes_epilogue() const { return false; }
  // What the launches store on the way, each into its Lowering::result_of. It may list the root.
  [[nodiscard]] virtual std::vector<Value> by_products() const { return {}; }
};

// A group that stores several values, each into its Lowering::result_of. None is a reshape.
struct JointGroup {
  std::vector<Value> roots;
  std::shared_ptr<const Group> group;
};

struct Request {
  Value root;
  Target target;
  Knobs knobs;

  [[nodiscard]] int knob(const std::string& name, int otherwise) const;
};

struct Declined {
  std::string reason;
};

using Offer = std::variant<std::unique_ptr<Group>, Declined>;

// The group, unless it has an `objection` to its own knobs.
template <class Kind>
Offer offer_of(std::unique_ptr<Kind> group) {
  if (auto objection = group->objection()) {
    return *objection;
  }
  return group;
}

// The offer of the strategy for the root's operator.
Offer find_group(const Request& request);

// For Work: a size as a number, and the bytes of a value.
inline double count_of(const Size& size, const Bindings& sizes) {
  return static_cast<double>(size.evaluate(sizes));
}
double stored_bytes(const Value& value, const Bindings& sizes);

}  // namespace autogpu
