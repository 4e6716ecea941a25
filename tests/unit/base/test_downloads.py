import hashlib
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ortsmith.base import archives, downloads
from ortsmith.base.cache import Cache
from ortsmith.base.downloads import DigestMismatch, Download, DownloadError
from ortsmith.base.errors import OrtsmithError
from support.origins import QuietHandler, serving, write_tar, write_zip

CONTENT = b"content" * 1000
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def cache(tmp_path):
    (tmp_path / "a file").write_bytes(CONTENT)
    return Cache(root=tmp_path / "cache")


def kept(cache):
    return [path for path in cache.root.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_download_is_used_offline(tmp_path, cache):
    with serving(tmp_path) as address:
        download = Download(f"{address}/a file", DIGEST)
        download.fetch(cache)
    assert download.fetch(cache).read_bytes() == CONTENT


def test_paths_and_file_addresses_work(tmp_path, cache):
    for location in (str(tmp_path / "a file"), (tmp_path / "a file").as_uri()):
        assert Download(location).fetch(cache).read_bytes() == CONTENT


def test_a_wrong_digest_names_the_one_found_and_keeps_nothing(tmp_path, cache):
    with pytest.raises(DigestMismatch, match=DIGEST):
        Download(str(tmp_path / "a file"), "0" * 64).fetch(cache)
    assert not kept(cache)


def test_a_damaged_copy_is_fetched_again(tmp_path, cache):
    download = Download(str(tmp_path / "a file"), DIGEST)
    download.fetch(cache).write_bytes(b"damaged")
    assert download.fetch(cache).read_bytes() == CONTENT


def test_a_cut_connection_leaves_nothing_even_without_a_digest(tmp_path, cache):
    class Cutting(QuietHandler):
        def copyfile(self, source, output):
            output.write(source.read(10))

    with serving(tmp_path, Cutting) as address, pytest.raises(DownloadError, match="run again"):
        Download(f"{address}/a file").fetch(cache)
    assert not kept(cache)


def test_callers_at_the_same_time_share_one_download(tmp_path, cache):
    requests = []

    class Counting(QuietHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with serving(tmp_path, Counting) as address, ThreadPoolExecutor(4) as pool:
        list(pool.map(Download(f"{address}/a file", DIGEST).fetch, [cache] * 4))
    assert len(requests) == 1


def test_errors_show_the_status_but_no_password_or_token(tmp_path, cache):
    with serving(tmp_path) as address, pytest.raises(DownloadError, match=r"/missing: .* 404") as caught:
        Download(address.replace("//", "//me:secret@") + "/missing?token=secret").fetch(cache)
    assert "secret" not in str(caught.value)


def test_a_download_past_the_limit_is_refused(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_BYTES", 100)
    with serving(tmp_path) as address, pytest.raises(DownloadError, match="limit"):
        Download(f"{address}/a file").fetch(cache)


@pytest.mark.parametrize("write", [write_tar, write_zip])
class TestUnpack:
    def test_strips_and_selects(self, tmp_path, write):
        archive = write(tmp_path / "archive", {"top/src/a.cc": "a", "top/test/b": "b"})
        archives.unpack(archive, tmp_path / "out", "it", strip=1, keep=lambda name: name.startswith("src"))
        assert [path.name for path in (tmp_path / "out").rglob("*")] == ["src", "a.cc"]
        assert (tmp_path / "out/src/a.cc").read_text() == "a"

    @pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{folder}/outside"])
    def test_cannot_write_outside(self, tmp_path, write, name):
        archive = write(tmp_path / "archive", {name.format(folder=tmp_path): "x"})
        with pytest.raises(OrtsmithError, match="points outside"):
            archives.unpack(archive, tmp_path / "out", "it")
        assert not (tmp_path / "outside").exists()

    def test_refuses_a_cut_archive(self, tmp_path, write):
        archive = write(tmp_path / "archive", {f"file{n}": str(n**50) for n in range(200)})
        for size in (archive.stat().st_size // 2, 20, 0):
            archive.write_bytes(archive.read_bytes()[:size])
            with pytest.raises(OrtsmithError, match="Cannot unpack it"):
                archives.unpack(archive, tmp_path / "out", "it")

    def test_refuses_an_archive_past_the_limit(self, tmp_path, write, monkeypatch):
        monkeypatch.setattr(archives, "MAX_BYTES", 3)
        with pytest.raises(OrtsmithError, match="more than"):
            archives.unpack(write(tmp_path / "archive", {"a": "12", "b": "34"}), tmp_path / "out", "it")


def test_a_link_cannot_lead_outside(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, ".."
    with tarfile.open(tmp_path / "archive", "w") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("link/outside"))
    with pytest.raises(OrtsmithError, match="outside"):
        archives.unpack(tmp_path / "archive", tmp_path / "out", "it")
    assert not (tmp_path / "outside").exists()


def test_programs_in_a_zip_stay_executable(tmp_path):
    program = zipfile.ZipInfo("program")
    program.external_attr = 0o100755 << 16
    archives.unpack(write_zip(tmp_path / "archive", {program: "x"}), tmp_path, "it")
    assert (tmp_path / "program").stat().st_mode & 0o100
