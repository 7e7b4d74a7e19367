"""Scripts, and the dialogs that training draws from them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, recipe

from msdf import Bot, InputError
from msdf.training.corpus import views_of
from msdf.training.recipe import Corpus
from msdf.training.run import train

TROUBLES = """x=冰箱|空调
user: {x}坏了|我家{x}不动了
bot: {x}还能修吗？
user: 修不好
bot: 那就换吧。

user: 睡不着|失眠了
bot: 有心事吗？
"""
SELF = """x=医生|厨师
topic: 职业
persona: 我是{x}
user: 你做什么工作
bot: 我是{x}。

topic: 职业
user: 你是干哪行的
bot: 这个先保密。
"""
GUIDE = """it=云朵枕|小憩3号
goal: 推荐{it}
user: 落枕了
bot: 试试{it}吧。

v=59元|99元
topic: 价格
fact: {it},价格,{v}
user: 多少钱
bot: {v}。
"""


def drawn(folder, text, asides=None, encoding="utf-8", limit=60):
    (folder / "main.talk").write_text(text, encoding=encoding, newline="")
    (folder / "other.talk").write_text(asides or "", encoding="utf-8")
    return list(views_of(Corpus(path="main.talk", asides=asides and "other.talk", limit=limit), folder, seed=0))


def exchanges(dialogs):
    return {(before.question, reply.content) for dialog in dialogs for before, reply in dialog.bot_turns()}


def test_each_wording_comes_up_with_its_own_answer_and_slot(tmp_path):
    broken = {(said.format(x), f"{x}还能修吗？") for x in ("冰箱", "空调") for said in ("{}坏了", "我家{}不动了")}
    rest = {("修不好", "那就换吧。"), ("睡不着", "有心事吗？"), ("失眠了", "有心事吗？")}
    assert exchanges(drawn(tmp_path, TROUBLES)) == broken | rest


def test_a_dialog_takes_one_script_on_a_topic_and_mixes_asides_in(tmp_path):
    dialogs = drawn(
        tmp_path, SELF + "\ntopic: 爱好\npersona: 我爱钓鱼\nuser: 你爱干嘛\nbot: 钓鱼。", TROUBLES, limit=200
    )
    for dialog in dialogs:
        jobs = [sentence for sentence in dialog.persona if sentence.startswith("我是")]
        told = [message.content for message in dialog.messages if message.content.startswith(("我是", "这个先"))]
        assert dialog.persona
        assert told in ([], [f"{jobs[0]}。"] if jobs else ["这个先保密。"])
    assert {("你是干哪行的", "这个先保密。"), ("失眠了", "有心事吗？")} <= exchanges(dialogs)


def test_a_goal_opens_the_dialog_and_its_slots_hold_throughout(tmp_path):
    for dialog in drawn(tmp_path, GUIDE):
        (fact,) = dialog.knowledge
        assert dialog.goals == [f"推荐{fact.subject}"]
        assert dialog.messages[1].content == f"试试{fact.subject}吧。"


def test_a_fact_that_only_one_script_has_is_still_asked_about(tmp_path):
    assert {("多少钱", "59元。"), ("多少钱", "99元。")} <= exchanges(drawn(tmp_path, GUIDE))


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_scripts_as_people_type_them_give_the_same_dialogs(tmp_path, encoding):
    typed = TROUBLES.replace("user: ", " User：").replace("|", " ｜ ").replace("\n\n", "\n \n\n").replace("\n", "\r\n")
    assert drawn(tmp_path, typed, encoding=encoding) == drawn(tmp_path, TROUBLES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user: 嗨\nrobot: 嗨", "main.talk:2: expected"),
        ("user: 嗨||你好\nbot: 嗨", "main.talk:1: expected"),
        ("user: 嗨\nbot: 嗨\n\nuser: 在吗", "main.talk:4: this script has no bot line"),
        ("user: 嗨\nbot: 嗨，{x}", "main.talk:1: the slot x has no values"),
        ("fact: 价格,9元\nbot: 9元", "main.talk:1: a fact is"),
    ],
)
def test_a_faulty_script_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        drawn(tmp_path, text)


@given(st.lists(st.sampled_from([*(SELF + GUIDE).split("\n"), "bot: {it}", "?"]), max_size=12))
def test_any_mix_of_lines_gives_dialogs_or_a_clear_error(tmp_path_factory, lines):
    try:
        dialogs = drawn(tmp_path_factory.mktemp("scripts"), "\n".join(lines), limit=3)
    except InputError as error:
        assert "main.talk:" in str(error)
    else:
        assert all("{" not in text for d in dialogs for text in (*d.source_texts(), *(m.content for m in d.messages)))


@pytest.mark.parametrize("folder", ["anyone", "program", "persona", "guide"])
def test_the_starters_scripts_give_varied_dialogs(folder):
    dialogs = list(views_of(Corpus(path=f"{folder}/*.talk", limit=300), ROOT / "recipes/scripts", seed=0))
    assert len(exchanges(dialogs)) > 500


def test_a_model_learns_from_scripts(tmp_path):
    (tmp_path / "troubles.talk").write_text(TROUBLES, encoding="utf-8")
    stage = {"train": [{"path": "troubles.talk", "limit": 50}], "steps": 80, "learning_rate": 6e-3}
    chat = Bot.load(train(recipe(tmp_path / "model", stage, data=tmp_path))).chat(temperature=0)
    assert [chat.say(text).text for text in ("失眠了", "空调坏了")] == ["有心事吗？", "空调还能修吗？"]
