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
  WorkerMeasurer(Job job, const TuneContext& context) : job_(std::move(job)), context_(&context) {}

  // Begins a search with one of the job's outcomes. Stages that are left to themselves may run
  // otherwise there.
  void use_outcome(int outcome) {
    std::erase_if(known_, [&](const auto& known) {
      return leaves_stages(job_.workload.region, parse_recipe(known.first).derivation);
    });
    outcome_ = outcome;
    has_winner_ = false;
    favourite_.reset();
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
    if (!favourite_ && !recipes.empty()) favourite_ = recipes.front();
    if (fresh.empty() || out_of_time()) return trials;

    const auto plan = [&](std::size_t i) {
      return plan_of(job_, fresh[i], outcome_, context_->codegen);
    };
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
  // Candidates come in the order in which they compile. Without the one that would run untuned, a
  // short search could store a slower winner.
  [[nodiscard]] bool out_of_time() const {
    return has_winner_ && known_.contains(favourite_.value()) &&
           std::chrono::steady_clock::now() >= context_->deadline;
  }

  void start_worker() {
    if (worker_) return;
    const Trial answer = worker_.emplace(context_->workers).ask(job_);
    if (!answer.timed()) throw Error(Fault::device, "cannot prepare to tune: " + answer.detail);
  }

  Trial ask(const std::string& recipe, bool check) {
    start_worker();
    Trial trial = worker_->ask(TrialRequest{recipe, outcome_, check});
    if (!trial.timed()) worker_.reset();
    return trial;
  }

  Job job_;
  const TuneContext* context_;
  std::optional<Worker> worker_;
  std::map<std::string, Trial> known_;
  std::optional<std::string> favourite_;  // the search's first recipe
  int outcome_ = 0;
  bool has_winner_ = false;
};

Seams seams_of(const std::vector<Variant>& variants, const Workload& workload) {
  std::vector<Value> results;
  for (const Variant& variant : variants) {
    results.insert(results.end(), variant.algorithm.results.begin(),
                   variant.algorithm.results.end());
  }
  const int rank = workload.region.results.front().rank();
  std::vector<std::set<std::int64_t>> steps(rank);
  for (const Value& value : topological_order(results)) {
    if (!value.is("stitch") || value.rank() != rank) continue;
    const std::vector<int> axes = value.integers("axes");
    const Extents step = evaluate(value.sizes("step"), workload.sizes);
    for (std::size_t i = 0; i < axes.size(); ++i) steps[axes[i]].insert(step[i]);
  }
  Seams seams;
  for (const std::set<std::int64_t>& own : steps) seams.emplace_back(own.begin(), own.end());
  return seams;
}

// The variants that the setups allow, and the key of their tuning.
struct Outcome {
  TuningKey key;
  std::vector<Variant> variants;
};

Outcome outcome_of(const Workload& workload, const std::vector<Variant>& variants,
                   const Tensors& setups, const TuningKey& key) {
  Outcome outcome{key,
                  allowed(variants, guards_holding(guards_of(variants), {workload.sizes, setups}))};
  std::set<std::string> steps;
  for (const Variant& variant : outcome.variants) {
    if (variant.algorithm.guard) steps.insert(guarded_step(variant.algorithm));
  }
  outcome.key.guards = fmt::to_string(fmt::join(steps, ","));
  return outcome;
}

SearchSpace space_of(const Outcome& outcome, const Workload& workload, const TuneContext& context) {
  std::vector<Variant> variants = outcome.variants;
  if (const std::optional<Recipe>& only = context.only) {
    std::erase_if(variants,
                  [&](const Variant& v) { return v.algorithm.derivation != only->derivation; });
    if (variants.empty() || !context.codegen.offers(*only, workload.region, workload.sizes))
      return {};
    if (!only->knobs.empty()) variants.front().knobs = {only->knobs};
    return prune(variants);
  }
  SearchSpace space = prune(variants);
  const std::vector<Value> holding = guards_of(variants);
  for (const Preference& earlier :
       preferences(workload.region, workload.sizes, context.earlier, context.codegen)) {
    if (earlier.guard && std::count(holding.begin(), holding.end(), *earlier.guard) == 0) continue;
    if (earlier.tuned) space.seeds.push_back(to_text(earlier.recipe));
  }
  return space;
}

void compile_candidates(const Job& job, const std::vector<Outcome>& outcomes,
                        const TuneContext& context) {
  if (job.device == DeviceKind::cpu) return;
  for (int i = 0; i < std::ssize(outcomes); ++i) {
    for (const std::string& recipe : likely_recipes(space_of(outcomes[i], job.workload, context))) {
      if (std::chrono::steady_clock::now() >= context.deadline) return;
      compile_kernels(job.device, context.codegen.target,
                      plan_of(job, recipe, i, context.codegen).kernels);
    }
  }
}

}  // namespace

std::vector<Tuning> tune_workload(const Workload& workload, const TuningKey& key,
                                  const std::vector<Tensors>& setups, const TuneContext& context) {
  const std::vector<Variant> variants = context.codegen.variants(workload.region, workload.sizes);
  const std::string generator = fmt::format(
      "autogpu {}, {}", AUTOGPU_VERSION,
      context.device == DeviceKind::cpu ? cpu::version() : compiler_version(context.device));
  const bool strict = context.codegen.strict;

  Job job{context.device, context.ordinal, workload, strict, {}, seams_of(variants, workload)};
  if (workload.region.is_pipeline()) job.tunings = context.earlier;
  std::vector<Outcome> outcomes;
  for (const Tensors& own : setups) {
    Outcome outcome = outcome_of(workload, variants, own, key);
    const auto same = [&](const Outcome& other) { return other.key == outcome.key; };
    if (std::any_of(outcomes.begin(), outcomes.end(), same)) continue;
    outcomes.push_back(std::move(outcome));
    job.setups.push_back(own);
  }

  if (context.compile_only) {
    compile_candidates(job, outcomes, context);
    return {};
  }
  WorkerMeasurer measurer(std::move(job), context);
  std::vector<Tuning> tunings;
  for (int i = 0; i < std::ssize(outcomes); ++i) {
    const SearchSpace space = space_of(outcomes[i], workload, context);
    if (space.promising.empty()) continue;
    measurer.use_outcome(i);
    tunings.push_back({outcomes[i].key, generator, search(space, measurer)});
  }
  return tunings;
}

}  // namespace autogpu
