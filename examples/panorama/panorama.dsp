# Joins a grid of snapshots that barely overlap, each with an offset and an exposure of its own.
import "match.dsp"
param overlap = 13        # pixels, between neighbours that lie where they should
param reach = 5           # the most by which neighbours stray from that
param white = 1.0         # a sample this bright is clipped
param clarity = 1.5       # how many times worse than a match its best rival must fit
param doubt = 0.08        # the largest standard error of a pair that is trusted, in pixels
input tiles: f32[R, C, H, W]

def flat(x) = reshape(x, [-1])
def usable(x) = f32(window_max(x, 5, border=white, axes=[1, 2]) < white)

# For each pair, a row: the right tile's offset and log exposure over the left one's, and their weight.
def match(left, right) {
  def strips(x) = reshape(x, [-1, shape(x)[2], overlap + reach])
  let a, b = strips(left[..., -overlap - reach:]), strips(right[..., :overlap + reach])
  let y, x, is_clear = search(a, b, usable(a), usable(b), reach, clarity)
  def closer(dy, dx, gain, error) = refine(a, b, usable(a), usable(b), dy, dx)
  let dy, dx, gain, error = iterate(closer, (y, x, 1, 0), times=3)
  let is_trusted = is_clear & (error < doubt) & (hypot(dy - y, dx - x) < 1.5)
  let row = concat(dy, dx - reach, log(gain), doubt^2 / (error^2 + 0.02^2), axis=2)
  return where(is_trusted, row, 0)[:, 0]
}

def turned(x) = transpose(x, [0, 1, 3, 2])
let across, down = match(tiles[:, :-1], tiles[:, 1:]), match(turned(tiles[:-1]), turned(tiles[1:]))
output trusted_across = reshape(across[:, 3] > 0, [R, C - 1])
output trusted_down = reshape(down[:, 3] > 0, [R - 1, C])

# The weighted least-squares fit to the pairs. What they leave open stays where it should be.
let pairs, ids = concat(across, gather(down, [1, 0, 2, 3], axes=1)), reshape(arange(R * C), [R, C])
def ends(p, q) = f32(concat(flat(p), flat(q))[:, None] == flat(ids))
let links = ends(ids[:, 1:], ids[1:]) - ends(ids[:, :-1], ids[:-1])
let weighted = transpose(pairs[:, 3:] * links)
let fit = solve(weighted @ links + 0.001 * eye(R * C), weighted @ pairs[:, :3])
output offsets, exposures = reshape(fit[:, :2], [R, C, 2]), reshape(exp(fit[:, 2]), [R, C])

# Each pixel blends the four nearest tiles, which fade towards their edges.
def nearest_two(count, side) {
  let along = arange(count * (side - overlap) + overlap)
  let tile = (along - side // 2) // (side - overlap) + arange(2)[:, None]
  return tile, f32(along - tile * (side - overlap))
}
let rows, ys = nearest_two(R, H)
let columns, xs = nearest_two(C, W)
let r, c = rows[:, None, :, None], columns[:, None]
let y, x = ys[:, None, :, None] - gather(offsets[..., 0], r, c), xs[:, None] - gather(offsets[..., 1], r, c)
def fade(t, side) = clamp(minimum(t, side - 1 - t), 0.001, overlap)^2
let weights = fade(y, H) * fade(x, W) * gather(1 / exposures, r, c)
output picture = (sum(weights * sample(tiles, r, c, y, x, order=3, border=nearest), axes=[0, 1])
                  / sum(weights * gather(exposures, r, c), axes=[0, 1]))
