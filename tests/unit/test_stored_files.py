"""Files that an earlier release wrote, or that were written for it, open whole."""

import json
from pathlib import Path

import pytest

from ortsmith.bench.history import Entry
from ortsmith.config.load import load_config
from ortsmith.manifest import Manifest
from ortsmith.verify.options import SessionOptions

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(("name", "kind"), [("history-0.1.0.json", Entry), ("manifest-0.1.0.json", Manifest)])
def test_no_field_is_lost(name, kind):
    record = kind.read(STORED / name)
    assert record.model_dump(mode="json", exclude_unset=True) == json.loads((STORED / name).read_bytes())


def test_old_timings_stay_the_baseline_of_the_same_options():
    (model, *_) = Entry.read(STORED / "history-0.1.0.json").benchmarks.models.values()
    assert model.trials[0].options == SessionOptions()


def test_the_config_means_the_same():
    config = load_config([STORED / "config-0.1.0.yaml"]).config
    assert (list(config.models), config.convert.style) == (["langid", "magika", "vad"], "Fixed")
    assert (config.build.formats, config.build.providers) == (("shared",), ())
