import csv
import gzip
import io
import json
import re
import unicodedata

import openpyxl
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_nnlect.corpus.documents import make_example, read_docs, write_docs
from spacy_nnlect.corpus.files import CorpusError, ReadOptions
from spacy_nnlect.corpus.reader import make_corpora
from spacy_nnlect.corpus.running_text import passages
from spacy_nnlect.corpus.split import hold_out, hold_out_stream
from spacy_nnlect.extensions import get_target

NLP = spacy.blank("en")

SAMPLES = {
    "textcat.jsonl": '{"text": "Un café, vite", "label": "thé"}\n{"text": "Hi", "label": "b"}\n',
    "textcat.csv": 'text,category\n"Un café, vite",thé\nHi,b\n',
    "ner.conll": "-DOCSTART- -X- O O\n\nZoé NN I-PER\nLi NN I-PER\nAl NN B-PER\n\n# NN O\n",
    "ner.jsonl": '{"text": "Li Wu", "spans": [{"start": 0, "end": 5, "label": "PER"}]}\n',
    "textcat.txt": "__label__thé Un café, vite\nHi __label__b\n",
    "textcat.cats.jsonl": '{"text": "Un café, vite", "cats": {"thé": 1.0, "b": 0}}\n'
    '{"text": "Hi", "cats": {"b": true}}\n',
    "ner.bio": "B-PER\tZoé\nI-PER\tLi\nB-PER\tAl\n\nO\t#\n",
    "ner.iob2": "# id = 1\n1\tZoé\tB-PER\t-\n2\tLi\tE-PER\t-\n3\tAl\tS-PER\t-\n\n1\t#\tO\t-\n",
    "lm.txt": "Un café\nDeux\n\nTrois\n",
    "translator.tsv": '"Tea," he said.\tUn thé\n"Hi."\tSalut\n',
}
LABELLED = [("Un café, vite", ["thé"]), ("Hi", ["b"])]
EXPECTED = {
    "textcat.jsonl": LABELLED,
    "textcat.csv": LABELLED,
    "ner.conll": [("Zoé Li Al", ["Zoé Li", "Al"]), ("#", [])],
    "textcat.txt": LABELLED,
    "textcat.cats.jsonl": LABELLED,
    **dict.fromkeys(["ner.bio", "ner.iob2"], (("Zoé Li Al", ["Zoé Li", "Al"]), ("#", []))),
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
    assert summary(read(name, WAYS_TO_SAVE[way](SAMPLES[name]))) == list(EXPECTED[name])


@pytest.mark.parametrize("name", SAMPLES)
def test_gzip_and_a_round_trip_through_spacys_format(read, name, tmp_path):
    write_docs(read(name + ".gz", gzip.compress(SAMPLES[name].encode())), tmp_path / "all.spacy")
    docs = read_docs(None, tmp_path / "all.spacy", NLP, ReadOptions())
    assert summary(docs) == list(EXPECTED[name])
    predicted = [make_example(NLP, doc).predicted for doc in docs]
    assert summary(predicted) == [(text, []) for text, _ in EXPECTED[name]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Text; Label\nUn café, vite;thé\n;\nHi;b\n", {}),
        ('Export of May\n\nid,LABEL,text\n1,thé,"Un café, vite"\n2,b,Hi\n', {}),
        ('body,mood\n"Un café, vite",thé\nHi,b\n', {"text_column": "Body", "label_column": "mood"}),
        ('thé,"Un café, vite"\nb,Hi\n', {"text_column": "2", "label_column": "1"}),
        ('subject,body,label\n"Un café,",vite,thé\n,Hi,b\n', {"text_column": ("subject", "body")}),
        ('subject,body,label\n"Un café,",vite,thé\n,Hi,b\n', {"text_column": "Subject, body"}),
        ('"a,b",label\n"Un café, vite",thé\nHi,b\n', {"text_column": "a,b"}),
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
        ("textcat.csv", "text,label\na,x\nb,x.\n", "line 3: .* differ only by spacing, width or"),
        ("textcat.csv", "", "the file is empty"),
        ("textcat.jsonl", '{"text": "a", "label": "x"}\n{"text"\n', "line 2: not one JSON object"),
        ("textcat.jsonl", '{"text": 1, "label": "x"}', "line 1: the text must be a string"),
        ("ner.conll", "Ann B-PER\nloves\n", "line 2: expected a token and a tag"),
        ("ner.jsonl", '{"text": "a", "spans": [[0, 5, "X"]]}', "line 1: the offsets 0 to 5"),
        ("textcat.csv", "text,label,\nhello, world,x\n", "line 2: 3 cells, not 2"),
        ("textcat.csv", "text,label\na,\"['x', 'y']\"\n", "line 2: .* is a list"),
        ("textcat.jsonl", '{"text": "a", "mood": "x"}', "found no label columns"),
        ("textcat.jsonl", '{"text": "\\ud83d", "label": "x"}', "line 1: .* half of a character"),
        ("ner.conll", "Ann B-PER\n#love\n", "line 2: expected a token and a tag"),
        (
            "ner.conll",
            "Ann B-PER O\nRom O B-LOC\n",
            r"columns \[2, 3\] all hold tags.*--label-column",
        ),
        ("ner.conll", "Ann NNP\nleft VBD\n", "line 1: found no column of tags"),
        ("ner.conll", "Ann B-PER\nBo B-per\n", "line 2: the labels 'PER' and 'per' differ only"),
        ("ner.jsonl", '{"text": "a b", "spans": [[0, 1, "X"], [2, 3, "x"]]}', "differ only"),
        ("textcat.csv", "text,label\na,x\nb,y\nc,x;y\n", "line 4: is 'x;y' one label or several"),
        ("textcat.jsonl", '{"text": "a", "cats": {"x": 7}}', "line 1: each label needs a value"),
        ("textcat.jsonl", "[" * 100_000, "line 1: not one JSON object"),
        ("textcat.csv", "text,label\n" + "(" * 8000 + ",x", "line 2: .* tokenizer would stall"),
        (
            "textcat.csv",
            "text,label\n" + "a " * 500_001 + ",x",
            "line 2: the text has over 1,000,000",
        ),
        ("textcat.jsonl", "a" * 10_000_001, "line 1: the record has over 10,000,000"),
        ("textcat.xlsx", "plain", "can't open this workbook"),
        ("translator.tmx", "<tmx>\n<body>", "line 2: this is not well-formed XML"),
        ("lm.txt", "Hi".encode("utf-16-le"), "not utf-8 text.*utf-16"),
        ("translator.tsv", "a\t" + "b" * 2001, "line 1: the target has over 2,000"),
        ("lm.csv", "id,via,body\n1,message,Hi\n2,phone,Ho\n", "line 1: found no text columns"),
        ("lm.txt", "\n \n", "found no examples"),
        ("lm.txt.gz", "plain", "Not a gzipped file"),
        ("lm.spacy", "plain", "lm.spacy"),
        ("translator.tsv", "a\tb\nc\n", "line 2: the target text is missing"),
        ("translator.tsv", "a\tb\tcredit\n", "line 1: expected two cells.*--source-column"),
    ],
    ids=lambda value: repr(value)[:50],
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
def test_passages_keep_every_character_but_whitespace(text, size):
    found = list(passages(map(str.rstrip, text.split("\n")), size=size))
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(found)


def test_a_text_without_line_breaks_is_cut_between_words(read, monkeypatch):
    assert set(passages(["don't " * 1000], size=20)) == {("don't " * 10).strip()}
    monkeypatch.setattr("spacy_nnlect.corpus.running_text._READ_CHARS", 50)
    assert read("lm.txt", "don't " * 1000)[0].text.split() == ["don't"] * 1000


@given(st.lists(st.integers(0, 60).map("text {}".format), min_size=1))
def test_the_split_of_a_stream_is_that_of_a_list(texts):
    held_out = []
    rest = list(hold_out_stream(texts, held_out))
    assert set(held_out) == {doc.text for doc in hold_out(list(NLP.pipe(texts)))[1]}
    assert sorted(rest) == sorted(text for text in texts if text not in held_out)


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


def test_a_separator_gives_several_labels_or_keeps_one(read):
    content = "text,label\na,x\nb,y\nc,x; y\n"
    assert read("textcat.csv", content, label_separator=";")[2].cats == {"x": 1, "y": 1}
    assert read("textcat.csv", content, label_separator="")[2].cats["x; y"] == 1


def test_prodigys_choices_and_its_answers_about_one_label(read):
    rows = [{"text": "a", "accept": ["x", "y"], "options": [], "answer": "accept"}]
    assert read("textcat.jsonl", json.dumps(rows[0]))[0].cats == {"x": 1, "y": 1}
    rows = [{"text": "a", "label": "x", "answer": a} for a in ("accept", "reject", "ignore")]
    docs = read("textcat.jsonl", "\n".join(map(json.dumps, rows)))
    assert [doc.cats for doc in docs] == [{"x": 1}, {"x": 0}]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Zoé NNP I-NP I-PER\nLi NNP I-NP I-PER\nran VB I-VP O\n", {}),
        ("Zoé B\nLi I\nran O\n", {}),
        ("Zoé b_per\nLi i_per\nran o\n", {}),
        ("Zoé PER-B\nLi PER-I\nran O\n", {}),
        ("Zoé\tPERSON\nLi\tPERSON\nran\tO\n", {}),
        ("Zoé B-PER B-X\nLi L-PER O\nran O O\n", {"label_column": "2"}),
        ("z Zoé B-PER\nl Li I-PER\nr ran O\n", {"text_column": "2"}),
    ],
)
def test_conll_columns(read, content, options):
    assert summary(read("ner.conll", content, **options)) == [("Zoé Li ran", ["Zoé Li"])]


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "texts.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("May")
    for row in (
        ["Export"],
        [],
        ["id", "Text", "LABEL"],
        [1, " Un café ", 2.0],
        [],
        [2, 1e3, "b", "note"],
    ):
        sheet.append(row)
    book.save(path)
    expected = [("Un café", ["2"]), ("1000", ["b"])]
    assert summary(read_docs("textcat", path, NLP, ReadOptions())) == expected
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(CorpusError, match=r"could be in .*May.*--sheet"):
        read_docs("textcat", path, NLP, ReadOptions())
    assert summary(read_docs("textcat", path, NLP, ReadOptions(sheet="may"))) == expected


def test_folders(tmp_path, caplog):
    files = {"thé/1.txt": "Un café, vite\n", "z/deep/2": "Hi", "z/.hidden": "no", "README": "About"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    docs = read_docs("textcat", tmp_path, NLP, ReadOptions())
    assert summary(docs) == [("Un café, vite", ["thé"]), ("Hi", ["z"])]
    assert "skipped 1 files" in caplog.text
    (tmp_path / "z" / "more.jsonl").write_text('{"text": "a\\nb"}')
    texts = [doc.text for doc in read_docs("lm", tmp_path, NLP, ReadOptions())]
    assert texts == ["About", "Un café, vite", "Hi", "a\nb"]


TMX = """<?xml version="1.0" encoding="utf-16"?>
<!DOCTYPE tmx [<!ENTITY own SYSTEM "own.txt">]>
<tmx version="1.4"><header srclang="EN-us"/><body>
<tu><tuv xml:lang="en-US">
<seg>A <bpt i="1">&lt;b></bpt>tea<ept i="1">&lt;/b></ept><ph x="1"/></seg></tuv>
<tuv xml:lang="fr-FR"><seg>Un <hi>thé</hi> &own;</seg></tuv>
<tuv xml:lang="de"><seg>Tee</seg></tuv></tu>
<tu><tuv xml:lang="en-US"><seg>Alone</seg></tuv></tu>
</body></tmx>"""


def test_a_translation_memory(read, tmp_path, caplog):
    (tmp_path / "own.txt").write_text("must stay out")
    content = TMX.encode("utf-16")
    with pytest.raises(CorpusError, match=r"\['de', 'fr-fr'\].*--target-lang"):
        read("translator.tmx", content)
    expected = [('A <b>tea</b><ph x="1"/>', ["Un thé &own;"])]
    assert summary(read("translator.tmx", content, target_lang="fr")) == expected
    assert "skipped 1 rows that lack en-us or fr-fr, first on line 8" in caplog.text
    options = {"source_lang": "de", "target_lang": "fr_FR"}
    assert read("translator.tmx.gz", gzip.compress(content), **options)[0].text == "Tee"


def test_a_named_key_that_no_record_has_is_an_error(read):
    content = '{"subject": "a", "label": "x"}\n{"body": "b", "label": "x"}'
    assert len(read("textcat.jsonl", content, text_column="subject,body")) == 2
    with pytest.raises(CorpusError, match="no text columns named 'subject,body,bdy'"):
        read("textcat.jsonl", content, text_column="subject,body,bdy")


def test_running_text_that_was_trained_on_stays_so_when_more_is_added(tmp_path):
    held_out = []
    for count in (2000, 3000):
        file = tmp_path / f"{count}.txt"
        file.write_text("".join(f"This is line {number}.\n" for number in range(count)))
        dev = make_corpora("lm", file, None, window_chars=500)["dev"](NLP)
        held_out.append({int(word) for own in dev for word in re.findall(r"\d+", own.text)})
    assert (
        {number for number in held_out[1] if number < 1700}
        == {n for n in held_out[0] if n < 1700}
        != set()
    )
