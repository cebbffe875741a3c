"""The atlas's page, opened from its file in a real browser."""

import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import sample, saved

import typocombine as tc

HOSTILE = "</script><img src=x onerror=alert(1)>"
OFFLINE = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1300,1100"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver", reason="driving a browser needs selenium")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("no browser: chromium and chromedriver must be on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as which Chromium does not start in its sandbox
    for flag in [
        *OFFLINE.split(),
        f"--user-data-dir={tmp_path_factory.mktemp('profile')}",
        *["--no-sandbox"] * is_root,
    ]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def found(browser, selector):
    return browser.find_elements("css selector", selector)


def text(browser, selector):
    return found(browser, selector)[0].text


def search(browser, query):
    (box,) = found(browser, "#search")
    box.clear()
    box.send_keys(query)


def test_the_page_names_no_address_and_never_replaces_an_input(cli):
    cli("atlas", "celtic")
    assert not re.search(r"https?:|\ssrc=|@import", Path("atlas.html").read_text())
    mine = saved("mine.conllu", sample("Irish").read_text())
    with pytest.raises(tc.InputError, match="one of the inputs"):
        tc.atlas_page([mine, "celtic"]).save(mine)


def test_searching_shows_neighbours_the_map_and_word_order(browser, cli):
    mine = saved("mine.conllu", sample("Italian").read_text())
    cli("atlas", mine, "--name", HOSTILE, "-o", "atlas.html")
    browser.get(Path("atlas.html").resolve().as_uri())
    assert text(browser, "#name") == f"{HOSTILE} †" and not found(browser, "img")
    assert len(found(browser, "#map .point")) == 312 and len(found(browser, "#map polygon")) == 1
    place = found(browser, "#chosen")[0].location

    search(browser, "MLT\n")
    assert text(browser, "#name") == "Maltese" and found(browser, "#chosen")[0].location != place
    nearest = tc.distances([mine, "all"], include_small=True).sort("UD_Maltese-MUDT")[1]
    assert text(browser, "#neighbours .number") == f"{nearest['UD_Maltese-MUDT'].item():.3f}"
    share = tc.word_order("mt").filter(feature="AdjN")["share"].item()
    assert text(browser, "[data-feature=AdjN] .number") == f"{share:.1%}"
    assert "Maltese" in [label.text for label in found(browser, "#map text")]

    found(browser, "#neighbours button")[0].click()
    assert text(browser, "#facts").startswith(nearest["treebank"].item())
    browser.back()
    browser.refresh()
    assert text(browser, "#name") == "Maltese"

    search(browser, "apurinã")
    assert text(browser, "#name") == "Apurina †"
    search(browser, "danish")
    assert "(differs)" in text(browser, "[data-feature=GenN]")
    search(browser, "klingon")
    assert text(browser, "#matches") == "Nothing here has that name."
    browser.execute_script("arguments[0].dispatchEvent(new Event('click'))", found(browser, "#map polygon")[0])
    assert text(browser, "#name") == f"{HOSTILE} †"
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
