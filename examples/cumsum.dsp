# Running sums.
input x: f32[N]
output sums = cumsum(x)
