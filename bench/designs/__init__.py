"""Arrays for which noise will not do. autogpu and the libraries get the same values.

A job names a design as in "filters.hann": a function of the job, in a module of this package.
"""

import pkgutil
import sys

import numpy as np

from command import ROOT, Array
from jobs import Job

sys.path.append(str(ROOT))  # the applications' data is made by their own code


def design(job: Job, name: str) -> Array:
    """The job's input or setup of that name. Floats have single precision."""
    array = np.asarray(pkgutil.resolve_name(f"{__name__}.{job.designs[name]}")(job))
    single = {"f": np.float32, "c": np.complex64}.get(array.dtype.kind, array.dtype)
    return array.astype(single, copy=False)
