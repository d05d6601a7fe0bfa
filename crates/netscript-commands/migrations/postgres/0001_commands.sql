-- Receipts, audit and outbox of netscript commands: layout version 1. Safe to apply twice.
-- JSON is text, since jsonb would rewrite it.

CREATE TABLE IF NOT EXISTS netscript_command_receipt (
  id              text PRIMARY KEY,
  scope           varchar(256) NOT NULL,
  command_name    varchar(128) NOT NULL,
  command_version integer NOT NULL CHECK (command_version > 0),
  -- A counted pattern such as {64} costs several times as much to match.
  key_hash        varchar(64) NOT NULL CHECK (octet_length(key_hash) = 64 AND key_hash ~ '^[0-9a-f]*$'),
  request_hash    varchar(64) NOT NULL CHECK (octet_length(request_hash) = 64 AND request_hash ~ '^[0-9a-f]*$'),
  actor_kind      varchar(16) NOT NULL CHECK (actor_kind = ANY ('{principal,system}'::text[])),
  actor_subject   varchar(256) NOT NULL,
  correlation_id  varchar(256) NOT NULL,
  created_at      timestamptz(3) NOT NULL,
  response_json   text,
  completed_at    timestamptz(3),
  CONSTRAINT command_receipt_identity UNIQUE (scope, command_name, key_hash),
  CONSTRAINT command_receipt_complete CHECK ((response_json IS NULL) = (completed_at IS NULL))
);

CREATE TABLE IF NOT EXISTS netscript_command_audit (
  id              text PRIMARY KEY,
  execution_id    text NOT NULL,
  command_name    text NOT NULL,
  command_version integer NOT NULL,
  action          text NOT NULL,
  subject_type    text NOT NULL,
  subject_id      text NOT NULL,
  actor_kind      text NOT NULL,
  actor_subject   text NOT NULL,
  actor_scheme    text,
  correlation_id  text NOT NULL,
  data_json       text,
  occurred_at     timestamptz(3) NOT NULL
);

CREATE TABLE IF NOT EXISTS netscript_command_outbox (
  id                  text PRIMARY KEY,
  execution_id        text NOT NULL,
  command_name        text NOT NULL,
  command_version     integer NOT NULL,
  destination         text NOT NULL,
  topic               text NOT NULL,
  payload_json        text NOT NULL,
  dedupe_key          text NOT NULL,
  correlation_id      text NOT NULL,
  traceparent         text,
  tracestate          text,
  available_at        timestamptz(3) NOT NULL,
  attempt_count       integer NOT NULL DEFAULT 0 CHECK (attempt_count >= 0),
  claim_token         text,
  claim_until         timestamptz(3),
  published_at        timestamptz(3),
  terminal_at         timestamptz(3),
  last_failure        text,
  acceptance_identity varchar(256),
  accepted_at         timestamptz(3),
  CONSTRAINT command_outbox_lease CHECK ((claim_token IS NULL) = (claim_until IS NULL)),
  CONSTRAINT command_outbox_acceptance CHECK ((acceptance_identity IS NULL) = (accepted_at IS NULL))
-- Claims step over the index entries of settled rows until a vacuum, which by default would wait
-- for a fifth of the table to change.
) WITH (autovacuum_vacuum_scale_factor = 0.02);

-- CREATE INDEX IF NOT EXISTS would block other replicas' writes even when there is nothing to do.
-- The table is asked for its indexes, since a name alone could be found in another schema.
DO $$
DECLARE
  present name[] := ARRAY(
    SELECT relname FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    WHERE indrelid = 'netscript_command_outbox'::regclass);
BEGIN
  IF 'command_outbox_due' <> ALL (present) THEN
    CREATE INDEX command_outbox_due ON netscript_command_outbox (available_at);
  END IF;
  IF 'command_outbox_pending' <> ALL (present) THEN
    CREATE INDEX command_outbox_pending ON netscript_command_outbox (available_at, id)
      WHERE published_at IS NULL AND terminal_at IS NULL;
  END IF;
  IF 'command_outbox_terminal' <> ALL (present) THEN
    CREATE INDEX command_outbox_terminal ON netscript_command_outbox (terminal_at)
      WHERE terminal_at IS NOT NULL;
  END IF;
END
$$;
