# The two halves of a round of Lloyd's algorithm.

def nearest(points, centres) = argmin(sum((points[:, None] - centres[None])^2, axes=-1), axes=1)

# A centre without points stays where it is.
def means(points, labels, centres) {
  let sums = scatter_add(zeros(shape(centres)), points, labels)
  let counts = scatter_add(zeros(len(centres)), 1, labels)[:, None]
  return where(counts > 0, sums / counts, centres)
}
