// The window operators' reference is itself an algorithm, so here it meets the plain definition.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/walk.hpp"
#include "tests/ir/arrays.hpp"

namespace autogpu::testing {
namespace {

struct Windows {
  Extents data;
  Extents size;  // along all axes
  Extents before;
  Extents after;
};

std::vector<double> counted_samples(const Tensor& x, const Windows& windows,
                                    const Extents& output) {
  std::vector<double> samples;
  for (std::int64_t tap = 0; tap < element_count(windows.size); ++tap) {
    const Extents shift = unravel(tap, windows.size);
    std::int64_t flat = 0;
    bool counts = true;
    for (int axis = 0; axis < shift.size(); ++axis) {
      const std::int64_t place = output[axis] + shift[axis];
      counts &= place >= windows.before[axis] && place < windows.data[axis] - windows.after[axis];
      flat = flat * windows.data[axis] + place;
    }
    if (counts) samples.push_back(x.get(flat).real());
  }
  return samples;
}

double by_definition(const std::string& op, std::vector<double> samples) {
  const double sum = std::accumulate(samples.begin(), samples.end(), 0.0);
  if (op == "window_sum" || std::isnan(sum)) return sum;
  std::ranges::sort(samples);
  if (op == "window_median") return samples[samples.size() / 2];
  return op == "window_min" ? samples.front() : samples.back();
}

// Whole numbers, so that sums are exact and many samples tie.
void check(const std::string& op, const Windows& windows) {
  const auto shape = [](const Extents& extents) { return Shape(extents.begin(), extents.end()); };
  Tensor x = random_tensor(ElementType::f64, windows.data, 5);
  for (std::int64_t i = 0; i < x.count(); ++i) x.set(i, std::round(40 * x.get(i).real()));
  x.set(x.count() / 3, std::nan(""));
  Extents axes(windows.data.size());
  std::iota(axes.begin(), axes.end(), 0);
  Attributes attributes{{"axes", shape(axes)}, {"size", shape(windows.size)}};
  if (op == "window_median") {
    attributes.insert({{"before", shape(windows.before)}, {"after", shape(windows.after)}});
  }
  const Value value = ir::make(op, {ir::constant(x)}, attributes);
  const Tensor whole = evaluate({value}, {})[0];
  const auto agrees = [&](std::int64_t i, double actual) {
    const double expected =
        by_definition(op, counted_samples(x, windows, unravel(i, whole.shape())));
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  };
  int wrong = 0;
  for (std::int64_t i = 0; i < whole.count(); ++i) wrong += agrees(i, whole.get(i).real()) ? 0 : 1;
  CHECK(wrong == 0);
  for (const std::int64_t i : {std::int64_t{0}, whole.count() / 2, whole.count() - 1}) {
    CHECK(agrees(i, evaluate_at(value, {}, {i}).get(0).real()));
  }
}

TEST_CASE("windows agree with their definition, whole and sampled") {
  const std::vector<Windows> all{{{20000}, {7}, {3}, {6}},
                                 {{5}, {5}, {0}, {4}},
                                 {{45, 700}, {6, 3}, {5, 0}, {2, 1}},
                                 {{21, 2, 23}, {2, 1, 5}, {1, 0, 2}, {0, 0, 2}}};
  for (Windows windows : all) {
    INFO("of rank ", windows.data.size(), " and extent ", windows.data[0]);
    check("window_median", windows);
    windows.before = windows.after = Extents(windows.data.size());
    for (const char* op : {"window_sum", "window_min", "window_max"}) check(op, windows);
  }
}

}  // namespace
}  // namespace autogpu::testing
