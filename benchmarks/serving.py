"""`moodbag serve` under load, beside a scikit-learn pipeline behind FastAPI; and the time of a search.

    python -m benchmarks.serving --data DIR [--seconds 60]

Both models learn words and bigrams from sentiment140/train.csv. Each server is one uvicorn process on loopback,
and gives the same JSON. The clients run on the same machine, and send the tweets of test_emoticon.csv.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import joblib
import numpy as np

from benchmarks.corpora import columns, tweets
from benchmarks.measuring import MOODBAG, measure, table

CLIENTS = 32
COLUMNS = ["label", "id", "date", "query", "user", "text"]
QUERIES = ["obama", "iphone", '"last night"', "work", "the", "i"]


def train(data: Path, texts: list[str], labels: list[str], folder: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    recipe = ["data=sentiment140", f"data.root={data}", "model=maxent", "model.c=1", "features=ngram"]
    for run, text in [("run", "auto"), ("towards", "tweets")]:
        measure([*MOODBAG, "train", *recipe, f"text={text}", f"out={folder / run}"], folder / "log")
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    joblib.dump(
        make_pipeline(words, LogisticRegression(solver="liblinear")).fit(texts, labels), folder / "peer"
    )


def serve_peer(file: str) -> None:
    """The quick way to write it: no thread a request, and no validation of the reply."""
    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import JSONResponse
    from pydantic import BaseModel

    from moodbag.web.server import listen

    class Asked(BaseModel):
        texts: list[str]

    app, pipeline = FastAPI(), joblib.load(file)
    labels = pipeline.classes_.tolist()

    @app.post("/predict")
    async def predict(asked: Asked) -> JSONResponse:
        found = pipeline.predict_proba(asked.texts)
        predictions = [
            {"label": labels[best], "probabilities": dict(zip(labels, row, strict=True))}
            for best, row in zip(found.argmax(1).tolist(), found.tolist(), strict=True)
        ]
        return JSONResponse({"predictions": predictions})

    listener = listen("127.0.0.1", 0)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


@contextmanager
def started(*arguments: object) -> Iterator[tuple[int, int]]:
    """The server's port and process id."""
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())):
                sys.exit("A server did not start.")
            yield int(address[1]), server.pid
        finally:
            server.terminate()


async def load(port: int, texts: list[str], size: int, seconds: float, pid: int) -> tuple[float, list[str]]:
    """Texts a second, and the table's other cells. Bare sockets, so that the clients take little of the CPU."""
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    bodies = [
        json.dumps({"texts": texts[at : at + size]}).encode() for at in range(0, len(texts) - size + 1, size)
    ]
    requests, waits, errors = cycle([head % len(body) + body for body in bodies]), [], 0

    async def client() -> None:
        nonlocal errors
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            while (sent := time.perf_counter()) < start + seconds:
                writer.write(next(requests))
                headers = await reader.readuntil(b"\r\n\r\n")
                reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
                if headers.startswith(b"HTTP/1.1 200") and reply.count(b'"probabilities"') == size:
                    waits.append(time.perf_counter() - sent)
                else:
                    errors += 1
        except (OSError, EOFError):
            errors += 1
        writer.close()

    async def memory() -> list[int]:
        megabytes = []
        for _ in range(4):
            await asyncio.sleep(seconds / 4)
            megabytes.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) // 1024)
        return megabytes

    start = time.perf_counter()
    megabytes, *_ = await asyncio.gather(memory(), *(client() for _ in range(CLIENTS)))
    rate = len(waits) * size / (time.perf_counter() - start)
    latency = " / ".join(f"{1000 * wait:,.0f}" for wait in np.quantile(waits, [0.5, 0.99]))
    return rate, [latency, str(errors), ", ".join(map(str, megabytes))]


def searches(command: list[object], posts: Path) -> tuple[list[int], list[float]]:
    """For each query, the posts that match and the slowest of three answers, in seconds."""
    reading = ["--posts", posts, "--columns", ",".join(COLUMNS), "--encoding", "latin-1"]
    with started(*command, *reading) as (port, _), httpx.Client(timeout=60, trust_env=False) as client:
        address = f"http://127.0.0.1:{port}/search"
        replies = [[client.post(address, json={"query": query}) for _ in range(3)] for query in QUERIES]
    matches = [tries[0].json()["matches"] for tries in replies]
    return matches, [max(reply.elapsed.total_seconds() for reply in tries) for tries in replies]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds sentiment140/")
    parser.add_argument("--seconds", type=float, default=60, help="of each of the four loads (default: 60)")
    options = parser.parse_args()
    posts = options.data / "sentiment140" / "train.csv"
    texts, labels = columns(tweets(options.data, "train"))
    asked, _ = columns(tweets(options.data, "test"))
    random.Random(0).shuffle(asked)
    with TemporaryDirectory() as folder:
        train(options.data, texts, labels, Path(folder))
        moodbag = [*MOODBAG, "serve", Path(folder) / "run", "--port", 0]
        peer = [sys.executable, "-m", "benchmarks.serving", "peer", Path(folder) / "peer"]
        rows = []
        for size in (1, 1000):
            rates = []
            for name, command in {"scikit-learn": peer, "moodbag": moodbag}.items():
                with started(*command) as (port, pid):
                    rate, (latency, errors, memory) = asyncio.run(
                        load(port, asked, size, options.seconds, pid)
                    )
                rates.append(rate)
                speed = rate / rates[0]
                figures = [f"{size:,}", f"{rate:,.0f}", f"{speed:.1f}x", latency, errors, memory]
                rows.append([name, *figures])
        head = ["server", "texts a request", "texts a second", "speed", "ms, median / p99", "errors"]
        print(table([*head, "MB after each quarter"], rows), flush=True)
        matches, plain = searches(moodbag, posts)
        _, towards = searches([*MOODBAG, "serve", Path(folder) / "towards", "--port", 0], posts)
    rows = [
        [f"`{query}`", f"{count:,}", f"{1000 * first:,.0f}", f"{1000 * second:,.0f}"]
        for query, count, first, second in zip(QUERIES, matches, plain, towards, strict=True)
    ]
    print(table([f"query over {len(texts):,} posts", "matches", "ms", "ms with `text=tweets`"], rows))


if __name__ == "__main__":
    serve_peer(sys.argv[2]) if sys.argv[1:2] == ["peer"] else main()
