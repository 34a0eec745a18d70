# Particle image velocimetry: how far the particles of each window move between two exposures.
param size = 32     # of a window
param step = 16     # between windows
param reach = 8     # the farthest whole shift that is tried
input first: f32[H, W]
input second: f32[H, W]

let windows = frames(first[reach:-reach, reach:-reach], size, step)
let surroundings = frames(second, size + 2 * reach, step)
let scores = lcc(surroundings, windows, axes=[2, 3])

let best = argmax(scores, axes=[2, 3], keepdims=true)
let i, j = best // (2 * reach + 1), best % (2 * reach + 1)
def score(di, dj) = gather(scores, i + di, j + dj, axes=[2, 3], border=nearest)[..., 0, 0]

# Where the Gaussian through the best score and its two neighbours has its top.
def top(di, dj) {
  def drop(side) = log(maximum(score(0, 0), 0.01) / maximum(score(side * di, side * dj), 0.01))
  return (drop(-1) - drop(1)) / maximum(2 * (drop(-1) + drop(1)), 1e-6)
}

output u, v = j[..., 0, 0] - reach + top(0, 1), i[..., 0, 0] - reach + top(1, 0)
output match = score(0, 0)
