# One recursive filter on each of C channels.
input signals: f32[C, N]
setup sections: f32[S, 6]
output filtered = sosfilt(signals, sections)
