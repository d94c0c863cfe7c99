"""What the API adds to the commands: expected counts, repeated requests, cursors and exports."""

import http.client
import json
from contextlib import closing

import pytest

from support.admin import BEARER, IDLE, Admin


@pytest.fixture
def admin(new_outbox, db):
    return Admin(new_outbox(db), IDLE)


def test_another_count_than_expected_is_a_conflict_and_changes_nothing(admin, db):
    db.insert_many(3, "a")

    for wrong in (0, 2):
        reply = admin.request("/api/cancel", BEARER, {"all": True, "expect": wrong})
        assert (reply.status, reply.json()["matched"], reply.json()["changed"]) == (409, 3, 0)
        assert reply.json()["error"] == reply.json()["message"]
    for bad in (-1, "3", 3.5, None):
        assert admin.request("/api/cancel", BEARER, {"all": True, "expect": bad}).status == 400
    assert db.count("status = 0") == 3
    assert admin.api("cancel", {"all": True, "expect": 3})["changed"] == 3


@pytest.mark.concurrent
def test_a_request_that_reaches_two_instances_acts_once(new_outbox, db):
    outbox = new_outbox(db)
    one, other = Admin(outbox, IDLE), Admin(outbox, IDLE)
    request = {"all": True, "request_id": "night-1"}
    db.insert_many(3, "a")

    first = one.api("cancel", request)
    db.insert("a")
    second = other.api("cancel", request)
    assert [(each["changed"], each["repeated"]) for each in (first, second)] == [(3, False), (3, True)]
    assert db.count("status = 0") == 1
    [line] = one.api("changes/grouped")["lines"]
    assert len(one.api(f"changes/{line['change']}")["changes"]) == line["count"] == 3
    assert [one.request(f"/api/changes/{each}", BEARER).status for each in ("999", "x")] == [404, 404]


def test_a_parameter_of_the_wrong_route_or_a_bad_cursor_is_refused(admin):
    for path in ["events?after=x", "changes/grouped?after=x", "events?consumer=a", "period?since=soon"]:
        assert admin.request(f"/api/{path}", BEARER).status == 400, path
    assert admin.request("/api/export/events?status=lost", BEARER).status == 400
    assert admin.request("/api/export/events", BEARER).text == ""
    assert admin.api("period?until=2026-12-01") == {"until": "2026-12-01T00:00:00Z"}


@pytest.mark.concurrent
def test_an_export_that_loses_its_database_is_seen_to_be_cut(new_outbox, db, postgres, new_proxy):
    proxy = new_proxy(postgres.port)
    admin = Admin(new_outbox(db), IDLE | {"database.url": db.url_with(port=proxy.port)})
    db.insert_many(8000, "a", prefix="k" * 4000)  # far more than the sockets hold

    with closing(http.client.HTTPConnection("127.0.0.1", admin.port, 60)) as connection:
        connection.request("GET", "/api/export/events", headers=BEARER)
        response = connection.getresponse()
        assert json.loads(response.readline())["event_type"] == "a"
        proxy.refuse()
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_count_and_an_export_are_of_one_outbox(company):
    places = company.tenants(2)
    company.outbox.run("migrate")
    for place in places:
        place.write("a", 2)
    admin = Admin(company.outbox, IDLE)
    name = places[0].name

    assert admin.request("/api/cancel", BEARER, {"outbox": "*", "all": True, "expect": 2}).status == 400
    assert admin.request("/api/export/events", BEARER).status == 400
    assert admin.request("/api/cancel", BEARER, {"outbox": name, "all": True, "expect": 1}).status == 409
    assert [place.count("status = 0") for place in places] == [2, 2]
    lines = admin.request(f"/api/export/events?outbox={name}", BEARER).text.splitlines()
    assert [json.loads(line)["outbox"] for line in lines] == [name, name]
