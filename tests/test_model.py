"""The networks compute what the paper says, however their input is batched, packed or cached."""

import math

import numpy as np
import pytest
import torch
from support import EXAMPLES, HISTORY_ALONE, dialog, random_network, save_model

from msdf import Bot, read_dialogs
from msdf.config import GeneratorConfig, SelectorConfig
from msdf.folder import ModelFolder
from msdf.model.export import export_graphs
from msdf.model.networks import Network, tensors
from msdf.runtime.meanings import Meanings
from msdf.text.arrays import recent_tokens, selector_rows, stack_selector_rows, turn_arrays
from msdf.training.objectives import forced_inputs
from msdf.training.rows import pack

DIALOGS = list(read_dialogs(EXAMPLES / "dialogs.jsonl"))
CPU = torch.device("cpu")
VARIANTS = {
    "starter": {"cues": True, "copy_from": ["history", "knowledge", "persona"]},
    "cut to fit": {"cues": True, "limits": {"history": 32, "knowledge": 24, "line": 16}},
    "paper": {"masks": "full", "positions": "learned", "encoders": {"history": "a", "knowledge": "b", "persona": "b"}},
    "bert-gpt": {"norm": "post", **HISTORY_ALONE},
    **{name: {"architecture": name, **HISTORY_ALONE} for name in ("seq2seq", "hred", "dialogpt")},
}
each_variant = pytest.mark.parametrize("settings", VARIANTS.values(), ids=VARIANTS)


def rows_of(network):
    return [row for whole in DIALOGS for row in pack(whole, network.layout(), network.config.masks == "causal")]


@torch.no_grad()
def trained_view(network, rows, meanings=None):
    inputs, targets = forced_inputs(rows, meanings or Meanings(network.tokenizer), CPU)
    return (network.module(*inputs).log_probs_of(targets) * (inputs[-1] >= 0)).numpy()


def served_view(bot, before, message):
    """The engine's distribution at each token of a reply, one cached step at a time, and that reply's tokens."""
    turn = bot.layout(before)
    target = np.array(bot.layout.target(message, turn.names))
    memory, cache = bot.engine.start(bot.meanings.after(turn_arrays(turn)))
    steps = []
    for position, recent in enumerate(recent_tokens(target, bot.layout.tokenizer.special["[BOS]"])[:-1]):
        log_probs, cache = bot.engine.step(memory, cache, recent[None, None], position)
        steps.append(log_probs[0])
    return np.array(steps), target


@torch.no_grad()
def full_pass(network, before, target):
    recent = recent_tokens(np.array(target), network.tokenizer.special["[BOS]"])[None, :-1]
    sources = [tensors(source, CPU) for source in turn_arrays(network.layout()(before))]
    return network.module(sources, torch.from_numpy(recent), torch.zeros(1, len(target), dtype=torch.int64))


def test_eq_7_to_10_equal_a_literal_loop():
    network = random_network()
    model, before = network.module, DIALOGS[0].before(1)
    target = network.tokenizer.encode("价格是26元")
    captured = []
    model.decoder.register_forward_hook(lambda module, inputs, output: captured.append(output[0][0]))
    prediction = full_pass(network, before, target)
    ids, lines, _ = tensors(turn_arrays(network.layout()(before))[1], CPU)
    assert len(set(ids[0].tolist())) < ids.shape[1]  # some token is held at several positions
    with torch.no_grad():
        knowledge, copier = model.encode("knowledge", ids, lines, torch.tensor(False))[0], model.copier
        w_mlp = torch.cat([copier.source_gate.weight[0], copier.state_gate.weight[0]])
        for step, state in enumerate(captured[0]):
            p_vocab = model.head(state).softmax(0)
            scores = [copier.query(state) @ copier.key(source) / math.sqrt(len(state)) for source in knowledge]
            a_copy = torch.stack(scores).softmax(0)
            p_gen = torch.sigmoid(torch.cat([a_copy @ knowledge, state]) @ w_mlp + copier.state_gate.bias).item()
            expected = []
            for word in range(network.tokenizer.size):
                copied = sum(a_copy[i].item() for i, held in enumerate(ids[0].tolist()) if held == word)
                expected.append(math.log(p_gen * p_vocab[word].item() + (1 - p_gen) * copied))
            np.testing.assert_allclose(prediction.log_probs()[0, step], expected, atol=1e-4)
            assert prediction.log_probs_of(torch.tensor([target]))[0, step] == pytest.approx(
                expected[target[step]], abs=1e-4
            )


def test_without_knowledge_nothing_is_copied():
    prediction = full_pass(random_network(), dialog("你好"), [300, 301])
    assert prediction.p_gen.eq(1).all()
    torch.testing.assert_close(prediction.log_probs(), prediction.logits.log_softmax(-1), atol=1e-4, rtol=0)


@each_variant
def test_a_padded_batch_equals_its_rows_alone(settings):
    network = random_network(**settings)
    rows = rows_of(network)
    for row, batched in zip(rows, trained_view(network, rows), strict=True):
        np.testing.assert_allclose(batched[: len(row.targets)], trained_view(network, [row])[0], atol=1e-4)
        assert not batched[len(row.targets) :].any()


@each_variant
def test_cached_decoding_equals_a_full_pass(settings, tmp_path):
    network = random_network(**settings)
    before, message = list(DIALOGS[9].bot_turns())[-1]
    steps, target = served_view(Bot.load(save_model(tmp_path, network)), before, message)
    np.testing.assert_allclose(steps, full_pass(network, before, target).log_probs()[0], atol=1e-4)


@each_variant
def test_training_and_serving_give_the_same_logits(settings, tmp_path):
    network = random_network(**settings)
    bot = Bot.load(save_model(tmp_path, network))
    trained = np.concatenate([trained_view(network, [row])[0] for row in rows_of(network)])
    views = [served_view(bot, before, message) for whole in DIALOGS for before, message in whole.bot_turns()]
    served = np.concatenate([steps[np.arange(len(target)), target] for steps, target in views])
    np.testing.assert_allclose(trained, served, atol=1e-4)


def test_each_turn_reads_the_meaning_of_its_own_last_message_in_training_and_serving(tmp_path):
    network = random_network(meaning=384)
    bot, asked = Bot.load(save_model(tmp_path, network), threads=1), []
    spy = Meanings(network.tokenizer, lambda texts: asked.extend(texts) or bot.matcher.meanings(texts))
    whole = dialog("冰箱坏了", "能修吗？", "小满 OK", knowledge=[["小满", "价格", "7万"]])
    whole.messages.append(whole.messages[1])
    rows = list(pack(whole, network.layout(), True))
    trained = trained_view(network, rows, spy)[0]
    assert asked == ["冰箱坏了", "ok"]
    views = [served_view(bot, before, message) for before, message in whole.bot_turns()]
    served = np.concatenate([steps[np.arange(len(target)), target] for steps, target in views])
    np.testing.assert_allclose(trained, served, atol=1e-4)
    swapped = Meanings(network.tokenizer, lambda texts: bot.matcher.meanings(texts[::-1]))
    assert np.abs(trained_view(network, rows, swapped)[0] - trained).max() > 0.01


@each_variant
def test_a_pool_equals_its_samples_alone(settings, tmp_path):
    bot = Bot.load(save_model(tmp_path, random_network(**settings)))
    memory, first = bot.engine.start(turn_arrays(bot.layout(DIALOGS[0].before(3))))
    recent = np.arange(300, 312).reshape(3, 1, 4)
    pooled, _ = bot.engine.step(memory, [tensor[np.zeros(3, np.int64)] for tensor in first], recent, 0)
    alone = [bot.engine.step(memory, first, row[None], 0)[0][0] for row in recent]
    np.testing.assert_allclose(pooled, alone, atol=1e-4)


def test_onnx_equals_pytorch(copier, tmp_path):
    folder = ModelFolder.open(copier)
    save_model(tmp_path, Network.load(folder.generator))
    export_graphs(Network.load(folder.generator).module, tmp_path / "generator", int8=False)
    exact, int8, reference = Bot.load(tmp_path), Bot.load(copier), Bot.load(copier, engine="torch")
    assert exact.engine.name == int8.engine.name != reference.engine.name
    for whole in DIALOGS:
        before, message = list(whole.bot_turns())[-1]
        expected = np.exp(served_view(reference, before, message)[0])
        np.testing.assert_allclose(np.exp(served_view(exact, before, message)[0]), expected, atol=1e-4)
        assert np.abs(np.exp(served_view(int8, before, message)[0]) - expected).sum(-1).mean() < 0.1
        texts = [message.content, "编号是A2。"]
        np.testing.assert_allclose(*(bot.ranker.consistency(before, texts) for bot in (int8, reference)), atol=0.3)


def test_the_starters_graphs_agree_with_its_weights(starter):
    before, message = list(DIALOGS[0].bot_turns())[-1]
    int8, exact = (np.exp(served_view(bot, before, message)[0]) for bot in (starter, Bot.load(engine="torch")))
    assert np.abs(int8 - exact).sum(-1).mean() < 0.15


def test_kept_knowledge_gives_what_a_new_bot_does(copier):
    turns = [turn for whole in DIALOGS for turn in whole.bot_turns()]
    warm = Bot.load(copier)
    for before, message in turns:
        np.testing.assert_array_equal(*(served_view(bot, before, message)[0] for bot in (warm, Bot.load(copier))))


@pytest.mark.parametrize("masks", ["causal", "full"])
@torch.no_grad()
def test_a_candidates_score_doesnt_depend_on_the_others(masks):
    network = random_network(SelectorConfig, masks=masks)
    history, candidates = list(range(260, 280)), [(20, (300, 301, 302)), (9, (310,)), (20, (320, 321))]

    def scores(context, group):
        rows = selector_rows(context, group, network.tokenizer.special, masks == "causal")
        return network.module(*tensors(stack_selector_rows(rows), CPU)).flatten()[: len(group)]

    alone = torch.cat([scores(history[:seen], [(seen, tokens)]) for seen, tokens in candidates])
    torch.testing.assert_close(scores(history, candidates), alone, atol=1e-4, rtol=0)
    assert len(set(alone.tolist())) == 3


def test_a_new_source_leaves_the_output_as_it_was_and_its_encoder_starts_as_a_copy():
    old = random_network(**HISTORY_ALONE)
    encoders = {"history": "history", "knowledge": "extra", "persona": "extra"}
    new = old.grown(GeneratorConfig(preset="tiny", encoders=encoders, copy_from=[]))
    new.module.eval()
    before = dialog("你好", knowledge=["天很蓝"], persona=["我喜欢爬山"])
    torch.testing.assert_close(full_pass(new, before, [300, 301]).logits, full_pass(old, before, [300, 301]).logits)
    assert new.module.encoder("knowledge") is new.module.encoder("persona") is not new.module.encoder("history")
    torch.testing.assert_close(new.module.encoder("persona").state_dict(), old.module.encoder("history").state_dict())
