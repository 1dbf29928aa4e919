"""Train the lectures' models, and write one HTML report on their claims."""

import argparse
import base64
import sys
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader
from lectures import entities, generalizing, memory, sentiment, translation, treebank
from lectures.lab import Lab, Result

import spacy_nnlect

TOPICS = {
    module.__name__.removeprefix("lectures."): module
    for module in (sentiment, entities, generalizing, treebank, memory, translation)
}
FOLDERS = ["bbc_news", "conll2003", "multi30k", "ptb", "sst2", "tatoeba_fra_eng"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of corpora")
    parser.add_argument("--topics", nargs="+", choices=TOPICS, help="default: all")
    parser.add_argument("--share", type=float, default=1.0, help="of the training steps")
    parser.add_argument("--output", type=Path, default=Path("training/lectures"))
    arguments = parser.parse_args()
    if missing := [name for name in FOLDERS if not (arguments.data / name).is_dir()]:
        sys.exit(f"{arguments.data} lacks the folders {', '.join(missing)}. See docs/lectures.md.")
    lab = Lab(arguments.data, arguments.output, arguments.share)
    results, path = [], lab.output / f"{'-'.join(arguments.topics or ['report'])}.html"
    for name in arguments.topics or TOPICS:
        results += TOPICS[name].measure(lab)
        write_report(results, path)
    print(f"\nWrote {path}")


def write_report(results: list[Result], path: Path) -> None:
    """Each plot is in the page, and in a file beside it."""

    def picture(result: Result) -> str:
        file = path.with_name(f"{result.title.lower().replace(' ', '-')}.png")
        result.figure.savefig(file, dpi=90)
        return base64.b64encode(file.read_bytes()).decode()

    own_templates = FileSystemLoader(Path(__file__).with_name("lectures"))
    loader = ChoiceLoader([own_templates, PackageLoader("spacy_nnlect.display")])
    template = Environment(loader=loader, autoescape=True).get_template("report.html")
    shown = [(result, result.figure and picture(result)) for result in results]
    page = template.render(results=shown, version=spacy_nnlect.__version__)
    path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
