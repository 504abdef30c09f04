import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import mirrored

from hopcast.config.root import Data
from hopcast.data.download import download, download_zip
from hopcast.data.sources import BNNET_SAMPLES, SIM2HW, Source, ZipSource
from hopcast.errors import HopcastError

BODY = b"latency\n" * 1000


@pytest.fixture
def checksums(tmp_path_factory):
    path = tmp_path_factory.mktemp("pinned") / "set.sha256"
    path.write_text(f"{hashlib.sha256(BODY).hexdigest()}  folder/file.csv\n")
    return path


@pytest.fixture(autouse=True)
def _no_mirror_proxy_or_pause(monkeypatch):
    monkeypatch.delenv("HOPCAST_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda _: None)


@pytest.fixture
def serve(checksums):
    """Start a loopback server that gives these answers in turn. Returns its source and its requests."""
    servers = []

    def start(*answers, body=BODY):
        asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                answer = answers[len(asked)]
                asked.append(self.path + self.headers.get("Range", ""))
                if answer == "silent":
                    threading.Event().wait(0.5)
                    return
                sent = body[int(self.headers["Range"][6:-1]) :] if answer == 206 else body
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("Content-Length", str(len(sent)))
                self.end_headers()
                self.wfile.write({"cut": sent[: len(sent) // 2], "corrupt": sent.upper()}.get(answer, sent))

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return Source("set", f"http://127.0.0.1:{servers[-1].server_port}/pinned", checksums), asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_passing_faults_are_retried(serve, tmp_path, capsys):
    source, asked = serve(503, "cut", "corrupt", "silent", "whole")
    download(source, tmp_path, Data(attempts=5, timeout_s=0.2))
    assert len(asked) == 5 and asked[0] == "/pinned/folder/file.csv"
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


def test_without_network_or_mirror_one_line_says_what_to_set(tmp_path, checksums):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        source = Source("set", f"http://127.0.0.1:{closed.getsockname()[1]}", checksums)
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


@pytest.fixture(scope="module", params=BNNET_SAMPLES)
def samples(request):
    return mirrored(request.param)


def test_so_are_those_of_bnnetsimulators_samples(samples, tmp_path):
    download(BNNET_SAMPLES[samples.name], tmp_path, Data(mirror=str(samples.parent)))
    assert any(tmp_path.rglob("*.tar.gz"))


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue(), hashlib.md5(content.getvalue()).hexdigest()


@pytest.mark.parametrize("second_answer", [206, "whole"])
def test_a_zip_resumes_in_a_later_run_even_if_the_server_knows_no_ranges(serve, tmp_path, second_answer):
    body, md5 = zipped({"set/file": BODY * 50})
    source, asked = serve("cut", second_answer, body=body)
    arguments = ZipSource("set", source.address, md5), tmp_path / "unpacked", Data(attempts=1)
    with pytest.raises(HopcastError, match="cannot download"):
        download_zip(*arguments)
    have = (tmp_path / "dataset.zip").stat().st_size
    download_zip(*arguments)
    assert have > 0 and asked == ["/pinned", f"/pinnedbytes={have}-"]
    assert files_in(tmp_path) == {"file": BODY * 50}


def test_a_zip_with_another_md5_is_deleted_and_not_unpacked(serve, tmp_path):
    body, md5 = zipped({"file": BODY})
    source, _ = serve("corrupt", body=body)
    with pytest.raises(HopcastError, match="MD5"):
        download_zip(ZipSource("set", source.address, md5), tmp_path / "unpacked", Data(attempts=1))
    assert files_in(tmp_path) == {}


def test_no_member_of_a_zip_leaves_its_folder(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    body, md5 = zipped({"../../up": b"1", f"{tmp_path}/absolute": b"2", link: str(tmp_path)})
    (tmp_path / "mirror/set").mkdir(parents=True)
    (tmp_path / "mirror/set/dataset.zip").write_bytes(body)
    folder = tmp_path / "downloads/set/unpacked"
    download_zip(ZipSource("set", "", md5), folder, Data(mirror=str(tmp_path / "mirror")))
    assert set(files_in(folder)) == {"up", "absolute", "link"} == set(files_in(tmp_path)) - {"dataset.zip"}
    assert (
        len([path for path in tmp_path.rglob("*") if path.is_file()]) == 4
        and not (folder / "link").is_symlink()
    )
