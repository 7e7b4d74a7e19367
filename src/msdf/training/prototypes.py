"""The matcher's last step of training: the mean vector of each meaning that it saw in many wordings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from msdf.model.networks import Network, tensors
from msdf.text.arrays import stack
from msdf.text.phrases import phrase_tokens
from msdf.training.pairs import Pair, Pairs

_QUESTIONS_EACH, _TARGETS_EACH = 10, 5


@torch.no_grad()
def fit_prototypes(network: Network, corpora: Sequence[Pairs]) -> None:
    meanings: dict[frozenset[str], list[Pair]] = defaultdict(list)
    for pair in (pair for pairs in corpora for pair in pairs if len(pair.fits) > 1 and not pair.name):
        meanings[pair.fits].append(pair)
    if not meanings:
        return
    matcher, longest = network.module.eval(), network.config.longest
    matcher.prototypes.zero_()
    means = []
    for pairs in sorted(meanings.values(), key=len, reverse=True)[: len(matcher.prototypes)]:
        plainest = {pair.key: pair.question for pair in sorted(pairs, key=lambda pair: -len(pair.question))}
        targets = dict.fromkeys(pair.target for pair in pairs if pair.target)
        texts = [*[*plainest.values()][-_QUESTIONS_EACH:], *[*targets][:_TARGETS_EACH]]
        ids = [np.array(phrase_tokens(network.tokenizer, text, longest)[0]) for text in texts]
        means.append(matcher(*tensors([stack(ids, -1)], matcher.prototypes.device))[0].mean(0))
    matcher.prototypes[: len(means)] = torch.nn.functional.normalize(torch.stack(means), dim=-1)
