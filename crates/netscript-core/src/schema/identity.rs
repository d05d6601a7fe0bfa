//! Which Rust type stands behind each of schemars' definitions, and what to call it.
//!
//! schemars calls `Page<A>` and `Page<B>` `Page` and `Page2`, in the order in which it meets them.

use std::collections::HashMap;

use schemars::SchemaGenerator;

/// From the name that schemars chose to the type's id, such as `shop::Page<shop::Order>`.
pub(super) struct Identities(HashMap<String, String>);

impl Identities {
    /// A generator shows its ids only through `Debug`, as `SchemaUid("id", Contract): "name"`.
    /// A definition that is not found there keeps its name.
    pub(super) fn of(generator: &SchemaGenerator) -> Self {
        let text = format!("{generator:?}");
        let entries = text.split("SchemaUid(\"").skip(1).filter_map(|entry| {
            let (id, rest) = entry.split_once("\", ")?;
            let (name, _) = rest.split_once("): \"")?.1.split_once('"')?;
            Some((name.to_owned(), id.to_owned()))
        });
        Self(entries.collect())
    }

    pub(super) fn id<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    /// The name without schemars' number, and with the type's arguments: `PageOfOrder`.
    pub(super) fn full_name(&self, name: &str) -> String {
        let (path, arguments) = self.id(name).split_once('<').unwrap_or((self.id(name), ""));
        let own = last_segment(path);
        match name.strip_prefix(own) {
            Some(number) if number.bytes().all(|byte| byte.is_ascii_digit()) => match arguments {
                "" => own.into(),
                _ => format!("{own}Of{}", self.spell(arguments)),
            },
            // The author has named it, as by `rename = "{T}Page"`.
            _ => name.into(),
        }
    }

    /// Type arguments in words: `[shop::Order]string>` is `ListOfOrderString`.
    fn spell(&self, arguments: &str) -> String {
        let mut words = String::new();
        for piece in arguments.split_inclusive(['<', '>', '[', ']', '(', ')', ',', ';']) {
            let modules =
                piece.rsplit_once("::").into_iter().flat_map(|(path, _)| path.split("::"));
            words.extend(modules.map(|module| capitalized(self.argument_before(module))));
            words += &capitalized(last_segment(piece));
            words += match piece.chars().last() {
                Some('<') => "Of",
                Some('[') => "ListOf",
                Some('(') => "TupleOf",
                _ => "",
            };
        }
        words
    }

    /// The derive runs arguments together, so what looks like a module can be `Order` and `shop`.
    fn argument_before<'a>(&self, segment: &'a str) -> &'a str {
        let crates = self.0.values().filter_map(|id| id.split_once("::"));
        let arguments = crates.filter_map(|(name, _)| segment.strip_suffix(name));
        let argument = arguments.filter(|it| !it.ends_with('_')).min_by_key(|it| it.len());
        argument.unwrap_or(if segment.starts_with(char::is_uppercase) { segment } else { "" })
    }
}

fn last_segment(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

fn capitalized(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

/// The ASCII words of `text`, run together as the name of a type.
pub(crate) fn pascal_case(text: &str) -> String {
    super::names::identifier(&capitalized(text))
}
