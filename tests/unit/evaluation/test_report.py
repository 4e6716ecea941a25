import csv
import io
import subprocess
import sys

import pytest
from rich.console import Console

from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.report.recommended import SessionSettings
from ortsmith.evaluation.report.sizes import bytes_by_model, bytes_by_operator, format_size
from ortsmith.evaluation.report.summary import Summary
from ortsmith.evaluation.report.table import print_summary
from ortsmith.pipeline.stages.benchmark import benchmark
from ortsmith.pipeline.stages.report import report
from ortsmith.pipeline.stages.verify import verify
from ortsmith.plan.operators.required import Operator
from ortsmith.plan.runtime import Sizes
from ortsmith.plan.scenarios import Decoding, Scenarios
from support.sensors import mock_sensors
from support.shipments import make_shipment

OLD_ADD, NEW_ADD, MUL, GELU = "ai.onnx;7-12;Add", "ai.onnx;14-;Add", "ai.onnx;14-;Mul", "com.microsoft;1-;Gelu"
GROUPS = {(OLD_ADD,): 1, (NEW_ADD,): 2, (OLD_ADD, NEW_ADD): 4, (NEW_ADD, MUL): 8, (GELU,): 16, (): 32}
SIZES = Sizes(stripped=100, compressed=50, kernel_groups=tuple(GROUPS.items()))


@pytest.fixture(autouse=True)
def sensors(monkeypatch):
    return mock_sensors(monkeypatch)


def reported(shipment):
    for stage in (verify, benchmark, report):
        stage(shipment.job(stage.__name__))
    return Summary.read(shipment.results.summary).targets[shipment.target]


def test_an_operator_adds_what_only_its_kernels_need():
    assert list(bytes_by_operator(SIZES).items()) == [("com.microsoft.Gelu", 16), ("Add", 7), ("Mul", 0)]


def test_a_model_adds_what_only_it_needs():
    gelu = Operator("com.microsoft", 1, "Gelu")
    uses = {
        "old": [Operator("ai.onnx", 12, "Add"), gelu],
        "new": [Operator("ai.onnx", 21, "Add"), Operator("ai.onnx", 14, "Mul")],
        "gelu": [gelu],
    }
    assert bytes_by_model(SIZES, uses) == {"new": 10, "old": 1, "gelu": 0}


def test_attribution_is_light_to_import():
    code = "import sys, ortsmith.evaluation.report.sizes; print({'numpy', 'jinja2', 'rich', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(("size", "text"), [(999, "999 B"), (777_872, "777.9 kB"), (999_999, "1.00 MB")])
def test_sizes_are_decimal(size, text):
    assert format_size(size) == text


def test_the_summary_joins_sizes_verdicts_and_latency(tmp_path, capsys):
    target = reported(make_shipment(tmp_path, ["a", "b"]))
    assert (target.status, target.stripped_bytes, list(target.components)) == (
        "passed",
        800_000,
        ["framework", "kernels"],
    )
    assert [model.adds_bytes for model in target.models.values()] == [500, 0]
    assert (target.operators["Add"].adds_bytes, target.operators["Add"].models) == (3000, ("m0", "m1"))
    assert target.models["m1"].benchmark.latency.p95_ms == 29
    (row,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith(" a ")]
    assert " ".join(row.split()) == "a passed 81 B 500 B 15 ms 29 ms 7 ms 9.00 MB"


def test_the_stock_runtime_stands_beside_each_model(tmp_path, capsys):
    shipment = make_shipment(tmp_path)
    shipment.set_runs([30] * 30, "stock")
    shipment.install_stock()
    target = reported(shipment)
    assert (target.stock_library_bytes, target.models["m0"].timings[0].stock.measurement.latency.p50_ms) == (16, 30)
    table = " ".join(capsys.readouterr().out.split())
    assert "9.00 MB stock 2.00\N{MULTIPLICATION SIGN} slower 1.2 kB 30 ms 30 ms 7 ms 9.00 MB" in table
    for text in (table, shipment.results.report.read_text(), shipment.results.markdown.read_text()):
        assert "2.00\N{MULTIPLICATION SIGN} slower" in text
        assert "x int64[1, 3] (guessed)" in text


@pytest.mark.parametrize("compares", [True, False])
def test_what_the_stock_runtime_cannot_run_fails_nothing(tmp_path, capsys, compares):
    shipment = make_shipment(tmp_path).configured(benchmark={"compare_with_stock": compares})
    shipment.install_stock()  # with no times to report
    target = reported(shipment)
    assert (target.benchmark_problems, bool(target.models["m0"].benchmark)) == ((), True)
    assert ("a: no stock figures: the runner exited" in capsys.readouterr().out) == compares


def test_each_scenario_has_its_rows_baseline_and_generation(tmp_path, capsys):
    shipment = make_shipment(tmp_path).configured(benchmark={"threads": 1})
    conversion = shipment.results.conversion(shipment.plan.models["m0"])
    (plain,) = Scenarios.of(conversion)
    decoding = Decoding(context=7, is_guessed=False, carried={"past": "present"}, steps=(plain.file,) * 3)
    changes = ({"name": "short"}, {"name": "<chat>", "decoding": decoding})
    Scenarios(scenarios=[plain.model_copy(update=each) for each in changes]).write(conversion.scenarios)
    shipment.set_runs([50, 40, 90, 1, 2, 9, 3, 3, 9], "steps")
    shipment.install_runner(f'case "$*" in *"--carry present past"*) cp {tmp_path}/steps record; exit;; esac')
    reported(shipment)
    table = capsys.readouterr().out
    assert "a (<chat>): a prompt of 7, then 2 tokens: the first in 50 ms, 400.0 tokens/s, 9.00 MB." in table
    assert [(row["scenario"], row["generation_tokens_per_second"]) for row in spreadsheet(shipment)] == [
        ("short", ""),
        ("<chat>", "400.0"),
    ]
    page = shipment.results.report.read_text()
    assert ("400.0" in page, "<chat>" in page) == (True, False)
    reported(shipment)
    assert [row["baseline_p50_ms"] for row in spreadsheet(shipment)] == ["15.0", "15.0"]


@pytest.mark.parametrize(("is_terminal", "has_p95"), [(True, False), (False, True)])
def test_a_narrow_terminal_loses_a_column_before_a_name_is_folded(tmp_path, is_terminal, has_p95):
    shipment = make_shipment(tmp_path, ["a-name-that-is-rather-long-too"]).configured(benchmark={"threads": 1})
    reported(shipment)
    console = Console(file=io.StringIO(), width=80, force_terminal=is_terminal, color_system=None)
    print_summary(Summary.read(shipment.results.summary), console)
    table = console.file.getvalue()
    assert ("p95" in table, "9.00 MB" in table) == (has_p95, True)
    assert " a-name-that-is-rather-long-too  passed" in table


def test_an_unknown_breakdown_is_not_zero(tmp_path):
    target = reported(make_shipment(tmp_path, sizes=Sizes(stripped=9, compressed=5)))
    assert (target.models["m0"].adds_bytes, target.operators["Add"].adds_bytes) == (None, None)


def test_names_stay_text(tmp_path, capsys):
    shipment = make_shipment(tmp_path, ["<b>&", "[/red]:smile:"], left_out={"Pad_Fusion": "it is wrong"})
    reported(shipment)
    page, table = shipment.results.report.read_text(), capsys.readouterr().out
    assert "&lt;b&gt;&amp;" in page
    assert "<b>" not in page
    assert "[/red]:smile:: Pad_Fusion was left out: it is wrong" in table


def spreadsheet(shipment):
    with shipment.results.spreadsheet.open(newline="") as file:
        return list(csv.DictReader(file))


def test_names_become_neither_formulas_nor_markup(tmp_path):
    names = ["=1+1", " @sum(A1)", "-x", 'a,"b"\n+c', "`a|<b>`"]
    shipment = make_shipment(tmp_path, names).configured(benchmark={"threads": 1})
    reported(shipment)
    rows = spreadsheet(shipment)
    assert [row["model"] for row in rows] == ["'=1+1", "' @sum(A1)", "'-x", *names[3:]]
    assert (rows[0]["p50_ms"], rows[0]["first_run_ms"], rows[0]["threads"]) == ("15.0", "40.0", "1")
    markdown = shipment.results.markdown.read_text()
    assert '| `a,"b" +c` | passed |' in markdown
    assert r"| `` `a\|<b>` `` | passed |" in markdown


@pytest.mark.parametrize(("medians", "threads"), [((10, 6, 3), 4), ((10, 5.2, 5), 2), ((10, 9.5, 20), 1)])
def test_more_threads_are_recommended_only_where_they_pay(tmp_path, medians, threads):
    shipment = make_shipment(tmp_path)
    for count, median in zip((1, 2, 4), medians, strict=True):
        shipment.set_runs([median] * 30, f"record{count}")
    shipment.install_runner(f'trap "cp {tmp_path}/record$4 record" EXIT')
    reported(shipment)
    (device,) = SessionSettings.read(shipment.results.session_settings).targets[shipment.target].devices
    assert (device.hardware.cores, device.models["m0"].threads) == (4, threads)
    assert shipment.results.report.read_text().count("<circle") == 90


def test_a_crash_shows_in_every_report_and_is_never_recommended(tmp_path, capsys):
    shipment = make_shipment(tmp_path)
    shipment.install_runner('[ "$6" = 30 ] && kill -ABRT $$')
    results = shipment.results
    assert reported(shipment).models["m0"].benchmark is None
    texts = [path.read_text() for path in (results.report, results.markdown, results.summary, results.spreadsheet)]
    assert all("crashed (Aborted)" in text for text in (*texts, capsys.readouterr().out))
    assert SessionSettings.read(results.session_settings).targets[shipment.target].devices[0].models == {}


def test_an_unverified_target_is_never_shown_as_passed(tmp_path, capsys):
    shipment = make_shipment(tmp_path, target=TARGETS["android-x86"])
    target = reported(shipment)
    assert (target.status, target.models["m0"].status, target.models["m0"].benchmark) == ("unverified",) * 2 + (None,)
    for text in (capsys.readouterr().out, shipment.results.report.read_text().partition("<body>")[2]):
        assert "nothing here runs it" in text
        assert "passed" not in text
