import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.pipeline.stages import verify
from support.shipments import make_shipment


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_config([tmp_path / "config.yaml"]).config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("devices: {pi: pi.local}", "devices.pi: say how to reach it: `{ssh: pi.local}`"),
        ("devices: {pi: {folder: /opt}}", "give either `ssh` or `adb`"),
        ("devices: {pi: {ssh: a, adb: b}}", "give either `ssh` or `adb`"),
        ("devices: {pi: {shh: a}}", "Did you mean `ssh`?"),
        ("devices: {pi: {ssh: -v}}", "options go in ~/.ssh/config"),
        ("devices: {pi: {ssh: pi -p 22}}", "options go in ~/.ssh/config"),
        ('devices: {pi: {ssh: pi, folder: "a\\nb"}}', "one line of text"),
        ("benchmark: {threads: 0}", "benchmark.threads"),
        ("benchmark: {threads: []}", "benchmark.threads"),
        ("benchmark: {execution_mode: paralel}", "Did you mean `parallel`?"),
        ("benchmark: {max_slowdown: 10}", "benchmark.max_slowdown"),
        (f"benchmark: {{threads: {list(range(1, 300))}}}", "299 combinations"),
    ],
)
def test_mistakes_are_refused(tmp_path, text, message):
    with pytest.raises(OrtsmithError, match=r"config\.yaml:1") as error:
        load(tmp_path, text)
    assert message in str(error.value)


def test_values_stay_as_typed(tmp_path):
    config = load(tmp_path, "devices: {a: {adb: 0123}}\napp_version: 1.20\nbenchmark: {threads: 2, cpu_arena: false}")
    assert (config.devices["a"].adb, config.app_version) == ("0123", "1.20")
    assert (config.benchmark.threads, config.benchmark.cpu_arena) == ((2,), (False,))


@pytest.mark.parametrize("tool", ["ssh", "adb"])
def test_a_missing_client_is_named(tmp_path, monkeypatch, tool):
    monkeypatch.setenv("PATH", str(tmp_path))
    shipment = make_shipment(tmp_path).configured(devices={"board": {tool: "board"}})
    with pytest.raises(OrtsmithError, match=f"cannot run {tool}: .* PATH"):
        verify.verify(shipment.job("verify"))
    assert shipment.manifest.verification.status == "not run"
