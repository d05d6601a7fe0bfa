//! Reads other crates' attributes. It never objects: their own derives report the mistakes.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Token};

/// The items of `#[name(...)]`.
#[derive(Default)]
pub(super) struct Options(Vec<Meta>);

impl Options {
    pub(super) fn of(attributes: &[Attribute], name: &str) -> Self {
        Self(attributes.iter().map(|it| it.meta.clone()).collect()).list(name)
    }

    /// The items of `#[schemars]`, and the limits that schemars takes from `validator` and `garde`.
    pub(super) fn of_constraints(attributes: &[Attribute]) -> Self {
        let mut all = Self::of(attributes, "schemars");
        let others = ["validate", "garde"].map(|name| Self::of(attributes, name));
        for name in ["length", "range"] {
            let limit = others.iter().find_map(|it| it.named(name).next());
            all.0.extend(limit.filter(|_| !all.has(name)).cloned());
        }
        all
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Meta> {
        self.0.iter().filter(move |meta| meta.path().is_ident(name))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// What is between the brackets of `name(...)`.
    pub(super) fn arguments(&self, name: &str) -> impl Iterator<Item = TokenStream> {
        self.named(name).filter_map(|meta| Some(meta.require_list().ok()?.tokens.clone()))
    }

    pub(super) fn list(&self, name: &str) -> Self {
        Self(self.arguments(name).flat_map(|it| items.parse2(it).unwrap_or_default()).collect())
    }

    /// The values of `name = ...`.
    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &Expr> {
        self.named(name).filter_map(|meta| Some(&meta.require_name_value().ok()?.value))
    }

    pub(super) fn texts(&self, name: &str) -> Vec<String> {
        self.values(name).filter_map(text).collect()
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.values(name).find_map(text)
    }
}

pub(super) fn text(value: &Expr) -> Option<String> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        Expr::Group(group) => text(&group.expr),
        _ => None,
    }
}

/// Skips what is no `Meta`, such as schemars' `!with`.
fn items(input: ParseStream<'_>) -> syn::Result<Vec<Meta>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        if input.fork().parse::<Meta>().is_ok() {
            items.push(input.parse()?);
        }
        while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            input.parse::<TokenTree>()?;
        }
    }
    Ok(items)
}
