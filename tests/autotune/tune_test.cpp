// Regions as workloads, the choice of their recipes, and measuring them in workers.
#include "autotune/tune.hpp"

#include <algorithm>
#include <set>

#include "autotune/guards.hpp"
#include "autotune/keys.hpp"
#include "autotune/preferences.hpp"
#include "compiler/front/load.hpp"
#include "tests/autotune/support.hpp"

namespace autogpu {
namespace {

using namespace testing;
Region region_of(const std::string& text) { return find_regions(parse_program(text)).back(); }

Workload workload_for(const std::string& text, const Bindings& sizes) {
  const Program program = parse_program(text);
  return workload_of(
      form_of(find_regions(specialise(program, window_sizes(program, sizes))).back()), sizes);
}

Workload image(std::int64_t side, std::int64_t window, const std::string& mode = "same") {
  return workload_for(
      "input x: f32[H, W]\nsetup k: f32[K, K]\noutput y = corr(x, k, mode=" + mode + ")",
      {{"H", side}, {"W", side}, {"K", window}});
}

TuningKey key_for(const Workload& workload) {
  return key_of(workload.region, workload.sizes, false);
}

std::vector<Tuning> tuned(const Workload& workload, const std::vector<Tensor>& kernels,
                          const TuneContext& context) {
  std::vector<Tensors> setups;
  setups.reserve(kernels.size());
  for (const Tensor& kernel : kernels) setups.push_back({{"k0", kernel}});
  return tune_workload(workload, key_for(workload), setups, context);
}

TEST_CASE("a region's kind leaves out names and sizes, and its small program has the same key") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"input x: f32[A, B]\nsetup k: f32[C, D]\noutput y = conv(x, k)",
       "correlate f32 x=f32 axes=ss border=zero kernel=setup"},
      {"input photo: f32[64, 70]\noutput y = 2 * corr(photo, [[1, 2, 3]])",
       "correlate f32 x=f32 axes=ss border=zero kernel=setup"},
      {"input x: u8[A, B]\nsetup k: f32[C]\noutput y = conv(x, k, border=wrap)",
       "correlate f32 x=u8 axes=bs border=wrap kernel=setup"},
      {"input x: c64[A]\nsetup k: c64[C, D]\noutput y = corr(x, k, axes=[0], mode=full, border=2)",
       "correlate c64 x=c64 axes=ks border=number kernel=setup"},
      {"input x: f64[A, B]\ninput k: f64[A, D]\noutput y = corr(x, k, axes=[1], mode=valid)",
       "correlate f64 x=f64 axes=ps border=none kernel=input"},
      {"input x: u8[A, B]\nsetup t: u8[C, D]\noutput y = lcc(x, t)",
       "lcc f32 x=u8 axes=ss border=none kernel=setup"},
      {"input x: i32[A]\nsetup t: f32[C, D]\noutput y = lcc(x, t, axes=0, mode=same)",
       "lcc f64 x=i32 axes=ks border=ignore kernel=setup"},
      {"input x: f32[A]\nsetup t: f32[C]\ninput w: u8[C]\noutput y = lcc(x, t, mask=w)",
       "lcc f32 x=f32 axes=s border=none kernel=input mask"},
      {"input x: f32[A]\nsetup t: f32[C]\noutput y = lcc(x, t, mode=full, x_mask=x > 0)",
       "lcc f32 x=f32 axes=s border=ignore kernel=setup x_mask"},
      {"input x: f32[A]\nsetup t: f32[C]\noutput y = lcc(x, t, mode=full, border=0, x_mask=x > 0)",
       "lcc f32 x=f32 axes=s border=zero kernel=setup x_mask"},
  };
  const Bindings sizes{{"A", 30}, {"B", 41}, {"C", 4}, {"D", 5}};
  for (const auto& [text, kind] : rows) {
    INFO(text);
    const Region region = find_regions(parse_program(text)).front();
    CHECK(kind_of(region) == kind);
    CHECK(key_for(workload_of(form_of(region), sizes)) == key_of(region, sizes, false));
  }
}

TEST_CASE("other kinds follow the structure, but not names, scalars or which sizes are fixed") {
  const auto kind = [](const std::string& shape, const std::string& formula) {
    return kind_of(region_of("input x: f32" + shape + "\noutput y = " + formula));
  };
  const std::string sharpened = kind("[H, W]", "x + 2 * gaussian_blur(x, 1)");
  CHECK(sharpened.starts_with("pipeline (2 correlate) f32 "));
  CHECK(sharpened == kind("[A, B]", "x + 3 * gaussian_blur(x, 1)"));
  CHECK(sharpened == kind("[480, 640]", "x + 2 * gaussian_blur(x, 1)"));
  CHECK(sharpened != kind("[H, W]", "x - 2 * gaussian_blur(x, 1)"));
  CHECK(sharpened != kind("[H, W]", "x + 2 * gaussian_blur(x, 1, border=wrap)"));

  const std::string median = kind("[H, W]", "window_median(x, 3, border=nearest)");
  CHECK(median.starts_with("window_median f32 "));
  CHECK(median == kind("[H, W]", "window_median(x, 5, border=nearest)"));
  CHECK(median != kind("[H, W]", "window_median(x, 3, border=wrap)"));
}

TEST_CASE("a shrunk workload is small and odd, and its shapes still fit") {
  const Bindings large{{"H", 8192}, {"W", 8192}};
  const std::string blurred = "\noutput y = abs(gaussian_blur(x, 2, mode=valid))";
  for (const Workload& workload :
       {image(8192, 3), image(8192, 127), image(8192, 127, "valid"), image(8, 9),
        workload_for("input x: f32[H, W]" + blurred, large),
        workload_for("input x: f32[8192, 4096]" + blurred, {}),
        workload_for("input x: f32[H, W]\nsetup g: f32[H, W]\noutput y = (g * sobel(x))[::2]",
                     large)}) {
    const Bindings sizes = shrunk_sizes(workload).value();
    CHECK_NOTHROW(check_sizes(workload.program, sizes));
    CHECK(product(workload.region.results[0].shape()).evaluate(sizes) <= 1 << 16);
    CHECK(sizes.rbegin()->second % 2 == 1);
  }
}

TEST_CASE("a workload reaches the worker as it is") {
  const Workload sent = workload_for(
      "input x: u8[H, W]\ninput gain: f32\nsetup k: f32[3]\n"
      "output a = gain * conv(x[1:], k)\noutput b = downsample(window_mean(a, 3), 3)",
      {{"H", 50}, {"W", 60}});
  const Workload received = std::get<Job>(decode_request(encode(Job{.workload = sent}))).workload;
  CHECK((received.region == sent.region));
  CHECK((received.program.output_values() == sent.program.output_values()));
  CHECK(received.sizes == sent.sizes);
}

// The recipes that a 15x15 window prefers, with a star on those from the database.
std::string preferred(std::int64_t side, const std::vector<Tuning>& tunings,
                      const CodegenOptions& options = {}) {
  const Workload small = image(side, 15);
  std::string text;
  for (const Preference& preference : preferences(small.region, small.sizes, tunings, options)) {
    text += to_text(preference.recipe) + (preference.tuned ? "* " : " ");
  }
  return text;
}

Tuning record(std::int64_t side, const std::string& guards,
              const std::vector<std::string>& recipes) {
  const Workload small = image(side, 15);
  Tuning tuning{key_for(small)};
  tuning.key.guards = guards;
  for (const std::string& recipe : recipes) {
    tuning.trials.push_back(
        {recipe, Status::timed, 1.0 + static_cast<double>(tuning.trials.size())});
  }
  return tuning;
}

TEST_CASE("the record of this size goes first, then a similar one, then the model") {
  const std::vector<Tuning> tunings{record(1000, "", {"general"}),
                                    record(2000, "", {"overlap_save:64x64"})};
  CHECK(preferred(1000, tunings).ends_with("general* "));
  CHECK(preferred(1300, tunings).ends_with("general* "));
  CHECK(preferred(1500, tunings).ends_with("overlap_save:64x64* "));
  CHECK(preferred(8000, tunings).ends_with("overlap_save:64x64* "));
  CHECK(preferred(8100, tunings) == preferred(8100, {}));
  CHECK_FALSE(contains(preferred(1000, tunings, {.strict = true}), "*"));
}

TEST_CASE("a record of other data counts by what the model expects of the change") {
  Tuning tuning = record(1000, "", {"general", "overlap_save:64x64", "overlap_save:64x128"});
  tuning.trials[0].estimated_ms = 0.01;
  tuning.trials[1].estimated_ms = 100;
  CHECK(preferred(1000, {tuning}).ends_with("general* "));
  CHECK(preferred(1300, {tuning}).ends_with("overlap_save:64x64* "));
}

TEST_CASE("a record that no longer applies gives way to the next trial") {
  const Tuning tuning = record(
      1000, "",
      {"lost_rule:3", "not a recipe", "direct@lost_knob=1", "overlap_save:128x256", "general"});
  CHECK(preferred(1000, {tuning}).ends_with("overlap_save:128x256* "));
  CHECK(preferred(1000, {tuning}, {.target = {.shared_bytes = 48 * 1024}}).ends_with("general* "));
}

TEST_CASE("a guarded recipe is offered first where it won, and not where it lost") {
  const std::string all = "low_rank:2,low_rank:3,low_rank:4,separable";
  CHECK(preferred(1000, {record(1000, all, {"separable", "general", "low_rank:2"})}) ==
        "separable* general* ");
  CHECK(preferred(1000, {record(1000, all,
                                {"general", "separable", "low_rank:2+tile", "low_rank:3",
                                 "low_rank:4"})}) == "general* ");
}

TEST_CASE("a search that never reached a guarded recipe leaves it to the model") {
  const Workload small = workload_for(
      "input x: f32[D, H, W]\nsetup k: f32[31, 31, 31]\noutput y = corr(x, k, mode=valid)",
      {{"D", 300}, {"H", 300}, {"W", 300}});
  Tuning tuning{key_for(small), "", {{"general", Status::timed, 1}}};
  tuning.key.guards = "separable";
  const std::vector<Preference> found =
      preferences(small.region, small.sizes, std::vector{tuning}, {});
  REQUIRE(found.size() == 2);
  CHECK(to_text(found[0].recipe).starts_with("separable"));
  CHECK_FALSE(found[0].tuned);
  CHECK(found[1].tuned);
}

TEST_CASE("at a window that was not tuned, the model is corrected by the windows around it") {
  const auto neighbour = [&](std::int64_t window, const std::string& recipe) {
    return Tuning{
        key_for(image(4000, window)),
        "",
        {{recipe, Status::timed, 1, "", 100}, {"overlap_save:64x128", Status::timed, 2, "", 2}}};
  };
  const std::string direct = "direct@columns=4,rows=2";
  CHECK(preferred(4000, {neighbour(13, direct)}).ends_with(direct + " "));
  CHECK(preferred(4000, {neighbour(13, "direct@lost_knob=1")}).ends_with("direct "));
  Tuning kindred = neighbour(13, direct);
  kindred.key = key_for(image(4000, 13, "valid"));
  kindred.trials.push_back({"direct", Status::timed, 3, "", 100});
  CHECK(preferred(4000, {kindred}).ends_with("direct "));
  CHECK(preferred(4000, {neighbour(3, direct)}) == preferred(4000, {}));
  CHECK(preferred(4000, {neighbour(13, direct), record(4000, "", {"general"})})
            .ends_with("general* "));
}

// A stand-in for autogpu-worker that finds all well, except as `cases` say. $0 is its own path.
TuneContext context_with_mock(const ScratchFolder& folder, const std::string& cases) {
  const std::filesystem::path script = folder.write("worker", R"(#!/bin/sh
while read -r request; do
  case $request in
    )" + cases + R"(
  esac
  echo '{"recipe": "", "status": 0, "ms": 1, "detail": ""}'
done
)");
  permissions(script, std::filesystem::perms::owner_all);
  return {.device = DeviceKind::emulator, .workers = {script, std::chrono::seconds(4)}};
}

const Tensor full_kernel = make_data(DataPattern::noise, ElementType::f32, {5, 5}, 1);
const Tensor separable_kernel = make_low_rank(1, ElementType::f32, {5, 5}, 1);

TEST_CASE("a crash and a hang are recorded, and the search goes on in a new worker") {
  const ScratchFolder folder;
  const TuneContext context = context_with_mock(folder, R"(
    '{"compile"'*) mkdir "$0.1" 2>/dev/null && exit 7 ;;
    '{"trial"'*) mkdir "$0.2" 2>/dev/null && kill -KILL $$
                 mkdir "$0.3" 2>/dev/null && read -r never ;;)");
  const std::vector<Tuning> tunings = tuned(image(64, 5), {full_kernel}, context);
  CHECK(tunings.at(0).winner().timed());
  std::multiset<std::string> failures;
  for (const Trial& trial : tunings[0].trials) {
    if (!trial.timed()) failures.insert(std::string(name_of(trial.status)) + ": " + trial.detail);
  }
  CHECK(failures == std::multiset<std::string>{"crashed: the worker ended with status 7",
                                               "crashed: the worker was killed: Killed",
                                               "hung: no answer in 4 s"});
}

TEST_CASE("each outcome of the guards is tuned, and what they share is measured once") {
  const ScratchFolder folder;
  TuneContext context = context_with_mock(folder, "");
  std::vector<std::string> measured;
  context.progress = [&](const Trial& trial, double /*share*/) {
    measured.push_back(trial.recipe);
  };
  const std::vector<Tuning> tunings =
      tuned(image(64, 5), {full_kernel, separable_kernel, full_kernel}, context);
  REQUIRE(tunings.size() == 2);
  CHECK(tunings[0].key.guards == "");
  CHECK(contains(tunings[1].key.guards, "separable"));
  CHECK(std::set(measured.begin(), measured.end()).size() == measured.size());
  CHECK(measured.size() < tunings[0].trials.size() + tunings[1].trials.size());

  context.deadline = std::chrono::steady_clock::now();
  const Workload workload = image(64, 5);
  const std::vector<Trial> hurried = tuned(workload, {full_kernel}, context).at(0).trials;
  const std::vector<Variant> ranking = context.codegen.ranking(workload.region, workload.sizes);
  const Derivation untuned = allowed(ranking, {}).front().algorithm.derivation;
  CHECK(std::ranges::count(hurried, to_text(untuned), &Trial::recipe) == 1);
  const auto has_knobs = [](const Trial& trial) { return contains(trial.recipe, "@"); };
  CHECK(std::ranges::none_of(hurried, has_knobs));
}

TEST_CASE("a search that was stopped has stored each trial, and goes on from there") {
  const ScratchFolder folder;
  TuneContext context = context_with_mock(folder, "");
  const Database& database = context.database.emplace(folder.path() / "db", "emulator");
  const Workload workload = image(64, 3);
  const Tensor kernel = make_data(DataPattern::noise, ElementType::f32, {3, 3}, 1);
  std::vector<std::string> measured;
  std::size_t stop_after = 3;
  context.progress = [&](const Trial& trial, double /*share*/) {
    measured.push_back(trial.recipe);
    if (measured.size() == stop_after) throw std::runtime_error("stopped");
  };
  CHECK_THROWS_WITH(tuned(workload, {kernel}, context), "stopped");
  const TuningKey key = read_database(folder.path() / "db", "emulator").tunings.at(0).key;
  CHECK(database.find(key).value().trials.size() == 3);
  CHECK(database.find(key).value().effort == Effort::partial);

  const Tuning whole = tuned(workload, {kernel}, context).at(0);
  CHECK(whole.trials.size() == measured.size());
  CHECK(measured.size() > 3);
  CHECK(database.find(key).value().effort == Effort::standard);
  tuned(workload, {kernel}, context);
  CHECK(std::set(measured.begin(), measured.end()).size() == measured.size());

  context.fresh = true;
  stop_after = measured.size() + 1;
  CHECK_THROWS_WITH(tuned(workload, {kernel}, context), "stopped");
  CHECK(database.find(key).value().trials.size() == 1);
}

TEST_CASE("a worker that is missing is named") {
  const TuneContext context{.device = DeviceKind::emulator, .workers = {"/no/such/worker"}};
  check_error(Fault::internal, "cannot start /no/such/worker",
              [&] { tuned(image(64, 5), {full_kernel}, context); });
}

TEST_CASE("the testbed times only what is right") {
  Testbed testbed({DeviceKind::emulator,
                   0,
                   image(60, 5),
                   false,
                   {{{"k0", separable_kernel}}, {{"k0", full_kernel}}}});
  const Workload workload = image(60, 5);
  const Plan plan =
      Catalogue().lower(workload.program, {{workload.region, parse_recipe("separable")}});
  const Trial right =
      testbed.measure(std::get<TrialRequest>(decode_request(encode(TrialRequest{plan}))).plan, 0);
  CHECK(right.timed());
  CHECK(right.ms > 0);
  const Trial wrong = testbed.measure(plan, 1);  // the testbed takes the guard on trust
  CHECK(wrong.status == Status::wrong);
  CHECK(wrong.detail.starts_with("on noise, y0[0, 0] is "));
}

}  // namespace
}  // namespace autogpu
