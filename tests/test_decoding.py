"""Sampling, the blocking of repeats, and what a tiny trained model does with them."""

import numpy as np
import pytest
from support import TOKENIZER, code_dialogs, dialog

from msdf import Bot, Dialog
from msdf.config import SOURCES, Decoding, Limits
from msdf.runtime.constraints import Constraints
from msdf.runtime.sampling import draw
from msdf.text.layout import Layout

PAPER_ONLY = {"grounding": False, "pool": 1, "temperature": 0}


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, [0.1, 0.5, 0.15, 0.25]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 0.5}, np.array([0.01, 0.25, 0.0225, 0.0625]) / 0.345),
        ({"top_k": 2}, [0, 2 / 3, 0, 1 / 3]),
        ({"top_p": 0.8}, np.array([0, 0.5, 0.15, 0.25]) / 0.9),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
    ],
)
def test_tokens_are_drawn_in_the_right_shares(settings, shares):
    log_probs = np.array([[*np.log([0.1, 0.5, 0.15, 0.25]), -np.inf]])
    decoding = Decoding(**{"temperature": 1, "top_k": 0} | settings)
    tokens = draw(log_probs, np.zeros(1000, np.int64), np.arange(1000) / 1000, decoding)
    np.testing.assert_allclose(np.bincount(tokens, minlength=5) / 1000, [*shares, 0], atol=0.002)


@pytest.mark.parametrize(("knowledge", "allowed"), [([], False), ([["河畔店", "电话", "400-88888888"]], True)])
def test_a_repeat_is_blocked_unless_it_is_copied(knowledge, allowed):
    turn = Layout(TOKENIZER, Limits(), SOURCES)(dialog("电话是多少", knowledge=knowledge))
    log_probs = np.zeros((1, TOKENIZER.size))
    Constraints(turn, no_repeat=4).apply(log_probs, [TOKENIZER.encode("400-88888")])
    assert np.isfinite(log_probs[0, TOKENIZER.encode("8")[0]]) == allowed
    assert np.isfinite(log_probs[0, TOKENIZER.special["[topic1]"]]) == allowed
    assert np.isinf(log_probs[0, TOKENIZER.special["[SEP]"]])


def test_a_tiny_model_copies_values_that_it_never_saw(copier):
    cases = [Dialog(**record) for record in code_dialogs(40, seed=2)]
    replies = Bot.load(copier).reply(cases, **PAPER_ONLY)
    assert sum(reply.text == case.messages[-1].content for reply, case in zip(replies, cases, strict=True)) >= 36


def test_a_changed_fact_changes_the_reply(copier):
    cases = [
        dialog("甲乙丙的编号是多少？", knowledge=[["甲乙丙", "编号", code], ["甲乙丙", "密码", "HH22"]])
        for code in ("K7B3", "C9D4")
    ]
    assert [reply.text for reply in Bot.load(copier).reply(cases, **PAPER_ONLY)] == ["编号是K7B3。", "编号是C9D4。"]


def test_a_fact_that_no_candidate_states_is_quoted(copier):
    (reply,) = Bot.load(copier).reply(
        [dialog("甲乙丙的产地是哪里？", knowledge=[["甲乙丙", "产地", "São Tomé 🍫"]])], seed=0
    )
    assert (reply.kind, reply.text) == ("quoted", "甲乙丙的产地是São Tomé 🍫。")
    assert reply.facts == [("甲乙丙", "产地", "São Tomé 🍫")]
    assert reply.candidates
    assert all(candidate.rejected for candidate in reply.candidates)
