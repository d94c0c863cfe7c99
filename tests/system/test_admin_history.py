"""The record behind the page's charts."""

import pytest

from support import unique, wait_until
from support.admin import BEARER, IDLE, Admin

OFTEN = {"alarm.max_age": "5s"}  # an instance then looks at the table at every tick
HISTORY = "outbox_messages_history"


def points(admin, query=""):
    return admin.api(f"history?{query}")["points"]


def total(admin, query=""):
    return round(sum(point["published"] or 0 for point in points(admin, query)))


def record(db, minutes_ago, figures, watched_minutes=0):
    db.sql(
        f"""INSERT INTO {HISTORY}
            SELECT extract(epoch FROM m)::bigint / 60 %% 1440, m, m - %s * interval '1 min', m + '1 min', %s
            FROM outbox_messages_schema s, date_trunc('minute', s.migrated_at - %s * interval '1 min') m""",
        (watched_minutes, figures, minutes_ago),
    )


@pytest.mark.kinds
@pytest.mark.embedded
def test_what_several_instances_published_is_there_for_another_after_they_stopped(outbox, db, kafka):
    topic = kafka.topic()
    instances = [outbox.start(OFTEN) for _ in range(2)]
    reader = Admin(outbox, IDLE)
    wait_until(
        lambda: [len(each["partitions"]) for each in reader.api("status")["instances"]] == [8, 8], "shares"
    )
    wait_until(lambda: points(reader)[-1]["backlog"] == 0, "the first look")

    db.insert_many(300, topic, keys=50)
    wait_until(lambda: total(reader) == 300, "every event to be counted")
    outbox.run("pause")
    db.insert_many(40, topic, keys=5)
    wait_until(lambda: (points(reader)[-1]["backlog"] or 0) >= 40, "the backlog")
    for instance in instances:
        instance.stop()

    assert total(reader) == total(reader, "hours=1") == total(reader, f"destination={topic}") == 300
    assert 287 <= len(points(reader)) <= 289
    assert points(reader)[0]["rate"] is None


@pytest.mark.embedded
def test_an_idle_instance_writes_once_and_a_minute_replaces_the_day_before(outbox, db):
    for minutes_ago in (1440, 1439, 1438):
        record(db, minutes_ago, '{"": [5, 5, 5, 5]}')
    admin = Admin(outbox, OFTEN)
    wait_until(
        lambda: db.value(f"SELECT count(*) FROM {HISTORY} WHERE figures = '{{\"\": [0, 0, 0, 0]}}'"), "a look"
    )
    written = db.sql(f"SELECT slot, xmin::text FROM {HISTORY} ORDER BY 1")

    looks = "SELECT idx_scan + seq_scan FROM pg_stat_user_tables WHERE relname = 'outbox_messages_alarms'"
    before = db.value(looks)
    wait_until(lambda: db.value(looks) >= before + 8, "further looks")
    assert db.sql(f"SELECT slot, xmin::text FROM {HISTORY} ORDER BY 1") == written
    assert total(admin, "hours=1") == 0


def test_a_quiet_time_is_zero_and_an_unwatched_one_is_unknown(new_outbox, db):
    admin = Admin(new_outbox(db), IDLE)
    crowd = ", ".join(f'"other-{number}": [1, 0, 0, 0]' for number in range(20))
    record(db, 30, '{"": [120, 7, 1, 90], "orders": [60, 7, 1, 90]}')
    record(db, 20, f'{{"": [60, 0, 0, 0], {crowd}}}', watched_minutes=2)

    def rates(query):
        series = [point["rate"] for point in points(admin, query)]
        first = next(index for index, rate in enumerate(series) if rate is not None)
        return series[first : first + 13]

    unwatched = [None] * 7
    assert rates("hours=1") == [2, *unwatched, 0, 0, 1, None, None]
    assert [rate for rate in rates("hours=1&destination=orders") if rate is not None] == [1, 0, 0]
    worst = max(points(admin), key=lambda point: point["backlog"] or 0)
    assert (worst["backlog"], worst["failed"], worst["oldest_age_seconds"]) == (7, 1, 90)
    assert admin.request("/api/history?hours=25", BEARER).status == 400


@pytest.mark.embedded
def test_a_role_without_the_grant_is_told_of_it_and_an_upgrade_gives_it(outbox, db, kafka):
    role = unique("relay").replace("-", "_")
    db.sql(f"CREATE ROLE {role} LOGIN")
    db.sql(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
    db.sql(f"GRANT SELECT, USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA public TO {role}")
    db.sql(f"REVOKE ALL ON {HISTORY} FROM {role}")
    as_role = {"database.url": db.url_with(user=role)}
    admin = Admin(outbox, OFTEN | as_role)

    db.insert_many(5, kafka.topic())
    db.wait_processed(5)
    outbox.run("check", settings=as_role)
    grant = f"GRANT SELECT, INSERT, UPDATE ON public.{HISTORY} TO {role};"
    assert grant in admin.request("/api/history", BEARER).json()["hint"]
    admin.instance.wait_log(grant)

    db.sql(f"DROP TABLE {HISTORY}; UPDATE outbox_messages_schema SET version = 9")
    outbox.run("migrate")
    assert points(admin)
