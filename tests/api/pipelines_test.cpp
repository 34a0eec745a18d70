// What whole pipelines compile to.
#include <fmt/format.h>

#include <algorithm>

#include "autotune/space.hpp"
#include "codegen/plan_usage.hpp"
#include "tests/api/support.hpp"

namespace autogpu {
namespace {

const Bindings frame{{"H", 4096}, {"W", 4096}};

Alternative lowered(const Program& program, const Choices& choices) {
  return make_plan(program, {{program, choices}}, {}).alternatives.front();
}

// The buffers that a run fills and that are not the caller's.
std::set<int> intermediates(const Alternative& alternative) {
  std::set<int> buffers = buffers_passed<Pointer>(alternative.run);
  const std::set<int> prepared = buffers_passed<Pointer>(alternative.setup);
  std::erase_if(buffers, [&](int index) {
    return alternative.buffers[index].role != BufferRole::computed || prepared.contains(index);
  });
  return buffers;
}

// What the tuner may measure for the model's favourite.
std::vector<std::string> first_recipes(const Region& region) {
  return prune(list_variants(region, frame, {})).promising.front().recipes;
}

TEST_CASE("unsharp, Harris and Lucas-Kanade have one kernel that stores nothing but outputs") {
  for (const std::string name : {"sharpen", "harris", "lucas_kanade"}) {
    const Program program = specialise(load_program("examples/" + name + ".dsp"), {});
    const std::vector<Region> regions = outermost(find_regions(program));
    REQUIRE(regions.size() == 1);
    const std::vector<std::string> recipes = first_recipes(regions.front());
    const auto is_whole = [&](const std::string& recipe) {
      const Alternative plan = lowered(program, {{regions.front(), parse_recipe(recipe)}});
      return plan.run.size() == 1 && intermediates(plan).empty();
    };
    CHECK_MESSAGE(std::ranges::any_of(recipes, is_whole), name, " by ", recipes.front());
  }
}

TEST_CASE("the model cuts a long pipeline, and the tuner tries other cuts") {
  std::string source = "input x0: f32[H, W]\n";
  for (int i = 1; i <= 5; ++i) {
    source += fmt::format("let x{} = abs(gaussian_blur(x{}, 3, border=zero) - 1)\n", i, i - 1);
  }
  const Program program = specialise(parse_program(source + "output y = x5"), {});
  const Region region = outermost(find_regions(program)).front();
  std::set<std::size_t> launches;
  for (const std::string& text : first_recipes(region)) {
    const Recipe recipe = parse_recipe(text);
    if (recipe.knobs.size() != recipe.knobs.count("cuts")) continue;
    const Alternative plan = lowered(program, {{region, recipe}});
    CHECK((plan.run.size() > 1 || !recipe.knobs.empty()));
    CHECK(intermediates(plan).size() == std::min<std::size_t>(plan.run.size() - 1, 2));
    launches.insert(plan.run.size());
  }
  CHECK(launches.size() > 1);
}

}  // namespace
}  // namespace autogpu
