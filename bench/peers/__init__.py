"""Times what a careful user would run today. Needs an NVIDIA GPU with CuPy, PyTorch, JAX and NPP.

Data is float32, random and already on the GPU. TF32 is off. Plans, JIT, the kernel's spectrum, the
choice of FFT size and NPP's border padding are outside the timing.
"""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # several processes compile at once
