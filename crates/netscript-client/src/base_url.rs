//! Where a service is, and whether a credential is safe on the way there.

use netscript_contract::ConfigError;
use netscript_contract::http::Uri;
use reqwest::Url;

/// An `http` or `https` URL with no user, query or fragment.
#[derive(Debug)]
pub(crate) struct BaseUrl(Url);

impl BaseUrl {
    /// `source` names the text in errors, which never quote it: it could hold a password.
    pub(crate) fn parse(text: &str, source: &str) -> Result<Self, ConfigError> {
        let mistake = |problem: &str| ConfigError::new(format!("{source} {problem}"));
        let url = Url::parse(text.trim_start_matches('\u{feff}').trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| mistake("must be an http:// or https:// URL"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(mistake("cannot hold a user name or a password"));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(mistake("cannot have a query or a fragment"));
        }
        Ok(Self(url))
    }

    /// Reads the variables by which NetScript tells a service where another is.
    pub(crate) fn discover(
        service: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let [http, https] = ["http", "https"].map(|s| format!("services__{service}__{s}__0"));
        let read = |name: &str| {
            let text = variable(name).filter(|text| !text.trim().is_empty());
            text.map(|text| Self::parse(&text, name)).transpose()
        };
        match (read(&http)?, read(&https)?) {
            // On this machine, the certificate is seldom one that is trusted.
            (Some(plain), _) if plain.is_loopback() => Ok(plain),
            (_, Some(url)) | (Some(url), None) => Ok(url),
            (None, None) => Err(ConfigError::new(format!(
                "The service `{service}` was not found; set {http} or {https} to its URL."
            ))),
        }
    }

    /// The URL of a path and query under this one.
    pub(crate) fn join(&self, target: &Uri) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{}", self.0.path().trim_end_matches('/'), target.path()));
        url.set_query(target.query());
        url
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    pub(crate) fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(crate) fn is_loopback(&self) -> bool {
        netscript_outbound::is_loopback(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<BaseUrl, ConfigError> {
        BaseUrl::parse(text, "The URL")
    }

    fn discover(variables: &[(&str, &str)]) -> Result<String, ConfigError> {
        let variable = |name: &str| {
            let named = |scheme| name == format!("services__order-desk__{scheme}__0");
            variables.iter().find(|(scheme, _)| named(scheme)).map(|(_, url)| (*url).to_owned())
        };
        BaseUrl::discover("order-desk", variable).map(|url| url.origin())
    }

    #[test]
    fn only_this_machine_is_loopback() {
        for host in ["localhost", "LOCALHOST", "a.b.localhost", "127.0.0.1", "127.9.8.7", "[::1]"] {
            assert!(parse(&format!("http://{host}:80")).unwrap().is_loopback(), "{host}");
        }
        for host in ["localhost.example", "notlocalhost", "127.0.0.1.example", "0.0.0.0", "[::]"] {
            assert!(!parse(&format!("http://{host}:80")).unwrap().is_loopback(), "{host}");
        }
    }

    #[test]
    fn a_target_goes_under_the_base_path() {
        let target = Uri::from_static("/api/rpc/a%2Fb?data=%7B%7D");
        for base in ["https://a.example/shop", "\u{feff} https://a.example/shop/\r\n"] {
            let url = parse(base).unwrap().join(&target);
            assert_eq!(url.as_str(), "https://a.example/shop/api/rpc/a%2Fb?data=%7B%7D");
        }
    }

    #[test]
    fn a_bad_url_is_explained_and_not_quoted() {
        for (url, problem) in [
            ("", "must be an http:// or https:// URL"),
            ("localhost:3000", "must be an http:// or https:// URL"),
            ("http://ada:hunter2@a.example", "cannot hold a user name or a password"),
            ("http://a.example/?key=hunter2", "cannot have a query or a fragment"),
        ] {
            assert_eq!(parse(url).unwrap_err().to_string(), format!("The URL {problem}"));
        }
    }

    #[test]
    fn discovery_prefers_https_except_on_this_machine() {
        let (local, plain, tls) = ("http://localhost:1", "http://a.example", "https://a.example");
        assert_eq!(discover(&[("http", plain)]).unwrap(), plain);
        assert_eq!(discover(&[("http", " "), ("https", tls)]).unwrap(), tls);
        assert_eq!(discover(&[("http", plain), ("https", tls)]).unwrap(), tls);
        assert_eq!(discover(&[("http", local), ("https", tls)]).unwrap(), local);
    }

    #[test]
    fn discovery_names_the_variable_at_fault() {
        for variables in [&[][..], &[("http", "3000")]] {
            let error = discover(variables).unwrap_err().to_string();
            assert!(error.contains("services__order-desk__http__0"), "{error}");
        }
    }
}
