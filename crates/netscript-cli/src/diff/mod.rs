//! `netscript diff`.

mod access;
mod document;
mod operation;
mod schema;

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::Value;

pub(crate) use document::Document;

use crate::text::{printable, say};

/// Why a change matters.
#[derive(Clone, Copy)]
enum Harm {
    BreaksCallers,
    WeakensAccess,
}

type Finding = (Harm, String);

pub(crate) fn run(old: &Path, new: &Path) -> Result<ExitCode> {
    let lines = compare(&Document::read(old)?, &Document::read(new)?)?;
    lines.iter().map(|line| printable(line)).for_each(say);
    say(match lines.len() {
        0 => "No change breaks callers or weakens access.".into(),
        1 => "\n1 change breaks callers or weakens access.".into(),
        count => format!("\n{count} changes break callers or weaken access."),
    });
    Ok(ExitCode::from(u8::from(!lines.is_empty())))
}

fn compare(old: &Document, new: &Document) -> Result<Vec<String>> {
    let gone = old.mounts.iter().filter(|mount| !new.mounts.contains(mount));
    let mut lines: Vec<_> = gone
        .map(|mount| format!("breaks callers: the REST routes are no longer under `{mount}`"))
        .collect();
    for (name, before) in &old.operations {
        let findings = match new.operations.get(name) {
            Some(after) => operation::compare((old, before), (new, after))
                .with_context(|| format!("cannot compare `{}`", printable(name)))?,
            None => {
                let heir = new.operations.iter().find(|(_, after)| after.route == before.route);
                let fate =
                    heir.map_or("removed".into(), |(name, _)| format!("renamed to `{name}`"));
                vec![(Harm::BreaksCallers, format!("the procedure was {fate}"))]
            }
        };
        lines.extend(findings.into_iter().map(|(harm, text)| match harm {
            Harm::BreaksCallers => format!("breaks callers: {name}: {text}"),
            Harm::WeakensAccess => format!("weakens access: {name}: {text}"),
        }));
    }
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    Ok(lines)
}

/// The items of a JSON array; none for anything else.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The entries of a JSON object; none for anything else.
fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
