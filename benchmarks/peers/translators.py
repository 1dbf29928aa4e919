"""The translator's peer, for speed alone."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
import spacy
from corpora import Corpus

from spacy_nnlect.bridge.layer import shim_of
from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.extensions import get_target
from spacy_nnlect.text.units import load_units

from .systems import System, in_batches_of_one

# Transformer-tiny of Wu et al. (2021).
LAYERS, HEADS, WIDTH, INNER_WIDTH = 4, 4, 128, 256


def peers(corpus: Corpus, folder: Path, *, ours: spacy.Language, **_: object) -> Iterator[System]:
    """Its output is held to the references' mean length, so its weights need no training."""
    facts = shim_of(ours.get_pipe("nnlect_translator").model).facts
    units, docs = (
        load_units(facts["units"]),
        read_docs("translator", corpus.test, ours, ReadOptions()),
    )
    length = round(fmean(len(units.encode(get_target(doc))) for doc in docs))
    peer = build_ctranslate2(len(units), len(facts["outputs"]), folder)
    settings = {"beam_size": 5, "min_decoding_length": length, "max_decoding_length": length}

    def translate(texts: list[str]) -> object:
        sources = [list(map(str, units.encode(text))) for text in texts]
        return peer.translate_batch(sources, max_batch_size=64, **settings)

    yield System(
        "CTranslate2", None, in_batches_of_one(translate), note=f"untrained, {length} steps"
    )


def build_ctranslate2(source_units: int, target_units: int, folder: Path) -> object:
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
    spec.save(str(folder))
    return ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=1)
