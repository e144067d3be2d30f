"""The pages of `moodbag serve`."""

import pytest
from playwright.sync_api import expect

from moodbag import Classifier
from moodbag.reports.charts import label_colours


def hue(located):
    return located.first.evaluate("(x) => x.style.getPropertyValue('--hue')")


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
    text = f"{script} &lt;i&gt;"
    posts = [{"text": f"{word} {text}", "date": f"2024-01-0{n}"} for n, word in [(1, "love"), (4, "hate")]]
    page = visit(site(sentiment, [*posts, "news"]), "/posts")
    page.keyboard.insert_text(query := f'"{text}"')
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text(f"2 posts match “{query}”")
    expect(page.locator("#periods > div")).to_have_count(4)
    expect(page.locator(".post p")).to_have_text([f"hate {script} <i>", f"love {script} <i>"])
    page.get_by_text("Why?").first.press("Enter")
    expect(page.locator(".post p mark.for")).to_have_text("hate")
    page.fill("#query", "absent")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_contain_text("0 posts")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("2 posts")
    expect(page.locator("#query")).to_have_value(query)
    page.go_back()
    expect(page.locator("#result")).to_be_hidden()
    expect(page.locator("#query")).to_have_value("")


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


def test_a_text_without_known_words_says_so(visit, site, sentiment):
    texts = ["lovely", "awful", "loves", "awfully", "beloved", "awful"] * 2
    by_letters = Classifier(model="maxent", c=1, calibrate=False).fit(texts, ["a", "b"] * 6)
    for model, why in [(sentiment, "only its bias"), (by_letters, "goes by letters")]:
        page = visit(site(model))
        page.fill("#text", "zlovel")
        expect(page.locator("#key")).to_contain_text(why)
        page.fill("#text", "zlovel awful")
        expect(page.locator("#key")).not_to_contain_text("knows no word")


def test_words_and_the_bias_are_shaded_on_one_scale(visit, site, emotions):
    page = visit(site(emotions))
    with page.expect_response("**/explain") as reply:
        page.fill("#text", "w3 w20 w11")
    explained = reply.value.json()
    shares = [abs(share) for share in [explained["bias"], *(word["share"] for word in explained["words"])]]
    expect(page.locator("#key")).to_contain_text(f"bias is −{shares[0]:.2f}")
    strengths = page.locator("#key mark:last-child, #words mark").evaluate_all(
        "marks => marks.map((x) => +x.style.getPropertyValue('--strength'))"
    )
    assert strengths == pytest.approx([share / max(shares) for share in shares])


def test_vote_shares_are_worded_as_shares(visit, site, sentiment, monkeypatch):
    monkeypatch.setattr(sentiment.predictor_.link, "vote_shares", True)
    client = site(sentiment)
    assert "expected share of the votes" in (tried := client.get("/").text) and "probability" not in tried
    expect(visit(client, "/posts?q=").locator(".post small")).to_contain_text("% of the votes")


def test_long_texts(visit, site, sentiment):
    page = visit(site(sentiment))
    page.fill("#text", "love it a lot " * 1000)
    expect(page.locator("#words mark")).to_have_count(500)
    expect(page.locator("#key")).to_contain_text("Only the 500 strongest")
    page.fill("#text", f"hate {'x' * 94} " * 2001)
    expect(page.locator("#answer")).to_have_text("negative")
    expect(page.locator("#advice")).to_contain_text("over 200,000 characters is not explained")


def test_why_explains_the_score_shown_in_the_classes_colours(visit, site):
    model = Classifier(model="maxent", features="unigram", c=10, calibrate=False)
    model.fit(["love", "not", "bad", "hate"] * 2, ["positive", "negative", "negative", "negative"] * 2)
    page = visit(site(model, ["not bad, it&#39;s love hate hate"]), '/posts?q="not bad"')
    expect(page.locator(".post p")).to_have_text("not bad, it's love hate hate")
    with page.expect_response("**/explain") as reply:
        page.get_by_text("Why?").click()
    explained = max(reply.value.json()["prediction"]["probabilities"].values())
    expect(page.locator(".post small")).to_contain_text(f"{explained:.1%}")
    expect(page.locator(".post p mark")).to_have_text(["love", "hate", "hate"])
    expect(page.locator(".post p")).to_have_text("not bad, it's love hate hate")
    for label, word in [("negative", "hate"), ("positive", "love")]:
        bar = page.locator("#bars > div", has_text=label).locator(".track")
        assert hue(page.locator(".post p mark", has_text=word)) == hue(bar) != ""


def test_search_has_the_colours_and_the_caution_of_the_analysis(visit, site, sentiment):
    page = visit(site(sentiment), "/posts?q=")
    tracks = page.locator("#bars .track")
    expect(tracks).to_have_count(3)
    expect(page.locator("#about")).to_contain_text("The model's answers")
    assert list(map(hue, tracks.all())) == list(label_colours(sentiment.predictor_.labels).values())


def test_the_chart_is_read_by_touch_and_keyboard(visit, site, sentiment):
    rows = [("love", "2024-01-01"), ("love", "2024-01-01"), ("hate", "2024-01-02"), ("love", "2024-01-03")]
    posts = [{"text": text, "date": date} for text, date in [*rows, ("love", "N/A"), ("love", "1970-01-01")]]
    page = visit(site(sentiment, posts), "/posts?q=")
    expect(page.locator("#undated")).to_have_text("2 posts have no date.")
    page.locator("#periods > div").first.tap()
    expect(page.locator("#period")).to_have_text("2024-01-01, 2 posts")
    expect(page.locator("#legend > span")).to_have_text(["negative: 0", "positive: 2"])
    page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_attribute(
        "aria-valuetext", "2024-01-02, 1 post, negative: 1, positive: 0"
    )


@pytest.mark.parametrize(
    ("more", "why"), [({}, "has no date column"), ({"date": "01/02/2024"}, "month first")]
)
def test_the_page_says_why_there_is_no_chart(visit, site, sentiment, more, why):
    page = visit(site(sentiment, [{"text": "love", **more}]), "/posts?q=love")
    expect(page.locator("#course")).to_be_visible()
    expect(page.locator("#course")).to_contain_text("1 post has no date")
    expect(page.locator("#course")).to_contain_text(why)


def test_back_restores_the_text_with_its_answer(visit, site, sentiment):
    page = visit(site(sentiment))
    page.keyboard.insert_text("love")
    page.get_by_role("link", name="API").click()
    page.go_back()
    expect(page.locator("#text")).to_have_value("love")
    expect(page.locator("#answer")).to_have_text("positive")


def test_live_search(visit, live_site, bluesky):
    for number in range(150):
        bluesky.add(f"love cats {number}")
    page = visit(live_site, "/posts?q=cats")
    expect(page.locator("#count")).to_have_text("150 posts match “cats”")
    bluesky.faults[4] = (400, {"error": "InvalidRequest", "message": "Invalid cursor"})
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("refused the search")
    expect(page.locator("#result")).to_be_hidden()


def test_search_filters_by_a_column(visit, site, sentiment, script, clipped):
    shops = {"love x": script, "great x": script, "hate x": "north", "hate y": "North "}
    client = site(sentiment, [{"text": text, "lang": "en", "shop": shop} for text, shop in shops.items()] * 2)
    page = visit(client, "/posts?q=x")
    expect(page.locator("#column option")).to_have_text(["shop"])
    page.select_option("#value", script)
    expect(page.locator("#count")).to_have_text(f"4 posts match “x” where shop is {script}")
    expect(page.locator("#strongest h2")).to_have_text(["positive"])
    assert clipped(page) == []
    page.reload()
    expect(page.locator("#value")).to_have_value(script)
    page.go_back()
    expect(page.locator("#count")).to_have_text("6 posts match “x”")
    expect(page.locator("#value")).to_have_value("")
    assert (
        client.post("/search", json={"query": "", "column": "shop", "value": "NORTH"}).json()["matches"] == 4
    )
    refused = client.post("/search", json={"query": "", "column": "town", "value": "x"})
    assert (refused.status_code, refused.json()["detail"][-18:]) == (422, "Name one of: shop.")
