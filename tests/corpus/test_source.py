import functools
import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler

import polars as pl
import pytest

from moodbag.corpus.markers import find_markers
from moodbag.corpus.named import NamedSet
from moodbag.corpus.source import Source
from moodbag.errors import MoodbagError
from moodbag.paths import shipped


def six_columns(rows):
    return "".join(f'"{label}","","","{query}","","{text}"\n' for label, query, text in rows).encode(
        "latin-1"
    )


TWEETS = six_columns((4 * (n % 2), "NO_QUERY", f"café\x85 {n}") for n in range(160))
MANUAL = six_columns([(4, "lyx", "cool"), (2, "lyx", "exists")])


@pytest.fixture
def served(configured, tmp_path, monkeypatch):
    """A named set whose download is these files, on a loopback server."""
    monkeypatch.setenv("MOODBAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()

    def source(name, files):
        for file, content in files.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_bytes(content)
        sums = {file: hashlib.sha256(content).hexdigest() for file, content in files.items()}
        real = configured(name)
        return replace(
            real, named=replace(real.named, url=f"http://127.0.0.1:{server.server_port}", sha256=sums)
        )

    yield source
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "labels", "rows"),
    [("polarity", ("negative", "positive"), 10_662), ("subjectivity", ("objective", "subjective"), 10_000)],
)
def test_embedded_sets(configured, name, labels, rows):
    splits = configured(name).load(0)
    assert splits.train.labels == labels and splits.val is None
    assert (len(splits.train) + len(splits.test), len(splits.test)) == (rows, round(rows / 5))
    assert configured(name, "data.train_size=100").load(0).train.votes.sum(axis=0).tolist() == [50, 50]


def test_the_votes_example():
    votes = ["love", "wow", "haha", "sad", "angry"]
    splits = Source(train=str(shipped("examples/votes.csv")), votes=votes).load(0)
    assert (len(splits.train), len(splits.test), splits.train.kind) == (96, 24, "votes")


def test_notes_count_unknown_classes_and_conflicts(saved):
    train = saved("text,label\ngood,Pos\nbad,Neg\nBad ,Pos\n", "train.csv")
    test = saved("text,label\nGOOD,pos\nawful,neg\nso so,neutral\n", "test.csv")
    splits = Source(train=train, test=test).load(0)
    assert splits.test.labels == ("Neg", "Pos") and splits.test.votes.tolist() == [[0, 1], [1, 0]]
    assert "1 of 3 rows of a class that training lacks (neutral)" in splits.notes[0]
    assert splits.notes[1].startswith("2 training rows are duplicates with conflicting labels")


def test_what_is_missing_is_named(configured, saved, tmp_path):
    for source, message in [
        (configured("file"), "data.train="),
        (Source(train="nowhere.csv"), "no file nowhere.csv"),
        (Source(train=saved("text,label\na,x\nb,X\n")), "single class, x"),
        (replace(configured("targets"), named=NamedSet(folder="own")), "data.root"),
        (replace(configured("tweeteval"), root=str(tmp_path)), "no folder"),
    ]:
        with pytest.raises(MoodbagError, match=message):
            source.load(0)


def test_absolute_paths_work_from_another_folder(saved, tmp_path, monkeypatch):
    saved("text,label\na,x\nb,y\n", "[a]/1.csv")
    monkeypatch.chdir(tmp_path / "[a]")
    paths = Source(train="*.csv", test=["1.csv"]).absolute()
    monkeypatch.chdir(tmp_path)
    assert len(Source(**paths).load(0).test) == 2


def test_sentiment140_is_downloaded_once(served, saved, tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("training.1600000.processed.noemoticon.csv", TWEETS)
        members.writestr("testdata.manual.2009.06.14.csv", MANUAL)
    source = served("sentiment140", {"all.zip": archive.getvalue()})
    source.load(0)
    (tmp_path / "all.zip").unlink()
    splits = source.load(1)
    assert (len(splits.train), len(splits.test), splits.train.labels) == (158, 2, ("negative", "positive"))
    assert splits.train.texts[0].startswith("café\x85") and splits.train.queries.is_null().all()
    assert splits.extra_tests["manual"].queries.to_list() == ["lyx"]
    own, _ = source.read(saved("text,label\nthé,Positive\n"), splits.train.labels)
    assert (own.texts.to_list(), own.votes.tolist()) == (["thé"], [[0, 1]])
    assert len(source.read(saved(MANUAL), splits.train.labels)[0]) == 1


def test_goemotions_and_its_checksums(served, tmp_path):
    source = served(
        "goemotions", dict.fromkeys(["train.tsv", "dev.tsv", "test.tsv"], b"ha, ha\t1,27\tx\nno\t2\ty\n")
    )
    good = (tmp_path / "dev.tsv").read_bytes()
    (tmp_path / "dev.tsv").write_bytes(b"changed")
    with pytest.raises(MoodbagError, match=r"dev.tsv \(its checksum"):
        source.load(0)
    (tmp_path / "dev.tsv").write_bytes(good)
    val = source.files()[0]["val"]
    assert val.labels == ("amusement", "anger", "neutral") and val.votes.tolist() == [[1, 0, 1], [0, 1, 0]]


def test_the_reactions_recipe(served, saved):
    head = "status_message,link_name,status_published,num_loves,num_wows,num_hahas,num_sads,num_angrys\n"
    rows = [f"a  long enough message {n},Title,2016-03-{20 - n} 10:00:00,{n + 1},0,0,0,1" for n in range(10)]
    rows += [
        "A long enough message 0!,Title,2016-04-01 10:00:00,1,0,0,0,0",
        "short,,2016-04-01 10:00:00,1,0,0,0,0",
        "long enough but too early,,2016-02-24 10:00:00,1,0,0,0,0",
        "long enough but without a vote,,2016-04-01 10:00:00,0,0,0,0,0",
    ]
    source = served("reactions", {"cnn_x.csv": (head + "\n".join(rows)).encode(), "npr_x.csv": head.encode()})
    splits = source.load(0)
    assert len(splits.train) == 8 and splits.train.times is not None
    assert splits.test.texts.to_list() == ["Title a long enough message 1", "Title a long enough message 0"]
    assert source.read(saved("text,label\nx,love\n"), splits.train.labels)[0].votes.tolist() == [
        [0, 0, 1, 0, 0]
    ]


def published(source, contents):
    """Every file that the set's config lists, empty but for those named."""
    return {path: contents.get(path.rpartition("/")[2], "").encode() for path in source.named.sha256}


def test_the_tweeteval_recipe(served, configured):
    contents = {
        "val_text.txt": "It\\u2019s late \n",
        "val_labels.txt": "1\n",
        "test_text.txt": '@user "good" \nbad\u2028day \n',
        "test_labels.txt": "2\n0\n",
        "twitter-2013train-A.tsv": "1\tpositive\t@ann yes\\u002c fish &amp; chips http://t.co/a\n"
        "2\tneutral\tit's LATE\n",
        "twitter-2013dev-A.tsv": "3\tnegative\t@bob Yes, fish & chips!\n4\tneutral\tso \\ud83d\\ude02\n",
        "twitter-2016test-A.tsv": '5\tnegative\t"no, ""never"""\t\n6\tnegative\tBad day.\t\n',
    }
    splits = served("tweeteval", published(configured("tweeteval"), contents)).load(0)
    found = {
        name: (rows.texts.to_list(), rows.votes.argmax(1).tolist()) for name, rows in splits.parts.items()
    }
    assert splits.train.labels == ("negative", "neutral", "positive") and found == {
        "train": (["@user yes, fish & chips", "so 😂", '"no, ""never"""'], [2, 1, 0]),
        "val": (["It\\u2019s late"], [1]),
        "test": (['@user "good"', "bad\u2028day"], [2, 0]),
    }


def test_the_targets_recipe(served, configured):
    contents = {
        "twitter-2015train-BD.tsv": "1\tsoup\tpositive\tgood\n2\tsoup\tneutral\twarm\n3\tsoup\toff topic\tbus\n",
        "twitter-2016test-BD.tsv": "1\tbread\tnegative\tgood\t\n",
        "SemEval2017-task4-test.subtask-BD.english.txt": "4\t#tea\tnegative\tcold #tea https://t.co/a\n",
    }
    splits = served("targets", published(configured("targets"), contents)).load(0)
    assert splits.train.columns.rows() == [("good", "soup", "positive"), ("good", "bread", "negative")]
    assert splits.test.columns.rows() == [("cold #tea", "#tea", "negative")]


def test_labels_from_emoticons(configured, saved):
    posts = [
        "fun :))) day",
        "awww.:-( no",
        "both :) :(",
        "RT @a: yes :)",
        "Fun day :D",
        "plain",
        ":)",
        "ok☺️😀",
    ]
    posts += ["see:Dog http://a.b/?q=D", "&gt;:( grr", "same :)", "same :(", "&quot;) hm"]
    path = saved("\n".join(posts), "posts.txt")
    corpus, notes = configured("emoticons", "data.unmarked=neutral").corpus(path)
    assert dict(
        zip(corpus.texts, (corpus.labels[at] for at in corpus.votes.argmax(axis=1)), strict=True)
    ) == {
        "fun day": "positive",
        "awww. no": "negative",
        "plain": "neutral",
        "ok": "positive",
        "see:Dog http://a.b/?q=D": "neutral",
        "grr": "negative",
        '") hm': "neutral",
    }
    assert len(notes) == 5


def test_any_markers_define_classes():
    texts = pl.Series(["http://a.b/c", "hm :/ https://a.b", "#Sad now", "#sadly", "x :#sad) y"])
    texts, found = find_markers(texts, {"unsure": [":/", ": )"], "sad": ["#sad"]})
    assert texts.to_list() == ["http://a.b/c", "hm https://a.b", "now", "#sadly", "x y"]
    assert found.rows() == [(0, 0), (1, 0), (0, 1), (0, 0), (1, 1)]
