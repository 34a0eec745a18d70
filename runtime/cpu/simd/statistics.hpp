// The inner loops of lcc. Compiled once for each target; see vectors.hpp.

template <typename T>
HWY_INLINE Vector<T> clamp_coefficient(Vector<T> coefficient) {
  const Vector<T> one = splat(T{1});
  return hn::IfThenElse(hn::Abs(coefficient) > one, hn::CopySign(one, coefficient), coefficient);
}

template <typename T>
HWY_INLINE auto flat_windows(const T* x, std::span<const Tap<T>> taps) {
  auto flat = hn::IsFinite(load(x));
  for (const Tap<T>& tap : taps) flat = hn::And(flat, load(x + tap.offset) == load(x));
  return flat;
}

// Sums are about the number nearest to the mean. No sample is nearer, so little cancels.
template <typename T, int vectors>
HWY_INLINE void correlate_patch(const T* x, std::span<const Tap<T>> taps, T* out,
                                std::int64_t room) {
  const Vector<T> share = splat(1 / static_cast<T>(taps.size()));
  Patch<T, vectors> level, products, sums, squares;
  for_each_of<vectors>([&](int i) HWY_ATTR {
    level[i] = load(x + i * lanes_of<T>);
    products[i] = sums[i] = squares[i] = splat(T{0});
  });
  for (const Tap<T>& tap : taps) {
    for_each_of<vectors>(
        [&](int i) HWY_ATTR { sums[i] += load(x + tap.offset + i * lanes_of<T>) - level[i]; });
  }
  for_each_of<vectors>([&](int i) HWY_ATTR {
    level[i] = hn::MulAdd(sums[i], share, level[i]);
    sums[i] = splat(T{0});
  });
  for (const Tap<T>& tap : taps) {
    for_each_of<vectors>([&](int i) HWY_ATTR {
      const Vector<T> deviation = load(x + tap.offset + i * lanes_of<T>) - level[i];
      products[i] = hn::MulAdd(deviation, splat(tap.weight), products[i]);
      squares[i] = hn::MulAdd(deviation, deviation, squares[i]);
      sums[i] += deviation;
    });
  }
  for_each_of<vectors>([&](int i) HWY_ATTR {
    constexpr T least = std::numeric_limits<T>::min() * T{0x1p30};  // that underflow leaves exact
    const Vector<T> spread = hn::NegMulAdd(sums[i] * share, sums[i], squares[i]);
    Vector<T> result = clamp_coefficient<T>(products[i] / hn::Sqrt(spread));
    const auto in_range = hn::And(spread >= splat(least), hn::IsFinite(spread));
    if (!hn::AllTrue(Tag<T>(), in_range)) {
      const Vector<T> other =
          hn::IfThenElse(flat_windows(x + i * lanes_of<T>, taps), products[i], hn::NaN(Tag<T>()));
      result = hn::IfThenElse(in_range, result, other);
    }
    store(result, Tag<T>(), out + i * lanes_of<T>, room);
  });
}

template <typename T>
void correlate_taps(const T* x, std::span<const Tap<T>> taps, T* out, std::int64_t count) {
  constexpr int vectors = 3;  // whose sums fit in 16 registers
  std::int64_t i = 0;
  for (; i + vectors * lanes_of<T> <= count; i += vectors * lanes_of<T>) {
    correlate_patch<T, vectors>(x + i, taps, out + i, lanes_of<T>);
  }
  for (; i < count; i += lanes_of<T>) correlate_patch<T, 1>(x + i, taps, out + i, count - i);
}

template <typename T>
HWY_INLINE Vector<double> load_widened(const T* x) {
  if constexpr (std::is_same_v<T, double>) {
    return load(x);
  } else {
    return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<T, Tag<double>>(), x));
  }
}

template <typename T>
double centre(const T* tile, const Box& box, T* out) {
  const auto count = static_cast<double>(volume(box.extents));
  Vector<double> sum = splat(0.0);
  Vector<double> squares = sum;
  const Vector<double> first = splat<double>(tile[0]);
  for (std::int64_t row = 0; row < box.size(); row += box.pitch) {
    for (std::int64_t at = row; at < row + box.extents[2]; at += 2 * lanes_of<double>) {
      const Vector<double> a = load_widened(tile + at) - first;
      const Vector<double> b = load_widened(tile + at + lanes_of<double>) - first;
      sum += a + b;
      squares += hn::MulAdd(a, a, b * b);
    }
  }
  const double shift = hn::ReduceSum(Tag<double>(), sum) / count;
  const auto mean = static_cast<T>(tile[0] + shift);
  for (std::int64_t row = 0; row < box.size(); row += box.pitch) {
    for (std::int64_t at = row; at < row + box.extents[2]; at += lanes_of<T>) {
      hn::Store(load(tile + at) - splat(mean), Tag<T>(), out + at);
    }
  }
  const double moved = static_cast<double>(mean) - tile[0];
  return std::sqrt(hn::ReduceSum(Tag<double>(), squares) / count + moved * (moved - 2 * shift));
}

// Of some samples: the sums of their distances from one of them, and of the squares of those.
struct Moments {
  Vector<double> pivot, sum, squares;
};

// Moments in three arrays, `apart` from each other, at places `stride` apart.
struct MomentLine {
  double* first;
  std::int64_t apart;
  std::int64_t stride;

  [[nodiscard]] HWY_INLINE Moments get(std::int64_t i) const {
    const double* const at = first + i * stride;
    return {load(at), load(at + apart), load(at + 2 * apart)};
  }
  HWY_INLINE void set(std::int64_t i, const Moments& moments) const {
    double* const at = first + i * stride;
    hn::Store(moments.pivot, Tag<double>(), at);
    hn::Store(moments.sum, Tag<double>(), at + apart);
    hn::Store(moments.squares, Tag<double>(), at + 2 * apart);
  }
};

template <typename T>
struct SampleLine {
  const T* first;
  std::int64_t stride;

  [[nodiscard]] HWY_INLINE Moments get(std::int64_t i) const {
    return {load_widened(first + i * stride), splat(0.0), splat(0.0)};
  }
};

// Van Herk's method: `window` neighbouring windows share one place, and each is a suffix up to it
// and a prefix after it. Nothing from outside a window enters its sums, so a flat one has exactly
// 0. Each place stands for `weight` samples. It works in place, too.
template <class Line>
HWY_INLINE void slide(Line from, MomentLine to, std::int64_t window, std::int64_t outputs,
                      std::int64_t weight) {
  const Vector<double> count = splat(static_cast<double>(weight));
  const auto add = [&](Moments& total, const Moments& part) HWY_ATTR {
    const Vector<double> shift = part.pivot - total.pivot;
    const Vector<double> sum = hn::MulAdd(shift, count, part.sum);
    total.sum += sum;
    total.squares += hn::MulAdd(shift, part.sum + sum, part.squares);
  };
  for (std::int64_t first = 0; first < outputs; first += window) {
    Moments suffix{from.get(first + window - 1).pivot, splat(0.0), splat(0.0)};
    Moments prefix = suffix;
    for (std::int64_t i = first + window - 1; i >= first; --i) {
      add(suffix, from.get(i));
      if (i < outputs) to.set(i, suffix);
    }
    for (std::int64_t i = first + 1; i < std::min(first + window, outputs); ++i) {
      add(prefix, from.get(i + window - 1));
      const Moments own = to.get(i);
      to.set(i, {prefix.pivot, own.sum + prefix.sum, own.squares + prefix.squares});
    }
  }
}

template <typename T>
void slide_columns(const T* tile, const SpreadTask& task, std::int64_t columns, double* work) {
  const auto& [box, window, outputs, tolerance] = task;
  const std::int64_t plane = box.row(1, 0);
  for (std::int64_t x = 0; x < columns; x += lanes_of<double>) {
    if (box.extents[0] == 1) {
      slide(SampleLine<T>{tile + x, box.pitch}, {work + x, box.size(), box.pitch}, window[1],
            outputs[1], 1);
      continue;
    }
    for (std::int64_t y = 0; y < outputs[1] + window[1] - 1; ++y) {
      const std::int64_t at = box.row(0, y) + x;
      slide(SampleLine<T>{tile + at, plane}, {work + at, box.size(), plane}, window[0], outputs[0],
            1);
    }
    for (std::int64_t z = 0; z < outputs[0]; ++z) {
      const MomentLine line{work + box.row(z, 0) + x, box.size(), box.pitch};
      slide(line, line, window[1], outputs[1], window[0]);
    }
  }
}

// For `count` rows, which go in the lanes of `line`. Their spreads replace their pivots.
inline void slide_rows(double* rows, std::int64_t count, const SpreadTask& task,
                       std::int64_t columns, double* line) {
  const auto& [box, window, outputs, tolerance] = task;
  constexpr std::int64_t lanes = lanes_of<double>;
  for (int part = 0; part < 3; ++part) {
    transpose(rows + part * box.size(), box.pitch, line + part * lanes, 3 * lanes, count, columns);
  }
  const MomentLine moments{line, lanes, 3 * lanes};
  slide(moments, moments, window[2], outputs[2], window[0] * window[1]);

  const Vector<double> share = splat(1 / static_cast<double>(volume(window)));
  const auto roundings = static_cast<double>(8 * (window[0] + window[1] + window[2]));
  const Vector<double> least_share = splat(roundings * 0x1p-53 / tolerance);
  for (std::int64_t x = 0; x < outputs[2]; ++x) {
    const Moments own = moments.get(x);
    const Vector<double> spread = hn::NegMulAdd(own.sum * share, own.sum, own.squares);
    hn::Store(hn::IfThenElse(spread >= own.squares * least_share, spread, hn::NaN(Tag<double>())),
              Tag<double>(), line + x * moments.stride);
  }
  transpose(line, 3 * lanes, rows, box.pitch, outputs[2], count);
}

template <typename T>
void spreads(const T* tile, const SpreadTask& task, Buffer<double>& work) {
  const auto& [box, window, outputs, tolerance] = task;
  constexpr std::int64_t lanes = lanes_of<double>;
  const std::int64_t columns = pieces(outputs[2] + window[2] - 1, lanes) * lanes;
  work.resize(3 * (box.size() + lanes * box.extents[2]));
  slide_columns(tile, task, columns, work.data());
  for (std::int64_t z = 0; z < outputs[0]; ++z) {
    for (std::int64_t y = 0; y < outputs[1]; y += lanes) {
      slide_rows(&work[box.row(z, y)], std::min(lanes, outputs[1] - y), task, columns,
                 &work[3 * box.size()]);
    }
  }
}

// Only 0 becomes 0.
template <typename T>
HWY_INLINE Vector<T> load_narrowed(const double* x) {
  if constexpr (std::is_same_v<T, double>) {
    return load(x);
  } else {
    const auto narrow = [](Vector<double> wide) HWY_ATTR {
      const Vector<double> raised = hn::Max(wide, splat<double>(std::numeric_limits<T>::min()));
      return hn::DemoteTo(hn::Half<Tag<T>>(), hn::IfThenElse(wide > splat(0.0), raised, wide));
    };
    return hn::Combine(Tag<T>(), narrow(load(x + lanes_of<double>)), narrow(load(x)));
  }
}

template <typename T>
std::int64_t normalise(T* numerators, const double* spreads, T least_deviation,
                       std::int64_t count) {
  std::int64_t doubts = 0;
  for (std::int64_t i = 0; i < count; i += lanes_of<T>) {
    const Vector<T> numerator = load(numerators + i);
    const Vector<T> spread = load_narrowed<T>(spreads + i);
    const Vector<T> deviation = hn::Sqrt(spread);
    const auto trusted = hn::And(deviation >= splat(least_deviation), hn::IsFinite(deviation));
    Vector<T> result =
        hn::IfThenElse(trusted, clamp_coefficient<T>(numerator / deviation), hn::NaN(Tag<T>()));
    result = hn::IfThenElse(spread == splat(T{0}), hn::Abs(numerator * spread), result);
    doubts += hn::CountTrue(Tag<T>(), hn::And(hn::IsNaN(result), hn::FirstN(Tag<T>(), count - i)));
    hn::Store(result, Tag<T>(), numerators + i);
  }
  return doubts;
}
