import pytest

from ortsmith.models.proof import prove


@pytest.fixture(autouse=True)
def portable_files(request, monkeypatch):
    """These tests compile nothing, so they run converted models on the stock wheel, which lacks our kernels."""
    if not request.node.get_closest_marker("own_kernels"):
        monkeypatch.setattr(prove, "write_fused", lambda *_: False)
