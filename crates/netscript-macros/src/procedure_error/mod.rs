//! `#[derive(ProcedureError)]`.

mod remote;

use heck::ToShoutySnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Fields, LitStr, Variant};

use crate::docs;
use crate::mistakes::{self, Mistakes, set_once};

/// What one variant adds to the implementation.
struct Parts {
    code: String,
    data_type: TokenStream,
    declaration: TokenStream,
    match_arm: TokenStream,
    reading: remote::Reading,
}

pub(crate) fn expand(root: &TokenStream, item: TokenStream) -> TokenStream {
    let item: DeriveInput = match syn::parse2(item) {
        Ok(item) => item,
        Err(mistake) => return mistake.to_compile_error(),
    };
    let mut mistakes = Mistakes::default();
    let mut variants: Vec<Parts> = Vec::new();
    match &item.data {
        _ if !item.generics.params.is_empty() => {
            mistakes.add(&item.generics, "a set of procedure errors cannot be generic");
        }
        Data::Enum(data) => {
            for variant in &data.variants {
                let Some(parts) = mistakes.keep(parts(root, &item, variant)) else { continue };
                if variants.iter().any(|known| known.code == parts.code) {
                    mistakes.add(&variant.ident, format!("the code {} is used twice", parts.code));
                }
                variants.push(parts);
            }
        }
        _ => mistakes
            .add(&item.ident, "derive `ProcedureError` on an enum, with a variant per error"),
    }

    let name = &item.ident;
    let thiserror = thiserror_attribute(&item);
    if let Some(attribute) = thiserror {
        let message = "a set of procedure errors cannot also derive `thiserror::Error`, since `?` \
            turns every `std::error::Error` into a 500. Remove that derive, and give the client's \
            text with `#[procedure_error(message = \"...\")]`";
        mistakes.add(attribute, message);
    }
    let (generics, type_generics, bounds) = item.generics.split_for_impl();
    let is_sound = mistakes.is_empty();
    // After a mistake the trait is still implemented, so that its users add no errors.
    let variants = if is_sound { &variants[..] } else { &[] };
    let otherwise = (!is_sound).then(|| quote!(_ => ::core::unreachable!(),));
    let data_types = variants.iter().map(|parts| &parts.data_type);
    let declarations = variants.iter().map(|parts| &parts.declaration);
    let match_arms = variants.iter().map(|parts| &parts.match_arm);
    let codes = variants.iter().map(|parts| &parts.code);
    let read_types = variants.iter().map(|parts| &parts.reading.data_type);
    let read_bounds = variants.iter().map(|parts| &parts.reading.bound);
    let read_values = variants.iter().map(|parts| &parts.reading.value);
    let own_bounds = bounds.into_iter().flat_map(|bounds| &bounds.predicates);
    // With `std::error::Error`, this would only add conflicts to the message above.
    let conversion = thiserror.is_none().then(|| {
        quote! {
            // Its name explains the conflict that an implementation by hand causes.
            #[allow(dead_code)]
            trait DeclaredErrorsMustNotImplementStdError {}
            impl<T: ::core::error::Error> DeclaredErrorsMustNotImplementStdError for T {}
            impl #generics DeclaredErrorsMustNotImplementStdError for #name #type_generics #bounds {}

            impl #generics ::core::convert::From<#name #type_generics>
                for #root::Error<#name #type_generics> #bounds
            {
                fn from(error: #name #type_generics) -> Self {
                    Self::declared(error)
                }
            }
        }
    });
    quote! {
        #mistakes
        const _: () = {
            #(#data_types)*
            #(#read_types)*

            impl #generics #root::ProcedureError for #name #type_generics #bounds {
                fn declarations() -> ::std::vec::Vec<#root::ErrorDeclaration> {
                    ::std::vec![#(#declarations),*]
                }

                fn into_error(self) -> #root::Error {
                    match self { #(#match_arms)* #otherwise }
                }
            }

            impl #generics #root::client::FromRemote for #name #type_generics
            where #(#own_bounds,)* #(#read_bounds)*
            {
                fn from_remote(error: &#root::client::RemoteError) -> ::core::option::Option<Self> {
                    match error.code() {
                        #(#codes => #read_values,)*
                        _ => ::core::option::Option::None,
                    }
                }
            }

            #conversion
        };
    }
}

/// The first `#[error(...)]`, which is all that one derive can see of thiserror's.
fn thiserror_attribute(item: &DeriveInput) -> Option<&Attribute> {
    let Data::Enum(data) = &item.data else { return None };
    let of_variants = data.variants.iter().flat_map(|variant| &variant.attrs);
    item.attrs.iter().chain(of_variants).find(|attribute| attribute.path().is_ident("error"))
}

fn parts(root: &TokenStream, item: &DeriveInput, variant: &Variant) -> syn::Result<Parts> {
    let (mut code, mut status, mut message) = (None::<LitStr>, None, None::<LitStr>);
    for attribute in variant.attrs.iter().filter(|a| a.path().is_ident("procedure_error")) {
        attribute.parse_nested_meta(|meta| {
            match meta.path.require_ident()?.to_string().as_str() {
                "code" => set_once(&mut code, &meta),
                "message" => set_once(&mut message, &meta),
                "status" => mistakes::status(&meta, 400..=599).map(|given| status = Some(given)),
                _ => Err(meta.error("expected `code`, `status` or `message`")),
            }
        })?;
    }
    let name = &variant.ident;
    let code = code.map_or_else(|| name.unraw().to_string().to_shouty_snake_case(), |c| c.value());
    let status = status.map(|status| quote!(.with_status(#status)));
    let message = message.map(|message| quote!(.with_message(#message)));
    let description = docs::text(&variant.attrs).map(|text| quote!(.with_description(#text)));
    let declaration = quote!(#root::ErrorDeclaration::new(#code) #status #message #description);
    let error = quote!(#root::Error::new(#code) #status #message);

    let (data_type, declaration, match_arm) = match &variant.fields {
        Fields::Unit => (TokenStream::new(), declaration, quote!(Self::#name => #error,)),
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
            let data = &fields.unnamed[0].ty;
            let declaration = quote_spanned!(data.span()=> #declaration.with_data::<#data>());
            (TokenStream::new(), declaration, quote!(Self::#name(data) => #error.with_data(data),))
        }
        Fields::Unnamed(fields) => {
            let message = "an error's data is one type, or named fields";
            return Err(syn::Error::new_spanned(fields, message));
        }
        Fields::Named(fields) => {
            let data = format_ident!("{}{}Data", item.ident, name);
            let names: Vec<_> = fields.named.iter().map(|field| &field.ident).collect();
            let shared = item.attrs.iter().chain(&variant.attrs).filter(|a| is_of_serde(a));
            let fields = fields.named.iter().map(|syn::Field { attrs, ident, ty, .. }| {
                let attrs = attrs.iter().filter(|a| is_of_serde(a) || a.path().is_ident("doc"));
                quote!(#(#attrs)* #ident: #ty)
            });
            let path = |module| format!("{root}::{module}").replace(' ', "");
            let (serde, schemars) = (path("serde"), path("schemars"));
            let data_type = quote! {
                #[derive(#root::serde::Serialize, #root::prelude::JsonSchema)]
                #[serde(crate = #serde)]
                #[schemars(crate = #schemars, inline)]
                #[allow(dead_code)]
                #(#shared)*
                struct #data { #(#fields),* }
            };
            let arm =
                quote!(Self::#name { #(#names),* } => #error.with_data(#data { #(#names),* }),);
            (data_type, quote!(#declaration.with_data::<#data>()), arm)
        }
    };
    Ok(Parts {
        code,
        data_type,
        declaration,
        match_arm,
        reading: remote::reading(root, item, variant),
    })
}

fn is_of_serde(attribute: &Attribute) -> bool {
    ["serde", "schemars"].iter().any(|name| attribute.path().is_ident(name))
}
