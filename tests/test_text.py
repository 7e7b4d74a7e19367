"""Tokens, placeholders, the layout and the corrections of section 3.3."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TOKENIZER, dialog

from msdf import Message
from msdf.config import SOURCES, Limits
from msdf.files import decode
from msdf.text.corrections import correct, tidy
from msdf.text.layout import Layout
from msdf.text.placeholders import Placeholders
from msdf.text.tokenizer import SPECIALS

LAYOUT = Layout(TOKENIZER, Limits(), SOURCES)
SPECIAL = TOKENIZER.special
texts = st.lists(st.text() | st.sampled_from([*SPECIALS, "<0x41>", " ", "你好", "Élan"])).map("".join)


def shown(whole, source):
    turn = LAYOUT(whole)
    return [turn.names.decode(line.tokens) for line in turn.sources[source]]


@given(texts)
def test_any_text_comes_back_whole_and_is_never_a_special_token(text):
    tokens = TOKENIZER.encode(text)
    assert TOKENIZER.decode(tokens) == text
    assert not set(tokens) & set(SPECIAL.values())


@given(st.lists(st.text(min_size=1, max_size=6), unique=True, max_size=20), texts, st.text(max_size=4))
def test_placeholders_restore_any_name(topics, text, user):
    names = Placeholders(TOKENIZER, topics, user)
    text = text.join([user, *topics])
    assert names.decode(names.encode(text)) == text


@given(
    st.text("你好吗请问价格多少钱谢的是我们，。？！Aé1 🍵…", min_size=1, max_size=30),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_short_line_is_decoded_as_it_was_saved(text, encoding):
    assert decode(f"{text}\n".encode(encoding), "line") == f"{text}\n"


def test_names_become_placeholders_with_topics_in_the_goals_order():
    knowledge = [["A1", "价格", "3元"], ["桂花拿铁", "价格", "26元"]]
    turn = LAYOUT(
        dialog("我是林小雨，要桂花拿铁和A15", knowledge=knowledge, goals=["推荐桂花拿铁"], profile={"姓名": "林小雨"})
    )
    expected = [SPECIAL["[speaker1]"], *TOKENIZER.encode("我是"), SPECIAL["[uname]"], *TOKENIZER.encode("，要")]
    expected += [SPECIAL["[topic1]"], *TOKENIZER.encode("和A15"), SPECIAL["[SEP]"]]
    assert list(turn.sources["history"][-1].tokens) == expected


def test_the_goal_prefix_is_learnt_and_then_removed():
    names = LAYOUT(dialog()).names
    target = LAYOUT.target(Message(role="assistant", content="早上好", goal="寒暄"), names)
    assert target[:4] == (SPECIAL["[goal]"], *TOKENIZER.encode("寒暄"), SPECIAL["[goal]"])
    assert names.decode(LAYOUT.without_goal(target)) == "早上好"


def test_a_turn_never_reads_the_gold_goal():
    labelled = dialog("你好", "早上好", "早")
    labelled.messages[1].goal = "寒暄"
    assert LAYOUT(labelled).sources == LAYOUT(dialog("你好", "早上好", "早")).sources


def test_a_long_history_keeps_its_newest_turns_and_the_whole_persona():
    turns, persona = [f"Message {number}" for number in range(300)], [f"我喜欢{number}" for number in range(20)]
    whole = dialog(*turns, persona=persona, profile={f"key{number}": "value" * 9 for number in range(50)})
    history = shown(whole, "history")[1:]
    assert len(history) > 10
    assert history == turns[-len(history) :]
    assert shown(whole, "persona")[:20] == persona
    assert sum(len(line.tokens) for line in LAYOUT(whole).sources["history"]) <= Limits().history


def test_one_huge_message_keeps_its_end():
    assert shown(dialog("你" * 1_000_000 + "好吗"), "history")[-1].endswith("你好吗")


def test_too_much_knowledge_keeps_the_facts_that_bear_on_this_turn():
    knowledge = [[f"item{row}", column, f"{row}{column}"] for row in range(300) for column in ("价格", "容量", "地址")]
    whole = dialog("item287的容量是多少？", knowledge=knowledge, goals=["问答"])
    assert "item287容量287容量" in shown(whole, "knowledge")
    assert sum(len(line.tokens) for line in LAYOUT(whole).sources["knowledge"]) <= Limits().knowledge


FACTS = [["林一", "生日", "1981-5-3"], ["林一", "性别", "女"], ["林一", "身高", "168cm"], ["江南", "年份", "2004"]]


@pytest.mark.parametrize(
    ("said", "corrected"),
    [
        ("她生于1986年5月3日。", "她生于1981年5月3日。"),
        ("江南是2009年的。", "江南是2004年的。"),
        ("她生于1981年。", "她生于1981年。"),
        ("她有3500个粉丝。", "她有3500个粉丝。"),
        ("他很高，其他人和他们都不如。", "她很高，其他人和他们都不如。"),
        ("周远女士，你好。", "周远先生，你好。"),
    ],
)
def test_figures_and_pronouns_follow_the_knowledge(said, corrected):
    assert correct(said, dialog("说说林一吧", knowledge=FACTS, profile={"姓名": "周远", "性别": "男"})) == corrected


def test_only_copied_spaces_stay_between_chinese_characters():
    whole = dialog("谁演的", knowledge=[["江南", "主演", "林一 周远"]])
    assert tidy(" 主演 是林一 周远， 和 Jon Voight\n", whole) == "主演是林一 周远，和 Jon Voight"
