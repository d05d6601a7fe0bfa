//! What a service finds in its environment.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use netscript_service::auth::InstallationSecret;
use netscript_service::{Cors, Router, create_service};

use super::{Service, token};
use crate::secret;
use crate::workspace::{CONFIG_FILE, WebApp, Workspace};

/// What would take a service away from plain HTTP, or from the development key.
const UNSET: [&str; 3] =
    ["NETSCRIPT_JWT_JWKS_URL", "NETSCRIPT_TLS_CERT_FILE", "NETSCRIPT_TLS_KEY_FILE"];

pub(super) struct Environment {
    root: PathBuf,
    origins: String,
    installation_secret: PathBuf,
    pub(super) jwt_secret: PathBuf,
    pub(super) token_file: PathBuf,
}

impl Environment {
    /// Checks the web apps, and makes the secrets that are not there yet.
    pub(super) fn prepare(Workspace { root, config }: &Workspace) -> Result<Self> {
        let origins = config.enabled_apps().map(|(name, app)| origin(name, app));
        let origins = origins.collect::<Result<Vec<_>>>()?;
        for (name, service) in &config.services {
            service.env.iter().try_for_each(|variable| check(name.as_str(), variable))?;
        }

        let installation_secret = root.join(secret::DEV_FILE);
        let beside = |name| installation_secret.with_file_name(name);
        fs::create_dir_all(beside(""))
            .and_then(|()| fs::write(beside(".gitignore"), "*\n"))
            .with_context(|| format!("cannot write in {}", beside("").display()))?;
        let (jwt_secret, token_file) = (root.join(token::KEY_FILE), root.join(token::FILE));
        for file in [&installation_secret, &jwt_secret] {
            if !file.exists() {
                secret::create(file)?;
            }
            InstallationSecret::from_file(file).with_context(|| {
                format!("{} is not usable; remove it to get a new one", file.display())
            })?;
        }
        let (root, origins) = (root.clone(), origins.join(","));
        Ok(Self { root, origins, installation_secret, jwt_secret, token_file })
    }

    pub(super) fn command(&self, service: &Service, all: &[Service]) -> Command {
        let mut command = Command::new(&service.program);
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env("PORT", service.port.to_string())
            .env("NETSCRIPT_CORS_ORIGINS", &self.origins)
            .env(secret::FILE_VARIABLE, &self.installation_secret)
            .env("NETSCRIPT_JWT_ISSUER", token::ISSUER)
            .env("NETSCRIPT_JWT_AUDIENCE", token::AUDIENCE)
            .env("NETSCRIPT_JWT_SECRET_FILE", &self.jwt_secret);
        for peer in all {
            command.env(format!("services__{}__http__0", peer.name), peer.url());
            command.env_remove(format!("services__{}__https__0", peer.name));
        }
        for variable in UNSET {
            command.env_remove(variable);
        }
        command.envs(&service.config.env);
        command
    }
}

fn check(service: &str, (name, value): (&String, &String)) -> Result<()> {
    let place = format!("[services.{service}.env] in {CONFIG_FILE}");
    ensure!(name != "PORT", "{place} sets PORT; set `port` under [services.{service}] instead");
    ensure!(
        !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0'),
        "{place} has {name:?}, which no variable can be or hold"
    );
    Ok(())
}

/// The origin of a web app, if a service would take it.
fn origin<'a>(name: &str, app: &'a WebApp) -> Result<&'a str> {
    let origin = app.origin.trim().trim_end_matches('/');
    let service = create_service(Router::new(), name).with_cors(Cors::new().origins([origin]));
    ensure!(
        ["http://", "https://"].iter().any(|scheme| origin.starts_with(scheme))
            && service.build().is_ok(),
        "the origin of the app {name:?} in {CONFIG_FILE} must be as browsers send it, like \
         \"http://localhost:5173\""
    );
    Ok(origin)
}
