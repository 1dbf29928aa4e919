"""Check the assets of project.yml: `spacy project assets` exits 0 on a bad or missing file."""

import hashlib
import sys
from pathlib import Path

import srsly


def find_fault(path: Path, checksum: str) -> str | None:
    if not path.is_file():
        return f"{path} is missing. Its download failed: try again, or copy the file there."
    found = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    if found != checksum:
        return f"{path} has the checksum {found}, not {checksum}. Delete it and try again."
    return None


if __name__ == "__main__":
    assets = srsly.read_yaml("project.yml")["assets"]
    faults = [find_fault(Path(asset["dest"]), asset["checksum"]) for asset in assets]
    if any(faults):
        sys.exit("\n".join(filter(None, faults)))
    print(f"All {len(assets)} assets match their checksums.")
