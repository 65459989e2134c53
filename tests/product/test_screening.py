import csv
import itertools
import json
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest

import linkcast
from linkcast.screening import screens, streaming
from linkcast.screening.tables import Asking
from support.handmade import whole_numbers
from support.processes import LINKCAST, run, wait_for

READERS = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}


@pytest.fixture(scope="module")
def predictor(bundle):
    return linkcast.load(bundle)


def answers(table):
    """Each input row's answers as brute force gives them, or its error."""
    found = {}
    for x in table.to_dicts():
        row = x["error"] or [*found.get(x["row"], []), (x[x["predicted"]], x["score"], x["known"])]
        found[x["row"]] = row
        assert x["error"] or x["rank"] == len(row)
    assert list(found) == sorted(found)
    return list(found.values())


@pytest.mark.parametrize("suffix", READERS)
def test_queries_in_both_directions_with_an_error_for_each_bad_row(bundle, model, tmp_path, suffix):
    rows = [
        "aspirin,r0,",
        "nobody,r0,?",
        ",r1,e7",
        "",
        "twin,r0,",
        "e1,r0,e2",
        "e1,,",
        "e1,r0,,x",
        "e9,r2",
    ]
    (tmp_path / "q.csv").write_text("\n".join(["head,relation,tail", *rows]))
    out = tmp_path / f"out.{suffix}"
    done = run(
        "predict", bundle, "--queries", tmp_path / "q.csv", "--out", out, "-k", 4, "--type", "odd"
    )
    assert "8 rows; an error in place of an answer for 5" in done.stdout
    table, options = READERS[suffix](out), {"k": 4, "types": ["odd"]}
    first, unknown, third, ambiguous, both, no_relation, long, last = answers(table)
    assert first == model.brute_force({"head": "e1", "relation": "r0"} | options)
    assert third == model.brute_force({"tail": "e7", "relation": "r1"} | options)
    assert last == model.brute_force({"head": "e9", "relation": "r2"} | options)
    assert "unknown name 'nobody'" in unknown
    assert "e2, e3" in ambiguous
    assert ("a head or a tail" in both, "no relation" in no_relation, "4 columns" in long) == (
        True,
    ) * 3
    assert (
        table.row(0, named=True).items()
        >= {"row": 2, "head": "e1", "head_label": "aspirin"}.items()
    )
    assert sorted(x.name for x in tmp_path.iterdir()) == [out.name, "q.csv"]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("q.txt", "tail\ne7\ne8\n", {"relation": "r1"}),
        ("q.txt", "e7\r\n\r\ne8", {"relation": "r1", "columns": "tail"}),
        ("q.csv", "n,Disease\n1,e7\n2,e8\n", {"relation": "r1", "columns": "tail=disease"}),
        ("q.csv", "tail,label\ne7,asthma\ne8,flu\n", {"relation": "r1"}),
        ("q.csv", "ill,relation\ne7,r1\ne8,r1\n", {"relation": "r0", "columns": "tail=ill"}),
        ("q.csv", "Relation;Tail\nr1;e7\nr1;e8\n", {}),
        ("q.tsv", "?\tr1\te7\n\tr1\te8\n", {}),
        (
            "q.jsonl",
            '{"tail": "e7", "relation": "r1"}\n{"relation": "r1", "tail": "e8", "k": 10}\n',
            {},
        ),
    ],
)
def test_forms_of_a_file_of_queries(predictor, model, tmp_path, name, text, options):
    (tmp_path / name).write_text(text)
    expected = [model.brute_force({"tail": tail, "relation": "r1"}) for tail in ("e7", "e8")]
    assert answers(predictor.predict_frame(tmp_path / name, **options)) == expected


def test_a_name_in_a_list_is_not_cut_at_its_comma(predictor, tmp_path):
    (tmp_path / "q.txt").write_text("aspirin, type 2\ne2\n")
    first, _ = answers(predictor.predict_frame(tmp_path / "q.txt", "r0", columns="tail"))
    assert "unknown name 'aspirin, type 2'" in first


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_in_and_out(predictor, model, library):
    queries = library.DataFrame({"head": ["e1", None], "tail": [None, "e2"], "k": [2, 3]})
    assert answers(predictor.predict_frame(queries, "r0", filter_known=False)) == [
        model.brute_force({end: name, "relation": "r0", "k": k, "filter_known": False})
        for end, name, k in (("head", "e1", 2), ("tail", "e2", 3))
    ]
    triples = library.DataFrame(
        {"head": ["e1", "nobody", "aspirin"], "relation": ["r0"] * 3, "tail": ["e2"] * 3}
    )
    table = predictor.score_frame(triples, "head")
    score = model.scores("e2", "r0", for_head=True)[model.ids.index("e1")]
    assert table["score"].to_list() == [score, None, score]
    assert table["error"].is_null().to_list() == [True, False, True]
    assert table["head"].to_list() == ["e1", "nobody", "e1"]


def test_what_is_refused_before_any_work(bundle, tmp_path):
    (tmp_path / "q.txt").write_text("e1\ne2\n")
    (tmp_path / "mine.csv").write_text("head,relation\ne1,r0\n")
    for queries, out, options, message in (
        ("q.txt", "o.csv", ["--relation", "r0"], "may be heads or tails"),
        ("q.txt", "o.csv", ["--columns", "head"], "no relation column"),
        ("mine.csv", "o.csv", ["--type", "od"], "unknown type"),
        ("mine.csv", "o.xlsx", [], "--out must end in"),
        ("q.txt", "mine.csv", [], "--overwrite"),
        ("mine.csv", "mine.csv", ["--overwrite"], "being read"),
    ):
        arguments = ["--queries", tmp_path / queries, "--out", tmp_path / out, *options]
        assert message in run("predict", bundle, *arguments, expect=2).stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_names_stay_text_in_a_spreadsheet_and_exact_elsewhere(tmp_path):
    labels = {"e1": "=1+1", "e2": "@雪", "e3": "-x", "e4": 'a,"b"\n'}
    bundle = whole_numbers(labels=labels).write(tmp_path / "b")
    (tmp_path / "t.tsv").write_text("e1\tr0\te2\ne3\tr0\te4\n+cmd\tr0\te1\n")
    for suffix in ("csv", "jsonl"):
        run("score", bundle, tmp_path / "t.tsv", "--out", tmp_path / f"out.{suffix}")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(x["head"], x["head_label"], x["tail_label"]) for x in csv.DictReader(file)]
    assert rows == [("e1", "'=1+1", "'@雪"), ("e3", "'-x", labels["e4"]), ("'+cmd", "", "")]
    assert pl.read_ndjson(tmp_path / "out.jsonl")["head_label"][0] == "=1+1"


def test_a_killed_screen_carries_on_to_the_same_file(tmp_path):
    bundle = whole_numbers(20_000).write(tmp_path / "b")
    (tmp_path / "q.tsv").write_text("".join(f"e{x}\tr0\n" for x in range(20_000)))
    command = ["predict", bundle, "--queries", tmp_path / "q.tsv", "-k", "50", "--out"]
    with subprocess.Popen([*LINKCAST, *command, tmp_path / "a.csv"]) as process:
        wait_for(lambda: list(tmp_path.glob(".a.csv*/*.arrow")))
        process.kill()
    assert not (tmp_path / "a.csv").exists()
    assert "Carrying on after" in run(*command, tmp_path / "a.csv").stderr
    run(*command, tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_parts_from_other_rows_or_options_are_never_used(predictor, tmp_path, monkeypatch):
    def stream(text, k):
        (tmp_path / "q.csv").write_text(text)
        screen = screens.predicting(predictor, tmp_path / "q.csv", None, Asking("r0", {"k": k}))
        streaming.stream(screen, tmp_path / "q.csv", tmp_path / "out.jsonl")
        return pl.read_ndjson(tmp_path / "out.jsonl")["head"].to_list()

    monkeypatch.setattr(streaming.shutil, "rmtree", lambda _: None)
    assert stream("head\ne1\n", 1) == ["e1"]
    assert stream("head\ne2\n", 1) == ["e2"]
    assert stream("head\ne2\n", 2) == ["e2", "e2"]


@pytest.mark.parametrize("symmetric", [(), ("r0",)])
@pytest.mark.parametrize("k", [1, 40, 5_000])
def test_the_best_links_against_scoring_every_pair(tmp_path, symmetric, k, monkeypatch):
    monkeypatch.setattr("linkcast.screening.discovery._SCORES_AT_ONCE", 300)
    model, expected = whole_numbers(symmetric=symmetric), {}
    for head, (tail, kind) in itertools.product(
        model.ids, zip(model.ids, model.types, strict=True)
    ):
        linked = {(head, "r0", tail), (head, "r1", tail), (tail, "r1", head)} & model.known
        if head != tail and kind == "odd" and not linked:
            expected[head, tail] = model.scores(head, "r0")[model.ids.index(tail)]
    links = {}
    for pair in sorted(expected, key=lambda pair: (-expected[pair], pair)):
        links.setdefault(frozenset(pair) if symmetric else pair, (*pair, expected[pair]))
    found = linkcast.load(model.write(tmp_path / "b")).discover(
        "r0", k, tail_types=["odd"], exclude_relations=["r1"]
    )
    assert found.select("head", "tail", "score").rows() == list(links.values())[:k]


def test_discover_and_embeddings_from_the_command_line(bundle, model, predictor, tmp_path):
    printed = json.loads(run("discover", bundle, "--relation", "r0", "-k", 3, "--json").stdout)
    assert printed["links"] == predictor.discover("r0", 3).to_dicts()
    for suffix, read in READERS.items():
        run("embeddings", bundle, "--out", tmp_path / f"e.{suffix}")
        table = read(tmp_path / f"e.{suffix}")
        vectors = table.select(r"^v\d+$").rows() if suffix == "csv" else table["vector"].to_list()
        assert table["id"].to_list() == model.ids
        assert np.array_equal(vectors, model.table)
