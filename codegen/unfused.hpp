// The variants of a pipeline that leave its stages to recipes of their own, on any device.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "codegen/model.hpp"
#include "codegen/rewritten.hpp"

namespace autogpu {

struct Unfused {
  Algorithm algorithm;
  Rewritten rewritten;  // with the model's recipe for each stage, among those without a guard
};

// "apart", then the algorithms whose rules all span nodes. Other rules are the stages' own affair.
class UnfusedVariants {
 public:
  UnfusedVariants(const Region& pipeline, const CodegenOptions& options,
                  const ModelMaker& make_stage_model);

  [[nodiscard]] std::vector<Unfused> at(const Bindings& sizes) const;

 private:
  CodegenOptions options_;
  std::set<Value> given_;
  std::vector<Algorithm> algorithms_;
  std::map<Region, std::shared_ptr<const Model>> models_;  // by stage; one for each form
};

// The recipe's algorithm, if it is one of those.
std::optional<Algorithm> derive_unfused(const Recipe& recipe, const Region& pipeline,
                                        const CodegenOptions& options);
bool applies_unfused(const Recipe& recipe, const Region& pipeline, const Bindings& sizes,
                     const CodegenOptions& options);

}  // namespace autogpu
