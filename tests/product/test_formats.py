"""The same small graph, as each kind of tool exports it."""

import dataclasses
import gzip
import json
import re

import pandas as pd
import polars as pl
import pytest

import linkcast
from linkcast.bundle.reading import read_bundle
from linkcast.bundle.writing import write_bundle
from linkcast.errors import InputError
from linkcast.graph import numbering
from linkcast.graph.changing import changed_graph
from linkcast.graph.reading import read_facts_of, read_files, read_graph
from linkcast.graph.vocabulary import Vocabulary
from support.graphs import named_facts
from support.handmade import whole_numbers

ROWS = [("007", "likes", "7"), ("7", "likes", "NA"), ("NA", "owns", "雪"), ("007", "owns", "NA")]
FACTS = set(ROWS)
ENDS = ["subject", "predicate", "object"]


def saved(folder, files):
    for name, text in files.items():
        content = text.encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def described(graph):
    names = graph.entities
    return {
        x: (y, z) for x, y, z in zip(names.ids, names.labels, names.types, strict=True) if y or z
    }


OBJECTS = [dict(zip(ENDS, row, strict=True)) for row in ROWS]


@pytest.mark.parametrize(
    "text",
    [
        lines(OBJECTS),
        "\ufeff" + lines(OBJECTS).replace("\n", "\r\n\r\n"),
        lines(
            {"more": {"x": [1.5]}, "Tail": t, "HEAD": f" {h}", "Relation": r} for h, r, t in ROWS
        ),
        lines(OBJECTS).replace('"7"', "7"),
        lines(ROWS),
        lines([ENDS, *ROWS]),
    ],
)
@pytest.mark.parametrize("name", ["f.jsonl", "f.ndjson.gz"])
def test_json_lines(tmp_path, text, name):
    assert named_facts(read_graph([saved(tmp_path, {name: text})])) == FACTS


def test_parquet_with_other_columns_and_a_name_that_looks_like_a_pattern(tmp_path):
    frame = pl.DataFrame(OBJECTS).select(
        pl.lit(0.5), "object", pl.col("predicate").cast(pl.Categorical), "subject"
    )
    with (tmp_path / "f[1].parquet").open("wb") as file:
        frame.write_parquet(file)
    assert named_facts(read_graph([tmp_path])) == FACTS
    found = read_graph([tmp_path], columns="_,head,relation,tail")
    assert named_facts(found) == {row[::-1] for row in ROWS}


@pytest.mark.parametrize("library", [pd, pl])
def test_frames(library):
    frame = library.DataFrame({"a": [1, 2, 2], "relation": ["r", "r", "s"], "b": ["x", "1", "x"]})
    kinds = library.DataFrame({"id": ["x"], "type": ["letter"]})
    report = linkcast.inspect(frame, entities=kinds, columns="head=a,relation=relation,tail=b")
    assert (report["entities"], report["triples"], report["types"]) == (3, 3, {"letter": 1})
    for tails, message in ((["x", None], "row 2: no tail"), ([1.0, 2.5], "row 1: the tail 1.0 is")):
        with pytest.raises(InputError, match=f"^facts.parquet, {message}"):
            linkcast.inspect(
                library.DataFrame({"head": ["a", "b"], "relation": ["r", "r"], "tail": tails})
            )


def test_turtle_and_n_triples_agree(tmp_path):
    rdf, rdfs = (
        "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
        "http://www.w3.org/2000/01/rdf-schema#",
    )
    a, b, likes, drug = (f"http://x.org/{x}" for x in ("a.b.c", "b", "likes", "Drug"))
    saved(
        tmp_path,
        {
            "g.ttl": f"""\ufeff@prefix : <http://x.org/> . @prefix rdfs: <{rdfs}> .
                :a.b.c a :Drug ; rdfs:label "Anne"@fr, "Ann"@en ; :mass 3 ; :likes :b, _:n .
                :likes rdfs:label "is fond of" .""",
            "g.nt.gz": f"""# A comment\r\n<{a}> <{likes}> _:n .\r\n<{a}> <{likes}> <{b}> .
                <{a}> <{rdf}type> <{drug}> .\n<{a}> <http://x.org/mass> "3" .
                <{a}> <{rdfs}label> "Ann"@en .\n<{a}> <{rdfs}label> "Anne"@fr .
                <{likes}> <{rdfs}label> "is fond of" .\n""",
        },
    )
    for path in tmp_path.iterdir():
        reading = read_files([path], None)
        (blank,) = (x for x in reading.graph.entities.ids if re.fullmatch(r"_:\w{8}/n", x))
        expected = {(a, likes, b), (a, likes, blank), (a, f"{rdf}type", drug)}
        assert named_facts(reading.graph) == expected
        assert described(reading.graph) == {a: ("Ann", drug)}
        assert reading.graph.relations.labels == ["", "is fond of"]
        assert reading.left_out == {"literals": 2}


def test_unnamed_nodes_get_the_same_names_each_time(tmp_path):
    saved(tmp_path, {"g.ttl": "@prefix : <http://x/> . :a :r [ :s :b ], [ :s :c ] ."})
    first, second = (named_facts(read_graph([tmp_path])) for _ in range(2))
    assert first == second
    assert len({head for head, _, _ in first}) == 3


EXPORTS = {
    "neo4j": {
        "people.csv": "personId:ID(P),name,born:int,:LABEL\n1,Ann,1990,Person;Actor\n",
        "films.csv": ":ID(F),title:string,:LABEL\n2,Up,Film\n",
        "roles.csv": ":START_ID(P),type,:END_ID(F),:TYPE\n1,lead,2,ACTED_IN\n",
    },
    "neo4j, whole": {
        "all.csv": '"_id","_labels","name","_start","_end","_type","type"\n'
        '"1",":Person:Actor","Ann",,,,\n"2",":Film","Up",,,,"x"\n,,,"1","2","ACTED_IN",""\n'
    },
    "neo4j, JSON": {
        "all.jsonl": lines(
            [
                {
                    "type": "node",
                    "id": "1",
                    "labels": ["Person", "Actor"],
                    "properties": {"name": "Ann"},
                },
                {"type": "node", "id": "2", "labels": ["Film"], "properties": {"title": "Up"}},
                {
                    "type": "relationship",
                    "id": "0",
                    "label": "ACTED_IN",
                    "start": {"id": "1"},
                    "end": {"id": "2"},
                },
            ]
        )
    },
    "gremlin": {
        "v.csv": "~id,~label,type:string,code:string\r\n1,Person;Actor,x,Ann\r\n2,Film,y,Up\r\n",
        "e.csv": "~id,~from,~to,~label,dist:int\r\n9,1,2,ACTED_IN,4\r\n",
    },
    "kgx": {
        "kg_nodes.tsv": "id\tcategory\tname\n1\tPerson|Actor\tAnn\n2\tFilm\tUp\n3\tFilm\tUnused\n",
        "kg_edges.tsv": "id\tsubject\tobject\tpredicate\trelation\n9\t1\t2\tACTED_IN\tRO:1\n",
    },
    "kgx, JSON": {
        "nodes.jsonl": lines(
            [
                {"id": "1", "category": ["Person", "Actor"], "name": "Ann"},
                {"id": "2", "category": ["Film"], "name": "Up"},
            ]
        ),
        "edges.jsonl": lines([{"subject": "1", "predicate": "ACTED_IN", "object": "2"}]),
    },
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_databases_export_as_a_folder_or_as_files(tmp_path, name):
    saved(tmp_path, EXPORTS[name])
    for data in ([tmp_path], sorted(tmp_path.iterdir())):
        graph = read_graph(data)
        assert named_facts(graph) == {("1", "ACTED_IN", "2")}
        assert described(graph) == {"1": ("Ann", "Person|Actor"), "2": ("Up", "Film")}
        assert graph.entities.of_types(["Actor", "Person"]).tolist() == [0]


def test_equal_ids_in_two_of_neo4js_spaces_stay_two_entities(tmp_path):
    saved(tmp_path, {name: text.replace("2,", "1,") for name, text in EXPORTS["neo4j"].items()})
    graph = read_graph([tmp_path])
    assert named_facts(graph) == {("P:1", "ACTED_IN", "F:1")}
    assert described(graph)["F:1"] == ("Up", "Film")


@pytest.mark.parametrize(
    "files",
    [
        {"nodes.csv": "id,name,type,start,end\na,A,gene,100,200\n", "e.csv": "a|1,r,a\n"},
        {"e.csv": "subject,predicate,object,negated\na|1,r,a,\na,r,b,True\n"},
        {
            "e.csv": "a|1,r,a\n",
            "best.csv": "head,relation,tail,head_label,tail_label,score\nb,r,a,,,1\n",
        },
        {"e.csv": f"head,relation,tail,text\na|1,r,a,{'x' * 200_000}\n"},
    ],
)
def test_what_is_not_a_fact_stays_out(tmp_path, files):
    assert named_facts(read_graph([saved(tmp_path, files)])) == {("a|1", "r", "a")}


def test_labels_from_a_path_or_a_mixed_column(tmp_path):
    saved(tmp_path, {"f.csv": "a,r,b\n", "drugs.tsv.gz": "a\tAspirin\tdrug\n"})
    mixed = pd.DataFrame({"id": ["a", "b"], "label": ["Aspirin", 2.4]})
    for labels in (tmp_path / "drugs.tsv.gz", mixed):
        report = linkcast.inspect(tmp_path / "f.csv", entities=labels)
        assert (report["triples"], report["hubs"][0]["label"]) == (1, "Aspirin")


@pytest.mark.parametrize("shares_an_id", [False, True])
def test_a_neo4j_export_can_update_its_own_graph(tmp_path, shares_an_id):
    files = {
        x: text.replace("2,", "1,") if shares_an_id else text
        for x, text in EXPORTS["neo4j"].items()
    }
    graph = read_graph([saved(tmp_path, files)])
    for changes in ([tmp_path], [tmp_path / "people.csv"], [tmp_path / "roles.csv"]):
        same = changed_graph(graph, changes, [])
        assert (same.entities, named_facts(same)) == (graph.entities, named_facts(graph))


def test_an_update_cannot_merge_nodes_of_two_spaces(tmp_path):
    graph = read_graph([saved(tmp_path, EXPORTS["neo4j"])])
    whole = whole_numbers()
    stored = Vocabulary(whole.ids, whole.ids, whole.types, ["P"] * len(whole.ids))
    bundle = read_bundle(whole.write(tmp_path / "a"))
    write_bundle(tmp_path / "b", dataclasses.replace(bundle.graph, entities=stored), bundle.members)
    assert read_bundle(tmp_path / "b").graph.entities == stored
    new = saved(tmp_path, {"new.csv": ":START_ID(P),:END_ID(F),:TYPE\n3,1,ACTED_IN\n"}) / "new.csv"
    with pytest.raises(InputError, match="'1' is in two"):
        changed_graph(graph, [new], [])


@pytest.mark.parametrize("film", ["1", "2"])
def test_test_facts_and_retractions_are_read_as_training_facts_are(tmp_path, film):
    head = ":START_ID(P),:END_ID(F),:TYPE,negated\n"
    files = {"f.csv": f"{head}1,{film},LIKES,\n1,{film},OWNS,\n"}
    files["some.csv"] = f"{head}1,{film},LIKES,\n1,{film},HATES,true\n"
    graph = read_graph([saved(tmp_path, files) / "f.csv"])
    assert read_facts_of(graph, tmp_path / "some.csv").tolist() == graph.facts[:1].tolist()
    left = named_facts(changed_graph(graph, [], [tmp_path / "some.csv"]))
    assert [relation for _, relation, _ in left] == ["OWNS"]


def test_updates_keep_each_spaces_spelling(tmp_path):
    def file(start, end, row):
        text = f":START_ID({start}),:END_ID({end}),:TYPE\n{row},R\n"
        return [saved(tmp_path, {"f.csv": text}) / "f.csv"]

    graph = read_graph(file("Person", "Film", "1,1"))
    graph = changed_graph(graph, file("City", "Land", "7,8"), [])
    graph = changed_graph(graph, file("Person", "City", "1,7"), [])
    assert named_facts(graph) == {
        ("Person:1", "R", "Film:1"),
        ("7", "R", "8"),
        ("Person:1", "R", "7"),
    }
    plain = saved(tmp_path, {"g.csv": "1,likes,2\n"}) / "g.csv"
    with pytest.raises(InputError, match="both with one and without"):
        read_graph([*file("Person", "Film", "1,2"), plain])


@pytest.mark.parametrize(
    ("heading", "false", "true"), [("Negated", "0.0", "1.0"), ("negated:boolean", "N", "Y")]
)
def test_ways_to_mark_a_statement_false(tmp_path, heading, false, true):
    text = f"head,relation,tail,{heading}\na,r,b,{false}\nb,r,c,{true}\n"
    assert named_facts(read_graph([saved(tmp_path, {"f.csv": text})])) == {("a", "r", "b")}
    with pytest.raises(InputError, match="line 4: negated is 'maybe'"):
        read_graph([saved(tmp_path, {"f.csv": f"{text}c,r,a,maybe\n"})])


def test_a_long_file_is_numbered_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(numbering, "_BLOCKS_AT_ONCE", 2)
    rows = [(f"e{x % 700}", f"r{x % 3}", f"e{x * x % 1009}") for x in range(3_000)]
    text = "\n" * 600 + lines([ENDS, *rows]).replace("]\n", "]\n\n", 5)
    assert named_facts(read_graph([saved(tmp_path, {"f.jsonl": text})])) == set(rows)


def test_a_json_key_counts_however_far_down_it_first_appears(tmp_path):
    facts = [{"subject": f"e{x}", "predicate": "r", "object": "z"} for x in range(600)]
    nodes = [{"id": f"e{x}"} for x in range(600)] + [{"id": "z", "name": "Zed", "category": "end"}]
    files = {"e.jsonl": lines([*facts, facts[0] | {"object": "e1", "negated": True}])}
    reading = read_files([saved(tmp_path, files | {"nodes.jsonl": lines(nodes)})], None)
    assert (len(reading.graph.facts), reading.left_out) == (600, {"negated statements": 1})
    assert described(reading.graph) == {"z": ("Zed", "end")}


def test_a_header_of_labels_is_understood_or_refused(tmp_path):
    files = {"f.csv": "a,r,b\n", "entities.csv": "node_id,node_type,node_name\na,Drug,Aspirin\n"}
    assert described(read_graph([saved(tmp_path, files)])) == {"a": ("Aspirin", "Drug")}
    saved(tmp_path, {"entities.csv": "id,node_label,name,title\na,Person,Ann,\nb,Film,,Up\n"})
    assert described(read_graph([tmp_path])) == {"a": ("Ann", ""), "b": ("Up", "")}
    for header in ("id,sort,text", "gene_id,gene_type,gene_name", "uri,class,name"):
        with pytest.raises(InputError, match=r"line 1: .* seems to be a header"):
            read_graph([saved(tmp_path, {"entities.csv": f"{header}\na,Drug,Aspirin\n"})])
    saved(tmp_path, {"f.csv": "id,borders,my\n", "entities.csv": "id,Indonesia,country\n"})
    assert described(read_graph([tmp_path])) == {"id": ("Indonesia", "country")}


def test_rdf_types_and_labels_follow_the_facts_across_files_and_updates(tmp_path):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    files = {
        "1.ttl": f'<x:a> a <x:Drug> ; <x:r> <x:b> ; {label} "Anne"@fr .',
        "2.ttl": f'<x:a> a <x:Toxin> ; {label} "Ann"@en .',
        "entities.ttl": f'<x:b> {label} "Bob" .',
    }
    first, second, third = sorted(saved(tmp_path, files).iterdir())
    both = {"x:a": ("Ann", "x:Drug|x:Toxin")}
    assert described(read_graph([first, second])) == described(read_graph([second, first])) == both
    updated = changed_graph(read_graph([first]), [second, third], [])
    assert described(updated) == both | {"x:b": ("Bob", "")}
    assert described(changed_graph(updated, [], [second]))["x:a"] == ("Ann", "x:Drug")


def test_a_float_among_a_frames_names_is_refused():
    frame = pd.DataFrame({"head": ["a", 2.0], "relation": "r", "tail": "b", "x": ["n/a", 0.5]})
    with pytest.raises(InputError, match=r"row 2: no head .* a fraction"):
        linkcast.inspect(frame)
    assert linkcast.inspect(frame.assign(head=["a", 2]))["entities"] == 3


def test_a_target_with_only_test_facts_is_refused(tmp_path):
    files = {"train.csv": "a,r,b\nb,r,c\nc,r,a\n", "test.csv": "a,z,c\n"}
    with pytest.raises(InputError, match="no fact to spare"):
        read_graph([saved(tmp_path, files)], target="z")


def test_facts_are_not_taken_for_labels_because_of_a_files_name(tmp_path):
    files = {"links_between_nodes.csv": "a,r,b\n", "relations.csv": "source,type,target\nb,r,c\n"}
    assert named_facts(read_graph([saved(tmp_path, files)])) == {("a", "r", "b"), ("b", "r", "c")}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.jsonl", lines(OBJECTS) + "{oops\n", "line 5: not JSON"),
        ("f.jsonl", lines([*OBJECTS, {"subject": "a", "predicate": "r"}]), "line 5: no tail"),
        ("f.jsonl", lines(OBJECTS).replace('"007"', "7.10"), "line 1: the head 7.1 is neither"),
        ("f.jsonl", lines([*ROWS, [1, 2, 3, 4]]), "line 5: 4 values where 3"),
        ("f.jsonl", lines([{"a": 1, "b": 2}]), "has no head column"),
        ("f.json", json.dumps(OBJECTS, indent=1), "line 1: not JSON"),
        ("f.json", json.dumps(OBJECTS[:3]), "line 1: the head .* is neither"),
        ("f.csv", "drug,relation,target,source\na,r,b,DrugBank\n", "may have its head first"),
        ("f.csv", "head,relation,tail,source\na,r,b,x\nc,d,pubmed\n", "line 3: 3 columns where 4"),
        ("f.parquet", "a,b,c\n", "cannot be read as Parquet"),
        ("f.nt", "<a:a> <a:r> <a:b> .\n<a:a> <a:r> .\n", "line 2"),
        ("f.csv", "a,r,b\n" * 700 + '"two\nlines",r,\n', "line 701: no tail"),
        (
            "f.csv",
            "head,relation,tail,note\n" + 'a,r,b,"x\ny"\n' * 700 + "a,r,,\n",
            "line 1402: no tail",
        ),
    ],
)
def test_errors_name_the_file_the_place_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_graph([saved(tmp_path, {name: text}) / name])
