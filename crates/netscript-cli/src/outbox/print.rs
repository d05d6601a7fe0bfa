//! The outbox as text. Any of its columns can hold a user's words.

use anyhow::Result;
use netscript_service::commands::relay::Recipient;
use netscript_service::commands::{Backlog, Entry, EntryState};

use crate::text::{output, printable};

pub(super) fn backlogs(backlogs: &[(Recipient, Backlog)]) -> Result<()> {
    let rows = backlogs.iter().map(|(recipient, backlog)| {
        [
            recipient.service().to_owned(),
            recipient.destination().to_owned(),
            backlog.pending().to_string(),
            backlog.terminal().to_string(),
            backlog.oldest_due_age().map(|age| format!("{} s", age.as_secs())).unwrap_or_default(),
        ]
    });
    table(["SERVICE", "DESTINATION", "PENDING", "DEAD", "OLDEST"], rows)
}

const COLUMNS: [&str; 8] =
    ["ID", "SERVICE", "DESTINATION", "TOPIC", "KEY", "STATE", "ATTEMPTS", "FAILURE"];

pub(super) fn entries(entries: &[Entry]) -> Result<()> {
    table(COLUMNS, entries.iter().map(cells))
}

pub(super) fn whole(entry: &Entry) -> Result<()> {
    let payload = entry.payload.clone().unwrap_or_default();
    let more = [("REQUEST", entry.correlation_id.clone()), ("PAYLOAD", payload)];
    for (name, value) in COLUMNS.into_iter().zip(cells(entry)).chain(more) {
        output(&format!("{name:12} {}", shown(&value)))?;
    }
    output("")
}

fn cells(entry: &Entry) -> [String; 8] {
    let state = match entry.state {
        EntryState::Due(at) => format!("due {at}"),
        EntryState::Dead(at) => format!("dead {at}"),
        _ => "waits for its key".to_owned(),
    };
    [
        entry.id.clone(),
        entry.recipient.service().to_owned(),
        entry.recipient.destination().to_owned(),
        entry.topic.clone(),
        entry.key.clone().unwrap_or_default(),
        state,
        entry.attempts.to_string(),
        entry.last_failure.clone().unwrap_or_default(),
    ]
}

fn shown(text: &str) -> String {
    if text.is_empty() { "-".to_owned() } else { printable(text) }
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Result<()> {
    let rows = rows.map(|row| row.map(|cell| shown(&cell)));
    let rows: Vec<_> = [heads.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0).min(256));
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        output(cells.collect::<String>().trim_end())
    })
}
