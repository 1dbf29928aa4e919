"""The workflow `lectures`, on tiny corpora in the layout of the real ones."""

import gzip
import re
import zipfile

from . import toy


def write_corpora(folder):
    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = text.encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    def archive(name, member, text):
        write(name, "")
        with zipfile.ZipFile(folder / name, "w") as file:
            file.writestr(member, text)

    english, french = ("\n".join(map(form, toy.ROWS)) for form in (toy.sentence, toy.french))
    for part in ("train", "dev", "test"):
        write(f"sst2/stsa.binary.{part}", "1 a good film\n0 a bad film\n" * 5)
    for part in ("train", "testa", "testb"):
        names = (f"{part}{label}{n} B-{label}\n\n" for label in ("PER", "LOC") for n in range(9))
        write(f"conll2003/eng.{part}", "".join(names))
    for part in ("train", "valid", "test"):
        write(f"ptb/ptb.{part}.txt", english)
    for part in ("train", "val", "test_2016_flickr"):
        write(f"multi30k/{part}.en.gz", english)
        write(f"multi30k/{part}.fr.gz", french)
    archive(
        "bbc_news/bbc-fulltext.zip", "bbc/001.txt", (folder / "conll2003/eng.testb").read_text() * 3
    )
    pairs = (f"The apple and pear salad, pair {number}.\tx" for number in range(200))
    archive("tatoeba_fra_eng/fra-eng.zip", "fra.txt", "\n".join(pairs))


def test_the_report_has_a_table_or_plot_for_each_claim(project):
    failed = toy.run_project(project, "lectures", check=False)
    assert "lacks the folders bbc_news, conll2003" in failed.stderr

    write_corpora(project / "assets" / "lectures")
    toy.run_project(project, "lectures", lectures_share=0.001)
    _, *sections = (project / "training/lectures/report.html").read_text("utf-8").split("<h2>")
    assert len(sections) == 11
    for section in sections:
        assert re.search(r"<td>-?\d|<img ", section), section
        assert "<td>nan" not in section
