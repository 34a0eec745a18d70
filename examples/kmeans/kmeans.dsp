# k-means clustering from the given centres.
import "lloyd.dsp"
input points: f32[N, D]
input start: f32[K, D]
input rounds: i32

def improved(centres) = means(points, nearest(points, centres), centres)
output centres = iterate(improved, start, times=rounds)
output labels = nearest(points, centres)
