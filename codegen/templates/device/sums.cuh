// Long sums. One running float32 sum of 8,191 equal terms is off by 1e-4, so terms are added in
// runs that are short enough for the error bound, and then the runs are added.

[[maybe_unused]] constexpr int longest_run = 128;

// The type in which many numbers of type T are added.
template <class T>
struct Widen {
  using Type = T;
};
template <>
struct Widen<float> {
  using Type = double;
};
template <>
struct Widen<Complex<float>> {
  using Type = Complex<double>;
};
template <class T>
using Wide = typename Widen<T>::Type;

// A sum of any number of products. The runs are added in float64, with Kahan's compensation.
template <class T>
class DotProduct {
 public:
  // Returns false once further terms cannot matter, because the sum is NaN.
  __device__ bool add(T a, T b) {
    run_ = add_product(run_, a, b);
    if (++terms_ < longest_run) {
      return true;
    }
    const Wide<T> term = convert<Wide<T>>(run_) - excess_;
    const Wide<T> sum = total_ + term;
    excess_ = is_finite(sum) ? (sum - total_) - term : Wide<T>{};
    total_ = sum;
    run_ = T{};
    terms_ = 0;
    return !is_nan(total_);
  }

  __device__ T value() const { return convert<T>(total_ + (convert<Wide<T>>(run_) - excess_)); }

 private:
  T run_{};
  int terms_ = 0;
  Wide<T> total_{};
  Wide<T> excess_{};
};
