"""Claims with no figure in them that a reply may still not make: names, promises, actions, and who is who."""

import re
from collections.abc import Iterator

from msdf.dialog import Dialog
from msdf.knowledge.matching import Matcher
from msdf.knowledge.selves import persona_sentences
from msdf.selection.statements import gist, is_negative, titles
from msdf.text import wording
from msdf.text.words import proper_names

ACTION = "claims an action that it can't take"
_CLAUSE = re.compile(r"[^,。!?;~]+[,。!?;~]*")
_QUOTES = re.compile("[《》『』“”]")
_LATIN_WORD = re.compile(r"[A-Za-zÀ-ž]{3,}")
_PROMISE = re.compile(
    r"包邮|免邮|免运费|免费|打折|折扣|优惠|赠送|赠品|保修|质保|包[退换修]|退[款货]|换货|发票|现货|有货|正品|送货|发货|保证|担保"
)
_DEED = "播放|播|放|预[订定约]|订|下单|购买|买|叫|拨打|发送|寄|办理|安排|导航|设置|转接|取消|查"
_ACTION = re.compile(
    rf"(?:[为帮给替][你您]们?|正在|已经?|这就|马上|立[即刻]|即将|开始)(?:去|来)?(?:{_DEED})(?!.{{0,12}}[吗么?])"
    r"|(?:预[订定约]|下单|办理|播放)(?:成功|好了|完[成毕]|中)|订好了"
)
_ABOUT_USER = re.compile(
    r"(?<![和跟给为让对像带陪比])[你您](?:们|的\w{2})?(?:也|最|很|不是|一直|平时|可|还|就|好像|比较|特别|那么|这么|应该|一定)*"
    r"(?:是|喜欢|爱|住在|来自|今年|属|叫|姓)(\w+)"
)
_PRAISE = re.compile(r"个?(?:好|对|最|很|真|个|说|想|不是|就|的|吗|呢|啊|呀|吧|哦|这|那|听|看|吃)")
_ABOUT_SELF = re.compile(r"我(?:现在|家|的?老家)?(?:住在|来自|(?<=家)在|叫(?![你他她它])|姓)(\w+)")
_FOR_NOW = re.compile("不想|没有?(?:空|时间|去)")
# Two statements this close speak of the same side of a person, such as their job.
_SAME_MATTER = 0.8


class Claims:
    def __init__(self, dialog: Dialog, matcher: Matcher) -> None:
        self._dialog, self._matcher = dialog, matcher
        self._sources = wording.fold("\n".join(dialog.source_texts()))
        recent = dialog.messages[-20:]
        self._known = "\n".join([self._sources, *(wording.fold(message.content[-2000:]) for message in recent)])
        told = [message.content[-2000:] for message in recent if message.role == "user"]
        self._of_user = wording.fold("\n".join([*told, *(value for _, value in dialog.profile_items())]))
        self._columns = sorted({fact.predicate for fact in dialog.knowledge if len(fact.predicate) > 1})
        self._persona = wording.fold_all(persona_sentences(dialog.persona))

    def fault(self, text: str) -> str | None:
        return next(self._faults(text), None)

    def _faults(self, text: str) -> Iterator[str]:
        folded = own = wording.fold(text)
        for value in wording.fold_all([fact.value for fact in self._dialog.knowledge if len(fact.value) > 4]):
            own = own.replace(value, ",")
        if _ACTION.search(own):
            yield ACTION
        yield from self._column_faults(text)
        for promise in _PROMISE.findall(folded):
            if promise not in self._sources:
                yield f"no source promises {promise}"
        if wording.has_chinese(text):
            for name in [*titles(text), *_LATIN_WORD.findall(text), *proper_names(own)]:
                if wording.fold(name) not in self._known:
                    yield f"no source has the name {name}"
        for clause in _CLAUSE.findall(own):
            if not wording.is_question(clause):
                yield from self._user_faults(clause)
                yield from self._knowledge_faults(clause)
                if "我" in clause[:4]:
                    yield from self._persona_faults(clause)

    def _user_faults(self, clause: str) -> Iterator[str]:
        for said in _ABOUT_USER.findall(clause):
            words = gist(said)
            if words and not _PRAISE.match(said) and words[:2] not in self._of_user:
                yield f"says of the user what they didn't: {said}"

    def _knowledge_faults(self, clause: str) -> Iterator[str]:
        for fact in self._dialog.knowledge:
            yes, column = wording.YES_OR_NO.get(fact.value), wording.fold(fact.predicate).removeprefix("是否")
            if yes is not None and column in clause and is_negative(clause.replace(column, "")) == yes:
                yield f"reverses {fact}"

    def _column_faults(self, text: str) -> Iterator[str]:
        """As in 祖籍是水瓶座 and 许一禾导演的, where the value is another column's."""
        facts, bare = self._dialog.knowledge, _QUOTES.sub("", text)
        stated = [(f.predicate, _QUOTES.sub("", f.value)) for f in facts if len(f.value) > 1 and f.value in text]
        for column in (column for column in self._columns if column in text):
            for frame in ("{column}是{value}", "{value}{column}的"):
                owners = {owner for owner, value in stated if frame.format(column=column, value=value) in bare}
                if owners and not any(column in owner for owner in owners):
                    yield f"gives the {min(owners)} as the {column}"

    def _persona_faults(self, clause: str) -> Iterator[str]:
        persona = "\n".join(self._persona)
        for value in (wording.fold(value) for _, value in self._dialog.profile_items()):
            claimed = (
                len(value) > 1 and value not in persona and re.search(f"我[^你您]{{0,5}}{re.escape(value)}", clause)
            )
            if claimed and not re.search("推荐|知道|觉得|介绍", claimed[0]):
                yield f"takes the user's {value} for its own"
        for said in map(gist, _ABOUT_SELF.findall(clause)):
            if not said or said[:2] not in gist(self._sources):
                yield f"says of itself what no source does: {said}"
        if not self._persona or not (said := gist(clause)):
            return
        echoed = [s for s in self._persona if (own := gist(s)) and (own in said or said in own)]
        denies = is_negative(_FOR_NOW.sub("", clause))
        if echoed and all(is_negative(sentence) != denies for sentence in echoed):
            yield f"contradicts {echoed[0]}"
        if not echoed and (cosines := self._matcher.closeness(clause, self._persona)).max() >= _SAME_MATTER:
            sentence = self._persona[cosines.argmax()]
            if 2 * len(set(said) & set(persona)) <= len(set(said)):
                yield f"contradicts {sentence}"
