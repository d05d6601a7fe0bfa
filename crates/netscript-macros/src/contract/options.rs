//! `#[procedure(...)]`.

use heck::ToLowerCamelCase;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprArray, Ident, LitStr, Meta, TraitItemFn};

use super::signature::Signature;
use crate::docs;
use crate::mistakes::{self, set_once};

const KNOWN: &str = "`get`, `post`, `put`, `patch`, `delete`, `head`, `status`, `name`, `auth`, \
    `scopes`, `roles`, `audience`, `tags`, `summary`, `description`, `operation_id`, \
    `idempotent`, `tool`, `deprecated`, `detailed_input`, `detailed_output`, `body_limit` or `timeout`";

#[derive(Default)]
pub(super) struct Options {
    name: Option<LitStr>,
    auth: Option<Ident>,
    audience: Option<Ident>,
    scopes: Option<ExprArray>,
    roles: Option<ExprArray>,
    /// Calls of the builder, in order. A later one overrides what the doc comment gave.
    calls: TokenStream,
    given: Vec<String>,
}

impl Options {
    /// Reads the attribute and removes it from the method.
    pub(super) fn take(root: &TokenStream, method: &mut TraitItemFn) -> syn::Result<Self> {
        let attributes = method.attrs.extract_if(.., |a| a.path().is_ident("procedure"));
        let attributes: Vec<_> = attributes.collect();
        let mut options = Self::default();
        let (summary, description) = docs::summary_and_description(&method.attrs);
        options.calls.extend(summary.map(|text| quote!(.summary(#text))));
        options.calls.extend(description.map(|text| quote!(.description(#text))));
        if method.attrs.iter().any(|attribute| attribute.path().is_ident("deprecated")) {
            options.calls.extend(quote!(.deprecated()));
        }
        for attribute in attributes.iter().filter(|a| !matches!(a.meta, Meta::Path(_))) {
            attribute.parse_nested_meta(|meta| options.read(root, &meta))?;
        }
        options.check_access()?;
        Ok(options)
    }

    fn read(&mut self, root: &TokenStream, meta: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let option = meta.path.require_ident()?;
        let name = option.to_string();
        let is_route = ["get", "post", "put", "patch", "delete", "head"].contains(&&*name);
        let slot = if is_route { "route".to_owned() } else { name.clone() };
        if self.given.contains(&slot) {
            return Err(meta.error(format!("the {slot} is given twice")));
        }
        self.given.push(slot);
        let call = match name.as_str() {
            _ if is_route => {
                let method = format_ident!("{}", name.to_uppercase());
                let method = quote!(#root::http::Method::#method);
                match meta.input.peek(syn::Token![=]) {
                    true => route_path(meta).map(|path| quote!(.route(#method, #path)))?,
                    false => quote!(.method(#method)),
                }
            }
            "status" => mistakes::status(meta, 200..=399).map(|status| quote!(.status(#status)))?,
            "summary" | "description" | "operation_id" | "body_limit" | "timeout" => {
                let value: Expr = meta.value()?.parse()?;
                quote!(.#option(#value))
            }
            "idempotent" if meta.input.peek(syn::Token![=]) => idempotency(meta)?,
            "idempotent" | "deprecated" | "detailed_input" | "detailed_output" => {
                quote!(.#option())
            }
            "tool" if meta.input.peek(syn::Token![=]) => {
                let name: Expr = meta.value()?.parse()?;
                quote!(.tool_named(#name))
            }
            "tool" => quote!(.tool()),
            "tags" => list(meta)?.elems.iter().map(|tag| quote!(.tag(#tag))).collect(),
            "name" => return set_once(&mut self.name, meta),
            "scopes" => return list(meta).map(|list| self.scopes = Some(list)),
            "roles" => return list(meta).map(|list| self.roles = Some(list)),
            "auth" => {
                return mistakes::word(meta, &["required", "none", "optional"])
                    .map(|w| self.auth = Some(w));
            }
            "audience" => {
                return mistakes::word(meta, &["internal"]).map(|w| self.audience = Some(w));
            }
            _ => return Err(meta.error(format!("unknown option; expected {KNOWN}"))),
        };
        self.calls.extend(call);
        Ok(())
    }

    fn check_access(&self) -> syn::Result<()> {
        let demands_more = self.scopes.is_some() || self.roles.is_some() || self.audience.is_some();
        match &self.auth {
            Some(auth) if auth == "none" && demands_more => Err(Error::new(
                auth.span(),
                "an anonymous procedure cannot require scopes, roles or an audience",
            )),
            Some(auth) if auth == "optional" && demands_more => Err(Error::new(
                auth.span(),
                "anyone may call with `auth = optional`, so it cannot require scopes, roles or an \
                 audience; check `cx.try_principal()` in the handler",
            )),
            _ => Ok(()),
        }
    }

    /// An expression for the `Procedure`.
    pub(super) fn declaration(
        &self,
        root: &TokenStream,
        signature: &Signature,
        tag: Option<&LitStr>,
    ) -> TokenStream {
        let default_name = || signature.name.unraw().to_string().to_lower_camel_case();
        let name = self.name.as_ref().map_or_else(default_name, LitStr::value);
        let (calls, access) = (&self.calls, self.access(root));
        let tag = tag.map(|tag| quote!(.tag(#tag)));
        let types = signature.procedure_type(root);
        let new = quote_spanned!(Span::call_site().located_at(signature.name.span())=> <#types>::new(#name));
        quote!(#new #tag #calls #access)
    }

    fn access(&self, root: &TokenStream) -> Option<TokenStream> {
        let Self { auth, audience, scopes, roles, .. } = self;
        let mut access = match (audience, auth.is_some() || scopes.is_some() || roles.is_some()) {
            (Some(_), _) => quote!(#root::Access::internal()),
            (None, true) => quote!(#root::Access::required()),
            (None, false) => return None,
        };
        access.extend(auth.as_ref().map(|auth| {
            let variant = format_ident!("{}", heck::AsUpperCamelCase(auth.to_string()).to_string());
            quote!(.with_authentication(#root::Authentication::#variant))
        }));
        access.extend(scopes.as_ref().map(|scopes| quote!(.with_scopes(#scopes))));
        access.extend(roles.as_ref().map(|roles| quote!(.with_roles(#roles))));
        Some(quote!(.access(#access)))
    }
}

/// Reads `= optional`, `= optional("field")` or `= "field"`.
fn idempotency(meta: &ParseNestedMeta<'_>) -> syn::Result<TokenStream> {
    let is_optional = |it: &Expr| matches!(it, Expr::Path(it) if it.path.is_ident("optional"));
    Ok(match meta.value()?.parse()? {
        word if is_optional(&word) => quote!(.optionally_idempotent()),
        Expr::Call(syn::ExprCall { func, args, .. }) if is_optional(&func) => {
            quote!(.idempotent_by(#args).optionally_idempotent())
        }
        field => quote!(.idempotent_by(#field)),
    })
}

fn route_path(meta: &ParseNestedMeta<'_>) -> syn::Result<LitStr> {
    let path: LitStr = meta.value()?.parse()?;
    match path.value() {
        text if !text.starts_with('/') => Err(Error::new(path.span(), "a path starts with `/`")),
        text if text.contains("/:") => {
            Err(Error::new(path.span(), "write a parameter as `{name}`, not `:name`"))
        }
        _ => Ok(path),
    }
}

fn list(meta: &ParseNestedMeta<'_>) -> syn::Result<ExprArray> {
    match meta.value()?.parse()? {
        Expr::Array(list) if !list.elems.is_empty() => Ok(list),
        other => Err(Error::new(other.span(), "expected a list such as `[\"a\", \"b\"]`")),
    }
}
