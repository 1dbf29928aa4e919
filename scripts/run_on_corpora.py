"""Run the workflow `all` with `vars.corpora`, except for the variables the user overrode."""

import subprocess
import sys

import srsly


def choose(current: dict[str, str], defaults: dict) -> dict[str, str]:
    overridden = {name for name, value in current.items() if value != str(defaults[name])}
    if "translator_data" in overridden:
        overridden.add("source_lang")
    corpora = defaults["corpora"]
    return current | {name: str(corpora[name]) for name in corpora.keys() - overridden}


if __name__ == "__main__":
    current = dict(argument.split("=", 1) for argument in sys.argv[1:])
    chosen = choose(current, srsly.read_yaml("project.yml")["vars"])
    overrides = [
        part for name, value in chosen.items() if value for part in (f"--vars.{name}", value)
    ]
    command = [sys.executable, "-m", "spacy", "project", "run", "all", ".", *overrides]
    sys.exit(subprocess.run(command).returncode)
