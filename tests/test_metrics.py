"""The metrics, their intervals and the paired test."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, needs_shared, run

from msdf import InputError
from msdf.evaluation.metrics import score
from msdf.evaluation.replies import Answer
from msdf.evaluation.report import Report

sentences = st.lists(st.text("天地人和ab", min_size=1, max_size=3), max_size=8)
pairs = st.lists(st.tuples(sentences, sentences), min_size=1, max_size=8)


def answers(replies, skill="chat", turns_a_dialog=1):
    shared = {"file": "f", "skill": skill, "reference": "今天天气很好", "kind": "generated", "signature": "s"}
    return [Answer(dialog=at // turns_a_dialog, reply=reply, **shared) for at, reply in enumerate(replies)]


def test_a_case_worked_out_in_full():
    figures = score([["天", "天", "好人"], []], [["天", "好人", "来"], ["走"]])
    brevity = math.exp(1 - 4 / 3)
    expected = {"f1": 200 * 3 / 9, "bleu1": brevity * 2 / 3, "bleu2": brevity * math.sqrt(2 / 3 * 1 / 2)}
    assert figures == pytest.approx(expected | {"distinct1": 2 / 3, "distinct2": 1})


@given(pairs)
def test_figures_are_bounded_and_ignore_order(cases):
    said, wanted = zip(*cases, strict=True)
    figures = score(said, wanted)
    assert all(0 <= value <= (100 if name == "f1" else 1) for name, value in figures.items())
    assert score(said[::-1], wanted[::-1]) == pytest.approx(figures)
    assert score(wanted, said)["f1"] == pytest.approx(figures["f1"])


@given(st.lists(sentences.filter(lambda words: len(words) > 1), min_size=1, max_size=5))
def test_references_score_full_marks_and_an_empty_reply_costs(texts):
    assert [score(texts, texts)[name] for name in ("f1", "bleu1", "bleu2")] == pytest.approx([100, 1, 1])
    assert score([[], *texts], [texts[0], *texts])["f1"] < 100


@needs_shared
def test_score_gives_the_official_figures():
    files = SHARED / "scoring/predictions.txt", SHARED / "scoring/references.txt"
    figures = json.loads(run("score", *files, "--segmented", "--json").stdout)
    rounded = {name: round(value, 2 if name == "f1" else 3) for name, value in figures.items()}
    assert rounded == {"f1": 20.06, "bleu1": 0.152, "bleu2": 0.055, "distinct1": 0.128, "distinct2": 0.480}


def test_score_is_the_sum_of_means_over_skills_however_many_turns_each_has():
    summary = Report(answers(["今天天气很好"] * 9, "knowledge") + answers(["走"], "persona")).summary()
    assert (summary["f1"], summary["bleu1"], summary["score"]) == pytest.approx((50, 0.5, 1.5))
    assert [skill["f1"] for skill in summary["skills"].values()] == [100, 0]


def test_intervals_resample_whole_dialogs():
    replies = ["今天天气很好"] * 200 + ["明早还会下雨"] * 200
    low, high = Report(answers(replies)).summary()["intervals"]["f1"]
    assert (low, high) == pytest.approx((50 - 4.9, 50 + 4.9), abs=0.7)  # 1.96 standard errors of 400 coin flips
    low, high = Report(answers(replies, turns_a_dialog=16)).summary()["intervals"]["f1"]
    assert high - low > 30


def test_the_paired_test_finds_a_small_steady_gain_and_no_other():
    base = ["今天天气", "下雨了", "今", "天气很"] * 10
    better = Report(answers([reply + "好" for reply in base]))
    assert better.against(Report(answers(base)))["f1"]["p"] < 0.01
    assert Report(answers(base[::-1])).against(Report(answers(base)))["f1"]["p"] > 0.9
    with pytest.raises(InputError, match="different turns"):
        better.against(Report(answers(base[1:])))
