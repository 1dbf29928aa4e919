"""How far a run has come, saved beside its pipeline so that `--resume` can go on from there."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from spacy.language import Language
from thinc.api import Optimizer
from torch import Tensor

from ..bridge.layer import shim_of
from ..components.base import NeuralPipe
from ..corpus.documents import files_under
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
        for path in files_under(source) if source else ():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "blake2b").digest())
    return digest.hexdigest()


def _live_tensors(nlp: Language, optimizer: Optimizer) -> dict[str, Tensor]:
    frozen = nlp.config["training"]["frozen_components"]
    return {
        f"{name}.{key}": tensor
        for name, pipe in nlp.pipeline
        if isinstance(pipe, NeuralPipe) and name not in frozen
        for key, tensor in shim_of(pipe.model).training_state(optimizer).items()
    }
