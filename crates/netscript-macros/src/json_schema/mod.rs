//! The preludes' `#[derive(JsonSchema)]`: schemars' own, run on a copy of the type that notes what
//! schemars would pass over. `netscript-core` acts on the notes when it publishes the schema.

mod fields;
mod options;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, parse_quote};

use options::Options;

/// Makes `#[contract]` remove its item. A derive cannot change a type, so it derives on a copy,
/// which must then go for the implementation to be the original's.
pub(crate) const DISCARD: &str = "discard_after_derive";

const READ_BY_SCHEMARS: [&str; 7] =
    ["doc", "deprecated", "repr", "serde", "schemars", "validate", "garde"];

pub(crate) fn expand(root: &TokenStream, item: TokenStream) -> TokenStream {
    let mut item: DeriveInput = match syn::parse2(item) {
        Ok(item) => item,
        Err(mistake) => return mistake.to_compile_error(),
    };
    let serde = Options::of(&item.attrs, "serde");
    let (name, tag) = (item.ident.unraw().to_string(), serde.text("tag"));
    let mut findings = fields::Findings::default();
    keep_known(&mut item.attrs);
    match &mut item.data {
        Data::Struct(data) => {
            fields::annotate(&name, &mut data.fields, &mut findings);
            item.attrs.extend(fields::unlisted(&data.fields));
            if let Some(tag) = tag {
                let renamed = serde.text("rename").or(serde.list("rename").text("serialize"));
                let value = renamed.unwrap_or(name);
                item.attrs.push(note("tag", &quote!([#tag, #value])));
            }
        }
        Data::Enum(data) => {
            let of_variants = data.variants.iter().map(|it| Options::of(&it.attrs, "serde"));
            let aliases: Vec<_> = of_variants.flat_map(|serde| serde.texts("alias")).collect();
            let tag = tag.map_or(quote!(null), |tag| quote!(#tag));
            for variant in &mut data.variants {
                keep_known(&mut variant.attrs);
                fields::annotate(&name, &mut variant.fields, &mut findings);
                variant.attrs.extend(fields::unlisted(&variant.fields));
                if Options::of(&variant.attrs, "serde").has("other") {
                    let other = quote!({ "tag": #tag, "aliases": [#(#aliases),*] });
                    variant.attrs.push(note("other", &other));
                }
            }
        }
        Data::Union(_) => {}
    }
    if let Some(field) = findings.constrained.filter(|_| serde.has("from") || serde.has("try_from"))
    {
        findings.refusal = Some(format!(
            "it is read through another type, so the constraint on `{field}` would not be checked. \
             Move the constraint to the type that `from` or `try_from` names"
        ));
    }
    item.attrs.extend(findings.refusal.map(|text| note("refusal", &quote!(#text))));

    let discard = quote::format_ident!("{DISCARD}");
    let group = findings.has_optional_group.then(fields::group_function);
    quote! {
        const _: () = {
            #[allow(unused_imports)]
            use #root::schemars;
            #group

            #[derive(#root::schemars::JsonSchema)]
            #[#root::contract(#discard)]
            #item
        };
    }
}

/// The other attributes belong to derives that do not run on the copy.
fn keep_known(attributes: &mut Vec<Attribute>) {
    attributes.retain(|it| READ_BY_SCHEMARS.iter().any(|name| it.path().is_ident(name)));
}

fn note(name: &str, json: &TokenStream) -> Attribute {
    let key = format!("x-netscript-{name}");
    parse_quote!(#[schemars(extend(#key = #json))])
}
