//! Keeps the services together: when one stops or a signal comes, all drain.

use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{Service, logs, name_width};
use crate::text::say;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How long the last lines are waited for. A process that a service left behind can hold its pipes.
const LOG_GRACE: Duration = Duration::from_secs(2);

/// The services stay in our process group, so that what kills the group leaves none behind.
pub(super) struct Supervisor<'a> {
    signalled: Arc<AtomicBool>,
    running: Vec<(&'a Service, Child)>,
    logs: Vec<JoinHandle<()>>,
}

impl<'a> Supervisor<'a> {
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

    pub(super) fn run(
        mut self,
        services: &'a [Service],
        command: impl Fn(&Service) -> Command,
        on_ready: impl FnOnce(),
    ) -> Result<()> {
        let width = name_width(services);
        let watched = services
            .iter()
            .try_for_each(|service| self.start(service, command(service), width))
            .and_then(|()| self.watch(on_ready));
        let drained = self.drain();
        let deadline = Instant::now() + LOG_GRACE;
        while !self.logs.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
            thread::sleep(POLL_INTERVAL);
        }
        watched.and(drained).inspect(|()| say("All services have stopped."))
    }

    fn start(&mut self, service: &'a Service, mut command: Command, width: usize) -> Result<()> {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start `{}`", service.name))?;
        let label = || format!("{:width$}", service.name);
        self.logs.extend(child.stdout.take().map(|output| logs::forward(label(), output)));
        self.logs.extend(child.stderr.take().map(|output| logs::forward(label(), output)));
        self.running.push((service, child));
        Ok(())
    }

    fn take_signal(&self) -> bool {
        self.signalled.swap(false, Ordering::SeqCst)
    }

    /// Returns at a signal, and fails when a service stops without one.
    fn watch(&mut self, on_ready: impl FnOnce()) -> Result<()> {
        let mut on_ready = Some(on_ready);
        let mut awaited: Vec<_> = self.running.iter().map(|(service, _)| service.port).collect();
        loop {
            thread::sleep(POLL_INTERVAL);
            // Before the signal is looked at: Ctrl-C reaches the services, too.
            let stopped = self.first_stopped()?;
            if self.take_signal() {
                return Ok(());
            }
            if let Some((service, status)) = stopped {
                bail!("`{}` stopped by itself ({status}); see its log above", service.name);
            }
            awaited.retain(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).is_err());
            if let Some(on_ready) = on_ready.take_if(|_| awaited.is_empty()) {
                on_ready();
            }
        }
    }

    fn first_stopped(&mut self) -> Result<Option<(&'a Service, ExitStatus)>> {
        for (service, child) in &mut self.running {
            if let Some(status) = child.try_wait()? {
                return Ok(Some((service, status)));
            }
        }
        Ok(None)
    }

    fn drain(&mut self) -> Result<()> {
        say("Draining the services. Ctrl-C kills them.");
        for (_, child) in &mut self.running {
            // The id of a child that has been waited for may be another process's by now.
            if child.try_wait()?.is_none() {
                ask_to_stop(child);
            }
        }
        while self.running.iter_mut().any(|(_, child)| matches!(child.try_wait(), Ok(None))) {
            thread::sleep(POLL_INTERVAL);
            if self.take_signal() {
                self.running.iter_mut().try_for_each(|(_, child)| child.kill())?;
            }
        }
        for (service, child) in &mut self.running {
            let status = child.wait()?;
            if !status.success() {
                bail!("`{}` did not stop cleanly ({status})", service.name);
            }
        }
        Ok(())
    }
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
