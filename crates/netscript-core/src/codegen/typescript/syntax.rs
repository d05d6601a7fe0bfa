//! Puts any text into TypeScript source so that it stays text.

use serde_json::Value;

use crate::schema::Schema;

/// How long a list may be before it gets a line for each entry.
pub(super) const LINE_WIDTH: usize = 80;

/// Words that cannot name a type, and the names that the module itself binds or relies on.
const RESERVED: &str = "abstract any arguments as asserts await bigint boolean break case catch \
    class commandErrors const continue contract debugger declare default delete do else enum eval \
    eventIterator export extends false finally for function globalThis if implements import in \
    infer instanceof interface intrinsic is keyof let never new null number object oc package \
    private procedure protected public readonly return static string super switch symbol this \
    throw true try type typeof undefined unique unknown var void while with yield";

/// A published name never ends in `_`, so the suffix cannot cause a clash.
pub(super) fn type_name(published: &str) -> String {
    let is_reserved = RESERVED.split(' ').any(|word| word == published);
    format!("{published}{}", if is_reserved { "_" } else { "" })
}

pub(super) fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '\'' | '\\' => format!("\\{c}"),
        _ if is_hidden(c) => c.escape_unicode().to_string(),
        _ => c.to_string(),
    });
    format!("'{}'", escaped.collect::<String>())
}

pub(super) fn strings(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| string(text)).collect::<Vec<_>>().join(", "))
}

/// The name of a property, in a type or in an object literal.
pub(super) fn key(name: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "_$".contains(c);
    match name.chars().next() {
        // In a literal, any other spelling sets the prototype.
        _ if name == "__proto__" => format!("[{}]", string(name)),
        Some(first) if !first.is_ascii_digit() && name.chars().all(is_word) => name.into(),
        _ => string(name),
    }
}

/// An object literal, on one line if it is short.
pub(super) fn object(entries: &[String]) -> String {
    let line = entries.join(", ");
    match entries {
        [] => "{}".into(),
        _ if line.len() <= LINE_WIDTH && !line.contains('\n') => format!("{{ {line} }}"),
        _ => block(entries, ','),
    }
}

/// Braces around `entries`, each on its own lines and followed by `separator`.
pub(super) fn block(entries: &[String], separator: char) -> String {
    let lines: String = entries.iter().map(|entry| format!("\n{entry}{separator}")).collect();
    format!("{{{}\n}}", indent(&lines))
}

/// Indents every line but the first.
pub(super) fn indent(code: &str) -> String {
    code.replace('\n', "\n  ")
}

/// Whether a character ends a line, or changes how an editor shows the text around it.
fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A documentation comment.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Doc {
    lines: Vec<String>,
}

impl Doc {
    pub(super) fn of(schema: &Schema<'_>) -> Self {
        Self::default()
            .paragraph(schema.title)
            .paragraph(schema.description)
            .deprecated(schema.is_deprecated)
    }

    pub(super) fn paragraph(mut self, text: Option<&str>) -> Self {
        if let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) {
            self.lines.extend((!self.lines.is_empty()).then(String::new));
            self.lines.extend(text.lines().map(inert));
        }
        self
    }

    pub(super) fn deprecated(mut self, is_deprecated: bool) -> Self {
        self.lines.extend(is_deprecated.then(|| "@deprecated".into()));
        self
    }

    pub(super) fn default_value(mut self, value: Option<&Value>) -> Self {
        self.lines.extend(value.map(|value| format!("@default {}", inert(&value.to_string()))));
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn above(&self, code: &str) -> String {
        match &self.lines[..] {
            [] => code.into(),
            [line] => format!("/** {line} */\n{code}"),
            lines => {
                let starred = |line| format!(" * {line}").trim_end().to_owned() + "\n";
                format!("/**\n{} */\n{code}", lines.iter().map(starred).collect::<String>())
            }
        }
    }
}

/// A line that can neither end its comment nor act as a tag, such as `@ts-ignore`.
fn inert(line: &str) -> String {
    let mut text = String::new();
    let mut previous = ' ';
    for c in line.chars() {
        let starts_tag = c == '@' && !previous.is_alphanumeric() && previous != '`';
        if starts_tag || (previous, c) == ('*', '/') {
            text.push('\\');
        }
        text.push(if is_hidden(c) { ' ' } else { c });
        previous = c;
    }
    text
}
