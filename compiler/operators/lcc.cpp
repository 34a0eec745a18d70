// The local correlation coefficient, and the operators in which its rules are written.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>

#include "compiler/operators/windows.hpp"
#include "compiler/support/parallel.hpp"

namespace autogpu::operators {
namespace {

using Samples = std::vector<double>;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double dot(const Samples& a, const Samples& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// Brings the largest magnitude near 1 by a power of two, which is exact, and returns that factor.
double rescale(Samples& samples) {
  const double largest = std::transform_reduce(
      samples.begin(), samples.end(), 0.0, [](double a, double b) { return std::max(a, b); },
      [](double sample) { return std::abs(sample); });
  const double factor = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1000, 1000));
  for (double& sample : samples) sample *= factor;
  return factor;
}

// Subtracts a sample before the mean, so that no offset costs digits and equal samples give zeros.
void centre(Samples& samples) {
  const double pivot = samples[0];
  for (double& sample : samples) sample -= pivot;
  const double mean =
      std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
  for (double& sample : samples) sample -= mean;
}

// sqrt(sum((x - mean)^2)). The samples become a positive multiple of x - mean.
double deviation(Samples& samples) {
  const double factor = rescale(samples);
  centre(samples);
  return std::sqrt(dot(samples, samples)) / factor;
}

// The samples become a positive multiple of root * (x - mean), where the mean has the weights
// root^2. The pivot is the heaviest sample, which cannot lie many deviations from that mean.
// Returns that multiple.
double centre_weighted(Samples& samples, const Samples& roots) {
  const double factor = rescale(samples);
  const double pivot = samples[std::ranges::max_element(roots) - roots.begin()];
  for (int i = 0; i < samples.size(); ++i) samples[i] = (samples[i] - pivot) * roots[i];
  const double mean = dot(samples, roots) / dot(roots, roots);
  for (int i = 0; i < samples.size(); ++i) samples[i] -= mean * roots[i];
  return factor * rescale(samples);
}

// Of the angle between two vectors; 0 if one is zero, unless the other holds NaN.
double cosine(const Samples& a, const Samples& b) {
  const double norms = std::sqrt(dot(a, a)) * std::sqrt(dot(b, b));
  return norms == 0 ? 0 : std::clamp(dot(a, b) / norms, -1.0, 1.0);
}

// An operand in f64, from which windows are copied.
class WindowSource {
 public:
  WindowSource(const Tensor& array, const Extents& window)
      : array_(array.converted(ElementType::f64)), taps_(element_count(window)) {
    Walk(window, {row_major_strides(array.shape())}).in_order([&](const Run& row) {
      rows_.push_back(row);
    });
  }

  [[nodiscard]] std::int64_t taps() const { return taps_; }

  void copy(std::int64_t offset, Samples& samples) const {
    samples.resize(taps_);
    const double* first = reinterpret_cast<const double*>(array_.bytes().data()) + offset;
    for (const Run& row : rows_) {
      for (std::int64_t i = 0; i < row.length; ++i) {
        samples[row.start + i] = first[row.offset[0] + i * row.step[0]];
      }
    }
  }

 private:
  Tensor array_;
  std::int64_t taps_;
  std::vector<Run> rows_;
};

// The windows of x, t, weights and selected, or of the first two or three of them.
class Windows {
 public:
  using Gathered = std::vector<Samples>;  // one output's window in each operand

  Windows(std::span<const Tensor> operands, const Evaluation& evaluation)
      : evaluation_(evaluation) {
    const std::vector<int> axes = evaluation.value.integers("axes");
    const Extents window = window_shape(operands[1].shape(), axes);
    for (const Tensor& operand : operands) sources_.emplace_back(operand, window);
    strides_ = {data_strides(operands[0].shape(), axes, evaluation.shape),
                kernel_strides(operands[1].shape(), axes, evaluation.shape)};
    if (operands.size() == 4) {
      strides_.push_back(data_strides(operands[3].shape(), axes, evaluation.shape));
    }
  }

  // The guess, where there is one and it is not NaN, and else `function` of the windows.
  Tensor map(const std::function<double(Gathered&)>& function,
             const std::optional<Tensor>& guess = {}) const {
    constexpr std::array strides_of_operand{0, 1, 1, 2};
    constexpr std::int64_t steps_per_tap = 10;
    Tensor result(evaluation_.held, evaluation_.shape);
    const auto visit = [&](const Run& run) {
      Samples outputs(run.length, not_a_number);
      if (guess) guess->load<double>(run.start, 1, outputs);
      Gathered gathered(sources_.size());
      for (std::int64_t i = 0; i < run.length; ++i) {
        if (!std::isnan(outputs[i])) continue;
        for (int j = 0; j < sources_.size(); ++j) {
          sources_[j].copy(run.offset[strides_of_operand[j]] + i * run.step[strides_of_operand[j]],
                           gathered[j]);
        }
        outputs[i] = function(gathered);
      }
      result.store<double>(run.start, outputs);
    };
    Walk(evaluation_.shape, strides_).in_parallel(steps_per_tap * sources_[0].taps(), visit);
    return result;
  }

 private:
  const Evaluation& evaluation_;
  std::vector<WindowSource> sources_;
  std::vector<Extents> strides_;
};

// Keeps the samples that count, and turns their weights into roots.
void keep_counted(Windows::Gathered& window) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < window[0].size(); ++i) {
    if (window[2][i] == 0 || (window.size() == 4 && window[3][i] == 0)) continue;
    window[0][kept] = window[0][i];
    window[1][kept] = window[1][i];
    window[2][kept++] = std::sqrt(window[2][i]);
  }
  for (Samples& samples : window) samples.resize(kept);
}

// A sample or a weight that is not finite, or a negative weight, makes NaN on the way.
double pearson(Windows::Gathered& window) {
  if (window.size() == 2) {
    for (Samples& samples : window) deviation(samples);
    return cosine(window[0], window[1]);
  }
  keep_counted(window);
  if (window[0].empty()) return 0;
  rescale(window[2]);
  centre_weighted(window[0], window[2]);
  centre_weighted(window[1], window[2]);
  return cosine(window[0], window[1]);
}

// Of the counted samples of x or t, about their mean.
double standard_deviation(Windows::Gathered& window, int operand) {
  Samples& samples = window[operand];
  if (window.size() == 2)
    return deviation(samples) / std::sqrt(static_cast<double>(samples.size()));
  keep_counted(window);
  if (samples.empty()) return 0;
  rescale(window[2]);
  const double factor = centre_weighted(samples, window[2]);
  return std::sqrt(dot(samples, samples) / dot(window[2], window[2])) / factor;
}

// Whether a sum of squares can be formed in the type with all its digits.
bool is_in_range(double squares, ElementType type) {
  return type == ElementType::f32 ? 0x1p-100 <= squares && squares <= 0x1p127
                                  : 0x1p-960 <= squares && squares <= 0x1p1023;
}

// A flat window gives 0, unless the numerator shows that something is not finite.
double coefficient(double numerator, double deviation, bool trusted) {
  if (!std::isfinite(numerator)) return not_a_number;
  if (deviation == 0) return 0;
  return trusted ? std::clamp(numerator / deviation, -1.0, 1.0) : not_a_number;
}

ElementType real_float_type(const Value& x) {
  if (x.element() != ElementType::f32 && x.element() != ElementType::f64) refuse_type(x.element());
  return x.element();
}

ArrayType lcc_type(std::span<const Value> operands, const AttributeReader& reader) {
  const Value& x = operands[0];
  const Value& t = operands[1];
  const std::vector<int> axes = reader.axes(x.rank());
  if (t.element() != ElementType::f64) refuse("the template must be f64");
  if (operands.size() > 2 &&
      (operands[2].element() != t.element() || operands[2].shape() != t.shape())) {
    refuse("the weights must have the template's type and shape");
  }
  Shape shape = sliding_shape(x.shape(), t.shape(), axes);
  if (operands.size() > 3) {
    const Value& selected = operands[3];
    if (selected.element() != ElementType::boolean) refuse("the selection must be bool");
    const Shape positions = sliding_shape(selected.shape(), t.shape(), axes);
    for (const int axis : axes) {
      expect(equal(positions[axis], shape[axis]), "the selection must have the data's extents");
    }
    std::ranges::transform(shape, positions, shape.begin(), broadcast_extent);
  }
  return {real_float_type(x), shape};
}

class Sliding : public Operator {
 public:
  [[nodiscard]] OperatorKind kind() const final { return OperatorKind::sliding; }
};

class Lcc final : public Sliding {
 public:
  [[nodiscard]] std::string_view name() const override { return "lcc"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 2, 4);
    return lcc_type(operands, AttributeReader(attributes, {"axes"}));
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    return Windows(evaluation.operands, evaluation).map(pearson);
  }
};

class LccDeviation final : public Sliding {
 public:
  [[nodiscard]] std::string_view name() const override { return "lcc_deviation"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 2, 4);
    const AttributeReader reader(attributes, {"axes", "of"});
    if (reader.word("of") != "x" && reader.word("of") != "t") refuse("of must be x or t");
    return {ElementType::f64, lcc_type(operands, reader).shape};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const int operand = evaluation.value.word("of") == "x" ? 0 : 1;
    return Windows(evaluation.operands, evaluation).map([&](Windows::Gathered& window) {
      return standard_deviation(window, operand);
    });
  }
};

class MendLcc final : public Sliding {
 public:
  [[nodiscard]] std::string_view name() const override { return "mend_lcc"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 3, 5);
    ArrayType type =
        lcc_type(std::span(operands).subspan(1), AttributeReader(attributes, {"axes"}));
    expect_guess(operands[0], type);
    return type;
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    return Windows(std::span(evaluation.operands).subspan(1), evaluation)
        .map(pearson, evaluation.operands[0].reshaped(evaluation.shape));
  }
};

class ShiftedLcc final : public Sliding {
 public:
  [[nodiscard]] std::string_view name() const override { return "shifted_lcc"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    ArrayType type = find_operator("shifted_sum")->infer(operands, attributes);
    real_float_type(operands[0]);
    return type;
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const ElementType type = evaluation.value.element();
    return Windows(evaluation.operands, evaluation).map([&](Windows::Gathered& window) {
      const double pivot = window[0][0];
      for (double& sample : window[0]) sample -= pivot;
      const double numerator = dot(window[0], window[1]);
      const double spread = deviation(window[0]);
      return coefficient(numerator, spread, is_in_range(spread * spread, type));
    });
  }
};

class Centre final : public Operator {
 public:
  [[nodiscard]] std::string_view name() const override { return "centre"; }
  [[nodiscard]] OperatorKind kind() const override { return OperatorKind::transform; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    expect_operands(operands, 1, 1);
    const Value& tiled = operands[0];
    if (AttributeReader(attributes, {"rank"}).integers("rank", 1, tiled.rank())[0] == 0) {
      refuse("a tile needs an axis");
    }
    return {real_float_type(tiled), tiled.shape()};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const Extents& shape = evaluation.shape;
    const std::int64_t size =
        element_count({shape.end() - evaluation.value.integer("rank"), shape.end()});
    Tensor result(evaluation.held, shape);
    parallel_for(result.count() / size, grain_for(size), [&](std::int64_t begin, std::int64_t end) {
      Samples tile(size);
      for (std::int64_t i = begin; i < end; ++i) {
        evaluation.operands[0].load<double>(i * size, 1, tile);
        centre(tile);
        result.store<double>(i * size, tile);
      }
    });
    return result;
  }
};

// One tile's share of coefficients(numerator, x).
class TileCoefficients {
 public:
  explicit TileCoefficients(const Evaluation& evaluation)
      : evaluation_(evaluation),
        axes_(evaluation.value.integers("axes")),
        size_(spread("size")),
        step_(spread("step")),
        x_(evaluation.operands[1], spread("window")),
        x_strides_(data_strides(evaluation.operands[1].shape(), axes_, evaluation.shape)),
        grid_(evaluation.shape) {
    for (const int axis : axes_) grid_[axis] = (grid_[axis] + step_[axis] - 1) / step_[axis];
  }

  [[nodiscard]] std::int64_t tiles() const { return element_count(grid_); }

  void compute(std::int64_t tile, Tensor& result) const {
    const Tensor& numerator = evaluation_.operands[0];
    Extents origin = unravel(tile, grid_);
    std::ranges::transform(origin, step_, origin.begin(), std::multiplies());
    double peak = 0;
    for_each(origin, step_, evaluation_.shape, [&](std::int64_t, std::int64_t output) {
      peak = std::max(peak, std::abs(numerator.get(output).real()));
    });
    const double least = least_deviation(origin, peak);
    Samples window;
    for_each(origin, step_, evaluation_.shape, [&](std::int64_t sample, std::int64_t output) {
      x_.copy(sample, window);
      const double spread = deviation(window);
      result.set(output, coefficient(numerator.get(output).real(), spread, spread >= least));
    });
  }

 private:
  // An attribute along `axes`, and 1 along the others.
  [[nodiscard]] Extents spread(std::string_view attribute) const {
    Extents extents(evaluation_.shape.size(), 1);
    const std::vector<int> given = evaluation_.value.integers(attribute);
    for (int i = 0; i < axes_.size(); ++i) extents[axes_[i]] = given[i];
    return extents;
  }

  // Visits a box that is cut off at `ends`, with the flat indices in x and in the result.
  void for_each(const Extents& origin, Extents box, const Extents& ends,
                const std::function<void(std::int64_t, std::int64_t)>& visit) const {
    for (const int axis : axes_) box[axis] = std::min(box[axis], ends[axis] - origin[axis]);
    const Extents strides = row_major_strides(evaluation_.shape);
    const auto sample = std::inner_product(origin.begin(), origin.end(), x_strides_.begin(), 0L);
    const auto output = std::inner_product(origin.begin(), origin.end(), strides.begin(), 0L);
    Walk(box, {x_strides_, strides}).in_order([&](const Run& run) {
      for (std::int64_t i = 0; i < run.length; ++i) {
        visit(sample + run.offset[0] + i * run.step[0], output + run.offset[1] + i * run.step[1]);
      }
    });
  }

  // Below this, the numerator's error may exceed the tolerance. docs/lcc.md explains both models.
  [[nodiscard]] double least_deviation(const Extents& origin, double peak) const {
    const Tensor& x = evaluation_.operands[1];
    Samples tile;
    for_each(origin, size_, x.shape(),
             [&](std::int64_t sample, std::int64_t) { tile.push_back(x.get(sample).real()); });
    tile.resize(element_count(size_));
    const double norm = deviation(tile);
    const ElementType type = evaluation_.value.element();
    if (!is_in_range(norm * norm, type)) return not_a_number;
    const double rms = norm / std::sqrt(static_cast<double>(tile.size()));
    const double root_taps = std::sqrt(static_cast<double>(x_.taps()));
    const double error = type == ElementType::f32
                             ? 0x1p-24 * ((32 + 7 * root_taps) * rms + 16 * peak)
                             : 200 * 0x1p-53 * norm * root_taps;
    return error * std::pow(10.0, evaluation_.value.integer("digits"));
  }

  const Evaluation& evaluation_;
  std::vector<int> axes_;
  Extents size_;
  Extents step_;
  WindowSource x_;
  Extents x_strides_;
  Extents grid_;  // of tiles
};

class Coefficients final : public Sliding {
 public:
  [[nodiscard]] std::string_view name() const override { return "coefficients"; }

  [[nodiscard]] ArrayType infer(const std::vector<Value>& operands,
                                const Attributes& attributes) const override {
    constexpr int longest_side = 1 << 30;
    expect_operands(operands, 2, 2);
    const Value& x = operands[1];
    const AttributeReader reader(attributes, {"axes", "window", "size", "step", "digits"});
    const std::vector<int> axes = reader.axes(x.rank());
    const std::vector<int> window = reader.integers("window", axes.size(), longest_side);
    const std::vector<int> size = reader.integers("size", axes.size(), longest_side);
    const std::vector<int> step = reader.integers("step", axes.size(), longest_side);
    if (reader.integers("digits", 1, 15)[0] == 0) refuse("digits must be at least 1");
    Shape kernel = operands[0].shape();
    if (kernel.size() != x.rank()) refuse("the numerator and the data differ in rank");
    for (int i = 0; i < axes.size(); ++i) {
      if (std::min(window[i], step[i]) < 1 || step[i] > size[i] - window[i] + 1) {
        refuse("the windows of a step must lie within its tile");
      }
      kernel[axes[i]] = window[i];
    }
    expect_guess(operands[0], {real_float_type(x), sliding_shape(x.shape(), kernel, axes)});
    return {x.element(), operands[0].shape()};
  }

  [[nodiscard]] Tensor compute(const Evaluation& evaluation) const override {
    const TileCoefficients coefficients(evaluation);
    Tensor result(evaluation.held, evaluation.shape);
    parallel_for(coefficients.tiles(), 1, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t tile = begin; tile < end; ++tile) coefficients.compute(tile, result);
    });
    return result;
  }
};

}  // namespace

void add_coefficients(Table& table) {
  table.push_back(std::make_unique<Lcc>());
  table.push_back(std::make_unique<LccDeviation>());
  table.push_back(std::make_unique<MendLcc>());
  table.push_back(std::make_unique<ShiftedLcc>());
  table.push_back(std::make_unique<Centre>());
  table.push_back(std::make_unique<Coefficients>());
}

}  // namespace autogpu::operators
