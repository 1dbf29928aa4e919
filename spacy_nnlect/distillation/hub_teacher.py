"""A Hugging Face classification or token-classification model as a teacher."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc

from ..bridge.device import current_device, quickest_floats
from ..text.batching import group_by_length
from ..text.tags import OUTSIDE
from .opinions import Opinion, StudentTask

_HEADS = {"textcat": "ForSequenceClassification", "ner": "ForTokenClassification"}
_MAX_PIECES = 512
_PADDED_PIECES = 1024
_NEGLIGIBLE = 1e-3


class HubTeacher:
    """A text that is too long for the model is read in overlapping windows."""

    def __init__(self, task: StudentTask, name: str, floats: torch.dtype | None = None) -> None:
        import transformers

        self._task, self._device = task, current_device()
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # Loading another kind of model would give it a head of random weights.
        if not any(own.endswith(_HEADS[task]) for own in config.architectures or ()):
            raise ValueError(
                f"A teacher for {task} must be a model {_HEADS[task]}, but {name} is "
                f"{', '.join(config.architectures or ['of no stated kind'])}."
            )
        self._names = [config.id2label[index] for index in range(config.num_labels)]
        if config.problem_type == "regression" or (task == "ner" and OUTSIDE not in self._names):
            raise ValueError(f"The outputs of {name} are no labels for {task}: {self._names}.")
        self._is_multilabel = task == "textcat" and (
            config.problem_type == "multi_label_classification" or len(self._names) == 1
        )
        self.labels = self._names if task == "textcat" else _entity_labels(self._names)
        loader = getattr(transformers, f"AutoModel{_HEADS[task]}")
        floats = floats or quickest_floats(self._device)
        model = loader.from_pretrained(name, trust_remote_code=False, dtype=floats).eval()
        # Byte-level tokenizers need to be told that each of a list of words follows a space.
        options = {"add_prefix_space": True} if task == "ner" else {}
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False, **options
        )
        # RoBERTa's first two positions are reserved.
        positions = getattr(config, "max_position_embeddings", _MAX_PIECES + 2) - 2
        self._window = min(self._tokenizer.model_max_length, positions, _MAX_PIECES)
        digest = hashlib.blake2b(repr((self._names, self._is_multilabel, floats)).encode())
        for weights in model.parameters():
            digest.update(weights.detach().float().contiguous().numpy())
        self.identity = digest.hexdigest()
        self.size = sum(torch.float32.itemsize * weights.numel() for weights in model.parameters())
        self._model = model.to(self._device)

    def __call__(self, docs: Sequence[Doc]) -> list[Opinion]:
        by_word = self._task == "ner"
        texts = [[token.text.strip() for token in doc] if by_word else doc.text for doc in docs]
        windows = self._tokenizer(
            texts,
            is_split_into_words=by_word,
            truncation=True,
            max_length=self._window,
            stride=self._window // 4,
            return_overflowing_tokens=True,
        )
        owners = windows.pop("overflow_to_sample_mapping")
        read: list[list[tuple[Any, np.ndarray]]] = [[] for _ in docs]
        for window, probabilities in sorted(self._run(windows), key=lambda pair: pair[0]):
            read[owners[window]].append((windows.word_ids(window), probabilities))
        if by_word:
            return [self._tags(len(doc), own) for doc, own in zip(docs, read, strict=True)]
        return list(map(self._categories, read))

    @torch.inference_mode()
    def _run(self, windows: Any) -> Iterator[tuple[int, np.ndarray]]:
        lengths = list(map(len, windows["input_ids"]))
        for group in group_by_length(lengths, padded_size=_PADDED_PIECES):
            rows = {name: [values[index] for index in group] for name, values in windows.items()}
            inputs = self._tokenizer.pad(rows, padding_side="right", return_tensors="pt")
            logits = self._model(**inputs.to(self._device)).logits.float()
            probabilities = logits.sigmoid() if self._is_multilabel else logits.softmax(dim=-1)
            yield from zip(group, probabilities.numpy(force=True), strict=True)

    def _categories(self, windows: list[tuple[Any, np.ndarray]]) -> Opinion:
        pieces, probabilities = zip(*windows, strict=True)
        mean = np.average(probabilities, axis=0, weights=list(map(len, pieces)))
        return dict(zip(self._names, mean.tolist(), strict=True))

    def _tags(self, length: int, windows: list[tuple[Any, np.ndarray]]) -> Opinion:
        """A word's tag is its first piece's, in the window where that has most context."""
        tags, context = np.zeros((length, len(self._names))), np.full(length, -1)
        for words, probabilities in windows:
            # A later window may open in the middle of a word, which the one before has whole.
            seen = {next((word for word in words if word is not None), None)}
            seen = {word for word in seen if word is not None and context[word] >= 0}
            for place, word in enumerate(words):
                if word is not None and word not in seen:
                    seen.add(word)
                    if (room := min(place, len(words) - 1 - place)) > context[word]:
                        tags[word], context[word] = probabilities[place], room
        return _starts_and_continuations(self._names, tags, has_pieces=context >= 0)


def _split_tag(name: str) -> tuple[str, str]:
    has_position = name[0] in "BIELSU" and name[1:2] in ("-", "_")
    return (name[0], name[2:]) if has_position else ("I", name)


def _entity_labels(names: list[str]) -> list[str]:
    return sorted({_split_tag(name)[1] for name in names if name != OUTSIDE})


def _starts_and_continuations(names: list[str], tags: np.ndarray, has_pieces: Any) -> Opinion:
    """From the tags (words, names) of any scheme. In IO and IOB1, an I may start an entity."""
    marked: dict[str, np.ndarray] = {}
    for name, column in zip(names, tags[has_pieces].T, strict=True):
        if name != OUTSIDE:
            position, label = _split_tag(name)
            marked.setdefault(label, np.zeros((2, len(column))))[int(position in "IEL")] += column
    opinion = {}
    for label, (begins, inside) in marked.items():
        before = np.append(0.0, begins + inside)[:-1]
        if (begins + inside).max(initial=0) > _NEGLIGIBLE:
            opinion[label] = np.zeros((len(tags), 2), dtype=np.float16)
            opinion[label][has_pieces] = np.c_[begins + inside * (1 - before), inside * before]
    return opinion
