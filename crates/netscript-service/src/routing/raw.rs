//! Routes that are plain axum handlers.

use axum::extract::DefaultBodyLimit;
use axum::routing::MethodRouter;
use http::Method;
use netscript_core::contract::{RoutePath, Segment};
use tower::ServiceExt;

use super::path;
use crate::{ConfigError, Request, Response};

/// The methods that a raw route answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RouteMethod {
    /// `GET` and `HEAD`.
    Get,
    /// `POST`.
    Post,
    /// `PUT`.
    Put,
    /// `PATCH`.
    Patch,
    /// `DELETE`.
    Delete,
    /// Every method.
    All,
}

impl RouteMethod {
    pub(crate) fn covers(self, method: &Method) -> bool {
        match self {
            Self::Get => method == Method::GET || method == Method::HEAD,
            Self::Post => method == Method::POST,
            Self::Put => method == Method::PUT,
            Self::Patch => method == Method::PATCH,
            Self::Delete => method == Method::DELETE,
            Self::All => true,
        }
    }
}

pub(crate) struct RawRoute {
    pub(super) method: RouteMethod,
    pub(crate) template: String,
    /// Replaces the service's.
    pub(crate) body_limit: Option<usize>,
    /// Whether its handler checks a credential of its own, such as a signature.
    pub(crate) guards_itself: bool,
    path: RoutePath,
    ending: Ending,
    /// Holds only this route. It does not choose, but axum's extractors need to have been through it.
    router: axum::Router,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Nothing,
    Slash,
    /// `/*`: nothing or anything.
    Subtree,
}

impl RawRoute {
    pub(crate) fn new(
        method: RouteMethod,
        template: &str,
        handler: MethodRouter,
    ) -> Result<Self, ConfigError> {
        let (head, ending) = match template.strip_suffix('*').filter(|head| head.ends_with('/')) {
            Some(head) => (head, Ending::Subtree),
            None if template.ends_with('/') => (template, Ending::Slash),
            None => (template, Ending::Nothing),
        };
        let path = RoutePath::parse(head).map_err(ConfigError::new)?;
        let mut router = axum::Router::new();
        if path.segments().iter().any(|segment| !matches!(segment, Segment::Literal(_))) {
            let takes_rest = matches!(path.segments().last(), Some(Segment::Rest(_)));
            if ending == Ending::Subtree || (takes_rest && ending == Ending::Slash) {
                let problem =
                    format!("the path `{template}` has parameters, so name its end: `{{+rest}}`");
                return Err(ConfigError::new(problem));
            }
            let for_axum = path.render(|segment, name| match segment {
                Segment::Rest(_) => format!("{{*{name}}}"),
                _ => format!("{{{name}}}"),
            });
            let slash = if ending == Ending::Slash { "/" } else { "" };
            router = router.route(&(for_axum + slash), handler);
        } else {
            router = router.fallback_service(handler);
        }
        let router = router.layer(DefaultBodyLimit::disable()).with_state(());
        Ok(Self {
            method,
            template: template.to_owned(),
            guards_itself: false,
            body_limit: None,
            path,
            ending,
            router,
        })
    }

    /// Whether every request for `later` would come here first.
    pub(crate) fn hides(&self, later: &Self) -> bool {
        [later.method, RouteMethod::All].contains(&self.method)
            && (self.path.pattern(), self.ending) == (later.path.pattern(), later.ending)
    }

    pub(super) fn matches(&self, decoded_path: &str) -> bool {
        let mut rest = decoded_path;
        for segment in self.path.segments() {
            let Some(below) = rest.strip_prefix('/') else { return false };
            let (text, after) = below.split_at(below.find('/').unwrap_or(below.len()));
            rest = match segment {
                Segment::Literal(literal) if path::decode(literal) == text => after,
                Segment::Param(_) if !text.is_empty() => after,
                Segment::Rest(_) if !below.is_empty() => "",
                _ => return false,
            };
        }
        match self.ending {
            Ending::Nothing => rest.is_empty(),
            Ending::Slash => rest == "/",
            Ending::Subtree => true,
        }
    }

    pub(crate) async fn call(&self, mut request: Request) -> Response {
        // The match was on the decoded path, but axum compares literals as they are spelled.
        let mut template = self.path.segments().iter();
        let segments = request.uri().path().split('/').skip(1).map(|sent| match template.next() {
            Some(Segment::Literal(literal)) => literal,
            _ => sent,
        });
        let spelled = format!("/{}", segments.collect::<Vec<_>>().join("/"));
        if spelled != request.uri().path() {
            path::set_path(request.uri_mut(), &spelled);
        }
        let Ok(response) = self.router.clone().oneshot(request).await;
        response
    }
}
