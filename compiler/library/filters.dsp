# Gaussians, derivatives and steerable filters.

# The probabilists' Hermite polynomials of degrees n and n - 1.
def _hermite(u, n) {
  def next() {
    let last, before = _hermite(u, n - 1)
    return u * last - (n - 1) * before, last
  }
  return (1, 0) if n == 0 else next()
}

# Taps out to 4 sigma, rounded, that sum to 1; or their derivative. Like a literal, they adopt the
# data's precision.
def gaussian(sigma, order=0) {
  require rank(sigma) == 0, "gaussian takes one sigma"
  require 0 <= sigma < inf, "sigma must be finite and not negative"
  require _is_integer(order) and 0 <= order <= 32, "order= is an integer from 0 to 32"
  require order == 0 or sigma > 0, "a derivative needs a sigma above 0"
  let radius = i64(floor(4 * f64(sigma) + 0.5))
  let offsets = f64(arange(-radius, radius + 1))
  let bell = [1.0] if radius == 0 else exp(-0.5 * (offsets / sigma)^2)
  let taps = bell / sum(bell)
  return untyped(taps if order == 0 else
                 taps * _hermite(-offsets / sigma, order)[0] / f64(sigma)^order)
}

# One pass of gaussian(sigma, order) along each axis.
def gaussian_blur(x, sigma, axes=None, mode=same, border=symmetric, order=0) {
  let along = _blurred_axes(x, sigma, axes)
  require rank(order) == 0 or len(order) == len(along), "order= needs one number for each axis"
  let sigmas, orders = reshape(sigma, -1), reshape(order, -1)
  def blur(y, i) {
    let n = orders[i % len(orders)]
    let taps = gaussian(sigmas[i % len(sigmas)], n)
    return corr(y, taps if n % 2 == 0 else -taps, axes=along[i], mode=mode, border=border)
  }
  return _fold(blur, x, len(along))
}

def _blurred_axes(x, sigma, axes) {
  require rank(x) > 0, "a scalar cannot be blurred"
  require rank(sigma) <= 1 and len(reshape(sigma, -1)) > 0, "sigma is a number, or a list of them"
  require axes != None or rank(sigma) > 0 or rank(x) <= 2, "above rank 2, one sigma needs axes="
  require len(reshape(sigma, -1)) <= rank(x), "there are more sigmas than axes"
  let along = _axes_for(x, sigma, axes)
  require rank(sigma) == 0 or len(sigma) == len(along), "sigma and axes= differ in length"
  return along
}

# The sum over the axes of f(the blurred derivative of that order along one of them).
def _sum_of_derivatives(f, order, x, sigma, axes, mode, border) {
  let along = _blurred_axes(x, sigma, axes)
  def term(i) = f(gaussian_blur(x, sigma, along, mode, border, where(along == along[i], order, 0)))
  def add(total, i) = total + term(i + 1)
  return _fold(add, term(0), len(along) - 1)
}

def gaussian_laplace(x, sigma, axes=None, mode=same, border=symmetric) {
  def itself(d) = d
  return _sum_of_derivatives(itself, 2, x, sigma, axes, mode, border)
}

def gaussian_gradient_magnitude(x, sigma, axes=None, mode=same, border=symmetric) {
  def squared(d) = real(d * conj(d))
  return sqrt(_sum_of_derivatives(squared, 1, x, sigma, axes, mode, border))
}

# The outer product of `own` along the axis that `is_axis` marks, and `others` along the rest.
def _stencil(is_axis, own, others) {
  def extend(kernel, i) = kernel[..., None] * (own if is_axis[i] else others)
  return _fold(extend, 1, len(is_axis))
}

# The difference [-1, 0, 1] along `axis`, smoothed along the others of `axes`.
def _smoothed_difference(x, smoothing, axis, axes, mode, border) {
  let along = chosen_axes(x, axes, rank(x))
  let is_axis = along == chosen_axes(x, axis, 1)
  require sum(is_axis) == 1, "axis= must be one of axes="
  return corr(x, _stencil(is_axis, [-1, 0, 1], smoothing), axes=along, mode=mode, border=border)
}

def sobel(x, axis=-1, axes=None, mode=same, border=symmetric) = (
  _smoothed_difference(x, [1, 2, 1], axis, axes, mode, border))

def prewitt(x, axis=-1, axes=None, mode=same, border=symmetric) = (
  _smoothed_difference(x, [1, 1, 1], axis, axes, mode, border))

def laplace(x, axes=None, mode=same, border=symmetric) {
  let along = chosen_axes(x, axes, rank(x))
  require len(along) > 0, "laplace needs an axis"
  def add(kernel, i) = kernel + _stencil(along == along[i], [1, -2, 1], [0, 1, 0])
  return corr(x, _fold(add, 0, len(along)), axes=along, mode=mode, border=border)
}

# Kernel j is the Gaussian's derivative of order j along axis 0, and of the rest along axis 1.
def steerable_basis(sigma, order=2) {
  let first = gaussian(sigma)[:, None] * gaussian(sigma, order)
  def extend(basis, j) = concat(
    basis, (gaussian(sigma, j + 1)[:, None] * gaussian(sigma, order - j - 1))[None])
  return _fold(extend, first[None], order)
}

# (cos(angle) d/dx + sin(angle) d/dy)^n, by the binomial theorem.
def steer(basis, angle) {
  require rank(basis) > 0 and fixed(len(basis)), "steer takes a basis of a fixed size, along axis 0"
  let n = len(basis) - 1
  def weight(j) {
    def times_cosine(product, i) = product * cos(angle)
    def times_sine(product, i) = product * (sin(angle) * ((n - i) / (i + 1)))
    return _fold(times_sine, _fold(times_cosine, 1, n - j), j)
  }
  def add(total, j) = total + weight(j + 1) * basis[j + 1]
  return _fold(add, weight(0) * basis[0], n)
}
