"""Word2Vec: continuous bag of words with negative sampling."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

_DIM, _WINDOW, _NEGATIVES, _EPOCHS, _BATCH, _RATE = 100, 5, 5, 3, 1024, 0.05


def word_vectors(sentences: Sequence[Sequence[str]], seed: int) -> dict[str, np.ndarray]:
    """A vector for each word. The seed decides the result."""
    words = dict.fromkeys(word for sentence in sentences for word in sentence)
    numbers = {word: number for number, word in enumerate(words, 1)}
    # Zeros between sentences keep each window inside one.
    gap = [0] * _WINDOW
    text = torch.tensor([*gap, *(n for sentence in sentences for n in (*map(numbers.__getitem__, sentence), *gap))])
    places = text.nonzero()[:, 0]
    around = torch.tensor([offset for offset in range(-_WINDOW, _WINDOW + 1) if offset])
    noise = text[places].bincount() ** 0.75
    random = torch.Generator().manual_seed(seed)
    inputs = ((torch.rand(len(words) + 1, _DIM, generator=random) - 0.5) / _DIM).requires_grad_()
    outputs = torch.zeros_like(inputs, requires_grad=True)
    signs = torch.tensor([1, *[-1] * _NEGATIVES])
    optimizer = torch.optim.Adagrad([inputs, outputs], _RATE)
    for _ in range(_EPOCHS if words else 0):
        for batch in places[torch.randperm(len(places), generator=random)].split(_BATCH):
            context = F.embedding_bag(text[batch[:, None] + around], inputs, mode="mean", padding_idx=0)
            others = noise.multinomial(len(batch) * _NEGATIVES, True, generator=random).view(-1, _NEGATIVES)
            choices = F.embedding(torch.cat([text[batch, None], others], 1), outputs)
            F.softplus(-signs * (choices * context[:, None]).sum(-1)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    return dict(zip(words, inputs.detach().numpy()[1:], strict=True))
