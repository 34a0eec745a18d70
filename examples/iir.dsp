# A recursive filter of S second-order sections, such as scipy.signal.butter(output="sos") designs.
input signal: f32[N]
setup sections: f32[S, 6]
output filtered = sosfilt(signal, sections)
