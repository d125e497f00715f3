import os
import tempfile

import numpy as np
import pytest
from hypothesis import settings

# Keep napari's settings and caches out of the user's home.
_scratch = tempfile.TemporaryDirectory()
os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = _scratch.name

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_autosaves(tmp_path_factory, monkeypatch, request):
    monkeypatch.setenv("SUPPLE_AUTOSAVE", str(tmp_path_factory.getbasetemp() / f"autosave-{id(request.node)}"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)
