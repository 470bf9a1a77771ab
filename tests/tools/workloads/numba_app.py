"""The function's own file does not change when the factor does."""

import json
import sys

import numba
import settings


@numba.vectorize
def scale(x):
    return x * settings.FACTOR


@numba.njit(cache=True, fastmath="--fast" in sys.argv)
def line(x):
    return scale(x) + 1


# Whichever type comes first has the first data file.
if "--integer-first" in sys.argv:
    line(2)
value = line(2.75)
print(json.dumps({"value": value, "compiled": sum(line.stats.cache_misses.values())}))
