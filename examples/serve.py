"""A pipeline behind HTTP, in flat memory. Start one process for each core, here four:

PIPELINE=training/demo gunicorn --workers 4 --pythonpath examples --bind 127.0.0.1:8000 serve:app
"""

import json
import os
import threading
from collections.abc import Callable

import spacy
import torch

from spacy_nnlect import check_text, to_json

MAX_BYTES = 100_000

torch.set_num_threads(1)
nlp = spacy.load(os.environ["PIPELINE"])
nlp("The first call takes a second.")
# Memory zones must not overlap, or spaCy fails with E018. The lock makes threads safe too.
lock = threading.Lock()


def app(request: dict, start_response: Callable) -> list[bytes]:
    """POST a text as UTF-8, and get its results as JSON."""
    try:
        status, result = "200 OK", annotate(read_text(request))
    except ValueError as error:
        status, result = "400 Bad Request", {"error": str(error)}
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(result).encode()]


def read_text(request: dict) -> str:
    body = request["wsgi.input"].read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise ValueError(f"A text may have at most {MAX_BYTES:,} bytes.")
    return check_text(body.decode())


def annotate(text: str) -> dict:
    # A Doc is invalid once its zone has closed, so it becomes plain data inside.
    with lock, nlp.memory_zone():
        return to_json(nlp(text))
