"""Files that an earlier release wrote, or that were written for it, open whole."""

import json
from pathlib import Path

import pytest

from ortsmith.config.load import load_config
from ortsmith.evaluation.bench.history import Entry
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.plan.manifest import Manifest

STORED = Path(__file__).with_name("stored")
KINDS = {"history": Entry, "manifest": Manifest}


@pytest.mark.parametrize(
    ("name", "kind"),
    [(f"{name}-{release}.json", kind) for release in ("0.1.0", "0.2.0") for name, kind in KINDS.items()],
)
def test_no_field_is_lost(name, kind):
    record = kind.read(STORED / name)
    assert record.model_dump(mode="json", exclude_unset=True) == json.loads(
        (STORED / name).read_text().replace('"shortcuts"', '"edits"')
    )


def test_old_timings_stay_the_baseline_of_the_same_options():
    (model, *_) = Entry.read(STORED / "history-0.1.0.json").benchmarks.models.values()
    assert model.trials[0].options == SessionOptions()


def test_the_config_means_the_same():
    config = load_config([STORED / "config-0.1.0.yaml"]).config
    assert (list(config.models), config.convert.style) == (["langid", "magika", "vad"], "Fixed")
    assert (config.build.formats, config.build.providers) == (("shared",), ())
