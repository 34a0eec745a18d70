// Compares conv, corr and slices, over their options and sizes, with plain loops.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <random>

#include "tests/language/support.hpp"

namespace autogpu {
namespace {

constexpr double fill = 2.5;

Extents unflatten(std::int64_t index, const Extents& shape) {
  Extents place(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    place[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return place;
}

// Folds one reflection at a time. Nothing if the border is a number.
std::optional<std::int64_t> folded(std::int64_t i, std::int64_t n, const std::string& border) {
  while (i < 0 || i >= n) {
    if (border == "zero" || border == "2.5") return std::nullopt;
    if (border == "nearest" || n == 1) return std::clamp<std::int64_t>(i, 0, n - 1);
    if (border == "wrap") i += i < 0 ? n : -n;
    if (border == "symmetric") i = i < 0 ? -1 - i : 2 * n - 1 - i;
    if (border == "reflect101") i = i < 0 ? -i : 2 * n - 2 - i;
  }
  return i;
}

struct Problem {
  bool is_conv = false;
  std::string mode;
  std::string border;
  Extents axes;    // of x, in the order of k's axes
  Extents anchor;  // empty for the default
  Tensor x;
  Tensor k;

  // conv sums x[i - j + a] k[j], and corr sums x[i + j - a] conj(k[j]).
  [[nodiscard]] std::int64_t source(int axis, std::int64_t i, std::int64_t j) const {
    const std::int64_t last = k.shape()[axis] - 1;
    std::int64_t a = (mode == "valid") == is_conv ? last : 0;
    if (mode == "same") a = !anchor.empty() ? anchor[axis] : is_conv ? last / 2 : (last + 1) / 2;
    return is_conv ? i - j + a : i + j - a;
  }

  [[nodiscard]] std::complex<double> sample(Extents place, const Extents& tap) const {
    for (int axis = 0; axis < axes.size(); ++axis) {
      const auto inside =
          folded(source(axis, place[axes[axis]], tap[axis]), x.shape()[axes[axis]], border);
      if (!inside) return border == "zero" ? 0 : fill;
      place[axes[axis]] = *inside;
    }
    std::int64_t flat = 0;
    for (int axis = 0; axis < place.size(); ++axis) flat = flat * x.shape()[axis] + place[axis];
    return x.get(flat);
  }

  [[nodiscard]] Tensor solve() const {
    Extents shape = x.shape();
    for (int axis = 0; axis < axes.size(); ++axis) {
      shape[axes[axis]] += (k.shape()[axis] - 1) * (mode == "full" ? 1 : mode == "valid" ? -1 : 0);
    }
    Tensor y(ElementType::c128, shape);
    for (int i = 0; i < y.count(); ++i) {
      for (int j = 0; j < k.count(); ++j) {
        const auto tap = is_conv ? k.get(j) : std::conj(k.get(j));
        y.set(i, y.get(i) + sample(unflatten(i, shape), unflatten(j, k.shape())) * tap);
      }
    }
    return y;
  }

  [[nodiscard]] std::string program() const {
    const auto declared = [](const Tensor& array, const std::string& sizes) {
      return fmt::format("{}[{}]", name_of(array.type()),
                         fmt::join(sizes.substr(0, array.shape().size()), ","));
    };
    return fmt::format(
        "input x: {}\nsetup k: {}\noutput y = {}(x, k, mode={}, border={}, axes={}, anchor={})",
        declared(x, "ABCD"), declared(k, "PQR"), is_conv ? "conv" : "corr", mode, border, axes,
        anchor.empty() ? "None" : fmt::format("{}", anchor));
  }
};

// Of small whole numbers, so that every sum is exact.
Tensor random_tensor(std::mt19937& random, const Extents& shape) {
  const ElementType types[]{ElementType::u8, ElementType::f32, ElementType::f64, ElementType::c64};
  Tensor tensor(types[random() % 4], shape);
  for (int i = 0; i < tensor.count(); ++i)
    tensor.set(i, {1.0 * (random() % 19), 1.0 * (random() % 7)});
  return tensor;
}

Problem random_problem(std::mt19937& random, Problem problem, int sliding) {
  Extents data(sliding + random() % 2);
  for (int axis = 0; axis < data.size(); ++axis) {
    data[axis] = 1 + random() % 4;
    problem.axes.insert(problem.axes.begin() + random() % (axis + 1), axis);
  }
  problem.axes.resize(sliding);
  Extents window;
  const bool is_anchored = problem.mode == "same" && random() % 2 == 0;
  for (const std::int64_t axis : problem.axes) {
    window.push_back(1 + random() % (problem.mode == "valid" ? data[axis] : 9 / sliding));
    if (is_anchored) problem.anchor.push_back(random() % window.back());
  }
  problem.x = random_tensor(random, data);
  problem.k = random_tensor(random, window);
  return problem;
}

bool same_elements(const Tensor& a, const Tensor& b) {
  for (int i = 0; a.shape() == b.shape() && i < a.count(); ++i) {
    if (a.get(i) != b.get(i)) return false;
  }
  return a.shape() == b.shape();
}

TEST_CASE("conv and corr follow their definitions") {
  std::mt19937 random(1);
  for (const char* mode : {"same", "same", "valid", "full"}) {
    for (const char* border : {"zero", "2.5", "nearest", "symmetric", "reflect101", "wrap"}) {
      for (int trial = 0; trial < 12; ++trial) {
        const Problem problem =
            random_problem(random, {trial % 2 == 0, mode, border}, 1 + trial % 3);
        INFO(
            fmt::format("{}\nx {}, k {}", problem.program(), problem.x.shape(), problem.k.shape()));
        const auto outputs =
            run(parse_program(problem.program()), {{"x", problem.x}, {"k", problem.k}});
        CHECK(same_elements(outputs[0], problem.solve()));
      }
    }
  }
}

// Python's range(n)[start:stop:step].
Extents python_slice(int n, std::optional<int> start, std::optional<int> stop, int step) {
  const int low = step > 0 ? 0 : -1;
  const int high = step > 0 ? n : n - 1;
  const auto clamped = [&](int i) { return std::clamp(i < 0 ? i + n : i, low, high); };
  const int end = stop ? clamped(*stop) : step > 0 ? high : low;
  Extents picked;
  for (int i = start ? clamped(*start) : step > 0 ? low : high; (end - i) * step > 0; i += step) {
    picked.push_back(i);
  }
  return picked;
}

// Empty if the slice is refused for being so.
Extents sliced(const std::string& source, int n) {
  Extents picked;
  const std::string report = report_of([&] {
    const Tensor y = run(parse_program(source), {{"x", Tensor(ElementType::f32, {n})}})[0];
    for (int i = 0; i < y.count(); ++i) picked.push_back(y.get_integer(i));
  });
  if (picked.empty()) check_contains(report, "empty");
  return picked;
}

TEST_CASE("slices clamp as Python's do, whether the extent is open or fixed") {
  const std::optional<int> bounds[]{std::nullopt, -5, -2, -1, 0, 1, 3};
  const auto text = [](std::optional<int> bound) { return bound ? std::to_string(*bound) : ""; };
  for (const auto start : bounds) {
    for (const auto stop : bounds) {
      for (const int step : {-2, -1, 1, 3}) {
        for (const int n : {1, 2, 4, 7}) {
          for (const std::string& extent : {std::string("N"), std::to_string(n)}) {
            const std::string source =
                fmt::format("input x: f32[N]\noutput y = arange({})[{}:{}:{}]", extent, text(start),
                            text(stop), step);
            INFO(source, " with N = ", n);
            CHECK(sliced(source, n) == python_slice(n, start, stop, step));
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace autogpu
