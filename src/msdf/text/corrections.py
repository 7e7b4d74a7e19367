"""Section 3.3's correction of pronouns and figures, and the tidying of spaces."""

import re

from msdf.dialog import Dialog
from msdf.text import figures
from msdf.text.placeholders import user_name
from msdf.text.wording import HAN

_MALE, _FEMALE = {"男", "男性", "male"}, {"女", "女性", "female"}
_PRONOUN = re.compile("(?<![其吉])[他她](?![们人])")
_CHINESE = f"[{HAN}\u3001-\u303f\uff01-\uff20]"
_GAP = re.compile(rf"(?<={_CHINESE})\s+(?={_CHINESE})")


def correct(text: str, dialog: Dialog) -> str:
    return _titles(_pronouns(_figures(text, dialog), dialog), dialog)


def tidy(text: str, dialog: Dialog) -> str:
    """One line, with no space between Chinese characters unless a source has it there."""
    sources = dialog.source_texts()

    def gap(match: re.Match[str]) -> str:
        around = match.string[match.start() - 1 : match.end() + 1]
        return match[0] if any(around in source for source in sources) else ""

    return _GAP.sub(gap, " ".join(text.strip().splitlines()))


def _figures(text: str, dialog: Dialog) -> str:
    """Mend a figure that no source has, where it is one slip away from exactly one figure in the knowledge."""
    sources = [*dialog.source_texts(), dialog.question]
    for run in reversed(figures.runs(text)):
        if any(figures.holds(source, run) for source in sources):
            continue
        near = {
            slip
            for fact in dialog.knowledge
            for known in figures.runs(fact.value)
            if (slip := _one_slip(text, run, fact.value, known))
        }
        if len(near) == 1:
            wrong, right = near.pop()
            text = text[: wrong.start] + right + text[wrong.end :]
    return text


def _one_slip(text: str, run: figures.Run, source: str, known: figures.Run) -> tuple[figures.Figure, str] | None:
    """The wrong figure and the right spelling, where one part of a date or one digit of a long number differs."""
    differing = [(own, other) for own, other in zip(run, known, strict=False) if own.value != other.value]
    if len(differing) != 1 or len(run) > len(known):
        return None
    own, other = differing[0]
    said, right = text[own.start : own.end], source[other.start : other.end]
    one_digit = len(said) == len(right) >= 4 and sum(a != b for a, b in zip(said, right, strict=True)) == 1
    return (own, right) if one_digit or len(run) >= 3 else None


def _pronouns(text: str, dialog: Dialog) -> str:
    """他 or 她 follows the gender of the person last named. Where that is someone with none given, it stays."""
    pronouns = {fact.subject: _by_gender(fact.value, "他", "她") for fact in dialog.knowledge if _is_gender(fact.value)}
    if not pronouns:
        return text
    history = "\n".join(message.content for message in dialog.messages[-6:])
    names = {name for fact in dialog.knowledge for name in (fact.subject, fact.value) if len(name) > 1}

    def agree(match: re.Match[str]) -> str:
        before = f"{history}\n{text[: match.start()]}"
        latest = max(
            (name for name in names if name in before), key=lambda name: before.rfind(name) + len(name), default=""
        )
        # With people of both genders in view, the model's own choice may be the other one.
        others = {pronoun for name, pronoun in pronouns.items() if name in before}
        return pronouns[latest] if latest in pronouns and len(others) == 1 else match[0]

    return _PRONOUN.sub(agree, text)


def _titles(text: str, dialog: Dialog) -> str:
    """先生 or 女士 after the user's name follows the profile."""
    gender = next((value for _, value in dialog.profile_items() if _is_gender(value)), None)
    if gender is None or not (name := user_name(dialog)):
        return text
    wrong = _by_gender(gender, "女士|小姐姐?", "先生|小哥哥")
    return re.sub(f"(?<={re.escape(name)})(?:{wrong})", _by_gender(gender, "先生", "女士"), text)


def _is_gender(value: str) -> bool:
    return value.lower() in _MALE | _FEMALE


def _by_gender(value: str, male: str, female: str) -> str:
    return male if value.lower() in _MALE else female
