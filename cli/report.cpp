#include "cli/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace autogpu::cli {
namespace {

using Json = nlohmann::ordered_json;

template <typename Item>
Json list_json(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

Json output_json(const WrittenOutput& output) {
  return {{"name", output.name},
          {"file", output.path.string()},
          {"type", name_of(output.array.type())},
          {"shape", output.array.shape()}};
}

Json variant_json(const api::VariantSummary& variant) {
  return {{"id", variant.id},
          {"family", variant.family},
          {"rules", variant.rules},
          {"formula", variant.formula},
          {"kernels", variant.kernels}};
}

Json verification_json(const api::Verification& result) {
  return {{"id", result.id},
          {"passed", result.verdict.passed()},
          {"share_of_bound", result.verdict.worst},
          {"share_without_bound", result.verdict.open},
          {"data", result.data},
          {"detail", result.verdict.wrong}};
}

Json trial_json(const Trial& trial) {
  return {{"id", trial.recipe},
          {"status", name_of(trial.status)},
          {"ms", trial.timed() ? Json(trial.ms) : Json()},
          {"detail", trial.detail}};
}

Json tuning_json(const Tuning& tuning) {
  return {{"region", tuning.key.region},
          {"data", tuning.key.data},
          {"window", tuning.key.window},
          {"guards", tuning.key.guards},
          {"strict", tuning.key.strict},
          {"variant", tuning.winner().recipe},
          {"ms", tuning.winner().ms},
          {"generator", tuning.generator},
          {"trials", list_json(tuning.trials, trial_json)}};
}

Json database_json(const api::DatabaseListing& database) {
  return {{"path", database.path.string()},
          {"gpu", database.gpu},
          {"tunings", list_json(database.tunings, tuning_json)}};
}

// A path need not be UTF-8, which JSON must be.
void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_winners(const std::vector<Tuning>& tunings) {
  for (const Tuning& tuning : tunings) {
    const TuningKey& key = tuning.key;
    // A pipeline's window is those of all its stages in a row.
    const char* const separator = key.region.starts_with("pipeline") ? "," : "x";
    fmt::print("{}: data {}, window {}{}{}\n", key.region, fmt::join(key.data, "x"),
               fmt::join(key.window, separator), key.guards.empty() ? "" : ", allows " + key.guards,
               key.strict ? ", strict" : "");
    fmt::print("  {:.4f} ms  {}\n", tuning.winner().ms, tuning.winner().recipe);
  }
}

}  // namespace

void print(const Compilation& compilation, bool json) {
  const std::string source = compilation.source.string();
  const std::string header = compilation.header.string();
  fmt::print(stderr, "wrote {} and {}\n", source, header);
  if (json) print_json({{"source", source}, {"header", header}});
}

void print(const Execution& execution, bool json) {
  fmt::print(stderr, "ran on {}: {} ({})\n", execution.device, execution.variant,
             execution.tuned ? "tuned" : "not tuned");
  if (!json) return;
  print_json({{"device", execution.device},
              {"variant", execution.variant},
              {"tuned", execution.tuned},
              {"outputs", list_json(execution.outputs, output_json)}});
}

void print(const std::vector<api::VariantSummary>& variants, bool json) {
  if (json) return print_json(list_json(variants, variant_json));
  for (const api::VariantSummary& variant : variants) {
    fmt::print("{}\n  family:  {}\n  rules:   {}\n  formula: {}\n  kernels: {}\n", variant.id,
               variant.family,
               variant.rules.empty() ? "none" : fmt::to_string(fmt::join(variant.rules, ", ")),
               variant.formula, variant.kernels);
  }
}

void print(const std::vector<api::Verification>& results, bool json) {
  if (json) return print_json(list_json(results, verification_json));
  for (const auto& [id, verdict, data] : results) {
    if (verdict.passed()) {
      const std::string open =
          fmt::format("; {:.0f}% of the results have none", 100 * verdict.open);
      fmt::print("ok     {}: at worst {:.1f}% of the bound{}\n", id, 100 * verdict.worst,
                 verdict.open >= 0.1 ? open : "");
    } else {
      fmt::print("WRONG  {}: on {}, {}\n", id, data, verdict.wrong);
    }
  }
}

void print(const std::vector<Tuning>& tunings, bool json) {
  if (json) return print_json(list_json(tunings, tuning_json));
  if (tunings.empty()) fmt::print("The program has nothing to tune.\n");
  print_winners(tunings);
}

void print(const std::vector<api::DatabaseListing>& databases, bool json) {
  if (json) return print_json(list_json(databases, database_json));
  if (databases.empty()) fmt::print("Nothing has been tuned.\n");
  for (const api::DatabaseListing& database : databases) {
    fmt::print("# {}, in {}\n", database.gpu, database.path.string());
    print_winners(database.tunings);
  }
}

void print_start(const api::Problem& problem) {
  std::string sizes;
  for (const std::string& name : problem.program.sizes) {
    sizes += fmt::format("{}{}={}", sizes.empty() ? " at " : ",", name, problem.sizes.at(name));
  }
  fmt::print(stderr, "tuning {}{}\n", problem.program.name, sizes);
}

void print_progress(const Trial& trial) {
  if (trial.timed()) {
    fmt::print(stderr, "{:>10.4f} ms  {}\n", trial.ms, trial.recipe);
  } else {
    fmt::print(stderr, "{:>13}  {}: {}\n", name_of(trial.status), trial.recipe, trial.detail);
  }
}

}  // namespace autogpu::cli
