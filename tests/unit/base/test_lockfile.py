"""`ortsmith.lock`, after an edit by hand."""

import pytest

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.lockfile import LockFile


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"sha256": {},\n}', "trailing comma at line 3"),
        ('{"sha256": {"vad": "12ab"}}', "sha256: vad: "),
        ('{"sha265": {}}', "sha265"),
    ],
)
def test_a_mistake_is_located(tmp_path, text, cause):
    (tmp_path / "ortsmith.lock").write_text(text)
    with pytest.raises(OrtsmithError, match=cause):
        LockFile(tmp_path / "ortsmith.lock", Cache(root=tmp_path)).digest("vad")
