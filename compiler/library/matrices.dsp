# Functions of square matrices, which lie along the last two axes.

def eye(n) = where(arange(n)[:, None] == arange(n), 1.0, 0.0)

# Each matrix is halved until its norm is at most 1. Its Taylor series is then squared as often.
def expm(a) {
  require rank(a) >= 2, "expm takes a square matrix, or a batch of them"
  require shape(a)[-1] == shape(a)[-2], "expm takes square matrices"
  let norm = max(sum(abs(a * 1.0), axes=-1, keepdims=true), axes=-2, keepdims=true)
  let rounded = type(norm)
  let order, most_halvings = (18, 40) if rounded == f64 else (10, 24)
  let halvings = i32(maximum(ceil(log2(norm)), 0))
  let small = a * exp2(rounded(-halvings))
  let one = eye(shape(a)[-1])

  def horner(rest, factor) = one + rest @ small * factor
  def square(power, left) = (where(left > 0, power @ power, power), maximum(left - 1, 0))
  let series = iterate(horner, one + small / order, over=1 / rounded(arange(order - 1, 0, -1)))
  return where(halvings > most_halvings, nan, iterate(square, (series, halvings), times=most_halvings)[0])
}
