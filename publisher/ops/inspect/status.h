/* What is waiting, and why. On the thread that owns `db`.
 *
 * As everywhere in ops/: `db` is a DB_PLANS_INDEXED connection, whose timeout bounds a search; the caller
 * owns the JSON that is returned, and NULL is a failure, of kind ERROR_USAGE if the request was at fault.
 * Times are RFC 3339 in UTC, and a member without a value is null. Strings are users' text, not escaped.
 * docs/commands.md describes the members. */
#pragma once

#include "base/settings.h"

#include <jansson.h>

struct db;

/* Its cost does not grow with the table: large counts come from samples, and `estimated` says so.
 *   {table, time, backlog, held, delayed, failed, estimated, oldest_age_seconds, rate,
 *    held_streams, retrying_streams, partitions, unowned_partitions, paused,
 *    causes: [{kind, severity, what, since, why, remedy, command, destination, events}],   the worst first
 *    destinations: [{destination, backlog, held, failed, oldest_age_seconds, rate, last_error, waits_for,
 *                    waiting_since, failure, failed_since, paused, pause, valid_name}],    the worst 200
 *    destination_count,
 *    pauses: [{destination, since, by, reason}],              a null destination is all of them
 *    holds: [{id, destination, key, since, cause, events}],   the oldest 20; `id` is the failed event
 *    waiting: [{destination, since, cause, events}],          the oldest 20
 *    instances: [{name, version, workers, delivery, started_at, published, rate, trouble, partitions: [n]}],
 *    findings: [{subject, result, message, hint}],            as in ops/check/findings.h
 *    open_transactions: [{pid, user, application, age_seconds}]}   those that have been open for 5 s
 *
 * `backlog` counts the pending events that are due, `held` among them; `delayed` ones are not yet due. */
json_t *ops_status(struct db *db, const struct settings *settings, struct error *err);

/* The same with all destinations, and without `causes` and `findings`, which cost more than all the rest. */
json_t *ops_figures(struct db *db, const struct settings *settings, struct error *err);

/* Failed events by cause, the commonest first, from a bounded sample. A cause is a filter's `error`.
 *   {causes: [{error, destination, events, example_id, oldest, newest}], sampled} */
json_t *ops_failures(struct db *db, struct error *err);
