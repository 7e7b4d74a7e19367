"""Recipes, the cache, and a trainer that can be killed."""

import errno
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from support import EXAMPLES, HISTORY_ALONE, ROOT, TOKENIZER, code_dialogs, dialog, recipe, run, write_lines
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from msdf import Bot, InputError, read_dialogs
from msdf.config import SOURCES, Limits
from msdf.folder import ModelFolder
from msdf.text.layout import Layout
from msdf.training import batches
from msdf.training.corpus import cached_rows, median_reply_length, read_pairs, views_of
from msdf.training.optimizers import Muon
from msdf.training.persona_filter import PersonaFilter
from msdf.training.recipe import Corpus, load_recipe
from msdf.training.rows import pack
from msdf.training.run import train

LAYOUT = Layout(TOKENIZER, Limits(), SOURCES)
TINY = ROOT / "recipes/tiny.toml"
QUICK = ["export=false", "precision='fp32'", "stages.1.steps=2", "stages.0.batch_tokens=200"]


def weights(folder):
    return ModelFolder.open(folder).generator.weights()


def assert_same_weights(one, other, tolerance=0.0):
    for name, weight in weights(one).items():
        np.testing.assert_allclose(weight, weights(other)[name], rtol=0, atol=tolerance, err_msg=name)


def logged(folder, tag):
    log = EventAccumulator(str(folder / "run/1-generator/logs")).Reload()
    return [event.value for event in log.Scalars(tag)]


def command(output, *settings):
    return ["-m", "msdf", "train", TINY, "--data", EXAMPLES, "--output", output, *(f"--set={s}" for s in settings)]


def test_the_cache_gives_back_the_rows_that_went_in(tmp_path):
    cache = cached_rows(Corpus(path="dialogs.jsonl"), EXAMPLES, LAYOUT, True, 0, 0, tmp_path)
    rows = [row for whole in read_dialogs(EXAMPLES / "dialogs.jsonl") for row in pack(whole, LAYOUT, True)]
    assert len(cache) == len(rows) == 11
    for number, row in enumerate(rows):
        np.testing.assert_equal(vars(cache[number]), vars(row))


def test_an_edited_file_is_tokenised_again(tmp_path):
    for count in (3, 5):
        write_lines(tmp_path / "a.jsonl", code_dialogs(count, seed=0))
        assert len(cached_rows(Corpus(path="a.jsonl"), tmp_path, LAYOUT, True, 0, 0, tmp_path)) == count


def test_an_epoch_in_windows_sees_each_row_as_often_as_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_WINDOW_ROWS", 50)
    write_lines(tmp_path / "a.jsonl", code_dialogs(101, seed=0))
    plan = batches.Batches(
        [(cached_rows(Corpus(path="a.jsonl"), tmp_path, LAYOUT, True, 0, 0, tmp_path), 2)], 500, None, 0
    )
    seen = [number for window in range(plan.windows) for batch in plan.window(window) for number in batch.numbers]
    assert plan.windows == 5
    assert sorted(seen) == sorted([*range(101)] * 2)


def test_the_second_phase_keeps_the_longer_half(tmp_path):
    write_lines(tmp_path / "a.jsonl", [["你好", "好" * length] for length in range(1, 12)])
    corpus = Corpus(path="a.jsonl")
    rows = cached_rows(corpus, tmp_path, LAYOUT, True, 0, median_reply_length([corpus], tmp_path), tmp_path)
    assert [len(rows[number].targets) - 1 for number in range(len(rows))] == [6, 7, 8, 9, 10, 11]


def test_a_swapped_value_changes_in_knowledge_and_reply_alike():
    swapped = list(views_of(Corpus(path="dialogs.jsonl", swap=1), EXAMPLES, seed=0))[3]
    phone = swapped.knowledge[0].value
    assert phone != "0571-55501234"
    assert swapped.messages[1].content == f"客官，河畔店的电话是{phone}。"


def test_the_persona_filter_thins_out_long_unlike_and_work_replies():
    dialogs = list(read_dialogs(EXAMPLES / "dialogs.jsonl"))
    keeps, (before, reply) = PersonaFilter(dialogs, seed=0), next(dialogs[7].bot_turns())

    def share(text):
        return np.mean([keeps(before, reply.model_copy(update={"content": text})) for _ in range(200)])

    assert share("我喜欢爬山") == 1
    for text in ("我喜欢爬山" * 9, "我喜欢爬山工作", "xyz"):
        assert 0.35 < share(text) < 0.65, text


def test_a_killed_run_resumes_to_the_very_same_weights(tmp_path):
    settings = [*QUICK, "stages.0.steps=60", "checkpoint_minutes=0"]
    threads = os.environ | {"OMP_NUM_THREADS": "1"}  # as in this process: sums depend on how they are split
    killed = subprocess.Popen([sys.executable, *command(tmp_path / "killed", *settings)], env=threads)
    while not (tmp_path / "killed/run/1-generator/best.safetensors").exists() and killed.poll() is None:
        time.sleep(0.01)
    killed.kill()
    assert killed.wait() != 0
    assert not (tmp_path / "killed/model.json").exists()
    for name in ("killed", "whole"):
        train(load_recipe(TINY, settings, data=EXAMPLES, output=tmp_path / name))
    assert_same_weights(tmp_path / "killed", tmp_path / "whole")


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    real_save, saves = safetensors.torch.save_file, []

    def save_until_full(tensors, path, metadata):
        saves.append(path)
        if len(saves) == 4:
            path.write_bytes(b"half a file")
            raise OSError(errno.ENOSPC, "No space left on device")
        real_save(tensors, path, metadata)

    monkeypatch.setattr(safetensors.torch, "save_file", save_until_full)
    with pytest.raises(OSError, match="No space"):
        train(recipe(tmp_path / "full"))
    assert "checkpoint" in saves[-1].name
    assert not list(tmp_path.rglob("*.partial"))
    assert_same_weights(train(recipe(tmp_path / "full")), train(recipe(tmp_path / "whole")))


def test_two_processes_train_as_one_that_accumulates(tmp_path):
    settings = [
        *QUICK,
        "stages.0.steps=6",
        "generator.dropout=0",
        "stages.0.optimizer='adamw'",
        "stages.0.epsilon=1e-4",
    ]
    launch = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([sys.executable, *launch, *command(tmp_path / "two", *settings)], check=True, timeout=300)
    train(load_recipe(TINY, [*settings, "stages.0.accumulate=2"], data=EXAMPLES, output=tmp_path / "one"))
    assert logged(tmp_path / "two", "loss") == pytest.approx(logged(tmp_path / "one", "loss"), abs=1e-3)
    assert_same_weights(tmp_path / "two", tmp_path / "one", tolerance=2e-3)


def test_the_weights_with_the_lowest_dev_loss_are_kept(tmp_path):
    write_lines(tmp_path / "dev.jsonl", code_dialogs(8, seed=0))
    stage = {"dev": [str(tmp_path / "dev.jsonl")], "evaluations": 8, "steps": 80, "learning_rate": 2e-2}
    losses = logged(train(recipe(tmp_path / "overfit", stage)), "dev_loss")
    assert min(losses) < losses[-1] - 0.1
    still = stage | {"steps": 1, "learning_rate": 1e-12}
    again = train(recipe(tmp_path / "again", still, start=str(tmp_path / "overfit"), generator={}))
    assert logged(again, "dev_loss") == pytest.approx([min(losses)], abs=0.01)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_learns(tmp_path, precision):
    losses = logged(
        train(recipe(tmp_path, {"steps": 12, "batch_tokens": 4000, "learning_rate": 1e-2}, precision=precision)), "loss"
    )
    assert math.isfinite(losses[-1])
    assert losses[-1] < losses[0] - 1


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_steps_as_pytorchs_does(shape):
    ours, theirs = (torch.nn.Parameter(torch.full(shape, 0.01)) for _ in range(2))
    optimizers = [
        Muon([ours], {"lr": 0.01, "weight_decay": 5}),
        torch.optim.Muon([theirs], 0.01, 5, adjust_lr_fn="match_rms_adamw"),
    ]
    for gradient in torch.randn(3, *shape, generator=torch.Generator().manual_seed(0)):
        ours.grad, theirs.grad = gradient, gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=4e-4, rtol=0)


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(InputError, match=r"not finite at step \d"):
        train(recipe(tmp_path, {"learning_rate": 1e30, "evaluations": 1}))
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize("architecture", ["seq2seq", "hred", "dialogpt"])
def test_each_baseline_learns_and_replies_in_the_same_loops(tmp_path, architecture):
    write_lines(tmp_path / "a.jsonl", [["你好", "客官好"], ["再见", "慢走"]])
    generator = {"preset": "tiny", "decoder_layers": 1, "architecture": architecture, **HISTORY_ALONE}
    stage = {"train": ["a.jsonl"], "steps": 60, "learning_rate": 1e-2, "evaluations": 1}
    bot = Bot.load(train(recipe(tmp_path / "model", stage, data=tmp_path, generator=generator)))
    assert [bot.chat(seed=0).say(text).text for text in ("你好", "再见")] == ["客官好", "慢走"]


def test_the_selector_learns_which_reply_follows(tmp_path):
    pairs = [["你好", "客官好"], ["再见", "慢走"], ["谢谢", "不必客气"]]
    write_lines(tmp_path / "a.jsonl", pairs * 4)
    stages = [
        {"network": name, "train": ["a.jsonl"], "steps": steps} for name, steps in (("generator", 1), ("selector", 150))
    ]
    ranker = Bot.load(train(recipe(tmp_path / "model", data=tmp_path, stages=stages))).ranker
    odds = [ranker.consistency(dialog(said), [reply for _, reply in pairs]) for said, _ in pairs]
    np.testing.assert_array_equal(np.array(odds) > 0, np.eye(3))


def test_a_student_says_what_its_teacher_does_where_its_own_data_differs(tmp_path):
    write_lines(tmp_path / "a.jsonl", [["你好", "客官好"]])
    write_lines(tmp_path / "b.jsonl", [["你好", "客官早"]])
    (tmp_path / "teacher.toml").write_text(
        'export = false\ngenerator.preset = "tiny"\n[[stages]]\ntrain = "a.jsonl"\nsteps = 40\nlearning_rate = 1e-2'
    )
    stage = {"train": ["b.jsonl"], "steps": 40, "learning_rate": 1e-2}
    settings = {"data": tmp_path, "teacher": str(tmp_path / "teacher.toml")}
    bot = Bot.load(train(recipe(tmp_path / "student", stage, int8=True, **settings)))
    assert bot.chat(temperature=0).say("你好").candidates[0].text.startswith("客官好")
    assert bot.folder.generator.stored()["embedding.weight"].dtype == np.int8
    with pytest.raises(InputError, match="teacher: its masks are causal"):
        train(recipe(tmp_path / "student", stage, generator={"masks": "full"}, **settings))


def test_a_selector_learns_from_its_teacher_where_its_own_data_differs(tmp_path):
    write_lines(tmp_path / "a.jsonl", [["你好", "客官好"], ["再见", "慢走"]] * 4)
    write_lines(tmp_path / "b.jsonl", [["你好", "慢走"], ["再见", "客官好"]] * 4)

    def trained(name, **settings):
        stages = [
            {"network": n, "train": f"{name}.jsonl", "steps": s} for n, s in (("generator", 1), ("selector", 150))
        ]
        return train(recipe(tmp_path / name, data=tmp_path, stages=stages, **settings))

    ranker = Bot.load(trained("b", teacher=str(trained("a")))).ranker
    assert ranker.consistency(dialog("你好"), ["慢走", "客官好"]).argmax() == 1


def test_indecent_dialogs_are_left_out_where_a_recipe_asks(tmp_path):
    decent = ["我在学体操", "这是妈妈的生日礼物", "画得真逼真", "我是处女座", "男性爱好者很多", "早点上床睡觉"]
    write_lines(tmp_path / "a.jsonl", [["在吗", text] for text in [*decent, "你个傻逼", "SB吧", "约炮吗", "他妈的"]])
    kept = views_of(Corpus(path="a.jsonl", decent=True), tmp_path, seed=0)
    assert [whole.messages[-1].content for whole in kept] == decent


def test_a_negative_can_be_spelt_with_its_own_names():
    turn = LAYOUT(dialog("你好", knowledge=[["小满", "颜色", "红"], ["远山", "对手", "小满"]], goals=["推荐远山"]))
    names = LAYOUT.topic_names([token for line in turn.sources["knowledge"] for token in line.tokens])
    assert {token: TOKENIZER.decode(name) for token, name in names.items()} == turn.names.names


def test_rewordings_pair_a_line_with_itself_and_spare_like_lines_of_other_businesses(tmp_path):
    (tmp_path / "a.txt").write_text("能否停车 车放哪儿\n能否退货 不想要了\n\n能否停车 有车位吗\n", encoding="utf-8")
    pairs = {pair.key: pair for pair in read_pairs(Corpus(path="a.txt", limit=50), tmp_path, seed=0)}
    assert pairs["不想要了"].target.startswith("能否退货")
    assert pairs["车放哪儿"].fits == {"能否停车", "车放哪儿", "有车位吗"}


def test_wordings_give_dialogs_whose_answer_states_each_fact():
    drawn = list(views_of(Corpus(path="wordings.toml", limit=50, swap=0.5), ROOT / "recipes", seed=0))
    assert {len(whole.knowledge) for whole in drawn} == {1, 2}
    assert all(fact.value in whole.messages[1].content for whole in drawn for fact in whole.knowledge)


def test_a_run_never_overwrites_another_folder(tmp_path):
    first = train(recipe(tmp_path / "run"))
    before = (first / "generator/weights.safetensors").stat().st_mtime_ns
    with pytest.raises(InputError, match="another run, with other seed"):
        train(recipe(first, seed=1))
    train(recipe(first))
    assert (first / "generator/weights.safetensors").stat().st_mtime_ns == before
    with pytest.raises(InputError, match="is not empty"):
        train(recipe(tmp_path))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("stages.0.learning_rte=1", r"stages\[0\]\.learning_rte: unknown key"),
        ("stages.0.steps=-1", r"stages\[0\]\.steps"),
        ("stages.1.train=['lost.jsonl']", r"stages\[1\]\.train\[0\]: no such file: .*lost\.jsonl"),
        ("stages.0.dev=['dialogs.jsonl']", "is a dev file too"),
        ("generator.layres=2", r"generator\.layres: unknown key"),
        ("generator.heads=0", r"generator\.heads"),
        ("generator.preset='huge'", "preset must be one of"),
        ("selector.limits.histry=9", r"selector\.limits\.histry: unknown key"),
        ("decoding.top_p=2", r"decoding\.top_p"),
        ("start='./nowhere'", "nowhere: no such model folder"),
        ("generator.meaning=384", r"generator\.meaning: needs a matcher"),
        ("stages.0.train=[{path='dialogs.jsonl', asides='a.talk'}]", "asides go with scripts"),
        ("stages.7.steps=1", "no such place"),
    ],
)
def test_a_wrong_recipe_fails_before_training_and_names_the_key(tmp_path, setting, cause):
    with pytest.raises(InputError, match=cause):
        train(load_recipe(TINY, [setting], data=EXAMPLES, output=tmp_path / "out"))
    assert not (tmp_path / "out").exists()


def test_a_run_that_failed_on_its_data_starts_once_the_file_is_mended(tmp_path):
    (tmp_path / "dialogs.jsonl").write_text('{"messages": 1}', encoding="utf-8")
    with pytest.raises(InputError, match=r"dialogs\.jsonl:1: messages"):
        train(recipe(tmp_path / "out", data=tmp_path))
    write_lines(tmp_path / "dialogs.jsonl", code_dialogs(3, seed=0))
    assert weights(train(recipe(tmp_path / "out", data=tmp_path)))


def test_a_matcher_learns_wordings_and_the_bot_then_uses_it(tmp_path, copier):
    (tmp_path / "wordings.toml").write_text(
        'columns = [["密码", "K7", "芝麻开门"], ["编号", "A2", "排行老几"]]\n'
        'persona = [["我喜欢爬山", "你有什么爱好"]]\ntopics = [["几点开门 何时营业", ""]]\n'
        'talk = "你好 谢谢"\nnames = "甲乙丙 丁东南"\npointers = "它"\nshared = {}\n',
        encoding="utf-8",
    )
    stage = {"network": "matcher", "train": [{"path": "wordings.toml", "limit": 2000}], "steps": 80, "batch_size": 16}
    settings = {"start": str(copier), "generator": {}, "matcher": {"preset": "tiny"}, "export": True}
    bot = Bot.load(train(recipe(tmp_path / "model", data=tmp_path, stages=[stage], **settings)))
    chat = bot.chat([["甲乙丙", "密码", "K7F3"], ["甲乙丙", "编号", "A2B9"]], seed=0)
    assert [chat.say(text).facts[0].value for text in ("甲乙丙芝麻开门", "甲乙丙排行老几")] == ["K7F3", "A2B9"]


def test_training_the_matcher_further_leaves_the_meanings_that_a_generator_reads(tmp_path):
    write_lines(tmp_path / "talk.jsonl", [["你好", "客官好"]])
    (tmp_path / "pairs.tsv").write_text("几点开门\t何时营业\t1\n多少钱\t什么价\t1\n", encoding="utf-8")
    (tmp_path / "first.toml").write_text(
        'export = false\ngenerator = { preset = "tiny", meaning = 64 }\n'
        'matcher = { preset = "tiny", layers = 2, frozen_layers = 1 }\n'
        'stages = [{ train = "talk.jsonl", steps = 40, learning_rate = 1e-2 }, '
        '{ network = "matcher", train = "pairs.tsv", steps = 1 }]'
    )
    stage = {"network": "matcher", "train": "pairs.tsv", "steps": 20, "learning_rate": 1e-2}
    settings = {"data": tmp_path, "start": str(tmp_path / "first.toml"), "generator": {}, "stages": [stage]}
    later = Bot.load(train(recipe(tmp_path / "model", **settings)))
    first, texts = Bot.load(tmp_path / "model-start"), ["几点开门", "多少钱"]
    np.testing.assert_allclose(later.matcher.meanings(texts), first.matcher.meanings(texts), atol=1e-3)
    assert np.abs(later.matcher.vectors(texts) - first.matcher.vectors(texts)).max() > 0.05
    assert later.chat(temperature=0).say("你好").text == "客官好"
    with pytest.raises(InputError, match="the start's generator reads its frozen layers"):
        train(recipe(tmp_path / "model", matcher={"frozen_layers": 2}, **settings))


def test_one_command_teaches_the_starter_a_way_of_speaking(tmp_path, starter):
    done = run("finetune", EXAMPLES / "dialogs.jsonl", "--output", tmp_path / "mine", OMP_NUM_THREADS="1")
    assert (done.returncode, Path(done.stdout.strip())) == (0, tmp_path / "mine"), done.stderr
    tuned = Bot.load(tmp_path / "mine")
    assert tuned.engine.name == "onnx-int8"
    assert tuned.folder.selector
    assert "客官" in tuned.chat(seed=0).say("再见啦").text
    assert "客官" not in starter.chat(seed=0).say("再见啦").text
