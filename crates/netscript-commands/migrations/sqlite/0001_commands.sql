-- Receipts, audit and outbox of netscript commands: layout version 1. Safe to apply twice.
-- Times are text such as 2026-01-01T00:00:00.000Z, which sorts in time order.

CREATE TABLE IF NOT EXISTS netscript_command_receipt (
  id              text PRIMARY KEY,
  scope           text NOT NULL,
  command_name    text NOT NULL,
  command_version integer NOT NULL CHECK (command_version > 0),
  key_hash        text NOT NULL CHECK (length(key_hash) = 64 AND key_hash NOT GLOB '*[^0-9a-f]*'),
  request_hash    text NOT NULL CHECK (length(request_hash) = 64 AND request_hash NOT GLOB '*[^0-9a-f]*'),
  actor_kind      text NOT NULL CHECK (actor_kind IN ('principal', 'system')),
  actor_subject   text NOT NULL,
  correlation_id  text NOT NULL,
  created_at      text NOT NULL,
  response_json   text,
  completed_at    text,
  CONSTRAINT command_receipt_identity UNIQUE (scope, command_name, key_hash),
  CONSTRAINT command_receipt_complete CHECK ((response_json IS NULL) = (completed_at IS NULL))
) STRICT;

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
  occurred_at     text NOT NULL
) STRICT;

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
  available_at        text NOT NULL,
  attempt_count       integer NOT NULL DEFAULT 0 CHECK (attempt_count >= 0),
  claim_token         text,
  claim_until         text,
  published_at        text,
  terminal_at         text,
  last_failure        text,
  acceptance_identity text,
  accepted_at         text,
  CONSTRAINT command_outbox_lease CHECK ((claim_token IS NULL) = (claim_until IS NULL)),
  CONSTRAINT command_outbox_acceptance CHECK ((acceptance_identity IS NULL) = (accepted_at IS NULL))
) STRICT;

CREATE INDEX IF NOT EXISTS command_outbox_pending ON netscript_command_outbox (available_at, id)
  WHERE published_at IS NULL AND terminal_at IS NULL;

CREATE INDEX IF NOT EXISTS command_outbox_terminal ON netscript_command_outbox (terminal_at)
  WHERE terminal_at IS NOT NULL;
