from spacy.util import registry
@registry.scorers("spacy_nnlect.textcat_scorer.v1")
def make_textcat_scorer():
    return score
def score(examples, **_):
    a = sum(eg.reference.cats.get(eg.predicted._.category, 0) for eg in examples) / len(examples)
    return {"cats_score": a, "cats_accuracy": a}
