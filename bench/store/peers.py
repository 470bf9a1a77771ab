"""Times a Python cache, in its own environment. Prints the mean seconds of one call.

usage: peers.py triton|jax|diskcache hit SIZE
       peers.py jax|diskcache put ENTRIES
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter, time_ns

from report import seconds_of

Get = Callable[[str], bytes]
Put = Callable[[str, bytes], object]


def open_triton(folder: str, limit: int) -> tuple[Get, Put]:
    os.environ["TRITON_CACHE_DIR"] = folder
    from triton.runtime.cache import FileCacheManager

    # One manager for all keys spares Triton the folder that it makes for each kernel.
    cache = FileCacheManager("kernels")

    def get(key: str) -> bytes:
        with open(cache.get_file(key), "rb") as file:
            return file.read()

    return get, lambda key, content: cache.put(content, key)


def open_jax(folder: str, limit: int) -> tuple[Get, Put]:
    from jax._src.lru_cache import LRUCache

    cache = LRUCache(folder, max_size=limit)
    return cache.get, cache.put


def open_diskcache(folder: str, limit: int) -> tuple[Get, Put]:
    from diskcache import Cache

    cache = Cache(folder, size_limit=limit, eviction_policy="least-recently-used")
    return cache.get, cache.set


def fill(peer: str, folder: str, put: Put, keys: list[str], content: bytes) -> None:
    for key in keys:
        if peer == "jax":
            # Its put lists the whole folder, so that filling it that way takes many minutes.
            Path(folder, f"{key}-cache").write_bytes(content)
            Path(folder, f"{key}-atime").write_bytes(time_ns().to_bytes(8, "little"))
        else:
            put(key, content)
    os.sync()


def time_hits(peer: str, folder: str, size: int) -> float:
    get, put = PEERS[peer](folder, 5 << 30)
    keys = [f"{number:064x}" for number in range(1000)]
    fill(peer, folder, put, keys, os.urandom(size))

    def sweep() -> None:
        for key in keys:
            assert len(get(key)) == size

    return seconds_of(sweep, repeats=5) / len(keys)


def time_puts(peer: str, folder: str, entries: int) -> float:
    """Replaces every entry once, or as many as three seconds allow."""
    content = os.urandom(1024)
    _, put = PEERS[peer](folder, entries * len(content))
    fill(peer, folder, put, [f"{number:064x}" for number in range(entries)], content)
    start, count = perf_counter(), 0
    while count < entries and perf_counter() - start < 3:
        put(f"{entries + count:064x}", content)
        count += 1
    return (perf_counter() - start) / count


PEERS = {"triton": open_triton, "jax": open_jax, "diskcache": open_diskcache}

if __name__ == "__main__":
    name, work, amount = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        print((time_hits if work == "hit" else time_puts)(name, scratch, int(amount)))
