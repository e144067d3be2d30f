"""Small models, servers on loopback, and a stand-in for Bluesky."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import httpx
import pytest
from playwright.sync_api import expect

from moodbag import Classifier
from moodbag.web.api import model_app
from moodbag.web.posts import read_posts
from moodbag.web.search import Archive
from moodbag.web.server import configured, listen

SCRIPT = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
WORDS = {"positive": ["love", "great"], "negative": ["hate", "awful"], SCRIPT: ["news", "report"]}


@pytest.fixture(scope="session")
def script():
    return SCRIPT


@pytest.fixture(scope="session")
def sentiment():
    things = ["phone", "film", "day", "song", "party"]
    rows = [(f"{word} {thing}", label) for label in WORDS for word in WORDS[label] for thing in things]
    return Classifier(model="maxent", features="unigram", c=10, calibrate=False).fit(*zip(*rows, strict=True))


@pytest.fixture(scope="session")
def emotions():
    """28 labels, several a text: the word w3 gives the label e03."""
    pairs = [(a, (a + step) % 28) for a in range(28) for step in (1, 2, 3, 5)]
    texts, labels = [f"w{a} w{b}" for a, b in pairs], [[f"e{a:02}", f"e{b:02}"] for a, b in pairs]
    return Classifier(model="sigmoid", features="unigram", c=100, calibrate=False).fit(texts, labels)


@pytest.fixture
def serve():
    """Starts an application behind its guard, and gives a client for it."""
    running = []

    def start(app, names=()):
        listener = listen("127.0.0.1", 0)
        server = configured(app, listener, names)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        client = httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False)
        running.append((server, thread, client))
        return client

    yield start
    for server, _, client in running:
        client.close()
        server.should_exit = server.force_exit = True
    for _, thread, _ in running:
        thread.join()


@pytest.fixture
def lines(tmp_path):
    def write(records, name="posts.jsonl"):
        records = [{"text": record} if isinstance(record, str) else record for record in records]
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return tmp_path / name

    return write


@pytest.fixture
def site(serve, lines):
    def start(model, posts=("love it",), names=()):
        archive = Archive.of(read_posts(lines(posts)), SCRIPT)
        return serve(model_app(model.predictor_, SCRIPT, archive), names)

    return start


@pytest.fixture
def live_site(sentiment, bluesky, serve, tmp_path, monkeypatch):
    """`moodbag serve --live`, in this process."""
    from moodbag.commands import serve as command

    apps = []
    monkeypatch.setattr("moodbag.web.server.run", lambda app, *_: apps.append(app))
    sentiment.save(tmp_path)
    command.main([str(tmp_path), "--live", "--port", "0"])
    return serve(apps[0])


@pytest.fixture(scope="module")
def window(browser):
    """One for all tests, since a new window costs as much as a test. A blank tab keeps it open."""
    with browser.new_context(has_touch=True) as context:
        context.new_page()
        yield context


@pytest.fixture
def visit(window):
    """Opens a page. At the end each must fit its width, have run no user's script, and have kept to its server."""
    expect.set_options(timeout=20_000)
    pages, faults = [], []

    def open_page(client, path="/", width=390, height=720):
        page, home = window.new_page(), str(client.base_url)
        pages.append(page)
        page.set_viewport_size({"width": width, "height": height})
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(home) or faults.append(asked.url))
        page.goto(home + path)
        expect(page.locator("[autofocus]:not(:focus)")).to_have_count(0)  # a browser focuses after loading
        expect(page.locator("#tally:empty")).to_have_count(0)
        return page

    yield open_page
    for page in pages:
        assert page.evaluate("!window.ran && !document.querySelector('img, body script')")
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.close()
    assert faults == []


@pytest.fixture
def desk(serve, monkeypatch):
    """`moodbag label`, in this process. Its lock is released, so a second call is a restart."""
    from moodbag.commands import label

    def start(*arguments):
        apps = []
        monkeypatch.setattr("moodbag.web.server.run", lambda app, *_: apps.append(app))
        label.main([*map(str, arguments), "--port", "0"])
        return serve(apps[0])

    return start


def token(scope):
    parts = [
        {"alg": "HS256", "typ": "JWT"},
        {"scope": scope, "sub": "did:plc:me", "exp": int(time.time()) + 7200},
    ]
    return (
        ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
        + ".c2ln"
    )


class Bluesky(ThreadingHTTPServer):
    """com.atproto.server.createSession and app.bsky.feed.searchPosts, as their lexicons define them.

    A cursor is opaque: only one that this server gave out is accepted, and only for the same query.
    """

    password = "abcd-efgh-ijkl-mnop"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Xrpc)
        self.posts, self.searches, self.logins, self.token = [], [], 0, token("com.atproto.appPass")
        self.cursors = {}  # cursor: (query, position)
        self.hidden = (
            set()
        )  # positions of posts that the service drops from their page, as for a blocked author
        self.faults = {}  # by the number of the search: (status, body, headers), or None to hang up

    def starts(self):
        """The position from which each search went on."""
        return [self.cursors[asked["cursor"]][1] if "cursor" in asked else 0 for asked in self.searches]

    def add(self, text, langs=("en",), key=None):
        number = len(self.posts)
        time = f"2025-03-{28 - number % 28:02}T12:00:00.000Z"
        record = {"$type": "app.bsky.feed.post", "text": text, "createdAt": time}
        self.posts.append(
            {
                "uri": f"at://did:plc:author/app.bsky.feed.post/{number if key is None else key}",
                "cid": "bafyreidfayvfuwqa7qlnopdjiqrxzs6blmoeu4rujcjtnci5beludirz2a",
                "author": {"did": "did:plc:author", "handle": "author.test"},
                "record": record | ({"langs": list(langs)} if langs else {}),
                "indexedAt": time,
            }
        )


class Xrpc(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/xrpc/com.atproto.server.createSession"
        given = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.logins += 1
        if given["password"] != self.server.password:
            return self.reply(401, {"error": "AuthenticationRequired", "message": f"Invalid: {given}"})
        session = {"accessJwt": self.server.token, "refreshJwt": token("com.atproto.refresh")}
        self.reply(200, session | {"did": "did:plc:me", "handle": given["identifier"]})

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        assert url.path == "/xrpc/app.bsky.feed.searchPosts"
        server.searches.append(asked := dict(parse_qsl(url.query)))
        if len(server.searches) in server.faults:
            fault = server.faults[len(server.searches)]
            return fault and self.reply(*fault)
        if self.headers["authorization"] != f"Bearer {server.token}":
            return self.reply(401, {"error": "AuthMissing", "message": "Authentication Required"})
        query, start = server.cursors.get(asked["cursor"], ("", 0)) if "cursor" in asked else (asked["q"], 0)
        if query != asked["q"]:
            return self.reply(400, {"error": "InvalidRequest", "message": "Invalid cursor"})
        limit = int(asked.get("limit", 25))
        assert 1 <= limit <= 100
        page = range(start, min(start + limit, len(server.posts)))
        found = {"posts": [server.posts[at] for at in page if at not in server.hidden]}
        if page.stop < len(server.posts):
            found["cursor"] = f"{uuid4().hex}+/=="
            server.cursors[found["cursor"]] = (query, page.stop)
        self.reply(200, found)

    def reply(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(data),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch):
    for name in ("BLUESKY_HANDLE", "BLUESKY_PASSWORD", "BLUESKY_SERVICE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def bluesky(monkeypatch, no_real_account):
    with Bluesky() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("BLUESKY_SERVICE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BLUESKY_HANDLE", "reader.test")
        monkeypatch.setenv("BLUESKY_PASSWORD", server.password)
        monkeypatch.setenv("no_proxy", "*")
        yield server
        server.shutdown()
