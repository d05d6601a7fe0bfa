//! `Host=db;Username=app`: the connection strings of Npgsql, which Aspire passes.

use super::settings::unknown_keys;

/// Each URL parameter, after the keys that mean it, in lowercase and without spaces.
const MEANINGS: [(&[&str], &str); 13] = [
    (&["host", "server"], "host"),
    (&["port"], "port"),
    (&["database", "db"], "dbname"),
    (&["username", "userid", "user", "uid"], "user"),
    (&["password", "psw", "pwd"], "password"),
    (&["sslmode"], "sslmode"),
    (&["rootcertificate"], "sslrootcert"),
    (&["sslcertificate"], "sslcert"),
    (&["sslkey"], "sslkey"),
    (&["applicationname"], "application_name"),
    (&["searchpath"], "options[search_path]"),
    (&["options"], "options"),
    (&["maximumpoolsize", "maxpoolsize"], "max_connections"),
];

/// These tune Npgsql itself, and change neither where a connection goes nor how it is secured.
const IGNORED: [&str; 19] = [
    "cancellationtimeout",
    "commandtimeout",
    "connectionidlelifetime",
    "connectionlifetime",
    "connectionpruninginterval",
    "enlist",
    "includeerrordetail",
    "keepalive",
    "logparameters",
    "maxautoprepare",
    "minimumpoolsize",
    "minpoolsize",
    "multiplexing",
    "noresetonclose",
    "persistsecurityinfo",
    "pooling",
    "tcpkeepalive",
    "timeout",
    // Since Npgsql 8, `SSL Mode` alone decides what is verified.
    "trustservercertificate",
];

/// The URL parameters that say the same as `text`.
pub(super) fn parameters(text: &str) -> Result<Vec<(String, String)>, String> {
    let (mut parameters, mut unknown) = (Vec::new(), Vec::new());
    for (key, value) in pairs(text)? {
        let name = key.replace(' ', "").to_ascii_lowercase();
        match MEANINGS.iter().find(|(keys, _)| keys.contains(&&*name)) {
            Some(_) if value.is_empty() => {}
            Some(&(_, parameter)) => parameters.push((parameter.to_owned(), value)),
            None if IGNORED.contains(&&*name) => {}
            None => unknown.push((key, value)),
        }
    }
    if !unknown.is_empty() {
        return Err(unknown_keys(&unknown));
    }

    let mut own_port = None;
    for (parameter, value) in &mut parameters {
        match &**parameter {
            "sslmode" => {
                *value = value.to_ascii_lowercase().replace('-', "").replace("verify", "verify-");
            }
            "host" if value.contains(',') => return Err("names several hosts; name one".into()),
            "host" => own_port = take_port(value),
            _ => {}
        }
    }
    if !parameters.iter().any(|(parameter, _)| parameter == "host") {
        return Err("must start with postgres:// or name a `Host`".into());
    }
    // Last, so that it wins over `Port`.
    parameters.extend(own_port.map(|port| ("port".into(), port)));
    Ok(parameters)
}

/// Splits the port off `db:5433` and `[::1]:5433`, but not off `::1` or a socket's folder.
fn take_port(host: &mut String) -> Option<String> {
    let (name, port) = host.rsplit_once(':')?;
    if host.starts_with('/') || (name.contains(':') && !name.ends_with(']')) {
        return None;
    }
    let port = port.to_owned();
    host.truncate(name.len());
    Some(port)
}

fn pairs(mut text: &str) -> Result<Vec<(String, String)>, &'static str> {
    let mut pairs = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
        if text.is_empty() {
            return Ok(pairs);
        }
        let (key, rest) = (text.split_once('=').filter(|(key, _)| !key.contains(';')))
            .ok_or("has a part that is not key=value; put a value with `;` in quotes")?;
        let (value, rest) = value(rest.trim_start()).ok_or("has a quote out of place")?;
        pairs.push((key.trim_end().to_owned(), value));
        text = rest;
    }
}

/// The value that `text` starts with, and what follows it. Within quotes, a quote is doubled.
fn value(text: &str) -> Option<(String, &str)> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let (value, rest) = text.split_once(';').unwrap_or((text, ""));
        return Some((value.trim_end().to_owned(), rest));
    };
    let (mut value, mut rest) = (String::new(), text);
    while let Some(inside) = rest.strip_prefix(quote) {
        let (part, after) = inside.split_once(quote)?;
        value.push_str(part);
        value.extend(after.starts_with(quote).then_some(quote));
        rest = after;
    }
    let rest = rest.trim_start();
    (rest.is_empty() || rest.starts_with(';')).then_some((value, rest))
}
