use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::spanned::Spanned;

/// Collects independent mistakes, so that one compilation reports them all.
#[derive(Default)]
pub(crate) struct Mistakes(Vec<syn::Error>);

impl Mistakes {
    pub(crate) fn add(&mut self, place: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(place, message));
    }

    pub(crate) fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|mistake| self.0.push(mistake)).ok()
    }

    pub(crate) const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl ToTokens for Mistakes {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// Reads `= value` into an option that must not be given twice.
pub(crate) fn set_once<T: Parse>(
    slot: &mut Option<T>,
    meta: &ParseNestedMeta<'_>,
) -> syn::Result<()> {
    if slot.is_some() {
        return Err(meta.error("this option is given twice"));
    }
    *slot = Some(meta.value()?.parse()?);
    Ok(())
}

/// Reads `= <status>`, which must be within `allowed`.
pub(crate) fn status(
    meta: &ParseNestedMeta<'_>,
    allowed: std::ops::RangeInclusive<u16>,
) -> syn::Result<u16> {
    let literal: syn::LitInt = meta.value()?.parse()?;
    let status = literal.base10_parse().ok().filter(|status| allowed.contains(status));
    let message = format!("the status must be from {} to {}", allowed.start(), allowed.end());
    status.ok_or_else(|| syn::Error::new(literal.span(), message))
}

/// Reads `= <word>`, which must be one of `allowed`.
pub(crate) fn word(meta: &ParseNestedMeta<'_>, allowed: &[&str]) -> syn::Result<syn::Ident> {
    let given: syn::Expr = meta.value()?.parse()?;
    let text = given.to_token_stream().to_string();
    let word = allowed.iter().find(|word| **word == text.trim_matches('"'));
    let expected =
        || syn::Error::new(given.span(), format!("expected `{}`", allowed.join("` or `")));
    word.map(|word| syn::Ident::new(word, given.span())).ok_or_else(expected)
}
