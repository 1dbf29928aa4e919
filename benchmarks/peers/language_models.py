"""The language model's peers. Their score is in bits a character, one for each line's end."""

import math
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import spacy
import torch
from corpora import Corpus

from spacy_nnlect.bridge.layer import shim_of
from spacy_nnlect.text.transcription import Source

from .systems import System, in_batches_of_one

# Sentences to their natural log-probabilities.
Scorer = Callable[[list[str]], list[float]]


def peers(
    corpus: Corpus,
    folder: Path,
    *,
    ours: spacy.Language,
    texts: list[str],
    lmplz: str | None,
    **_: object,
) -> Iterator[System]:
    def system(name: str, scorer: Scorer, most_texts: int) -> System:
        bits = -sum(scorer(texts)) / math.log(2) / sum(len(text) + 1 for text in texts)
        return System(name, bits, in_batches_of_one(scorer), most_texts)

    yield system("distilgpt2", load_distilgpt2(), 200)
    if lmplz:
        yield system("KenLM 5-gram", train_kenlm(lmplz, corpus, ours, folder), len(texts))


def train_kenlm(lmplz: str, corpus: Corpus, ours: spacy.Language, folder: Path) -> Scorer:
    """Over our model's units, so that it too must pay for every character."""
    import kenlm

    transcriber = shim_of(ours.get_pipe("nnlect_lm").model).module.transcriber

    def in_units(text: str) -> str:
        if not transcriber.needs_tokens:
            return " ".join(map(str, transcriber.units.encode(text)))
        (line,) = transcriber.read(Source(text, ours.make_doc(text)))
        return " ".join(map(str, line.units))

    lines = filter(None, map(str.strip, Path(corpus.train).read_text("utf-8").splitlines()))
    text = "".join(in_units(line) + "\n" for line in lines)
    options = ["--order", "5", "--memory", "1G", "--discount_fallback", "--arpa", folder / "arpa"]
    subprocess.run([lmplz, *options], input=text.encode(), check=True, capture_output=True)
    model = kenlm.Model(str(folder / "arpa"))
    return lambda texts: [math.log(10) * model.score(in_units(own)) for own in texts]


def load_distilgpt2() -> Scorer:
    """Scores sentences in batches of 32, sorted by length so that there is little padding."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
    end = tokenizer.eos_token_id

    @torch.inference_mode()
    def score(texts: list[str]) -> list[float]:
        rows, scores = sorted(tokenizer(texts)["input_ids"], key=len), []
        for start in range(0, len(rows), 32):
            batch = [torch.tensor([end, *row, end]) for row in rows[start : start + 32]]
            ids = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True, padding_value=-100)
            hidden = model.transformer(ids[:, :-1].clamp(min=0), use_cache=False)[0]
            real = ids[:, 1:] >= 0
            losses = torch.nn.functional.cross_entropy(
                model.lm_head(hidden[real]), ids[:, 1:][real], reduction="none"
            )
            scores += [-own.sum().item() for own in losses.split(real.sum(dim=1).tolist())]
        return scores

    return score
