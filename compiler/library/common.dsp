# What several files of the library need. An error in the library is reported at the user's call,
# and a name that starts with `_` is hidden from programs.

def _is_integer(x) = rank(x) == 0 and (type(x) == i64 or type(x) == i32)

# For a setting that may also be given at run time.
def _known_to_fail(test) = known(test) and not all(test)

# The axes that a list for the last axes, or one number for all of `axes`, is meant for.
def _axes_for(x, amounts, axes) = chosen_axes(
  x, axes, len(amounts) if rank(amounts) > 0 else rank(x))

def _one_axis(x, axis) {
  require rank(axis) == 0, "axis= is one number"
  return chosen_axes(x, axis, 1)[0]
}

# A vector, shaped to broadcast along one axis of x.
def _along(vector, x, axis) = reshape(vector, where(arange(rank(x)) == axis, len(vector), 1))

def _swap_axes(x, a, b) {
  let order = arange(rank(x))
  return transpose(x, where(order == a, b, where(order == b, a, order)))
}

# f(... f(f(x, 0), 1) ..., count - 1)
def _fold(f, x, count) = x if count == 0 else f(_fold(f, x, count - 1), count - 1)
