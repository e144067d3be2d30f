import asyncio
import http.client
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.commands import serve as command
from moodbag.errors import MoodbagError
from moodbag.web import bodies, schemas
from moodbag.web.batching import Batcher
from moodbag.web.server import listen

JSON = {"content-type": "application/json"}


def predictions(client, texts, **rest):
    reply = client.post("/predict", json={"texts": texts, **rest})
    assert reply.status_code == 200, reply.text
    return reply.json()["predictions"]


def together(predictor, requests):
    async def ask():
        batcher = Batcher(predictor)
        return await asyncio.gather(
            *(batcher.predict(*request) for request in requests), return_exceptions=True
        )

    return [json.loads(b"[%b]" % a) if isinstance(a, bytes) else a for a in asyncio.run(ask())]


@pytest.mark.parametrize("copies", [1, 2000])
def test_predictions_are_the_classifiers(site, sentiment, copies):
    texts = ["love this", "awful\nday", "", "news 😀"] * copies
    found = predictions(site(sentiment), texts)
    assert [p["label"] for p in found] == sentiment.predict(texts).tolist()
    assert [p["label"] for p in found[:2]] == ["positive", "negative"]
    served = [[p["probabilities"][label] for label in sentiment.classes_] for p in found]
    np.testing.assert_allclose(served, sentiment.predict_proba(texts), atol=1e-6)
    schemas.Predictions(predictions=found)


def test_presence_lists_every_label_that_applies(site, emotions):
    client = site(emotions)
    found = predictions(client, ["w3 w4", "nothing", "w27 w0"])
    assert [p["labels"] for p in found] == [["e03", "e04"], [], ["e00", "e27"]]
    assert len(found[0]["probabilities"]) == 28
    assert predictions(client, []) == []
    assert client.get("/health").json()["task"] == "presence"


@given(
    st.lists(st.lists(st.text() | st.sampled_from(["love", "hate it"]), max_size=3), max_size=5), st.randoms()
)
def test_requests_that_share_a_call_get_their_own_answers(sentiment, requests, random):
    requests = [(texts, random.choice([None, ["love"] * len(texts)])) for texts in requests]
    for (texts, queries), found in zip(requests, together(sentiment.predictor_, requests), strict=True):
        expected = sentiment.predict_proba(texts, queries)[:, 2] if texts else []
        np.testing.assert_allclose([p["probabilities"]["positive"] for p in found], expected, atol=1e-6)


def test_a_failing_request_leaves_the_others_alone(sentiment):
    first, failed, last = together(
        sentiment.predictor_, [(["love"], None), (["\ud800"], None), (["hate"], None)]
    )
    assert isinstance(failed, Exception)
    assert (first[0]["label"], last[0]["label"]) == ("positive", "negative")


def test_labels_may_look_like_patterns_or_json(sentiment):
    labels = ["*", "^a.*$", 'two\n"lines"']
    [[found]] = together(replace(sentiment.predictor_, labels=labels), [(["love"], None)])
    assert list(found["probabilities"]) == labels
    assert found["label"] == labels[2]


def test_the_runs_strip_pattern_applies(sentiment):
    [[found]] = together(
        replace(sentiment.predictor_, inputs={"strip": "love"}), [(["love love hate"], None)]
    )
    assert found["label"] == "negative"


def test_explanations_add_up(site, sentiment):
    client = site(sentiment)
    found = client.post("/explain", json={"text": "😀 I love it"}).json()
    assert found["label"] == found["prediction"]["label"] == "positive"
    assert max(found["words"], key=lambda word: word["share"])["start"] == 4
    assert found["score"] == pytest.approx(sentiment.decision_function(["😀 I love it"])[0, 2], abs=1e-5)
    assert client.post("/explain", json={"text": "love", "label": "negative"}).json()["words"][0]["share"] < 0


def test_bad_requests_name_their_cause_and_the_server_goes_on(site, sentiment):
    client = site(sentiment)
    for path, body, cause in [
        ("/predict", b"{", "not JSON"),
        ("/predict", b"\xff\xfe", "not JSON"),
        ("/predict", b"[" * 100_000, "not JSON"),
        ("/predict", rb'{"texts": ["\ud800"]}', "not JSON"),
        ("/predict", {"text": "a"}, "texts: Field required"),
        ("/predict", ["a"], "body: Input should be a valid dictionary"),
        ("/predict", {"texts": []} | dict.fromkeys(map(str, range(10_000))), "0: Extra inputs"),
        ("/predict", {"texts": "a"}, "texts: Input should be a valid list"),
        ("/predict", {"texts": ["a", None]}, "texts.1: Input should be a valid string"),
        ("/predict", {"texts": ["a"], "queries": []}, "1 texts but 0 queries"),
        ("/predict", {"texts": [""] * 100_001}, "at most 100000"),
        ("/predict", {"texts": ["a", "é" * 5_000_001]}, "texts.1 is over the limit of 10 MB"),
        ("/explain", {"text": "a", "label": "nope"}, "label=nope is not an option"),
        ("/explain", {"text": "a" * 200_001}, "at most 200000"),
        ("/search", {"query": "a" * 501}, "at most 500"),
    ]:
        reply = client.post(path, content=body if isinstance(body, bytes) else json.dumps(body), headers=JSON)
        assert reply.status_code == 422
        assert cause in reply.json()["detail"]
        assert len(reply.content) < 500
    assert client.post("/predict", content='{"texts": []}').status_code == 415
    assert predictions(client, ["love"])[0]["label"] == "positive"


def test_an_oversized_body_is_refused_unread(site, sentiment, monkeypatch):
    client = site(sentiment)
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=10)
    connection.request("POST", "/predict", headers=JSON | {"content-length": str(10**12)})
    reply = connection.getresponse()
    assert reply.status == 413
    assert b"32 MB" in reply.read()
    connection.close()
    monkeypatch.setattr(bodies, "BODY_BYTES", 1000)
    assert client.post("/predict", content=iter([b" " * 600] * 3), headers=JSON).status_code == 413


def test_only_its_own_host_and_origin_are_answered(site, sentiment):
    client = site(sentiment, names=["Moods.test"])
    port = client.base_url.port

    def status(**headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return client.post("/search", json={"query": "love"}, headers=headers).status_code

    for host in [
        "other.test",
        "localhost.other.test",
        "127.0.0.1.other.test",
        "localhost@other.test",
        "192.0.2.1",
    ]:
        assert status(host=f"{host}:{port}", origin=f"http://{host}:{port}") == 403
    for origin in ["http://other.test", "null", f"http://127.0.0.1:{port + 1}"]:
        assert status(origin=origin) == 403
    assert status(sec_fetch_site="cross-site") == 403
    for host in ["localhost", "127.0.0.1", "[::1]", "moods.test"]:
        assert status(host=f"{host}:{port}", origin=f"http://{host}:{port}") == 200
    linked = client.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"})
    assert linked.status_code == 200
    assert "frame-ancestors 'none'" in linked.headers["content-security-policy"]


def test_the_command_listens_on_loopback_and_searches_the_embedded_corpus(
    sentiment, serve, tmp_path, monkeypatch
):
    started = []
    monkeypatch.setattr(
        "moodbag.web.server.run", lambda app, at, *_: started.append((app, at.getsockname()[0]))
    )
    sentiment.save(tmp_path)
    command.main([str(tmp_path), "--port", "0"])
    [(app, address)] = started
    assert address == "127.0.0.1"
    assert serve(app).post("/search", json={"query": ""}).json()["matches"] == 10_662


def test_a_taken_port_is_named():
    with listen("127.0.0.1", 0) as taken, pytest.raises(MoodbagError, match="another --port"):
        listen(*taken.getsockname())
