import json

import jax
from settings import FACTOR

events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
value = float(jax.jit(lambda x: x * FACTOR + 1)(2.75))
print(json.dumps({"value": value, "compiled": sum(e.endswith("cache_misses") for e in events)}))
