use std::borrow::Cow;

/// JSON text with U+FFFD for each escaped half of a surrogate pair that stands alone. JavaScript
/// writes one when it has cut an emoji in two, and no Rust string can hold it.
pub(crate) fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit(at) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => next = at + 12,
            Some(0xD800..0xE000) => mended.to_mut().replace_range(at..at + 6, r"\ufffd"),
            _ => {}
        }
    }
    mended
}
