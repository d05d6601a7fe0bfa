//! `netscript dev`.

mod build;
mod environment;
mod logs;
mod supervisor;
mod token;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use environment::Environment;
use supervisor::Supervisor;
pub(crate) use token::TokenOptions;

use crate::name::ServiceName;
use crate::text::{say, warn};
use crate::workspace::{Auth, CONFIG_FILE, Workspace};

/// A service that is built and has a port.
struct Service {
    name: ServiceName,
    program: PathBuf,
    port: u16,
}

impl Service {
    /// Not `localhost`, which can mean `::1`, where a service does not listen.
    fn url(&self) -> String {
        format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.port)
    }
}

pub(crate) fn run(workspace: &Workspace, token: TokenOptions) -> Result<()> {
    let config = &workspace.config;
    ensure!(
        !config.services.is_empty(),
        "{CONFIG_FILE} lists no service; add one with `netscript service add NAME`"
    );
    let environment = Environment::prepare(workspace)?;
    let programs = build::programs(workspace)?;
    let services = config.services.keys().zip(programs).zip(ports(workspace)?);
    let services: Vec<_> = services
        .map(|((name, program), port)| Service { name: name.clone(), program, port })
        .collect();
    let command = |service: &Service| environment.command(service, &services);

    let about_access = match &config.auth {
        Some(Auth { remote: Some(remote) }) => {
            format!("Callers need the token of a session that `{remote}` knows.")
        }
        Some(_) => token.issue(&environment, services.iter().map(command))?,
        None => {
            let token = token.issue(&environment, services.iter().map(command))?;
            format!("{token}\nGenerated services ignore it until you run `netscript auth install`.")
        }
    };
    Supervisor::new()?.run(&services, command, || {
        let width = name_width(&services);
        let line =
            |service: &Service| format!("  {:width$}  {}/api/docs\n", service.name, service.url());
        let lines: String = services.iter().map(line).collect();
        say(format_args!("\n{lines}\n{about_access}\n\nAll services listen. Ctrl-C stops them."));
    })
}

fn name_width(services: &[Service]) -> usize {
    services.iter().map(|service| service.name.as_str().len()).max().unwrap_or_default()
}

/// The port of each service: its own if that is free, else any.
fn ports(workspace: &Workspace) -> Result<Vec<u16>> {
    let bind = |port| TcpListener::bind((Ipv4Addr::UNSPECIFIED, port));
    let services = &workspace.config.services;
    // All are held until the end, so that no two services get the same.
    let mut listeners = Vec::new();
    for (name, service) in services {
        listeners.push(bind(service.port).or_else(|error| {
            warn(format_args!("`{name}` gets another port than {}: {error}", service.port));
            bind(0)
        }));
    }
    let ports = listeners.into_iter().map(|listener| Ok(listener?.local_addr()?.port()));
    ports.collect::<std::io::Result<_>>().context("cannot find a free port")
}
