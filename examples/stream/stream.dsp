# One block of a stream of sound, through a low-pass, notches and a peak limiter. What each stage
# remembers comes in with the block and goes out for the next; zeros start a stream.
param ceiling = 0.5
param release = 2400      # samples in which the limiter's envelope falls to 1/e
setup taps: f32[K]
setup sections: f32[S, 6]
input block: f32[C, N]
input history: f32[C, K - 1]
input delays: f32[S, C, 2]
input level: f32[C, 1]

let samples = concat(history, block, axis=1)
let clean, state = sosfilt(conv(samples, taps, mode=valid), sections, state=delays)

# Joins two stretches, each given by its length and by the envelope that it leaves behind.
def follow(n1, peak1, n2, peak2) = (n1 + n2, maximum(peak1 * exp(-n2 / release), peak2))
let envelope = scan(follow, (1.0, concat(level, abs(clean), axis=1)))[1][:, 1:]

output sound = clean * (ceiling / maximum(envelope, ceiling))
output next_history, next_delays, next_level = samples[:, N:], state, envelope[:, -1:]
