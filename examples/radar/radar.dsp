# A matched filter, and a cell-averaging detector with a constant rate of false alarms (CFAR).
param guard = 2           # cells on each side that a target's own echo may reach
param training = 16       # cells beyond those, from which the background is estimated
param false_alarms = 1e-6 # the chance that a cell of pure background is reported
param most = 1024         # detections that are listed
input echoes: c64[P, N]   # pulses by range cells
setup chirp: c64[K]

let compressed = corr(echoes, chirp, anchor=0)
output power = real(compressed)^2 + imag(compressed)^2

let reach = guard + training
let sums = window_sum(pad(power, reach, reach, border=symmetric, axes=1), [training], mode=valid)
let threshold = (false_alarms^(-1 / (2 * training)) - 1) * (sums[:, :N] + sums[:, -N:])

let cell = reshape(arange(P * N), [P, N])
let found, total = compact((cell // N, cell % N, power), power > threshold, most)
output pulses, ranges, powers, count = found[0], found[1], found[2], total
