//! The one match of a request, which guards, limits, logs and dispatch all read.

mod matched;
#[cfg(feature = "mcp")]
pub(crate) mod mcp;
mod options;
pub(crate) mod path;
mod procedures;
mod raw;
pub mod rpc_path;
mod socket_options;
mod tree;

use std::borrow::Cow;

use http::header::UPGRADE;
use http::request::Parts;
use http::{Method, Uri};
use netscript_core::contract::RoutePath;
use netscript_core::wire::Protocol;
use netscript_core::wire::rpc::batch;

pub use matched::MatchedProcedure;
pub use options::RpcOptions;
pub(crate) use procedures::{Found, Procedures, prefix};
pub(crate) use raw::RawRoute;
pub use raw::RouteMethod;
pub use socket_options::WebSocketOptions;

use crate::ProcedureInfo;

pub(crate) const SPEC_PATH: &str = "/api/openapi.json";
pub(crate) const DOCS_PATH: &str = "/api/docs";
pub(crate) const DOCS_FOLDER_PATH: &str = "/api/docs/";
pub(crate) const SCRIPT_PATH: &str = "/api/docs/scalar.js";

#[derive(Default)]
pub(crate) struct Routes {
    /// The paths that stages answer to a `GET`, before anything else.
    pub(crate) immediate: Vec<&'static str>,
    /// The paths of the OpenAPI document and the docs.
    pub(crate) documents: Vec<&'static str>,
    /// The paths of the MCP endpoint and its metadata.
    #[cfg(feature = "mcp")]
    pub(crate) mcp: Vec<&'static str>,
    pub(crate) procedures: Procedures,
    pub(crate) max_batch: Option<usize>,
    pub(crate) has_sockets: bool,
    pub(crate) raw: Vec<RawRoute>,
}

/// Where a request leads, and the path by which it was judged.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) target: Target,
    pub(crate) method: Method,
    /// With dot segments resolved.
    pub(crate) uri: Uri,
    /// Whether a procedure's input is in the URL, and not in the body.
    pub(crate) has_input_in_url: bool,
    /// `None` if there was nothing to decode.
    decoded_path: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Document,
    Procedure(Found),
    /// A batch, under the RPC mount whose prefix has this length.
    Batch(usize),
    /// The MCP endpoint, or its metadata.
    #[cfg(feature = "mcp")]
    Mcp,
    /// A request to make a WebSocket of an RPC mount.
    Socket,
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
        let has_input_in_url = method == Method::GET;
        Self { target: Target::Nothing, method, uri, has_input_in_url, decoded_path }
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
        let is_document = route.is_get_or_head() && self.documents.contains(&route.path());
        let batch = || {
            self.max_batch.filter(|_| request.headers.contains_key(batch::HEADER))?;
            self.procedures.rpc_mount_of(encoded)
        };
        let procedure =
            || self.procedures.rpc(encoded).or_else(|| self.procedures.rest(method, encoded));
        let raw = || {
            self.raw.iter().position(|raw| raw.method.covers(method) && raw.matches(route.path()))
        };
        let target = is_document.then_some(Target::Document);
        #[cfg(feature = "mcp")]
        let target = target.or_else(|| self.is_mcp(&route).then_some(Target::Mcp));
        let target = target.or_else(|| self.is_upgrade(request).then_some(Target::Socket));
        let target = target.or_else(|| batch().map(Target::Batch));
        let target = target.or_else(|| procedure().map(Target::Procedure));
        route.target = target.or_else(|| raw().map(Target::Raw)).unwrap_or(Target::Nothing);
        route.has_input_in_url |= self.method_for_guards(&route) == Method::GET;
        route
    }

    #[inline]
    fn is_upgrade(&self, request: &Parts) -> bool {
        let path = request.uri.path();
        self.has_sockets
            && request.method == Method::GET
            && request
                .headers
                .get(UPGRADE)
                .is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"))
            && self
                .procedures
                .rpc_mount_of(path)
                .is_some_and(|end| matches!(&path[end..], "" | "/"))
    }

    /// The procedure that a route leads to.
    pub(crate) fn procedure(&self, route: &Route) -> Option<&ProcedureInfo> {
        let Target::Procedure(found) = route.target else { return None };
        Some(self.procedures[found].procedure())
    }

    /// A `HEAD` that runs a `GET` procedure must meet the rules for that `GET`.
    pub(crate) fn method_for_guards<'a>(&'a self, route: &'a Route) -> &'a Method {
        let own = || self.procedure(route).map(ProcedureInfo::method);
        let as_get = (route.method == Method::HEAD).then(own).flatten();
        as_get.filter(|method| *method == Method::GET).unwrap_or(&route.method)
    }

    /// The methods that something answers at a route's path.
    pub(crate) fn methods_at(&self, route: &Route) -> Vec<Method> {
        use Method as M;
        let is_built_in =
            self.immediate.iter().chain(&self.documents).any(|at| *at == route.path());
        let is_answered = |method: &Method| {
            (is_built_in && RouteMethod::Get.covers(method))
                || self.procedures.rest(method, route.uri.path()).is_some()
                || self.raw.iter().any(|raw| raw.method.covers(method) && raw.matches(route.path()))
        };
        [M::GET, M::HEAD, M::POST, M::PUT, M::PATCH, M::DELETE]
            .into_iter()
            .filter(is_answered)
            .collect()
    }

    /// The route's template, which unlike its path has few values.
    #[cfg_attr(not(feature = "otel"), allow(dead_code))]
    pub(crate) fn template(&self, route: &Route) -> Option<String> {
        let path = route.uri.path();
        Some(match route.target {
            Target::Document | Target::Socket => route.path().to_owned(),
            _ if route.is_get_or_head() && self.immediate.contains(&route.path()) => {
                route.path().to_owned()
            }
            Target::Batch(mount) => format!("{}/__batch__", &path[..mount]),
            #[cfg(feature = "mcp")]
            Target::Mcp => route.path().to_owned(),
            Target::Raw(index) => self.raw[index].template.clone(),
            Target::Nothing => return None,
            Target::Procedure(found) => {
                let (mount, endpoint) =
                    (&path[..found.route_start], &self.procedures[found].endpoint);
                match found.protocol {
                    Protocol::Rpc | Protocol::Tool => {
                        format!("{mount}{}", RoutePath::of_name(endpoint.procedure().name()))
                    }
                    Protocol::Rest => format!("{mount}{}", endpoint.route()),
                }
            }
        })
    }
}
