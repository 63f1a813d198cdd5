"""Keeps a measurement from gaining by what an earlier one compiled."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def cold_cache() -> Iterator[dict[str, str]]:
    """An environment in which errflow's cache is empty. It is still filled, as by default."""
    with tempfile.TemporaryDirectory(prefix="errflow-cold-") as folder:
        yield os.environ | {"XDG_CACHE_HOME": folder}
