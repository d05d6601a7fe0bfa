-- The service that owns an outbox row: the second half of layout version 2. Safe to apply twice.

-- With IF NOT EXISTS, both statements would lock the table even when there is nothing to do.
DO $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = 'netscript_command_outbox'::regclass AND attname = 'service'
  ) THEN
    ALTER TABLE netscript_command_outbox ADD COLUMN service text NOT NULL DEFAULT '';
  END IF;
  IF NOT EXISTS (
    SELECT FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    WHERE indrelid = 'netscript_command_outbox'::regclass AND relname = 'command_outbox_destination'
  ) THEN
    -- The condition is spelled unlike that of command_outbox_pending, so that a claim cannot be
    -- planned on that index, where it would step over every other destination's rows.
    CREATE INDEX command_outbox_destination
      ON netscript_command_outbox (destination, service, available_at, id)
      WHERE coalesce(published_at, terminal_at) IS NULL;
  END IF;
END
$$;
