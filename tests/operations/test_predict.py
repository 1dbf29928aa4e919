import csv
import gzip
import io
import json
import os
import threading

import pytest
import spacy

from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.corpus.texts import Record, read_records
from spacy_nnlect.operations.workers import start_workers
from spacy_nnlect.operations.writing import spreadsheet_cell

from .. import toy
from ..toy import run

BAD = {
    b'{"text": "' + b"a " * 500_001 + b'"}': "over 1,000,000 characters",
    b'{"text": "\\ud83d"}': "half of a character",
    b'{"text": "' + b"(" * 8000 + b'"}': "tokenizer would stall",
    b'{"text": "caf\xe9"}': "not utf-8 text",
    b'{"text": ': "not one JSON object",
    b'{"text": null}': "must be a string",
    b'{"body": "a"}': "no text columns",
}


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def test_a_bad_record_is_reported_in_its_place(pipeline, tmp_path):
    good = b'{"id": 7, "category": "mine", "text": "Ann loves Rome."}'
    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(b"\n".join([*BAD, good, *BAD])))
    results = list(map(json.loads, run("predict", pipeline, tmp_path / "in.jsonl.gz").splitlines()))
    result = results.pop(len(BAD))
    assert (result["id"], result["input_category"], result["category"]) == (7, "mine", "loves")
    for own, cause in zip(results, [*BAD.values()] * 2, strict=True):
        assert cause in own["error"]
    assert results[-1]["line"] == 2 * len(BAD) + 1


def test_a_text_that_a_component_refuses_does_not_stop_its_batch(tmp_path):
    toy.trained("translator", units="char").to_disk(tmp_path / "model")
    (tmp_path / "in.txt").write_text(f"Ann\n{'a' * 2001}\nBob\n")
    results = map(json.loads, run("predict", tmp_path / "model", tmp_path / "in.txt").splitlines())
    assert ["2,000" in own.get("error", "") for own in results] == [False, True, False]


def test_csv_keeps_every_row_and_column_and_runs_no_formula(pipeline, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text(
        'Title\nid;category;Text;=id\n-1;é;"Ann loves\nRome.";\n;;;\n3;;=1+1;@a\n4;a;b;c;d\n',
        "utf-8",
    )
    run("predict", pipeline, source, "--output", output)
    first, empty, formula, bad = rows_of(output)
    assert list(first)[:5] == ["id", "category", "Text", "'=id", "predicted_category"]
    assert list(first.values())[:5] == ["-1", "é", "Ann loves\nRome.", "", "loves"]
    assert [entity["text"] for entity in json.loads(first["ents"])] == ["Ann", "Rome"]
    assert float(first["log_prob"]) < 0 < float(first["category_confidence"])
    assert (empty["predicted_category"], empty["error"]) == ("", "")
    assert (formula["Text"], formula["'=id"], formula["translation"][0]) == ("'=1+1", "'@a", "'")
    assert (bad["id"], bad["error"][:22]) == ("4", "line 7: 5 cells, not 4")
    with pytest.raises(FileExistsError, match="--overwrite"):
        run("predict", pipeline, source, "--output", output)


def test_json_keys_that_the_first_record_lacks_are_not_lost_in_csv(pipeline, tmp_path):
    (tmp_path / "in.jsonl").write_text('oops\n{"text": "a", "n": 1}\n{"late": [2], "text": "b"}\n')
    run("predict", pipeline, tmp_path / "in.jsonl", "--output", tmp_path / "out.csv")
    found = [(row["text"], row["n"], row["other_columns"]) for row in rows_of(tmp_path / "out.csv")]
    assert found == [("oops", "", ""), ("a", "1", ""), ("b", "", '{"late": [2]}')]


@pytest.mark.parametrize("text", ["=A1", "+a", "-a", "@a", " =1", "\t1", "-1+1", "-1\n=2"])
def test_what_a_spreadsheet_would_run_is_marked_as_text(text):
    assert spreadsheet_cell(text) == "'" + text


def test_two_processes_read_standard_input_in_order(pipeline):
    texts = [f"{toy.sentence(row)} {number}" for number, row in enumerate(toy.ROWS * 25)]
    command = ["-m", "spacy_nnlect", "predict", pipeline, "--input-format", "csv", "--n-process", 2]
    printed = toy.run_python(*command, input="\n".join(["text", *texts])).stdout
    results = list(map(json.loads, printed.splitlines()))
    assert [own["text"] for own in results] == texts
    expected = toy.outputs(spacy.load(pipeline), texts[-2:])
    toy.assert_same(results[-2:], expected)


def lengths(texts):
    return list(map(len, texts))


@pytest.mark.parametrize("count", [1, 2])
def test_workers_read_only_a_few_batches_ahead(count):
    records = iter([Record(0, "ab", {}, None, "ab")] * 100)
    with start_workers(lengths, count) as workers:
        assert next(workers.run(records, batch_size=3))[1] == 2
    assert len(list(records)) >= 100 - 3 * 5


@pytest.mark.parametrize(("ending", "faults"), [(".csv", [300]), (".tsv", [])])
def test_a_stray_quote_in_a_pipe_costs_no_other_row(ending, faults, tmp_path):
    texts = [{300: '"Open speech', 2000: '6 ft 2" tall'}.get(n, f"row {n}") for n in range(3000)]
    mark = {".csv": ",", ".tsv": "\t"}[ending]
    content = "".join(f"{text}{mark}x\n" for text in ["text", *texts])
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[content], daemon=True).start()
    records = list(read_records(tmp_path / "pipe", ReadOptions(), ending))
    assert [record.fields["text"] for record in records] == texts
    assert [number for number, record in enumerate(records) if record.fault] == faults
