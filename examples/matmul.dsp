# The product of two matrices.
input a: f32[M, K]
input b: f32[K, N]
output out = a @ b
