//! Where the environment says that a database server is.

use http::uri::Authority;

use crate::support::env;

pub(super) struct Engine {
    provider: &'static str,
    pub(super) name: &'static str,
    default_port: u16,
    prefix: &'static str,
    /// A command that tries the server, with `HOST` and `PORT` to fill in.
    probe: &'static str,
}

const ENGINES: [Engine; 3] = [
    Engine {
        provider: "mysql",
        name: "MySQL",
        default_port: 3306,
        prefix: "MYSQLDB",
        probe: "mysqladmin ping -h HOST -P PORT",
    },
    Engine {
        provider: "postgres",
        name: "PostgreSQL",
        default_port: 5432,
        prefix: "POSTGRESDB",
        probe: "pg_isready -h HOST -p PORT",
    },
    Engine {
        provider: "mssql",
        name: "SQL Server",
        default_port: 1433,
        prefix: "MSSQLDB",
        probe: "sqlcmd -S HOST,PORT -Q 'SELECT 1'",
    },
];

/// The provider that the environment names, in its [`canonical`] spelling.
pub(crate) fn provider() -> Option<String> {
    Some(canonical(&env::var("DB_PROVIDER").or_else(|| env::var("DATABASE_PROVIDER"))?))
}

pub(super) fn canonical(provider: &str) -> String {
    let name: String = provider.chars().filter(char::is_ascii_alphanumeric).collect();
    match name.to_ascii_lowercase().as_str() {
        "postgresql" => "postgres".into(),
        "sqlserver" => "mssql".into(),
        name => name.into(),
    }
}

/// A server's address, and the settings that it came from.
pub(super) struct Server {
    pub(super) host: String,
    pub(super) port: u16,
    /// Each variable with its value, without passwords.
    pub(super) settings: String,
    pub(super) commands: String,
}

impl Engine {
    pub(super) fn of(provider: &str) -> Option<&'static Self> {
        ENGINES.iter().find(|engine| engine.provider == provider)
    }

    pub(super) fn server(
        &self,
        known: Option<(String, u16)>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Server {
        let prefix = self.prefix;
        let own = |suffix| variable(&format!("{prefix}_{suffix}"));
        let connection_string = format!("ConnectionStrings__{}", prefix.to_lowercase());
        let uri = own("URI").or_else(|| variable(&connection_string));
        let url = uri.as_deref().and_then(ServerUrl::parse);
        let (host, port) = match &url {
            Some(url) => (Some(url.host.clone()), url.port),
            None => (own("HOST"), own("PORT").and_then(|port| port.parse().ok())),
        };
        let (host, port) = known
            .unwrap_or((host.unwrap_or("localhost".into()), port.unwrap_or(self.default_port)));
        let settings = [
            ("URI", url.map(|url| url.shown).or(uri.map(|_| "(not a URL)".into()))),
            ("HOST", own("HOST")),
            ("PORT", own("PORT")),
            ("DATABASE", own("DATABASE").or_else(|| own("DATABASENAME"))),
        ];
        let settings = settings.map(|(suffix, value)| {
            format!("{prefix}_{suffix}={}", value.as_deref().unwrap_or("(not set)"))
        });
        let probe = self.probe.replace("PORT", &port.to_string()).replace("HOST", &host);
        let commands = format!("nc -vz {host} {port}; {probe}");
        Server { host, port, settings: settings.join(", "), commands }
    }
}

struct ServerUrl {
    host: String,
    port: Option<u16>,
    /// With `***` for the password, and without the options, which can hold one too.
    shown: String,
}

impl ServerUrl {
    /// `None` also if it is unclear where the password ends.
    fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let is_scheme = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        if !is_scheme || tail.contains('@') || (login.contains(';') && login.contains('=')) {
            return None;
        }
        let (address, path) = match address.split_once(';') {
            Some((address, _options)) => (address, ""),
            None => (address, tail.split(['?', '#', ';']).next()?),
        };
        let parsed: Authority = address.parse().ok()?;
        let is_whole = parsed.port().is_some() || parsed.host() == address;
        let login = match login.split_once(':') {
            Some((user, _password)) => format!("{user}:***@"),
            None if login.is_empty() => String::new(),
            None => format!("{login}@"),
        };
        is_whole.then(|| Self {
            host: parsed.host().trim_matches(['[', ']']).into(),
            port: parsed.port_u16(),
            shown: format!("{scheme}://{login}{address}{path}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Engine, Server, canonical};

    fn server(provider: &str, variables: &[(&str, &str)]) -> Server {
        let variable = |name: &str| Some(variables.iter().find(|(n, _)| *n == name)?.1.to_owned());
        Engine::of(&canonical(provider)).unwrap().server(None, variable)
    }

    #[test]
    fn the_address_comes_from_the_first_setting_that_has_one() {
        let (uri, string) = ("POSTGRESDB_URI", "ConnectionStrings__postgresdb");
        for (provider, variables, address) in [
            (
                "Postgre-SQL",
                &[(uri, "postgres://u:p@a:1/d"), (string, "postgres://b")][..],
                ("a", 1),
            ),
            (
                "postgres",
                &[(string, "postgres://[::1]/d"), ("POSTGRESDB_PORT", "9")],
                ("::1", 5432),
            ),
            ("postgres", &[(string, "Host=a;Port=1"), ("POSTGRESDB_HOST", "c")], ("c", 5432)),
            ("SQL Server", &[("MSSQLDB_URI", "sqlserver://d:2;user=sa")], ("d", 2)),
            ("mysql", &[("MYSQLDB_PORT", "many")], ("localhost", 3306)),
        ] {
            let server = server(provider, variables);
            assert_eq!((server.host.as_str(), server.port), address);
        }
    }

    #[test]
    fn no_spelling_of_a_password_is_shown() {
        for uri in [
            "postgres://app:hunter2@db/orders",
            "postgres://app:hun@ter2@db/orders",
            "postgres://app:hun/ter2@db/orders",
            "postgres://app:hun#ter2@db/orders",
            "postgres://app:hunter2",
            "postgres://db/orders?password=hun@ter2",
            "postgres://db/orders?password=hunter2",
            "sqlserver://db:1433;password=hun@ter2",
            "sqlserver://db:1433;password=hun/ter2",
            "Host=db;Password=hun://ter2",
        ] {
            let Server { settings, commands, .. } = server("postgres", &[("POSTGRESDB_URI", uri)]);
            let shown = settings + &commands;
            assert!(!shown.contains("hun") && !shown.contains("ter2"), "{shown}");
        }
    }
}
