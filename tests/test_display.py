"""`render` and the report, as markup and in a real browser."""

import json
import shutil

import pytest
import spacy
from lxml import html
from spacy.tokens import Doc

import spacy_nnlect
from spacy_nnlect import render

from . import toy
from .toy import run

MARKUP = "<img src=x onerror=\"document.title='ran'\"></td><script>document.title='ran'</script>"


def headings(page):
    return [own.text_content().split(" (")[0] for own in html.fromstring(page).iter("h3")]


def test_render_shows_every_output_with_its_numbers():
    nlp = toy.combined()
    doc = nlp("Ann loves Rome.")
    page = render(doc)
    assert page._repr_html_() == page
    assert headings(page) == ["Categories", "For", "Entities", "Surprisal", "Translation"]
    tree = html.fromstring(page)
    marks = [f"{ent.text}{ent.label_} {ent._.confidence:.2f}" for ent in doc.ents]
    assert [own.text_content() for own in tree.iter("mark")] == marks
    titles = [float(title.split()[0]) for title in tree.xpath("//span/@title")]
    contributions = [value for _, value in nlp.get_pipe("nnlect_textcat").explain(doc)]
    bits = [-1.4427 * token._.log_prob for token in doc]
    assert titles == pytest.approx(contributions + bits, abs=0.01)
    (attention,) = nlp.get_pipe("nnlect_translator").attention(doc)
    assert len(tree.xpath("//table[@class='grid']//td")) == attention.weights.size


def test_a_doc_whose_pipeline_is_not_at_hand_shows_what_it_stores():
    doc = Doc(spacy.blank("en").vocab).from_bytes(toy.combined()("Ann loves Rome.").to_bytes())
    expected = ["Categories", "Entities", "Surprisal", "Translation"]
    assert headings(render(doc, spacy.blank("en"))) == expected
    assert "Hi &amp; bye" in render(spacy.blank("en")("Hi & bye"))
    assert "<td" not in render(toy.trained("translator")(""))


@pytest.fixture
def report(pipeline, data, tmp_path):
    with data["textcat"].open("a") as file:
        file.write(json.dumps({"text": f"Ann loves {MARKUP}", "label": MARKUP}) + "\n")
    for task, line in {
        "ner": "\nAnn\tO\n<script>\tB-<b>\n",
        "lm": MARKUP,
        "translator": f"a\t{MARKUP}",
    }.items():
        with data[task].open("a") as file:
            file.write(line)
    run("evaluate", pipeline, *data.values(), "--report", tmp_path / "report.html")
    return tmp_path / "report.html"


def test_the_report_counts_the_mistakes(report):
    tree = html.fromstring(report.read_text(encoding="utf-8"))
    assert tree.xpath("//img/@alt") == ["Calibration", "Calibration", "BLEU by length"]
    categories, entities = (
        {row[0].text: [int(cell.text or 0) for cell in row[1:]] for row in grid.xpath("tbody/tr")}
        for grid in tree.xpath("//table[@class='grid']")
    )
    assert categories[MARKUP] == [0, 0, 1, 0]
    assert categories["leaves"] == [0, 30, 0, 0]
    assert entities["PER"][-1] == len(toy.ROWS)
    assert sum(entities["<b>"]) == 1 <= sum(entities["(none)"])


def test_a_trained_pipelines_report_has_its_learning_curves(data, tmp_path):
    settings = toy.small_overrides("lm", 20) | {"training.eval_frequency": 10}
    spacy_nnlect.train("lm", data["lm"], tmp_path / "lm", overrides=settings)
    run("evaluate", tmp_path / "lm", data["lm"], "--report", tmp_path / "lm.html")
    pictures = html.parse(tmp_path / "lm.html").xpath("//img/@alt")
    assert pictures == ["Training loss", "Development perplexity"]


def test_in_a_browser_the_pages_are_whole_and_text_stays_text(report):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Needs chromium or google-chrome on the PATH.")
    offline = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=offline).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        # The fragment has no content policy to fall back on.
        page.set_content(render(toy.combined()(f"Ann loves {MARKUP}")))
        assert MARKUP in page.inner_text("body")
        assert (page.title(), page.locator("img, script").count()) == ("", 0)
        page.goto(report.as_uri())
        assert page.inner_text("body").count(MARKUP) >= 4
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(own => own.naturalWidth > 0)") == [True] * 3
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
