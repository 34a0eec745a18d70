// What the inner loops share. Like them, it is compiled once for each target by simd.cpp, inside
// that target's namespace.

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;
template <typename T>
constexpr std::int64_t lanes_of = hn::MaxLanes(Tag<T>());

template <typename T>
HWY_INLINE Vector<T> load(const T* x) {
  return hn::LoadU(Tag<T>(), x);
}

template <typename T>
HWY_INLINE Vector<T> splat(T number) {
  return hn::Set(Tag<T>(), number);
}

template <typename T, int vectors>
using Patch = std::array<Vector<T>, vectors>;

// Unrolled, so that a patch stays in registers.
template <int count, typename Visitor>
HWY_INLINE void for_each_of(const Visitor& visit) {
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) visit(i);
}

// Stores no more than `room` elements.
template <class D>
HWY_INLINE void store(hn::Vec<D> vector, D tag, hn::TFromD<D>* out, std::int64_t room) {
  if (HWY_LIKELY(room >= hn::MaxLanes(tag))) {
    hn::StoreU(vector, tag, out);
  } else {
    hn::StoreN(vector, tag, out, room);
  }
}

// Transposes a square whose rows are 16 bytes each.
template <typename T>
HWY_INLINE void transpose_square(const T* from, std::int64_t from_stride, T* to,
                                 std::int64_t to_stride) {
  constexpr hn::Full128<T> tag;
  const auto row = [&](int i) HWY_ATTR { return hn::LoadU(tag, from + i * from_stride); };
  const auto zip = [&](auto a, auto b, int i) HWY_ATTR {
    hn::StoreU(hn::InterleaveLower(tag, a, b), tag, to + i * to_stride);
    hn::StoreU(hn::InterleaveUpper(tag, a, b), tag, to + (i + 1) * to_stride);
  };
  if constexpr (sizeof(T) == 8) {
    zip(row(0), row(1), 0);
  } else {
    const auto a = row(0), b = row(1), c = row(2), d = row(3);
    zip(hn::InterleaveLower(tag, a, c), hn::InterleaveLower(tag, b, d), 0);
    zip(hn::InterleaveUpper(tag, a, c), hn::InterleaveUpper(tag, b, d), 2);
  }
}

// to[column * to_stride + row] = from[row * from_stride + column].
template <typename T>
void transpose(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
               std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t side = 16 / sizeof(T);
  const std::int64_t square_rows = columns < side ? 0 : rows / side * side;
  const std::int64_t square_columns = rows < side ? 0 : columns / side * side;
  for (std::int64_t row = 0; row < square_rows; row += side) {
    for (std::int64_t column = 0; column < square_columns; column += side) {
      transpose_square(from + row * from_stride + column, from_stride,
                       to + column * to_stride + row, to_stride);
    }
  }
  for (std::int64_t row = square_columns < columns ? 0 : square_rows; row < rows; ++row) {
    for (std::int64_t column = row < square_rows ? square_columns : 0; column < columns; ++column) {
      to[column * to_stride + row] = from[row * from_stride + column];
    }
  }
}
