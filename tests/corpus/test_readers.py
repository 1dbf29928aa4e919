import csv
import gzip
import io
import json
import unicodedata

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_nnlect.corpus.documents import make_example, read_docs, write_docs
from spacy_nnlect.corpus.files import CorpusError, ReadOptions
from spacy_nnlect.corpus.running_text import cut_into_windows
from spacy_nnlect.corpus.split import hold_out
from spacy_nnlect.extensions import get_target

NLP = spacy.blank("en")

SAMPLES = {
    "textcat.jsonl": '{"text": "Un café, vite", "label": "thé"}\n{"text": "Hi", "label": "b"}\n',
    "textcat.csv": 'text,category\n"Un café, vite",thé\nHi,b\n',
    "ner.conll": "-DOCSTART- -X- O O\n\nZoé NN I-PER\nLi NN I-PER\nAl NN B-PER\n\n# NN O\n",
    "ner.jsonl": '{"text": "Li Wu", "spans": [{"start": 0, "end": 5, "label": "PER"}]}\n',
    "lm.txt": "Un café\nDeux\n\nTrois\n",
    "translator.tsv": '"Tea," he said.\tUn thé\n"Hi."\tSalut\n',
}
LABELLED = [("Un café, vite", ["thé"]), ("Hi", ["b"])]
EXPECTED = {
    "textcat.jsonl": LABELLED,
    "textcat.csv": LABELLED,
    "ner.conll": [("Zoé Li Al", ["Zoé Li", "Al"]), ("#", [])],
    "ner.jsonl": [("Li Wu", ["Li Wu"])],
    "lm.txt": [("Un café\nDeux", []), ("Trois", [])],
    "translator.tsv": [('"Tea," he said.', ["Un thé"]), ('"Hi."', ["Salut"])],
}
WAYS_TO_SAVE = {
    "clean": str,
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "empty lines": lambda text: f"\n{text}\n \n",
    "stray spaces": lambda text: text.replace("\n", " \n"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}


def summary(docs):
    def gold(doc):
        labels = [label for label, value in doc.cats.items() if value]
        return labels + [ent.text for ent in doc.ents] + list(filter(None, [get_target(doc)]))

    return [(doc.text.strip(), gold(doc)) for doc in docs]


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_docs(name.partition(".")[0], path, NLP, ReadOptions(**options))

    return write_and_read


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_reads_the_same_however_it_was_saved(read, name, way):
    assert summary(read(name, WAYS_TO_SAVE[way](SAMPLES[name]))) == EXPECTED[name]


@pytest.mark.parametrize("name", SAMPLES)
def test_gzip_and_a_round_trip_through_spacys_format(read, name, tmp_path):
    write_docs(read(name + ".gz", gzip.compress(SAMPLES[name].encode())), tmp_path / "all.spacy")
    docs = read_docs(None, tmp_path / "all.spacy", NLP, ReadOptions())
    assert summary(docs) == EXPECTED[name]
    predicted = [make_example(NLP, doc).predicted for doc in docs]
    assert summary(predicted) == [(text, []) for text, _ in EXPECTED[name]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Text; Label\nUn café, vite;thé\n;\nHi;b\n", {}),
        ('Export of May\n\nid,LABEL,text\n1,thé,"Un café, vite"\n2,b,Hi\n', {}),
        ('body,mood\n"Un café, vite",thé\nHi,b\n', {"text_column": "Body", "label_column": "mood"}),
        ('thé,"Un café, vite"\nb,Hi\n', {"text_column": "2", "label_column": "1"}),
        (SAMPLES["textcat.csv"].encode("cp1252"), {"encoding": "cp1252"}),
    ],
)
def test_spreadsheets(read, content, options):
    assert summary(read("textcat.csv", content, **options)) == LABELLED


@given(st.lists(st.text('ab ,;"\n', min_size=1).map(str.strip).filter(bool), min_size=1))
def test_what_the_csv_module_writes_reads_back(tmp_path_factory, texts):
    for name, delimiter in (("a.csv", ","), ("b.csv", ";"), ("c.tsv", "\t")):
        content = io.StringIO()
        csv.writer(content, delimiter=delimiter).writerows(
            [("text", "label"), *((t, "x") for t in texts)]
        )
        path = tmp_path_factory.getbasetemp() / name
        path.write_text(content.getvalue(), newline="")
        assert [doc.text for doc in read_docs("textcat", path, NLP, ReadOptions())] == texts


@pytest.mark.parametrize(
    "content", ["a\tb\nsource\ttarget\n", '"I came.\tJe suis venu.\nI saw."\tJ\'ai vu.\n']
)
def test_rows_that_look_like_a_header_or_a_quoted_cell_are_pairs(read, content):
    pairs = [f"{doc.text}\t{get_target(doc)}" for doc in read("translator.tsv", content)]
    assert pairs == content.splitlines()


def test_comments_and_hashtags(read):
    content = "# about vitamin B-12\n#love O\n# O\n"
    assert summary(read("ner.conll", content)) == [("#love #", [])]


def test_prodigys_rejected_rows_and_rows_without_spans(read, caplog):
    rows = [
        {"text": "Al", "spans": [[0, 2, "PER"]], "answer": "accept", "_input_hash": 1},
        {"text": "Hi", "spans": [[0, 2, "PER"]], "answer": "reject", "_input_hash": 2},
        {"text": "Bye", "answer": "accept", "_input_hash": 3},
    ]
    docs = read("ner.jsonl", "\n".join(map(json.dumps, rows)))
    assert summary(docs) == [("Al", ["Al"]), ("Bye", [])]
    assert "skipped 1 rows" in caplog.text


def test_a_column_number_out_of_range(read):
    with pytest.raises(CorpusError, match="numbered 1 to 2"):
        read("textcat.csv", "text,label\na,x\n", text_column="0")


def test_several_labels_or_none(read):
    rows = [{"text": "a", "labels": ["x", "y"]}, {"text": "b", "labels": []}]
    docs = read("textcat.jsonl", "\n".join(map(json.dumps, rows)))
    assert [doc.cats for doc in docs] == [{"x": 1, "y": 1}, {"x": 0, "y": 0}]


def test_skipped_rows_are_counted(read, caplog):
    assert len(read("textcat.csv", "text,label\na,x\nb,\n,y\n")) == 1
    assert "skipped 2 rows with no text or no label, first on line 3" in caplog.text


def test_offsets_are_trimmed_or_listed_but_never_read_as_no_entity(read, caplog):
    entities = [[0, 4, "PER"], [4, 7, "PART"], [10, 18, "LOC"], [14, 18, "LOC"]]
    (doc,) = read("ner.jsonl", json.dumps({"text": "Ann loves New York now", "label": entities}))
    assert [token.ent_iob_ for token in doc] == ["B", "", "", "", "O"]
    assert "ner.jsonl, line 1: the PART entity 'lov' does not start and end" in caplog.text
    assert "'York' overlaps another" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("textcat.csv", b"text,label\ncaf\xe9,x\n", "not utf-8 text.*--encoding"),
        ("textcat.csv", "body,label\na,x\n", "line 1: found no text columns.*--text-column"),
        ("textcat.csv", "text,label,class\na,x,y\n", "line 1: found several label columns"),
        ("textcat.csv", "text,label\na,x\nb,c,x\n", "line 3: 3 cells, not 2"),
        ("textcat.csv", 'text,label\n"a,x\nb,x\n', "line 2: the quoting is broken"),
        ("textcat.csv", "text,label\na,x\nb,X\n", "line 3: the labels 'x' and 'X' differ only"),
        ("textcat.csv", "", "the file is empty"),
        ("textcat.jsonl", '{"text": "a", "label": "x"}\n{"text"\n', "line 2: not one JSON object"),
        ("textcat.jsonl", '{"text": 1, "label": "x"}', "line 1: the text must be a string"),
        ("ner.conll", "Ann B-PER\nloves\n", "line 2: expected a token first and a tag"),
        ("ner.jsonl", '{"text": "a", "spans": [[0, 5, "X"]]}', "line 1: the offsets 0 to 5"),
        ("textcat.csv", "text,label,\nhello, world,x\n", "line 2: 3 cells, not 2"),
        ("textcat.csv", "text,label\na,\"['x', 'y']\"\n", "line 2: .* is a list"),
        ("textcat.jsonl", '{"text": "a", "mood": "x"}', "found no label columns"),
        ("textcat.jsonl", '{"text": "\\ud83d", "label": "x"}', "line 1: .* half of a character"),
        ("ner.conll", "Ann B-PER\n#love\n", "line 2: expected a token first and a tag"),
        ("ner.conll", "1 Ann B-PER\n2 left O\n", "the first column numbers the tokens"),
        ("lm.txt", "Hi".encode("utf-16-le"), "not utf-8 text.*utf-16"),
        ("translator.tsv", "a\t" + "b" * 2001, "line 1: the target has over 2,000"),
        ("lm.txt", "\n \n", "found no examples"),
        ("lm.txt.gz", "plain", "Not a gzipped file"),
        ("lm.spacy", "plain", "lm.spacy"),
        ("translator.tsv", "a\tb\nc\n", "line 2: the target text is missing"),
        ("translator.tsv", "a\tb\tcredit\n", "line 1: expected two cells.*--source-column"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(read, name, content, message):
    with pytest.raises(CorpusError, match=message) as error:
        read(name, content)
    assert name in str(error.value)


def test_aligned_files(tmp_path):
    source, target = tmp_path / "fr", tmp_path / "en"
    source.write_text("un\u2028deux\n\ntrois\n", encoding="utf-8")
    target.write_text("one two\n\nthree")
    docs = read_docs("translator", f"{source},{target}", NLP, ReadOptions())
    assert [get_target(doc) for doc in docs] == ["one two", "three"]
    target.write_text("one two\n")
    with pytest.raises(CorpusError, match=r"has 3 lines, but .* has 1"):
        read_docs("translator", f"{source},{target}", NLP, ReadOptions())


@given(text=st.text("ab. \n", max_size=80), size=st.integers(1, 20))
def test_windows_join_up_to_the_text(text, size):
    assert "".join(doc.text for doc in cut_into_windows(NLP(text), window_chars=size)) == text


def test_a_text_without_line_breaks_is_cut_between_words():
    windows = list(cut_into_windows(NLP("don't " * 1000), window_chars=20))
    assert {doc.text for doc in windows} == {"don't " * 10}


def test_the_split_keeps_duplicates_together_and_stays_put():
    texts = [f"text {index}" for index in range(500)]
    train, dev = hold_out(list(NLP.pipe(texts + [text.upper() for text in texts])))
    held_out = {doc.text.lower() for doc in dev}
    assert 30 < len(held_out) < 70
    assert not held_out & {doc.text.lower() for doc in train}
    assert {doc.text for doc in hold_out(list(NLP.pipe(texts[:300])))[1]} == held_out & {
        *texts[:300]
    }


def test_every_label_keeps_a_training_example():
    docs = list(NLP.pipe(f"text {index}" for index in range(200)))
    for index, doc in enumerate(docs):
        doc.cats = {f"label {min(index, 100)}": 1.0}
    train, dev = hold_out(docs)
    assert len({label for doc in train for label in doc.cats}) == 101
    assert 0 < len(dev) == 200 - len(train)
