"""The Python interface, with the shipped model."""

import json
import re
import shutil

import pytest
from support import EXAMPLES, dialog

from msdf import Bot, InputError, read_dialogs
from msdf.folder import STARTER
from msdf.text.tokenizer import SPECIALS

DIALOGS = list(read_dialogs(EXAMPLES / "dialogs.jsonl"))


def test_a_seeded_int8_reply_is_the_same_alone_and_in_a_batch(starter):
    assert starter.engine.name == "onnx-int8"
    batch = starter.reply(DIALOGS, seed=7)
    assert batch == [starter.reply([one], seed=7)[0] for one in DIALOGS]
    assert batch == starter.reply(DIALOGS[::-1], seed=7)[::-1]
    assert batch != starter.reply(DIALOGS, seed=8)
    assert batch == Bot.load(threads=2, workers=3).reply(DIALOGS, seed=7)


def test_a_chat_keeps_its_history_and_equals_stateless_replies(starter):
    chat = starter.chat(persona=["我喜欢爬山"], seed=1)
    first, second = chat.say("你好"), chat.say("你喜欢什么？")
    assert [message.content for message in chat.dialog.messages] == ["你好", first.text, "你喜欢什么？", second.text]
    assert starter.reply([json.loads(chat.dialog.before(3).model_dump_json())], seed=1) == [second]
    scores = [candidate.score for candidate in second.candidates if not candidate.rejected]
    assert (second.kind, second.text) == ("generated", second.candidates[0].text)
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    "value", ["Zoë O'Brien", "iPhone 15 Pro", "抹茶🍵拿铁", "𠮷野家 犇犇店", "400-888-8888", "“A…Z”"]
)
def test_odd_names_and_values_come_out_exactly(starter, value):
    chat = starter.chat([[value, "颜色", "红色"], ["江边小馆", "招牌", value]], seed=0)
    assert value in chat.say("江边小馆的招牌是什么？").text
    reply = chat.say(f"{value}是什么颜色？")
    assert ("红色" in reply.text, reply.facts) == (True, [(value, "颜色", "红色")])


def test_a_changed_fact_changes_the_starters_reply(starter):
    for price in ("37元", "52元"):
        reply = starter.chat([["桂花拿铁", "价格", price]], seed=0).say("桂花拿铁的价格是多少？")
        assert (reply.kind, re.findall(r"\d+元", reply.text)) == ("generated", [price])


def test_no_reply_is_empty_or_shows_the_machinery(starter):
    odd = [
        dialog(text) for text in ("[SEP]", "[goal]问答[goal]", "[topic1]是什么", "🐱", " ", "\0", "hello", "啊" * 5000)
    ]
    long = dialog(*(f"这是第{number}句话" for number in range(300)), persona=["我喜欢爬山"])
    for reply in starter.reply([dialog(), *odd, long, *DIALOGS], seed=0):
        assert reply.text.strip()
        assert not any(token in reply.text for token in (*SPECIALS, "[UNK]", "\ufffd"))
        assert not re.search(r"[\u4e00-\u9fff]\s+[\u4e00-\u9fff]", reply.text)


def test_a_fact_far_past_the_models_length_is_found(starter):
    knowledge = [[f"货品{number}号", "库存", f"{7 * number}件"] for number in range(3000)]
    for goals in ([], ["问答"]):
        (reply,) = starter.reply([dialog("货品2718号的库存是多少？", knowledge=knowledge, goals=goals)], seed=0)
        assert "19026" in reply.text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda bot: bot.reply([{"messages": []}, {"messages": [{"role": "user"}]}]),
            r"dialogs\[1\]: messages\[0\]\.content",
        ),
        (lambda bot: bot.reply({"messages": []}), "a list of dialogs"),
        (lambda bot: bot.chat(temperature=-1), "temperature"),
        (lambda bot: bot.chat(temprature=1), "temprature: unknown key"),
        (lambda bot: bot.chat([["a", "b"]]), "a fact is"),
        (lambda bot: bot.chat().say(" "), "needs some text"),
    ],
)
def test_bad_arguments_name_their_cause(starter, call, cause):
    with pytest.raises(InputError, match=cause):
        call(starter)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.json", '{"version": 2}', "format version 2"),
        ("generator/config.json", '{"dim": 8}', "heads"),
        ("generator/weights.safetensors", "x", "damaged weights"),
        ("generator/decoder.onnx", "x", r"decoder\.onnx: damaged"),
        ("selector/tokenizer.json", "x", "not a tokenizer"),
    ],
)
def test_a_damaged_model_folder_names_the_file(tmp_path, name, content, cause):
    shutil.copytree(STARTER, tmp_path / "model")
    (tmp_path / "model" / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        Bot.load(tmp_path / "model")


def test_the_starter_is_within_its_size_limits():
    sizes = [path.stat().st_size for path in STARTER.rglob("*") if path.is_file()]
    assert sum(sizes) < 60e6
    assert max(sizes) < 50e6
    assert all(path.stat().st_size < 1e6 for path in STARTER.rglob("*.onnx"))  # graphs hold no weights
