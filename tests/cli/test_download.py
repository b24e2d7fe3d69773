"""`alsonet download msvd`, against a server on this machine."""

import io
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from typer.testing import CliRunner

from alsonet.cli import app
from alsonet.data.msvd_download import MIRROR_VARIABLE
from alsonet.pipeline.params import Params
from scripts.run import choose_datasets

ROOT = Path(__file__).parents[2]
CAPTIONS, ARCHIVE = "/AllVideoDescriptions.txt", "/YouTubeClips.tar"
VIDEOS = {"YouTubeClips/-4wsuPCjDBc_5_15.avi": b"first", "YouTubeClips/f9_bP219ehQ_63_70.avi": b"2"}


def tar_of(files, links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        for name in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, "../elsewhere"
            archive.addfile(member)
    return content.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The server's files, by path. `missing bytes` makes it promise more than it sends."""
    files = {CAPTIONS: b"# MSVD\n\n-4wsuPCjDBc_5_15 a cat\n", ARCHIVE: tar_of(VIDEOS)}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if files.get("busy") and files["busy"].pop():
                return self.send_error(503)
            content = files.get(self.path)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if "resumes" in files else 0
            self.send_response(404 if content is None else 206 if start else 200)
            content = (content or b"")[start:]
            self.send_header("Content-Length", len(content) + files.get("missing bytes", 0))
            self.end_headers()
            files["sent"] = len(content)
            self.wfile.write(content[: files.get("cut after")])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("alsonet.common.downloads.PAUSES", ())
        monkeypatch.chdir(tmp_path)
        yield files
        server.shutdown()


def download():
    return CliRunner().invoke(app, ["download", "msvd"])


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if not p.is_dir()}


def test_a_busy_server_and_a_broken_download_are_tried_again(served, tmp_path, monkeypatch):
    monkeypatch.setattr("alsonet.common.downloads.PAUSES", (0, 0))
    served[ARCHIVE] = tar_of(dict.fromkeys(VIDEOS, bytes(2**16)))
    served |= {"busy": [True, True], "resumes": True, "cut after": 2**17}
    assert download().exit_code == 0 and len(list(tmp_path.glob("data/msvd/videos/*"))) == 2


def test_only_plain_videos_are_unpacked_and_all_into_the_folder(served, tmp_path):
    others = {"../../up.avi": b"up", f"{tmp_path}/root.avi": b"root", "run.sh": b""}
    served[ARCHIVE] = tar_of(VIDEOS | others, links=["link.avi"])
    assert download().exit_code == 0
    assert files_in(tmp_path) == {
        f"data/msvd{CAPTIONS}": served[CAPTIONS],
        "data/msvd/videos/-4wsuPCjDBc_5_15.avi": b"first",
        "data/msvd/videos/f9_bP219ehQ_63_70.avi": b"2",
        "data/msvd/videos/up.avi": b"up",
        "data/msvd/videos/root.avi": b"root",
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        *(({ARCHIVE: tar_of(VIDEOS)[:size]}, "damaged or cut short") for size in (514, 1024, 1100)),
        ({ARCHIVE: b"<html>Moved</html>"}, "damaged or cut short"),
        ({ARCHIVE: tar_of({"a/x.avi": b"", "b/x.avi": b""})}, "x.avi twice"),
        ({ARCHIVE: None}, "404"),
        ({CAPTIONS: b"<html> Moved </html>"}, f"{CAPTIONS}: line 1"),
        ({"missing bytes": 9}, "the download was cut short"),
    ],
)
def test_a_failed_download_gives_one_line_and_leaves_nothing(served, tmp_path, changes, cause):
    served.update(changes)
    result = download()
    assert result.exit_code == 1
    assert result.stderr.splitlines()[-1].startswith("error: http://127.0.0.1")
    assert cause in result.stderr.splitlines()[-1]
    assert list((tmp_path / "data").iterdir()) == []


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_goes_on_where_it_stopped(served, tmp_path, resumes):
    video = bytes(range(256)) * 2000
    served |= {ARCHIVE: tar_of({"a.avi": video}), "cut after": 300_000}
    served |= {"resumes": True} if resumes else {}
    assert "cut short" in download().stderr
    del served["cut after"]
    assert download().exit_code == 0
    assert (served["sent"] < 300_000) == resumes
    assert list(files_in(tmp_path).values()).count(video) == 1 == len(list(tmp_path.glob("data/*")))


def test_make_downloads_only_when_the_folder_is_absent(served, tmp_path):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    assert choose_datasets(Params.read(), ["msvd"], "all") == (["msvd"], [])
    before = files_in(tmp_path / "data")
    assert len(before) == 3
    served.clear()
    choose_datasets(Params.read(), ["msvd"], "all")
    assert "data/msvd: exists already" in download().stderr
    assert files_in(tmp_path / "data") == before


def test_the_captions_come_without_the_videos(served, tmp_path):
    del served[ARCHIVE]
    assert CliRunner().invoke(app, ["download", "msvd", "--captions-only"]).exit_code == 0
    assert files_in(tmp_path) == {f"data/msvd{CAPTIONS}": served[CAPTIONS]}
