"""The serving example, under a real server on the loopback address."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
import spacy

from . import toy

pytest.importorskip("fcntl", reason="gunicorn needs Unix.")

# The example's own application, with a way to ask for the size of its vocabulary.
WRAPPER = """
import serve
def app(request, start_response):
    if request["PATH_INFO"] != "/strings":
        return serve.app(request, start_response)
    start_response("200 OK", [])
    return [str(len(serve.nlp.vocab.strings)).encode()]
"""


@pytest.fixture
def post(pipeline, tmp_path):
    (tmp_path / "wrapper.py").write_text(WRAPPER)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "--threads", "4", "--no-control-socket"]
        command += ["--pythonpath", f"{toy.ROOT / 'examples'},{tmp_path}", "--timeout", "120"]
        command += ["--env", f"PIPELINE={pipeline}", "--bind", f"fd://{listener.fileno()}"]

        def send(body, path="/"):
            with closing(HTTPConnection(*listener.getsockname(), timeout=120)) as connection:
                connection.request("POST", path, body)
                response = connection.getresponse()
                return response.status, json.load(response)

        with subprocess.Popen([*command, "wrapper:app"], pass_fds=[listener.fileno()]) as server:
            yield send
            server.terminate()


def test_parallel_requests_are_right_and_leave_no_words_behind(post, pipeline):
    texts = [f"{toy.sentence(row)} word{number}" for number, row in enumerate(toy.ROWS)]
    post(b"Ann loves Rome.")
    before = post(b"", "/strings")
    with ThreadPoolExecutor(8) as pool:
        results = [result for _, result in pool.map(post, map(str.encode, texts))]
    toy.assert_same(results, toy.outputs(spacy.load(pipeline), texts))
    assert post(b"", "/strings") == before
    assert [post(body)[0] for body in (b"\xff", b"(" * 8000, b"a" * 100_001)] == [400] * 3
