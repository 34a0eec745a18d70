# Scores candidate rates for a Markov scheme of an ion channel against a voltage-clamp recording.
param dt = 0.02                    # ms between samples
param reversal = 55.0              # mV
setup moves: f32[R, S, S]          # how many times rate r leads from state i to state j
setup conducts: f32[S]
setup volts: f32[K]                # each is held for T samples
input candidates: f32[C, 2, R]     # a rate is exp(offset + slope * volts) per ms
input trace: f32[K, T]

# Sets the diagonal so that each row sums to 0: what enters one state has left another.
def balanced(flows) {
  let others = flows * (1 - eye(S))
  return others - eye(S) * sum(others, axes=-1, keepdims=true)
}

let rates = exp(candidates[:, 0] + candidates[:, 1] * volts[:, None, None])
let generators = reshape(rates @ reshape(balanced(moves) * dt, [R, S * S]), [K, C, S, S])

def hold(occupancy, misfit, transitions, voltage, samples) {
  let change = balanced(transitions)       # as increments, whose rounding does not drift
  def tick(p, total, sample) {
    let next = p + p @ change
    return next, total + ((voltage - reversal) * (next @ conducts)[:, 0] - sample)^2
  }
  return iterate(tick, (occupancy, misfit), over=samples)
}

let closed = zeros([C, 1, S]) + (arange(S) == 0)
let last, misfit = iterate(hold, (closed, 0), over=(expm(generators), volts, trace))
output rms = sqrt(misfit / (K * T))
