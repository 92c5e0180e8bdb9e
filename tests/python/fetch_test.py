"""Fetching on first use, from a server of the test's own. tests/tools has the tests of the shared part."""

import base64
import hashlib
import io
import json
import signal
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import sinew
from sinew import _download


class Handler(BaseHTTPRequestHandler):
    """Each path has a list of answers, of which the last is repeated: bytes, a status or a function."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        answers = self.server.answers.get(self.path, [404])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if callable(answer):
            answer(self)
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            self.send(answer, len(answer))

    def send(self, content, length):
        self.send_response(200)
        self.send_header("Content-Length", length)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests = {}, []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def relu(onnx_cases):
    return (onnx_cases / "test_relu/model.onnx").read_bytes()


@pytest.fixture
def publish(relu, tmp_path, monkeypatch):
    """Puts `relu` in the catalog, with these sources."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("SINEW_CATALOG", str(tmp_path / "catalog.json"))
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_download, "PAUSES", (0, 0, 0))

    def publish(*sources):
        catalog = {
            "entries": [{"name": "relu", "licence": "MIT", "files": ["relu.onnx"]}],
            "files": {"relu.onnx": {"sha256": hashlib.sha256(relu).hexdigest(), "sources": sources}},
            "packages": {"wheel": {"registry": "pypi", "name": "relu", "archive": "relu.whl"}},
        }
        (tmp_path / "catalog.json").write_text(json.dumps(catalog))

    return publish


def test_a_missing_model_is_fetched_once_with_a_progress_bar(server, publish, relu, capsys, monkeypatch):
    server.answers["/relu"] = [relu]
    publish({"url": f"http://{server.host}/relu"})
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert sinew.Model("relu").path == str(sinew.fetch("relu")[0])
    assert len(server.requests) == 1
    assert "[####################] 100%  0.0 MB  relu.onnx" in capsys.readouterr().err


def test_a_server_that_is_busy_or_breaks_off_is_tried_again(server, publish, relu):
    server.answers["/relu"] = [503, lambda handler: handler.send(relu[:9], len(relu)), relu]
    publish({"url": f"http://{server.host}/relu"})
    assert sinew.fetch("relu")[0].read_bytes() == relu


def test_each_failure_is_named_without_its_password(server, publish, tmp_path):
    server.answers["/other"] = [b"other"]
    publish({"url": f"http://me:hunter2@{server.host}/absent"}, {"url": f"http://{server.host}/other"})
    with pytest.raises(sinew.NotFoundError, match="(?s)absent: HTTP Error 404.*other: its SHA-256") as caught:
        sinew.Model("relu")
    assert "hunter2" not in str(caught.value)
    assert not list(tmp_path.rglob("*.onnx"))


def test_the_index_that_pip_uses_is_asked_with_its_password(server, publish, relu, monkeypatch):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("relu/model.onnx", relu)
    server.answers = {"/simple/relu/": [b'<a href="../../relu.whl">'], "/relu.whl": [wheel.getvalue()]}
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:a%40b@{server.host}/simple")
    publish({"package": "wheel", "member": "model.onnx"})
    assert sinew.fetch("relu")[0].read_bytes() == relu
    assert {login for _, login in server.requests} == {"Basic " + base64.b64encode(b"me:a@b").decode()}


def test_ctrl_c_ends_a_download(server, publish, relu, tmp_path):
    def interrupt(handler):
        handler.send(relu[:9], len(relu))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    server.answers["/relu"] = [interrupt, 404]
    publish({"url": f"http://{server.host}/relu"}, {"url": f"http://{server.host}/next"})
    with pytest.raises(KeyboardInterrupt):
        sinew.Model("relu")
    assert not list(tmp_path.rglob("*.onnx"))
