"""A failed download names its true cause. The servers are local."""

import shutil
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
import transformers
from huggingface_hub import HfApi, close_session

from alsonet.captioning.loaded_model import find_model
from alsonet.common.errors import InputError
from alsonet.data.msvd_download import download_msvd
from alsonet.features.backbones.loading import revision_of
from alsonet.features.backbones.pretrained import disk_first, loading


class Gate(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Starts one at which every model is gated; or one whose certificate nobody has signed."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Gate)
    serving = threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)

    def start(scheme):
        if scheme == "https":
            if not shutil.which("openssl"):
                pytest.skip("needs openssl")
            command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -keyout key -out cert"
            subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
            server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        url = f"{scheme}://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.utils._http.time", Mock(wraps=time, sleep=Mock()))
        # It would keep this address, and ask there in later tests, with no time limit.
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)
        serving.start()
        return url

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with server:  # a port that stayed open would take requests, and never answer
        yield start
        if serving.is_alive():
            server.shutdown()


def load(name):
    with loading(name, "image"):
        transformers.AutoConfig.from_pretrained(name)


@pytest.mark.parametrize("fetch", [find_model, revision_of, load])
@pytest.mark.parametrize(
    ("scheme", "cause"), [("http", "is gated.*hf auth login"), ("https", "TLS.*SSL_CERT_FILE")]
)
def test_a_model(hub, fetch, scheme, cause):
    hub(scheme)
    with pytest.raises(InputError, match=f"^someone/model: .*{cause}"):
        fetch("someone/model")


@pytest.mark.parametrize(
    "fetch", [find_model, lambda name: disk_first(transformers.AutoConfig.from_pretrained, name)]
)
def test_no_request_to_the_hub_waits_for_ever(hub, fetch, monkeypatch):
    close_session()
    url = hub("http")
    with pytest.raises((InputError, OSError)):
        fetch("someone/model")
    monkeypatch.setattr("alsonet.common.downloads.PATIENCE", 0.1)
    monkeypatch.setattr(Gate, "do_GET", lambda _: time.sleep(3))
    with pytest.raises(Exception, match="timed out"):
        HfApi(url).list_repo_files("someone/model")


def test_a_dataset(hub, tmp_path):
    with pytest.raises(InputError, match=r"TLS certificate was refused \(self.signed"):
        download_msvd(tmp_path / "msvd", hub("https"))
