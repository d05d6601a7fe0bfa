//! Which calls a quota counts.

use netscript_core::wire::Protocol;
use percent_encoding::percent_decode_str;

use crate::ConfigError;
use crate::routing::path::below;
use crate::routing::{Procedures, Route, Target};

pub(super) struct Selection {
    paths: Vec<Listed>,
    /// For each procedure, whether its calls are counted on RPC and on REST, whatever their paths.
    procedures: Vec<(bool, bool)>,
}

/// A path without trailing slashes.
struct Listed {
    path: String,
    is_subtree: bool,
}

impl Selection {
    pub(super) fn new(
        routes: &[String],
        names: &[String],
        served: &Procedures,
    ) -> Result<Self, ConfigError> {
        if routes.is_empty() && names.is_empty() {
            return Err(ConfigError::new(
                "Rate-limit routes must not be empty: select some with `routes` or `procedures`",
            ));
        }
        let paths =
            routes.iter().map(|route| Listed::parse(route)).collect::<Result<Vec<_>, _>>()?;
        let procedures = served.iter().map(|procedure| {
            let templates: Vec<_> = served.paths_of(procedure).map(|path| decoded(&path)).collect();
            let pairs =
                || paths.iter().flat_map(|listed| templates.iter().map(move |it| (listed, it)));
            let is_whole = names.iter().any(|name| procedure.procedure().is_under(name))
                || pairs().any(|(listed, template)| listed.covers(template));
            let is_anothers = |listed: &Listed| {
                let taker = served
                    .rpc(&listed.path)
                    .or(served.rest(procedure.procedure().method(), &listed.path));
                taker.is_some_and(|found| !std::ptr::eq(&served[found], procedure))
            };
            // RPC has no path parameters to tell the listed values from the others.
            (
                is_whole
                    || pairs()
                        .any(|(listed, template)| listed.fills(template) && !is_anothers(listed)),
                is_whole,
            )
        });
        Ok(Self { procedures: procedures.collect(), paths })
    }

    #[inline]
    pub(super) fn has(&self, route: &Route) -> bool {
        let is_named = match route.target {
            Target::Procedure(found) if found.protocol == Protocol::Rpc => {
                self.procedures[found.index].0
            }
            #[cfg(feature = "mcp")]
            Target::Procedure(found) if found.protocol == Protocol::Tool => {
                let is_endpoint = |listed: &Listed| listed.covers(crate::routing::mcp::PATH);
                self.procedures[found.index].0 || self.paths.iter().any(is_endpoint)
            }
            Target::Procedure(found) => self.procedures[found.index].1,
            _ => false,
        };
        is_named || self.lists(route, !matches!(route.target, Target::Nothing))
    }

    pub(super) fn lists(&self, route: &Route, may_be_served: bool) -> bool {
        let is_listed = |path: &str| self.paths.iter().any(|listed| listed.covers(path));
        // A parameter is decoded whole, so `a%3Ab` reaches the same handler as `a:b`.
        is_listed(route.path())
            || (may_be_served
                && route.path().contains('%')
                && is_listed(&decoded(route.uri.path())))
    }
}

impl Listed {
    fn parse(route: &str) -> Result<Self, ConfigError> {
        let subtree = route.strip_suffix("/*");
        let path = subtree.unwrap_or(route);
        if !route.starts_with('/') || path.contains(['*', '?', '#', '{']) {
            return Err(ConfigError::new("Rate-limit routes must be exact paths or end in /*"));
        }
        Ok(Self { path: decoded(path.trim_end_matches('/')), is_subtree: subtree.is_some() })
    }

    fn covers(&self, path: &str) -> bool {
        let path = path.trim_end_matches('/');
        if self.is_subtree { below(&self.path, path).is_some() } else { self.path == path }
    }

    /// Whether some values of the parameters in `template` give a path that this covers.
    fn fills(&self, template: &str) -> bool {
        let mut own = self.path.split('/');
        for segment in template.split('/') {
            match own.next() {
                None => return self.is_subtree,
                Some(_) if segment.starts_with("{+") => return true,
                Some(text) if text == segment || segment.starts_with('{') => {}
                Some(_) => return false,
            }
        }
        own.next().is_none()
    }
}

fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}
