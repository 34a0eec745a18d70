# An FIR filter. The result has the signal's length and is centred on it.
input signal: f32[N]
setup kernel: f32[K]
output out = conv(signal, kernel)
