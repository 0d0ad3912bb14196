"""Each sign-in role on every page, in real Chromium, with a mock provider on loopback."""

import re
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests import identity_provider
from tests.browsing import browser, click, settled, visiting
from tests.studies import COMMAND, free_port, listening
from workbench.app.navigation import offered

__all__ = ["browser"]
SIGN_IN = """
[auth]
redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
cookie_secret = "not a secret, not a secret, not a secret"
client_id = "workbench"
client_secret = "mock"
server_metadata_url = "{provider}/.well-known/openid-configuration"
[access]
view = ["view"]
review = ["review"]
release = ["release"]
"""
# For each page, a button and the roles that may press it.
GUARDED = {
    "Review": ("Accept", {"review", "release"}),
    "Rule editor": ("Save rule", {"review", "release"}),
    "Rounds": ("Start a round", {"review", "release"}),
    "Plan": ("Save the budget", {"release"}),
    "Release": ("Sign off and release", {"release"}),
    "Knowledge": ("Save", {"review", "release"}),
    "Settings": ("Save", {"release"}),
}


@contextmanager
def signed_in(browser, study, who):
    folder, port = study.path.parent, free_port()
    with listening([sys.executable, identity_provider.__file__], free_port(), folder / "provider.log") as provider:
        (folder / "sign-in.toml").write_text(SIGN_IN.format(port=port, provider=provider))
        command = [*COMMAND, "serve", study.path, "--sign-in", folder / "sign-in.toml"]
        with listening(command, port, folder / "log") as url, visiting(browser, url, provider) as page:
            # The mock's own page wants a style sheet from elsewhere.
            page.route(re.compile(r"^https://.*\.css$"), lambda route: route.abort())
            page.get_by_role("button", name="Sign in").click()
            page.locator("input[name=sub]").fill(who)
            page.keyboard.press("Enter")
            expect(page.get_by_text(f"Signed in as {who}")).to_be_visible()
            yield page


def look_at_every_part(page):
    main = page.get_by_test_id("stMain")
    parts = main.get_by_role("radiogroup", name="Part")
    names = parts.first.locator("button").all_inner_texts() if parts.count() else []
    for name in [None, *names[1:]]:
        if name:
            parts.first.get_by_text(name, exact=True).click()
        settled(page)
        assert not main.locator('.notice.problem, [data-testid="stException"]').all_inner_texts(), name
    return len(names)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("role", ["view", "review", "release"])
def test_a_role_sees_every_page_and_can_press_only_its_own_buttons(browser, demo, role):
    before, parts = len(demo.log()), 0
    with signed_in(browser, demo, role) as page:
        for each in offered(has_data=True, dated=True):
            click(page, f"{each.title}>")
            expect(page.locator(f".st-key-page_{each.name} .title")).to_be_visible()
            settled(page)
            if each.title in GUARDED:
                label, roles = GUARDED[each.title]
                button = page.get_by_role("button").filter(has=page.get_by_text(label, exact=True))
                expect(button.and_(page.locator(":enabled:visible"))).to_have_count(int(role in roles))
            parts += look_at_every_part(page)
        assert len(demo.log()) == before and parts > 15
        if role != "view":
            click(page, "Review>")
            click(page, "Accept", "is approved")
            assert demo.log()[-1]["who"] == role
    assert "Traceback" not in (demo.path.parent / "log").read_text(encoding="utf-8")
