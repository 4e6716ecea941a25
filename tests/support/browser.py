"""Headless Chromium, on one page that is served on loopback and posts its result back."""

import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
ISOLATION = {"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp"}
SECONDS = 120


def open_page(folder, page, headers):
    """Returns what the page posted, and the paths that it asked for."""
    chromium = next(filter(None, map(shutil.which, NAMES)), None)
    assert chromium, "This test needs Chromium on PATH, such as Debian's package `chromium`."
    posted, asked = queue.Queue(), set()

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def end_headers(self):
            for header in headers.items():
                self.send_header(*header)
            super().end_headers()

        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_request(self, *_):
            asked.add(self.path)

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        address = f"http://127.0.0.1:{server.server_port}/{page}"
        command = [chromium, *FLAGS, *as_root, f"--user-data-dir={profile}", address]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as browser:
            try:
                return posted.get(timeout=SECONDS), asked
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()
