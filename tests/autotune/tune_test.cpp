// Regions as workloads, the choice of their recipes, and measuring them in workers.
#include "autotune/tune.hpp"

#include <algorithm>
#include <set>

#include "autotune/preferences.hpp"
#include "compiler/front/load.hpp"
#include "tests/autotune/support.hpp"

namespace autogpu {
namespace {

using namespace testing;
constexpr auto f32 = ElementType::f32;

Value region_of(const std::string& text) { return find_regions(parse_program(text)).back(); }

Workload image(std::int64_t side, std::int64_t window) {
  return {{f32, f32, "ss", "zero"},
          {side, side},
          {window / 2, window / 2},
          {window / 2, window / 2},
          {window, window}};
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
    const Value region = region_of(text);
    CHECK(to_text(kind_of(region)) == kind);
    const SmallProgram small = small_program(workload_of(region, sizes));
    CHECK(key_of(small.region, small.sizes, false) == key_of(region, sizes, false));
  }
}

TEST_CASE("a shrunk workload is small and odd, and its kernel still fits") {
  for (Workload workload : {image(8192, 3), image(8192, 127), image(4, 9)}) {
    for (const bool valid : {false, true}) {
      if (valid && workload.data[0] < workload.kernel[0]) continue;
      if (valid)
        workload = {{f32, f32, "ss", "none"}, workload.data, {0, 0}, {0, 0}, workload.kernel};
      const Workload small = shrunk(workload);
      const SmallProgram program = small_program(small);
      CHECK_NOTHROW(check_sizes(program.program, program.sizes));
      CHECK(product(program.region.shape()).evaluate(program.sizes) <= 1 << 16);
      CHECK(small.data[1] % 2 == 1);
    }
  }
}

// The recipes that a 15x15 window prefers, with a star on those from the database.
std::string preferred(std::int64_t side, const std::vector<Tuning>& tunings,
                      const CodegenOptions& options = {}) {
  const SmallProgram small = small_program(image(side, 15));
  std::string text;
  for (const Preference& preference : preferences(small.region, small.sizes, tunings, options)) {
    text += to_text(preference.recipe) + (preference.tuned ? "* " : " ");
  }
  return text;
}

Tuning record(std::int64_t side, const std::string& guards,
              const std::vector<std::string>& recipes) {
  const SmallProgram small = small_program(image(side, 15));
  Tuning tuning{key_of(small.region, small.sizes, false)};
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
  CHECK(preferred(1000, {record(1000, all, {"general", "separable"})}) == "general* ");
}

TEST_CASE("a search that never reached a guarded recipe leaves it to the model") {
  const Workload volume{
      {f32, f32, "sss", "none"}, {300, 300, 300}, {0, 0, 0}, {0, 0, 0}, {31, 31, 31}};
  const SmallProgram small = small_program(volume);
  Tuning tuning{key_of(small.region, small.sizes, false), "", {{"general", Status::timed, 1}}};
  tuning.key.guards = "separable";
  const std::vector<Preference> found = preferences(small.region, small.sizes, {tuning}, {});
  REQUIRE(found.size() == 2);
  CHECK(to_text(found[0].recipe).starts_with("separable"));
  CHECK_FALSE(found[0].tuned);
  CHECK(found[1].tuned);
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

const Tensor full_kernel = make_data(DataPattern::noise, f32, {5, 5}, 1);
const Tensor separable_kernel = make_low_rank(1, f32, {5, 5}, 1);

TEST_CASE("a crash and a hang are recorded, and the search goes on in a new worker") {
  const ScratchFolder folder;
  const TuneContext context = context_with_mock(folder, R"(
    '{"compile"'*) mkdir "$0.1" 2>/dev/null && exit 7 ;;
    '{"trial"'*) mkdir "$0.2" 2>/dev/null && kill -KILL $$
                 mkdir "$0.3" 2>/dev/null && read -r never ;;)");
  const std::vector<Tuning> tunings = tune_workload(image(64, 5), {full_kernel}, context);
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
  context.progress = [&](const Trial& trial) { measured.push_back(trial.recipe); };
  const std::vector<Tuning> tunings =
      tune_workload(image(64, 5), {full_kernel, separable_kernel, full_kernel}, context);
  REQUIRE(tunings.size() == 2);
  CHECK(tunings[0].key.guards == "");
  CHECK(contains(tunings[1].key.guards, "separable"));
  CHECK(std::set(measured.begin(), measured.end()).size() == measured.size());
  CHECK(measured.size() < tunings[0].trials.size() + tunings[1].trials.size());

  context.deadline = std::chrono::steady_clock::now();
  CHECK(tune_workload(image(64, 5), {full_kernel}, context).at(0).trials.size() == 1);
}

TEST_CASE("a worker that is missing is named") {
  const TuneContext context{.device = DeviceKind::emulator, .workers = {"/no/such/worker"}};
  check_error(Fault::internal, "cannot start /no/such/worker",
              [&] { tune_workload(image(64, 5), {full_kernel}, context); });
}

TEST_CASE("the testbed times only what is right") {
  Testbed testbed({DeviceKind::emulator, 0, image(60, 5), false, {separable_kernel, full_kernel}});
  const Trial right = testbed.measure("separable", 0);
  CHECK(right.timed());
  CHECK(right.ms > 0);
  const Trial wrong = testbed.measure("separable", 1);  // the testbed takes the guard on trust
  CHECK(wrong.status == Status::wrong);
  CHECK(wrong.detail.starts_with("on noise, out[0, 0] is "));
}

}  // namespace
}  // namespace autogpu
