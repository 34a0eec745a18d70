// Element types, conversions between them, and the arithmetic of sizes.

struct Half {
  unsigned short bits;
};

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T re, im;

  __device__ Complex operator-() const { return {-re, -im}; }
  __device__ Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  __device__ Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  __device__ Complex operator*(Complex z) const {
    return {fma(re, z.re, -im * z.im), fma(re, z.im, im * z.re)};
  }
  __device__ bool operator==(Complex z) const { return re == z.re && im == z.im; }
  __device__ bool operator!=(Complex z) const { return !(*this == z); }
};

// Neighbouring elements that one instruction moves.
template <class T, int Count>
struct alignas(Count * sizeof(T) < 16 ? Count * sizeof(T) : 16) Pack {
  T items[Count];
};

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;
template <class T>
constexpr bool is_float = is_same<T, float> || is_same<T, double>;
template <class T>
constexpr bool is_complex = is_same<T, Complex<float>> || is_same<T, Complex<double>>;

template <class T>
__device__ T infinity() {
  return __int_as_float(0x7f800000);
}

template <class T>
__device__ T not_a_number() {
  return __int_as_float(0x7fc00000);
}

template <class T>
__device__ bool is_nan(T x) {
  return x != x;
}

template <class T>
__device__ bool is_finite(T x) {
  if constexpr (is_complex<T>) {
    return isfinite(x.re) && isfinite(x.im);
  } else {
    return isfinite(x);
  }
}

template <class T>
__device__ Complex<T> conjugate(Complex<T> z) {
  return {z.re, -z.im};
}

// sum + a * b
template <class T>
__device__ __forceinline__ T add_product(T sum, T a, T b) {
  if constexpr (is_complex<T>) {
    return {fma(a.re, b.re, fma(-a.im, b.im, sum.re)), fma(a.re, b.im, fma(a.im, b.re, sum.im))};
  } else {
    return fma(a, b, sum);
  }
}

// sum + weight * x, where a complex x may have a real weight.
template <class Number, class Weight>
__device__ __forceinline__ Number add_weighted(Number sum, Weight weight, Number x) {
  if constexpr (is_same<Number, Weight>) {
    return add_product(sum, weight, x);
  } else {
    return {fma(weight, x.re, sum.re), fma(weight, x.im, sum.im)};
  }
}

// Narrowing to an integer rounds ties to even and saturates; NaN gives 0.
template <class To, class From>
__device__ __forceinline__ To convert(From x) {
  if constexpr (is_same<To, From>) {
    return x;
  } else if constexpr (is_same<From, Half>) {
    return convert<To>(half_to_float(x.bits));
  } else if constexpr (is_same<To, bool>) {
    return x != From{};
  } else if constexpr (is_complex<To> && is_complex<From>) {
    return {convert<decltype(To::re)>(x.re), convert<decltype(To::im)>(x.im)};
  } else if constexpr (is_complex<To>) {
    return {convert<decltype(To::re)>(x), 0};
  } else if constexpr (is_complex<From>) {
    return convert<To>(x.re);
  } else if constexpr (is_same<To, Half>) {
    return {double_to_half(static_cast<double>(x))};
  } else if constexpr (is_float<To>) {
    return static_cast<To>(x);
  } else {
    constexpr bool is_signed =
        !is_same<To, unsigned char> && !is_same<To, unsigned short> && !is_same<To, unsigned>;
    constexpr long long most = ~0ULL >> (64 - 8 * sizeof(To) + is_signed);
    constexpr long long least = is_signed ? -most - 1 : 0;
    if constexpr (is_float<From>) {
      const From whole = is_nan(x) ? 0 : rint(x);
      return whole <= From(least) ? To(least) : whole >= From(most) ? To(most) : To(whole);
    } else {
      const long long whole = x;
      return To(whole < least ? least : whole > most ? most : whole);
    }
  }
}

[[maybe_unused]] __host__ __device__ constexpr long long lesser(long long a, long long b) {
  return a < b ? a : b;
}

[[maybe_unused]] __host__ __device__ constexpr long long greater(long long a, long long b) {
  return a < b ? b : a;
}

[[maybe_unused]] __host__ __device__ constexpr long long floor_div(long long a, long long b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

[[maybe_unused]] __host__ __device__ constexpr long long floor_mod(long long a, long long b) {
  return 0 <= a && a < b ? a : a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

// Splits the lowest digit off a number under 2^31. With a reciprocal of nearly 2^63 / base the
// product is (number + 1/2) / base, less something too small to change its whole part.
[[maybe_unused]] __device__ __forceinline__ unsigned take_digit(unsigned& number, unsigned base,
                                                                long long reciprocal) {
  const auto rest = static_cast<unsigned>(__umul64hi(2 * number + 1, reciprocal));
  const unsigned digit = number - rest * base;
  number = rest;
  return digit;
}
