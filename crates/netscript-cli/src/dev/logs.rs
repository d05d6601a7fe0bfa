//! The output of all services as one readable log.

use std::io::{BufRead, BufReader, Read};
use std::thread::{self, JoinHandle};

use serde_json::{Map, Value};

use crate::text::{printable, say};

/// Prints each line of `output` after `label`, until it ends.
pub(super) fn forward(label: String, output: impl Read + Send + 'static) -> JoinHandle<()> {
    thread::spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let line = as_text(&line).unwrap_or_else(|| line.trim_end().to_owned());
            say(format_args!("{label} | {line}"));
        }
    })
}

/// A service logs JSON to a pipe; a person wants `12:00:00.000 INFO message key=value`.
fn as_text(line: &str) -> Option<String> {
    let mut fields: Map<String, Value> = serde_json::from_str(line).ok()?;
    let mut take = |key| fields.shift_remove(key)?.as_str().map(str::to_owned);
    let (time, level, message) = (take("time")?, take("level")?, take("message")?);
    let time = time.split_once('T')?.1;
    let fields: String = fields.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    Some(printable(&format!("{time} {level:5} {message}{fields}")))
}
