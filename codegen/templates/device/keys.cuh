// Unsigned integers that are ordered as the real numbers for which they stand.

template <int Bytes>
struct Unsigned {
  using Type = unsigned;
};
template <>
struct Unsigned<8> {
  using Type = unsigned long long;
};

template <class T>
struct Keys {
  using Key = typename Unsigned<sizeof(T)>::Type;

  // NaN lies beyond the infinity of its sign.
  __device__ __forceinline__ static Key of(T x) {
    if constexpr (is_same<T, float>) {
      return mirrored(__float_as_int(x)) ^ sign;
    } else if constexpr (is_same<T, double>) {
      return mirrored(__double_as_longlong(x)) ^ sign;
    } else {
      return Key(x) ^ sign;
    }
  }

  __device__ __forceinline__ static T number(Key key) {
    if constexpr (is_same<T, float>) {
      return __int_as_float(mirrored(key ^ sign));
    } else if constexpr (is_same<T, double>) {
      return __longlong_as_double(mirrored(key ^ sign));
    } else {
      return T(key ^ sign);
    }
  }

 private:
  static constexpr Key sign = is_same<T, unsigned> ? 0 : Key(1) << (8 * sizeof(Key) - 1);

  // The bits of negative floats count away from zero.
  __device__ __forceinline__ static Key mirrored(Key bits) {
    return bits & sign ? bits ^ ~sign : bits;
  }
};
