"""The optional dependencies."""

import importlib.util


def require_extra(extra: str, module: str, feature: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ImportError(f"{feature} needs an extra: pip install 'spacy_nnlect[{extra}]'")
