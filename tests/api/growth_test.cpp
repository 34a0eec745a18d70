// The compiler's work grows in step with the program. Allocations stand for work, since they
// repeat exactly and time does not.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "autotune/scenarios.hpp"
#include "tests/api/support.hpp"

namespace {
std::atomic<std::int64_t> allocations = 0;
}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  void* const memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace autogpu {
namespace {

// `link` makes x{1} of x{0}.
double work_for(const std::string& link, int count) {
  std::string source = "input x0: f32[H, W]\n";
  for (int i = 0; i < count; ++i) source += fmt::format(fmt::runtime(link + "\n"), i, i + 1);
  const Program program = parse_program(fmt::format("{}output y = x{}", source, count));
  const std::int64_t before = allocations;
  std::vector<Scenario> scenarios = known_window_scenarios(program, {}, {});
  std::ranges::copy(open_window_scenarios(program, {}), std::back_inserter(scenarios));
  plan_for_any_size(program, scenarios, {});
  return static_cast<double>(allocations - before);
}

const std::string open_link = "setup k{1}: f32[K]\nlet x{1} = abs(conv(x{0}, k{1}))";

TEST_CASE("a stage costs the compiler no more at the end of a long program than near its start") {
  for (const std::string& link : std::vector<std::string>{
           "let x{1} = abs(conv(x{0}, [1, {1}, 2]))",
           "let x{1} = window_max(sosfilt(x{0}, [1, {1}, 0, 1, -0.5, 0]), 3)", open_link}) {
    INFO(link);
    const double middle = work_for(link, 24);
    const double early = (middle - work_for(link, 12)) / 12;
    const double late = (work_for(link, 60) - middle) / 36;
    CHECK(late < 1.15 * early);
  }
}

TEST_CASE("like stages with open windows are ranked once") {
  CHECK(work_for(open_link, 11) < 4 * work_for(open_link, 1));
}

}  // namespace
}  // namespace autogpu
