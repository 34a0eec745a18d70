# One round of k-means.
import "lloyd.dsp"
input points: f32[N, D]
input start: f32[K, D]

output labels = nearest(points, start)
output centres = means(points, labels, start)
