"""Small models, servers on loopback, and a stand-in for Bluesky."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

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
        archive = Archive.of(read_posts(lines(posts)), SCRIPT, print)
        return serve(model_app(model.predictor_, SCRIPT, archive), names)

    return start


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
    """com.atproto.server.createSession and app.bsky.feed.searchPosts, as their lexicons define them."""

    password = "abcd-efgh-ijkl-mnop"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Xrpc)
        self.posts, self.searches, self.logins, self.token = [], [], 0, token("com.atproto.appPass")
        self.faults = {}  # by the number of the search: (status, body, headers), or None to hang up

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
        start, limit = int(asked.get("cursor", 0)), int(asked.get("limit", 25))
        assert 1 <= limit <= 100
        more = {"cursor": str(start + limit)} if start + limit < len(server.posts) else {}
        self.reply(200, {"posts": server.posts[start : start + limit], **more})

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
