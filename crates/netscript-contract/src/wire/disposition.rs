//! File names in `Content-Disposition`.

use http::HeaderValue;
use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};

use super::url::COMPONENT;

/// The name of a file that came without one.
pub(super) const UNNAMED: &str = "blob";

/// What RFC 8187 does not allow bare.
const EXTENDED: &AsciiSet = &COMPONENT.add(b'\'').add(b'(').add(b')').add(b'*');

pub(super) fn inline(name: &str) -> Result<HeaderValue, http::header::InvalidHeaderValue> {
    let ascii = name.replace(|c| !matches!(c, ' '..='~'), "_");
    let quoted = ascii.replace('\\', r"\\").replace('"', r#"\""#);
    let encoded = utf8_percent_encode(name, EXTENDED);
    format!("inline; filename=\"{quoted}\"; filename*=utf-8''{encoded}").try_into()
}

pub(super) fn file_name(header: &HeaderValue) -> String {
    let parameters = parameters(&String::from_utf8_lossy(header.as_bytes()));
    let extended = find(&parameters, "filename*")
        .and_then(|value| percent_decode_str(value.splitn(3, '\'').last()?).decode_utf8().ok());
    extended.as_deref().or(find(&parameters, "filename")).unwrap_or(UNNAMED).to_owned()
}

fn find<'a>(parameters: &'a [String], name: &str) -> Option<&'a str> {
    let mut pairs = parameters.iter().filter_map(|parameter| parameter.split_once('='));
    pairs.find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
}

/// Splits at semicolons, and removes quotes, escapes and the space outside quotes.
fn parameters(header: &str) -> Vec<String> {
    let (mut parameters, mut current, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut chars = header.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => current.extend(chars.next()),
            ';' if !is_quoted => parameters.push(std::mem::take(&mut current)),
            ' ' | '\t' if !is_quoted && (current.is_empty() || current.ends_with('=')) => {}
            c => current.push(c),
        }
    }
    parameters.push(current);
    parameters
}
