"""Memory stays bounded. Each case runs in its own process, whose peak can then be read."""

import json

import pytest

from .. import toy

resource = pytest.importorskip("resource")

PREAMBLE = """
import json, resource, sys, spacy
def peak_mb():
    scale = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / scale
nlp = spacy.load(sys.argv[1])
from spacy_nnlect import to_json
probe = "Ann loves New York."
before = to_json(nlp(probe))
"""


def run(program, tmp_path):
    toy.combined().to_disk(tmp_path)
    return json.loads(toy.run_python("-c", PREAMBLE + program, tmp_path).stdout)


def test_a_book_and_a_huge_token_among_short_texts(tmp_path):
    result = run(
        """
book = "Ann loves Rome. Finn visits New York.\\n" * 21_100
start = peak_mb()
docs = list(nlp.pipe([probe, book, "Oslo", "ab" * 50_000]))
print(json.dumps({
    "growth": peak_mb() - start, "same": [before, to_json(docs[0])], "characters": len(book),
    "entities": len(docs[1].ents), "lines": docs[1]._.translation.count("\\n"),
    "last_tokens": [doc[-1]._.log_prob for doc in docs],
}))""",
        tmp_path,
    )
    assert result["characters"] > 800_000
    assert result["growth"] < 500
    assert (result["entities"], result["lines"]) == (4 * 21_100, 21_100)
    assert all(score < 0 for score in result["last_tokens"])
    toy.assert_same(*result["same"])


def test_distinct_words_in_memory_zones(tmp_path):
    result = run(
        """
# Decoding keeps nothing between calls, and would take minutes on this many words.
peaks = []
for part in range(20):
    words = [f"w{part}x{index}" for index in range(10_000)]
    texts = [" ".join(words[start : start + 20]) for start in range(0, len(words), 20)]
    with nlp.memory_zone():
        for doc in nlp.pipe(texts, disable=["nnlect_translator"]):
            pass
        nlp(texts[0])
    peaks.append(peak_mb())
print(json.dumps({"peaks": peaks, "same": [before, to_json(nlp(probe))]}))""",
        tmp_path,
    )
    assert result["peaks"][-1] - result["peaks"][8] < 25
    toy.assert_same(*result["same"])
