"""`--from`: a trained pipeline, made ready for more training on new data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.util import fix_random_seed, registry, resolve_dot_names

from ..components.base import NeuralPipe
from ..components.labelled import LabelledPipe
from ..corpus.documents import Task
from ..corpus.labels import check_against_model
from .recipe import Configs, build_config


def continue_from(
    pipeline: str | Path, task: Task, *, config: Configs, overrides: Mapping[str, Any]
) -> Language:
    """The pipeline with the task's recipe. Its other components stay as they are."""
    for setting in overrides:
        if setting.startswith(("components.", "nlp.")):
            raise ValueError(f"With --from, the pipeline settles {setting}. Leave it out.")
    nlp = spacy.load(pipeline)
    ours = {n: p for n, p in nlp.pipeline if isinstance(p, NeuralPipe) and p.task == task}
    if len(ours) != 1:
        raise ValueError(f"--from needs one nnlect_{task} in {pipeline}, which has {len(ours)}.")
    ((name, pipe),) = ours.items()
    model = nlp.get_pipe_config(name)["model"]
    shape = {"units": model.get("units"), "prefix": pipe.prefix}
    # The plain recipe's learning rate would wreck a transformer.
    if "transformer" in (model.get("tok2vec") or {}).get("@architectures", ""):
        shape["transformer"] = name
    recipe = build_config(task, **shape, config=config, overrides=overrides)
    own = nlp.config
    others_scores = dict.fromkeys(own["training"]["score_weights"])
    for section in ("paths", "system", "corpora", "training", "initialize"):
        own[section] = recipe[section]
    own["initialize"]["components"] = {}
    own["training"]["score_weights"] = others_scores | recipe["training"]["score_weights"]
    own["training"]["frozen_components"] = [other for other in nlp.component_names if other != name]
    # Other components may listen to the same encoder, so it stays as it is too.
    own["training"]["annotating_components"] = [
        other
        for other, upstream in nlp.pipeline
        if name in getattr(upstream, "listening_components", ())
    ]

    filled = nlp.config.interpolate()
    fix_random_seed(filled["training"]["seed"])
    if isinstance(pipe, LabelledPipe):
        # Met only during the run, each new label would restart the optimizer.
        (corpus,) = resolve_dot_names(filled, [filled["training"]["train_corpus"]])
        examples, known = list(corpus(nlp)), pipe.labels
        check_against_model(known, (own.reference for own in examples), filled["paths"]["train"])
        pipe.add_labels_of(examples)
        if added := pipe.labels[len(known) :]:
            print(f"New labels: {', '.join(added)}.")
    plan = registry.resolve({"plan": filled["initialize"]["after_init"]})["plan"]
    planned: Language = plan(nlp) if plan else nlp
    return planned
