// Pearson's coefficient of one window from its definition, right for any finite numbers.

// Maps the range of some numbers onto [0, 1], without overflow or underflow on the way.
class UnitRange {
 public:
  __device__ void include(double x) {
    least_ = fmin(least_, x);
    most_ = fmax(most_, x);
  }

  __device__ void join_lane(int bits) {
    least_ = fmin(least_, from_lane(least_, bits));
    most_ = fmax(most_, from_lane(most_, bits));
  }

  __device__ bool is_flat() const { return !(least_ < most_); }

  __device__ void settle() {
    before_ = isinf(most_ - least_) ? 0.5 : 1;
    const double width = most_ * before_ - least_ * before_;
    after_ = width < 0x1p-900 ? 0x1p200 : width > 0x1p900 ? 0x1p-200 : 1;
    inverse_ = 1 / (width * after_);
  }

  __device__ double operator()(double x) const {
    return fma(x, before_, -least_ * before_) * after_ * inverse_;
  }

 private:
  double least_ = infinity<double>();
  double most_ = -infinity<double>();
  double before_ = 1, after_ = 1, inverse_ = 1;
};

// Takes the window's terms three times: for their ranges, their means, and the moments about those.
class Pearson {
 public:
  __device__ Pearson() { weights_.include(0); }

  __device__ bool next_pass() {
    if (pass_ == 1) {
      samples_.settle();
      taps_.settle();
      weights_.settle();
    } else if (pass_ == 2) {
      mean_x_ = sum_x_ / sum_weights_;
      mean_t_ = sum_t_ / sum_weights_;
      sum_weights_ = sum_x_ = sum_t_ = xx_ = tt_ = xt_ = 0;
    }
    return ++pass_ == 1 || (pass_ <= 3 && !is_flat());
  }

  // Returns false if the term makes the coefficient NaN.
  __device__ bool add(double x, double t, double weight = 1) {
    if (weight == 0) {
      return true;
    }
    if (pass_ == 1) {
      samples_.include(x);
      taps_.include(t);
      weights_.include(weight);
      return isfinite(x) && isfinite(t) && isfinite(weight) && weight > 0;
    }
    const double w = weights_(weight), dx = samples_(x) - mean_x_, dt = taps_(t) - mean_t_;
    sum_weights_ += w;
    sum_x_ = fma(w, dx, sum_x_);
    sum_t_ = fma(w, dt, sum_t_);
    xx_ = fma(w * dx, dx, xx_);
    tt_ = fma(w * dt, dt, tt_);
    xt_ = fma(w * dx, dt, xt_);
    return true;
  }

  __device__ bool add(double x, bool selected, double t, double weight) {
    return add(x, t, selected ? weight : 0);
  }

  // Ends a pass in which the lanes of a warp have shared the terms.
  __device__ void join_lanes() {
    for (int bits = 16; bits > 0; bits /= 2) {
      if (pass_ == 1) {
        samples_.join_lane(bits);
        taps_.join_lane(bits);
        weights_.join_lane(bits);
        continue;
      }
      double* const sums[] = {&sum_weights_, &sum_x_, &sum_t_, &xx_, &tt_, &xt_};
#pragma unroll
      for (double* const sum : sums) {
        *sum += from_lane(*sum, bits);
      }
    }
  }

  // What is left of the sums corrects for the rounding of the means.
  __device__ double value() const {
    if (is_flat()) {
      return 0;
    }
    const double spread =
        sqrt(xx_ - sum_x_ * sum_x_ / sum_weights_) * sqrt(tt_ - sum_t_ * sum_t_ / sum_weights_);
    const double r = spread > 0 ? (xt_ - sum_x_ * sum_t_ / sum_weights_) / spread : 0;
    return fmax(-1.0, fmin(1.0, r));
  }

 private:
  __device__ bool is_flat() const { return samples_.is_flat() || taps_.is_flat(); }

  int pass_ = 0;
  UnitRange samples_, taps_, weights_;
  double mean_x_ = 0, mean_t_ = 0;
  double sum_weights_ = 0, sum_x_ = 0, sum_t_ = 0, xx_ = 0, tt_ = 0, xt_ = 0;
};
