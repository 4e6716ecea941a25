import pytest

from ortsmith.base.cache import Cache
from ortsmith.config.schema import Config
from ortsmith.tools.environments.converter import ensure_converter
from support.workspaces import Workspace


@pytest.fixture(scope="session")
def converter():
    """In the user's cache, which every workspace links to, so that it is installed once for all sessions."""
    return ensure_converter(Cache.of_user(), Config().onnxruntime)


@pytest.fixture
def workspace(tmp_path, converter):
    return Workspace(tmp_path)
