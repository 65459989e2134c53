"""The explorer and the report in headless Chromium, with names that are hard to show."""

import csv
import json
import os
import re
import shutil
import subprocess
import tomllib
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from linkcast.bundle.reading import read_bundle
from support.graphs import family_facts, write_facts
from support.processes import gateway, need, run, serving

MARKUP = "<img src=x onerror=document.title='run'></text></svg><b>$x^$ it's"
CHINESE, LONG, FORMULA = "贾宝玉", "Longname" * 200, "=1+1"
LABELS = {"f0_child0": CHINESE, "f0_child1": MARKUP, "f0_child2": LONG, "f0_child3": FORMULA}
KIN = "<i>兄弟</i>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    facts = [x for x in family_facts(40) if x[1] != "sibling_of" or x[0] != "f0_child0"]
    names = sorted({x for fact in facts for x in fact[::2]})
    types = {x: MARKUP if "town" in x else "孩子" if "child" in x else "parent" for x in names}
    write_facts(folder / "data/facts.tsv", facts)
    write_facts(folder / "data/entities.tsv", [(x, LABELS.get(x, x), types[x]) for x in names])
    write_facts(folder / "data/relations.tsv", [("sibling_of", KIN)])
    for name, options in (("family", ["--dim", 8]), ("<b>mdce", ["--model", "mdce", "--dim", 32])):
        run("train", folder / "data", "--out", folder / name, "--epochs", 12, *options)
    return folder / "family", folder / "<b>mdce"


@pytest.fixture(scope="module")
def client(bundles):
    with serving(*bundles) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@contextmanager
def opened(browser, url, within=None, **options):
    """Fails on a script's error, a breach of the policy, or a request for anywhere else."""
    expect.set_options(timeout=20_000)
    with browser.new_context(**options) as context:
        page, faults, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
        assert not page.locator("main b, main i, main img, section img, section b").count()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not faults
    allowed = (within or url.partition("#")[0], "data:", "blob:")
    assert [x for x in requests if not x.startswith(allowed)] == []


def view(client, **state):
    return (
        f"{client.base_url}/#{urlencode({'entity': 'f0_child0', 'relation': 'sibling_of'} | state)}"
    )


def shows(page, client, route, **query):
    predictions = client.post(route, json={"rerank": True} | query).json()["predictions"]
    expect(page.locator(".who strong")).to_have_text([x["label"] for x in predictions])
    return predictions


def test_it_opens_on_an_example_and_works_by_keyboard_alone(browser, client):
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    example = client.get("/models").json()["models"][0]["example"]
    with opened(browser, f"{client.base_url}/") as page:
        shows(page, client, "/predict/tail", head=example["head"], relation=example["relation"])

        def tab_to(selector):
            for _ in range(40):
                page.keyboard.press("Tab")
                if page.locator(f"{selector}:focus").count():
                    return
            pytest.fail(f"Tab never reaches {selector}")

        tab_to("#entity")
        page.keyboard.type(CHINESE[1:])
        expect(page.locator("#entity-list [aria-selected=true]")).to_contain_text(CHINESE)
        page.keyboard.press("Enter")
        expect(page.locator(".sentence")).to_contain_text(CHINESE)
        tab_to("#relation")
        page.keyboard.press("End")
        found = shows(page, client, "/predict/tail", head=CHINESE, relation="sibling_of")
        assert {x["label"] for x in found[:3]} == {MARKUP, LONG, FORMULA}
        tab_to("summary")
        page.keyboard.press("Enter")
        triple = {"head": CHINESE, "relation": KIN, "tail": found[0]["entity"], "k": 4}
        paths = [x["path"] for x in client.post("/explain", json=triple).json()["evidence"]]
        expect(page.locator(".lane")).to_have_count(len(paths))
        expect(page.locator(".graph .arrow")).to_have_count(sum(map(len, paths)))
        tab_to(".lane .node")
        label = page.locator(":focus").text_content()
        page.keyboard.press("Enter")
        expect(page.locator("#entity")).to_have_value(label)
        page.go_back()
        expect(page.locator("details[open] .graph")).to_be_visible()


def test_filters_models_and_direction_are_restored_by_the_url(browser, client):
    with opened(browser, view(client, relation="lives_in")) as page:
        expect(page.locator(".known a")).to_have_text(["town0"])
        page.select_option("#type", MARKUP)
        shows(page, client, "/predict/tail", head=CHINESE, relation="lives_in", types=[MARKUP])
        page.click(".known a")
        shows(page, client, "/predict/head", tail="town0", relation="lives_in")
        expect(page.locator("optgroup").first.locator("option")).to_have_text(["lives_in"])
        held = []  # The other model's lookup, which a slow link delays past the next choice.
        page.route(re.compile(r"/facts\?model=%3Cb"), lambda route: held.append(route), times=1)
        page.select_option("#model", "<b>mdce")
        page.select_option("#k", "25")
        shows(page, client, "/predict/head", tail="town0", relation="lives_in", k=25)
        held.pop().continue_()
        query = {"tail": "town0", "relation": "lives_in", "model": "<b>mdce", "k": 25}
        shows(page, client, "/predict/head", **query)
        url = page.url
        page.get_by_label("Check one triple").click()
        expect(page.locator("#verdict")).to_contain_text("Choose a head")
        expect(page.locator("#other")).to_have_value("town0")
    with opened(browser, url) as page:
        shows(page, client, "/predict/head", **query)


def test_the_csv_and_the_curl_line_give_what_is_shown(browser, client):
    with opened(browser, view(client), permissions=["clipboard-read", "clipboard-write"]) as page:
        found = shows(page, client, "/predict/tail", head=CHINESE, relation=KIN)
        with page.expect_download() as download:
            page.click("#csv")
        with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
            rows = [(x["tail_label"], float(x["confidence"])) for x in csv.DictReader(file)]
        assert rows == [(x["label"].replace(FORMULA, "'=1+1"), x["confidence"]) for x in found]

        page.select_option("#type", MARKUP)
        found = shows(page, client, "/predict/tail", head=CHINESE, relation=KIN, types=[MARKUP])
        page.click("#curl")
        expect(page.locator("#command")).to_contain_text("Copied")
        command = page.evaluate("navigator.clipboard.readText()")
        need("curl")
        printed = subprocess.check_output(command, shell=True, env=os.environ | {"no_proxy": "*"})
        assert json.loads(printed)["predictions"] == found


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_one_triple_on_a_phone(browser, client, scheme):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": scheme}
    with opened(browser, view(client, view="check"), **phone) as page:
        expect(page.locator("#verdict")).to_contain_text("Choose a tail")
        page.fill("#other", "Longn")
        page.click("#other-list [role=option]")
        expect(page.locator("#verdict")).to_contain_text("Chance that it is true")
        page.select_option("#rate", "0.001")
        expect(page.locator("#verdict")).to_contain_text("if 1 in 1,000")
        expect(page.locator(".graph .arrow").first).to_be_visible()
        red = page.evaluate("getComputedStyle(document.body).backgroundColor").split(",")[0][4:]
        assert (int(red) < 50) == (scheme == "dark")


def test_faults_say_what_to_do(browser, client):
    with opened(browser, view(client, entity="twon1")) as page:
        page.get_by_role("button", name="town1", exact=True).click()
        expect(page.locator(".sentence")).to_contain_text("town1")
        page.context.set_offline(True)
        page.select_option("#k", "25")
        expect(page.get_by_role("alert")).to_contain_text("Check your connection")
        page.context.set_offline(False)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("summary")).to_have_count(25)


def test_it_works_with_a_key_under_a_gateway_s_prefix_and_so_do_the_docs(browser, bundles):
    variables = {"LINKCAST_API_KEYS": "open-sesame", "LINKCAST_TRUSTED_PROXIES": "127.0.0.1"}
    with (
        serving(bundles[0], env=variables) as client,
        gateway([client.base_url.port]) as url,
        opened(browser, f"{url}/linkcast", within=f"{url}/linkcast") as page,
    ):
        for key, said in (("wrong", "Ask whoever runs it"), ("open-sesame", "was refused")):
            expect(page.locator("#key-help")).to_contain_text(said)
            page.fill("#key", key)
            page.keyboard.press("Enter")
        expect(page.locator("summary")).to_have_count(10)
        page.click("#curl")
        expect(page.locator("#command")).to_contain_text(f"{url}/linkcast/predict/")
        assert "sesame" not in page.content() + page.url
        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("/predict/batch")).to_be_visible()


def test_a_report_compares_bundles_and_its_settings_reproduce_the_run(browser, bundles, tmp_path):
    out = tmp_path / "report.html"
    run("report", *bundles, "--out", out)
    assert "--overwrite" in run("report", *bundles, "--out", out, expect=2).stderr
    with opened(browser, out.as_uri(), viewport={"width": 390, "height": 800}) as page:
        expect(page.locator("h1")).to_have_text("family, <b>mdce")
        for options in ([], ["--rerank"]):
            measured = json.loads(run("evaluate", bundles[1], "--json", *options).stdout)
            expect(page.locator("#accuracy")).to_contain_text(f"{measured['mrr']:.3f}")
        expect(page.locator("#data")).to_contain_text("child_of facts are, backwards")
        expect(page.locator("#relations")).to_contain_text(KIN)
        expect(page.locator("#map text", has_text="孩子")).to_have_count(2)
        expect(page.locator("#map text", has_text=MARKUP[:30])).to_have_count(2)
        expect(page.locator("#learning svg, #calibration svg, .scales svg")).to_have_count(3)
        plain = json.loads(run("evaluate", bundles[1], "--json").stdout)["by_relation"]
        rows = [x.split() for x in page.locator(".scales tr").all_inner_texts()[1:]]
        assert {x[0]: x[-1] for x in rows} == {x["label"]: f"{x['hits_at_10']:.3f}" for x in plain}
        assert any(len(set(x[1:])) > 1 for x in rows)
        settings = page.locator(".toml").first.text_content()
    assert tomllib.loads(settings) == read_bundle(bundles[0]).members[0].settings


def test_a_report_covers_a_bundle_with_nothing_held_out_and_an_old_one(bundle, tmp_path):
    old = Path(__file__).parent / "released/format-1-mdce"
    run("report", bundle, old, cwd=tmp_path)
    page = (tmp_path / "report.html").read_text()
    for words in ("holds no facts out", "do not compare directly", "older than", "Dilation 3"):
        assert words in page
