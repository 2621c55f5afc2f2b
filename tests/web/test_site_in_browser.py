"""Each job of `serve`, in Chromium."""

import contextlib
import re
import signal
import threading

import pytest
from playwright.sync_api import expect

from slayer_edge.spans import when
from slayer_edge.web.server import Server
from slayer_edge.web.site import site_app
from tests.runtime.harness import Cable, Listen
from tests.web.pumps import classes, path_of, pump, readings, told
from tools.benchmark.page import write_pump

MARKUP = "$$<img src=x onerror=alert(1)>'\"$$"
RUNS = ("idle", 900, 600), (None, 600, 300), ("busy", 300, 0)


@pytest.fixture
def server(tmp_path):
    with Server(site_app([tmp_path]), 0) as running:
        yield running


def visit(page, server, state):
    page.goto(server.address.replace("/?", f"{path_of(state)}?"))
    settled(page)


def settled(page):
    expect(page.locator("#timeline")).to_have_attribute("aria-busy", "false")


def press(page, name):
    """By the keyboard."""
    page.get_by_role("button", name=name).first.press("Enter")


def answer(page, button, text, says):
    press(page, button)
    page.keyboard.insert_text(text)  # the dialog has taken the focus
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text(says)


def undo(page, says):
    press(page, "Undo")
    expect(page.locator("#toast")).to_contain_text(says)


def drawn(page):
    """The timeline's lanes, its bars' starts and ends, and the time in view."""
    return page.evaluate("""() => {
        const plot = Bokeh.documents[0].roots()[0], { start, end } = plot.x_range;
        const { left, right } = plot.renderers[0].data_source.data;
        const lanes = [...plot.left[0].major_label_overrides.values()];
        return [lanes, left.map((since, i) => [since, right[i]]), [start, end]];
    }""")


def test_the_overview_follows_searches_and_says_when_it_is_cut_off(page, tmp_path):
    names = page.get_by_role("rowheader")
    with Server(site_app([tmp_path]), 0) as server:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(server.address)
        expect(page.get_by_role("heading", name="No sensors yet")).to_be_visible()
        pump(tmp_path / f"{MARKUP}.state", *RUNS)
        state = pump(tmp_path / "worst.state", *RUNS, alarmed=True)
        expect(names).to_have_text(["worst", MARKUP])
        assert page.locator("main img, main i:not(:empty)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.keyboard.type("/odd")
        expect(names).to_have_text(["worst"])
        press(page, "Acknowledge worst")
        expect(page.get_by_role("row").last).to_contain_text("Acknowledged")
        assert told("alarms", state)["alarms"][0]["acknowledged"]
    expect(page.get_by_role("alert")).to_contain_text("Not up to date")


def test_a_double_click_acknowledges_one_sensor(page, server, tmp_path):
    first, second = (pump(tmp_path / f"{name}.state", *RUNS, alarmed=True) for name in "ab")
    page.goto(server.address)
    edits = []
    page.on("request", lambda request: request.method == "POST" and edits.append(request.url))
    page.get_by_role("button", name="Acknowledge a").click()
    expect(page.get_by_role("rowheader")).to_have_text(["b", "a"])
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.type("/none such")  # once this has been answered, any edit has been sent
    expect(page.get_by_role("heading", name="No sensor matches")).to_be_visible()
    assert len(edits) == 1
    assert [told("alarms", s)["alarms"][0]["acknowledged"] for s in (first, second)] == [
        True,
        False,
    ]


def test_the_timeline_zooms_from_a_year_to_a_minute_abroad_and_by_password(browser, tmp_path):
    write_pump(state := tmp_path / "a.state", 5 * 86_400, 240)
    login = {"username": "anyone", "password": "long enough"}
    with (
        Server(site_app([state]), 0, password=login["password"]) as server,
        browser.new_context(timezone_id="Asia/Kathmandu", http_credentials=login) as abroad,
    ):
        page = abroad.new_page()
        page.goto(server.origin + path_of(state))
        settled(page)
        press(page, "Year")
        settled(page)
        lanes, bars, (since, until) = drawn(page)
        assert (lanes, until - since) == (["blocked", "idle", "pumping"], 365 * 86_400)
        assert 3 * 5 <= len(bars) <= 3 * 6
        expect(page.locator("#trend")).to_contain_text("led by temp_c")
        expect(page.locator("#wear canvas").first).to_be_visible()
        expect(page.locator("#events")).to_contain_text("idle has drifted.")
        expect(page.locator("#range")).to_contain_text(when(until)[11:])  # in the server's zone

        press(page, "Day")
        settled(page)
        box = page.locator("#timeline").bounding_box()
        page.mouse.move(box["x"] + 400, box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 500, box["y"] + 20, steps=3)
        page.mouse.up()
        expect(page).to_have_url(re.compile("until="))
        since, until = drawn(page)[2]
        assert 7000 < until - since < 9000

        press(page, "Minute")
        page.locator("#timeline").press("ArrowLeft")
        settled(page)
        _, bars, view = drawn(page)
        assert view == pytest.approx([(since + until) / 2 + s for s in (-45, 15)], abs=0.01)
        assert {round(end - start) for start, end in bars} == {240}


def test_edits_with_no_listener(page, server, tmp_path):
    state = pump(tmp_path / "a.state", *RUNS, alarmed=True)
    visit(page, server, state)
    expect(page.locator("#status")).to_contain_text("Listener stopped")
    expect(page.locator("#readings h3")).to_have_text(["x", "y"])
    press(page, "Acknowledge")
    expect(page.locator("#status")).to_contain_text("Acknowledged")

    press(page, "Add a rule")
    page.get_by_label("When it").select_option("too_long")
    page.get_by_label("Span").fill("soon")
    press(page, "Save the rule")
    expect(page.get_by_role("dialog")).to_contain_text("'soon' is not a span")
    page.get_by_label("Span").fill("2h")
    press(page, "Save the rule")
    press(page, "Edit idle lasts longer than 2 h")
    expect(page.get_by_label("Span")).to_have_value("2h")
    page.get_by_label("Span").fill("5m")
    press(page, "Save the rule")
    expect(page.locator("#rules")).to_contain_text("longer than 5 min")
    assert [rule["seconds"] for rule in told("alarms", state)["rules"][3:]] == [300]

    answer(page, "Name the stretch from", "jam", says="is now jam")
    expect(page.locator("#totals")).to_contain_text("jam 5 min")
    answer(page, "Rename idle", MARKUP, says=f"Renamed idle to {MARKUP}.")
    expect(page.locator("#totals")).to_contain_text(f"{MARKUP} 5 min")
    expect(page.get_by_role("button", name=f"Rename {MARKUP}")).to_be_focused()
    assert page.locator("main img").count() == 0
    assert classes(state) == [MARKUP, "busy", "jam"]
    undo(page, says="Rolled back")
    assert classes(state) == ["idle", "busy", "jam"]
    press(page, "Go back to before label")
    expect(page.locator("#classes li")).to_have_count(2)


@contextlib.contextmanager
def listening(state):
    """Yields the listener, whose `shows` is the class that its sensor sends."""
    cable, done = Cable(state.with_name("port")).plug(), threading.Event()
    listener = Listen(cable.path, "--state", state, "--keep", "1h", "--silent-after", "5m")
    listener.shows = "idle"

    def send():
        while True:
            for row in range(200):
                if done.wait(0.05):
                    return
                cable.send(b"x=%.3f,y=%.3f\n" % tuple(readings(listener.shows, 200)[row]))

    sender = threading.Thread(target=send)
    try:
        listener.says("Listening")
        sender.start()
        yield listener
    finally:
        done.set()
        listener.stop(signal.SIGKILL)
        if sender.ident:
            sender.join()
        cable.unplug()


def test_edits_reach_a_listener_whose_end_is_told(page, server, tmp_path):
    state, row = pump(tmp_path / "a.state"), page.get_by_role("row").last
    with listening(state) as listener:
        page.goto(server.address)
        expect(row).to_contain_text(re.compile(r"idle\s+since"))
        listener.shows = None
        expect(row).to_contain_text("The readings fit no state")
        page.get_by_role("link", name="a", exact=True).press("Enter")
        settled(page)
        press(page, "Acknowledge")
        listener.events("alarms_edited", edit="ack")
        answer(page, "Name the stretch from", "jam", says="is now jam")
        listener.answers(1, label="jam")
        answer(page, "Rename jam", "stuck", says="Renamed")
        listener.answers(1, label="stuck")
        undo(page, says="Rolled back")
        listener.events("edited", edit="rollback", classes=["idle", "busy", "jam"])
        expect(page.locator("#status .now")).to_contain_text(re.compile(r"jam\s+since"))
        press(page, "Add a rule")
        page.get_by_role("combobox", name="State").select_option("jam")
        press(page, "Save the rule")
        listener.events("alarm", reason="state")
        expect(page.locator("#events")).to_contain_text("The state is jam.")

        page.get_by_role("link", name="All sensors").press("Enter")
        listener.process.send_signal(signal.SIGSTOP)
        expect(row).to_contain_text(re.compile(r"Listener frozen\s+was jam"))
    expect(row).to_contain_text(re.compile(r"Listener stopped\s+was jam"))
