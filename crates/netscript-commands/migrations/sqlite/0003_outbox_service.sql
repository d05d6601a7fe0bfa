-- The service that owns an outbox row: the second half of layout version 2.
-- SQLite cannot add a column only if it is missing, so apply this once.

ALTER TABLE netscript_command_outbox ADD COLUMN service text NOT NULL DEFAULT '';

CREATE INDEX command_outbox_destination
  ON netscript_command_outbox (destination, service, available_at, id)
  WHERE coalesce(published_at, terminal_at) IS NULL;

CREATE INDEX command_outbox_due ON netscript_command_outbox (available_at);
