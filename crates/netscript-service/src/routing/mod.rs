//! The one match of a request, which guards, limits, logs and dispatch all read.

mod options;
pub(crate) mod path;
mod procedures;
mod raw;
mod tree;

use std::borrow::Cow;

use http::request::Parts;
use http::{Method, Uri};
use netscript_core::contract::RoutePath;
use netscript_core::wire::Protocol;
use netscript_core::wire::rpc::batch;

pub use options::RpcOptions;
pub(crate) use procedures::{Found, Procedures, Served, prefix};
pub(crate) use raw::RawRoute;
pub use raw::RouteMethod;

use crate::docs::{Docs, Document};

pub(crate) struct Routes {
    pub(crate) docs: Docs,
    pub(crate) procedures: Procedures,
    pub(crate) max_batch: Option<usize>,
    pub(crate) raw: Vec<RawRoute>,
}

/// Where a request leads, and the path by which it was judged.
pub(crate) struct Route {
    pub(crate) target: Target,
    pub(crate) method: Method,
    /// With dot segments resolved.
    pub(crate) uri: Uri,
    /// `None` if there was nothing to decode.
    decoded_path: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Document(Document),
    Procedure(Found),
    /// A batch, under the RPC mount whose prefix has this length.
    Batch(usize),
    Raw(usize),
    Nothing,
}

impl Route {
    /// A request that leads nowhere yet.
    pub(crate) fn new(method: Method, mut uri: Uri) -> Self {
        path::resolve_dots(&mut uri);
        let decoded_path = match path::decode(uri.path()) {
            Cow::Owned(decoded) => Some(decoded),
            Cow::Borrowed(_) => None,
        };
        Self { target: Target::Nothing, method, uri, decoded_path }
    }

    /// The decoded path, which all but procedures go by.
    pub(crate) fn path(&self) -> &str {
        self.decoded_path.as_deref().unwrap_or(self.uri.path())
    }

    pub(crate) fn is_get_or_head(&self) -> bool {
        RouteMethod::Get.covers(&self.method)
    }
}

impl Routes {
    /// Matches a request, and resolves the dot segments in it.
    pub(crate) fn find(&self, request: &mut Parts) -> Route {
        let mut route = Route::new(request.method.clone(), request.uri.clone());
        if route.uri.path().len() != request.uri.path().len() {
            request.uri = route.uri.clone();
        }
        let (method, encoded) = (&route.method, route.uri.path());
        let document = || self.docs.at(route.path()).filter(|_| route.is_get_or_head());
        let batch = || {
            self.max_batch.filter(|_| request.headers.contains_key(batch::HEADER))?;
            self.procedures.rpc_mount_of(encoded)
        };
        let procedure =
            || self.procedures.rpc(encoded).or_else(|| self.procedures.rest(method, encoded));
        let raw = || self.raw.iter().position(|raw| raw.matches(method, route.path()));
        let target = document().map(Target::Document);
        let target = target.or_else(|| batch().map(Target::Batch));
        let target = target.or_else(|| procedure().map(Target::Procedure));
        route.target = target.or_else(|| raw().map(Target::Raw)).unwrap_or(Target::Nothing);
        route
    }

    pub(crate) fn procedure(&self, route: &Route) -> Option<&Served> {
        if let Target::Procedure(found) = route.target {
            Some(&self.procedures[found])
        } else {
            None
        }
    }

    /// The route's template, which unlike its path has few values.
    #[cfg_attr(not(feature = "otel"), allow(dead_code))]
    pub(crate) fn template(&self, route: &Route) -> Option<String> {
        let path = route.uri.path();
        Some(match route.target {
            Target::Document(_) => route.path().to_owned(),
            Target::Batch(mount) => format!("{}/__batch__", &path[..mount]),
            Target::Raw(index) => self.raw[index].template.clone(),
            Target::Nothing => return None,
            Target::Procedure(found) => {
                let (mount, endpoint) =
                    (&path[..found.route_start], &self.procedures[found].endpoint);
                match found.protocol {
                    Protocol::Rpc => {
                        format!("{mount}{}", RoutePath::of_name(endpoint.procedure().name()))
                    }
                    Protocol::Rest => format!("{mount}{}", endpoint.route()),
                }
            }
        })
    }
}
