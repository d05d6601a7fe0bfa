//! The `headers` of a detailed input.

use std::borrow::Cow;

use http::HeaderMap;
use http::header::COOKIE;

use crate::json::{Node, Object};
use crate::schema::shape::Kind;
use crate::schema::{ShapeId, Shapes};

/// The headers that `shape` takes, under the names that it has for them.
pub(super) fn read<'a>(
    headers: &'a HeaderMap,
    shapes: &Shapes,
    shape: Option<ShapeId>,
) -> Node<'a> {
    let objects = shape.map(|shape| shapes.objects(shape)).unwrap_or_default();
    let takes_all = objects.is_empty() || objects.iter().any(|object| object.is_open());
    let mut entries = Object::form();
    for name in headers.keys() {
        let mut names = objects.iter().flat_map(|object| object.names());
        let declared = names.find(|(own, _)| own.eq_ignore_ascii_case(name.as_str()));
        let (key, is_list) = match declared {
            Some((own, shape)) => {
                let is_list = shapes.kinds(shape).iter().all(|it| matches!(it, Kind::List(_)));
                (Cow::Owned(own.to_owned()), is_list)
            }
            None if takes_all => (name.as_str().into(), false),
            None => continue,
        };
        let lines = headers.get_all(name).iter().map(|line| str::from_utf8(line.as_bytes()));
        *entries.entry(key) = match lines.collect::<Result<Vec<_>, _>>() {
            Err(_) => Node::Invalid("must be UTF-8"),
            Ok(lines) if is_list => {
                let items = lines.into_iter().flat_map(items).map(|item| Node::Field(item.into()));
                Node::Indexed(items.enumerate().collect())
            }
            Ok(lines) => Node::Field(lines.join(if name == COOKIE { "; " } else { ", " }).into()),
        };
    }
    entries.into()
}

/// Splits a list at the commas that are outside quotes.
fn items(line: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let items = line.split(move |c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        c == ',' && !is_quoted
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}
