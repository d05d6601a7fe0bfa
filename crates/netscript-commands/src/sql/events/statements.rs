//! The SQL of events. It differs between the databases only in a few words.

/// In the statements of a subscription, `$1` is its service and `$2` its name. An empty service sees
/// the events of all, and all see the events of an empty one.
#[derive(Debug)]
#[allow(unreachable_pub, reason = "the sealed part of `Dialect` names it")]
pub struct EventStatements {
    /// The transactions that may have drawn a position and not yet committed, if there can be any.
    /// A null says that this server cannot see them.
    pub(in crate::sql) writers: Option<&'static str>,
    /// Takes the service, the topics, and the positions after and through which to read. A row
    /// without a topic says that events have been pruned since that start.
    pub(in crate::sql) read: &'static str,
    /// The same, and then takes a key.
    pub(in crate::sql) read_key: &'static str,
    /// Returns the position and the topics. Whoever adds or removes keyed rows holds this lock, or
    /// a row could be left waiting for one that has just gone.
    pub(in crate::sql) lock: &'static str,
    /// Takes the positions after and through which to copy, the time and the topics. Returns keys.
    pub(in crate::sql) copy: &'static str,
    /// Takes the ids and the token. Returns the id and the key of each row that it deleted.
    pub(in crate::sql) finish: &'static str,
    /// Takes the keys and the time. Makes the first row of each key due, if that was waiting.
    pub(in crate::sql) promote: &'static str,
    /// Takes the time, the token, the expiry and the limit. Returns the `leased_columns` and the key.
    pub(in crate::sql) lease: &'static str,
    /// For messages and for events. They take the ids of dead letters and the time. Each returns a
    /// row for each one, with the key that it lets go.
    pub(in crate::sql) redrive: [&'static str; 2],
    pub(in crate::sql) discard: [&'static str; 2],
    /// Takes a limit. Deletes so many rows, and returns one for each.
    pub(in crate::sql) forget: &'static str,
    /// Takes a service and its destinations, and the times from and before which rows were due.
    /// Returns when each deleted row was due.
    pub(in crate::sql) prune_messages: &'static str,
    /// Returns rows to add up: a service, a destination, the numbers of pending and of terminal
    /// rows, and since when the oldest has been due.
    pub(in crate::sql) backlogs: &'static str,
}

/// `$items` makes a table of a JSON array, and `$one_of` compares with the rows of a query.
macro_rules! event_statements {
    ($items:ident, $one_of:ident, $for_update:literal, $skip_locked:literal, $writers:expr) => {
        EventStatements {
            writers: $writers,
            read: event_statements!(@read $items, $one_of, ""),
            read_key: event_statements!(@read $items, $one_of, " AND order_key = $5"),
            lock: concat!(
                "SELECT position, topics_json FROM netscript_command_subscription
                 WHERE service = $1 AND destination = $2",
                $for_update
            ),
            copy: concat!(
                "INSERT INTO netscript_command_delivery (service, destination, available_at, position,
                   id, execution_id, command_name, command_version, correlation_id, topic, order_key,
                   payload_json, traceparent, tracestate, occurred_at)
                 SELECT $1, $2, CASE WHEN order_key IS NULL THEN $5 END, position,
                   id, execution_id, command_name, command_version, correlation_id, topic, order_key,
                   payload_json, traceparent, tracestate, occurred_at
                 FROM netscript_command_event
                 WHERE position > $3 AND position <= $4 AND ($1 = '' OR service IN ($1, '')) AND topic",
                $one_of!("SELECT value FROM ", $items!("$6")),
                " ON CONFLICT DO NOTHING RETURNING order_key"
            ),
            finish: concat!(
                "DELETE FROM netscript_command_delivery
                 WHERE service = $1 AND destination = $2 AND claim_token = $4 AND id",
                $one_of!("SELECT value FROM ", $items!("$3")),
                " RETURNING id, order_key"
            ),
            promote: concat!(
                "UPDATE netscript_command_delivery SET available_at = $4
                 WHERE service = $1 AND destination = $2 AND available_at IS NULL AND id",
                $one_of!(
                    "SELECT (SELECT id FROM netscript_command_delivery
                             WHERE service = $1 AND destination = $2 AND order_key = value
                             ORDER BY position LIMIT 1) FROM ",
                    $items!("$3")
                )
            ),
            lease: concat!(
                "UPDATE netscript_command_delivery
                 SET claim_token = $4, claim_until = $5, attempt_count = attempt_count + 1
                 WHERE service = $1 AND destination = $2 AND id",
                $one_of!(
                    "SELECT id FROM netscript_command_delivery
                     WHERE service = $1 AND destination = $2 AND available_at <= $3
                       AND terminal_at IS NULL AND (claim_until IS NULL OR claim_until <= $3)
                     ORDER BY available_at, position LIMIT $6",
                    $skip_locked
                ),
                " RETURNING id, execution_id, command_name, CAST(command_version AS bigint),
                   correlation_id, destination, topic, payload_json, id, traceparent, tracestate,
                   available_at, CAST(attempt_count AS bigint), claim_token, claim_until, order_key"
            ),
            redrive: [
                event_statements!(@redrive $items, $one_of, "netscript_command_outbox"),
                event_statements!(@redrive $items, $one_of, "netscript_command_delivery"),
            ],
            discard: [
                event_statements!(@dead $items, $one_of, "DELETE FROM netscript_command_outbox", "NULL"),
                event_statements!(@dead $items, $one_of, "DELETE FROM netscript_command_delivery", "order_key"),
            ],
            forget: concat!(
                "DELETE FROM netscript_command_delivery WHERE service = $1 AND destination = $2 AND id",
                $one_of!(
                    "SELECT id FROM netscript_command_delivery
                     WHERE service = $1 AND destination = $2 LIMIT $3"
                ),
                " RETURNING 1"
            ),
            prune_messages: concat!(
                "DELETE FROM netscript_command_outbox WHERE id",
                $one_of!(
                    "SELECT id FROM netscript_command_outbox
                     WHERE available_at >= $3 AND available_at < $4 AND published_at < $4
                       AND claim_token IS NULL AND (service = $1 AND $1 <> ''
                         OR (service = '' OR $1 = '') AND destination",
                    $one_of!("SELECT value FROM ", $items!("$2")),
                    ") ORDER BY available_at LIMIT 500",
                    $skip_locked
                ),
                " RETURNING available_at"
            ),
            // One statement, so that an event which is being copied counts exactly once.
            backlogs: concat!(
                "SELECT service, destination, count(*), CAST(0 AS bigint), min(available_at)
                 FROM netscript_command_outbox WHERE coalesce(published_at, terminal_at) IS NULL
                 GROUP BY destination, service
                 UNION ALL
                 SELECT service, destination, 0, count(*), NULL
                 FROM netscript_command_outbox WHERE terminal_at IS NOT NULL
                 GROUP BY service, destination
                 UNION ALL
                 SELECT service, destination, count(*) - count(terminal_at), count(terminal_at),
                   min(CASE WHEN terminal_at IS NULL THEN occurred_at END)
                 FROM netscript_command_delivery GROUP BY service, destination
                 UNION ALL
                 SELECT service, destination, (SELECT count(*) ",
                event_statements!(@uncopied $items, $one_of),
                "), 0, (SELECT occurred_at ",
                event_statements!(@uncopied $items, $one_of),
                " ORDER BY e.position LIMIT 1) FROM netscript_command_subscription AS s"
            ),
        }
    };
    (@redrive $items:ident, $one_of:ident, $table:literal) => {
        event_statements!(
            @dead $items,
            $one_of,
            concat!(
                "UPDATE ",
                $table,
                " SET terminal_at = NULL, attempt_count = 0, available_at = $4,
                   claim_token = NULL, claim_until = NULL"
            ),
            "NULL"
        )
    };
    // Spelled unlike the condition of the index of all dead letters, so that the ids are looked up.
    (@dead $items:ident, $one_of:ident, $action:expr, $returned:literal) => {
        concat!(
            $action,
            " WHERE service = $1 AND destination = $2
                AND CASE WHEN terminal_at IS NULL THEN 0 ELSE 1 END = 1 AND id",
            $one_of!("SELECT value FROM ", $items!("$3")),
            " RETURNING ",
            $returned
        )
    };
    (@uncopied $items:ident, $one_of:ident) => {
        concat!(
            "FROM netscript_command_event AS e
             WHERE e.position > s.position AND (s.service = '' OR e.service IN (s.service, '')) AND topic",
            $one_of!("SELECT value FROM ", $items!("s.topics_json"))
        )
    };
    (@read $items:ident, $one_of:ident, $keyed:literal) => {
        concat!(
            "SELECT position, topic, order_key, payload_json FROM netscript_command_event
             WHERE position > $3 AND position <= $4 AND ($1 = '' OR service IN ($1, '')) AND topic",
            $one_of!("SELECT value FROM ", $items!("$2")),
            $keyed,
            " UNION ALL
              SELECT position, NULL, NULL, NULL FROM netscript_command_pruned
              WHERE position > $3 AND ($1 = '' OR service IN ($1, ''))"
        )
    };
}
pub(in crate::sql) use event_statements;
