import pytest


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, autogpu):
    """Each application runs on both, with a database and a cache of its own."""
    return request.param
