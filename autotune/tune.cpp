#include "autotune/tune.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "autotune/compile_queue.hpp"
#include "autotune/guards.hpp"
#include "autotune/preferences.hpp"
#include "autotune/search.hpp"
#include "compiler/ir/traverse.hpp"

namespace autogpu {
namespace {

// Measures in a worker, which it replaces after any failure: a wrong candidate may have written
// over the data, and a failed one may have ruined the context.
class WorkerMeasurer final : public Measurer {
 public:
  WorkerMeasurer(Job job, const SmallProgram& small, const TuneContext& context)
      : job_(std::move(job)), small_(&small), context_(&context) {}

  // Begins a search with one of the job's kernels.
  void use_kernel(int kernel) {
    kernel_ = kernel;
    has_winner_ = false;
  }

  std::vector<Trial> measure(const std::vector<std::string>& recipes) override {
    std::vector<Trial> trials;
    std::vector<std::string> fresh;
    for (const std::string& recipe : recipes) {
      if (known_.contains(recipe)) {
        has_winner_ |= trials.emplace_back(known_.at(recipe)).timed();
      } else {
        fresh.push_back(recipe);
      }
    }
    if (fresh.empty() || out_of_time()) return trials;

    const auto plan = [&](std::size_t i) { return plan_of(*small_, fresh[i], context_->codegen); };
    CompileQueue queue(fresh.size(), plan, job_.device, context_->codegen.target,
                       context_->workers);
    start_worker();  // it makes its data while the first candidates compile
    while (!out_of_time()) {
      const std::optional<CompileQueue::Compiled> compiled = queue.next();
      if (!compiled) break;
      const std::string& recipe = fresh[compiled->index];
      Trial trial = compiled->outcome.timed() ? ask(recipe, /*check=*/true) : compiled->outcome;
      trial.recipe = recipe;
      has_winner_ |= trial.timed();
      if (context_->progress) context_->progress(trial);
      trials.push_back(known_[recipe] = trial);
    }
    return trials;
  }

  std::vector<Trial> time_again(const std::vector<std::string>& recipes) override {
    std::vector<Trial> trials;
    for (const std::string& recipe : recipes) {
      if (out_of_time()) break;
      trials.emplace_back(ask(recipe, /*check=*/false)).recipe = recipe;
    }
    return trials;
  }

 private:
  [[nodiscard]] bool out_of_time() const {
    return has_winner_ && std::chrono::steady_clock::now() >= context_->deadline;
  }

  void start_worker() {
    if (worker_) return;
    const Trial answer = worker_.emplace(context_->workers).ask(job_);
    if (!answer.timed()) throw Error(Fault::device, "cannot prepare to tune: " + answer.detail);
  }

  Trial ask(const std::string& recipe, bool check) {
    start_worker();
    Trial trial = worker_->ask(TrialRequest{recipe, kernel_, check});
    if (!trial.timed()) worker_.reset();
    return trial;
  }

  Job job_;
  const SmallProgram* small_;
  const TuneContext* context_;
  std::optional<Worker> worker_;
  std::map<std::string, Trial> known_;
  int kernel_ = 0;
  bool has_winner_ = false;
};

Seams seams_of(const std::vector<Variant>& variants, const SmallProgram& small) {
  std::vector<Value> results;
  results.reserve(variants.size());
  for (const Variant& variant : variants) results.push_back(variant.algorithm.result);
  std::vector<std::set<std::int64_t>> steps(small.region.rank());
  for (const Value& value : topological_order(results)) {
    if (!value.is("stitch") || value.rank() != small.region.rank()) continue;
    const std::vector<int> axes = value.integers("axes");
    const Extents step = evaluate(value.sizes("step"), small.sizes);
    for (std::size_t i = 0; i < axes.size(); ++i) steps[axes[i]].insert(step[i]);
  }
  Seams seams;
  for (const std::set<std::int64_t>& own : steps) seams.emplace_back(own.begin(), own.end());
  return seams;
}

// The variants that the kernel allows, and the key of their tuning.
struct Outcome {
  TuningKey key;
  std::vector<Variant> variants;
};

Outcome outcome_of(const SmallProgram& small, const std::vector<Variant>& variants,
                   const Tensor& kernel, bool strict) {
  Outcome outcome{
      key_of(small.region, small.sizes, strict),
      allowed(variants, guards_holding(guards_of(variants), {small.sizes, {{"kernel", kernel}}}))};
  std::set<std::string> steps;
  for (const Variant& variant : outcome.variants) {
    if (variant.algorithm.guard) steps.insert(guarded_step(variant.algorithm));
  }
  outcome.key.guards = fmt::to_string(fmt::join(steps, ","));
  return outcome;
}

SearchSpace space_of(const Outcome& outcome, const SmallProgram& small,
                     const TuneContext& context) {
  std::vector<Variant> variants = outcome.variants;
  if (const std::optional<Recipe>& only = context.only) {
    std::erase_if(variants,
                  [&](const Variant& v) { return v.algorithm.derivation != only->derivation; });
    if (variants.empty() || !context.codegen.offers(*only, small.region, small.sizes)) return {};
    if (!only->knobs.empty()) variants.front().knobs = {only->knobs};
    return prune(variants);
  }
  SearchSpace space = prune(variants);
  const std::vector<Value> holding = guards_of(variants);
  for (const Preference& earlier :
       preferences(small.region, small.sizes, context.earlier, context.codegen)) {
    if (earlier.guard && std::count(holding.begin(), holding.end(), *earlier.guard) == 0) continue;
    if (earlier.tuned) space.seeds.push_back(to_text(earlier.recipe));
  }
  return space;
}

}  // namespace

std::vector<Tuning> tune_workload(const Workload& workload, const std::vector<Tensor>& kernels,
                                  const TuneContext& context) {
  const SmallProgram small = small_program(workload);
  const std::vector<Variant> variants = context.codegen.variants(small.region, small.sizes);
  const std::string generator = fmt::format(
      "autogpu {}, {}", AUTOGPU_VERSION,
      context.device == DeviceKind::cpu ? cpu::version() : compiler_version(context.device));
  const bool strict = context.codegen.strict;

  Job job{context.device, context.ordinal, workload, strict, {}, seams_of(variants, small)};
  std::vector<Outcome> outcomes;
  for (const Tensor& kernel : kernels) {
    Outcome outcome = outcome_of(small, variants, kernel, strict);
    const auto same = [&](const Outcome& other) { return other.key == outcome.key; };
    if (std::any_of(outcomes.begin(), outcomes.end(), same)) continue;
    outcomes.push_back(std::move(outcome));
    job.kernels.push_back(kernel);
  }

  WorkerMeasurer measurer(std::move(job), small, context);
  std::vector<Tuning> tunings;
  for (int i = 0; i < std::ssize(outcomes); ++i) {
    const SearchSpace space = space_of(outcomes[i], small, context);
    if (space.promising.empty()) continue;
    measurer.use_kernel(i);
    tunings.push_back({outcomes[i].key, generator, search(space, measurer)});
  }
  return tunings;
}

}  // namespace autogpu
