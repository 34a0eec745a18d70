# FLCC_CONV and FLCC_CORR. The library declares `images` and `templates` ahead of this text.
param flipped = true
param axes = [-2, -1]
param mode = None
param border = None
param anchor = None
param output_type = None

let product = conv if flipped else corr
let kernels = templates * f64(1) if output_type == f64 or output_type == c128 else templates
let sums = product(images, kernels, mode=mode, border=border, anchor=anchor, axes=axes)
output results = sums if output_type == None else output_type(sums)
