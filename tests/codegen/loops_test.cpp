// iterate: in registers, and as a loop of launches.
#include "tests/codegen/rig.hpp"

namespace autogpu::testing {
namespace {

using enum ElementType;

std::size_t launches_in(const Plan& plan) { return plan.alternatives.front().run.size(); }

ON_EACH_DEVICE(small_states, "a small state takes one kernel, whatever lanes share it") {
  const Rig rig(device, R"(
      input p: f32[C, 1, 6]
      input a: f32[C, 6, 6]
      input drive: f32[T]
      def tick(p, total, x) = (p @ a / 4 + x, total + max(p, axes=[1, 2]))
      output last, totals = iterate(tick, (p, 0), over=drive))");
  CHECK(launches_in(rig.plan({})) == 1);
  for (const char* recipe : {"general", "general@lanes=4"}) {
    rig.check(parse_recipe(recipe), rig.arguments({{"C", 37}, {"T", 11}}));
  }
}

ON_EACH_DEVICE(small_systems, "nested loops, histories and solves run in registers") {
  const Rig rig(device, R"(
      input a: f64[C, 4, 4]
      input x: i32[C]
      input n: i32
      def inverse(v) = solve(a + 5 * eye(4), v)
      def collatz(x) = where(x == 1, x, where(x % 2 == 0, x // 2, 3 * x + 1))
      def thrice(x) = iterate(collatz, x, times=3)
      output e, powers = expm(a), iterate(inverse, a[..., :1], times=3, history=true)
      output ends = iterate(thrice, abs(x) + 1, times=n))");
  rig.check({}, rig.arguments({{"C", 9}}, DataPattern::noise, {{"n", tensor_of(i32, {}, {7})}}));
}

ON_EACH_DEVICE(large_states, "a large state takes a loop of launches, for any number of rounds") {
  const Rig rig(device, R"(
      input u: f32[H, W]
      input source: f32[5, H, W]
      input n: i32
      def wave(now, before, s) = (2 * now - before + laplace(now) / 4 + s * sqrt(abs(u)), now)
      output now, before = iterate(wave, (u, 0), over=source, times=n))");
  for (const double rounds : {0, 1, 2, 5}) {
    INFO(rounds, " rounds");
    rig.check({}, rig.arguments({{"H", 19}, {"W", 70}}, DataPattern::noise,
                                {{"n", tensor_of(i32, {}, {rounds})}}));
  }
  for (const double rounds : {-1, 6}) {
    const Arguments arguments = rig.arguments({{"H", 3}, {"W", 3}}, DataPattern::noise,
                                              {{"n", tensor_of(i32, {}, {rounds})}});
    CHECK_THROWS_WITH_AS(static_cast<void>(rig.run({}, arguments)), doctest::Contains("times="),
                         Error);
  }
}

ON_EACH_DEVICE(nested_launches, "loops of launches nest, keep a history, and run at the set-up") {
  const Rig rig(device, R"(
      input x: f32[N]
      setup k: f32[N]
      def spread(x) = window_mean(x, 3)
      def round(x) = iterate(spread, x, times=2) - mean(x) + iterate(spread, k, times=3)
      output steps = iterate(round, x, times=3, history=true))");
  rig.check({}, rig.arguments({{"N", 300}}));
}

}  // namespace
}  // namespace autogpu::testing
