//! Path templates.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{ConfigError, ProcedureInfo};

/// What JavaScript's `encodeURIComponent` escapes.
pub const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// What clients escape in the path of a URL.
pub const PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');

/// A parsed path template, such as `/orders/{id}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoutePath {
    segments: Vec<Segment>,
}

/// What lies between two slashes of a [`RoutePath`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Text to match, percent-encoded as clients send it.
    Literal(String),
    /// `{name}`: one segment.
    Param(String),
    /// `{+name}`: one or more segments.
    Rest(String),
}

impl RoutePath {
    /// Parses a template, ignoring one trailing slash. The error says what is wrong with it.
    pub fn parse(template: &str) -> Result<Self, String> {
        let invalid = |problem| format!("the path `{template}` {problem}");
        let text = template.strip_prefix('/').ok_or_else(|| invalid("must start with `/`"))?;
        let segments = text.split_terminator('/').map(Segment::parse);
        let path = Self { segments: segments.collect::<Result<_, _>>().map_err(invalid)? };
        if path.segments.iter().rev().skip(1).any(|segment| matches!(segment, Segment::Rest(_))) {
            return Err(invalid("can have `{+name}` only at its end"));
        }
        if path.params().enumerate().any(|(at, name)| path.params().take(at).any(|n| n == name)) {
            return Err(invalid("uses a parameter name twice"));
        }
        Ok(path)
    }

    /// The REST path of a procedure.
    pub fn of(procedure: &ProcedureInfo) -> Result<Self, ConfigError> {
        match procedure.path() {
            Some(path) => Self::parse(path).map_err(|problem| procedure.mistake(problem)),
            None => Ok(Self::of_name(procedure.name())),
        }
    }

    /// The path of a dotted name, which is where RPC serves it.
    pub fn of_name(name: &str) -> Self {
        let encoded = name.split('.').map(|name| utf8_percent_encode(name, COMPONENT).to_string());
        Self { segments: encoded.map(Segment::Literal).collect() }
    }

    /// The segments, from left to right.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The template without parameter names: equal for two paths that match the same requests.
    pub fn pattern(&self) -> String {
        self.render(|segment, _| if let Segment::Rest(_) = segment { "{+}" } else { "{}" }.into())
    }

    /// The template with each parameter written by `parameter`, which also gets its name.
    pub fn render(&self, mut parameter: impl FnMut(&Segment, &str) -> String) -> String {
        let segments = self.segments.iter().map(|segment| match segment {
            Segment::Literal(text) => text.clone(),
            Segment::Param(name) | Segment::Rest(name) => parameter(segment, name),
        });
        format!("/{}", segments.collect::<Vec<_>>().join("/"))
    }

    pub(crate) fn params(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().filter_map(|segment| match segment {
            Segment::Literal(_) => None,
            Segment::Param(name) | Segment::Rest(name) => Some(name.as_str()),
        })
    }

    /// Each parameter's name and still encoded value in a `path` that matches this template.
    pub(crate) fn captures<'a>(
        &'a self,
        path: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let path = path.strip_suffix('/').unwrap_or(path);
        let values = path.splitn(self.segments.len() + 1, '/').skip(1);
        self.segments.iter().zip(values).filter_map(|(segment, value)| match segment {
            Segment::Literal(_) => None,
            Segment::Param(name) | Segment::Rest(name) => Some((name.as_str(), value)),
        })
    }
}

/// The template as OpenAPI writes it.
impl fmt::Display for RoutePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(|_, name| format!("{{{name}}}")))
    }
}

impl Segment {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let Some(name) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) else {
            return match text {
                "" | "." | ".." => Err("has an empty or dot segment"),
                _ if text.starts_with([':', '*']) => {
                    Err("must write parameters as `{name}` or `{+name}`")
                }
                _ if text.contains(['{', '}']) => Err("must give each parameter a whole segment"),
                _ if text.contains(['?', '#']) => Err("cannot have a query or a fragment"),
                _ => Ok(Self::Literal(utf8_percent_encode(text, PATH).to_string())),
            };
        };
        let rest = name.strip_prefix(['+', '*']);
        let name = rest.unwrap_or(name);
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            return Err("must name parameters with letters, digits, `_` and `-`");
        }
        Ok(if rest.is_some() { Self::Rest(name.into()) } else { Self::Param(name.into()) })
    }
}
