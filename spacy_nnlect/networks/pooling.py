"""From a vector for each token to one for each text.

Texts lie end to end: text i is `tokens[edges[i]:edges[i + 1]]`, which are rows of `vectors`.
Nothing is padded, so time and memory are linear in the tokens. An empty text pools to zeros.
"""

import functools
import warnings
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

Pooling = Literal["mean", "max", "both", "window", "last"]


def pool_sum(
    vectors: Tensor,
    tokens: Tensor,
    edges: Tensor,
    weights: Tensor | None = None,
    *,
    sparse: bool = False,
) -> Tensor:
    """-> (texts, width). With `sparse`, the gradient of `vectors` is a sparse tensor."""
    if torch.jit.is_tracing() and weights is None:
        padded, real = _padded(vectors, tokens, edges)
        return (real.unsqueeze(1) @ padded).squeeze(1)
    return torch.embedding_bag(vectors, tokens, edges, False, 0, sparse, weights, True)[0]


def pool_max(vectors: Tensor, tokens: Tensor, edges: Tensor) -> Tensor:
    """-> (texts, width). As a sparse product, this is 15 times faster than `embedding_bag`."""
    if torch.jit.is_tracing():
        return _padded(vectors, tokens, edges)[0].amax(dim=1)
    if not vectors.is_cpu:  # Only the CPU has that product.
        return functional.embedding_bag(tokens, vectors, edges[:-1], mode="max")
    _silence_beta_notice()
    shape = (len(edges) - 1, len(vectors))
    choice = torch.sparse_csr_tensor(
        edges, tokens, torch.ones(len(tokens)), shape, check_invariants=False
    )
    pooled: Tensor = torch.sparse.mm(choice, vectors, "amax")
    return pooled


def pool(kind: Pooling, vectors: Tensor, tokens: Tensor, edges: Tensor, *, window: int) -> Tensor:
    """-> (texts, `slots(kind, window)`, width)"""
    starts, ends = edges[:-1].unsqueeze(1), edges[1:].unsqueeze(1)
    if kind in ("window", "last"):
        places = starts + torch.arange(window) if kind == "window" else ends - 1
        real = (starts <= places) & (places < ends)
        rows = functional.pad(tokens, (0, 1))[places * real]
        return functional.embedding(rows, vectors) * real[:, :, None]
    pooled = []
    if kind != "max":
        pooled.append(pool_sum(vectors, tokens, edges) / (ends - starts).clamp(min=1))
    if kind != "mean":
        pooled.append(pool_max(vectors, tokens, edges))
    return torch.stack(pooled, dim=1)


def slots(kind: Pooling, window: int) -> int:
    return {"both": 2, "window": window}.get(kind, 1)


def lengths_of(edges: Tensor) -> Tensor:
    """ONNX has no `diff`."""
    return edges[1:] - edges[:-1]


def _padded(vectors: Tensor, tokens: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
    """For ONNX, which has no bags: (texts, longest, width), and (texts, longest) ones where real.

    The padding repeats a text's last token, which leaves its maximum as it is. No text may be
    empty.
    """
    starts, ends = edges[:-1].unsqueeze(1), edges[1:].unsqueeze(1)
    longest: Any = (ends - starts).max()
    unclipped = starts + torch.arange(longest)
    places = torch.minimum(unclipped, ends - 1)
    return functional.embedding(tokens[places], vectors), (unclipped < ends).float()


@functools.cache
def _silence_beta_notice() -> None:
    """torch warns, once in a process, that sparse rows are a beta feature."""
    with warnings.catch_warnings(action="ignore"):
        torch.ones(1, 1).to_sparse_csr()
