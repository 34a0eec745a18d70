# Scores a template against every stretch of a signal, by Pearson's coefficient.
input signal: f32[N]
setup template: f32[K]
output scores = lcc(signal, template)
