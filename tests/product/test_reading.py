import gzip

import pytest

from linkcast.errors import InputError
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from support.graphs import family_facts, named_facts, write_facts

FACTS = {("a", "likes", "b"), ("b", "likes", "c"), ("c", "owns", "雪"), ("a", "owns", "c")}
CLEAN = "a\tlikes\tb\nb\tlikes\tc\nc\towns\t雪\na\towns\tc\n"
CSV = CLEAN.replace("\t", ",")


def rows(pattern, header=""):
    return header + "".join(pattern.format(*fact, i=i) for i, fact in enumerate(sorted(FACTS)))


def read(tmp_path, content, name="facts.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_graph([tmp_path / name], **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CSV,
        CLEAN.replace("\t", ";"),
        CLEAN.replace("\t", "|"),
        CLEAN.rstrip(),
        CLEAN + CLEAN,
        "\ufeff" + CSV,
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        "\n" + CSV.replace("\n", "\n,,\n\n"),
        rows(" {} \t {}\u00a0\t{} \n"),
        rows('"{}", "{}", "{}"\n'),
        rows('"{}"\t"{}"\t"{}"\n'),
        rows("{},{},{},,\n"),
        "head,relation,tail\n" + CSV,
        "h,r,t\n" + CSV,
        ("Subject,Predicate,Object\n" + CSV) * 2,
        "My facts, 2024\n\nhead,relation,tail\n" + CSV,
        "Title,,\nhead,relation,tail\n" + CSV,
        "sep=;\n" + rows("{};{};{}\n", "head;relation;tail\n"),
        rows("{0},{2},{1}\n", "Source,Target,Type\n"),
        rows("{i},{},{},{},0.5\n", ",head,relation,tail,weight\n"),
        rows("{},{},{},x,y\n", "subject,predicate,object,source,type\n"),
        rows("{i},{0},{2},{1}\n", "~id,~from,~to,~label\n"),
        rows("{0},{2},{1}\n", ":START_ID,:END_ID,:TYPE\n"),
        rows("{0},{2},x,{1}\n", "subject,object,relation,predicate\n"),
    ],
)
def test_files_as_people_save_them_give_the_same_graph(tmp_path, content):
    assert named_facts(read(tmp_path, content)) == FACTS


def test_gzip(tmp_path):
    assert named_facts(read(tmp_path, gzip.compress(CLEAN.encode()), "facts.tsv.gz")) == FACTS


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (rows("{0},{2},{1},x,y\n"), "head,tail,relation"),
        (rows("{i},{},{},{}\n"), "_,head,relation,tail"),
        (rows("{0},{2},{1}\n", "head,tail,relation\n"), "head, tail, relation"),
        (rows("{2},{0},{1}\n", "Disease,Drug,Effect\n"), "head=drug,relation=effect,tail=Disease"),
        (rows("{0},{2},{1}\n", "a,b,c\n"), "head=a,relation=c,tail=b"),
    ],
)
def test_columns_can_be_named(tmp_path, content, columns):
    assert named_facts(read(tmp_path, content, columns=columns)) == FACTS


def test_names_stay_as_they_were_spelled(tmp_path):
    names = [
        "nan",
        "NA",
        "null",
        "00260881",
        "260881",
        "1.0",
        "http://x.org/a.b",
        '"lone',
        "#1",
        "a,b",
    ]
    facts = {(name, relation, "x") for name in names for relation in ("treats", "treats_inverse")}
    assert named_facts(read_graph([write_facts(tmp_path / "f.tsv", sorted(facts))])) == facts
    assert named_facts(read(tmp_path, '"2,4-D",r,"a ""b"""\n')) == {("2,4-D", "r", 'a "b"')}


@pytest.mark.parametrize(
    "first", [("s", "r", "t"), ("head", "part_of", "body"), ("tail", "type", "body")]
)
def test_a_first_fact_is_not_taken_for_a_header(tmp_path, first):
    facts = [
        first,
        ("leg", first[1], "body"),
        ("arm", first[1], "body"),
        ("arm", first[1], first[0]),
    ]
    path = write_facts(tmp_path / "f.tsv", facts)
    assert named_facts(read_graph([path], columns="head,relation,tail")) == set(facts)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no facts"),
        ("head,relation,tail\n", "holds no facts"),
        (CSV + "a,likes\n", "line 5: no tail"),
        (CSV + "a,,b\n", "line 5: no relation"),
        (CSV + "2,4-D,likes,b\n", "line 5: 4 columns where 3"),
        (rows("{i},{},{},{}\n"), "line 1: 4 columns .* --columns"),
        (CLEAN.replace("\t", " "), "line 1: no relation .* separated by tabs"),
        (CSV + '"a,likes,b\nc,likes,d\n', "line 5: broken quoting"),
        (CSV + '"a,likes,b\nc",likes,d\n', "line 5: the name .* line break"),
        (CSV + "x" * 2_001 + ",likes,b\n", "line 5: the name .* 2,000 characters"),
        ("drug,effect,disease\n" + CSV, "line 1: .* If it is a header, pass --columns 'head=drug"),
        ("source,target,weight\n" + CSV, "line 1: .* no relation column"),
        ("Facts, March 3, 2024\nhead,relation,tail\n" + CSV, "line 1: this may be a title"),
        ("source,relation,target,start,end\na,r,b,1,2\n", r"head in \['source', 'start'\]"),
        ("Source,Target,Type,Label\na,b,Directed,r\n", r"relation in \['Type', 'Label'\]"),
        ("head,relation,tail,note\n2,4-D,likes,b,\n", "line 2: 5 columns where 4"),
        ("gene,interaction,gene\n" + CSV, "line 1: .* If it is a header"),
        (("drug,effect,disease\n" + CSV) * 2, "line 1: .* If it is a header"),
        ("".join(f"a{i},b{i},r\n" for i in range(20)), "Pass --columns head,tail,relation"),
        ("a,b;c,d;e\n", "both ',' and ';'"),
        (CSV.encode("utf-16"), "not UTF-8"),
        ("a,r,café\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"facts\.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.tsv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
        ("f.xml", "a,b,c\n", "Save it as CSV"),
    ],
)
def test_other_formats_are_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_a_folder_keeps_its_split_and_no_held_out_fact_is_in_training(tmp_path):
    facts = family_facts()
    write_facts(tmp_path / "train.txt", facts[20:])
    write_facts(tmp_path / "valid.txt", facts[:10])
    write_facts(tmp_path / "test.txt", facts[9:21])
    write_facts(tmp_path / "test_negatives.txt", [("town0", "parent_of", "town1")])
    for stray in ("train.txt.bak", "train.py", "test.neg.tsv", "entities.dict", "all.tsv"):
        write_facts(tmp_path / stray, [*facts, ("town0", "parent_of", "town2")])
    graph = read_graph([tmp_path])
    expected = [set(facts[20:]), set(facts[:10]), set(facts[10:20])]
    assert [named_facts(graph, split) for split in Split] == expected


def test_a_folder_with_train_alone_gets_validation_facts_and_no_test_facts(tmp_path):
    write_facts(tmp_path / "train.tsv", family_facts())
    graph = read_graph([tmp_path])
    assert [bool(named_facts(graph, split)) for split in Split] == [True, True, False]


def test_files_that_are_left_out_are_named(tmp_path, caplog):
    write_facts(tmp_path / "2023.csv", sorted(FACTS))
    (tmp_path / "2024.xlsx").write_bytes(b"PK")
    assert named_facts(read_graph([tmp_path])) == FACTS
    assert "Not used: 2024.xlsx" in caplog.text


def test_what_neo4j_calls_a_label_is_a_type(tmp_path):
    write_facts(tmp_path / "facts.tsv", sorted(FACTS))
    (tmp_path / "entities.csv").write_text(":ID,name,:LABEL\na,Ann,Person\n")
    entities = read_graph([tmp_path]).entities
    assert (entities.labels[0], entities.types[0]) == ("Ann", "Person")


def test_labels_and_types(tmp_path):
    write_facts(tmp_path / "facts.tsv", sorted(FACTS))
    (tmp_path / "entities.csv").write_text('Type,ID,Name\ndrug,a,"Ann, the first"\n,b,\nx,zzz,Z\n')
    (tmp_path / "relations.tsv").write_text("likes\tis fond of\n")
    graph = read_graph([tmp_path])
    assert [graph.entities.label(i) for i in range(4)] == ["Ann, the first", "b", "c", "雪"]
    assert graph.entities.types == ["drug", "", "", ""]
    assert graph.relations.labels == ["is fond of", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\na,one\na,two\n", "line 3: 'a' has another label"),
        ("0\ta\n1\tb\n", "none of its ids"),
    ],
)
def test_bad_label_files_are_refused(tmp_path, content, message):
    write_facts(tmp_path / "facts.tsv", sorted(FACTS))
    (tmp_path / "entities.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_graph([tmp_path])
