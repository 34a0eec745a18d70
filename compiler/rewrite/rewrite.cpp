#include "compiler/rewrite/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "compiler/ir/traverse.hpp"
#include "compiler/rewrite/rule.hpp"
#include "compiler/support/embedded.hpp"

namespace autogpu {

std::span<const EmbeddedFile> rule_files();

using rewrite::Effect;
using rewrite::Holes;
using rewrite::Rule;

struct RuleSet::Rules {
  std::vector<Rule> list;

  [[nodiscard]] const Rule* find(std::string_view name) const {
    const auto found = std::ranges::find(list, name, &Rule::name);
    return found == list.end() ? nullptr : &*found;
  }
};

namespace {

constexpr std::int64_t node_budget = 50'000;  // for all the algorithms of one region

// Extends the derivations of one region.
class Deriver {
 public:
  Deriver(const RuleSet::Rules& rules, const Value& region, bool strict)
      : rules_(rules), region_(region), strict_(strict) {
    const std::vector<Value> below = topological_order(region.operands());
    given_.insert(below.begin(), below.end());
  }

  [[nodiscard]] Algorithm start() const { return {{}, std::string(general_name), region_, 1, {}}; }

  // The holes with which the rule may come next.
  [[nodiscard]] std::vector<Holes> choices(const Algorithm& algorithm, const Rule& rule) const {
    const std::optional<Value> node = first_match(algorithm, rule);
    return node ? rule.choices(*node, strict_) : std::vector<Holes>{};
  }

  // The rule must accept every node that it matches.
  std::optional<Algorithm> extend(Algorithm algorithm, const Rule& rule, const Holes& holes) {
    spend();
    if (!first_match(algorithm, rule)) return std::nullopt;
    rewrite::Premises premises{algorithm.condition, algorithm.guard};
    bool accepted = true;
    const auto change = [&](const Value& original, const Value& node) {
      if (!accepted || !rule.matches(original, given_) || !rule.matches(node, given_)) return node;
      const std::optional<Value> result = rule.rewrite(node, holes, strict_, premises);
      accepted = result.has_value();
      return result.value_or(node);
    };
    const Value result = rebuild({algorithm.result}, change, given_)[0];
    if (!accepted) return std::nullopt;

    if (algorithm.family == general_name) algorithm.family = rule.family();
    algorithm.derivation.push_back({rule.name(), holes});
    algorithm.result = adopt(result);
    algorithm.condition = premises.condition;
    if (premises.guard) algorithm.guard = adopt(*premises.guard);
    return algorithm;
  }

 private:
  // A rule that spreads uses the whole error budget, so it goes only with exact ones.
  [[nodiscard]] bool may_follow(const Derivation& derivation, const Rule& rule) const {
    return std::ranges::none_of(derivation, [&](const Step& step) {
      const Effect earlier = rules_.find(step.rule)->effect();
      return step.rule == rule.name() || (std::max(earlier, rule.effect()) == Effect::spreads &&
                                          std::min(earlier, rule.effect()) != Effect::exact);
    });
  }

  [[nodiscard]] std::optional<Value> first_match(const Algorithm& algorithm,
                                                 const Rule& rule) const {
    if (!may_follow(algorithm.derivation, rule)) return std::nullopt;
    for (const Value& node : topological_order({algorithm.result}, given_)) {
      if (rule.matches(node, given_)) return node;
    }
    return std::nullopt;
  }

  // Gives the new nodes the region's span in place of the rule file's, and pays for them.
  Value adopt(const Value& root) {
    const auto adopted = [&](const Value& node) {
      return given_.contains(node) ? node : *adopted_.find(node);
    };
    for (const Value& node : topological_order({root}, given_)) {
      spend();
      if (adopted_.contains(node)) continue;
      std::vector<Value> operands = node.operands();
      std::ranges::transform(operands, operands.begin(), adopted);
      adopted_.insert(
          Value::make(node.op(), std::move(operands), node.attributes(), region_.span()));
    }
    return adopted(root);
  }

  void spend() {
    if (++spent_ <= node_budget) return;
    throw Error(Fault::program,
                fmt::format("the rules make more than {} nodes for one region", node_budget),
                "give them fewer choices, or narrow them with 'when'", region_.span());
  }

  const RuleSet::Rules& rules_;
  Value region_;
  bool strict_;
  std::set<Value> given_;    // the region's operands, and all below them
  std::set<Value> adopted_;  // the nodes made so far, which algorithms share
  std::int64_t spent_ = 0;
};

}  // namespace

RuleSet::RuleSet(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}

const RuleSet& RuleSet::builtin() {
  static const RuleSet rules = [] {
    std::vector<SourceFile> files;
    for (const EmbeddedFile& file : rule_files()) {
      files.push_back({fmt::format("rewrite-rules/{}", file.path), std::string(file.text)});
    }
    return parse(files);
  }();
  return rules;
}

RuleSet RuleSet::parse(const std::vector<SourceFile>& files) {
  Rules rules;
  for (const auto& module : front::parse_rule_files(files)) {
    rewrite::check_definitions(*module);
    for (const front::RuleSyntax& syntax : module->syntax.rules) {
      const front::Name& name = syntax.name;
      if (name.text == general_name || rules.find(name.text) != nullptr) {
        throw Error(Fault::program, fmt::format("the name '{}' is taken", name.text),
                    "give each rule a name of its own", name.span);
      }
      rules.list.emplace_back(module, syntax);
    }
  }
  return RuleSet(std::make_shared<const Rules>(std::move(rules)));
}

std::vector<std::string> RuleSet::names() const {
  std::vector<std::string> names;
  names.reserve(rules_->list.size());
  for (const Rule& rule : rules_->list) names.push_back(rule.name());
  return names;
}

std::vector<Algorithm> RuleSet::enumerate(const Value& region, bool strict) const {
  Deriver deriver(*rules_, region, strict);
  std::vector<Algorithm> found{deriver.start()};
  std::set<std::tuple<Value, Size, std::optional<Value>>> seen{{region, 1, std::nullopt}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Rule& rule : rules_->list) {
      for (const Holes& holes : deriver.choices(found[next], rule)) {
        std::optional<Algorithm> longer = deriver.extend(found[next], rule, holes);
        if (longer && seen.emplace(longer->result, longer->condition, longer->guard).second) {
          found.push_back(std::move(*longer));
        }
      }
    }
  }
  return found;
}

std::optional<Algorithm> RuleSet::derive(const Value& region, const Derivation& derivation,
                                         bool strict) const {
  Deriver deriver(*rules_, region, strict);
  std::optional<Algorithm> algorithm = deriver.start();
  for (const Step& step : derivation) {
    const Rule* rule = rules_->find(step.rule);
    if (rule == nullptr || !algorithm) return std::nullopt;
    algorithm = deriver.extend(*algorithm, *rule, step.holes);
  }
  return algorithm;
}

std::vector<Value> find_regions(const Program& program) {
  std::vector<Value> regions = topological_order(program.output_values());
  std::erase_if(regions, [](const Value& value) {
    return !(value.is("correlate") || value.is("lcc")) || value.phase() != Phase::call;
  });
  return regions;
}

}  // namespace autogpu
