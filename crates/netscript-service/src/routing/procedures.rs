//! The RPC and REST mounts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use http::Method;
use netscript_core::contract::{RoutePath, Segment};
use netscript_core::router::Endpoint;
use netscript_core::wire::Protocol;

use super::RpcOptions;
use super::path::below;
use super::tree::Tree;
use crate::{Access, ConfigError, ProcedureInfo, Router};

#[derive(Default)]
pub(crate) struct Procedures {
    all: Vec<Served>,
    /// The RPC mount, then its aliases. The root is the empty string.
    rpc_mounts: Vec<String>,
    by_rpc_path: BTreeMap<String, usize>,
    rest_mount: Option<String>,
    by_rest_path: Tree,
    deprecations: Vec<Deprecation>,
}

pub(crate) struct Served {
    pub(crate) endpoint: Arc<Endpoint>,
    /// What the procedure declares, or inherits from its replacement.
    pub(crate) access: Option<Access>,
    /// For a write, by about how many bytes its last answer outweighed its input.
    pub(crate) recent_growth: AtomicUsize,
}

impl Served {
    pub(crate) fn procedure(&self) -> &ProcedureInfo {
        self.endpoint.procedure()
    }
}

/// A procedure that a path leads to.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub(crate) index: usize,
    pub(crate) protocol: Protocol,
    /// The length of the mount's prefix.
    pub(crate) route_start: usize,
}

struct Deprecation {
    prefix: String,
    replacement: String,
    is_reported: AtomicBool,
}

impl Procedures {
    pub(crate) fn new(
        service: &str,
        router: &Router,
        options: &RpcOptions,
    ) -> Result<Self, ConfigError> {
        let prepare = |router| Endpoint::prepare(router, service);
        let mut endpoints = prepare(router)?;
        let mut procedures = Self::default();
        for (index, endpoint) in endpoints.iter().enumerate() {
            procedures.by_rest_path.insert(endpoint.route().segments(), index);
        }
        let first_of_rpc = options.rpc_router.as_ref().map_or(0, |_| endpoints.len());
        endpoints.extend(options.rpc_router.as_ref().map(prepare).transpose()?.unwrap_or_default());
        for (index, endpoint) in endpoints.into_iter().enumerate() {
            if index >= first_of_rpc {
                let path = RoutePath::of_name(endpoint.procedure().name());
                procedures.by_rpc_path.insert(path.to_string(), index);
            }
            procedures.all.push(Served {
                access: endpoint.procedure().access().cloned(),
                endpoint,
                recent_growth: 0.into(),
            });
        }

        let mounts = options.rpc_path.iter().chain(&options.aliases);
        procedures.rpc_mounts = mounts.map(|path| prefix(path)).collect::<Result<_, _>>()?;
        procedures.rest_mount = options.api_path.as_deref().map(prefix).transpose()?;
        let aliases = options.aliases.iter().zip(options.rpc_path.iter().cycle());
        let routes = options.deprecated_routes.iter().map(|(old, new)| (old, new));
        for (old, new) in routes.chain(aliases) {
            let (prefix, replacement) = (prefix(old)?, prefix(new)?);
            procedures.deprecations.push(Deprecation {
                prefix,
                replacement,
                is_reported: false.into(),
            });
        }
        procedures.inherit_access();
        Ok(procedures)
    }

    fn inherit_access(&mut self) {
        let mut inherited = Vec::new();
        for (path, &index) in &self.by_rpc_path {
            let paths = self.rpc_mounts.iter().map(|mount| format!("{mount}{path}"));
            let access = paths.into_iter().find_map(|path| {
                self.deprecations.iter().find_map(|deprecation| {
                    let successor = deprecation.replacement.clone() + deprecation.rest_of(&path)?;
                    self[self.rpc(&successor)?].access.clone()
                })
            });
            inherited.push((index, access));
        }
        for (index, access) in inherited {
            self.all[index].access = self.all[index].access.take().or(access);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Served> {
        self.all.iter()
    }

    /// A procedure's path under each RPC mount, and then its REST template.
    pub(crate) fn paths_of(&self, served: &Served) -> impl Iterator<Item = String> {
        let (rpc, rest) = (RoutePath::of_name(served.procedure().name()), served.endpoint.route());
        let rest = rest.pattern();
        let rpc = self.rpc_mounts.iter().map(move |mount| format!("{mount}{rpc}"));
        rpc.chain(self.rest_mount.iter().map(move |mount| format!("{mount}{rest}")))
    }

    /// The RPC mount, and not an alias.
    pub(crate) fn rpc_mount(&self) -> Option<&str> {
        self.rpc_mounts.first().map(String::as_str)
    }

    pub(crate) fn rest_mount(&self) -> Option<&str> {
        self.rest_mount.as_deref()
    }

    /// The length of the innermost RPC mount or alias that `path` is under.
    pub(crate) fn rpc_mount_of(&self, path: &str) -> Option<usize> {
        self.rpc_mounts.iter().filter(|mount| below(mount, path).is_some()).map(String::len).max()
    }

    pub(crate) fn rpc(&self, path: &str) -> Option<Found> {
        self.rpc_mounts.iter().find_map(|mount| {
            let index = *self.by_rpc_path.get(route_of(mount, path)?)?;
            Some(Found { index, protocol: Protocol::Rpc, route_start: mount.len() })
        })
    }

    pub(crate) fn rest(&self, method: &Method, path: &str) -> Option<Found> {
        let with = |method| self.rest_where(path, |served| served.procedure().method() == method);
        with(method).or_else(|| (method == Method::HEAD).then(|| with(&Method::GET))?)
    }

    /// The best REST match among the procedures that `accept` takes, whatever their methods.
    pub(crate) fn rest_where(&self, path: &str, accept: impl Fn(&Served) -> bool) -> Option<Found> {
        let mount = self.rest_mount.as_ref()?;
        let index = self.by_rest_path.find(route_of(mount, path)?, &|at| accept(&self.all[at]))?;
        Some(Found { index, protocol: Protocol::Rest, route_start: mount.len() })
    }

    /// Warns the first time that an alias or a deprecated prefix is used.
    pub(crate) fn note_rpc_call(&self, path: &str) {
        for old in self.deprecations.iter().filter(|old| old.rest_of(path).is_some()) {
            if !old.is_reported.load(Ordering::Relaxed)
                && !old.is_reported.swap(true, Ordering::Relaxed)
            {
                tracing::warn!(
                    legacyPath = old.prefix,
                    replacementPath = old.replacement,
                    "Deprecated RPC route used"
                );
            }
        }
    }
}

impl std::ops::Index<Found> for Procedures {
    type Output = Served;

    fn index(&self, found: Found) -> &Served {
        &self.all[found.index]
    }
}

impl Deprecation {
    fn rest_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        let is_replacement_inside = below(&self.prefix, &self.replacement).is_some();
        let is_current = is_replacement_inside && below(&self.replacement, path).is_some();
        below(&self.prefix, path).filter(|_| !is_current)
    }
}

/// The path below a mount, without one trailing slash.
fn route_of<'a>(mount: &str, path: &'a str) -> Option<&'a str> {
    below(mount, path).map(|route| route.strip_suffix('/').unwrap_or(route))
}

/// A configured prefix as requests spell it, with no trailing slash.
pub(crate) fn prefix(path: &str) -> Result<String, ConfigError> {
    let parsed = RoutePath::parse(path).map_err(ConfigError::new)?;
    if !parsed.segments().iter().all(|segment| matches!(segment, Segment::Literal(_))) {
        return Err(ConfigError::new(format!("the prefix `{path}` cannot have parameters")));
    }
    Ok(parsed.to_string().trim_end_matches('/').to_owned())
}
