import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.evaluation.findings import Mistake, Span
from moodbag.reports.charts import loss_axis, number_axis, percent_axis
from moodbag.reports.files import predictions
from moodbag.reports.jobs import Job, Result
from moodbag.reports.report import EXCERPT, highlighted, report
from moodbag.reports.summary import Summary
from moodbag.reports.sweep_table import show_sweep
from moodbag.reports.terminal import show_run

MARKUP = '"><blink onclick="x">é&amp;'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("labels", [2, 28, 45])
@pytest.mark.parametrize("exclusive", [True, False])
def test_the_report_shows_users_text_as_text(findings, labels, exclusive):
    run = findings(labels, exclusive, name=MARKUP)
    page = Page(report(run))
    assert not page.names & {"blink", "onclick", "script", "src"}
    assert f"{MARKUP}{labels - 1}" in page.text
    assert f"{run.figures['test/macro_f1']:.1%}" in page.text


def test_the_summary_ranks_on_validation_and_pairs_only_the_same_rows(findings):
    good, poor, other = (
        Result.of(findings(noise=n, seed=s, name=MARKUP)) for n, s in [(1, 0), (5, 0), (2, 1)]
    )
    poor.figures["val/macro_f1"] = 1.0
    jobs = [
        Job({"c": f"{i}", MARKUP: MARKUP}, MARKUP, result) for i, result in enumerate([good, poor, other])
    ]
    summary = Summary([*jobs, Job({"c": "auto"}, error=MARKUP)], "macro_f1", MARKUP)
    table = summary.table()
    assert table["c"].to_list() == ["1", "0", "2", "auto"]
    assert table["p_value"].is_null().to_list() == [True, False, True, True]
    assert (
        table["difference_from_best"][1] == good.figures["test/macro_f1"] - poor.figures["test/macro_f1"] > 0
    )
    page = Page(summary.page())
    assert "polyline" in page.names and not page.names & {"blink", "onclick"}
    assert page.text.count("<blink") > 3 and "&lt;" not in page.text


def test_predictions_name_every_label_of_a_row(findings):
    test = findings(3, exclusive=False, name=MARKUP).test
    test.predicted[:2] = [[False, False, False], [True, False, True]]
    assert predictions(test)["predicted"][:2].to_list() == ["", f"{MARKUP}0,{MARKUP}2"]
    test.predicted[:] = False
    assert set(predictions(test)["predicted"]) == {""}


def test_a_repeated_word_is_one_cause():
    spans = [Span(0, 3, 0.3, ["bad"]), Span(4, 8, 0.5, ["dull"]), Span(9, 12, 0.3, ["bad"])]
    assert Mistake("Bad dull bad", [], "x", False, 1, spans).causes() == ["Bad: +0.60", "dull: +0.50"]


@given(st.integers(0, 2000), st.integers(0, 2000))
def test_highlighting_keeps_the_text_and_its_main_cause(before, after):
    text = "a" * before + " cause " + "b" * after
    spans = [Span(0, before, -0.1, ["a"]), Span(before + 1, before + 6, 2, ["cause"])]
    fragments = highlighted(Mistake(text, [], "x", False, 1, spans), scale=2)
    shown = "".join(fragment.text for fragment in fragments).strip("…")
    assert shown in text and len(shown) == min(len(text), EXCERPT)
    assert [fragment.text for fragment in fragments if fragment.strength == 1] == ["cause"]


@given(st.lists(st.floats(0, 1), min_size=1))
def test_axes_hold_their_values(values):
    for axis in (percent_axis("", values), number_axis("", values), loss_axis("", values)):
        assert all(-1e-9 <= axis.place(value) <= 1 + 1e-9 for value in values)
        assert 1 <= len(axis.ticks) <= 8
    assert percent_axis("", values).high <= 1


def test_causes_tell_punctuation_from_their_own():
    mistake = Mistake("boy, 3", [], "x", False, 1, [Span(3, 4, 0.5, ["boy ,", ",", ", 3", "letters"])])
    assert mistake.causes() == ['"," → "boy ,", ",", ", 3" (1 more): +0.50']


def test_entities_are_shown_as_the_model_read_them(findings):
    text = "it&#39;s &lt;blink&gt;"
    mistake = Mistake(text, ["a"], "b", False, 0.9, [Span(0, 8, 1, ["it's"])])
    run = findings()
    page = Page(report(replace(run, mistakes=[mistake], features=[run.features[0]._replace(example=text)])))
    assert page.text.count("it's <blink>") == 2 and "&" not in page.text and "blink" not in page.names


def test_a_mistake_that_the_bias_decided_is_shaded_to_scale(findings):
    mistake = Mistake("no!", ["a"], "b", False, 0.9, [Span(2, 3, 0.13, ["!"])], bias=2.6)
    page = report(replace(findings(), mistakes=[mistake]))
    word, bias = (float(re.search(rf'/([\d.]+)\)"[^>]*>{text}<', page)[1]) for text in ("!", r"bias: \+2.60"))
    assert word == pytest.approx(bias * 0.13 / 2.6, abs=0.005)


def test_vote_shares_are_worded_as_shares(findings):
    chances, shares = (Page(report(findings(5, vote_shares=on))).text for on in (False, True))
    for wording in ("% sure", "came true", "stated probability", "confidence 0."):
        assert wording in chances and wording not in shares
    assert "expecting 90% of the votes" in shares


@pytest.mark.parametrize(("measure", "hint"), [("log_loss", "c = 1: 0.4500"), ("accuracy", "c = 1: 45.0%")])
def test_the_chosen_c_is_marked_on_the_curve_that_chose_it(findings, measure, hint):
    page = report(replace(findings(), path_measure=measure))
    assert re.search(f"{hint}</title></circle>\\s*<circle[^>]*>\\s*<text[^>]*>chosen: 1<", page)
    assert page.count("chosen: ") == 1 and f"made by {measure.replace('_', ' ')}" in page


def test_a_report_in_a_sweep_names_its_values_and_links_back(findings):
    assert "summary.html" not in report(findings())
    page = report(replace(findings(), swept={"model.c": "0.3"}))
    assert 'href="../summary.html"' in page and "<b>model.c=0.3</b>" in page


def test_the_best_constant_stands_beside_the_baseline_everywhere(findings, capsys):
    run = findings(3, exclusive=False)
    shares = run.test.truth.mean(axis=0)
    always_yes = f"{100 * np.mean(2 * shares / (1 + shares)):.1f}"
    summary = Summary([Job({"model": "nb"}, "0_nb", Result.of(run))], "macro_f1", "")
    show_run(run)
    assert re.search(f"baseline .*\n *constant .*{always_yes}", capsys.readouterr().out)
    show_sweep(summary)
    assert always_yes in capsys.readouterr().out
    assert f"best constant {always_yes}" in report(run) and f'"constant">{always_yes}' in summary.page()
    assert summary.table()["constant/macro_recall"].to_list() == [1] and "constant" not in summary.extra_tests


def test_an_ablation_that_changed_nothing_says_so(findings, capsys):
    noise = {"spelling": 1, "nothing": 1, "html": 1.0001}  # the last changes probabilities, and no answer
    jobs = [Job({"without": step}, step, Result.of(findings(noise=n))) for step, n in noise.items()]
    summary = Summary(jobs, "macro_f1", "")
    assert summary.table().select("without", "same_as").rows() == [
        ("spelling", 2),
        ("nothing", None),
        ("html", None),
    ]
    show_sweep(summary)
    for shown in (capsys.readouterr().out, summary.page()):
        assert shown.count("changed nothing from #2") == 1


def test_curves_side_by_side_share_a_scale(findings):
    results = [Result.of(findings(noise=noise)) for noise in (1, 2)]
    results[0].intervals["test/macro_f1"] = (0.1, 0.95)
    summary = Summary([Job({"c": str(c)}, "", result) for c, result in enumerate(results)], "macro_f1", "")
    val, test = summary.curves()["c"]
    assert val.y.ticks == test.y.ticks and val.y.low <= 0.1


def test_equal_curves_are_set_apart(findings):
    result = Result.of(findings())
    jobs = [Job({"c": c, "model": model}, "", result) for c in "12" for model in "ab"]
    shifts = re.findall(r'<g [^>]*transform="translate\((.*?)\)', Summary(jobs, "macro_f1", "").page())
    assert shifts == ["-3.0", "3.0"] * 2  # on validation and on test


@pytest.mark.parametrize(("lacking", "order"), [({0}, ["1", "0"]), ({0, 1}, ["0", "1"])])
def test_a_run_without_validation_rows_ranks_last(findings, capsys, lacking, order):
    runs = [findings(noise=noise) for noise in (1, 2)]
    for index in lacking:
        del runs[index].scored["val"]
    summary = Summary([Job({"c": str(c)}, "", Result.of(run)) for c, run in enumerate(runs)], "macro_f1", "")
    assert summary.table()["c"].to_list() == order
    assert ("Best on validation" in summary.page()) == (len(lacking) == 1)
    show_sweep(summary)
    assert f"{100 * runs[0].figures['test/macro_f1']:.1f}" in capsys.readouterr().out


def test_a_seed_that_failed_leaves_the_others_paired(findings, capsys):
    def job(model, noise, seed):
        return Job({"model": model, "seed": str(seed)}, "", Result.of(findings(noise=noise, seed=seed)))

    jobs = [job("a", 1, seed) for seed in range(3)] + [job("b", 5, seed) for seed in (2, 0)]
    table = (summary := Summary([*jobs, Job({"model": "b", "seed": "1"}, error="?")], "macro_f1", "")).table()
    figures = table["test/macro_f1"]
    assert table["difference_from_best"][3] == pytest.approx(figures[3:5].mean() - figures[[0, 2]].mean())
    show_sweep(summary)
    assert "failed (seed 1)" in capsys.readouterr().out


def test_a_collapse_is_told_once_for_all_seeds(findings):
    result = replace(Result.of(findings()), collapse="It has collapsed, to 97%.")
    jobs = [Job({"model": model, "seed": seed}, "", result) for model in "ab" for seed in "01"]
    assert Summary(jobs, "macro_f1", "").warnings == ["It has collapsed, to 97%."]
    jobs.append(Job({"model": "c", "seed": "0"}, "", replace(result, collapse=None)))
    assert Summary(jobs, "macro_f1", "").warnings == ["model=a, model=b: It has collapsed, to 97%."]
