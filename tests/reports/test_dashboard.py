"""The dashboard, in a browser."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from ticks import PYTEST_SUITE, SUITE, configure, tick
from world import need, wheelhound


@pytest.fixture
def visit():
    with sync_playwright() as playwright:

        def opened(later=timedelta()):
            page = playwright.chromium.launch(executable_path=need("chromium")).new_page()
            page.clock.set_fixed_time(datetime.now(UTC) + later)
            page.goto(Path("wheelhound-site/index.html").absolute().as_uri())
            return page

        yield opened


def test_a_red_cell_says_what_happened_and_leads_to_its_issue(broken, visit):
    project = broken()
    tick()
    page = visit()
    assert [cell.get_attribute("class") for cell in page.locator(".cells > *").all()] == ["pass", "fail"]
    label = page.locator(".cells .fail").get_attribute("title")
    assert label.endswith(f"{project.commits[4][:10]} · failed · AssertionError: got 2")
    page.locator(".cells .fail").click()
    assert "Change 3 (#103)" in page.locator(".card").inner_text()


def test_an_overdue_tick_shows_though_nothing_rewrites_the_page(broken, visit):
    broken(SUITE + "[watch]\noverdue = 86400")
    assert [visit(timedelta(hours=hours)).locator("#overdue").is_visible() for hours in (1, 48)] == [
        False,
        True,
    ]


def test_each_red_test_without_an_issue_has_its_reason(project, visit):
    Path("test_a.py").write_text(
        "import pkg, pytest\ndef test_old(): assert 0, '<b>x</b>'\ndef test_skip(): pytest.skip()\n"
        "def test_muted(): assert pkg.A\ndef test_wrong(): assert pkg.A\ndef test_fine(): pass"
    )
    configure(project, PYTEST_SUITE)
    for source in ("A = 1", "A = 0"):
        project.commit(source)
        wheelhound("mark", "--mute", "*muted")
        tick()
    wheelhound("mark", "--wrong", 1)
    tick()
    rows = visit().locator("tr:has(td)").all_text_contents()
    reasons = [
        ("muted", "is muted"),
        ("wrong", "marked wrong"),
        ("old", "<b>x</b>"),
        ("skip", "been skipped"),
    ]
    for row, (test, reason) in zip(rows, reasons, strict=True):
        assert f"test_{test}" in row
        assert reason in row
