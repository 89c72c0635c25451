"""Where weights come from. Servers on this computer stand in for NVIDIA's and for the Hub."""

import hashlib
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from generators.forging import random_network

import genrc
from genrc.generators import loading
from genrc.generators.stylegan2.checkpoint import save_checkpoint


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.start()

    def do_GET(self):
        self.wfile.write(self.start()[: self.server.cut_at])

    def start(self):
        server, wanted = self.server, self.headers["Range"]
        server.requests.append((self.path, wanted))
        known = self.path == "/ffhq.pkl" or self.path.endswith("/faces/resolve/v2/nets/a.pkl")
        first = int(wanted[6:-1]) if wanted and server.ranges else 0
        body = server.body[first:] if known else b""
        self.send_response((206 if first else 200) if known else 404)
        self.send_header("Content-Length", len(body))
        self.send_header("Content-Type", server.content_type)
        self.send_header("ETag", '"1234"')
        self.send_header("X-Repo-Commit", "a" * 40)
        if not known:
            code = "EntryNotFound" if "/faces/" in self.path else "RepoNotFound"
            self.send_header("X-Error-Code", code)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def weights(tmp_path):
    save_checkpoint(path := tmp_path / "lab" / "model.safetensors", random_network(8))
    return path


@pytest.fixture
def server(weights, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests, server.cut_at = weights.read_bytes(), [], None
        server.ranges, server.content_type = True, "application/octet-stream"
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("GENRC_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        served = {"size": len(server.body), "digest": hashlib.sha256(server.body).hexdigest()}
        stand_in = replace(loading.OFFICIAL_FFHQ, url=f"{server.url}/ffhq.pkl", **served)
        monkeypatch.setattr(loading, "OFFICIAL_FFHQ", stand_in)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("ranges", [True, False])
def test_ffhq_resumes_and_is_fetched_once(server, weights, ranges):
    server.cut_at, server.ranges = 1000, ranges
    with pytest.raises(genrc.GenrcError, match=r"stopped.*carry on.*save it as .*ffhq\.pkl"):
        genrc.load_generator("ffhq")
    server.cut_at = None
    for _ in range(2):
        g = genrc.load_generator("ffhq")
        assert (g.space, g.digest) == ("ffhq", genrc.load_generator(weights).digest)
    assert [wanted for _, wanted in server.requests] == ["bytes=0-", "bytes=1000-"]


def test_a_file_put_in_its_place_needs_no_request_and_no_writing(server, weights):
    path = loading.OFFICIAL_FFHQ.path
    path.parent.mkdir()
    assert weights.rename(path) == loading.locate("ffhq")
    assert not server.requests and list(path.parent.iterdir()) == [path]


def test_a_wrong_download_is_dropped_and_a_damaged_copy_replaced(server):
    right, server.body = server.body, server.body[::-1]
    with pytest.raises(genrc.GenrcError, match="wrong SHA-256"):
        loading.locate("ffhq")
    server.body, server.content_type = b"<html>Sign in</html>", "text/html; charset=utf-8"
    with pytest.raises(genrc.GenrcError, match="a web page came instead"):
        loading.locate("ffhq")
    server.body, server.content_type = right, "application/octet-stream"
    loading.locate("ffhq").write_bytes(b"damaged")
    assert loading.locate("ffhq").read_bytes() == right


def test_the_hub_is_asked_once_and_its_refusals_are_explained(server, weights, tmp_path):
    code = """if True:
        import sys, genrc
        for source in sys.argv[1:]:
            try:
                print(genrc.load_generator(source).digest)
            except genrc.GenrcError as error:
                print(error)
    """
    good = "hf://lab/faces@v2/nets/a.pkl"
    sources = [good, good, "hf://lab/faces/b.pkl", "hf://lab/secret/a.pkl", "hf://lab/faces"]
    sources.append("hf://lab/faces/../../a.pkl")
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "home")}
    lines = subprocess.check_output([sys.executable, "-c", code, *sources], env=env, text=True)
    digest = genrc.load_generator(weights).digest
    expected = [digest, digest, "no such file", "no such repository", *["owner/repo/file"] * 2]
    for line, part in zip(lines.splitlines(), expected, strict=True):
        assert part in line
    assert sum(path.endswith("nets/a.pkl") for path, _ in server.requests) == 2  # HEAD and GET
    assert "https://huggingface.co/lab/faces/resolve/main/b.pkl in a browser" in lines
    named = Path(lines.splitlines()[2].partition("save it as ")[2])
    named.parent.mkdir(parents=True, exist_ok=True)
    assert weights.rename(named) == loading.locate(sources[2])


def test_a_folder_must_hold_one_weights_file(weights):
    folder = weights.parent
    (folder / "log.txt").touch()
    (folder / "._model.safetensors").touch()
    assert genrc.load_generator("lab", relative_to=folder.parent).resolution == 8
    (folder / "other.PKL").touch()
    with pytest.raises(genrc.GenrcError, match=r"2 weights files: 'model.safetensors', 'other"):
        genrc.load_generator(folder)
    with pytest.raises(genrc.GenrcError, match="has no weights file"):
        genrc.load_generator(folder.parent)
    with pytest.raises(genrc.GenrcError, match="absent: no such file"):
        genrc.load_generator(folder / "absent")
