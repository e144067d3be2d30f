import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from moodbag.evaluation.sheets import EXAMPLE, Question, Sheet


def given(source):
    return [
        json.loads(line)["label"] for line in source.with_suffix(".labelled.jsonl").read_text().splitlines()
    ]


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#post")).to_have_text(then)


def stop_time(page):
    """However slow the machine, presses are now at the same moment, until `later`."""
    page.evaluate("window.now = 0; performance.now = () => window.now")


def later(page):
    page.evaluate("window.now += 600")


def test_label_in_two_tabs(visit, desk, lines, script, tmp_path):
    source = lines([{"text": script, "query": script}, "b", "c"])
    (rules := tmp_path / "rules.txt").write_text(script)
    client = desk(source, "--labels", f"calm,{script}", "--guidelines", rules)
    page, other = visit(client), visit(client)
    for tab in (page, other):
        expect(tab.locator("#post")).to_have_text(script)
    expect(page.locator(".guidelines")).to_have_text(script)
    for key, then in [("1", "b"), ("s", "c"), ("u", "b"), ("u", script), ("2", "b")]:
        press(page, key, then=then)
    other.keyboard.press("1")
    expect(other.locator("#message")).to_contain_text(f"already labelled {script} in another tab")
    expect(other.locator("#post")).to_have_text("b")
    other.get_by_role("button", name="calm").click()
    expect(other.locator("#tally")).to_have_text("2 of 3 labelled")
    other.route("**/answer", lambda route: route.abort(), times=1)
    other.keyboard.press("1")
    expect(other.locator("#message")).to_contain_text("does not answer")
    expect(other.locator("#post")).to_have_text("c")
    other.keyboard.press("s")
    expect(other.locator("#outcome")).to_have_text("1 post was skipped")
    assert given(source) == [script, "calm", None]


def test_a_blind_sheet_with_many_labels(visit, desk, tmp_path, script):
    question = Question(tuple(f"e{n:02}" for n in range(28)), False)
    Sheet(question, [EXAMPLE, "r1", "r2"], [script, "a", "b"], [None] * 3, [["e01"], None, None]).save(
        tmp_path / "s.csv"
    )
    page = visit(desk(tmp_path / "s.csv", "--blind"))
    expect(page.locator("#examples")).to_contain_text(f"{script}e01")
    page.get_by_role("button", name="e05").click()
    press(page, "1", "2", "1", "r", "Enter", then="b")
    press(page, "1", "1", "Enter", then="")
    expect(page.locator("#outcome")).to_have_text("Every post has an answer")
    assert Sheet.read(tmp_path / "s.filled.csv").answers[1:] == [["e01", "e05", "e27"], []]


def test_another_sites_page_can_neither_read_nor_write(browser, desk, lines, tmp_path):
    client = desk(lines("a"))
    body = json.dumps({"id": client.get("/state").json()["post"]["id"], "labels": ["neutral"]})
    page = browser.new_page()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    attempts = """([home, body]) => Promise.allSettled([
        fetch(`${home}/state`).then((reply) => reply.text()),
        fetch(`${home}/answer`, { method: "POST", body, mode: "no-cors" }),
        fetch(`${home}/answer`, { method: "POST", body, headers: { "Content-Type": "application/json" } }),
    ]).then((all) => all.map(({ status }) => status))"""
    assert page.evaluate(attempts, [str(client.base_url), body]) == ["rejected"] * 3
    assert client.get("/state").json()["labelled"] == 0
    page.close()


@pytest.mark.parametrize("several", [[], ["--several"]])
def test_a_double_press_is_one_answer(visit, desk, lines, several):
    page = visit(desk(source := lines("abcde"), *several))
    stop_time(page)
    button = page.locator("#confirm" if several else "#choices button").first
    button.click()
    expect(page.locator("#post")).to_have_text("b")
    button.click()
    expect(page.locator("#ignored")).to_contain_text("Ignored a press")
    expect(page.locator("#ignored")).to_be_in_viewport(ratio=1)
    later(page)
    button.dispatch_event("click", {"detail": 2})  # a slow double click
    button.focus()
    press(page, "Enter", then="c")
    press(page, "Enter", "s", then="d")
    press(page, "s", then="e")  # a key of its own counts however soon it follows
    expect(page.locator("#ignored")).to_be_empty()
    assert given(source) == [[] if several else "negative"] * 2 + [None] * 2


def test_enter_presses_the_button_that_shows_it(visit, desk, lines):
    page = visit(desk(source := lines("abcd"), "--several", "--labels", "joy,awe"))
    shows_enter = page.locator("button:has(#enter)")
    for keys, button, then in [
        (["Tab"], "joy", "a"),
        (["Tab"], "awe", "a"),
        ([], "Save", "b"),
        (["Tab", "Tab"], "Skip", "c"),
        (["1"], "Save", "d"),  # the focus still rests on Skip
    ]:
        for key in keys:
            page.keyboard.press(key)
        expect(shows_enter).to_contain_text(button)
        press(page, "Enter", then=then)
    assert given(source) == [["joy", "awe"], None, ["joy"]]


def test_keys_on_azerty_and_russian_layouts(visit, desk, lines):
    page = visit(desk(source := lines("abcd"), "--labels", ",".join(f"l{n}" for n in range(28))))
    for key, code, then in [
        (",", "KeyM", "a"),
        ("é", "Digit2", "b"),
        ("a", "KeyQ", "c"),
        ("ы", "KeyS", "d"),
        ("г", "KeyU", "c"),
        ("и", "KeyB", "d"),
    ]:
        page.dispatch_event("body", "keydown", {"key": key, "code": code})
        press(page, then=then)
    assert given(source) == ["l1", "l10", "l11"]


def test_a_stale_undo_says_what_changed(visit, desk, lines):
    client = desk(source := lines(["it&#39;s &lt;b&gt; &notes;", "b"]))
    press(page := visit(client), "1", then="b")
    press(other := visit(client), "u", then="it's <b> &notes;")
    press(other, "3", then="b")
    page.keyboard.press("u")
    expect(page.locator("#message")).to_contain_text("since been labelled positive")
    assert given(source) == ["positive"]


@pytest.mark.parametrize("size", [(390, 720), (1366, 625)])
def test_buttons_stay_in_place_and_hidden_labels_are_signed(visit, desk, lines, size):
    labels = ",".join(f"a rather long label {n}" for n in range(28))
    page = visit(desk(lines(["a", long := "word " * 900, "c"]), "--several", "--labels", labels), "/", *size)
    places = (
        "[...document.querySelectorAll('.sheet button:not(#revisit)')].map((x) => x.getBoundingClientRect())"
    )
    before = page.evaluate(places)
    press(page, "s", then=long)
    expect(page.get_by_text("More text")).to_be_in_viewport()
    assert page.evaluate(places) == before
    press(page, "1", "2", "3", "Enter", then="c")
    assert page.evaluate(places) == before
    expect(page.locator("#undo")).to_be_in_viewport(ratio=1)
    above, below = page.get_by_text("More labels").all()
    expect(above).to_be_hidden()
    expect(below).to_be_in_viewport()
    below.tap()  # it scrolls, and does not press the label that it covers
    expect(above).to_be_in_viewport()
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)
    page.keyboard.press("r")
    expect(page.locator("#choices button").last).to_be_in_viewport(ratio=1)
    expect(below).to_be_hidden()
