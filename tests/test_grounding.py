"""Which candidates a turn rejects."""

import pytest
from support import EXAMPLES, dialog

from msdf import Knowledge
from msdf.knowledge.search import find
from msdf.selection.grounding import Grounding

CARS = Knowledge(EXAMPLES / "cars.csv")


@pytest.fixture
def fault(starter):
    def fault(text, whole, knowledge=None):
        finding = find(whole, knowledge, starter.matcher)
        return Grounding(whole.model_copy(update={"knowledge": finding.facts}), finding, starter.matcher).fault(text)

    return fault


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
        ("小满能跑多远", "是260公里。", "doesn't say"),
        ("你好", "你好，本店全场包邮哦。", "no source promises"),
        ("你好", "我今年25岁。", "no source has the figure"),
        ("你好", "我有一点累，十分想睡。", None),
    ],
)
def test_answers_from_a_table(fault, question, text, reason):
    found = fault(text, dialog(question), CARS)
    assert found is None if reason is None else reason in found


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("《江南雨》评分有7.9，票房3181万呢。", None),
        ("林一的评分是7.9。", "wrong thing"),
        ("推荐你看《江雨南》。", "no source has the name"),
        ("主演是Lin Yii。", "no source has the name"),
        ("导演是张艺谋。", "no source has the name"),
        ("好的，正在为你播放。", "claims an action"),
        ("已经帮您预订好了。", "claims an action"),
        ("你是天蝎座，一定会喜欢的。", "says of the user"),
        ("你是天蝎座吗？", None),
        ("这部片子有字幕。", "reverses"),
        ("你最近看过什么电影吗？", "repeats an earlier"),
        ("好吧，你最近看过什么电影吗？", "repeats an earlier"),
        ("这是部好电影，真是部好电影。", "repeats itself"),
        ("江南雨不错，去看江南雨吧。", None),
        ("票房是7.9呢。", "gives the 评分 as the 票房"),
        ("是部7.9票房的片子。", "gives the 评分 as the 票房"),
        ("是部7.9评分的片子。", None),
    ],
)
def test_talk_toward_a_goal(fault, text, reason):
    knowledge = [
        ["江南雨", "评分", "7.9"],
        ["江南雨", "票房", "3181.0万"],
        ["江南雨", "字幕", "无"],
        ["林一", "外文名", "Lin Yi"],
    ]
    found = fault(text, dialog("你最近看过什么电影吗？", "没有", knowledge=knowledge, goals=["江南雨→林一"]))
    assert found is None if reason is None else reason in found


@pytest.mark.parametrize(
    ("question", "text", "reason"),
    [
        ("你是做什么的？", "我是咖啡师，你呢？", None),
        ("你是做什么的？", "我还在找工作呢。", "doesn't say"),
        ("今天真热", "是啊，我不喜欢爬山。", "contradicts"),
        ("今天真热", "是啊，我是一名护士。", "contradicts"),
        ("今天真热", "我叫林小雨。", "takes the user's"),
        ("今天真热", "是啊，我住在南边。", "says of itself"),
        ("今天真热", "我叫阿青，你呢？", "says of itself"),
        ("今天真热", "我叫你小雨吧。", None),
        ("你是医生吗？", "对，我是咖啡师。", "says yes to 医生"),
        ("你是医生吗？", "不是，我是咖啡师。", None),
        ("你是咖啡师吗？", "对，我是咖啡师。", None),
        ("今天真热", "是啊，我都不想去爬山了。", None),
    ],
)
def test_a_persona_is_kept(fault, question, text, reason):
    found = fault(text, dialog(question, persona=["我是一名咖啡师", "我喜欢爬山"], profile={"姓名": "林小雨"}))
    assert found is None if reason is None else reason in found


@pytest.mark.parametrize("text", ["我住在呼和浩特呀。", "我姓赵啊。"])
def test_the_bot_may_give_the_home_and_name_that_it_has(fault, text):
    assert fault(text, dialog("今天真热", persona=["我住在呼和浩特", "我叫赵青"])) is None


def test_a_value_with_a_title_in_it_is_kept_to_its_column(fault):
    knowledge = [["林一", "成就", "登上《晚风》封面"], ["林一", "职业", "歌手"]]
    found = fault("职业是登上《晚风》封面。", dialog("好啊", knowledge=knowledge, goals=["聊聊林一"]))
    assert found == "gives the 成就 as the 职业"
