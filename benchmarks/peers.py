"""The language model's and the translator's peers, from the `bench` extra, on one thread."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spacy
import torch
from corpora import Corpus

# Transformer-tiny of Wu et al. (2021).
LAYERS, HEADS, WIDTH, INNER_WIDTH = 4, 4, 128, 256


def train_kenlm(
    lmplz: str, corpus: Corpus, nlp: spacy.Language, scratch: Path
) -> Callable[[str], float]:
    """A 5-gram model over the pipeline's tokens, as a function from a sentence to its score."""
    import kenlm

    def tokenized(text: str) -> str:
        # KenLM keeps the name <unk> for itself.
        return " ".join(token.text for token in nlp.make_doc(text)).replace("<unk>", "UNK")

    lines = Path(corpus.train).read_text(encoding="utf-8").splitlines()
    command = [
        lmplz,
        "--order",
        "5",
        "--memory",
        "1G",
        "--discount_fallback",
        "--arpa",
        scratch / "lm",
    ]
    text = "".join(tokenized(line) + "\n" for line in lines)
    subprocess.run(command, input=text.encode(), check=True, capture_output=True)
    model = kenlm.Model(str(scratch / "lm"))

    def score(text: str) -> float:
        return model.score(tokenized(text))

    score.bare = model.score
    return score


def load_distilgpt2() -> Callable[[list[str]], list[float]]:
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


def build_ctranslate2(source_units: int, target_units: int, scratch: Path) -> object:
    """Transformer-tiny at int8, with random weights, whose units are the numbers as strings."""
    import ctranslate2

    generator = np.random.default_rng(0)

    def fill(layer: object, outputs: int, inputs: int) -> None:
        layer.weight = generator.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)

    def fill_norm(norm: object) -> None:
        norm.gamma, norm.beta = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)

    spec = ctranslate2.specs.TransformerSpec.from_config(LAYERS, HEADS)
    fill(spec.encoder.embeddings[0], source_units, WIDTH)
    fill(spec.decoder.embeddings, target_units, WIDTH)
    fill(spec.decoder.projection, target_units, WIDTH)
    for stack in (spec.encoder, spec.decoder):
        fill_norm(stack.layer_norm)
        for layer in stack.layer:
            blocks = [(layer.self_attention, (3, 1))]
            blocks += [(layer.attention, (1, 2, 1))] if stack is spec.decoder else []
            for block, multiples in blocks:
                fill_norm(block.layer_norm)
                for linear, multiple in zip(block.linear, multiples, strict=True):
                    fill(linear, multiple * WIDTH, WIDTH)
            fill_norm(layer.ffn.layer_norm)
            fill(layer.ffn.linear_0, INNER_WIDTH, WIDTH)
            fill(layer.ffn.linear_1, WIDTH, INNER_WIDTH)
    names = ["<unk>", "<s>", "</s>", *map(str, range(3, source_units))]
    spec.register_source_vocabulary(names)
    spec.register_target_vocabulary(names[:target_units])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(scratch))
    return ctranslate2.Translator(str(scratch), compute_type="int8", intra_threads=1)
