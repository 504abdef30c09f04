import hashlib
import io
import shutil
import socket
import threading
import time
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from support import mirrored

from hopcast.base.errors import HopcastError
from hopcast.config.downloads import Data
from hopcast.datasets.downloads.download import download, download_zip
from hopcast.datasets.downloads.public_files import BNNET_SAMPLES, SIM2HW, Source, ZipSource

BODY = b"latency\n" * 1000
HALF = len(BODY) // 2
PAGE = b"<html>Too many requests</html>"
HTML = {"Content-Type": "text/html; charset=utf-8"}
SERVER_DATE = "Wed, 21 Oct 2015 07:28:00 GMT"


class Page(NamedTuple):
    """An answer that is not the file."""

    status: int
    headers: Mapping[str, str] = {}
    body: bytes = PAGE


def pin(folder, *names):
    (folder / "set.sha256").write_text("".join(f"{hashlib.sha256(BODY).hexdigest()}  {n}\n" for n in names))
    return folder / "set.sha256"


@pytest.fixture
def checksums(tmp_path_factory):
    return pin(tmp_path_factory.mktemp("pinned"), "folder/file.csv")


@pytest.fixture(autouse=True)
def _no_mirror_or_proxy(monkeypatch):
    monkeypatch.delenv("HOPCAST_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def pauses_s(monkeypatch):
    """The pauses are listed, and take no time."""
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    return pauses


@pytest.fixture
def serve(checksums):
    """Start a loopback server that gives these answers in turn. Returns its source and its requests.

    "rest", "cut" and "piece" honour a range. Of what is asked for, the last two bring half.
    """
    servers = []

    def start(*answers, body=BODY):
        asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                answer = answers[len(asked)]
                asked.append(self.path + self.headers.get("Range", ""))
                if answer == "silent":
                    threading.Event().wait(0.5)
                elif isinstance(answer, Page):
                    self.send(*answer)
                elif answer in ("rest", "cut", "piece") and "Range" in self.headers:
                    first = int(self.headers["Range"][6:-1])
                    end = (first + len(body)) // 2 if answer == "piece" else len(body)
                    stated = {"Content-Range": f"bytes {first}-{end - 1}/{len(body)}"}
                    self.send(206 if first < len(body) else 416, stated, body[first:end], answer == "cut")
                else:
                    self.send(200, {}, body.upper() if answer == "corrupt" else body, answer == "cut")

            def send(self, status, headers, content, cut=False):
                self.send_response_only(status)
                for name, value in {"Date": SERVER_DATE, "Content-Length": len(content), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if cut else content)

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
    source, asked = serve(Page(503), "cut", "corrupt", "silent", "whole")
    download(source, tmp_path, Data(attempts=5, timeout_s=0.2))
    assert len(asked) == 5 and asked[0] == "/pinned/folder/file.csv"
    assert files_in(tmp_path) == {"file.csv": BODY}
    assert "0/1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        (["corrupt"] * 2, "SHA-256"),
        ([Page(500)] * 2, "HTTP 500"),
        ([Page(404)], "HTTP 404"),
        ([Page(403)], "HTTP 403"),
    ],
)
def test_a_lasting_fault_leaves_no_file(serve, tmp_path, answers, message):
    source, asked = serve(*answers)
    with pytest.raises(HopcastError, match=message):
        download(source, tmp_path, Data(attempts=2))
    assert len(asked) == len(answers)
    assert files_in(tmp_path) == {}


def test_an_attempt_that_gets_further_is_not_counted(serve, tmp_path):
    source, asked = serve("cut", Page(500), "cut", Page(500), "piece", "cut", "piece", "rest")
    download(source, tmp_path, Data(attempts=2))
    assert len(asked) == 8 and files_in(tmp_path) == {"file.csv": BODY}


def test_a_download_that_keeps_starting_over_ends(serve, tmp_path):
    source, asked = serve(*["cut", "rest"] * 20, body=BODY.upper())
    with pytest.raises(HopcastError, match="cannot download"):
        download(source, tmp_path, Data(attempts=3))
    assert len(asked) < 10


def test_finished_files_outlive_a_failure_that_deletes_the_output(serve, tmp_path):
    source, asked = serve("whole", "whole", "cut", Page(404), "rest")
    source, output = replace(source, checksums=pin(tmp_path, "a", "b", "c")), tmp_path / "downloads/set"
    with pytest.raises(HopcastError, match="HTTP 404"):
        download(source, output, Data())
    shutil.rmtree(output)
    download(source, output, Data())
    assert asked[4:] == [f"/pinned/cbytes={HALF}-"]
    assert files_in(output) == dict.fromkeys("abc", BODY) and list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize(
    "pages",
    [
        [Page(200)],
        [Page(200, HTML)],
        [Page(200, {}, b"")],
        [Page(200, {}, PAGE * 1000)],
        [Page(200, {"Content-Length": "99999"}, PAGE * 1000)],
        [Page(204, {}, b"")],
        [Page(206, HTML | {"Content-Range": f"bytes {HALF}-{len(BODY) - 1}/{len(BODY)}"})],
        [Page(206, {"Content-Range": f"bytes 0-{len(PAGE) - 1}/{len(PAGE)}"})],
        [Page(206), Page(200)],
        [Page(206), Page(200, HTML, PAGE * 1000)],
        [Page(416), Page(200, {}, PAGE * 1000)],
        [Page(429)],
        [Page(503, HTML)],
    ],
    ids=lambda pages: "-".join(str(page.status) for page in pages),
)
def test_no_error_page_touches_a_part_that_has_arrived(serve, tmp_path, pages):
    source, asked = serve("cut", *pages, "rest")
    with pytest.raises(HopcastError, match="cannot download"):
        download(source, tmp_path / "set", Data(attempts=1))
    assert files_in(tmp_path / "set.partial") == {"file.csv": BODY[:HALF]}
    download(source, tmp_path / "set", Data(attempts=1))
    assert asked[-1].endswith(f"bytes={HALF}-") and files_in(tmp_path) == {"file.csv": BODY}


def test_a_web_page_that_breaks_off_is_no_part(serve, tmp_path):
    source, asked = serve(Page(200, HTML | {"Content-Length": "99999"}), "rest")
    download(source, tmp_path, Data(attempts=2))
    assert asked == ["/pinned/folder/file.csv"] * 2


@pytest.mark.parametrize("part", [PAGE, BODY.upper(), BODY * 2])
def test_a_wrong_part_is_replaced_by_the_file(serve, tmp_path, part):
    source, _ = serve("rest", "whole")
    (tmp_path / "set.partial/folder").mkdir(parents=True)
    (tmp_path / "set.partial/folder/file.csv").write_bytes(part)
    download(source, tmp_path / "set", Data(attempts=1))
    assert files_in(tmp_path) == {"file.csv": BODY}


@pytest.mark.parametrize(
    ("refusal", "wait_s"),
    [
        (Page(429, {"Retry-After": "120"}), 120),
        (Page(429, {"Retry-After": "Wed, 21 Oct 2015 07:33:00 GMT"}), 300),
        (Page(429, {"Retry-After": "Wed Oct 21 07:33:00 2015"}), 300),
        (Page(429, {"Retry-After": "Wed, 21 Oct 2015 07:00:00 GMT"}), 0),
        (Page(429, {"Retry-After": "soon"}), 60),
        (Page(429), 60),
        (Page(503, {"Retry-After": "90"}), 90),
        (Page(403, {"Retry-After": "45"}), 45),
        (Page(403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1445415480"}), 3000),
    ],
)
def test_a_server_is_left_alone_for_as_long_as_it_asks(serve, tmp_path, pauses_s, capsys, refusal, wait_s):
    source, _ = serve(refusal, "whole")
    download(source, tmp_path / "set", Data())
    assert sum(pauses_s) == pytest.approx(wait_s, abs=5)
    assert ("limits its requests: waiting" in capsys.readouterr().err) == (wait_s > 0)
    assert files_in(tmp_path) == {"file.csv": BODY}


def test_other_jobs_wait_for_that_server_too_and_for_no_other(serve, tmp_path, pauses_s):
    body, md5 = zipped({"file": BODY})
    limited, _ = serve(Page(429, {"Retry-After": "120"}), "whole", body=body)
    with pytest.raises(HopcastError, match="HTTP 429"):
        download(limited, tmp_path / "first", Data(attempts=1))
    download(serve("whole")[0], tmp_path / "second", Data())
    assert not pauses_s
    download_zip(ZipSource("third", limited.address, md5), tmp_path / "third/unpacked", Data())
    assert pauses_s == [pytest.approx(120, abs=5)]


def test_a_wait_of_many_hours_ends_the_job_and_says_how_long(serve, tmp_path, pauses_s):
    source, _ = serve(Page(429, {"Retry-After": "86400"}))
    with pytest.raises(HopcastError, match=r"wait of 24\.0 hours"):
        download(source, tmp_path, Data())
    assert not pauses_s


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


@pytest.mark.parametrize("second_answer", ["rest", "whole"])
def test_a_zip_resumes_in_a_later_run_even_if_the_server_knows_no_ranges(serve, tmp_path, second_answer):
    body, md5 = zipped({"set/file": BODY * 50})
    source, asked = serve("cut", Page(500), second_answer, body=body)
    arguments = ZipSource("set", source.address, md5), tmp_path / "unpacked", Data(attempts=1)
    with pytest.raises(HopcastError, match="cannot download"):
        download_zip(*arguments)
    have = (tmp_path / "dataset.zip").stat().st_size
    download_zip(*arguments)
    assert have > 0 and asked == ["/pinned", *[f"/pinnedbytes={have}-"] * 2]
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
