"""Which of a row's columns a question spells out."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from msdf.text.wording import content, fold, without_gloss


def named_columns(question: str, predicates: Iterable[str], least_share: float) -> dict[str, str]:
    """Each column that the folded question names, with the words that name it.

    Where two columns claim the same words, the one that they fit better wins, and a tie keeps both.
    """
    claims = []
    for predicate in predicates:
        full = fold(predicate)
        name = without_gloss(full)
        common = SequenceMatcher(None, question, name, autojunk=False).find_longest_match()
        words = question[common.a : common.a + common.size]
        if not content(words) or (words != name and (len("".join(content(words))) < 2 or words.isascii())):
            continue
        share = sum(character in question for character in name) / len(name)
        if share >= least_share:
            gloss_said = sum(character in question for character in full[len(name) :] if character.isalnum())
            claims.append(((common.size, share, gloss_said), predicate, words))
    return {
        predicate: words
        for fit, predicate, words in claims
        if not any(better > fit and words in other and question.count(words) == 1 for better, _, other in claims)
    }
