// Tile transforms, by pocketfft on a line of vectors at a time. Compiled once for each target; see
// vectors.hpp.
//
// As in the IR, the halves of a real tile along its first axis are the real and imaginary parts of
// a complex one, twisted by a quarter turn. An inverse transform is a forward one with the two
// parts swapped before and after.

// pocketfft would allocate its second array in each transform, which costs as much as a short one.
inline thread_local void* second_array = nullptr;

template <typename Lanes>
  requires(!std::is_floating_point_v<Lanes>)
class pocketfft::detail::arr<pocketfft::detail::cmplx<Lanes>> {
 public:
  explicit arr(std::size_t /*length*/) {}
  cmplx<Lanes>* data() { return static_cast<cmplx<Lanes>*>(second_array); }
  cmplx<Lanes>& operator[](std::size_t i) { return data()[i]; }
};

// pocketfft needs the operators of the compiler's own vectors.
template <typename T>
struct BuiltinVector {
  typedef T Type __attribute__((vector_size(lanes_of<T> * sizeof(T))));
};

template <typename T>
class Fourier final : public TileFilter<T> {
 public:
  Fourier(const Box& tile, int rank) : tile_(tile), first_axis_(3 - rank), extents_(tile.extents) {
    extents_[first_axis_] /= 2;
    imaginary_ = rank == 1 ? extents_[2] : tile.size() / 2;
    for (int axis = first_axis_; axis < 3; ++axis) plans_[axis].emplace(extents_[axis]);
    const auto length = static_cast<double>(extents_[first_axis_]);
    for (std::int64_t n = 0; n < extents_[first_axis_]; ++n) {
      const double angle = std::numbers::pi / 2 * static_cast<double>(n) / length;
      twist_.emplace_back(std::cos(angle), std::sin(angle));
    }
  }

  void transform(T* tile) const override {
    Line line(2 * longest());
    forward_columns(tile, line);
    for (std::int64_t row = 0; row < rows(1); row += lanes_of<T>) {
      T* const real = tile + row * tile_.pitch;
      const std::int64_t count = std::min(lanes_of<T>, rows(1) - row);
      forward_rows(real, count, line);
      from_line(line, real, real + imaginary_, count);
    }
  }

  // The conjugate turns convolution into correlation, and the inverse transform does not divide.
  [[nodiscard]] Buffer<T> response(const double* spectrum) const override {
    const std::int64_t lanes = is_line() ? 1 : lanes_of<T>;
    const double scale = 1 / static_cast<double>(volume(extents_));
    Buffer<T> packed(2 * pieces(rows(1), lanes) * lanes * extents_[2]);
    for (std::int64_t row = 0; row < rows(1); ++row) {
      const double* const real = spectrum + row * tile_.pitch;
      T* const lane = packed.data() + 2 * (row - row % lanes) * extents_[2] + row % lanes;
      for (std::int64_t x = 0; x < extents_[2]; ++x) {
        lane[2 * x * lanes] = static_cast<T>(scale * real[x]);
        lane[(2 * x + 1) * lanes] = static_cast<T>(-scale * real[imaginary_ + x]);
      }
    }
    return packed;
  }

  void filter(T* tiles, int count, const T* response, std::int64_t columns) const override {
    Line line(2 * longest());
    forward_columns(tiles, line);
    for (std::int64_t row = 0; row < rows(count); row += lanes_of<T>) {
      filter_rows(tiles + row * tile_.pitch, std::min(lanes_of<T>, rows(count) - row),
                  response + 2 * row * extents_[2], line);
    }
    for (int axis = 1; axis >= first_axis_; --axis) {
      along_columns</*inverse=*/true>(axis, tiles + imaginary_, tiles, columns, line);
    }
  }

 private:
  using Lanes = typename BuiltinVector<T>::Type;
  using Point = pocketfft::detail::cmplx<Lanes>;
  using Line = Buffer<Point>;

  [[nodiscard]] bool is_line() const { return first_axis_ == 2; }
  [[nodiscard]] std::int64_t longest() const { return *std::ranges::max_element(extents_); }
  [[nodiscard]] std::int64_t rows(int tiles) const { return tiles * extents_[0] * extents_[1]; }

  static HWY_INLINE Lanes& lanes_at(T* aligned) { return *reinterpret_cast<Lanes*>(aligned); }

  void transform_line(int axis, Line& line) const {
    second_array = &line[extents_[axis]];
    plans_[axis]->exec(line.data(), 1, /*fwd=*/true);
  }

  void forward_columns(T* tile, Line& line) const {
    for (int axis = first_axis_; axis < 2; ++axis) {
      along_columns</*inverse=*/false>(axis, tile, tile + imaginary_, extents_[2], line);
    }
  }

  // With the parts swapped, the twist undoes itself.
  template <bool inverse>
  void along_columns(int axis, T* real, T* imaginary, std::int64_t columns, Line& line) const {
    const std::int64_t length = extents_[axis];
    const std::int64_t stride = axis == 0 ? tile_.row(1, 0) : tile_.pitch;
    const bool twists = axis == first_axis_;
    Point* const points = line.data();
    for (std::int64_t other = 0; other < extents_[1 - axis]; ++other) {
      const std::int64_t start = axis == 0 ? tile_.row(0, other) : tile_.row(other, 0);
      for (std::int64_t column = start; column < start + columns; column += lanes_of<T>) {
        for (std::int64_t i = 0, at = column; i < length; ++i, at += stride) {
          const Point point(lanes_at(real + at), lanes_at(imaginary + at));
          points[i] = twists && !inverse ? point * twist_[i] : point;
        }
        transform_line(axis, line);
        for (std::int64_t i = 0, at = column; i < length; ++i, at += stride) {
          const Point point = twists && inverse ? points[i] * twist_[i] : points[i];
          lanes_at(real + at) = point.r;
          lanes_at(imaginary + at) = point.i;
        }
      }
    }
  }

  // Leaves the transforms of `count` rows in the line, one in each lane.
  void forward_rows(const T* real, std::int64_t count, Line& line) const {
    T* const parts = reinterpret_cast<T*>(line.data());
    if (count < lanes_of<T>) std::fill_n(parts, 2 * lanes_of<T> * extents_[2], 0);
    transpose(real, tile_.pitch, parts, 2 * lanes_of<T>, count, extents_[2]);
    transpose(real + imaginary_, tile_.pitch, parts + lanes_of<T>, 2 * lanes_of<T>, count,
              extents_[2]);
    if (is_line()) twist(line);
    transform_line(2, line);
  }

  void filter_rows(T* real, std::int64_t count, const T* response, Line& line) const {
    forward_rows(real, count, line);
    if (is_line()) {
      multiply_and_swap(line, reinterpret_cast<const pocketfft::detail::cmplx<T>*>(response));
    } else {
      multiply_and_swap(line, reinterpret_cast<const Point*>(response));
    }
    transform_line(2, line);
    if (is_line()) twist(line);
    from_line(line, real + imaginary_, real, count);
  }

  template <typename Factor>
  void multiply_and_swap(Line& line, const Factor* factors) const {
    for (Point& point : std::span(line).first(extents_[2])) {
      const Point product = point * *factors++;
      point = {product.i, product.r};
    }
  }

  void twist(Line& line) const {
    for (std::size_t i = 0; i < twist_.size(); ++i) line[i] = line[i] * twist_[i];
  }

  void from_line(const Line& line, T* real, T* imaginary, std::int64_t count) const {
    const T* const parts = reinterpret_cast<const T*>(line.data());
    transpose(parts, 2 * lanes_of<T>, real, tile_.pitch, extents_[2], count);
    transpose(parts + lanes_of<T>, 2 * lanes_of<T>, imaginary, tile_.pitch, extents_[2], count);
  }

  Box tile_;
  int first_axis_;
  Triple extents_;              // of the complex tile
  std::int64_t imaginary_ = 0;  // how far the imaginary parts lie after the real ones
  std::array<std::optional<pocketfft::detail::cfftp<T>>, 3> plans_;
  std::vector<pocketfft::detail::cmplx<T>> twist_;
};

template <typename T>
std::unique_ptr<const TileFilter<T>> tile_filter(const Box& tile, int rank) {
  return std::unique_ptr<const TileFilter<T>>(new Fourier<T>(tile, rank));
}
