#include <algorithm>
#include <set>

#include "api/decision.hpp"
#include "autotune/keys.hpp"
#include "autotune/scenarios.hpp"
#include "codegen/plan_usage.hpp"
#include "runtime/cache.hpp"
#include "tests/api/support.hpp"

namespace autogpu {
namespace {

using namespace testing;

std::set<std::string> families_of(const api::Problem& problem) {
  std::set<std::string> families;
  for (const api::VariantSummary& variant : api::variants(problem, {.device = "cpu"})) {
    families.insert(variant.family);
    CHECK(variant.kernels >= 1);
    CHECK_FALSE(variant.formula.empty());
    CHECK(variant.rules.empty() == (variant.id == "general"));
  }
  return families;
}

TEST_CASE("variants are those that the setups allow, or that any could") {
  const Bindings sizes{{"H", 4096}, {"W", 4096}, {"KH", 15}, {"KW", 15}};
  const std::set<std::string> any = families_of({conv2d(), sizes});
  for (const char* family : {"general", "direct", "separable", "low-rank", "tile-fft"})
    CHECK(any.contains(family));
  CHECK(families_of({conv2d(), sizes, {{"kernel", separable({15, 15})}}}) == any);
  CHECK_FALSE(families_of({conv2d(), sizes, {{"kernel", noise({15, 15})}}}).contains("separable"));
  CHECK(families_of({parse_program("input x: f32[3]\noutput y = -x")}) ==
        std::set<std::string>{"general"});
}

void check_tuning(const std::string& device, const api::TuneOptions& tuning) {
  const DataHome home;
  const Program twice =
      parse_program("input x: f32[H, W]\nsetup k: f32[K, K]\noutput y = conv(conv(x, k), k)");
  const api::Problem problem{twice, {{"H", 21}, {"W", 34}}, {{"k", noise({5, 5})}}};
  const std::vector<Tuning> tunings = api::tune(problem, {.device = device}, tuning);
  REQUIRE(tunings.size() == 1);  // the two regions are alike
  for (const Trial& trial : tunings[0].trials)
    CHECK_MESSAGE(trial.timed(), trial.recipe, " ", trial.detail);

  const api::Plan plan(problem, {.device = device});
  CHECK(plan.tuned());
  CHECK(plan.variant() == tunings[0].winner().recipe);
  const std::vector<api::DatabaseListing> listings = api::list_databases();
  REQUIRE(listings.size() == 1);
  CHECK(listings[0].tunings.at(0).key == tunings[0].key);
  CHECK(listings[0].tunings[0].trials.size() == 1);
}

TEST_CASE("what is tuned is stored, listed and used") {
  int reported = 0;
  check_tuning("emulator", {std::chrono::seconds(0),
                            [&](const api::Progress& now) { reported += now.trial ? 1 : 0; }});
  CHECK(reported == 1);
}

TEST_CASE("what is tuned on the cpu is stored, listed and used") { check_tuning("cpu", {}); }

TEST_CASE("what is tuned on the GPU is stored, listed and used" * doctest::skip(no_gpu())) {
  check_tuning("cuda", {});
}

TEST_CASE("tune can fill the cache and time nothing") {
  const DataHome home;
  const ScratchFolder empty;
  const ScopedVariable cache("XDG_CACHE_HOME", empty.path());
  const api::Problem problem{conv2d(), small_sizes, {{"kernel", noise({5, 5})}}};
  const api::Options options{.device = "emulator", .variant = "general"};
  const auto entries = [&] { return survey_cache(empty.path() / "autogpu").entries; };
  CHECK(api::tune(problem, options, {.compile_only = true}).empty());
  CHECK(entries() == 1);
  CHECK(api::tune(problem, options).at(0).winner().timed());
  CHECK(entries() == 1);
}

TEST_CASE("tune refuses the reference, and a variant that applies nowhere") {
  const DataHome home;
  const api::Problem problem{conv2d(), small_sizes};
  check_error(Fault::usage, "cannot be tuned",
              [&] { api::tune(problem, {.device = "reference"}); });
  check_error(Fault::usage, "does not apply",
              [&] { api::tune(problem, {.device = "emulator", .variant = "magic"}); });
  CHECK(std::filesystem::is_empty(home.folder.path()));
}

TEST_CASE("the shipped database has a winner that applies for all of the standard sweep") {
  const DataHome home;
  for (const api::Problem& problem : api::standard_sweep()) {
    INFO(api::describe(problem));
    const api::SizedProblem sized = api::size_problem(problem);
    const Region& region = sized.regions.back();
    const TuningKey key = key_of(region, problem.sizes, false);
    const Evidence evidence = Records().backed_by_shipped(Target().name).around(key);
    REQUIRE(evidence.same_window.at(0).key.data == key.data);
    CHECK(
        applies(parse_recipe(evidence.same_window[0].winner().recipe), region, problem.sizes, {}));
  }
}

TEST_CASE("the shipped database counts as tuned on its own GPU alone, and yields to the user's") {
  const DataHome home;
  const api::SizedProblem problem = api::size_problem(api::standard_sweep().front());
  const auto decide = [&](const std::string& gpu, const api::Options& options = {}) {
    const api::Decision decision = api::decide(problem, {}, gpu, options);
    return to_text(decision.choices.begin()->second) + (decision.tuned ? "*" : "");
  };
  const std::string shipped = decide("another GPU");
  CHECK(decide(Target().name) == shipped + "*");
  CHECK(decide(Target().name, {.shipped = false}) == "direct");
  store_tuning(database_of(Target().name), Target().name, conv2d_tuning(4096, 3, {"general"}));
  CHECK(decide(Target().name) == "general*");
}

Plan shipped_plan(const Bindings& fixed, const std::vector<Tuning>& tunings) {
  const Program program = specialise(conv2d(), fixed);
  std::vector<Scenario> scenarios = known_window_scenarios(program, tunings, {});
  for (const Scenario& scenario : open_window_scenarios(program, {})) scenarios.push_back(scenario);
  return plan_for_any_size(program, scenarios, {});
}

// The first alternative for these sizes that asks nothing of the kernel's values.
const Alternative& taken(const Plan& plan, std::int64_t side, std::int64_t window) {
  const Bindings sizes{{"H", side}, {"W", side}, {"KH", window}, {"KW", window}};
  return *std::find_if(
      plan.alternatives.begin(), plan.alternatives.end(),
      [&](const Alternative& one) { return !one.guard && one.condition.evaluate(sizes) != 0; });
}

TEST_CASE("generated code has the tuned windows, split by size, and then serves all others") {
  const auto won_by = [](std::int64_t side, std::vector<std::string> recipes) {
    recipes.insert(recipes.end(), {"separable", "low_rank:2", "low_rank:3", "low_rank:4"});
    return conv2d_tuning(side, 7, recipes, "low_rank:2,low_rank:3,low_rank:4,separable");
  };
  const Plan plan = shipped_plan({}, {won_by(500, {"general"}), won_by(1000, {"general"}),
                                      won_by(4000, {"separable", "direct"})});
  CHECK(plan.alternatives[0].description == "general");
  CHECK(plan.alternatives[1].description == "separable");
  CHECK(plan.alternatives[1].guard.has_value());
  CHECK(taken(plan, 2000, 7).description == "general");
  CHECK(taken(plan, 2001, 7).description == "direct");

  CHECK(taken(plan, 4000, 3).description == "general");
  CHECK(taken(plan, 4000, 15).description.starts_with("overlap_save"));
  CHECK(shared_bytes_needed(plan, taken(plan, 4000, 15)) <= 48 * 1024);
  CHECK(taken(plan, 4000, 63).description.starts_with("overlap_save"));
  CHECK(taken(plan, 4000, 127).description.starts_with("multi_pass"));
  CHECK(&taken(plan, 4000, 4000) == &plan.alternatives.back());
  CHECK(plan.alternatives.size() == 8);
}

TEST_CASE("generated code for a fixed window has the model's choice and nothing unreachable") {
  const Bindings sizes{{"H", 4096}, {"W", 4096}, {"KH", 7}, {"KW", 7}};
  const DataHome home;
  const api::Plan own({conv2d(), sizes, {{"kernel", noise({7, 7})}}},
                      {.device = "emulator", .shipped = false});
  CHECK(taken(shipped_plan({{"KH", 7}, {"KW", 7}}, {}), 4096, 7).description == own.variant());
  const Plan fixed =
      shipped_plan(sizes, {conv2d_tuning(64, 7, {"general"}), conv2d_tuning(4096, 9, {"general"})});
  CHECK(&taken(fixed, 4096, 7) == &fixed.alternatives.back());
  CHECK(fixed.alternatives.back().description == own.variant());
}

TEST_CASE("generated code suits programs whose sizes bear oddly on their regions") {
  for (const std::string text : {
           "input x: f32[N]\ninput skip: f32[M]\noutput y = conv(x[M:], [1, 2, 3])",
           "input x: f32[N]\noutput y = conv(x[:9], [1, 2, 3])",
           "input x: f32[4, H, W]\nsetup k: f32[K, 2, 3]\noutput y = conv(x, k, mode=valid)",
           "input x: f32[N]\noutput y = corr(x, x, mode=full)",
           "input x: f32[N]\nsetup k: f32[9000]\noutput y = conv(x, k, mode=valid)",
           "input x: f32[N]\ninput v: f32[A, B, C]\noutput y, w = conv(x, x[:A]), conv(v, [[[1]]])",
           "input x: f32[N]\nsetup k: f32[K]\nsetup lap: f32[L]\noutput y = welch(x, K, L)",
           "input x: f32[N]\nsetup k: f32[K]\noutput y = rfft(frames(x, K, K // 32))",
           "input x: f32[N]\nsetup k: f32[K]\noutput y = conv(x[::K // 4], [1, 2])",
           "input x: f32[N]\nsetup k: f32[K]\noutput y = window_sum(x, K // 32)",
           "input x: f32[N]\nsetup k: f32[K, L]\noutput y = upfirdn(x, k[0], K // 100, L - 16)",
       }) {
    INFO(text);
    const Program program = parse_program(text);
    const auto known = known_window_scenarios(program, {}, {});
    CHECK(known.empty() != open_window_scenarios(program, {}).empty());
  }
}

TEST_CASE("a recipe that suits only a region's form is not chosen for the region") {
  const DataHome home;
  const Program program = parse_program(
      "input x: i32[1, W]\nsetup k: f32[3]\nlet a = lcc(x, k, axes=[1], mode=valid)\n"
      "output y = window_mean(hypot(a, x[:, :shape(a)[1]]), [7], axes=[1])");
  CHECK_NOTHROW(api::compile(program, {}));
}

TEST_CASE("compile uses the database that is named or found, and warns of one that is stale") {
  const DataHome home;
  const Bindings window{{"KH", 3}, {"KW", 3}};
  const std::string untuned = api::compile(conv2d(), window).source;
  const std::string gpu = no_gpu() ? "some GPU" : cuda_device_name(0);
  store_tuning(database_of("emulator"), "emulator", conv2d_tuning(4096, 3, {"general"}));
  CHECK(api::compile(conv2d(), window).source == untuned);
  store_tuning(database_of(gpu), gpu, conv2d_tuning(4096, 3, {"overlap_save:64x64"}));
  CHECK(contains(api::compile(conv2d(), window).source, "overlap_save:64x64"));

  const std::filesystem::path other = database_of("another GPU");
  store_tuning(other, "another GPU", conv2d_tuning(4096, 3, {"overlap_save:32x64"}));
  CHECK(contains(api::compile(conv2d(), window, {.database = other}).source, "overlap_save:32x64"));
  CHECK((api::compile(conv2d(), window).source == untuned) == no_gpu());

  raise_format(other);
  std::string warning;
  const api::Options options{.database = other,
                             .warn = [&](const std::string& line) { warning = line; }};
  CHECK(api::compile(conv2d(), window, options).source == untuned);
  CHECK(contains(warning, other));
}

TEST_CASE("compile takes a named variant, if its window can be served") {
  CHECK(contains(api::compile(conv2d(), {}, {.variant = "overlap_save:64x64"}).source,
                 "overlap_save:64x64"));
  check_error(Fault::usage, "does not apply",
              [] { api::compile(conv2d(), {}, {.variant = "direct"}); });
  check_error(Fault::data, "no size named Q", [] { api::compile(conv2d(), {{"Q", 3}}); });
}

}  // namespace
}  // namespace autogpu
