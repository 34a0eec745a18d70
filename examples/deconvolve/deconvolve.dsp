# Richardson-Lucy deconvolution of a volume.
param rounds = 20
input observed: f32[D, H, W]
setup psf: f32[KD, KH, KW]

def refine(estimate) {
  let centre = shape(psf) // 2
  let blurred = conv(estimate, psf, border=symmetric, anchor=centre)
  return estimate * corr(observed / maximum(blurred, 1e-12), psf, border=symmetric, anchor=centre)
}
output restored = iterate(refine, observed, times=rounds)
