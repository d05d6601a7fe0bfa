//! Asks a service's program for its contract.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use anyhow::Result;

use crate::text::BYTE_ORDER_MARK;

const TIMEOUT: Duration = Duration::from_secs(10);

/// What the program prints for `option`. One that has lost it serves instead, so the wait has an end.
pub(super) fn printed_by(program: &mut Command, option: &str) -> Result<String> {
    let mut child = program.arg(option).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (sender, receiver) = mpsc::channel();
    let stdout = child.stdout.take();
    thread::spawn(move || stdout.map(|stdout| sender.send(io::read_to_string(stdout))));
    let printed = receiver.recv_timeout(TIMEOUT);
    child.kill()?;
    child.wait()?;
    Ok(printed??.trim_start_matches(BYTE_ORDER_MARK).to_owned())
}
