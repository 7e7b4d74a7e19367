"""Which facts a turn finds, and which candidates it rejects."""

import pytest
from support import EXAMPLES, dialog

from msdf import Knowledge
from msdf.knowledge.finding import find
from msdf.selection.grounding import Grounding

CARS = Knowledge(EXAMPLES / "cars.csv")
NOTES = Knowledge([["", "可以开发票吗？", "可以，下单时填写抬头。"], "本店每周一休息。", "会员生日当天享受八折。"])


def fault(text, whole, knowledge=None):
    finding = find(whole, knowledge)
    return Grounding(whole.model_copy(update={"knowledge": finding.facts}), finding).fault(text)


@pytest.mark.parametrize(
    ("turns", "values"),
    [
        (["远山七号的价格是多少？"], ["23.8万元"]),
        (["请问 ÉLAN ＧＴ 什么颜色"], ["赛道红"]),
        (["云雀s3pro续航"], ["560公里"]),
        (["远山的续航是多少"], ["610公里"]),
        (["远山七好的续航是多少"], ["610公里"]),
        (["小满的价格和颜色分别是什么？"], ["6.99万元", "樱花粉"]),
        (["哪款车是石墨灰的？"], ["石墨灰"]),
        (["小满和远山七号的续航是多少"], ["260公里", "610公里"]),
        (["小满的价格是多少", "是6.99万元。", "那它有几个座位？"], ["4"]),
        (["小满的价格是多少", "是6.99万元。", "那远山七号呢？"], ["23.8万元"]),
        (["云雀的颜色是什么", "你问的是哪一个：云雀 S1、云雀 S3 Pro？", "S1"], ["珍珠白"]),
    ],
)
def test_the_facts_asked_for_are_found(turns, values):
    assert [group[0].value for group in find(dialog(*turns), CARS).asked] == values


@pytest.mark.parametrize(
    "turns", [["飞鹰的价格是多少？"], ["云雀 S2的价格是多少"], ["小满的价格是多少", "是6.99万元。", "飞鹰的价格呢？"]]
)
def test_a_missing_thing_is_never_answered_from_another_row(starter, turns):
    (reply,) = starter.reply([dialog(*turns)], knowledge=CARS, seed=0)
    assert (reply.kind, reply.facts) == ("abstained", [])


@pytest.mark.parametrize("text", ["你好", "你喜欢什么颜色？", "谢谢", "在吗？"])
def test_small_talk_needs_no_fact(text):
    finding = find(dialog("小满的价格是多少", "是6.99万元。", text), CARS)
    assert not (finding.asked or finding.missing or finding.choices)


def test_several_rows_that_fit_are_asked_about(starter):
    reply = starter.chat(CARS).say("云雀的续航是多少？")
    assert (reply.kind, reply.text) == ("clarified", "你问的是哪一个：云雀 S1、云雀 S3 Pro？")


def test_stored_answers_and_notes(starter):
    chat = starter.chat(NOTES, seed=0)
    stored = chat.say("能不能开发票")
    assert (stored.kind, stored.text) == ("quoted", "可以，下单时填写抬头。")
    assert "每周一休息" in chat.say("哪天休息？").text


@pytest.mark.parametrize(
    ("question", "text", "reason"),
    [
        ("小满的价格是多少", "小满的价格是6.99万元。", None),
        ("小满的价格是多少", "是6.99万元哦。", None),
        ("小满的上市日期是哪天", "是2024年11月8日。", None),
        ("小满的上市日期是哪天", "是2024年8月11日。", "no source has the figure"),
        ("小满的价格是多少", "是6.99元。", "no source has the figure"),
        ("小满的价格是多少", "是16.99万元。", "no source has the figure"),
        ("小满的价格是多少", "是6.99万元，打八折。", "no source has the figure"),
        ("小满的价格是多少", "很便宜的。", "doesn't state"),
        ("小满的价格是多少", "不是6.99万元。", "adds"),
        ("小满的价格是多少", "是6.99万元，包邮。", "adds"),
        ("小满的价格是5万元吗", "是5万元。", "no source has the figure"),
        ("小满的价格是5万元吗", "是的，价格是6.99万元。", "says yes"),
        ("小满的价格和续航是多少", "价格是260公里，续航是6.99万元。", "doesn't say"),
        ("小满和远山七号的续航是多少", "小满的续航是610公里，远山七号的续航是260公里。", "doesn't say"),
        ("你好", "我今年25岁。", "no source has the figure"),
        ("你好", "我有一点累，十分想睡。", None),
    ],
)
def test_answers_from_a_table(question, text, reason):
    found = fault(text, dialog(question), CARS)
    assert found is None if reason is None else reason in found


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("《江南雨》评分有7.9，票房3181万呢。", None),
        ("林一的评分是7.9。", "wrong thing"),
        ("推荐你看《江雨南》。", "no source has the name"),
        ("主演是Lin Yii。", "no source has the name"),
        ("你最近看过什么电影吗？", "repeats an earlier"),
    ],
)
def test_talk_toward_a_goal(text, reason):
    knowledge = [["江南雨", "评分", "7.9"], ["江南雨", "票房", "3181.0万"], ["林一", "外文名", "Lin Yi"]]
    found = fault(text, dialog("你最近看过什么电影吗？", "没有", knowledge=knowledge, goals=["江南雨→林一"]))
    assert found is None if reason is None else reason in found
