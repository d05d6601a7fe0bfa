//! Reads a connection string. Errors name keys and never values, which can be secrets.

use sqlx::postgres::PgConnectOptions;
use sqlx_core::Url;

use super::key_values;

const DEFAULT_MAX_CONNECTIONS: u32 = 20;

/// What sqlx reads from a URL, besides `options[name]`. It would log and ignore any other key.
const DRIVER_KEYS: [&str; 18] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "ssl-ca",
    "ssl-cert",
    "ssl-key",
    "ssl-mode",
    "ssl-root-cert",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

pub(super) struct Settings {
    pub(super) options: PgConnectOptions,
    pub(super) max_connections: u32,
}

impl Settings {
    pub(super) fn parse(text: &str) -> sqlx::Result<Self> {
        // A secret that was read from a file can come with a byte order mark and a line break.
        let text = text.trim_start_matches('\u{feff}').trim();
        Self::read(text).map_err(|problem| {
            sqlx::Error::Configuration(format!("the PostgreSQL connection string {problem}").into())
        })
    }

    fn read(text: &str) -> Result<Self, String> {
        let is_url = text.split_once(':').is_some_and(|(scheme, _)| !scheme.contains('='));
        let (mut url, parameters) = match is_url {
            true => split_url(text)?,
            false => (split_url("postgres://")?.0, key_values::parameters(text)?),
        };
        let mut max_connections = DEFAULT_MAX_CONNECTIONS;
        for (key, value) in &parameters {
            let invalid = || format!("has an invalid value for `{key}`");
            if key == "max_connections" {
                max_connections = value.parse().ok().filter(|&max| max > 0).ok_or_else(invalid)?;
            } else {
                url.query_pairs_mut().append_pair(key, value);
                // One key at a time, since the driver's error would quote the value instead.
                url.as_str().parse::<PgConnectOptions>().map_err(|_| invalid())?;
            }
        }
        let options: PgConnectOptions =
            url.as_str().parse().map_err(|_| "has a part that is not UTF-8")?;
        // PgBouncer refuses the setting, and since PostgreSQL 12 floats are exact without it.
        Ok(Self { options: options.extra_float_digits(None), max_connections })
    }
}

/// The URL without its query, and the parameters of that.
fn split_url(text: &str) -> Result<(Url, Vec<(String, String)>), String> {
    let mut url = Url::parse(text).map_err(|error| format!("is not a valid URL: {error}"))?;
    if !matches!(url.scheme(), "postgres" | "postgresql") {
        return Err("must start with postgres:// or have the form Host=...;Database=...".into());
    }
    let parameters: Vec<_> = url.query_pairs().into_owned().collect();
    url.set_query(None);

    let is_known = |key: &str| {
        DRIVER_KEYS.contains(&key)
            || key == "max_connections"
            || (key.starts_with("options[") && key.ends_with(']'))
    };
    let unknown: Vec<_> = parameters.iter().filter(|(key, _)| !is_known(key)).collect();
    if unknown.is_empty() {
        return Ok((url, parameters));
    }
    Err(format!(
        "{}. TLS is chosen with `sslmode`, and a schema with `options[search_path]`",
        unknown_keys(unknown)
    ))
}

pub(super) fn unknown_keys<'a>(pairs: impl IntoIterator<Item = &'a (String, String)>) -> String {
    let name = |(key, value): &(String, String)| {
        // Anything else may be the tail of a password with a separator in it.
        let is_name = key.chars().all(|c| c.is_ascii_alphanumeric() || " _-.".contains(c));
        if is_name && !value.is_empty() { format!("`{key}`") } else { "(not shown)".into() }
    };
    format!("has unknown keys: {}", pairs.into_iter().map(name).collect::<Vec<_>>().join(", "))
}
