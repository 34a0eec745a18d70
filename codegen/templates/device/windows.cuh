#include "keys.cuh"
#include "median.cuh"
#include "sums.cuh"
// What a window's samples come to. A state is given all of them, as often as again() asks.

template <class T>
class WindowSum {
 public:
  __device__ void add(T x) { sum_.add(x, convert<T>(1)); }
  __device__ bool again() const { return false; }
  __device__ T value() const { return sum_.value(); }

 private:
  DotProduct<T> sum_;
};

template <>
class WindowSum<long long> {
 public:
  [[maybe_unused]] __device__ void add(long long x) { sum_ = wrapping_add(sum_, x); }
  [[maybe_unused]] __device__ bool again() const { return false; }
  [[maybe_unused]] __device__ long long value() const { return sum_; }

 private:
  long long sum_ = 0;
};

template <class T, bool Largest>
class WindowExtreme {
 public:
  __device__ void add(T x) { best_ = Largest ? maximum(best_, x) : minimum(best_, x); }
  __device__ bool again() const { return false; }
  __device__ T value() const { return best_; }

 private:
  T best_ = Largest ? lowest<T>() : highest<T>();
};

template <class T>
using WindowMin = WindowExtreme<T, false>;
template <class T>
using WindowMax = WindowExtreme<T, true>;

// Bisects the range of the samples' keys. Each end moves on to a sample, so there are about as many
// passes as the count has bits, and never more than a key has.
template <class T, class Count = long long>
class WindowMedian {
  using Key = typename Keys<T>::Key;

 public:
  // One that does not count must repeat one that does.
  __device__ __forceinline__ void add(T x, bool counts = true) {
    const Key key = Keys<T>::of(x);
    spoiled_ |= is_nan(x);
    surplus_ += key <= middle_ ? counts : -counts;
    below_ = key <= middle_ && key > below_ ? key : below_;
    above_ = key > middle_ && key < above_ ? key : above_;
  }

  __device__ bool again() {
    (surplus_ > 0 ? high_ : low_) = surplus_ > 0 ? below_ : above_;
    middle_ = low_ + (high_ - low_) / 2;
    below_ = low_;
    above_ = high_;
    surplus_ = 0;
    return low_ < high_ && !spoiled_;
  }

  __device__ T value() const {
    return spoiled_ ? convert<T>(not_a_number<float>()) : Keys<T>::number(low_);
  }

 private:
  Key low_ = 0, high_ = ~Key(0);  // the median lies from one to the other
  Key middle_ = high_ / 2;
  Key below_ = low_, above_ = high_;  // the samples nearest to the middle
  Count surplus_ = 0;                 // of samples up to the middle over the others
  bool spoiled_ = false;
};
