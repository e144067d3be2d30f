import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.commands.overrides import choices, parse
from moodbag.errors import MoodbagError


def value(argument, sweeping=False):
    (override,) = parse("train", [argument], sweeping)
    return [parse("train", [one], False)[0].value() for one, _ in choices(override)]


@pytest.mark.parametrize(
    "path", ["données.csv", "a=b.csv", "reviews (1).csv", "my posts.csv", "it's.csv", "~/a#1"]
)
@pytest.mark.parametrize("sweeping", [False, True])
def test_a_value_with_one_meaning_needs_no_quotes(path, sweeping):
    assert value(f"data.train={path}", sweeping) == [path]


@given(st.text("é=() '\"\\;#ab", max_size=8))
def test_any_such_name_survives(name):
    assert value(f"data.train=é{name}") == [f"é{name}"]


@pytest.mark.parametrize("name", ["a,b.csv", "é,b.csv"])
def test_a_comma_in_a_file_that_exists_is_no_sweep(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).touch()
    assert value(f"data.train={name}", sweeping=True) == [name]


def test_a_folder_named_like_a_number_keeps_its_name():
    assert value("out=1.10") == ["1.10"]


@pytest.mark.parametrize(
    ("argument", "sweeping", "meant"),
    [
        ("out=runs/a,b", False, ["runs/a,b"]),
        ("out=runs/a,b", True, ["runs/a,b"]),
        ("data.text=é, or a=b", False, ["é, or a=b"]),
        ("data.votes=[triste,énervé]", False, [["triste", "énervé"]]),
        ("data.train=é.csv,b (1).csv", True, ["é.csv", "b (1).csv"]),
        ("data.map={1:négatif,3:null,5:positif}", False, [{1: "négatif", 3: None, 5: "positif"}]),
    ],
)
def test_the_command_in_the_message_works(argument, sweeping, meant):
    with pytest.raises(MoodbagError) as error:
        parse("train", ["seed=1", argument], sweeping)
    program, seed, quoted = shlex.split(str(error.value).splitlines()[-1])
    assert (program, seed) == ("train", "seed=1")
    assert value(quoted, sweeping) == meant


@pytest.mark.parametrize("argument", ["posts.csv", "=3", "é=1"])
def test_an_argument_without_a_key(argument):
    with pytest.raises(MoodbagError, match="key=value"):
        parse("train", [argument], False)
