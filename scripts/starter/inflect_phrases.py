"""English and French word forms for generate.py."""

import random
import re
from pathlib import Path
from typing import NamedTuple

VERB_LINES = (Path(__file__).parent / "verbs.table").read_text(encoding="utf-8").splitlines()
VERBS = {(lang, verb): forms for lang, verb, *forms in map(str.split, VERB_LINES)}
VOWEL = r"(?!onze)(?:[aeiouéèêâîœAEIOUÉÎ]|h(?:ô|eure|omme|iver|abit|isto|oraire|u[iî]|élico))"
# Masculine, feminine, plural, and the singular before a vowel.
DETERMINERS = {
    "the": ("le", "la", "les", ""),
    "a": ("un", "une", "des", ""),
    "some": ("du", "de la", "des", "de l'"),
    "my": ("mon", "ma", "mes", "mon"),
    "his": ("son", "sa", "ses", "son"),
    "her": ("son", "sa", "ses", "son"),
    "our": ("notre", "notre", "nos", ""),
    "your": ("votre", "votre", "vos", ""),
    "their": ("leur", "leur", "leurs", ""),
    "this": ("ce", "cette", "ces", ""),
}
CONTRACTIONS = {
    r"\b([Dd]o|does|did|is|are|was|were|has|have|could|should) not\b": r"\1n't",
    r"\bwill not\b": "won't",
    r"\bcannot\b": "can't",
    r"\bI am(?= \w)": "I'm",
    r"\b([Ww]e|[Yy]ou|[Tt]hey) are(?= \w)": r"\1're",
    r"\b([Ii]t|[Ss]?[Hh]e|That|What|Where|There) is(?= \w)": r"\1's",
    r"\b(I|[Ww]e|[Tt]hey|[Ss]?[Hh]e|It) will(?= \w)": r"\1'll",
    r"\b(I|[Ww]e) would(?= \w)": r"\1'd",
    r"\b(I|[Ww]e) have(?= never| already| been| lost)": r"\1've",
}


class Phrase(NamedTuple):
    en: str
    fr: str
    tag: str = ""


def person(tag: str) -> int:
    """Index into I, he or she, we, you, they."""
    return {"m1": 0, "mp1": 2, "m2": 3}.get(tag, 4 if "p" in tag else 1)


def agree(text: str, tag: str) -> str:
    if not tag:
        return text
    index = {2: int("p" in tag), 4: ("f" in tag) + 2 * ("p" in tag), 5: person(tag)}
    text = text.replace("+", "</e/s/es>").replace("^", "</s>")
    return re.sub("<(.*?)>", lambda m: m[1].split("/")[index[m[1].count("/") + 1]], text)


def english_verb(phrase: str, form: str, tag: str) -> str:
    verb, space, rest = phrase.partition(" ")
    stem = verb.removesuffix("e")
    third = verb + ("es" if verb.endswith(("s", "sh", "ch", "x")) else "s")
    third, past, gerund = VERBS.get(("en", verb), (third, stem + "ed", stem + "ing"))
    be, single = ("am", "is", "are", "are", "are")[person(tag)], person(tag) == 1
    forms = {
        "pres": third if single else verb,
        "past": past,
        "fut": f"will {verb}",
        "ing": f"{be} {gerund}",
        "gerund": gerund,
        "lets": verb,
        "notpres": f"{'does' if single else 'do'} not {verb}",
        "notpast": f"did not {verb}",
        "notfut": f"will not {verb}",
        "noting": f"{be} not {gerund}",
    }
    return forms[form] + space + rest


def french_verb(phrase: str, form: str, tag: str) -> str:
    verb, space, rest = phrase.partition(" ")
    if form == "gerund" or verb == "∅":
        return phrase
    if ("fr", verb) not in VERBS and not verb.endswith("er"):
        raise ValueError(f"Add {verb!r} to verbs.table")
    stem = verb[:-2]
    ons = re.sub("c$", "ç", re.sub("g$", "ge", stem)) + "ons"
    regular = [stem + "e", stem + "e", ons, stem + "ez", stem + "ent", stem + "é", verb]
    *present, participle, future = VERBS.get(("fr", verb), regular)
    finite, rest = present[2 if form == "lets" else person(tag)], space + rest
    if form.endswith("fut"):
        finite = future + ("ai", "a", "ons", "ez", "ont")[person(tag)]
    elif form.endswith("past"):
        # Only the participles that agree with the subject take être.
        finite = VERBS["fr", "être" if "+" in participle else "avoir"][person(tag)]
    if form.startswith("not"):
        finite = f"ne {finite} pas"
        rest = re.sub(r"^ (?:une? |des |du |de la |de l')", " de ", rest)
    return finite + (f" {participle}" if form.endswith("past") else "") + rest


def inflect(phrase: Phrase, form: str | None, subject: str) -> tuple[str, str]:
    en, fr, tag = phrase
    if not form:
        return en, fr
    if form in DETERMINERS:
        plural = "p" in tag
        word = DETERMINERS[form][2 if plural else int("f" in tag)]
        if not plural and re.match(VOWEL, fr):
            word = "cet" if word == "ce" else DETERMINERS[form][3] or word
        english = {"a": "", "this": "these"}.get(form, form) if plural else form
        return f"{english} {en}".strip(), f"{word} {fr}".replace("' ", "'")
    if form in ("in", "to", "from"):
        # The article of a country picks its preposition; cities have none.
        bare = re.sub("^(?:la |l')", "", fr)
        word = "de" if form == "from" else "à" if bare == fr else "en"
        return f"{form} {en}", f"{word} {bare}"
    return english_verb(en, form, subject), french_verb(fr, form, subject)


def polish(sentence: Phrase, rng: random.Random) -> Phrase:
    """Apply the spelling rules that reach across slots."""
    en, fr = (text[0].upper() + text[1:] for text in sentence[:2])
    en = re.sub(r"\b([Aa]) (?=[aeiouAEIO])(?!one|euro|uni)", r"\1n ", en)
    if rng.random() < 0.55:
        for pattern, short in CONTRACTIONS.items():
            en = re.sub(pattern, short, en)
    fr = re.sub(r"\bde (?:des|du) ", "de ", fr)
    fr = re.sub(rf"(?<![\w-])([JjLlDdnms]|[Qq]u|[Pp]arce qu)e (?={VOWEL})", r"\1'", fr)
    fr = re.sub(rf"\b([Ll])a (?={VOWEL})", r"\1'", fr)
    for long, short in {"à le": "au", "à les": "aux", "de le": "du", "de les": "des"}.items():
        fr = re.sub(rf"\b{long} ", f"{short} ", fr)
        fr = re.sub(f"^{long.capitalize()} ", f"{short.capitalize()} ", fr)
    return Phrase(en, re.sub(r" ?([?!])", r" \1", fr))
