import pytest

from ortsmith.models.cases import reference, rollouts, runs, scenarios
from ortsmith.models.ort import conversion
from ortsmith.models.proof import prove


@pytest.fixture(autouse=True)
def portable_files(request, monkeypatch):
    """These tests compile nothing, so they run converted models on the stock wheel, which lacks our kernels."""
    if not request.node.get_closest_marker("own_kernels"):
        monkeypatch.setattr(prove, "write_fused", lambda *_: False)


@pytest.fixture
def unforked(request, monkeypatch):
    """Copying the test's process, a dozen times over, takes most of a small conversion.

    The mark `forks` keeps that, for a model that crashes, never ends, or must start each case with the same noise.
    """

    def in_this_process(work, *_limits):
        try:
            return work()
        except Exception as error:
            raise RuntimeError(str(error) or type(error).__name__) from None

    if not request.node.get_closest_marker("forks"):
        for module in (conversion, reference, rollouts, runs, scenarios):
            monkeypatch.setattr(module, "isolated", in_this_process)
