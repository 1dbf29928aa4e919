"""Running a pipeline over a file: one output for each input, in order."""

import csv
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Literal, TextIO

from spacy.language import Language

from ..corpus.texts import Record
from ..display.plain_text import describe_doc
from ..extensions import to_json
from .workers import Job
from .writing import json_line, spreadsheet_cell

OutputFormat = Literal["jsonl", "csv", "readable"]
Results = Iterable[tuple[Record, Any]]

ENDINGS = (".csv", ".jsonl", ".ndjson", ".json")
_PREDICTED = "predicted_"
_NOT_IN_CSV = ("text", "tokens", "translations", "alignment")
# Takes in the keys of JSON records that the first one lacks, as a CSV header can't grow.
_OTHER_COLUMNS = "other_columns"


def make_job(nlp: Language, output_format: OutputFormat) -> Job[Any]:
    # A setting that no text can satisfy is the command's error, and not every record's.
    nlp("A")
    return partial(_predict, nlp, describe_doc if output_format == "readable" else to_json)


def _predict(nlp: Language, export: Callable[..., Any], texts: list[str]) -> list[Any]:
    # Outside a zone, the vocab would keep every word that it has met.
    with nlp.memory_zone():
        return [export(doc) for doc in nlp.pipe(texts)]


def encoding_of(output_format: OutputFormat) -> str:
    """Without a byte-order mark, Excel reads a CSV file in the system's old encoding."""
    return "utf-8-sig" if output_format == "csv" else "utf-8"


def write_results(
    results: Results, file: TextIO, output_format: OutputFormat, columns: list[str]
) -> Iterator[Record]:
    """Yields each record once its result is written. `columns` are from `result_columns`."""
    if output_format == "csv":
        yield from _write_csv(results, file, columns)
        return
    for record, result in results:
        if output_format == "jsonl":
            file.write(json_line(_json_row(record, result)))
        else:
            file.write(
                f"{record.text}\n{f'  error        {record.fault}' if record.fault else result}\n"
            )
        yield record


def _json_row(record: Record, result: dict[str, Any] | None) -> dict[str, Any]:
    """Results keep their names. A user's column of the same name becomes input_NAME."""
    result = {"error": record.fault, "line": record.line} if result is None else result
    row = {}
    for name, value in record.fields.items():
        is_the_text = (
            name == "text" and isinstance(value, str) and value.strip() == record.text.strip()
        )
        while not is_the_text and (name in result or name in row):
            name = f"input_{name}"
        row[name] = value
    return row | result


def result_columns(nlp: Language) -> list[str]:
    """From the pipeline, not from the first record, which may have no entities or be bad."""
    result = to_json(nlp("A"))
    assigned = {own for name in nlp.pipe_names for own in nlp.get_pipe_meta(name).assigns}
    names = [*_flattened(result), *(["ents"] if "doc.ents" in assigned else [])]
    return [name for name in dict.fromkeys(names) if not name.endswith(_NOT_IN_CSV)]


def _flattened(result: dict[str, Any]) -> dict[str, Any]:
    flat = {}
    for name, value in result.items():
        if name.endswith(("categories", "flags")):
            value = "; ".join(value or ())
        if name != "cats":
            flat[name] = value
        if name.endswith("category"):
            flat[f"{name}_confidence"] = result.get("cats", {}).get(value)
    return flat | ({"cats": result["cats"]} if "cats" in result else {})


def _write_csv(results: Results, file: TextIO, predicted: list[str]) -> Iterator[Record]:
    writer, own = csv.writer(file), None
    held: list[tuple[Record, Any]] = []
    for pair in _with_end(results):
        held += [pair] if pair else []
        # The header waits for a record that could be parsed, since only that has the columns.
        if own is None and pair and pair[0].fault and not pair[0].fields and len(held) < 1000:
            continue
        if own is None:
            own = list(_fields(held[-1][0])) if held else ["text"]
            is_json = any(record.raw and record.fields for record, _ in held)
            added = [_free_name(name, own) for name in (*predicted, "error")]
            writer.writerow(map(spreadsheet_cell, [*own, *[_OTHER_COLUMNS] * is_json, *added]))
        for record, result in held:
            fields, flat = dict(_fields(record)), _flattened(result or {})
            cells = [fields.pop(name, None) for name in own] + [fields or None] * is_json
            error = record.fault and f"line {record.line}: {record.fault}"
            writer.writerow(map(spreadsheet_cell, [*cells, *map(flat.get, predicted), error]))
            yield record
        held = []


def _with_end(results: Results) -> Iterator[tuple[Record, Any] | None]:
    yield from results
    yield None


def _fields(record: Record) -> dict[str, Any]:
    return record.fields or {"text": record.text or record.raw.rstrip("\n")[:1000]}


def _free_name(name: str, taken: list[str]) -> str:
    while name.casefold() in map(str.casefold, taken):
        name = _PREDICTED + name
    return name
