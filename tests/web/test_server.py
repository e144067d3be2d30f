"""Clients that stall hold up neither their connection nor the server's end."""

import re
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from moodbag.web import bodies

HEAD = (
    b"POST %b HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9001\r\n\r\n{"
)


def half_sent(port, path=b"/predict"):
    client = socket.create_connection(("127.0.0.1", port), timeout=30)
    client.sendall(HEAD % path)
    return client


def test_a_body_that_stops_is_given_up(site, sentiment, monkeypatch):
    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 0.1)
    with half_sent(site(sentiment).base_url.port) as client, client.makefile("rb") as stream:
        reply = stream.read()  # to the end: the server hangs up
    assert reply.startswith(b"HTTP/1.1 408") and b"did not arrive in time" in reply


@pytest.mark.parametrize(("piece", "status"), [(b" ", b"408"), (b" " * 300, b"422")])
def test_a_body_may_be_slow_but_not_trickle(site, sentiment, monkeypatch, piece, status):
    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 0.5)
    with half_sent(site(sentiment).base_url.port) as client:
        for _ in range(9000 // len(piece)):
            if select.select([client], [], [], 0.03)[0]:
                break
            client.sendall(piece)
        assert client.recv(12) == b"HTTP/1.1 " + status


@pytest.mark.parametrize(
    ("command", "path", "stop", "status"),
    [("serve", b"/predict", signal.SIGINT, 0), ("label", b"/answer", signal.SIGTERM, 143)],
)
def test_it_stops_with_half_sent_requests_open(sentiment, lines, tmp_path, command, path, stop, status):
    sentiment.save(tmp_path)
    code = (
        "from moodbag.web import bodies, server; server.GRACE_SECONDS, bodies.SILENCE_SECONDS = 0.3, 600;"
        "from moodbag.commands.cli import main; main()"
    )
    subject = tmp_path if command == "serve" else lines(["a post"])
    arguments = [sys.executable, "-c", code, command, subject, "--port", "0"]
    with ExitStack() as stack:
        process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        stack.enter_context(process)
        stack.callback(process.kill)
        port = int(re.search(r":(\d+) ", process.stdout.readline())[1])
        for _ in range(20):
            stack.enter_context(half_sent(port, path))
        assert httpx.get(f"http://127.0.0.1:{port}/", trust_env=False, timeout=30).is_success
        process.send_signal(stop)
        assert (process.wait(30), process.stderr.read()) == (status, "")
