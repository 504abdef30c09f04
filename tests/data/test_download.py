import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hopcast.config.root import Data
from hopcast.data.download import download
from hopcast.data.sources import SIM2HW, Source
from hopcast.errors import HopcastError

BODY = b"latency\n" * 1000
FILES = {"folder/file.csv": hashlib.sha256(BODY).hexdigest()}


@pytest.fixture(autouse=True)
def _no_mirror_proxy_or_pause(monkeypatch):
    monkeypatch.delenv("HOPCAST_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda _: None)


@pytest.fixture
def serve():
    """Start a loopback server that gives these answers in turn. Returns its source and its requests."""
    servers = []

    def start(*answers):
        asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                answer = answers[len(asked)]
                asked.append(self.path)
                if answer == "silent":
                    threading.Event().wait(0.5)
                    return
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("Content-Length", str(len(BODY)))
                self.end_headers()
                self.wfile.write({"cut": BODY[:100], "corrupt": BODY.upper()}.get(answer, BODY))

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return Source("set", f"http://127.0.0.1:{servers[-1].server_port}/pinned", FILES), asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_passing_faults_are_retried(serve, tmp_path, capsys):
    source, asked = serve(503, "cut", "corrupt", "silent", "whole")
    download(source, tmp_path, Data(attempts=5, timeout_s=0.2))
    assert asked == ["/pinned/folder/file.csv"] * 5
    assert files_in(tmp_path) == {"file.csv": BODY}
    assert "0/1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answers", "message"),
    [(["corrupt"] * 2, "SHA-256"), (["cut"] * 2, "cannot download"), ([404], "HTTP 404")],
)
def test_a_lasting_fault_leaves_no_file(serve, tmp_path, answers, message):
    source, asked = serve(*answers)
    with pytest.raises(HopcastError, match=message):
        download(source, tmp_path, Data(attempts=2))
    assert len(asked) == len(answers)
    assert files_in(tmp_path) == {}


def test_without_network_or_mirror_one_line_says_what_to_set(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        source = Source("set", f"http://127.0.0.1:{closed.getsockname()[1]}", FILES)
        with pytest.raises(
            HopcastError, match=r"^cannot download .* set HOPCAST_MIRROR .* set/folder/file.csv.*$"
        ):
            download(source, tmp_path, Data())


def test_a_mirror_is_checked_and_never_falls_back_to_the_network(serve, tmp_path, monkeypatch):
    source, asked = serve("whole")
    original = tmp_path / "mirror/set/folder/file.csv"
    monkeypatch.setenv("HOPCAST_MIRROR", str(tmp_path / "elsewhere"))
    with pytest.raises(HopcastError, match=r"the mirror has no .*elsewhere"):
        download(source, tmp_path / "out", Data())
    settings = Data(mirror=str(tmp_path / "mirror"))
    original.parent.mkdir(parents=True)
    original.write_bytes(BODY[1:])
    with pytest.raises(HopcastError, match="SHA-256"):
        download(source, tmp_path / "out", settings)
    original.write_bytes(BODY)
    download(source, tmp_path / "out", settings)
    assert files_in(tmp_path / "out") == {"file.csv": BODY}
    assert not asked


def test_the_pinned_checksums_are_those_of_the_real_files(sim2hw_data, tmp_path):
    download(SIM2HW, tmp_path, Data(mirror=str(sim2hw_data.parent)))
    assert len(files_in(tmp_path)) == 108
