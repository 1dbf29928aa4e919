"""Source terms, and the target terms that must stand for them."""

from collections.abc import Iterator, Mapping

from .protection import WORD, Protected, plain_word


class Glossary:
    """A term in lower case matches in any case, and one with a capital only as it is written."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self.terms = dict(terms)
        self._targets: dict[tuple[str, ...], str] = {}
        self._lengths: dict[str, set[int]] = {}
        for source, target in self.terms.items():
            if not all(isinstance(term, str) and term.strip() for term in (source, target)):
                raise ValueError(f"A glossary maps text to text, not {source!r} to {target!r}.")
            words = tuple(map(plain_word, WORD.findall(source)))
            self._targets[words] = target.strip()
            self._lengths.setdefault(words[0].lower(), set()).add(len(words))

    def find(self, text: str) -> Iterator[Protected]:
        """Whole words on one line, from left to right, and at each place the longest term first."""
        if not self._targets:
            return
        found = list(WORD.finditer(text))
        for place, first in enumerate(found):
            for length in sorted(self._lengths.get(plain_word(first[0]).lower(), ()), reverse=True):
                run = found[place : place + length]
                words = tuple(plain_word(word[0]) for word in run)
                target = self._targets.get(words) or self._targets.get(tuple(map(str.lower, words)))
                if target and len(text[first.start() : run[-1].end()].splitlines()) == 1:
                    yield Protected(first.start(), run[-1].end(), "word", target)
