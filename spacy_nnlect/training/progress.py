"""How far a run has come, saved beside its pipeline so that `--resume` can go on from there."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from thinc.api import Model, Optimizer, PyTorchShim, xp2torch
from torch import Tensor

from ..bridge.layer import shim_of
from ..components.base import NeuralPipe
from ..corpus.documents import files_under
from ..corpus.files import digest_of
from .output import PROGRESS_FILE, write_whole

HISTORY_FILE = "history.json"


@dataclass
class Progress:
    identity: str
    updates: int = 0
    position: int = 0  # in the schedule, which runs ahead of the updates when time is short
    best_score: float = -float("inf")
    best_step: int = 0
    losses: list[tuple[int, float]] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)

    def save(self, output: Path, nlp: Language, optimizer: Optimizer) -> None:
        tensors = _live_tensors(nlp, optimizer) | {"random": torch.get_rng_state()}
        tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        data = safetensors.torch.save(tensors, {"progress": json.dumps(asdict(self))})
        write_whole(output / PROGRESS_FILE, data)

    def restore(self, output: Path, nlp: Language, optimizer: Optimizer) -> "Progress":
        """The saved progress of this same run. The weights and the optimizer get its state."""
        path = output / PROGRESS_FILE
        try:
            with safetensors.safe_open(path, "pt") as file:
                saved = Progress(**json.loads(file.metadata()["progress"]))
                if saved.identity != self.identity:
                    raise ValueError(
                        f"The run in {output} had other data or settings. Repeat its command "
                        "with --resume, or start anew with --overwrite and no --resume."
                    )
                for name, tensor in _live_tensors(nlp, optimizer).items():
                    tensor.copy_(file.get_tensor(name))
                torch.set_rng_state(file.get_tensor("random"))
        except safetensors.SafetensorError as error:
            raise ValueError(f"Can't resume, as {path} is damaged ({error}).") from error
        for _ in range(saved.position):
            optimizer.step_schedules()
        return saved

    def write_history(self, output: Path) -> None:
        history = {"losses": self.losses, "scores": self.scores}
        write_whole(output / HISTORY_FILE, json.dumps(history).encode())


def can_resume(output: Path) -> bool:
    return (output / PROGRESS_FILE).is_file()


def identify(nlp: Language) -> str:
    """A digest of the config, the starting weights and the data, wherever that now lies."""
    config = nlp.config
    digest = hashlib.blake2b(repr({**config, "paths": config["paths"]["vectors"]}).encode())
    for _, pipe in nlp.pipeline:
        digest.update(shim_of(pipe.model).to_bytes() if isinstance(pipe, NeuralPipe) else b"")
    for source in (config["paths"]["train"], config["paths"]["dev"]):
        digest.update(digest_of(files_under(source) if source else ()).encode())
    return digest.hexdigest()


def _live_tensors(nlp: Language, optimizer: Optimizer) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for name, pipe in nlp.pipeline:
        if (
            isinstance(pipe, TrainablePipe)
            and name not in nlp.config["training"]["frozen_components"]
        ):
            own = dict(_foreign_weights(pipe.model))
            if isinstance(pipe, NeuralPipe):
                own |= shim_of(pipe.model).training_state(optimizer)
            tensors |= {f"{name}.{key}": tensor for key, tensor in own.items()}
    return tensors


def _foreign_weights(model: Model[Any, Any]) -> Iterator[tuple[str, Tensor]]:
    """Those of Thinc's own layers and of transformers. Their optimizer state starts anew."""
    for place, node in enumerate(model.walk()):
        for name in filter(node.has_param, node.param_names):
            yield f"node{place}.{name}", xp2torch(node.get_param(name))
        for shim in node.shims:
            if isinstance(shim, PyTorchShim):
                yield from (
                    (f"node{place}.{n}", own.data) for n, own in shim._model.named_parameters()
                )
