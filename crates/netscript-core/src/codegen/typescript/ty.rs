//! TypeScript types, and how they are printed.

use super::Direction;
use super::declarations::Declarations;
use super::syntax::{Doc, LINE_WIDTH, block, indent, key};

#[derive(Clone, PartialEq)]
pub(super) enum Ty<'s> {
    Keyword(&'static str),
    Literal(String),
    /// A type of JavaScript's own, with its type arguments.
    Global(&'static str, Vec<Self>),
    /// A type of the contract, by its published name.
    Named(&'s str),
    /// A type of the contract, with any value allowed under the keys that it does not name.
    Loosened(&'s str),
    Array(Box<Self>),
    Tuple(Vec<Self>, Option<Box<Self>>),
    /// The named properties, and the type of all others.
    Object(Vec<Property<'s>>, Option<Box<Self>>),
    Union(Vec<(Doc, Self)>),
    Intersection(Vec<Self>),
}

#[derive(Clone, PartialEq)]
pub(super) struct Property<'s> {
    pub(super) doc: Doc,
    pub(super) name: &'s str,
    pub(super) required: bool,
    pub(super) ty: Ty<'s>,
}

impl<'s> Ty<'s> {
    pub(super) const NEVER: Self = Self::Keyword("never");
    pub(super) const NULL: Self = Self::Keyword("null");
    pub(super) const UNDEFINED: Self = Self::Keyword("undefined");
    pub(super) const UNKNOWN: Self = Self::Keyword("unknown");

    pub(super) fn any_of(members: impl IntoIterator<Item = Self>) -> Self {
        Self::union(members.into_iter().map(|member| (Doc::default(), member)))
    }

    pub(super) fn union(members: impl IntoIterator<Item = (Doc, Self)>) -> Self {
        let mut flat = Vec::new();
        for (doc, member) in members {
            let inner = match member {
                Self::Keyword("unknown") => return Self::UNKNOWN,
                Self::Keyword("never") => continue,
                Self::Union(inner) => inner,
                member => vec![(Doc::default(), member)],
            };
            let mut doc = Some(doc).filter(|doc| !doc.is_empty());
            for (own_doc, member) in inner {
                // Only keywords repeat in practice, and a long enum is not searched for each value.
                let is_repeat = matches!(member, Self::Keyword(_))
                    && flat.iter().any(|(_, known)| *known == member);
                if !is_repeat {
                    flat.push((doc.take().unwrap_or(own_doc), member));
                }
            }
        }
        match flat.len() {
            0 => Self::NEVER,
            1 => flat.remove(0).1,
            _ => Self::Union(flat),
        }
    }

    pub(super) fn all_of(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|part| *part != Self::UNKNOWN).collect();
        match parts.len() {
            0 => Self::UNKNOWN,
            1 => parts.remove(0),
            _ => Self::Intersection(parts),
        }
    }

    pub(super) fn without_null(self) -> Self {
        match self {
            Self::Keyword("null") => Self::NEVER,
            Self::Union(all) => Self::union(all.into_iter().filter(|(_, ty)| *ty != Self::NULL)),
            other => other,
        }
    }

    /// The contract's types that this one mentions.
    pub(super) fn names(&self) -> Vec<&'s str> {
        let inner: Vec<&Self> = match self {
            Self::Named(name) | Self::Loosened(name) => return vec![name],
            Self::Keyword(_) | Self::Literal(_) => Vec::new(),
            Self::Global(_, inner) | Self::Intersection(inner) => inner.iter().collect(),
            Self::Array(item) => vec![item],
            Self::Tuple(items, rest) => items.iter().chain(rest.as_deref()).collect(),
            Self::Object(named, others) => {
                named.iter().map(|property| &property.ty).chain(others.as_deref()).collect()
            }
            Self::Union(members) => members.iter().map(|(_, member)| member).collect(),
        };
        inner.into_iter().flat_map(Self::names).collect()
    }
}

/// Prints the types of one direction. A union of several lines starts with a line break.
#[derive(Clone, Copy)]
pub(super) struct Printer<'d> {
    pub(super) declarations: &'d Declarations<'d>,
    pub(super) direction: Direction,
}

impl Printer<'_> {
    pub(super) fn print(self, ty: &Ty<'_>) -> String {
        match ty {
            Ty::Keyword(word) => (*word).into(),
            Ty::Literal(code) => code.clone(),
            Ty::Named(name) => self.declarations.name(name, self.direction).into(),
            Ty::Loosened(name) => {
                let name = self.declarations.name(name, self.direction);
                format!("{{ [$ in keyof {name}]: string extends $ ? unknown : {name}[$] }}")
            }
            Ty::Global(name, arguments) => self.global(name, arguments),
            Ty::Array(item) => self.array(item),
            Ty::Tuple(items, rest) => {
                let rest = rest.iter().map(|item| format!("...{}", self.array(item)));
                let items: Vec<_> = items.iter().map(|item| self.print(item)).chain(rest).collect();
                format!("[{}]", items.join(", "))
            }
            Ty::Object(named, others) => self.object(named, others.as_deref()),
            Ty::Union(members) => self.union(members),
            Ty::Intersection(parts) => {
                parts.iter().map(|part| self.operand(part)).collect::<Vec<_>>().join(" & ")
            }
        }
    }

    /// `head` and then the type, as in `name: string` or `type Name = string`.
    pub(super) fn after(self, head: &str, ty: &Ty<'_>) -> String {
        let code = self.print(ty);
        format!("{head}{}{code}", if code.starts_with('\n') { "" } else { " " })
    }

    pub(super) fn between(self, open: &str, ty: &Ty<'_>, close: &str) -> String {
        let code = self.print(ty);
        format!("{open}{code}{}{close}", if code.starts_with('\n') { "\n" } else { "" })
    }

    fn global(self, name: &str, arguments: &[Ty<'_>]) -> String {
        let scope = if self.declarations.declares(name) { "globalThis." } else { "" };
        let arguments: Vec<_> = arguments.iter().map(|argument| self.print(argument)).collect();
        match &arguments[..] {
            [] => format!("{scope}{name}"),
            _ => format!("{scope}{name}<{}>", arguments.join(", ")),
        }
    }

    fn array(self, item: &Ty<'_>) -> String {
        self.operand(item) + "[]"
    }

    fn operand(self, ty: &Ty<'_>) -> String {
        match ty {
            Ty::Union(_) | Ty::Intersection(_) => self.between("(", ty, ")"),
            _ => self.print(ty),
        }
    }

    fn object(self, named: &[Property<'_>], others: Option<&Ty<'_>>) -> String {
        let named = named.iter().map(|Property { doc, name, required, ty }| {
            let head = format!("{}{}:", key(name), if *required { "" } else { "?" });
            doc.above(&self.after(&head, ty))
        });
        // Unlike `Record`, an index signature may refer to the type that it is in.
        let others = others.map(|ty| self.after("[key: string]:", ty));
        let entries: Vec<_> = named.chain(others).collect();
        let line = entries.join("; ");
        match entries.len() {
            0 => "{}".into(),
            1 | 2 if line.len() <= LINE_WIDTH && !line.contains('\n') => format!("{{ {line} }}"),
            _ => block(&entries, ';'),
        }
    }

    fn union(self, members: &[(Doc, Ty<'_>)]) -> String {
        let printed: Vec<_> = members.iter().map(|(_, member)| self.print(member)).collect();
        let line = printed.join(" | ");
        let has_docs = members.iter().any(|(doc, _)| !doc.is_empty());
        if !has_docs && line.len() <= LINE_WIDTH && !line.contains('\n') {
            return line;
        }
        let lines = members
            .iter()
            .zip(printed)
            .map(|((doc, _), code)| format!("\n{}", doc.above(&format!("| {}", indent(&code)))));
        indent(&lines.collect::<String>())
    }
}
