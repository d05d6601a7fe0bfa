-- Events and their subscriptions: the first half of layout version 2. Safe to apply twice.

CREATE TABLE IF NOT EXISTS netscript_command_event (
  position        integer PRIMARY KEY AUTOINCREMENT,
  service         text NOT NULL,
  id              text NOT NULL,
  execution_id    text NOT NULL,
  command_name    text NOT NULL,
  command_version integer NOT NULL,
  correlation_id  text NOT NULL,
  topic           text NOT NULL,
  order_key       text,
  payload_json    text NOT NULL,
  traceparent     text,
  tracestate      text,
  occurred_at     text NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS command_event_key ON netscript_command_event (order_key, position)
  WHERE order_key IS NOT NULL;

-- The last event of each service that has been pruned.
CREATE TABLE IF NOT EXISTS netscript_command_pruned (
  service  text PRIMARY KEY,
  position integer NOT NULL
) STRICT;

-- Who takes what. Only a subscription to this database's events has a position.
CREATE TABLE IF NOT EXISTS netscript_command_subscription (
  service     text NOT NULL,
  destination text NOT NULL,
  topics_json text NOT NULL,
  position    integer,
  PRIMARY KEY (service, destination)
) STRICT;

-- The events that a subscription has yet to deliver. One that waits for an earlier event of its
-- key has no `available_at`.
CREATE TABLE IF NOT EXISTS netscript_command_delivery (
  service         text NOT NULL,
  destination     text NOT NULL,
  position        integer NOT NULL,
  available_at    text,
  id              text NOT NULL,
  execution_id    text NOT NULL,
  command_name    text NOT NULL,
  command_version integer NOT NULL,
  correlation_id  text NOT NULL,
  topic           text NOT NULL,
  order_key       text,
  payload_json    text NOT NULL,
  traceparent     text,
  tracestate      text,
  occurred_at     text NOT NULL,
  attempt_count   integer NOT NULL DEFAULT 0,
  claim_token     text,
  claim_until     text,
  terminal_at     text,
  last_failure    text,
  PRIMARY KEY (id, service, destination)
) STRICT;

CREATE INDEX IF NOT EXISTS command_delivery_due
  ON netscript_command_delivery (service, destination, available_at, position)
  WHERE available_at IS NOT NULL AND terminal_at IS NULL;

CREATE INDEX IF NOT EXISTS command_delivery_key
  ON netscript_command_delivery (service, destination, order_key, position)
  WHERE order_key IS NOT NULL;

CREATE INDEX IF NOT EXISTS command_delivery_terminal ON netscript_command_delivery (terminal_at)
  WHERE terminal_at IS NOT NULL;
