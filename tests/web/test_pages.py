import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from moodbag.evaluation.sheets import EXAMPLE, Question, Sheet

expect.set_options(timeout=20_000)


@pytest.fixture(params=[360, 1200], ids=["phone", "desktop"])
def visit(browser, request):
    """Opens a page. At the end each must fit its width, have run no user's script, and have kept to its server."""
    context, faults = browser.new_context(viewport={"width": request.param, "height": 700}), []

    def open_page(client, path="/"):
        page, home = context.new_page(), str(client.base_url)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(home) or faults.append(asked.url))
        page.goto(home + path)
        expect(page.locator("[autofocus]:not(:focus)")).to_have_count(0)  # a browser focuses after loading
        return page

    yield open_page
    for page in context.pages:
        assert page.evaluate("[window.ran, document.querySelectorAll('img, body script').length]") == [
            None,
            0,
        ]
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
    context.close()
    assert faults == []


def test_try_a_text(visit, site, sentiment, script):
    page = visit(site(sentiment))
    page.keyboard.insert_text(text := f"😀 I love it {script} {'x' * 200}")
    expect(page.locator("#answer")).to_have_text("positive")
    expect(page.locator("#words")).to_have_text(text)
    expect(page.locator("#words mark.for")).to_have_text("love")
    expect(page.locator("#bars")).to_contain_text(script)
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#why")).to_contain_text("Why not")
    expect(page.locator("#words mark.against")).to_have_text("love")


def test_search(visit, site, sentiment, script):
    posts = [{"text": f"{word} {script}", "date": f"2024-01-0{n}"} for n, word in [(1, "love"), (4, "hate")]]
    page = visit(site(sentiment, [*posts, "news"]), "/posts")
    page.keyboard.insert_text(script)
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text(f"2 posts match “{script}”")
    expect(page.locator("#periods > div")).to_have_count(4)
    expect(page.locator(".post p")).to_have_text([f"hate {script}", f"love {script}"])
    page.get_by_text("Why?").first.press("Enter")
    expect(page.locator(".post mark.for")).to_have_text("hate")
    page.fill("#query", "absent")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_contain_text("0 posts")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("2 posts")


def test_many_labels(visit, site, emotions):
    client = site(emotions, [{"text": f"x w{n} w{n + 1}", "date": f"2024-01-{n + 1:02}"} for n in range(27)])
    page = visit(client)
    page.keyboard.insert_text("w3 w4")
    expect(page.locator("#bars .chosen")).to_have_count(2)
    page.get_by_text("22 more").press("Enter")
    expect(page.locator("#bars button:visible")).to_have_count(28)
    page = visit(client, "/posts?q=x")
    expect(page.locator("#strongest section")).to_have_count(28)
    expect(page.locator("#legend")).to_contain_text("20 more")


def test_the_docs_examples_work(visit, site, sentiment):
    page = visit(site(sentiment), "/docs")
    expect(page.locator("h2")).to_have_text(["POST/predict", "POST/explain", "POST/search", "GET/health"])
    for route in page.locator("section").all():
        route.get_by_role("button").press("Enter")
        expect(route.locator("pre")).to_contain_text("200 {")


def test_label_in_two_tabs(visit, desk, lines, script, tmp_path):
    source = lines([{"text": script, "query": script}, "b", "c"])
    (rules := tmp_path / "rules.txt").write_text(script)
    client = desk(source, "--labels", f"calm,{script}", "--guidelines", rules)
    page, other = visit(client), visit(client)
    for tab in (page, other):
        expect(tab.locator("#post")).to_have_text(script)
    expect(page.locator(".guidelines")).to_have_text(script)
    for key, then in [("1", "b"), ("s", "c"), ("u", "b"), ("u", script), ("2", "b")]:
        page.keyboard.press(key)
        expect(page.locator("#post")).to_have_text(then)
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
    expect(other.locator("#done")).to_be_visible()
    records = map(json.loads, source.with_suffix(".labelled.jsonl").read_text().splitlines())
    assert [record["label"] for record in records] == [script, "calm", None]


def test_a_blind_sheet_with_many_labels(visit, desk, tmp_path, script):
    question = Question(tuple(f"e{n:02}" for n in range(28)), False)
    Sheet(question, [EXAMPLE, "r1", "r2"], [script, "a", "b"], [None] * 3, [["e01"], None, None]).save(
        tmp_path / "s.csv"
    )
    page = visit(desk(tmp_path / "s.csv", "--blind"))
    expect(page.locator("#examples")).to_contain_text(f"{script}e01")
    page.get_by_role("button", name="e05").click()
    for key in ["1", "2", "1", "r", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#post")).to_have_text("b")
    page.keyboard.press("Enter")
    expect(page.locator("#done")).to_be_visible()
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
