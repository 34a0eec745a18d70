#include "compiler/ir/size.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "compiler/support/error.hpp"

namespace autogpu {
namespace {

const Size n = Size::symbol("N");
const Size m = Size::symbol("M");
const Size i = Size::symbol("i", 0);

TEST_CASE("sizes simplify") {
  const std::vector<std::pair<Size, Size>> laws{
      {(n + m - 1) - m + 1, n},
      {(n + 1) * (n - 1), n * n - 1},
      {lesser(n, n - 1), n - 1},
      {greater(n - 0, 1), n},
      {greater(greater(n, m), n), greater(m, n)},
      {floor_div(2 * n + 2, 2), n + 1},
      {floor_div(2 * n + 1, 4), floor_div(n, 2)},
      {floor_div(n, 1), n},
      {floor_div((n - 2) * (m - 2), m - 2), n - 2},
      {floor_div(-7, 2), -4},
      {floor_mod(-7, 2), 1},
      {floor_mod(7, -2), -1},
      {floor_mod(n * m, n), 0},
      {floor_mod(floor_mod(i, 4), 8), floor_mod(i, 4)},
      {ceil_div(1, n), 1},
      {less(0, ceil_div(n, 8)), 1},
      {equal(n, 0), 0},
      {equal(n, m), equal(m, n)},
      {opposite(less(n, m)), at_most(m, n)},
      {opposite(opposite(equal(n, m))), equal(n, m)},
      {both(1, less(n, m)), less(n, m)},
      {select(less(0, n), m, i), m},
  };
  for (const auto& [size, simplest] : laws) CHECK(size.text() == simplest.text());
}

TEST_CASE("sizes print in the language and in C++") {
  const std::vector<std::tuple<Size, std::string, std::string>> texts{
      {1 - m + n, "N - M + 1", "N - M + 1"},
      {1 - m, "1 - M", "1 - M"},
      {-floor_div(n, 2), "-(N // 2)", "-(N / 2)"},
      {3 * floor_mod(i - m, n), "3 * ((i - M) % N)", "3 * floor_mod(i - M, N)"},
      {floor_div(i, 2 * n), "i // (2 * N)", "i / (2 * N)"},
      {lesser(7, n), "minimum(N, 7)", "lesser(N, 7)"},
      {both(at_most(3, i), less(i - 3, n)), "(i > 2) & (i <= N + 2)", "i > 2 && i <= N + 2"},
      {both(either(equal(n, 1), at_most(n, m)), less(i, n)), "((N == 1) | (N <= M)) & (i < N)",
       "(N == 1 || N <= M) && i < N"},
      {select(opposite(equal(n, 4)), i, 0), "where(N != 4, i, 0)", "(N != 4 ? i : 0)"},
  };
  for (const auto& [size, language, cpp] : texts) {
    CHECK(size.text() == language);
    CHECK(size.c_text([](const std::string& name) { return name; }) == cpp);
  }
}

// A random expression, with its value by plain arithmetic.
std::pair<Size, double> random_size(std::minstd_rand& random, const Bindings& bindings, int depth) {
  if (depth == 0) {
    const Shape leaves{n, m, i, static_cast<int>(random() % 13) - 4,
                       static_cast<int>(random() % 5)};
    const Size& leaf = leaves[random() % leaves.size()];
    return {leaf, leaf.evaluate(bindings)};
  }
  const auto [a, x] = random_size(random, bindings, depth - 1);
  const auto [b, y] = random_size(random, bindings, static_cast<int>(random() % depth));
  switch (random() % (y == 0 ? 11 : 14)) {
    case 0:
      return {a + b, x + y};
    case 1:
      return {a - b, x - y};
    case 2:
      return {a * b, x * y};
    case 3:
      return {lesser(a, b), std::min(x, y)};
    case 4:
      return {greater(a, b), std::max(x, y)};
    case 5:
      return {less(a, b), x < y};
    case 6:
      return {opposite(at_most(a, b)), x > y};
    case 7:
      return {equal(a, b), x == y};
    case 8:
      return {both(a, b), x != 0 && y != 0};
    case 9:
      return {either(a, b), x != 0 || y != 0};
    case 10:
      return {select(a, b, a - 3), x != 0 ? y : x - 3};
    case 11:
      return {floor_div(a, b), std::floor(x / y)};
    case 12:
      return {ceil_div(a, b), std::ceil(x / y)};
    default:
      return {floor_mod(a, b), x - y * std::floor(x / y)};
  }
}

TEST_CASE("simplification keeps the value") {
  std::minstd_rand random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const Bindings bindings{{"N", 1 + random() % 9}, {"M", 1 + random() % 3}, {"i", random() % 20}};
    const auto [size, value] = random_size(random, bindings, 1 + trial % 4);
    INFO(trial, ": ", size.text());
    REQUIRE(size.evaluate(bindings) == value);
    REQUIRE(size.substitute({{"M", bindings.at("M")}}).evaluate(bindings) == value);
    REQUIRE(size.substitute(bindings).constant() == value);
  }
}

TEST_CASE("the largest numbers can be divided by a size") {
  constexpr std::int64_t large = 0x7FFF'FFFF'FFFF'FFFE;
  CHECK(floor_div(large, n - 3).evaluate({{"N", 10}}) == large / 7);
}

TEST_CASE("sizes refuse what they cannot compute") {
  CHECK_THROWS_WITH((void)n.evaluate({}), "the size N is not known");
  CHECK_THROWS_WITH((void)(n * n).evaluate({{"N", 1LL << 32}}), "a size overflows 64 bits");
  CHECK_THROWS_WITH((void)floor_div(n, i).evaluate({{"N", 1}, {"i", 0}}),
                    "a size is divided by zero");
  CHECK(both(less(0, i), floor_div(n, i)).evaluate({{"N", 1}, {"i", 0}}) == 0);
  const auto double_up = [] {
    for (Size size = n;;) size = floor_div(size, m) + floor_mod(size, m + 1);
  };
  CHECK_THROWS_WITH(double_up(), "a size has more than 10000 parts");
}

}  // namespace
}  // namespace autogpu
