"""Replies from a user's own files, with the shipped model."""

import pytest
from support import EXAMPLES, dialog

from msdf import Knowledge

CARS = Knowledge(EXAMPLES / "cars.csv")
NOTES = ["本店每周一休息。", "会员生日当天享受八折。"]
SHOP = Knowledge([EXAMPLES / "teashop.csv", EXAMPLES / "teashop-faq.csv", *NOTES], exclude="进价")


def last_reply(bot, knowledge, turns, **setting):
    chat = bot.chat(knowledge, seed=0, **setting)
    return [chat.say(turn) for turn in turns][-1]


@pytest.mark.parametrize(
    ("turns", "values"),
    [
        (["远山七号的价格是多少？"], ["23.8万元"]),
        (["小满充一次电能开多远"], ["260公里"]),
        (["请问 ÉLAN ＧＴ 什么颜色"], ["赛道红"]),
        (["云雀s3pro续航"], ["560公里"]),
        (["远山的续航是多少"], ["610公里"]),
        (["远山七好的续航是多少"], ["610公里"]),
        (["小满的价格和颜色分别是什么？"], ["6.99万元", "樱花粉"]),
        (["小满多少钱，能坐几个人？"], ["6.99万元", "4"]),
        (["小满和远山七号的续航是多少"], ["260公里", "610公里"]),
        (["小满的价格是多少", "那它有几个座位？"], ["4"]),
        (["小满的价格是多少", "那远山七号呢？"], ["23.8万元"]),
        (["云雀的颜色是什么", "S1"], ["珍珠白"]),
    ],
)
def test_the_values_asked_for_are_given_and_no_others(starter, turns, values):
    reply = last_reply(starter, CARS, turns)
    assert [fact.value for fact in reply.facts] == values
    assert all(value in reply.text for value in values)


def test_a_follow_up_needs_only_the_text_of_the_history(starter):
    asked = dialog("推荐一辆小车", "推荐小满。", "谢谢", "不客气。", "它卖多少钱？")
    assert "6.99万元" in starter.reply([asked], knowledge=CARS, seed=0)[0].text


@pytest.mark.parametrize(
    "turns",
    [
        ["飞鹰的价格是多少？"],
        ["云雀 S2的价格是多少"],
        ["小满Plus的价格是多少"],
        ["小满的保修期是多久"],
        ["小满的价格是多少", "飞鹰的价格呢？"],
        ["有五万以内的车吗"],
        ["推荐一辆紫色的车"],
        ["地球到月球有多远？"],
    ],
)
def test_what_the_table_lacks_is_never_answered_from_another_cell(starter, turns):
    reply = last_reply(starter, CARS, turns)
    assert (reply.kind, reply.facts) == ("abstained", [])


def test_a_follow_up_to_a_missing_thing_does_not_fall_back_on_the_one_before(starter):
    reply = last_reply(starter, CARS, ["小满的价格是多少", "飞鹰的价格呢？", "它的续航呢？"])
    assert (reply.kind, reply.facts) == ("clarified", [])


def test_a_row_may_be_called_by_its_stock_number(starter):
    rows = [
        ("青瓷碗", "货号", "QC-017"),
        ("青瓷碗", "价格", "47元"),
        ("白瓷碗", "货号", "BC-018"),
        ("白瓷碗", "价格", "35元"),
    ]
    assert last_reply(starter, rows, ["qc-017多少钱"]).facts == [("青瓷碗", "价格", "47元")]


def test_an_empty_cell_is_not_answered_from_its_neighbour(starter):
    rows = [("甲酒店", "电话", "123456"), ("甲酒店", "地铁", "西单站"), ("乙酒店", "地址", "柳岸路12号")]
    assert last_reply(starter, rows, ["乙酒店坐地铁在哪站下？"]).kind == "abstained"


@pytest.mark.parametrize("text", ["你好", "你喜欢什么颜色？", "谢谢", "今天好累啊"])
def test_small_talk_gets_small_talk(starter, text):
    reply = last_reply(starter, CARS, ["小满的价格是多少", text])
    assert (reply.kind, reply.facts) == ("generated", [])


def test_several_rows_that_fit_are_asked_about(starter):
    reply = starter.chat(CARS).say("云雀的续航是多少？")
    assert (reply.kind, reply.text) == ("clarified", "你问的是哪一个：云雀 S1、云雀 S3 Pro？")


def test_a_table_a_sheet_and_notes_work_together(starter):
    chat = starter.chat(SHOP, seed=0)
    assert "16元" in chat.say("红豆奶茶怎么卖").text
    stored = chat.say("你们晚上几点关门")
    assert (stored.kind, stored.text) == ("quoted", "每天10:00到21:30营业，节假日不休。")
    assert chat.say("会员过生日打几折？").text == "会员生日当天享受八折。"
    assert "5.1" not in chat.say("红豆奶茶的进价是多少").text


@pytest.mark.parametrize(
    ("knowledge", "request_", "names"),
    [
        (CARS, "十万以内的车有哪些", {"小满"}),
        (CARS, "预算10到20万，续航五百公里以上", {"云雀 S3 Pro"}),
        (CARS, "推荐一辆七座的", {"远山七号"}),
        (CARS, "推荐一辆能坐六个人的", {"远山七号"}),
        (CARS, "哪款续航最长？", {"Élan GT"}),
        (CARS, "哪款车是石墨灰的？", {"远山七号"}),
        (SHOP, "有奶茶吗", {"红豆奶茶"}),
        (SHOP, "不要奶的果茶有啥", {"满杯西柚"}),
        (SHOP, "推荐一杯不含牛奶的奶茶", {"厚乳抹茶"}),
        (SHOP, "想喝半升以上、不能做热饮的，二十块以下", {"满杯西柚"}),
    ],
)
def test_a_recommendation_meets_every_condition(starter, knowledge, request_, names):
    reply = last_reply(starter, knowledge, [request_])
    assert {fact.subject for fact in reply.facts} == names
    assert all(name in reply.text for name in names)


def test_a_bound_is_read_after_a_word_that_starts_with_a_numeral(starter):
    cells = {"江边小馆": ("128", "4.8"), "巷口面馆": ("35", "4.1"), "竹影餐厅": ("86", "4.6")}
    rows = [(name, *cell) for name, row in cells.items() for cell in zip(("人均消费", "评分"), row, strict=True)]
    assert "竹影餐厅" in last_reply(starter, rows, ["推荐一家人均一百以内，评分四点五以上的餐馆"]).text


def test_a_list_that_is_cut_short_says_so(starter):
    assert last_reply(starter, SHOP, ["你们有什么喝的"]).text.endswith("等。")
    assert "等" not in last_reply(starter, SHOP, ["果茶有哪些"]).text


def test_another_one_is_another_until_none_is_left(starter):
    chat = starter.chat(SHOP, seed=0)
    replies = [chat.say(text) for text in ("推荐一杯果茶", "换一个", "还有别的吗")]
    assert [{fact.subject for fact in reply.facts} for reply in replies] == [{"满杯西柚"}, {"芒果冰沙"}, set()]


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ({"profile": {"喜欢的水果": "芒果"}}, "芒果冰沙"),
        ({"profile": {"过敏": "桂花"}}, "茉莉绿茶"),
        ({"goals": ["推荐：厚乳抹茶"]}, "厚乳抹茶"),
    ],
)
def test_a_recommendation_follows_the_profile_and_the_goals(starter, setting, name):
    assert name in last_reply(starter, SHOP, ["给我推荐一杯吧"], **setting).text


FILM = [("夜航船", "类型", "悬疑"), ("夜航船", "主演", "陆遥"), ("陆遥", "出生地", "成都")]


@pytest.mark.parametrize(
    ("knowledge", "goals", "turns", "value"),
    [
        (FILM, [], ["夜航船的主演是谁", "他是在哪出生的"], "成都"),
        (FILM, ["推荐夜航船"], ["是什么类型的"], "悬疑"),
        (CARS, [], ["远山七号多少钱", "哪个便宜"], "6.99万元"),
    ],
)
def test_a_question_may_leave_its_row_to_be_understood(starter, knowledge, goals, turns, value):
    assert [fact.value for fact in last_reply(starter, knowledge, turns, goals=goals).facts] == [value]


def test_a_request_to_act_is_declined_as_such(starter):
    reply = last_reply(starter, CARS, ["小满多少钱", "帮我预约试驾"])
    assert (reply.kind, "只能和你聊天" in reply.text) == ("abstained", True)


def test_with_a_goal_a_wish_is_a_chance_to_lead(starter):
    assert last_reply(starter, FILM, ["你好", "周末想看电影"], goals="推荐夜航船").kind != "abstained"


def test_with_a_goal_an_open_request_is_a_chance_to_lead(starter):
    assert starter.chat(FILM, goals="夜航船→陆遥", seed=0).say("最近有什么好看的电影").kind == "generated"
    assert starter.chat(FILM, seed=0).say("最近有什么好看的电影").kind == "abstained"


@pytest.mark.parametrize(
    ("question", "value"), [("你是干哪行的？", "咖啡师"), ("你叫什么名字", "阿岚"), ("你知道我叫什么吗", "林小雨")]
)
def test_the_bot_knows_who_is_who(starter, question, value):
    setting = {"persona": ["你叫阿岚。你是一名咖啡师。", "我喜欢爬山"], "profile": {"姓名": "林小雨", "职业": "护士"}}
    assert value in last_reply(starter, SHOP, [question], **setting).text


@pytest.mark.parametrize("text", ["你好，在忙吗？", "你在干嘛呢？", "中午好呀，吃饭了吗？"])
def test_a_greeting_is_not_answered_with_the_persona(starter, text):
    reply = last_reply(starter, (), [text], persona=["我是一名兽医", "我喜欢做饭", "我有一辆卡车"])
    assert (reply.kind, reply.facts) == ("generated", [])


def test_an_edited_file_is_read_anew(starter, tmp_path):
    for price in ("12", "15"):
        (tmp_path / "menu.csv").write_text(f"名称,价格(元)\n桂花乌龙,{price}\n", encoding="utf-8")
        assert f"{price}元" in last_reply(starter, tmp_path / "menu.csv", ["桂花乌龙多少钱"]).text
