//! How a client reads a variant back.

use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Attribute, DeriveInput, Field, Fields, Meta, Variant};

/// What one variant adds to the implementation of `FromRemote`.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) data_type: TokenStream,
    /// With `for<..>` it is checked only where a client reads the error, so data needs no
    /// `Deserialize` until then.
    pub(super) bound: TokenStream,
    /// An `Option<Self>` from `error`.
    pub(super) value: TokenStream,
}

pub(super) fn reading(root: &TokenStream, item: &DeriveInput, variant: &Variant) -> Reading {
    let name = &variant.ident;
    let bound = |data: &TokenStream| quote!(for<'de> #data: #root::serde::Deserialize<'de>,);
    let fields = match &variant.fields {
        Fields::Named(fields) => &fields.named,
        Fields::Unit => {
            let value = quote!(::core::option::Option::Some(Self::#name));
            return Reading { value, ..Reading::default() };
        }
        Fields::Unnamed(fields) => {
            let data = &fields.unnamed[0].ty;
            let value = quote!(error.data::<#data>().map(Self::#name));
            return Reading { bound: bound(&quote!(#data)), value, ..Reading::default() };
        }
    };

    // The struct is generic over its fields, or deriving would need `Deserialize` of them at once.
    let (mut parameters, mut arguments, mut members) = (Vec::new(), Vec::new(), Vec::new());
    for (index, field @ Field { ident, ty, .. }) in fields.iter().enumerate() {
        let attributes = of_serde(&field.attrs);
        if names_a_reading_function(field) {
            members.push(quote!(#(#attributes)* #ident: #ty));
        } else {
            let parameter = format_ident!("__Field{index}");
            members.push(quote!(#(#attributes)* #ident: #parameter));
            parameters.push(parameter);
            arguments.push(ty);
        }
    }
    let data = format_ident!("{}{}Received", item.ident, name);
    let shared = of_serde(&item.attrs).chain(of_serde(&variant.attrs));
    let serde = format!("{root}::serde").replace(' ', "");
    let names: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let concrete = quote!(#data<#(#arguments),*>);
    Reading {
        data_type: quote! {
            #[derive(#root::serde::Deserialize)]
            #[serde(crate = #serde)]
            #(#shared)*
            struct #data<#(#parameters),*> { #(#members),* }
        },
        bound: bound(&concrete),
        value: quote!(error.data::<#concrete>().map(|data| Self::#name { #(#names: data.#names),* })),
    }
}

fn of_serde(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("serde"))
}

/// Whether serde gets the field's value from a function, which needs the real type.
fn names_a_reading_function(field: &Field) -> bool {
    of_serde(&field.attrs).any(|attribute| {
        let Meta::List(list) = &attribute.meta else { return false };
        let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
        tokens.windows(2).any(|pair| match pair {
            [TokenTree::Ident(option), TokenTree::Punct(equals)] if equals.as_char() == '=' => {
                ["with", "deserialize_with", "default"].iter().any(|name| option == name)
            }
            _ => false,
        })
    })
}
