import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data and tools that MCMOT_DATA names."""
    if not os.environ.get("MCMOT_DATA"):
        pytest.skip("needs the reference data: set MCMOT_DATA to the folder that holds data/ and tools/")
    return Path(os.environ["MCMOT_DATA"]).absolute()
