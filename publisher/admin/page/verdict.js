// What the status means, in words: the worst finding first.

import { duration, number, plural } from "./format.js";

export const isLate = (status, session) => status.oldest_age_seconds > session.max_age_seconds;

function failure({ failed, held, held_streams: streams }) {
  const behind = streams > 0 ? `${plural(streams, "stream")} held, with ${plural(held, "event")} waiting behind. ` : "";
  return [`${plural(failed, "event")} failed`, `${behind}Mend the cause and retry, or cancel.`];
}

export function findings(status, session) {
  const { instances, pauses, waiting, unowned_partitions: unowned } = status;
  const found = [];
  const add = (tone, title, detail) => found.push({ tone, title, detail });
  const troubled = instances.filter((instance) => instance.trouble);

  if (instances.length === 0) add("bad", "No instance is publishing", "Events wait in the table until `outbox run` is back.");
  for (const { result, message, hint } of status.findings) if (result === "problem") add("bad", message, hint);
  if (troubled.length > 0) add("bad", `${plural(troubled.length, "instance")} in trouble`, troubled[0].trouble);
  if (status.failed > 0) add("bad", ...failure(status));
  if (isLate(status, session))
    add("bad", `The oldest event has waited ${duration(status.oldest_age_seconds)}`, `The limit is ${duration(session.max_age_seconds)}.`);
  if (pauses.length > 0)
    add("warn", status.paused ? "Publishing is paused" : `${plural(pauses.length, "destination")} paused`, "Events wait until someone resumes.");
  if (waiting.length > 0) add("warn", `${plural(waiting.length, "destination")} waiting`, "The events go by themselves once the cause is mended.");
  if (instances.length > 0 && unowned > 0)
    add("warn", `${plural(unowned, "partition")} without an owner`, "This passes within seconds while instances start or stop.");
  for (const { result, message, hint } of status.findings) if (result === "warning") add("warn", message, hint);
  if (status.retrying_streams > 0) add("warn", `${plural(status.retrying_streams, "stream")} retrying`, "An attempt failed, and another is to come.");
  if (found.length === 0)
    add("good", "All is well", status.backlog > 0 ? `Nothing is stuck; ${number(status.backlog)} on the way.` : "Every due event has been delivered.");
  return found;
}
