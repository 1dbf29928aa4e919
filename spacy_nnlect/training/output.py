"""The output folder: what may be written there, and saving a pipeline in it."""

import os
import shutil
import tempfile
from pathlib import Path

from spacy.language import Language

STAGING = ".saving-"
PROGRESS_FILE = ".progress.safetensors"


def require_free(output: Path, *, overwrite: bool, resume: bool = False) -> None:
    """Refuse to write over anything but a pipeline or a stopped run, and those only when asked."""
    if not output.exists():
        return
    if output.is_dir() and all(path.name.startswith(STAGING) for path in output.iterdir()):
        return
    is_unfinished = (output / PROGRESS_FILE).is_file()
    if not is_unfinished and not all((output / n).is_file() for n in ("meta.json", "config.cfg")):
        raise FileExistsError(f"{output} exists and is not a pipeline. Choose another --output.")
    if overwrite:
        return
    if is_unfinished:
        raise FileExistsError(
            f"{output} holds a run that was stopped. Add --resume to go on, or --overwrite."
        )
    state = "The run in {} has finished" if resume else "{} already holds a pipeline"
    raise FileExistsError(f"{state.format(output)}. To replace it, add --overwrite.")


def clear_staging(output: Path) -> None:
    """What a killed run was in the middle of saving."""
    for folder in output.glob(f"{STAGING}*"):
        shutil.rmtree(folder)


def save_pipeline(nlp: Language, output: Path) -> None:
    """Write it all aside, then move each file into place in one step.

    Between checkpoints of one run any mix of old and new files is a whole pipeline.
    """
    with tempfile.TemporaryDirectory(prefix=STAGING, dir=output) as staging:
        nlp.to_disk(staging)
        files = [path.relative_to(staging) for path in Path(staging).rglob("*") if path.is_file()]
        for file in sorted(files, key=lambda path: len(path.parts), reverse=True):
            (output / file).parent.mkdir(parents=True, exist_ok=True)
            os.replace(staging / file, output / file)


def write_whole(path: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(prefix=STAGING, dir=path.parent) as staging:
        Path(staging, path.name).write_bytes(data)
        os.replace(Path(staging, path.name), path)
