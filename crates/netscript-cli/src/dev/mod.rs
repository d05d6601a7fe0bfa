//! `netscript dev`.

mod build;
mod contracts;
mod environment;
mod logs;
mod query;
mod round;
mod supervisor;
mod token;
mod watch;

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use build::DoesNotBuild;
use environment::Environment;
use round::{Round, Service};
use supervisor::Supervisor;
use token::TokenOptions;
pub(crate) use token::UserOptions;
use watch::Sources;

use crate::text::{say, warn};
use crate::workspace::Workspace;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

const REBUILDING: &str = "A file has changed. Rebuilding.";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Build once, and stop when a service does.
    #[arg(long)]
    no_watch: bool,
    #[command(flatten)]
    token: TokenOptions,
}

pub(crate) fn run(root: &Path, options: &Options) -> Result<()> {
    let mut supervisor = Supervisor::new()?;
    let served = serve(root, options, &mut supervisor);
    // Ctrl-C reaches Cargo too, whose failure is then no news.
    let served = if supervisor.take_signal() { Ok(()) } else { served };
    supervisor.finish(served)
}

/// Returns at a signal.
fn serve(root: &Path, options: &Options, supervisor: &mut Supervisor) -> Result<()> {
    let build = |earlier: &[Service], supervisor: &Supervisor| {
        Round::build(&Workspace::at(root)?, &options.token, earlier, &|| supervisor.is_signalled())
    };
    // Before the build, so that a change during it is not missed.
    let mut sources = (!options.no_watch).then(|| Sources::under(root));
    let (mut is_starting, mut has_started, mut announced) = (true, false, None);
    let mut round = loop {
        let error = match build(&[], supervisor) {
            Ok(round) => break round,
            Err(error) => error,
        };
        let can_wait = (has_started || error.is::<DoesNotBuild>()) && !supervisor.is_signalled();
        let Some(sources) = sources.as_mut().filter(|_| can_wait) else { return Err(error) };
        warn(format_args!("error: {error:#}\nThe services start after the next change."));
        while !sources.have_changed() {
            thread::sleep(POLL_INTERVAL);
            if supervisor.is_signalled() {
                return Ok(());
            }
        }
        has_started = true;
        say(REBUILDING);
    };
    sources.iter_mut().for_each(|sources| sources.follow(&round.services));
    supervisor.update(&round)?;
    loop {
        thread::sleep(POLL_INTERVAL);
        // Before the signal is looked at: Ctrl-C reaches the services, too.
        let stopped = supervisor.first_stopped()?;
        if supervisor.is_signalled() {
            return Ok(());
        }
        if let Some((name, status)) = stopped {
            let problem = format!("`{name}` stopped by itself ({status}); see its log above");
            if options.no_watch || !has_started {
                bail!(problem);
            }
            warn(format_args!("{problem}. It starts again after the next change."));
            supervisor.forget(&name);
            is_starting = false;
        }
        if is_starting && supervisor.all_listen() {
            (is_starting, has_started) = (false, true);
            round.announce(&mut announced);
        }
        let Some(sources) = &mut sources else { continue };
        if sources.have_changed() {
            has_started = true;
            say(REBUILDING);
            match build(&round.services, supervisor) {
                Ok(next) => round = next,
                Err(_) if supervisor.is_signalled() => return Ok(()),
                Err(error) => {
                    warn(format_args!("error: {error:#}\nThe services go on as they were."));
                    continue;
                }
            }
            sources.follow(&round.services);
            supervisor.update(&round)?;
            is_starting = true;
        }
    }
}
