// The search, on tables of timings that are replayed in place of a device.
#include "autotune/search.hpp"

#include <doctest/doctest.h>

#include <map>

#include "compiler/ir/build.hpp"

namespace autogpu {
namespace {

// Each recipe's timings in turn, the last for ever after. A negative one is a crash.
class Replay final : public Measurer {
 public:
  explicit Replay(std::map<std::string, std::vector<double>> timings)
      : timings_(std::move(timings)) {}

  std::vector<Trial> measure(const std::vector<std::string>& recipes) override {
    return play(recipes, measured);
  }
  std::vector<Trial> time_again(const std::vector<std::string>& recipes) override {
    return play(recipes, retimed);
  }

  std::string measured;
  std::string retimed;

 private:
  std::vector<Trial> play(const std::vector<std::string>& recipes, std::string& log) {
    std::vector<Trial> trials;
    for (const std::string& recipe : recipes) {
      std::vector<double>& own = timings_.at(recipe);
      trials.push_back({recipe, own.front() < 0 ? Status::crashed : Status::timed, own.front()});
      if (own.size() > 1) own.erase(own.begin());
      log += recipe + " ";
    }
    return trials;
  }

  std::map<std::string, std::vector<double>> timings_;
};

Contender contender(const std::vector<std::string>& recipes) { return {.recipes = recipes}; }

TEST_CASE(
    "the model rules out what lies beyond twice the best, but keeps families up to four times") {
  std::vector<Variant> variants;
  for (const auto& [id, ms] : std::vector<std::pair<std::string, double>>{
           {"tile:1", 1}, {"tile:2", 2}, {"tile:3", 2.1}, {"direct", 3.9}, {"pass:1", 4.1}}) {
    const Derivation derivation = parse_derivation(id);
    variants.push_back({{derivation, derivation[0].rule, {ir::scalar(ElementType::f32, 0)}},
                        {{}, {{"rows", 2}}},
                        ms});
  }
  const SearchSpace space = prune(variants);
  REQUIRE(space.promising.size() == 3);
  CHECK(space.promising[1].recipes[0] == "tile:2");
  CHECK(space.promising[2].recipes == std::vector<std::string>{"direct", "direct@rows=2"});
  CHECK(space.reserve.size() == 2);
}

TEST_CASE("knobs are tried for the algorithms that came close, and nothing is measured twice") {
  Replay replay(
      {{"a", {1.0}}, {"a1", {1.1}}, {"a2", {-1}}, {"b", {1.2}}, {"b1", {0.8}}, {"c", {1.3}}});
  const std::vector<Trial> trials = search(
      {.promising = {contender({"a", "a1", "a2"}), contender({"b", "b1"}), contender({"c", "c1"})},
       .reserve = {contender({"d"})},
       .seeds = {"a1"}},
      replay);
  CHECK(replay.measured == "a1 a b c a2 b1 ");
  REQUIRE(trials.size() == 6);
  CHECK(trials.front().recipe == "b1");
  CHECK(trials.back().status == Status::crashed);
}

TEST_CASE("finalists take turns, so neither a lucky timing nor a late crash wins") {
  Replay replay({{"lucky", {0.98, 1.1, 0.9, 1.1}},
                 {"frail", {0.99, 0.9, -1, 0.9}},
                 {"sound", {1.0}},
                 {"far", {2}}});
  const std::vector<Trial> trials = search(
      {{contender({"lucky"}), contender({"frail"}), contender({"sound"}), contender({"far"})}},
      replay);
  CHECK(replay.retimed == "lucky frail sound lucky frail sound lucky frail sound ");
  CHECK(trials[0].recipe == "sound");
  CHECK(trials[1].ms == 1.1);
  CHECK(trials[3].recipe == "frail");
}

TEST_CASE("where there are too many settings, the leader's are tried before its rivals' last") {
  SearchSpace space;
  std::map<std::string, std::vector<double>> timings;
  for (const std::string name : {"a", "b", "c", "d", "leader"}) {
    Contender& next = space.promising.emplace_back();
    for (int place = 0; place < 16; ++place) {
      next.recipes.push_back(name + std::to_string(place));
      timings[next.recipes.back()] = {name == "leader" ? 1.0 : 1.2};
    }
  }
  timings["leader15"] = {0.9};
  Replay replay(timings);
  const std::vector<Trial> trials = search(space, replay);
  CHECK(trials.size() == 5 + 32);
  CHECK(trials.front().recipe == "leader15");
}

TEST_CASE("the reserve is tried when nothing else works") {
  Replay replay({{"a", {-1}}, {"d", {9}}, {"d1", {8}}});
  CHECK(search({{contender({"a", "a1"})}, {contender({"d", "d1"})}}, replay).front().recipe ==
        "d1");
  CHECK_FALSE(search({{contender({"a", "a1"})}}, replay).front().timed());
}

}  // namespace
}  // namespace autogpu
