-- Events and their subscriptions: the first half of layout version 2. Safe to apply twice.

-- CREATE INDEX IF NOT EXISTS would block other replicas' writes even when there is nothing to do.
DO $$
BEGIN
IF to_regclass(format('%I.netscript_command_event', current_schema())) IS NOT NULL THEN
  RETURN;
END IF;

-- Readers count on positions being drawn one at a time: do not give the sequence a cache.
CREATE TABLE netscript_command_event (
  position        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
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
  occurred_at     timestamptz(3) NOT NULL
);

CREATE INDEX command_event_key ON netscript_command_event (order_key, position)
  WHERE order_key IS NOT NULL;

-- The last event of each service that has been pruned.
CREATE TABLE netscript_command_pruned (
  service  text PRIMARY KEY,
  position bigint NOT NULL
);

-- Who takes what. Only a subscription to this database's events has a position.
CREATE TABLE netscript_command_subscription (
  service     text NOT NULL,
  destination text NOT NULL,
  topics_json text NOT NULL,
  position    bigint,
  PRIMARY KEY (service, destination)
);

-- The events that a subscription has yet to deliver. One that waits for an earlier event of its
-- key has no `available_at`.
CREATE TABLE netscript_command_delivery (
  service         text NOT NULL,
  destination     text NOT NULL,
  position        bigint NOT NULL,
  available_at    timestamptz(3),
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
  occurred_at     timestamptz(3) NOT NULL,
  attempt_count   integer NOT NULL DEFAULT 0,
  claim_token     text,
  claim_until     timestamptz(3),
  terminal_at     timestamptz(3),
  last_failure    text,
  PRIMARY KEY (id, service, destination)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX command_delivery_due
  ON netscript_command_delivery (service, destination, available_at, position)
  WHERE available_at IS NOT NULL AND terminal_at IS NULL;

CREATE INDEX command_delivery_key
  ON netscript_command_delivery (service, destination, order_key, position)
  WHERE order_key IS NOT NULL;

CREATE INDEX command_delivery_terminal ON netscript_command_delivery (terminal_at)
  WHERE terminal_at IS NOT NULL;

END
$$;
