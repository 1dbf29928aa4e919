"""How long to train, and the learning rate along the way."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from spacy.language import Language
from spacy.util import registry, resolve_dot_names

from ..corpus.passage_store import PassageExamples

_COUNTED_PASSAGES = 1000
_SCHEDULE = "spacy_nnlect.rise_and_fall.v1"
# `nlp.update` never advances a schedule, so a hand-written loop stays at the first rate.
_FIRST_SHARE = 0.25


@registry.schedules(_SCHEDULE)
def rise_and_fall(peak: float, steps: int = 0, warmup: float = 0.03) -> Iterator[float]:
    """Up to `peak` over the `warmup` share of the steps, then in a straight line to zero."""
    for step in range(steps + 1):
        progress = step / (steps + 1)
        if progress < warmup:
            yield peak * (_FIRST_SHARE + (1 - _FIRST_SHARE) * progress / warmup)
        else:
            yield peak * (1 - progress) / (1 - warmup)


@registry.callbacks("spacy_nnlect.plan_steps.v1")
def make_planner(
    steps: int, min_epochs: int, max_epochs: int, min_steps: int = 0, evaluations: int = 8
) -> Callable[[Language], Language]:
    """For `initialize.after_init`: fills in `max_steps` and `eval_frequency` where they are 0.

    The plan is `steps` updates, kept between `min_epochs` and `max_epochs` passes over the
    data, and at least `min_steps`. `training.max_epochs`, if set, overrules it.
    """

    def choose_steps(per_epoch: int) -> int:
        return max(min(steps, max_epochs * per_epoch), min_epochs * per_epoch, min_steps)

    return partial(_plan, choose_steps=choose_steps, evaluations=evaluations)


def _plan(nlp: Language, *, choose_steps: Callable[[int], int], evaluations: int) -> Language:
    training, config = nlp.config["training"], nlp.config.interpolate()
    total = config["training"]["max_steps"]
    is_planned = not total
    (corpus,) = resolve_dot_names(config, [config["training"]["train_corpus"]])
    examples = corpus(nlp)
    streams = isinstance(examples, PassageExamples) and examples.is_large
    if is_planned:
        batcher = registry.resolve({"batcher": config["training"]["batcher"]})["batcher"]
        counted = min(len(examples), _COUNTED_PASSAGES) if streams else None
        per_epoch = sum(1 for _ in batcher(islice(examples, counted)))
        per_epoch = per_epoch * len(examples) // counted if counted else per_epoch
        total = choose_steps(per_epoch)
        if config["training"]["max_epochs"] > 0:
            total = config["training"]["max_epochs"] * per_epoch
            # Epochs differ by a few batches, and the schedule must reach its end.
            training["max_epochs"] = 0
    if not config["training"]["eval_frequency"]:
        training["eval_frequency"] = math.ceil(total / evaluations)
        if is_planned:
            # `spacy train` evaluates the last step only if the frequency divides it.
            total = training["eval_frequency"] * math.ceil(total / training["eval_frequency"])
    training["max_steps"] = total
    if streams:
        # This makes spaCy stream. In the recipe, it would also initialize from 100 examples.
        training["max_epochs"] = -1
    # A ${variable} won't do here: `nlp.create_optimizer` does not fill variables in.
    rate = training["optimizer"].get("learn_rate")
    if isinstance(rate, dict) and rate.get("@schedules") == _SCHEDULE:
        rate["steps"] = total
    return nlp
