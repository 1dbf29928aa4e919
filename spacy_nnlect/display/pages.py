"""HTML from the templates. Every value is escaped, so users' text stays text."""

import functools
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


class Html(str):
    """A string that Jupyter shows as the page it is."""

    def _repr_html_(self) -> str:
        return str(self)

    def __html__(self) -> str:
        return str(self)


def fill(template: str, **values: Any) -> Html:
    return Html(_environment().get_template(template).render(values))


@functools.cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader(__package__ or "", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
