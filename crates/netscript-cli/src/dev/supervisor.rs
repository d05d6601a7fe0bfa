//! Starts, replaces and drains the services' processes.

use std::ffi::OsString;
use std::mem::take;
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::watch::{Stamp, stamp};
use super::{POLL_INTERVAL, Round, Service, logs};
use crate::name::ServiceName;
use crate::text::say;

/// How long the last lines are waited for. A process that a service left behind can hold its pipes.
const LOG_GRACE: Duration = Duration::from_secs(2);

/// How long a process may drain before its successor needs the port.
const RESTART_GRACE: Duration = Duration::from_secs(10);

/// The services stay in our process group, so that what kills the group leaves none behind.
pub(super) struct Supervisor {
    signalled: Arc<AtomicBool>,
    running: Vec<Process>,
    logs: Vec<JoinHandle<()>>,
}

struct Process {
    name: ServiceName,
    /// Until it has been seen to listen there.
    awaited_port: Option<u16>,
    recipe: Recipe,
    child: Child,
}

/// All that makes one start of a service differ from another.
#[derive(PartialEq)]
struct Recipe {
    program: Stamp,
    variables: Vec<(OsString, Option<OsString>)>,
}

impl Recipe {
    fn of(command: &Command) -> Self {
        let variables =
            command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
        Self { program: stamp(command.get_program().as_ref()), variables: variables.collect() }
    }
}

impl Supervisor {
    pub(super) fn new() -> Result<Self> {
        let signalled = Arc::default();
        for signal in [
            SIGINT,
            SIGTERM,
            #[cfg(unix)]
            signal_hook::consts::SIGHUP,
        ] {
            signal_hook::flag::register(signal, Arc::clone(&signalled))?;
        }
        Ok(Self { signalled, running: Vec::new(), logs: Vec::new() })
    }

    pub(super) fn is_signalled(&self) -> bool {
        self.signalled.load(Ordering::SeqCst)
    }

    pub(super) fn take_signal(&self) -> bool {
        self.signalled.swap(false, Ordering::SeqCst)
    }

    /// Runs the services of `round`. A process whose program and variables are the same goes on.
    pub(super) fn update(&mut self, round: &Round) -> Result<()> {
        let is_current = |process: &Process| {
            let service = round.services.iter().find(|service| service.name == process.name);
            service.is_some_and(|service| Recipe::of(&round.command(service)) == process.recipe)
        };
        let mut outdated;
        (self.running, outdated) = take(&mut self.running).into_iter().partition(is_current);
        outdated.iter().for_each(|process| say(format_args!("Stopping `{}`.", process.name)));
        let deadline = Instant::now() + RESTART_GRACE;
        stop(&mut outdated, || self.is_signalled() || Instant::now() > deadline)?;

        self.logs.retain(|log| !log.is_finished());
        for service in &round.services {
            if !self.is_signalled() && self.running.iter().all(|it| it.name != service.name) {
                self.start(service, round.command(service), round.name_width())?;
            }
        }
        Ok(())
    }

    fn start(&mut self, service: &Service, mut command: Command, width: usize) -> Result<()> {
        let recipe = Recipe::of(&command);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start `{}`", service.name))?;
        let label = || format!("{:width$}", service.name);
        self.logs.extend(child.stdout.take().map(|output| logs::forward(label(), output)));
        self.logs.extend(child.stderr.take().map(|output| logs::forward(label(), output)));
        let (name, awaited_port) = (service.name.clone(), Some(service.port));
        self.running.push(Process { name, awaited_port, recipe, child });
        Ok(())
    }

    pub(super) fn all_listen(&mut self) -> bool {
        for Process { awaited_port, .. } in &mut self.running {
            awaited_port.take_if(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).is_ok());
        }
        self.running.iter().all(|process| process.awaited_port.is_none())
    }

    pub(super) fn first_stopped(&mut self) -> Result<Option<(ServiceName, ExitStatus)>> {
        for Process { name, child, .. } in &mut self.running {
            if let Some(status) = child.try_wait()? {
                return Ok(Some((name.clone(), status)));
            }
        }
        Ok(None)
    }

    /// For a service that has stopped.
    pub(super) fn forget(&mut self, name: &ServiceName) {
        self.running.retain(|process| process.name != *name);
    }

    /// Drains what still runs. `served` is why.
    pub(super) fn finish(mut self, served: Result<()>) -> Result<()> {
        let drained = self.drain();
        let deadline = Instant::now() + LOG_GRACE;
        while !self.logs.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
        served.and(drained).inspect(|()| say("All services have stopped."))
    }

    fn drain(&mut self) -> Result<()> {
        let mut running = take(&mut self.running);
        if !running.is_empty() {
            say("Draining the services. Ctrl-C kills them.");
        }
        stop(&mut running, || self.take_signal())?;
        for Process { name, child, .. } in &mut running {
            let status = child.wait()?;
            if !status.success() {
                bail!("`{name}` did not stop cleanly ({status})");
            }
        }
        Ok(())
    }
}

/// Asks all to stop and waits for them, and kills them when it is `out_of_patience`.
fn stop(processes: &mut [Process], out_of_patience: impl Fn() -> bool) -> Result<()> {
    for Process { child, .. } in &mut *processes {
        // The id of a child that has been waited for may be another process's by now.
        if child.try_wait()?.is_none() {
            ask_to_stop(child);
        }
    }
    while processes.iter_mut().any(|process| matches!(process.child.try_wait(), Ok(None))) {
        thread::sleep(POLL_INTERVAL);
        if out_of_patience() {
            processes.iter_mut().try_for_each(|process| process.child.kill())?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn ask_to_stop(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process};
    // It fails only if the child has just gone.
    let _ = kill_process(Pid::from_child(child), Signal::TERM);
}

/// Only the console can ask, and its Ctrl-C reaches each service.
#[cfg(not(unix))]
fn ask_to_stop(_: &mut Child) {}
