//! `netscript diff`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use netscript_core::codegen::diff::Document;
use serde_json::Value;

use crate::text::{BYTE_ORDER_MARK, printable, say};

pub(crate) fn run(old: &Path, new: &Path) -> Result<ExitCode> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let json = |path| read(path).with_context(|| unreadable(path));
    let document =
        |json, path| Document::read(json).map_err(|e| anyhow!(e).context(unreadable(path)));
    let (mut before, mut after) = (json(old)?, json(new)?);
    let lines = document(&mut before, old)?.changes_to(&document(&mut after, new)?);
    let lines = lines.map_err(|problem| anyhow!(printable(&problem)))?;
    lines.iter().map(|line| printable(line)).for_each(say);
    say(match lines.len() {
        0 => "No change breaks callers or weakens access.".into(),
        1 => "\n1 change breaks callers or weakens access.".into(),
        count => format!("\n{count} changes break callers or weaken access."),
    });
    Ok(ExitCode::from(u8::from(!lines.is_empty())))
}

/// JSON in UTF-8, or in the UTF-16 that `>` writes in Windows PowerShell.
fn read(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path)?;
    let text = match bytes.strip_prefix(b"\xff\xfe") {
        Some(bytes) => {
            let units = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
            char::decode_utf16(units).collect::<Result<_, _>>().ok()
        }
        None => String::from_utf8(bytes).ok(),
    };
    let text = text.context("it is not text")?;
    serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK)).context("it is not JSON")
}
