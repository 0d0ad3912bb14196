"""Real Chromium, against an app that the test starts on loopback. Import `browser` to have the fixture."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.studies import COMMAND, free_port, listening

DESKTOP = {"viewport": {"width": 1366, "height": 768}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
TOUCH_SCREEN = DESKTOP | {"has_touch": True}
expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser(needs):
    chromium = needs(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@contextmanager
def visiting(browser, url, *also_allowed, device=TOUCH_SCREEN):
    """Fails if the page asks anything of another host. Such a request is stopped before it leaves."""
    page, foreign = browser.new_page(**device), []
    page.set_default_timeout(45_000)
    allowed = {urlsplit(each).netloc for each in (url, *also_allowed)}
    page.route(
        lambda asked: urlsplit(asked).netloc not in allowed,
        lambda route: (foreign.append(route.request.url), route.abort()),
    )
    page.on("console", lambda message: "Content Security Policy" in message.text and foreign.append(message.text))
    page.goto(url)
    try:
        yield page
    finally:
        page.close()
    assert foreign == []


@contextmanager
def serving(study, *options):
    """Gives the address that the app prints."""
    log = study.path.with_name("log")
    with listening([*COMMAND, "serve", study.path, *options], free_port(), log):
        yield re.search(r"is open at (\S+?)\.?\s", log.read_text(encoding="utf-8"))[1]
    assert "Traceback" not in log.read_text(encoding="utf-8"), log.read_text(encoding="utf-8")


@contextmanager
def seated(browser, address, at="", name="second", device=TOUCH_SCREEN):
    """A tab on the page `at`, such as "settings", with the reviewer's name typed."""
    with visiting(browser, address, device=device) as page:
        page.goto(urlsplit(address)._replace(path=f"/{at}", query=f"name={quote(name)}").geturl())
        page.locator(".title").wait_for()
        settled(page)
        yield page


@contextmanager
def reviewing(browser, study, *options, **seat):
    with serving(study, *options) as address, seated(browser, address, **seat) as page:
        yield page


def settled(page):
    page.wait_for_timeout(350)
    page.wait_for_selector('[data-test-script-state="notRunning"]')
    page.locator(".shield").first.wait_for(state="detached")


def sees(page, words):
    expect(page.get_by_text(words).first).to_be_visible()


def found(page, name):
    """What has this text: in the open dialog if there is one, and in the menu if the name ends in ">"."""
    dialog = page.get_by_role("dialog")
    if dialog.count():
        return dialog.get_by_text(name, exact=True).locator("visible=true").last
    within = page.get_by_test_id("stSidebar" if name.endswith(">") else "stMain")
    return within.get_by_text(name.rstrip(">"), exact=True).locator("visible=true").first


def click(page, name, then=None):
    settled(page)
    found(page, name).click()
    if then:
        sees(page, then)


def tap(page, name, then=None):
    """At once, as a finger does after typing."""
    found(page, name).tap()
    if then:
        sees(page, then)


def double_click(page, name, gap=120):
    """Two clicks on one spot, `gap` milliseconds apart, whatever is there by then."""
    settled(page)
    found(page, name).scroll_into_view_if_needed()
    box = found(page, name).bounding_box()
    for pause in (gap, 0):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(pause)
    settled(page)


def type_over(page, label, text, nth=0):
    """Key by key, and without Enter."""
    settled(page)
    page.get_by_label(label, exact=True).nth(nth).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(text)


def choose(page, label, *options):
    for option in options:
        settled(page)
        if not page.get_by_role("option", name=option, exact=True).is_visible():
            page.get_by_role("combobox", name=label).first.click()
        if not page.get_by_role("option", name=option, exact=True).is_visible():
            page.keyboard.type(option)  # a long list draws only its first options
        page.get_by_role("option", name=option, exact=True).click()
    page.locator(".title").click()
