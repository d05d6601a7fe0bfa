//! One build of the workspace, and how to run it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::token::{Credential, TokenOptions};
use super::{Environment, build, contracts};
use crate::name::ServiceName;
use crate::text::{say, warn};
use crate::workspace::{self, Auth, CONFIG_FILE, Workspace};

/// A service that is built and has a port.
pub(super) struct Service {
    pub(super) name: ServiceName,
    pub(super) program: PathBuf,
    pub(super) port: u16,
    pub(super) config: workspace::Service,
}

impl Service {
    /// Not `localhost`, which can mean `::1`, where a service does not listen.
    pub(super) fn url(&self) -> String {
        format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.port)
    }
}

pub(super) struct Round {
    pub(super) services: Vec<Service>,
    environment: Environment,
    credential: Credential,
}

impl Round {
    /// Also writes the token and the web apps' contracts. The `earlier` services keep their ports.
    pub(super) fn build(
        workspace: &Workspace,
        token: &TokenOptions,
        earlier: &[Service],
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let config = &workspace.config;
        ensure!(
            !config.services.is_empty(),
            "{CONFIG_FILE} lists no service; add one with `netscript service add NAME`"
        );
        let environment = Environment::prepare(workspace)?;
        contracts::check(workspace)?;
        let programs = build::programs(workspace, is_cancelled)?;
        let services = config.services.iter().zip(programs).zip(ports(workspace, earlier)?);
        let services = services.map(|(((name, config), program), port)| Service {
            name: name.clone(),
            program,
            port,
            config: config.clone(),
        });
        let services: Vec<_> = services.collect();
        let command = |service: &Service| environment.command(service, &services);
        contracts::write(workspace, &services, command);

        let credential = match &config.auth {
            Some(Auth { remote: Some(remote) }) => Credential {
                summary: format!("Callers need the token of a session that `{remote}` knows."),
                details: String::new(),
            },
            auth => {
                let mut token = token.issue(&environment, services.iter().map(command))?;
                if auth.is_none() {
                    token.summary +=
                        "\nGenerated services ignore it until you run `netscript auth install`.";
                }
                token
            }
        };
        Ok(Self { services, environment, credential })
    }

    pub(super) fn command(&self, service: &Service) -> Command {
        self.environment.command(service, &self.services)
    }

    pub(super) fn name_width(&self) -> usize {
        self.services.iter().map(|service| service.name.as_str().len()).max().unwrap_or_default()
    }

    /// Says that all listen, and how to call them unless that is what was `announced` last.
    pub(super) fn announce(&self, announced: &mut Option<String>) {
        let width = self.name_width();
        let line = |it: &Service| format!("  {:width$}  {}/api/docs\n", it.name, it.url());
        let addresses: String = self.services.iter().map(line).collect();
        let news = format!("\n{addresses}\n{}", self.credential.summary);
        if announced.as_ref() == Some(&news) {
            return say("All services are up to date.");
        }
        let details = &self.credential.details;
        say(format_args!("{news}{details}\n\nAll services listen. Ctrl-C stops them."));
        *announced = Some(news);
    }
}

/// The port of each service: the one it has, else its own if that is free, else any.
fn ports(workspace: &Workspace, earlier: &[Service]) -> Result<Vec<u16>> {
    let bind = |port| TcpListener::bind((Ipv4Addr::UNSPECIFIED, port));
    // All are held until the end, so that no two services get the same.
    let mut listeners = Vec::new();
    let services = &workspace.config.services;
    let stays = |it: &Service| services.get(&it.name).is_some_and(|now| now.port == it.config.port);
    // Those of a service that was renamed or moved are free by the time that they are needed.
    let mut vacated: Vec<_> = earlier.iter().filter(|it| !stays(it)).map(|it| it.port).collect();
    let ports = services.iter().map(|(name, service)| {
        if let Some(running) = earlier.iter().find(|it| it.name == *name && stays(it)) {
            return Ok(running.port);
        }
        if let Some(place) = vacated.iter().position(|port| *port == service.port) {
            return Ok(vacated.swap_remove(place));
        }
        let listener = bind(service.port).or_else(|error| {
            warn(format_args!("`{name}` gets another port than {}: {error}", service.port));
            bind(0)
        })?;
        let port = listener.local_addr()?.port();
        listeners.push(listener);
        Ok(port)
    });
    ports.collect::<std::io::Result<_>>().context("cannot find a free port")
}
