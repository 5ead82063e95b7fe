import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests share the cores, where torch's and BLAS's idle threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real data and awkward inputs, which live beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def private_key():
    from fedloom_core.crypto.paillier import PrivateKey

    return PrivateKey.generate()
