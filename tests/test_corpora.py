"""Every published form reads as the dialog that people had."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, needs_shared, write_lines

from msdf import Dialog, InputError, read_dialogs
from msdf.corpora.splits import join_words

USER, BOT = "user", "assistant"


@pytest.fixture
def read(tmp_path):
    return lambda record: next(read_dialogs(write_lines(tmp_path / "corpus.jsonl", [record])))


def turns(dialog):
    return [(message.role, message.content) for message in dialog.messages]


@pytest.mark.parametrize(
    ("split", "joined"),
    [
        ("生于 1974 - 10 - 18 。", "生于1974-10-18。"),
        ("20 18 - 5 - 24   晚上 22 : 00", "2018-5-24 晚上22:00"),
        ("主演 是 Jon Voight 吗 ？", "主演是Jon Voight吗？"),
        ("林一   周远   何夕", "林一 周远 何夕"),
        ("我 用 V I P 呢", "我用VIP呢"),
        ("喜欢   上   明星   是   杯具", "喜欢上明星是杯具"),
        ("林 · 一 身高 168 cm", "林·一身高168cm"),
    ],
)
def test_word_splits_are_undone(split, joined):
    assert join_words(split) == joined


@given(st.lists(st.text("你好电影天气，。？1", min_size=1, max_size=4), min_size=1))
def test_any_split_of_chinese_text_joins_to_the_same(words):
    assert join_words(" ".join(words)) == "".join(words)


@given(st.lists(st.text()), st.lists(st.text().map(str.strip)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_the_projects_own_format_is_read_without_loss(tmp_path_factory, contents, sentences, encoding):
    dialog = Dialog(messages=[{"role": USER, "content": text} for text in contents], knowledge=sentences)
    path = write_lines(tmp_path_factory.getbasetemp() / "own.jsonl", [dialog.model_dump()] * 2, encoding)
    assert list(read_dialogs(path)) == [dialog] * 2


def test_duconv(read):
    record = {
        "goal": [["START", "江南 雨", "林一"], ["江南 雨", "主演", "林一"]],
        "knowledge": [["林一", "生日", "1981 - 5 - 3"]],
    }
    dialog = read(record | {"conversation": ["看 过 江南 雨 吗 ？", "没有 。"]})
    assert turns(dialog) == [(BOT, "看过江南雨吗？"), (USER, "没有。")]
    assert dialog.knowledge == [("林一", "生日", "1981-5-3")]
    assert dialog.goals == ["江南雨→林一", "江南雨，主演，林一"]
    assert turns(read(record | {"history": []})) == []


@pytest.mark.parametrize("profile_key", ["user_profile", "profile"])
@pytest.mark.parametrize(("first_goal", "opener"), [("寒暄", BOT), ("问 天气", USER)])
def test_durecdial(read, profile_key, first_goal, opener):
    dialog = read(
        {
            "goal": f"[1] {first_goal} ( Bot 主动 ) --> [2] 美食 推荐 ( Bot 推荐   『 酸菜 鱼 』 ， 问 『 评分 』 )",
            profile_key: {"姓名": "林一", "喜欢 的 美食": ["烤鱼"]},
            "situation": "聊天 时间 : 中午",
            "knowledge": [["酸菜鱼", "类型", "热菜"]],
            "conversation": ["[1] 你好", "你好 呀", "[2] 吃 [ 酸菜 鱼 ] 吧"],
        }
    )
    assert dialog.messages[0].role == opener
    first = first_goal.replace(" ", "")
    assert [(m.goal, m.content) for m in dialog.messages] == [
        (first, "你好"),
        (first, "你好呀"),
        ("美食推荐", "吃[酸菜鱼]吧"),
    ]
    assert dialog.goals == [first, "美食推荐：酸菜鱼"]
    assert dialog.profile == {"姓名": "林一", "喜欢的美食": ["烤鱼"]}


def test_durecdial_2_keeps_english_spaces_and_merges_each_turns_knowledge(read):
    dialog = read(
        {
            "goal": "[1]Greetings-->[2] Food recommendation(Fish (large))",
            "user_profile": {"Name": "Yi Lin"},
            "knowledge": [[], ["Fish", "Type", "Hot dish"], [["Fish", "Type", "Hot dish"]]],
            "conversation": ["[1] Hello, Yi Lin!", "Hi, there.", "[2] Try the fish."],
        }
    )
    assert turns(dialog)[:2] == [(BOT, "Hello, Yi Lin!"), (USER, "Hi, there.")]
    assert (dialog.knowledge, dialog.goals[1]) == ([("Fish", "Type", "Hot dish")], "Food recommendation：Fish (large)")


def test_cpc_gives_the_persona_to_the_bot_and_scores_only_the_response(read):
    sample = read(
        {"profile": {"persona_0": "我 喜欢 狗"}, "goal": [], "history": ["你好", "嗨"], "response": "我 养 狗"}
    )
    assert (sample.persona, sample.profile) == (["我喜欢狗"], {})
    assert [message.content for _, message in sample.bot_turns(sample.context)] == ["我养狗"]
    pair = read({"p1_persona": ["我 爱 猫"], "p2_persona": ["我 爱 狗"], "conversation": ["p1 : 你好 呀", "p2 : 嗨"]})
    assert (turns(pair), pair.persona) == ([(USER, "你好呀"), (BOT, "嗨")], ["我爱狗"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("weibo.txt", '{"history": "今天 真 冷", "knowledge": ["", ""], "response": "多 穿 点"}'),
        ("emotional.txt", '{"history": "今天 真 冷", "knowledge": [3, 4], "response": "多 穿 点"}'),
        ("emotional.json", '[[["今天 真 冷", 2], ["多 穿 点", 1]]]'),
        ("douban.txt", "1\t今天 真 冷\t多 穿 点\n0\t今天 真 冷\t我 也 要"),
        ("lccc.txt", "今 天 真 冷\t多 穿 点"),
        ("lccc.jsonl", '["今 天 真 冷", "多 穿 点"]'),
        ("lccc.json", '[\n[\n"今 天 真 冷",\n"多 穿 点"\n]\n]'),
        ("splits.json", '{"valid": [["不", "用"]], "train": [["今 天 真 冷", "多 穿 点"]]}'),
        ("kdconv.json", '[{"name": "天", "messages": [{"message": "今天真冷"}, {"message": "多穿点"}]}]'),
    ],
)
def test_chit_chat_corpora(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    (dialog,) = read_dialogs(tmp_path / name)
    assert (turns(dialog), dialog.knowledge) == ([(USER, "今天真冷"), (BOT, "多穿点")], [])


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_large_file_is_streamed_in_its_own_encoding(tmp_path, encoding):
    record = {"messages": [{"role": USER, "content": "今天天气真不错，我们出去走走吧。" * 40}]}
    dialogs = list(read_dialogs(write_lines(tmp_path / "large.jsonl", [record] * 1000, encoding)))
    assert dialogs == [Dialog(**record)] * 1000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [', "not valid JSON"),
        ("你好", "expected a dialog"),
        ('{"message": []}', "messages: Field required"),
        ('{"messages": [{"role": "robot", "content": ""}]}', r"messages\[0\]\.role"),
        ('{"messages": [{"role": "user"}]}', r"messages\[0\]\.content"),
        ('{"messages": [{"role": "user", "content": "\\ud800"}]}', "not valid JSON"),
        ('{"messages": [], "knowledge": [["a", "b"]]}', r"knowledge\[0\]"),
        ('{"messages": [], "version": 2}', "version"),
        ('{"history": [{}]}', r"history\[0\]"),
        ('{"history": null}', "history"),
        pytest.param('{"messages": ' + "[" * 100_000, "not valid JSON", id="deep nesting"),
    ],
)
def test_a_malformed_line_is_named_with_its_field(tmp_path, line, cause):
    (tmp_path / "bad.jsonl").write_text(f"{json.dumps({'messages': []})}\n\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=rf"bad\.jsonl:3: {cause}"):
        list(read_dialogs(tmp_path / "bad.jsonl"))


@needs_shared
def test_every_published_sample_is_read_line_for_line():
    data = SHARED / "data"
    for path in [*data.glob("formats/*"), *data.glob("du*/*dev.jsonl"), data / "cpc/dev.jsonl"]:
        dialogs = list(read_dialogs(path))
        assert len(dialogs) == len(path.read_text(encoding="utf-8").strip().split("\n")), path
        if "test" in path.name:
            assert all(not dialog.messages or dialog.question for dialog in dialogs), path
