"""The operator's page, in headless Chromium."""

import re
import secrets
import shutil

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from playwright.sync_api import expect, sync_playwright

from support import wait_until
from support.admin import IDLE, TOKEN, Admin
from support.receiver import Receiver

pytestmark = pytest.mark.kinds("stamped", "append-only")

DEADLINE_MS = 60_000
PHONE = {"width": 375, "height": 740}
ODD = "\"'<script>window.ran=1</script><img src=x onerror=window.ran=1>%s\x1b[2J\u202e" + "x" * 200
ODD_SHOWN = ODD.replace("\x1b", "\\u001b").replace("\u202e", "\\u202e")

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
    expect(panel(page, "Verdict")).to_contain_text("1 event failed")
    expect(panel(page, "Verdict")).to_contain_text("1 stream held, with 3 events waiting")
    expect(panel(page, "Held streams")).to_contain_text("order-7")
    expect(panel(page, "Instances")).to_contain_text("16 of 16")
    panel(page, "Failed events by cause").get_by_role("link", name=re.compile("too large")).click()
    expect(panel(page, "Event")).to_contain_text(large)
    expect(panel(page, "Last error")).to_contain_text("too large")

    raise_limit(kafka, topic)
    confirm(page, "Retry…", "Retry 1 event", "raised the limit")
    expect(page.get_by_role("status")).to_have_text("Retried 1 event.")
    expect(panel(page, "Trace").get_by_role("row").filter(has_text="Accepted")).to_contain_text("yes")
    expect(panel(page, "Changes")).to_contain_text("raised the limit")
    page.get_by_role("link", name="Overview").click()
    expect(panel(page, "Verdict")).to_contain_text("All is well")
    assert [each.id for each in kafka.read(topic) if each.key == b"order-7"] == [before, large, *behind]
    assert [each.json()["state"] for each in webhook.wait_for(2)] == ["firing", "cleared"]
    outbox.verify(duplicates=False, ordered=False)


def random_text(length):
    """Compression does not bring it under a limit."""
    return secrets.token_hex(length // 2).encode()


@pytest.mark.embedded
def test_an_operator_pauses_searches_cancels_and_replays(outbox, db, kafka, page):
    topic = kafka.topic()
    admin = Admin(outbox)
    sign_in(page, admin)
    confirm(page, "Pause…", "Pause", "broker upgrade")
    expect(panel(page, "Pauses")).to_contain_text("broker upgrade")
    wanted = db.insert(topic, "a", headers={"correlation_id": "checkout-1"})
    unwanted = db.insert(topic, "b")
    expect(panel(page, "Backlog")).to_contain_text("2 due")
    assert len(panel(page, "Backlog").locator("polyline").last.get_attribute("points").split()) > 1

    def search(label, text, found):
        page.goto(f"{admin.url}/#/events")
        expect(page.locator("tbody tr")).to_have_count(2)
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("tbody a")).to_have_text([found])

    search("Correlation id", "checkout-1", wanted)
    search("Id", f" {wanted} ", wanted)
    search("Key", "b", unwanted)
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
        ("events", "2 events"),
        ("changes", "Latest changes"),
        ("inbox?status=conflict", "1 message"),
        (f"event?id={event}", "Event"),
    ]:
        page.goto(f"{admin.url}/#/{view}")
        expect(panel(page, title)).to_contain_text(ODD_SHOWN)
        expect(page.locator("main script, main img, main b")).to_have_count(0)
        assert page.evaluate("() => [window.ran, document.documentElement.scrollWidth]") == [None, 375], view
    expect(panel(page, "Payload")).to_contain_text(f'"n": {exact}, "s": "<b>{{a, b}}</b>"')


def test_the_page_signs_in_and_out_and_says_when_its_figures_are_old(
    new_outbox, db, postgres, new_proxy, page
):
    proxy = new_proxy(postgres.port)
    admin = Admin(new_outbox(db), IDLE | {"database.url": db.url_with(port=proxy.port)})

    sign_in(page, admin, "guess")
    expect(page.get_by_role("alert")).to_contain_text("that is not the token")
    sign_in(page, admin)
    expect(panel(page, "Verdict")).to_contain_text("No instance is publishing")
    expect(page.get_by_role("link", name="Inbox")).to_have_count(0)
    proxy.refuse()
    expect(page.get_by_role("alert")).to_contain_text("Below is how things stood at")
    proxy.restore()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Admin token")).to_be_visible()
    assert page.request.get(f"{admin.url}/api/status").status == 401


@pytest.mark.kinds("stamped")
def test_a_broken_condition_is_shown_with_its_remedy(outbox, db, page):
    db.sql("ALTER TABLE outbox_messages SET UNLOGGED")
    sign_in(page, Admin(outbox))
    expect(page.get_by_text("a crash or a failover loses its events")).to_be_visible()
    expect(page.get_by_text("SET LOGGED")).to_be_visible()
    expect(page.get_by_text("All is well")).to_be_hidden()


@pytest.mark.kinds("stamped")
def test_several_outboxes_are_listed_and_each_has_its_page(page, company, kafka, table_kind):
    well, other = company.tenants(2)
    odd = company.tenant(well.db, "tenant_<b>*&")
    company.outbox.run("migrate")
    odd.db.insert(kafka.topic(), "a", headers="7", table=odd.table)
    sign_in(page, Admin(company.outbox, {"retry.max_attempts": 1}))
    wait_until(lambda: odd.count("status = 2"), "the event to fail")
    wait_until(lambda: all(each["instances"] for each in company.reports("status").values()), "the instance")

    page.get_by_role("button", name="Refresh").click()
    expect(page.get_by_role("row", name=odd.name)).to_contain_text("1 event failed")
    page.get_by_role("link", name=odd.name).click()
    expect(page.get_by_role("heading", name="1 event failed")).to_be_visible()
    page.get_by_role("link", name="Outboxes").click()
    page.get_by_role("link", name=well.name).click()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("dialog").get_by_role("button", name="Pause").click()

    expect(page.get_by_role("heading", name="Publishing is paused")).to_be_visible()
    paused = {name: report["paused"] for name, report in company.reports("status").items()}
    assert paused == {well.name: True, other.name: False, odd.name: False}
