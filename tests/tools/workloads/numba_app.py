"""The function's own file does not change when the factor does."""

import json
import sys

import numba
import settings


@numba.njit(cache=True)
def line(x):
    return x * settings.FACTOR + 1


# Whichever type comes first has the first data file.
for argument in sys.argv[1:]:
    line(json.loads(argument))
value = line(2.75)
print(json.dumps({"value": value, "compiled": sum(line.stats.cache_misses.values())}))
