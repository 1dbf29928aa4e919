import itertools

import numpy as np
import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_nnlect import distill
from spacy_nnlect.distillation import cache
from spacy_nnlect.distillation.augmentation import variants
from spacy_nnlect.distillation.hub_teacher import HubTeacher, _starts_and_continuations
from spacy_nnlect.distillation.label_names import match_labels
from spacy_nnlect.distillation.labeller import Labeller
from spacy_nnlect.distillation.opinions import annotate, entities_of
from spacy_nnlect.distillation.teacher import PipelineTeacher
from spacy_nnlect.distillation.unlabelled import without
from spacy_nnlect.networks.crf import CRF
from spacy_nnlect.text.tags import biluo_tags, legal_transitions, tags_to_spans

from .. import tiny_transformers, toy

STUDENTS = ["textcat", "ner"]
BLANK = spacy.blank("en")


@pytest.fixture(scope="module")
def teachers(tmp_path_factory):
    return {
        task: tiny_transformers.teacher(task, tmp_path_factory.mktemp(task)) for task in STUDENTS
    }


def quickly(task, teacher, data, output, **options):
    options = {"augment_to": 1000, "overrides": toy.small_overrides(task, 150)} | options
    return distill(task, teacher, data["lm"], output, **options)


def saved_docs(path):
    return list(DocBin().from_disk(path).get_docs(BLANK.vocab))


def test_with_no_gold_the_student_takes_the_teachers_labels(teachers, data, tmp_path):
    settings = [f"--{key}={value}" for key, value in toy.small_overrides("ner", 150).items()]
    printed = toy.run(
        *("distill", "ner", "--teacher", teachers["ner"], "--text", data["lm"]),
        *("--output", tmp_path / "model", "--augment-to", 0, "--label-map", "loc=PLACE", *settings),
    )
    doc = spacy.load(tmp_path / "model")("Eve Long visits New York.")
    assert [(e.text, e.label_) for e in doc.ents] == [("Eve Long", "PERSON"), ("New York", "PLACE")]
    assert "Agreement (F1)" in printed
    assert "model-labelled" in printed
    assert "Development F1" not in printed


@pytest.mark.parametrize("task", STUDENTS)
def test_labels_are_matched_to_the_gold_and_development_text_is_kept_out(
    task, teachers, data, tmp_path
):
    nlp, comparison = quickly(task, teachers[task], data, tmp_path / "model", gold=data[task])
    assert set(toy.pipe_of(nlp).labels) == ({"PER", "LOC"} if task == "ner" else set(toy.VERBS))
    assert comparison.teacher.score == 1
    assert min(comparison.student.score, comparison.agreement) > 0.9
    train, dev = (
        saved_docs(tmp_path / "model-cache" / f"model-labelled-model-{part}.spacy")
        for part in ("train", "dev")
    )
    plain = [{doc.text.replace(" ", "") for doc in docs} for docs in (train, dev)]
    assert not plain[0] & plain[1]
    assert len(plain[0]) > len(toy.ROWS)
    assert task == "ner" or any(0.01 < p < 0.99 for doc in train for p in doc.cats.values())


@pytest.mark.parametrize("task", STUDENTS)
def test_a_spacy_pipeline_as_teacher(task, pipeline, data, tmp_path):
    nlp, comparison = quickly(task, pipeline, data, tmp_path / "model", augment_to=0)
    assert toy.pipe_of(nlp).labels == spacy.load(pipeline).get_pipe(f"nnlect_{task}").labels
    assert comparison.agreement > 0.9
    assert comparison.teacher.score is None


def test_entities_of_another_tokenization_arrive_by_offset(tmp_path):
    ruler = spacy.blank("en")
    ruler.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "New York"}])
    ruler.to_disk(tmp_path)
    doc = spacy.tokens.Doc(BLANK.vocab, ["A", "New", "York-based", "firm"])
    (opinion,) = PipelineTeacher("ner", str(tmp_path))([doc])
    assert entities_of(opinion) == [(1, 3, "LOC")]


def test_a_gold_label_that_the_teacher_lacks_is_refused(teachers, data, tmp_path):
    data["ner"].write_text(data["ner"].read_text().replace("loves O", "loves B-FEELING"))
    with pytest.raises(ValueError, match=r"matches \['FEELING'\]"):
        quickly("ner", teachers["ner"], data, tmp_path / "model", gold=data["ner"])


def test_a_model_of_the_wrong_kind_is_refused(teachers):
    with pytest.raises(ValueError, match="ForSequenceClassification"):
        HubTeacher("textcat", str(teachers["ner"]))


def test_a_stopped_labelling_goes_on_and_asks_nothing_twice(tmp_path, monkeypatch):
    class Counting:
        identity = "one"

        def __call__(self, docs):
            if len(asked) == 4 and not stops:
                stops.append(True)
                raise KeyboardInterrupt
            asked.extend(doc.text for doc in docs)
            return [{"length": float(len(doc.text))} for doc in docs]

    asked, stops, teacher = [], [], Counting()
    docs = [BLANK("a" * size) for size in (1, 2, 3, 4, 5, 6, 3)]
    monkeypatch.setattr(cache, "_TOKENS_PER_COMMIT", 2)
    with pytest.raises(KeyboardInterrupt):
        cache.ask(teacher, docs, tmp_path / "cache", "")
    opinions = cache.ask(teacher, docs, tmp_path / "cache", "")
    assert [own["length"] for own in opinions] == [len(doc.text) for doc in docs]
    assert len(asked) == 6
    teacher.identity = "another"
    cache.ask(teacher, docs, tmp_path / "cache", "")
    assert len(asked) == 12


def test_windows_give_each_word_its_first_pieces_tag(tmp_path):
    """With no attention and no positions, a piece's tag is the same wherever it stands."""
    tokenizer, model = tiny_transformers.build("ForTokenClassification", ["O", "B-X"], positions=16)
    model.bert.encoder.layer[0].attention.output.dense.weight.data.zero_()
    model.bert.embeddings.position_embeddings.weight.data.zero_()
    teacher = HubTeacher(
        "ner", str(tiny_transformers.save(tmp_path, tokenizer, model)), torch.float32
    )
    doc = BLANK("Carla visits  Oslo and \u200b Reykjavik\nwith Bob, " * 5 + "w" * 40 + "z end")
    (opinion,) = teacher([doc])
    for token, found in zip(doc, opinion["X"][:, 0], strict=True):
        ids = tokenizer(token.text, return_tensors="pt").input_ids[:, :3]
        expected = model.eval()(ids).logits.softmax(2)[0, 1, 1].item() if ids.shape[1] > 2 else 0
        assert found == pytest.approx(expected, abs=1e-3)


def test_a_classifier_reads_the_end_of_a_long_text(teachers):
    text = "Ann loves Paris. " * 200
    docs = [BLANK(text + end * 200) for end in ("Ann loves Paris. ", "Bob visits Paris. ")]
    same, other = HubTeacher("textcat", str(teachers["textcat"]), torch.float32)(docs)
    assert same != pytest.approx(other, abs=1e-5)


@given(st.lists(st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"]), min_size=1, max_size=8))
def test_sure_tags_give_the_entities_of_the_conll_reader(tags):
    names = sorted(set(tags))
    table = np.array([[float(tag == name) for name in names] for tag in tags])
    opinion = _starts_and_continuations(names, table, np.ones(len(tags), dtype=bool))
    assert entities_of(opinion) == list(tags_to_spans(tags))


def test_the_soft_loss_is_the_cross_entropy_over_all_paths():
    legal = legal_transitions(biluo_tags(["A"]))
    crf, emissions = CRF(legal, learned=True), torch.randn(3, 5, requires_grad=True)
    crf.transitions.data.normal_()
    teacher = torch.randn(3, 5)
    steps = [
        list(itertools.pairwise([0, *path, 0])) for path in itertools.product(range(5), repeat=3)
    ]
    steps = [torch.tensor(own).T for own in steps if all(legal[step] for step in own)]
    own = torch.stack(
        [emissions[range(3), b[:3]].sum() + crf.transitions[a, b].sum() for a, b in steps]
    )
    target = torch.stack([teacher[range(3), b[:3]].sum() for _, b in steps]).softmax(0)
    expected = -target @ own.log_softmax(0)
    loss = crf.soft_loss(emissions, np.array([0, 3]), teacher.numpy())
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    parameters = [emissions, crf.transitions]
    torch.testing.assert_close(*(torch.autograd.grad(own, parameters) for own in (loss, expected)))


def test_variants_are_new_keep_entities_whole_and_only_grow():
    docs = [example.reference for example in toy.examples(BLANK, "ner", toy.ROWS[::7])]
    few, many = (list(variants(docs, words=words, seed=1)) for words in (50, 200))
    assert few == many[: len(few)]
    assert len(few) < len(many) == len(set(many) - {doc.text for doc in docs})
    assert all(("Carla" in text) == ("Diaz" in text) for text in many)


def test_a_text_with_no_entities_is_annotated_as_such():
    assert [token.ent_iob_ for token in annotate("ner", BLANK("no names"), {})] == ["O", "O"]


class Scripted:
    """A teacher whose opinion of a text is in a table."""

    identity, labels = "scripted", ()

    def __init__(self, table):
        self.table = table

    def __call__(self, docs):
        return [self.table[doc.text] for doc in docs]


def with_cats(text, cats):
    doc = BLANK(text)
    doc.cats = cats
    return doc


THREE = {"x": {"a": 0.6, "b": 0.2, "c": 0.2}, "y": {"a": 0.01, "b": 0.0, "c": 0.99}}
SEVERAL = {f"x{n}": {"a": 1.0, "b": 0.0} for n in range(25)} | {"y": {"a": 0.02, "b": 0.01}}


@pytest.mark.parametrize(
    ("table", "gold", "given", "expected"),
    [
        (THREE, [], {"c": ""}, [{"a": 0.75, "b": 0.25}]),
        (THREE, [], {"b": "", "c": ""}, [{"a": 0.6}, {"a": 0.01}]),
        (THREE, [{"a": 1.0}, {"a": 0.0}], {}, [{"a": 0.6}, {"a": 0.01}]),
        (SEVERAL, [], {}, list(SEVERAL.values())),
        (SEVERAL, [{"a": 1.0}, {"b": 1.0}], {}, list(SEVERAL.values())[:-1]),
    ],
)
def test_dropping_labels_invents_no_confidence(table, gold, given, expected, tmp_path):
    labeller, docs = (
        Labeller("textcat", Scripted(table), tmp_path / "cache"),
        list(map(BLANK, table)),
    )
    labeller.settle_names(list(map(with_cats, table, gold)), [], given, sample=docs)
    toy.assert_same([doc.cats for doc in labeller.label(docs, "")], expected)


def test_many_labels_are_all_matched():
    gold = [with_cats(str(number % 90), {f"mine {number % 90}": 1.0}) for number in range(2700)]
    taught = {f"LABEL_{number}": f"mine {number}" for number in range(90)}

    def judge(docs):
        return [with_cats(doc.text, {f"LABEL_{doc.text}": 1.0}) for doc in docs]

    assert match_labels(list(taught), gold, judge, {}) == taught


def test_sentences_of_a_development_paragraph_are_kept_out():
    texts = [BLANK("Ann is here."), BLANK("Bob is not.")]
    assert without("ner", texts, [BLANK("Hello there . ann is here .")]) == texts[1:]


def test_whitespace_does_not_split_an_entity():
    (entity,) = annotate("ner", BLANK("Ann  Lee"), {"PER": np.array([[1, 0], [0, 0], [0, 1]])}).ents
    assert entity.text == "Ann  Lee"


def test_a_label_that_only_soft_tags_have_is_known_from_the_start():
    opinion = {"PER": np.array([[0.9, 0]]), "ORG": np.array([[0.1, 0]])}
    example = spacy.training.Example(BLANK("Ann"), annotate("ner", BLANK("Ann"), opinion))
    assert toy.pipe_of(toy.train("ner", lambda _: [example], epochs=0)).labels == ("ORG", "PER")


@pytest.mark.parametrize("options", [{"minutes": 0}, {"overrides": {"training.dropout": "much"}}])
def test_bad_options_are_refused_before_the_teacher_is_loaded(options, data, tmp_path):
    with pytest.raises(ValueError, match=r"minutes|dropout"):
        distill("ner", tmp_path / "no teacher", data["lm"], tmp_path / "model", **options)
