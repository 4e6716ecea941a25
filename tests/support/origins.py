"""Places to download from: a loopback server, and folders laid out like upstream's hosts."""

import io
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from ortsmith.config.schema import Config
from ortsmith.plan.plan import Plan
from ortsmith.tools.sources.identity import plan_source


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, handler=QuietHandler):
    """Yields the address of a server for `folder`, which is gone once the block ends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_zip(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def write_tar(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, text in entries.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


def release_path(mirror, version):
    return mirror / f"github.com/microsoft/onnxruntime/archive/refs/tags/v{version}.tar.gz"


def plan_without_models(cache, /, **settings):
    config = Config.model_validate(settings)
    nothing = {"models": {}, "targets": {}, "operators_key": "", "key": ""}
    return Plan(
        config=config,
        cache=cache,
        results_folder=cache.root.with_name("results"),
        source=plan_source(config),
        **nothing,
    )
