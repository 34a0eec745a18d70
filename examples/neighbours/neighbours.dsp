# The k nearest points to each query, the nearest first, with their squared distances.
param k = 32
input points: f32[N, D]
input queries: f32[Q, D]

let apart = sum((queries[:, None] - points[None])^2, axes=-1)
let closeness, nearest = topk(-apart, k)
output distances, indices = -closeness, nearest
