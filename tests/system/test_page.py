"""The operator's page, in headless Chromium."""

import hashlib
import json
import re
import secrets
import shutil
from urllib.parse import urlencode

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from playwright.sync_api import expect, sync_playwright

from support import gateway, wait_until
from support.admin import IDLE, TOKEN, Admin
from support.receiver import Answer, Receiver, http_route, routes

both_kinds = pytest.mark.kinds("stamped", "append-only")

DEADLINE_MS = 60_000
PHONE = {"width": 320, "height": 640}
ODD = "\"'<script>window.ran=1</script><img src=x onerror=window.ran=1>%s\x1b[2J\u202e" + "x" * 200
ODD_SHOWN = ODD.replace("\x1b", "\\u001b").replace("\u202e", "\\u202e")

REFRESH = re.compile(r"/api/status")

expect.set_options(timeout=DEADLINE_MS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test on an error in a script, a breach of the content policy, or a request off loopback."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(DEADLINE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda entry: "Content Security" in entry.text and faults.append(entry.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert not faults


def sign_in(page, admin, token=TOKEN):
    page.goto(admin.url)
    page.get_by_label("Admin token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def visit(page, admin, view=""):
    sign_in(page, admin)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto(f"{admin.url}/#/{view}")


def wait_for_refreshes(page):
    """The second request shows that the first answer was drawn."""
    for _ in range(2):
        page.wait_for_event("request", lambda sent: REFRESH.search(sent.url))


def set_status(db, status, where="true"):
    db.sql(f"UPDATE outbox_messages SET status = {status}, processed_at = now() WHERE {where}")


@pytest.fixture
def idle(new_outbox, db):
    """An instance that only serves, so that events stay as the test leaves them."""
    return Admin(new_outbox(db), IDLE)


def confirm(page, opener, answer, reason=""):
    page.get_by_role("button", name=opener, exact=True).first.click()
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("dialog").get_by_role("button", name=answer, exact=True).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def raise_limit(kafka, topic):
    limit = ConfigEntry("max.message.bytes", "1000000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[limit])
    kafka.admin.incremental_alter_configs([resource])[resource].result()

    def is_in_force():
        return kafka.admin.describe_configs([resource])[resource].result()[limit.name].value == limit.value

    wait_until(is_in_force, "the new limit")


@both_kinds
def test_an_operator_finds_and_mends_an_event_that_is_too_large(outbox, db, kafka, page, cleanup):
    webhook = cleanup.enter_context(Receiver())
    topic = kafka.topic(config={"max.message.bytes": "2000"})
    before = db.insert(topic, "order-7")
    large = db.insert(topic, "order-7", payload_bytes=random_text(20_000))
    behind = [db.insert(topic, "order-7") for _ in range(3)]
    db.insert(topic, "order-8")
    admin = Admin(outbox, {"alarm.url": webhook.url, "retry.backoff": "50ms"})

    alarm = webhook.wait_for(1)[0].json()
    assert (alarm["alarm"], alarm["state"]) == ("failed_events", "firing")
    sign_in(page, admin)
    worst = panel(page, "Causes").get_by_role("article").first
    expect(worst).to_contain_text("1 event, holding back 3 events")
    expect(worst).to_contain_text(re.compile(f"since 20.*too large.*outbox retry --destination {topic}"))
    expect(panel(page, "Held streams")).to_contain_text("order-7")
    expect(panel(page, "Instances")).to_contain_text("16 of 16")
    panel(page, "Failed events by error").get_by_role("link", name=re.compile("too large")).click()
    expect(panel(page, "Event")).to_contain_text(large)
    expect(panel(page, "Event")).to_contain_text("Holds back3 events")
    expect(panel(page, "Last error")).to_contain_text("too large")

    raise_limit(kafka, topic)
    confirm(page, "Retry…", "Retry 1 event", "raised the limit")
    expect(page.get_by_role("status")).to_have_text("Retried 1 event.")
    expect(panel(page, "Trace").get_by_role("row").filter(has_text="Accepted")).to_contain_text("yes")
    expect(panel(page, "Changes")).to_contain_text("raised the limit")
    page.get_by_role("link", name="Overview").click()
    expect(panel(page, "Causes")).to_contain_text("All is well")
    assert [each.id for each in kafka.read(topic) if each.key == b"order-7"] == [before, large, *behind]
    assert [each.json()["state"] for each in webhook.wait_for(2)] == ["firing", "cleared"]
    outbox.verify(duplicates=False, ordered=False)


def random_text(length):
    """Compression does not bring it under a limit."""
    return secrets.token_hex(length // 2).encode()


@both_kinds
@pytest.mark.embedded
def test_an_operator_pauses_searches_cancels_and_replays(outbox, db, kafka, page):
    topic = kafka.topic()
    admin = Admin(outbox)
    sign_in(page, admin)
    confirm(page, "Pause…", "Pause", "broker upgrade")
    expect(panel(page, "Causes")).to_contain_text("broker upgrade")
    wanted = db.insert(topic, "a", headers={"correlation_id": "checkout-1"})
    unwanted = db.insert(topic, "b")
    expect(panel(page, "Backlog")).to_contain_text("2 due")

    def search(label, text, found):
        page.goto(f"{admin.url}/#/events")
        expect(page.locator("tbody tr")).to_have_count(2)
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("a.id")).to_have_text([found])

    search("Correlation id", "checkout-1", wanted)
    search("Id", f" {wanted} ", wanted)
    search("Key", "b", unwanted)
    page.goto(f"{admin.url}/#/events?key=typo")
    expect(panel(page, "No events")).to_have_text("No eventsNo event matches.")
    page.goto(f"{admin.url}/#/events?ids={wanted[:8]}")
    refusal = page.get_by_role("main").get_by_role("alert")
    expect(refusal).to_contain_text(wanted[:8])
    expect(refusal).not_to_contain_text("invalid input")
    page.goto(f"{admin.url}/#/events?key=b&status=pending")
    page.get_by_role("button", name="Cancel all that match…").click()
    expect(page.get_by_role("dialog")).to_contain_text("Give up 1 event?")
    unseen = db.insert(topic, "b")
    page.get_by_role("button", name="Give up 1 event").click()
    expect(page.get_by_role("status")).to_have_text("Cancelled 1 event.")
    page.get_by_role("link", name="Overview").click()
    confirm(page, "Resume…", "Resume")
    db.wait_processed()
    page.goto(f"{admin.url}/#/events?status=processed&key=a&event_type={topic[:-1]}*")
    confirm(page, "Replay all that match…", "Replay 1 event")
    assert sorted(each.id for each in kafka.wait_for(topic, 3)) == sorted([wanted, wanted, unseen])
    page.get_by_role("link", name="Changes").click()
    expect(page.locator("tbody .badge")).to_have_text(["replay", "resume", "cancel", "pause"])


@pytest.mark.embedded
def test_users_text_stays_text_and_fits_a_phone(outbox, db, page):
    exact = "123456789012345678901234567890.10"
    event = db.insert(ODD, ODD, f'{{"n": {exact}, "s": "<b>{{a, b}}</b>"}}', headers={"correlation_id": ODD})
    db.insert(ODD, ODD)
    outbox.run("migrate", "--inbox")
    for content in ("first", ODD):
        db.sql("SELECT inbox_accept(%s, %s, 'id-1', %s::text)", (ODD, ODD, content))
    admin = Admin(outbox, {"retry.max_attempts": 1, "publisher.name": "<i>relay</i>"})
    wait_until(lambda: db.count("status = 2"), "the failure")
    admin.api("pause", {"destination": ODD, "reason": ODD})
    page.set_viewport_size(PHONE)
    sign_in(page, admin)

    expect(panel(page, "Instances")).to_contain_text("<i>relay</i>")
    expect(page.get_by_role("link", name="Inbox")).to_be_visible()
    for view, title in [
        ("", "Held streams"),
        (f"destination?{urlencode({'name': ODD})}", "Held streams"),
        ("events", "2 events"),
        ("changes", "Changes"),
        ("inbox?status=conflict", "1 message"),
        (f"event?id={event}", "Event"),
    ]:
        page.goto(f"{admin.url}/#/{view}")
        expect(panel(page, title)).to_contain_text(ODD_SHOWN)
        expect(page.locator("main script, main img, main b")).to_have_count(0)
        assert page.evaluate("() => [window.ran, document.documentElement.scrollWidth]") == [None, 320], view
    expect(panel(page, "Payload")).to_contain_text(f'"n": {exact}, "s": "<b>{{a, b}}</b>"')
    page.goto(f"{admin.url}/#/")
    press(page, "Resume…")
    expect(page.get_by_role("dialog")).to_contain_text(ODD_SHOWN)
    assert page.get_by_role("dialog").evaluate(
        "box => box.scrollWidth <= box.clientWidth && box.offsetWidth <= 320"
    )


def test_a_broken_condition_is_shown_with_its_remedy(outbox, db, page):
    db.sql("ALTER TABLE outbox_messages SET UNLOGGED")
    sign_in(page, Admin(outbox))
    expect(page.get_by_text("a crash or a failover loses its events")).to_be_visible()
    expect(page.get_by_text("SET LOGGED")).to_be_visible()
    expect(page.get_by_text("All is well")).to_be_hidden()


def test_several_outboxes_are_listed_and_each_has_its_page(page, company, kafka, table_kind):
    well, other = company.tenants(2)
    odd = company.tenant(well.db, "tenant_<b>*&")
    company.outbox.run("migrate")
    odd.db.insert(kafka.topic(), "a", headers="7", table=odd.table)
    sign_in(page, Admin(company.outbox, {"retry.max_attempts": 1}))
    wait_until(lambda: odd.count("status = 2"), "the event to fail")
    wait_until(lambda: all(each["instances"] for each in company.reports("status").values()), "the instance")

    expect(page.get_by_role("heading", name="1 of 3 outboxes needs attention")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text(
        re.compile(f"{re.escape(odd.name)}.*Failed.*1 event")
    )
    page.get_by_label("Name contains").press_sequentially("T_01")
    expect(page.locator("tbody a")).to_have_text([other.name])
    page.get_by_role("link", name="Events").click()
    page.get_by_label("Key").fill("a")
    page.keyboard.press("Enter")
    page.get_by_role("link", name=odd.name).click()
    confirm(page, "Erase all that match…", "Erase 1 event")
    assert odd.count("status = 3") == 1
    page.get_by_role("link", name="Outboxes").click()
    page.get_by_role("link", name=well.name).click()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_role("button", name="Pause").click()

    expect(page.get_by_role("heading", name="Publishing is paused")).to_be_visible()
    paused = {name: report["paused"] for name, report in company.reports("status").items()}
    assert paused == {well.name: True, other.name: False, odd.name: False}


@both_kinds
@pytest.mark.embedded
def test_a_destination_has_its_own_view_with_a_count_that_follows_under_a_pause(outbox, db, page, cleanup):
    erp = cleanup.enter_context(Receiver())
    erp.answer = lambda _: Answer(503)
    db.insert_many(33, "hook", keys=3)
    admin = Admin(outbox, config=routes(http_route(erp.url)))
    sign_in(page, admin)
    expect(panel(page, "Causes")).to_contain_text(re.compile("erp: 33 events.*HTTP 503"))

    confirm(page, "Pause…", "Pause")
    db.insert_many(100, "hook")
    panel(page, "Destinations").get_by_role("link", name="erp").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("erp")
    expect(panel(page, "Backlog")).to_contain_text("133 due")
    expect(panel(page, "Last error")).to_contain_text("HTTP 503")
    erp.answer = lambda _: Answer()
    confirm(page, "Resume…", "Resume")
    expect(panel(page, "Backlog").get_by_role("paragraph")).to_have_text("0 due")
    confirm(page, "Pause…", "Pause")
    assert [pause["destination"] for pause in admin.api("status")["pauses"]] == ["erp"]


@both_kinds
@pytest.mark.embedded
def test_an_event_shows_each_destination_and_is_retried_for_one(outbox, db, kafka, page, cleanup):
    erp = cleanup.enter_context(Receiver())
    erp.answer = lambda _: Answer(422)
    topic = kafka.topic()
    audit = f'{{ event_type = "hook"; topic = "{topic}"; continue = true; }}'
    event = db.insert("hook", "a")
    admin = Admin(outbox, config=routes(audit, http_route(erp.url, max_attempts=1)))
    visit(page, admin, f"event?id={event}")
    rows = panel(page, "Destinations").get_by_role("row")
    expect(rows.filter(has_text=topic)).to_contain_text(re.compile("processed.*offset 0"))
    expect(rows.filter(has_text="erp")).to_contain_text(re.compile("failed.*HTTP 422"))

    erp.answer = lambda _: Answer()
    press(rows.filter(has_text="erp"), "Retry…")
    press(page, "Retry 1 event")
    expect(rows.filter(has_text="erp")).to_contain_text("processed")
    page.get_by_role("link", name="See the events").click()
    expect(panel(page, "Changed")).to_contain_text(re.compile("erpfailed.*processed"))
    assert (len(kafka.read(topic)), len(erp.accepted)) == (1, 1)


def test_the_charts_show_the_last_day_on_arrival(idle, db, page):
    db.sql("""INSERT INTO outbox_messages_history
              SELECT extract(epoch FROM m)::bigint / 60 % 1440, m, m, m + '1 min',
                     '{"": [60, 4321, 0, 9], "erp": [6, 77, 0, 9]}'
              FROM date_trunc('minute', now() - interval '20 hours') AS m""")
    sign_in(page, idle)
    expect(panel(page, "Backlog").get_by_role("img")).to_have_accessible_name(re.compile("Highest 4,321"))
    page.goto(f"{idle.url}/#/destination?name=erp")
    expect(panel(page, "Backlog")).to_contain_text("Highest 77")
    press(page, "Hour")
    expect(panel(page, "Backlog")).to_contain_text("None seen")


def test_what_was_confirmed_is_what_is_changed(idle, db, page):
    db.insert_many(120, "a")
    visit(page, idle, "events?status=pending&since=1h")
    press(page, "Cancel all that match…")
    expect(page.get_by_role("dialog")).to_contain_text("Give up 120 events?")
    db.insert_many(30, "a")
    press(page, "Give up 120 events")
    expect(page.get_by_role("status")).to_have_text("Cancelled 120 events.")
    assert db.count("status = 0") == 30

    first, second = db.insert("b"), db.insert("b")
    set_status(db, 2, f"id = '{first}'")
    page.goto(f"{idle.url}/#/events?status=failed")
    press(page, "Retry all that match…")
    expect(page.get_by_role("dialog")).to_contain_text("Retry 1 event?")
    set_status(db, 2, f"id = '{second}'")
    press(page, "Retry 1 event")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Nothing changed")
    expect(page.get_by_role("dialog")).to_contain_text("Retry 2 events?")
    assert db.count("status = 2") == 2

    idle.api("retry", {"all": True})
    press(page, "Retry 2 events")
    expect(page.get_by_role("dialog")).to_contain_text("Nothing changedThere is nothing to retry.")
    expect(page.get_by_role("status")).not_to_contain_text("Retried")


def test_a_bulk_change_is_one_line_that_opens_to_its_events(idle, db, page):
    db.insert_many(70, "a")
    idle.api("cancel", {"all": True, "reason": "a test run"})
    visit(page, idle, "changes")
    expect(page.locator("tbody tr")).to_have_text([re.compile("cancel70 events.*a test run")])

    page.get_by_role("link", name="70 events").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("pendingcancelled")] * 50)
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("tbody tr")).to_have_count(20)


def test_a_mistyped_pause_is_questioned_and_a_resume_names_all_that_it_ends(idle, db, page):
    db.insert("orders")
    sign_in(page, idle)
    press(page, "Pause…")
    page.get_by_label("Destination (empty").fill("ordres")
    press(page, "Pause")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("ordres")
    assert idle.api("status")["pauses"] == []
    press(page, "Use orders")
    press(page, "Pause")
    expect(page.get_by_role("dialog")).to_be_hidden()

    confirm(page, "Pause…", "Pause")
    press(page.get_by_role("article").filter(has_text="Publishing is paused"), "Resume…")
    expect(page.get_by_role("dialog")).to_contain_text("This ends 2 pauses")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["All destinations", "orders"])


@pytest.mark.embedded
def test_a_replay_whose_answer_is_lost_is_done_once(outbox, db, kafka, page):
    topic = kafka.topic()
    event = db.insert(topic, "a")
    admin = Admin(outbox)
    db.wait_processed()
    visit(page, admin, f"event?id={event}")
    press(page, "Replay…")
    expect(page.get_by_role("dialog")).to_contain_text("Replay 1 event?")

    page.route("**/api/replay", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Replay 1 event")
    expect(page.get_by_role("dialog")).to_contain_text("It is not known whether this was done")
    kafka.wait_for(topic, 2)
    db.wait_processed()
    press(page, "Replay 1 event")
    expect(page.get_by_role("status")).to_contain_text("Replayed 1 event")
    db.wait_processed()
    assert [each.id for each in kafka.read(topic)] == [event, event]


def test_an_erased_event_shows_nothing_of_its_content(idle, db, page):
    event = db.insert("a", "ann", {"email": "ann@example.com"})
    visit(page, idle, f"event?id={event}")
    expect(panel(page, "Payload")).to_contain_text("ann@example.com")

    confirm(page, "Erase…", "Erase 1 event", "request 17")
    expect(panel(page, "Changes")).to_contain_text("request 17")
    expect(page.get_by_role("main")).not_to_contain_text("ann@")


@both_kinds
def test_a_list_goes_on_to_its_end_and_exports_every_match(new_outbox, db, page):
    admin = Admin(new_outbox(db), IDLE)
    db.insert_many(120, "a")  # in one transaction, so with one created_at
    db.insert_many(2100, "b")
    visit(page, admin, "events?event_type=a")

    seen = []
    for count, end in [(50, "there are more"), (50, "there are more"), (20, "this is the end")]:
        if seen:
            page.get_by_role("link", name="Next page").click()
            expect(page.get_by_role("link", name=seen[-1])).to_have_count(0)
        expect(panel(page, f"{count} events")).to_contain_text(f"Newest first; {end}")
        seen += page.locator("a.id").all_text_contents()
    newest_first = f"SELECT id::text FROM {db.events} WHERE event_type = %s ORDER BY outbox_seq DESC"
    assert [(each,) for each in seen] == db.sql(newest_first, ("a",))

    page.goto(f"{admin.url}/#/events?event_type=b")
    expect(panel(page, "50 events")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    lines = download.value.path().read_text().splitlines()
    assert [(json.loads(line)["id"],) for line in lines] == db.sql(newest_first, ("b",))


def test_a_conflict_shows_what_is_known_of_both_bodies_and_consumers_can_be_told_apart(new_outbox, db, page):
    outbox = new_outbox(db)
    outbox.run("migrate", "--inbox")
    for consumer, body in [("billing", "first"), ("billing", "second"), ("audit", "first")]:
        db.sql("SELECT inbox_accept(%s, 'shop', 'id-1', %s::text)", (consumer, body))
    visit(page, Admin(outbox, IDLE), "inbox")

    conflict = page.get_by_role("row").filter(has_text="conflict")
    expect(conflict).to_contain_text(re.compile("Refusedsecond.*Accepted first.*keeps only the SHA-256"))
    expect(conflict).to_contain_text(hashlib.sha256(b"first").hexdigest())
    page.get_by_label("Consumer").fill("audit")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_text([re.compile("accepted.*audit")])


def test_enter_twice_and_a_double_click_give_nothing_up(idle, db, page):
    event = db.insert("a")
    visit(page, idle, f"event?id={event}")
    page.get_by_role("button", name="Cancel…").press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()

    page.keyboard.press("Enter")
    page.get_by_role("button", name="Give up 1 event").dispatch_event("click", {"detail": 2})
    wait_for_refreshes(page)
    assert db.count("status = 0") == 1
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Cancel…")).to_be_focused()


def test_focus_and_place_are_kept_through_a_refresh_and_on_back(idle, db, page):
    db.insert_many(60, "orders")
    idle.api("pause", {"destination": "orders"})
    sign_in(page, idle)
    resume = page.get_by_role("article").filter(has_text="to orders").get_by_role("button", name="Resume…")
    resume.focus()
    idle.api("pause", {})
    expect(page.get_by_role("button", name="Resume…")).to_have_count(2)
    expect(resume).to_be_focused()

    held = {}
    page.route(re.compile("/api/events"), lambda route: held.update(list=route), times=1)
    page.goto(f"{idle.url}/#/events")
    page.get_by_label("Key").fill("half typed")
    wait_for_refreshes(page)
    held["list"].continue_()
    expect(panel(page, "50 events")).to_be_visible()
    wait_for_refreshes(page)
    expect(page.get_by_label("Key")).to_have_value("half typed")
    expect(page.get_by_label("Key")).to_be_focused()

    link = page.locator("a.id").nth(40)
    link.focus()
    top = page.evaluate("() => scrollY")
    page.keyboard.press("Enter")
    expect(panel(page, "Payload")).to_be_visible()
    assert page.evaluate("() => scrollY") == 0 < top
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("() => scrollY") == top


def test_old_figures_say_so_through_an_outage_and_a_restart(new_outbox, db, postgres, new_proxy, page):
    proxy = new_proxy(postgres.port)
    outbox = new_outbox(db)
    settings = IDLE | {"database.url": db.url_with(port=proxy.port)}
    admin = Admin(outbox, settings)
    db.insert("a")
    sign_in(page, admin)
    expect(panel(page, "Causes")).to_contain_text("No instance is publishing")
    expect(page.get_by_role("link", name="Inbox")).to_have_count(0)

    for fault, why in [(proxy.refuse, "PostgreSQL"), (proxy.silence, "The answer is overdue")]:
        fault()
        expect(page.get_by_role("alert")).to_contain_text(re.compile(f"Not current: .* UTC.*{why}"))
        expect(panel(page, "Backlog")).to_contain_text("1 due")
        proxy.cut()
        proxy.restore()
        expect(page.get_by_role("alert")).to_have_count(0)

    admin.instance.stop()
    expect(page.get_by_role("alert")).to_contain_text("The publisher does not answer")
    press(page, "Sign out")
    expect(page.get_by_role("alert").first).to_contain_text("You are still signed in")
    db.insert("a")
    outbox.start(settings | {"admin.listen": f"127.0.0.1:{admin.port}", "admin.token": TOKEN})
    expect(panel(page, "Backlog")).to_contain_text("2 due")
    expect(page.get_by_text("Not current")).to_have_count(0)


def test_a_sign_in_that_has_ended_returns_to_its_view_and_a_sign_out_ends_the_cookie(idle, db, page):
    db.insert("a")
    sign_in(page, idle, "guess")
    expect(page.get_by_role("alert")).to_contain_text("That is not the token")
    visit(page, idle, "events")
    expect(panel(page, "1 event")).to_be_visible()

    page.context.clear_cookies()
    expect(page.get_by_text("Your sign-in has ended.")).to_be_visible()
    page.get_by_label("Admin token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(panel(page, "1 event")).to_be_visible()

    [cookie] = page.context.cookies()
    press(page, "Sign out")
    expect(page.get_by_text("You have signed out.")).to_be_visible()
    assert idle.request("/api/status", {"Cookie": f"{cookie['name']}={cookie['value']}"}).status == 401


def test_behind_a_sign_in_proxy_under_a_path(new_outbox, db, page, cleanup):
    admin = Admin(new_outbox(db), IDLE | gateway.SETTINGS)
    front = cleanup.enter_context(gateway.Gateway(admin.port))
    page.goto(front.url)
    confirm(page, "Pause…", "Pause")
    expect(panel(page, "Causes")).to_contain_text("paused by ann@example.com")

    front.is_signed_in = False
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has ended")
    with page.expect_navigation():
        press(page, "Sign in again")
    expect(panel(page, "Causes")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    admin.instance.stop()
    expect(page.get_by_role("alert")).to_contain_text("The publisher does not answer")
