# Changes a signal's rate by up / down through a low-pass filter: by default, from 44.1 to 48 kHz.
param up = 160
param down = 147
input signal: f32[N]
setup taps: f32[K]
output resampled = upfirdn(signal, taps, up, down)
