"""Two systems with no model, which show how much of a score comes free."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from gensim.corpora import Dictionary
from gensim.models import TfidfModel
from gensim.similarities import SparseMatrixSimilarity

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
    documents = [split_words(case.dialog.question) for case in training]
    words = Dictionary(documents)
    weights = TfidfModel(dictionary=words)
    index = SparseMatrixSimilarity([weights[words.doc2bow(text)] for text in documents], num_features=len(words))
    queries = (weights[words.doc2bow(split_words(case.dialog.question))] for case in cases)
    return [training[index[query].argmax() if query else 0].reference for query in queries]
