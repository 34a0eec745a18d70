#include "codegen/emit/emit.hpp"

#include <algorithm>

#include "codegen/emit/alternative.hpp"
#include "codegen/emit/format.hpp"
#include "codegen/emit/interface.hpp"
#include "codegen/plan_usage.hpp"

namespace autogpu {
namespace {

// The fixed sizes may rule some out.
std::vector<Alternative> possible_alternatives(const Plan& plan, const Interface& interface) {
  std::vector<Alternative> possible = plan.alternatives;
  std::erase_if(possible,
                [&](const Alternative& one) { return interface.simplified(one.condition) == 0; });
  if (possible.empty()) throw Error(Fault::data, "no variant in the plan suits the fixed sizes");
  return possible;
}

std::vector<Kernel> kernels_used(const Plan& plan, const std::vector<Alternative>& alternatives) {
  std::set<int> used;
  for (const Alternative& alternative : alternatives) {
    for (const auto* phase : {&alternative.probe, &alternative.setup, &alternative.run}) {
      used.merge(kernels_launched(*phase));
    }
  }
  return kernels_numbered(plan, used);
}

Fields implementation_fields(const Plan& plan, const Interface& interface) {
  const std::vector<Alternative> possible = possible_alternatives(plan, interface);
  std::vector<HostArray> arrays;
  std::vector<Fields> alternatives;
  std::int64_t most_buffers = 1;
  for (const Alternative& alternative : possible) {
    alternatives.push_back(alternative_fields(plan, alternative, interface, arrays));
    most_buffers = std::max<std::int64_t>(most_buffers, std::ssize(alternative.buffers));
  }
  std::vector<Fields> constants;
  constants.reserve(arrays.size());
  for (const HostArray& array : arrays)
    constants.push_back({{"type", array.type}, {"lines", array.lines}});
  return {{"intrinsics", cuda_intrinsics()},
          {"kernels", device_source(kernels_used(plan, possible))},
          {"alternatives", alternatives},
          {"constants", constants},
          {"most_buffers", most_buffers}};
}

}  // namespace

GeneratedCode emit(const Plan& plan, const Bindings& fixed) {
  const Interface interface(plan.program, fixed);
  Fields fields = interface.fields();
  for (Field& field : implementation_fields(plan, interface)) fields.push_back(std::move(field));
  return {.source = format_code(render("host/source.inja", fields)),
          .header = format_code(render("host/header.inja", fields))};
}

}  // namespace autogpu
