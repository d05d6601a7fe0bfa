//! The spellings of a request's path.

use std::borrow::Cow;

use http::Uri;
use percent_encoding::percent_decode_str;

/// Escapes that the decoded path keeps, because decoding them would change its structure.
const RESERVED: &str = "%/?#;:@&=+$,";

/// Resolves `.` and `..`, also where they are spelled with `%2e`.
pub(crate) fn resolve_dots(uri: &mut Uri) {
    let path = uri.path();
    let may_have_dots = path.bytes().any(|byte| matches!(byte, b'.' | b'%'));
    if !may_have_dots || !path.starts_with('/') || path.split('/').all(|s| dots(s) == 0) {
        return;
    }
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match dots(segment) {
            0 => kept.push(segment),
            1 => {}
            _ => drop(kept.pop()),
        }
    }
    kept.extend(path.rsplit('/').next().filter(|last| dots(last) > 0).map(|_| ""));
    set_path(uri, &format!("/{}", kept.join("/")));
}

fn dots(segment: &str) -> usize {
    let is = |text: &str| percent_decode_str(segment).eq(text.bytes());
    usize::from(is(".")) + 2 * usize::from(is(".."))
}

/// Replaces the path with one made of pieces of valid paths, and keeps the rest.
pub(crate) fn set_path(uri: &mut Uri, path: &str) {
    let target = uri.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
    let mut parts = std::mem::take(uri).into_parts();
    parts.path_and_query = target.parse().ok();
    *uri = Uri::from_parts(parts).unwrap_or_default();
}

/// The path with its escapes decoded once, except the reserved and the malformed ones.
pub(crate) fn decode(path: &str) -> Cow<'_, str> {
    if !path.contains('%') {
        return path.into();
    }
    let (mut decoded, mut rest) = (String::with_capacity(path.len()), path);
    while let Some(first) = rest.chars().next() {
        let escaped = (first == '%').then(|| escaped_char(rest)).flatten();
        let (c, width) = escaped.map_or((first, first.len_utf8()), |c| (c, 3 * c.len_utf8()));
        decoded.push(c);
        rest = &rest[width..];
    }
    decoded.into()
}

/// The unreserved character whose escapes start `text`.
fn escaped_char(text: &str) -> Option<char> {
    let c = (1..=4).find_map(|count| {
        let decoded = percent_decode_str(text.get(..3 * count)?).decode_utf8().ok()?;
        decoded.chars().next().filter(|c| c.len_utf8() == count && decoded.len() == count)
    });
    c.filter(|c| !RESERVED.contains(*c))
}

/// The rest of `path` if it is `prefix` or continues it after a slash.
pub(crate) fn below<'a>(prefix: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(prefix)?;
    (rest.is_empty() || rest.starts_with('/') || prefix.ends_with('/')).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_segments_resolve_as_in_a_browser() {
        for (written, resolved) in [
            ("/a/../b?x=/../y", "/b?x=/../y"),
            ("/a/%2E%2e/b/%2e/c", "/b/c"),
            ("/a/b/..", "/a/"),
            ("/../..", "/"),
            ("/a//../b", "/a/b"),
            ("/a/.../..b/%252e", "/a/.../..b/%252e"),
        ] {
            let mut uri = written.parse().unwrap();
            resolve_dots(&mut uri);
            assert_eq!(uri, resolved);
        }
    }

    #[test]
    fn decoding_keeps_reserved_and_malformed_escapes() {
        assert_eq!(
            decode("/a%20b/%C3%A9%2f%25%41/%zz%C3/%F0%9F%A6%80%"),
            "/a b/é%2f%25A/%zz%C3/🦀%"
        );
    }
}
