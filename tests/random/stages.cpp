// The stages of random programs. Each draw has a statement or a braced list to itself, since C++
// leaves the order of a call's arguments open.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "tests/random/draft.hpp"

namespace autogpu::testing {
namespace {

using Texts = std::vector<std::string>;

template <class Items>
std::string list(const Items& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

// Empty arguments are left out.
std::string call(const Texts& function_and_arguments) {
  Texts arguments(function_and_arguments.begin() + 1, function_and_arguments.end());
  std::erase(arguments, "");
  return fmt::format("{}({})", function_and_arguments.front(), fmt::join(arguments, ", "));
}

class StageWriter {
 public:
  StageWriter(Draft& draft, const Array& x, Dice& dice) : draft_(draft), x_(x), dice_(dice) {}

  std::string product() {
    const std::vector<int> axes = sliding_axes();
    const Extents window = window_along(axes);
    return product_by(taps(window), axes, window);
  }

  // As a rule its responses are combined.
  std::string bank() {
    const std::vector<int> axes = sliding_axes();
    const Extents window = window_along(axes);
    Extents shape = window;
    shape.insert(shape.begin(), x_.rank() - axes.size(), 1);
    shape.insert(shape.begin(), dice_.between(2, 5));
    const std::string responses = product_by(taps(shape), axes, window);
    const std::string reduction = dice_.among({"max", "min", "sum", "mean", "argmax", ""});
    return reduction.empty() ? responses : call({reduction, responses, "axes=0"});
  }

  std::string coefficients() {
    const std::vector<int> axes = sliding_axes();
    return call({"lcc", x_.name, declared("setup", "f32", window_along(axes)), "axes=" + list(axes),
                 mode(), border()});
  }

  std::string window() {
    const std::string block = dice_.among({"sum", "mean", "min", "max", "median"});
    const std::vector<int> axes = sliding_axes();
    const Extents size = window_along(axes, block == "median" ? 50 : 400);
    return call(
        {"window_" + block, x_.name, list(size), "axes=" + list(axes), placing(size), border()});
  }

  std::string filter() {
    const std::string axes = "axes=" + list(sliding_axes());
    if (dice_.percent(30)) {
      return call({dice_.among({"sobel", "prewitt", "laplace"}), x_.name, axes, border()});
    }
    if (dice_.percent(25)) {
      return call({dice_.among({"dilate", "erode", "opening", "closing", "morphological_gradient",
                                "white_tophat", "black_tophat"}),
                   x_.name, number(2, 4), axes});
    }
    return call({dice_.percent(75)
                     ? "gaussian_blur"
                     : dice_.among({"gaussian_laplace", "gaussian_gradient_magnitude"}),
                 x_.name, dice_.among({"0.3", "0.6", "1", "2"}), axes, border()});
  }

  // Any of the pointwise blocks, also outside its domain.
  std::string function() {
    if (dice_.percent(20)) {
      return call({dice_.among({"atan2", "copysign", "complex", "power"}), x_.name, partner()});
    }
    return call({dice_.among({"imag", "angle", "exp",   "log",   "sin",   "cos",  "isnan", "isinf",
                              "sign", "floor", "ceil",  "round", "trunc", "cbrt", "exp2",  "expm1",
                              "log2", "log10", "log1p", "tan",   "asin",  "acos", "atan",  "sinh",
                              "cosh", "asinh", "acosh", "atanh", "erf",   "erfc"}),
                 x_.name});
  }

  std::string unary() {
    return renamed(dice_.among({"abs(x)", "sqrt(abs(x))", "-x", "x * x", "tanh(x)", "x * 0.5 + 1",
                                "1 / (1 + x * x)", "maximum(x, 0)", "clamp(x, -0.5, 2)", "x > 0.25",
                                "real(x)", "conj(x) * 1j", "f32(x)", "f64(x)", "f16(x)",
                                "u8(x * 99)", "i32(x * 9)", "where(isfinite(x), x, 0)"}),
                   "x", x_.name);
  }

  std::string binary() {
    const std::string form =
        dice_.among({"x + y", "x - y", "x * y", "x - 0.5 * y", "hypot(x, y)", "minimum(x, y)",
                     "where(x > y, x, 2 * y)", "x / (1 + y * y)"});
    return renamed(renamed(form, "x", x_.name), "y", dice_.percent(75) ? partner() : broadcast());
  }

  std::string slice() {
    Texts items;
    for (int axis = 0; axis < x_.rank(); ++axis) {
      items.emplace_back(dice_.among({":", ":", ":", "1:", ":-1", "2:-1", "1:-3", ":7"}));
    }
    if (dice_.percent(30)) items[any_axis()] = dice_.among({"::2", "::-1", "1::3", "0", "-1"});
    return x_.name + list(items);
  }

  std::string pad() {
    const std::vector<int> axes = sliding_axes();
    return call({"pad", x_.name, number(0, 5), number(0, 9), "axes=" + list(axes), border()});
  }

  std::string rearrangement() {
    const std::string axis = std::to_string(any_axis());
    const std::string pair = list(Texts{x_.name, partner()});
    return dice_.among({call({"transpose", x_.name}), call({"flip", x_.name, "axes=" + axis}),
                        call({"reshape", x_.name, "[-1]"}), x_.name + "[None]",
                        call({"concat", pair, "axis=" + axis}), call({"stack", pair}),
                        call({"unstack", call({"stack", pair})}) + "[1]",
                        call({"max", call({"stack", pair}), "axes=0"}),
                        call({"frames", x_.name, number(2, 8), number(2, 5), "axes=-1"})});
  }

  std::string reduction() {
    const std::string block =
        dice_.among({"sum", "prod", "mean", "min", "max", "argmin", "argmax", "all", "any"});
    const std::string axes = "axes=" + list(some_axes(0));
    return dice_.percent(60) ? x_.name + " - " + call({block, x_.name, axes, "keepdims=true"})
                             : call({block, x_.name, axes});
  }

  std::string rate() {
    if (dice_.percent(50)) {
      return call({"upfirdn", x_.name, taps({dice_.between(1, 24)}), number(1, 5), number(1, 5),
                   one_axis(), border()});
    }
    if (dice_.percent(15)) {
      return call({"resample_poly", x_.name, number(1, 3), number(2, 3), one_axis()});
    }
    if (dice_.percent(25)) {
      return call({dice_.among({"pyramid_reduce", "pyramid_expand"}), x_.name,
                   "axes=" + list(sliding_axes()), border()});
    }
    return call({dice_.among({"upsample", "downsample"}), x_.name, number(2, 3),
                 "axes=" + list(sliding_axes())});
  }

  std::string recursion() {
    Texts sections;
    for (int count = dice_.between(1, 3); count > 0; --count) {
      sections.emplace_back(dice_.among({"[0.2, 0.4, 0.2, 1, -0.4, 0.2]", "[0.1, 0, 0, 1, -0.9, 0]",
                                         "[0.5, -1, 0.5, 1, -1.5, 0.7]", "[1, 1, 0, 1, 0, 0]"}));
    }
    const std::string state = dice_.among({"", "", "state=0.5"});
    const std::string filtered = call({"sosfilt", x_.name, list(sections), one_axis(), state});
    return state.empty() ? filtered : filtered + list(Texts{number(0, 1)});
  }

  std::string transform() {
    return call({dice_.among({"fft", "ifft", "rfft", "irfft"}), x_.name,
                 dice_.percent(70) ? one_axis() : "axes=" + list(sliding_axes()),
                 dice_.percent(25) ? "size=" + number(1, 70) : ""});
  }

  std::string spectrum() {
    const std::string length = "nperseg=" + number(4, 32);
    return dice_.among({call({"hilbert", x_.name, one_axis()}), call({"stft", x_.name, length}),
                        call({"istft", call({"stft", x_.name, length}), length}),
                        call({"welch", x_.name, length, one_axis()})});
  }

  std::string running() {
    if (dice_.percent(40)) {
      return call({"cumsum", x_.name, one_axis(), dice_.among({"", "exclusive=true"})});
    }
    const std::string block = dice_.among({"scan", "reduce"});
    if (dice_.percent(50)) return call({block, "maximum", x_.name, one_axis()});
    const std::string compose = defined("a, b, c, d", "(a * c, c * b + d)");
    const std::string pair = fmt::format("(tanh({}), {})", partner(), x_.name);
    return call({block, compose, pair, fmt::format("axis={}", any_axis())}) + "[1]";
  }

  std::string selection() {
    const std::string which = list(Texts{number(0, 1)});
    if (dice_.percent(60)) return call({"topk", x_.name, number(1, 9), one_axis()}) + which;
    return call({"compact", x_.name, partner() + " > 0.25", number(1, 999)}) + which;
  }

  std::string matrices() {
    const std::int64_t inner = x_.shape.back();
    const std::string rows = declared("setup", "f32", {dice_.between(1, 70), inner});
    const std::string distances = "sum((x[..., None, :] - y)^2, axes=-1)";
    const std::string form = dice_.among<std::string>(
        {"x @ transpose(y)", "x @ y[0]", "sum(x[..., None, :] * y, axes=-1)", distances,
         "argmin(" + distances + ", axes=-1)", "topk(x @ transpose(y), 2)[0]"});
    return renamed(renamed(form, "x", x_.name), "y", rows);
  }

  std::string system() {
    const int side = dice_.among({2, 3, dice_.between(4, 12)});
    const std::string a = declared("input", "f32", {side, side});
    return fmt::format("solve({0} + {1} * eye({1}), {2}[..., :{1}, None])[..., 0]", a, side,
                       x_.name);
  }

  // The indices reach beyond both ends.
  std::string indexing() {
    const int axis = any_axis();
    const std::string axes = fmt::format("axes={}", axis);
    const std::string places = fmt::format("real({}) * {}", partner(), x_.shape[axis] + 2);
    if (dice_.percent(30)) return call({"scatter_add", x_.name, partner(), places, axes});
    if (dice_.percent(40)) return call({"gather", x_.name, places, axes, border()});
    return call({"sample", x_.name, places, dice_.among({"order=1", "order=3"}), axes, border()});
  }

  // Its round is another stage.
  std::string loop() {
    const Array state{"state", x_.element, x_.shape};
    const std::string round = defined(state.name, random_stage(draft_, state, dice_));
    return call({"iterate", round, x_.name, "times=" + number(1, 3)});
  }

 private:
  std::string defined(const std::string& parameters, const std::string& body) {
    std::string name = fmt::format("f{}", draft_.text.lines.size());
    draft_.text.lines.push_back(fmt::format("def {}({}) = {}", name, parameters, body));
    return name;
  }

  std::string number(int least, int most) { return std::to_string(dice_.between(least, most)); }
  int any_axis() { return dice_.below(x_.rank()); }
  std::string one_axis() { return dice_.percent(60) ? "" : fmt::format("axis={}", any_axis()); }

  // At least one, from `first` on.
  std::vector<int> some_axes(int first) {
    std::vector<int> axes;
    const int bits = dice_.between(1, (1 << (x_.rank() - first)) - 1);
    for (int axis = first; axis < x_.rank(); ++axis) {
      if ((bits >> (axis - first)) % 2 == 1) axes.push_back(axis);
    }
    return axes;
  }

  std::vector<int> sliding_axes() {
    const int first = std::max(0, x_.rank() - draft_.dimensions);
    if (dice_.percent(35)) return some_axes(dice_.percent(80) ? first : 0);
    std::vector<int> axes(x_.rank() - first);
    std::iota(axes.begin(), axes.end(), first);
    return axes;
  }

  Extents window_along(const std::vector<int>& axes, int most_taps = 130) {
    for (;;) {
      Extents window;
      std::ranges::generate_n(std::back_inserter(window), std::ssize(axes), [&] {
        return dice_.among({3, dice_.between(1, 5), dice_.between(1, 7), dice_.between(2, 33)});
      });
      if (element_count(window) <= most_taps) return window;
    }
  }

  std::string mode() { return dice_.among({"mode=same", "mode=valid", "mode=full"}); }

  // A mode, or an anchor.
  std::string placing(const Extents& window) {
    Extents anchor;
    for (const std::int64_t extent : window) anchor.push_back(dice_.below(extent));
    return dice_.among<std::string>({"", mode(), "anchor=" + list(anchor), ""});
  }

  std::string border() {
    return dice_.among({"", "", "border=zero", "border=1.5", "border=nearest", "border=symmetric",
                        "border=reflect101", "border=wrap"});
  }

  std::string product_by(const std::string& kernel, const std::vector<int>& axes,
                         const Extents& window) {
    return call({dice_.among({"conv", "corr"}), x_.name, kernel, "axes=" + list(axes),
                 placing(window), border()});
  }

  std::string declared(const std::string& kind, const std::string& type, const Extents& shape) {
    Texts extents;
    for (const std::int64_t extent : shape) extents.push_back(std::to_string(extent));
    if (!shape.empty() && dice_.percent(20)) {
      extents.back() = fmt::format("K{}", draft_.text.lines.size());
      draft_.text.sizes[extents.back()] = shape.back();
    }
    return draft_.declare(kind, type, extents);
  }

  // Literal taps may be plain, sparse, symmetric, antisymmetric or all equal.
  std::string taps(const Extents& shape) {
    if (dice_.percent(40)) {
      const std::string kind = dice_.percent(90) ? "setup" : "input";
      return declared(kind, dice_.percent(90) ? "f32" : dice_.among({"f64", "c64", "i8"}), shape);
    }
    const int zeros = dice_.among({0, 0, 30, 70});
    const int mirror = dice_.among({0, 0, 1, -1});
    const bool equal = dice_.percent(10);
    std::vector<double> numbers(element_count(shape));
    for (std::size_t i = 0, j = numbers.size() - 1; i < numbers.size(); ++i, --j) {
      const double fresh = dice_.percent(zeros) ? 0 : dice_.between(-8, 8) / 16.0;
      numbers[i] = equal ? 0.25 : mirror != 0 && j < i ? mirror * numbers[j] : fresh;
    }
    return call({"reshape", list(numbers), list(shape)});
  }

  // An earlier array that is no smaller than x, cropped to its shape.
  std::string partner() {
    std::vector<Array> fitting = draft_.arrays;
    std::erase_if(fitting, [&](const Array& other) {
      return other.name == x_.name ||
             !std::ranges::equal(other.shape, x_.shape, std::greater_equal());
    });
    const Array other = fitting.empty() ? x_ : dice_.among(fitting);
    Texts items;
    for (int axis = 0; axis < x_.rank(); ++axis) {
      items.push_back(
          other.shape[axis] == x_.shape[axis] ? ":" : fmt::format(":shape({})[{}]", x_.name, axis));
    }
    return other.shape == x_.shape ? other.name : other.name + list(items);
  }

  // A scalar, or what has extent 1 along an axis of x, or only that axis.
  std::string broadcast() {
    if (dice_.percent(35)) return declared(dice_.among({"input", "setup"}), "f32", {});
    const int axis = any_axis();
    if (dice_.percent(40)) {
      Texts items(x_.rank(), ":");
      items[axis] = ":1";
      return partner() + list(items);
    }
    Extents shape(x_.rank() - axis, 1);
    shape.front() = x_.shape[axis];
    if (dice_.percent(70)) return declared(dice_.among({"input", "setup"}), "f32", shape);
    shape.front() = -1;
    return fmt::format("reshape(arange(shape({})[{}]) % 5, {})", x_.name, axis, list(shape));
  }

  Draft& draft_;
  const Array& x_;
  Dice& dice_;
};

struct Kind {
  int weight;
  std::string (StageWriter::*write)();
};

constexpr std::array kinds = std::to_array<Kind>({
    {22, &StageWriter::product}, {5, &StageWriter::bank},          {1, &StageWriter::coefficients},
    {14, &StageWriter::window},  {8, &StageWriter::filter},        {9, &StageWriter::unary},
    {3, &StageWriter::function}, {20, &StageWriter::binary},       {4, &StageWriter::slice},
    {3, &StageWriter::pad},      {3, &StageWriter::rearrangement}, {3, &StageWriter::reduction},
    {4, &StageWriter::rate},     {2, &StageWriter::recursion},     {3, &StageWriter::transform},
    {1, &StageWriter::spectrum}, {4, &StageWriter::running},       {3, &StageWriter::selection},
    {5, &StageWriter::matrices}, {1, &StageWriter::system},        {5, &StageWriter::indexing},
    {8, &StageWriter::loop},
});

}  // namespace

std::string random_stage(Draft& draft, const Array& x, Dice& dice) {
  std::vector<Kind> weighted;
  for (const Kind& kind : kinds) weighted.insert(weighted.end(), kind.weight, kind);
  StageWriter writer(draft, x, dice);
  return (writer.*dice.among(weighted).write)();
}

}  // namespace autogpu::testing
