"""Two systems with no model, which show how much of a score comes free."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from sklearn.feature_extraction.text import TfidfVectorizer

from msdf.evaluation.replies import Case
from msdf.selection.ranking import agreement
from msdf.text.words import split_words

_SAMPLED_REPLIES = 400


def constant_replies(training: Sequence[Case], cases: Sequence[Case]) -> list[str]:
    """Always the training reply that has the best F1 against a sample of the others."""
    sample = Counter(case.reference for case in Random(0).choices(training, k=_SAMPLED_REPLIES) if case.reference)
    texts = list(sample)
    return [texts[agreement(texts, sample).argmax()]] * len(cases)


def retrieved_replies(training: Sequence[Case], cases: Sequence[Case]) -> list[str]:
    """The training reply whose last user turn is nearest by TF-IDF over words."""
    weights = TfidfVectorizer(analyzer=split_words)
    known = weights.fit_transform(case.dialog.question for case in training)
    queries = (weights.transform([case.dialog.question]) for case in cases)
    return [training[(known @ query.T).argmax()].reference for query in queries]
