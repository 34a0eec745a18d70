// Sliding products from their definition. Compiled once for each target; see vectors.hpp.

// A plain sum of n terms may be off by n roundings, and the error bound allows about 160.
inline constexpr std::size_t longest_run = 128;

template <typename T, int vectors>
HWY_INLINE Patch<T, vectors> sum_run(const T* x, std::span<const Tap<T>> taps) {
  Patch<T, vectors> sums;
  for_each_of<vectors>([&](int i) HWY_ATTR { sums[i] = splat(T{0}); });
  for (const Tap<T>& tap : taps) {
    const Vector<T> weight = splat(tap.weight);
    const T* const samples = x + tap.offset;
    for_each_of<vectors>([&](int i) HWY_ATTR {
      sums[i] = hn::MulAdd(load(samples + i * lanes_of<T>), weight, sums[i]);
    });
  }
  return sums;
}

// Adds up runs with Kahan's compensation, which an infinite total does without.
template <typename T, int vectors>
HWY_NOINLINE void sum_runs(const T* x, std::span<const Tap<T>> taps, T* out, std::int64_t room) {
  Patch<T, vectors> totals;
  totals.fill(splat(T{0}));
  Patch<T, vectors> excess = totals;
  for (std::size_t first = 0; first < taps.size(); first += longest_run) {
    const auto run =
        sum_run<T, vectors>(x, taps.subspan(first, std::min(longest_run, taps.size() - first)));
    for_each_of<vectors>([&](int i) HWY_ATTR {
      const Vector<T> term = run[i] - excess[i];
      const Vector<T> total = totals[i] + term;
      excess[i] = hn::IfThenElseZero(hn::IsFinite(total), (total - totals[i]) - term);
      totals[i] = total;
    });
  }
  for (int i = 0; i < vectors; ++i) store(totals[i], Tag<T>(), out + i * lanes_of<T>, room);
}

template <typename T, int vectors>
HWY_INLINE void sum_patch(const T* x, std::span<const Tap<T>> taps, T* out, std::int64_t room) {
  if (taps.size() > longest_run) return sum_runs<T, vectors>(x, taps, out, room);
  const auto sums = sum_run<T, vectors>(x, taps);
  for_each_of<vectors>([&](int i)
                           HWY_ATTR { store(sums[i], Tag<T>(), out + i * lanes_of<T>, room); });
}

template <typename T>
void sum_taps(const T* x, std::span<const Tap<T>> taps, T* out, std::int64_t count) {
  constexpr int vectors = 8;  // independent sums, enough to keep two pipelines full
  std::int64_t i = 0;
  for (; i + vectors * lanes_of<T> <= count; i += vectors * lanes_of<T>) {
    sum_patch<T, vectors>(x + i, taps, out + i, lanes_of<T>);
  }
  for (; i < count; i += lanes_of<T>) sum_patch<T, 1>(x + i, taps, out + i, count - i);
}

template <typename T>
T peak(const T* x, std::int64_t count) {
  // Magnitudes are ordered as their bits are, with Inf and NaN on top.
  constexpr hn::RebindToSigned<Tag<T>> integers;
  auto greatest = hn::Zero(integers);
  for (std::int64_t i = 0; i < count; i += lanes_of<T>) {
    const Vector<T> numbers =
        i + lanes_of<T> <= count ? load(x + i) : hn::LoadN(Tag<T>(), x + i, count - i);
    greatest = hn::Max(greatest, hn::BitCast(integers, hn::Abs(numbers)));
  }
  const T result = std::bit_cast<T>(hn::ReduceMax(integers, greatest));
  return std::isfinite(result) ? result : std::numeric_limits<T>::quiet_NaN();
}
