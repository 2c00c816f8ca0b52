import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _one_blas_thread():
    """The reference fits are small, and a busy machine stalls BLAS's threads."""
    with threadpool_limits(1, "blas"):
        yield
