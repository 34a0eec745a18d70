# The power spectrum of each windowed frame: f32[frames, K // 2 + 1].
param hop = 512
input signal: f32[N]
setup window: f32[K]

let spectra = rfft(frames(signal, K, hop) * window)
output power = real(spectra)^2 + imag(spectra)^2
