"""Translation pairs from a TMX translation memory."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .columns import tidy
from .files import CorpusError, ReadOptions, naming_errors
from .labels import report_skipped

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_tmx(path: Path, options: ReadOptions) -> Iterator[tuple[int, str, str]]:
    """Each unit's line, source and target. The file itself declares its encoding."""
    declared, units = _parse(path)
    present = sorted({lang for _, texts in units for lang in texts})
    source = _choose(path, options.source_lang or declared, present, "--source-lang")
    others = [lang for lang in present if lang != source]
    target = _choose(path, options.target_lang, others, "--target-lang")
    skipped = []
    for line, texts in units:
        if texts.get(source) and texts.get(target):
            yield line, texts[source], texts[target]
        else:
            skipped.append(line)
    report_skipped(path, skipped, f"that lack {source} or {target}")


def _parse(path: Path) -> tuple[str | None, list[tuple[int, dict[str, str]]]]:
    """The header's source language, and each unit's line and texts by language."""
    from lxml import etree

    declared, units = None, []
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with naming_errors(path), opener(path, "rb") as file:
            # An entity could pull a local file into the corpus.
            parser = etree.iterparse(file, tag=("{*}header", "{*}tu"), resolve_entities=False)
            for _, element in parser:
                if etree.QName(element).localname == "header":
                    declared = element.get("srclang")
                    continue
                texts = {
                    _code(own.get(_LANG) or own.get("lang", "")): tidy(_content(segment))
                    for own in element.iterfind("{*}tuv")
                    for segment in own.iterfind("{*}seg")
                }
                units.append((element.sourceline, texts))
                element.clear()
    except etree.XMLSyntaxError as error:
        raise CorpusError(
            path, f"this is not well-formed XML: {error.msg}.", error.lineno
        ) from error
    return None if declared == "*all*" else declared, units


def _content(element: Any) -> str:
    """An inline element holds the markup that it stands for. An empty one stays as a tag."""
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str):
            name = child.tag.rpartition("}")[2]
            attributes = "".join(f' {key}="{value}"' for key, value in child.items())
            parts.append(_content(child) or f"<{name}{attributes}/>")
        elif str(child).startswith("&"):
            parts.append(str(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _choose(path: Path, wanted: str | None, present: list[str], option: str) -> str:
    """`en` finds en-us, if that is the only English."""
    found = present
    if wanted:
        code = _code(wanted)
        found = [code] if code in present else [c for c in present if c.partition("-")[0] == code]
    if len(found) != 1:
        raise CorpusError(
            path, f"the languages to choose from are {present}. Name one with {option}."
        )
    return found[0]


def _code(lang: str) -> str:
    return lang.strip().lower().replace("_", "-")
