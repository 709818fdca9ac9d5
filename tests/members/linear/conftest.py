import numpy as np
import pytest
from linear_reference import made_up_rows, validated


@pytest.fixture(scope="session")
def rows():
    return made_up_rows(240, 3, apart=True)


@pytest.fixture(scope="session")
def family(rows):
    return validated(rows.take(np.arange(160))).family
