# Registers pairs of strips, a[P, L, W] and b[P, L, W]. At a shift of (dy, dx), b[y, x] shows what
# a[y + dy, x + dx] does. A sample counts where its mask is 1.

def blurred(x, sigma=1.0, order=0) = gaussian_blur(x, sigma, order=order, axes=[1, 2])
def total(x) = sum(x, axes=[1, 2], keepdims=true)

# The best whole shift, within `reach` of (0, reach), and whether it is `clarity` times better than
# any that is not its neighbour.
def search(a, b, a_mask, b_mask, reach, clarity) {
  def detail(x) = blurred(x) - blurred(x, 2.0)
  def widened(x) = pad(x, [reach, 0], [reach, 2 * reach])
  let scores = lcc(widened(detail(a)), detail(b), x_mask=widened(a_mask), mask=b_mask, axes=[1, 2])
  def best(s) = max(s, axes=[1, 2], keepdims=true)
  let at, shifts = argmax(scores, axes=[1, 2], keepdims=true), arange(2 * reach + 1)
  let i, j = at // len(shifts), at % len(shifts)
  let rivals = where(maximum(abs(shifts[:, None] - i), abs(shifts - j)) > 1, scores, -1)
  return f32(i - reach), f32(j), 1 - best(rivals) > clarity * (1 - best(scores))
}

# A Gauss-Newton step for the shift; then the gain of b over a, and the shift's standard error.
# The slopes of one strip meet those of the other, so that noise does not pass for texture.
def refine(a, b, a_mask, b_mask, dy, dx) {
  def moved(x, order=3) = (
    sample(x, arange(shape(b)[1])[:, None] + dy, arange(shape(b)[2]) + dx, order=order, axes=[1, 2]))
  let w = b_mask * moved(a_mask, order=0)
  let gain = total(w * b) / total(w * moved(a))
  let misfit = blurred(b) - gain * moved(blurred(a))
  let by, bx = w * blurred(b, order=[1, 0]), w * blurred(b, order=[0, 1])
  let ay, ax = gain * moved(blurred(a, order=[1, 0])), gain * moved(blurred(a, order=[0, 1]))
  let yy, xy, xx = total(by * ay), total(by * ax + bx * ay) / 2, total(bx * ax)
  let y, x, determinant = total(by * misfit), total(bx * misfit), xx * yy - xy^2
  let variance = 4 * pi * total(w * misfit^2) / total(w) * (xx + yy) / determinant
  return dy + (xx * y - xy * x) / determinant, dx + (yy * x - xy * y) / determinant, gain, sqrt(variance)
}
