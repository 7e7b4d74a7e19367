"""KdConv as its publisher ships it: each message lists the facts that it uses."""

import re

from pydantic import BaseModel

from msdf.corpora.turns import alternate
from msdf.dialog import Dialog, Fact

_GLOSS = re.compile(r"(?<=.)（[^（）]*）$")


class _Attribute(BaseModel):
    name: str
    attrname: str
    attrvalue: str


class _Message(BaseModel):
    message: str
    attrs: list[_Attribute] = []


class KdConv(BaseModel):
    messages: list[_Message]

    def dialog(self) -> Dialog:
        messages = alternate([message.message for message in self.messages], bot_opens=False)
        for message, source in zip(messages, self.messages, strict=True):
            # Speakers say a name without the gloss that tells it from its namesakes.
            message.facts = [Fact(_GLOSS.sub("", a.name), a.attrname, a.attrvalue) for a in source.attrs]
        return Dialog(messages=messages, knowledge=sorted({fact for message in messages for fact in message.facts}))
