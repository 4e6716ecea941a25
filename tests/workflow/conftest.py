import pytest

from support.workspaces import Workspace, lasting_cache


@pytest.fixture(scope="session")
def shared_downloads():
    return lasting_cache()


@pytest.fixture
def workspace(tmp_path, shared_downloads):
    return Workspace(tmp_path, shared_downloads)
