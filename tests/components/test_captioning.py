"""The translator over vectors that come with the Doc."""

import functools
import itertools
import pickle

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import DocBin
from spacy.training import Example

import spacy_nnlect
from spacy_nnlect import set_source_vectors, to_json, translation_example

from .. import toy

WORDS = ["red", "green", "blue", "black"]
ROWS = [row for length in (1, 2, 3) for row in itertools.permutations(WORDS, length)]
CONFIG = toy.ROOT / "configs" / "lectures" / "translator_captioning.cfg"


def doc_of(nlp, row, text=""):
    """One vector a word, far from zero and at a scale that would saturate a network."""
    vectors = np.eye(len(WORDS) + 1)[list(map(WORDS.index, row))]
    return set_source_vectors(nlp.make_doc(text), 5000 + 300 * vectors)


def examples(nlp):
    return [translation_example(nlp, doc_of(nlp, row), " ".join(row)) for row in ROWS]


@functools.cache
def _pickled():
    model = {"source": "vectors", "units": "word"}
    return pickle.dumps(toy.train("translator", examples, epochs=50, model=model))


@pytest.fixture
def nlp():
    return pickle.loads(_pickled())


def outputs(nlp, **options):
    return list(map(to_json, nlp.pipe((doc_of(nlp, row) for row in ROWS), **options)))


def test_it_says_what_the_vectors_stand_for_in_their_order(nlp):
    assert [own["translation"] for own in outputs(nlp)] == list(map(" ".join, ROWS))


def test_a_result_is_the_same_alone_in_workers_and_after_loading(nlp, tmp_path):
    alone = [to_json(nlp(doc_of(nlp, row))) for row in ROWS]
    nlp.to_disk(tmp_path)
    toy.assert_same(outputs(spacy.load(tmp_path)), alone)
    toy.assert_same(outputs(nlp, n_process=2, batch_size=7), alone)


def test_candidates_have_the_scores_of_given_captions_and_weights_over_the_vectors(nlp):
    pipe = toy.pipe_of(nlp)
    pipe.n_best = 2
    doc = nlp(doc_of(nlp, WORDS[:3], "a.png"))
    texts, scores = zip(*doc._.translations, strict=True)
    assert len(set(texts)) == 2
    assert pipe.score_pairs([doc] * 2, texts) == pytest.approx(scores, abs=1e-4)
    (attention,) = pipe.attention(doc)
    assert attention.source == ["0", "1", "2"]
    assert attention.weights.sum(axis=1) == pytest.approx([1, 1, 1], abs=1e-5)
    assert "red green blue" in spacy_nnlect.render(doc, nlp)


def test_a_caption_can_be_far_longer_than_its_source():
    caption = " ".join(f"w{number}" for number in range(30))

    def one_vector(nlp):
        return [translation_example(nlp, set_source_vectors(nlp.make_doc(""), [1, 2]), caption)]

    nlp = toy.train(
        "translator", one_vector, epochs=80, model={"source": "vectors", "units": "word"}
    )
    doc = nlp(one_vector(nlp)[0].predicted)
    assert (doc._.translation, doc._.translation_flags) == (caption, [])


def test_one_vector_of_any_kind_of_tensor_gets_all_the_attention(nlp):
    vector = torch.ones(5, dtype=torch.bfloat16, requires_grad=True)
    (attention,) = toy.pipe_of(nlp).attention(set_source_vectors(nlp.make_doc(""), vector))
    assert attention.weights.tolist() == [[1.0]] * len(attention.target)


def test_the_scale_is_that_of_all_the_data_however_it_is_ordered():
    nlp = toy.untrained("translator", model={"source": "vectors"})
    docs = (set_source_vectors(nlp.make_doc(""), [100 * (number % 2)]) for number in range(300))
    training = [translation_example(nlp, doc, "a") for doc in docs]
    nlp.initialize(lambda: training)
    facts = toy.pipe_of(nlp).model.shims[0].facts
    assert [*facts["mean"], *facts["spread"]] == [50, 50]


def test_a_translator_of_text_refuses_vectors_and_other_components_ignore_them():
    nlp = toy.untrained("translator")
    with pytest.raises(ValueError, match="source vectors"):
        nlp.initialize(lambda: examples(nlp))
    categorizer = toy.trained("textcat")
    example = Example.from_dict(doc_of(categorizer, ["red"]), {"cats": {"loves": 1}})
    assert categorizer.update([example]) == {"nnlect_textcat": 0}


def test_the_commands_train_and_score_docs_with_no_text(tmp_path, capsys):
    corpus, model = tmp_path / "captions.spacy", tmp_path / "model"
    references = [example.reference for example in examples(spacy.blank("en"))]
    DocBin(docs=references, store_user_data=True).to_disk(corpus)
    overrides = toy.small_overrides("translator", 4)
    spacy_nnlect.train("translator", corpus, model, config=CONFIG, overrides=overrides)
    printed = capsys.readouterr().out
    assert "Duplicates: 0." in printed
    assert "also in the training data: 0 of" in printed
    assert "chrf" in toy.run("evaluate", model, corpus, "--report", tmp_path / "report.html")


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (None, "got a plain text"),
        (np.ones((2, 3)), "5 numbers, but .* have 3"),
        (np.ones((1, 2, 5)), "shape"),
        (np.ones((0, 5)), "shape"),
        (np.ones((2001, 5)), "2,000 positions"),
        (np.full((1, 5), np.nan), "finite"),
    ],
)
def test_bad_vectors_are_refused(nlp, vectors, message):
    with pytest.raises(ValueError, match=message):
        nlp("a.png" if vectors is None else set_source_vectors(nlp.make_doc(""), vectors))


def test_the_example_captions_pictures(tmp_path):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 56}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(tmp_path / "dino")
    transformers.BitImageProcessor().save_pretrained(tmp_path / "dino")
    toy.run_python(toy.ROOT / "examples" / "draw_shapes.py", "shapes", 12, 0, cwd=tmp_path)
    pictures = sorted((tmp_path / "shapes").glob("*.png"))
    script = toy.ROOT / "examples" / "caption.py", *pictures, "--encoder", "dino"
    toy.run_python(*script, "--write", "shapes.spacy", cwd=tmp_path)
    options = {"config": CONFIG, "overrides": toy.small_overrides("translator", 4)}
    spacy_nnlect.train("translator", tmp_path / "shapes.spacy", tmp_path / "model", **options)
    lines = toy.run_python(*script, "--model", "model", cwd=tmp_path).stdout.split("\n")
    assert [line.split("\t")[0] for line in lines if ".png\t" in line] == [p.name for p in pictures]
