// The cpu's loops against the judge, and its threads.
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <stdexcept>

#include "autotune/judge/judge.hpp"
#include "compiler/support/parallel.hpp"
#include "runtime/cpu/cpu.hpp"
#include "runtime/cpu/schedule.hpp"
#include "tests/api/support.hpp"

namespace autogpu {
namespace {

using namespace testing;

// A call on the input x and the setup k.
struct Case {
  std::string x;
  std::string k;
  std::string call;

  [[nodiscard]] Program program() const {
    return parse_program("input x: " + x + "\nsetup k: " + k + "\noutput y = " + call);
  }
};

void check_variants(const Program& program, const Tensors& arrays = {}, bool strict = false) {
  for (const api::Verification& report :
       api::verify({program, {}, arrays}, {.device = "cpu", .strict = strict})) {
    INFO(report.id, " on ", report.data);
    CHECK(report.verdict.wrong == "");
  }
}

void check_cases(const std::vector<Case>& cases, bool strict = false) {
  for (const Case& test : cases) {
    INFO(test.call, " of ", test.x, " and ", test.k);
    check_variants(test.program(), {}, strict);
  }
}

// The first of the variants whose name starts so.
api::Plan plan_by(const std::string& rule, const api::Problem& problem) {
  const std::vector<api::VariantSummary> all = api::variants(problem, {.device = "cpu"});
  const auto variant =
      std::ranges::find_if(all, [&](auto& one) { return one.id.starts_with(rule); });
  REQUIRE(variant != all.end());
  return api::Plan(problem, {.device = "cpu", .variant = variant->id});
}

bool same_bytes(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.bytes(), b.bytes());
}

TEST_CASE("every variant of a change of rate is within the bound") {
  check_cases({
      {"f32[40011]", "f32[3201]", "upfirdn(x, k, 160, 147)"},
      {"i16[2, 1501]", "f32[2, 1, 9]", "upfirdn(x, k, 4, 6, border=symmetric)"},
      {"f64[7, 3]", "f64[2]", "upfirdn(x, k, 5, 2, axis=0, border=wrap)"},
      {"f32[999]", "f32[30]", "upfirdn(x, k, 3, 2)[7:-40:5]"},
  });
}

TEST_CASE("every variant of a sliding product is within the bound") {
  check_cases({
      {"f32[1]", "f32[1]", "conv(x, k)"},
      {"f32[20011]", "f32[131]", "conv(x, k, border=symmetric)"},
      {"f64[3, 2501]", "f64[40]", "corr(x, k, border=wrap, mode=full)"},
      {"f32[3, 2]", "f32[9, 12]", "conv(x, k, border=reflect101)"},
      {"u8[37, 1093]", "f32[2, 3]", "corr(x, k, border=nearest, anchor=[0, 2])"},
      {"f32[35, 2099]", "f32[3, 4]", "conv(x, k, border=wrap)"},
      {"f64[2, 5, 4, 51]", "f64[2, 2, 3]", "corr(x, k, mode=valid)"},
      {"f16[70, 93]", "f32[13, 11]", "conv(x, k, border=2.5)"},
      {"i16[45, 31, 3]", "f32[4, 5]", "conv(x, k, axes=[0, 1])"},
      {"f32[150, 19]", "f32[7]", "conv(x, k, axes=0, mode=valid)"},
      {"f64[33, 47]", "f64[2, 5, 4]", "corr(x, k, axes=[0, 1])"},
      {"i32[3, 4200]", "f32[3, 9]", "corr(x, k, axes=1)"},
      {"f32[11, 19, 37]", "f32[3, 4, 2]", "conv(x, k, border=symmetric)"},
      {"f32[2, 40]", "f32[5]", "conv(pad(x, [1, 0], [2, 3]), k, mode=valid)"},
  });
}

TEST_CASE("every variant of lcc is within the bound") {
  check_cases({
      {"f32[7, 8]", "f32[7, 8]", "lcc(x, k)"},
      {"f32[71, 140]", "f32[3, 5]", "lcc(x, k)"},
      {"f32[75, 63]", "f32[19, 22]", "lcc(x, k)"},
      {"f64[37, 45]", "f64[4, 3]", "lcc(x, k, mode=same, border=zero)"},
      {"f32[4500]", "f32[150]", "lcc(x, k)"},
      {"i32[2, 2100]", "i32[2, 6]", "lcc(x, k, axes=1)"},
      {"f32[13, 18, 37]", "f32[4, 3, 2]", "lcc(x, k)"},
      {"u8[25, 31, 3]", "u8[1, 5]", "lcc(x, k, axes=[0, 1], mode=full, border=symmetric)"},
      {"u16[40, 33]", "f32[2, 3, 1]", "lcc(x, k, axes=[0, 1])"},
      {"f32[20, 33]", "f32[3, 4]", "lcc(x, k, mode=same)"},
      {"f32[20, 33]", "f32[3, 4]", "lcc(x, k, mask=abs(k))"},
      {"f64[700]", "f64[257]", "lcc(x, k)"},
      {"f32[2, 300]", "f32[1]", "lcc(x, x[:, 9:20] * k, axes=1)"},
  });
}

TEST_CASE("lcc is right at the ends of a type's range, and for templates that say nothing") {
  const auto shaped = [](ElementType type, const Extents& shape, const auto& shaping) {
    Tensor data = make_data(DataPattern::noise, type, shape, 5);
    for (std::int64_t i = 0; i < data.count(); ++i) data.set(i, shaping(data.get(i).real(), i));
    return data;
  };
  for (const ElementType type : {ElementType::f32, ElementType::f64}) {
    const bool is_single = type == ElementType::f32;
    const double subnormal = is_single ? 1e-43 : 1e-321;
    const double ulp = is_single ? 0x1p-23 : 0x1p-52;
    const std::string name(name_of(type));
    const Program program = Case{name + "[30, 50]", name + "[4, 5]", "lcc(x, k)"}.program();
    const auto check = [&](const char* array, const Extents& shape, const auto& shaping) {
      check_variants(program, {{"x", noise({30, 50})}, {array, shaped(type, shape, shaping)}});
    };
    const auto check_image = [&](const auto& shaping) {
      check_variants(program, {{"x", shaped(type, {30, 50}, shaping)}});
    };
    check_image([&](double n, auto i) { return i < 500 ? 0 : i < 1000 ? n * subnormal : n; });
    check_image([&](double n, auto) { return n > 0.9 ? 1 + ulp : 1; });
    check_image([](double n, auto i) { return i == 700 ? 1e30 : n; });
    check("k", {4, 5}, [](double, auto) { return 7.0; });
    check("k", {4, 5}, [](double n, auto i) { return i == 3 ? HUGE_VAL : n; });
  }
}

TEST_CASE("strict bounds hold in every variant") {
  check_cases({{"f32[9001]", "f32[17]", "conv(x, k)"},
               {"f32[70, 93]", "f32[5, 8]", "conv(x, k, border=nearest)"},
               {"f64[9, 17, 21]", "f64[2, 3, 3]", "corr(x, k)"}},
              /*strict=*/true);
}

TEST_CASE("each instruction set of this processor gives right results") {
  const std::int64_t supported = hwy::SupportedTargets();
  for (const std::int64_t target : {HWY_SSE2, HWY_AVX2, HWY_AVX3}) {
    if ((supported & target) == 0) continue;
    INFO(std::string(hwy::TargetName(target)));
    hwy::SetSupportedTargetsForTest(target);
    CHECK(cpu::version().ends_with(hwy::TargetName(target)));
    check_cases({{"f32[35, 149]", "f32[3, 2]", "conv(x, k)"},
                 {"f64[5003]", "f64[130]", "conv(x, k)"},
                 {"f32[21, 67]", "f32[3, 4]", "lcc(x, k)"}});
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("what no loop matches goes to the evaluator, between the loops") {
  check_cases({{"c64[300]", "c64[5]", "corr(x, k)"},
               {"f32[3, 4, 5, 6]", "f32[2, 2, 2, 2]", "conv(x, k)"},
               {"f32[90]", "f32[4]", "conv(conv(abs(x), k)[::-1], k) + conv(conv(x, k), x[:3])"},
               {"f32[90]", "f32[4]", "conv(conv(conv(conv(x, k), k), k), k)"}});
  check_variants(parse_program(R"(
    input x: f32[6, 50]
    input gain: f32
    setup k: f32[3]
    let y = conv(x, k, border=gain)
    output a, b, c, d, e = y, reshape(y, [300]), x, k * 2, sum(y) * gain)"));
}

TEST_CASE("a loop takes in the padding, the conversion and the whole of a transform") {
  const Bindings sizes{{"H", 300}, {"W", 200}};
  for (const char* call : {"conv(x, k, border=wrap)", "lcc(x, k, mode=same, border=wrap)"}) {
    const Region region = find_regions(Case{"u8[H, W]", "f32[17, 16]", call}.program()).at(0);
    for (const Variant& variant : cpu::list_variants(region, sizes, {.strict = true})) {
      INFO(to_text(variant.algorithm.derivation));
      const std::vector<cpu::Step> steps = cpu::schedule(variant.algorithm.results, {}, sizes);
      CHECK(steps.size() == (variant.algorithm.guard ? 2 : 1));
      for (const cpu::Step& step : steps) CHECK(step.loop != nullptr);
    }
  }
}

TEST_CASE("long sums do not drift, and huge samples do not overflow a transform") {
  const auto check_level = [](const std::string& rule, double level, std::int64_t taps) {
    Tensors arrays{{"x", Tensor(ElementType::f32, {taps + 70})},
                   {"k", Tensor(ElementType::f32, {taps})}};
    for (std::int64_t i = 0; i < taps + 70; ++i) arrays["x"].set(i, level);
    for (std::int64_t i = 0; i < taps; ++i) arrays["k"].set(i, 1 / static_cast<double>(taps));
    const Program program = Case{"f32[N]", "f32[K]", "corr(x, k, mode=valid)"}.program();
    const Tensor y = plan_by(rule, {program, {}, arrays}).run(arrays).at(0);
    for (std::int64_t i = 0; i < y.count(); ++i) CHECK(std::abs(y.get(i) / level - 1.0) < 1e-5);
  };
  check_level("general", 1.1, 300'007);
  check_level("overlap_save", 1e38, 50);
}

TEST_CASE("a plan runs on the caller's memory, and writes only its output") {
  const Tensors arrays{{"image", noise({41, 77})}, {"kernel", separable({5, 3})}};
  for (const char* rule : {"direct", "separable", "overlap_save"}) {
    api::Plan plan = plan_by(rule, {conv2d(), {}, arrays});
    const Tensor expected = plan.run(arrays).at(0);
    std::vector<float> memory(expected.count() + 64, 7);
    plan.enqueue({arrays.at("image").bytes().data()}, {&memory[1]});
    CHECK(std::ranges::equal(std::as_bytes(std::span(memory).subspan(1, expected.count())),
                             expected.bytes()));
    CHECK(std::ranges::count(memory, 7) == 64);
    check_error(Fault::usage, "overlaps", [&] { plan.enqueue({&memory[1]}, {&memory[2]}); });
  }
}

TEST_CASE("results depend neither on the number of threads nor on other plans") {
  const Tensors arrays{{"image", noise({300, 310})}, {"kernel", noise({9, 9})}};
  for (const char* variant : {"direct", "overlap_save:64x64"}) {
    std::vector<api::Plan> plans;
    for (const char* threads : {"1", "2", "7"}) {
      const ScopedVariable variable("AUTOGPU_THREADS", threads);
      plans.push_back(api::Plan({conv2d(), {}, arrays}, {.device = "cpu", .variant = variant}));
    }
    const Tensor expected = plans[0].run(arrays).at(0);
    std::vector<std::future<bool>> agreements;
    agreements.reserve(plans.size());
    for (api::Plan& plan : plans) {
      agreements.push_back(std::async(std::launch::async, [&] {
        bool agrees = true;
        for (int run = 0; run < 20; ++run) agrees &= same_bytes(plan.run(arrays).at(0), expected);
        return agrees;
      }));
    }
    for (std::future<bool>& agreement : agreements) CHECK(agreement.get());
  }
}

TEST_CASE("the number of threads can be set, but not to nonsense") {
  const ScopedVariable three("AUTOGPU_THREADS", "3");
  CHECK(thread_count() == 3);
  for (const char* text : {"0", "-1", "two", "2x", "1025", "99999999999"}) {
    const ScopedVariable variable("AUTOGPU_THREADS", text);
    check_error(Fault::usage, "AUTOGPU_THREADS", [] { thread_count(); });
  }
}

TEST_CASE("workers do each task once, and outlive an exception") {
  cpu::Workers workers(4);
  CHECK_THROWS_AS(workers.share(9, [](cpu::Tasks&) { throw std::range_error("a task"); }),
                  std::range_error);
  for (std::int64_t count = 1; count < 200; ++count) {
    std::atomic<std::int64_t> total = 0;
    workers.share(count, [&](cpu::Tasks& tasks) {
      while (const auto task = tasks.next()) total += *task + 1;
    });
    CHECK(total == count * (count + 1) / 2);
  }
}

}  // namespace
}  // namespace autogpu
