//! `#[contract]`.

mod client;
mod options;
mod signature;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::{ItemTrait, LitStr, TraitItem, parse_quote};

use crate::mistakes::{Mistakes, set_once};
use options::Options;
use signature::Signature;

#[derive(Default)]
struct Arguments {
    path: Option<LitStr>,
    prefix: Option<LitStr>,
    tag: Option<LitStr>,
    events: Option<syn::ExprArray>,
}

struct Procedure {
    signature: Signature,
    /// An expression for its `Procedure`.
    declaration: TokenStream,
    /// The `cfg` attributes of its method.
    conditions: Vec<syn::Attribute>,
    deprecation: Option<syn::Attribute>,
}

pub(crate) fn expand(root: &TokenStream, arguments: TokenStream, item: TokenStream) -> TokenStream {
    if arguments.to_string() == crate::json_schema::DISCARD {
        return TokenStream::new();
    }
    let mut mistakes = Mistakes::default();
    let Ok(mut item) = syn::parse2::<ItemTrait>(item.clone()) else {
        mistakes.add(item.clone().into_iter().next(), "`#[contract]` goes on a trait");
        return quote!(#mistakes #item);
    };
    let arguments = mistakes.keep(Arguments::parse(arguments)).unwrap_or_default();
    let is_generic = !item.generics.params.is_empty();
    if is_generic {
        mistakes.add(&item.generics, "a contract cannot be generic");
    }

    let mut procedures = Vec::new();
    for member in &mut item.items {
        let TraitItem::Fn(method) = member else {
            mistakes.add(member, "a contract holds only procedures; `type Cx` is added for you");
            continue;
        };
        let options = mistakes.keep(Options::take(root, method));
        let signature = mistakes.keep(Signature::take(root, method));
        if let Some((options, signature)) = options.zip(signature) {
            let declaration = options.declaration(root, &signature, arguments.tag.as_ref());
            let conditions = method.attrs.iter().filter(|a| a.path().is_ident("cfg")).cloned();
            let conditions = conditions.collect();
            let deprecation =
                method.attrs.iter().find(|a| a.path().is_ident("deprecated")).cloned();
            procedures.push(Procedure { signature, declaration, conditions, deprecation });
        }
    }
    item.supertraits.extend::<[syn::TypeParamBound; 3]>([
        parse_quote!(::core::marker::Send),
        parse_quote!(::core::marker::Sync),
        parse_quote!('static),
    ]);
    if signature::mentions_own_context(&item) {
        item.items.insert(
            0,
            parse_quote! {
                /// Your own context, built for each call; or `()`.
                type Cx: #root::FromCall<Self>;
            },
        );
    }
    let named_value = (!is_generic).then(|| named_value(root, &item, &arguments, &procedures));
    let client = (!is_generic).then(|| client::expand(root, &item, &arguments, &procedures));
    quote!(#mistakes #item #named_value #client)
}

impl Arguments {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut arguments = Self::default();
        let parser =
            syn::meta::parser(|meta| match meta.path.require_ident()?.to_string().as_str() {
                "path" => set_once(&mut arguments.path, &meta),
                "prefix" => set_once(&mut arguments.prefix, &meta),
                "tag" => set_once(&mut arguments.tag, &meta),
                "events" => set_once(&mut arguments.events, &meta),
                _ => Err(meta.error("expected `path`, `prefix`, `tag` or `events`")),
            });
        parser.parse2(tokens)?;
        Ok(arguments)
    }

    /// Places `tree`, which is a `Contract` or a `Router`, as the arguments say.
    fn place(&self, kind: &TokenStream, tree: TokenStream) -> TokenStream {
        let prefix = self.prefix.as_ref().map(|prefix| quote!(.prefix(#prefix)));
        let events = self.events.iter().flat_map(|list| &list.elems);
        let tree = quote!(#tree #(.event::<#events>())*);
        match &self.path {
            Some(path) => quote!(#kind::new().nest(#path, #tree #prefix)),
            None => quote!(#tree #prefix),
        }
    }
}

/// `<Trait>Contract`, which gives the contract and a router for any implementation.
fn named_value(
    root: &TokenStream,
    item: &ItemTrait,
    arguments: &Arguments,
    procedures: &[Procedure],
) -> TokenStream {
    let ItemTrait { vis, ident: name, .. } = item;
    let value = format_ident!("{name}Contract");
    let mut declarations = TokenStream::new();
    let (mut in_contract, mut in_router) = (TokenStream::new(), TokenStream::new());
    for Procedure { signature, declaration, conditions, .. } in procedures {
        let method = &signature.name;
        let declare = signature.declaring_function();
        let types = signature.procedure_type(root);
        declarations.extend(quote!(#(#conditions)* fn #declare() -> #types { #declaration }));
        in_contract.extend(quote!(#(#conditions)* let tree = tree.procedure(Self::#declare());));
        let (pattern, input) = match signature.input {
            Some(_) => (quote!(input), Some(quote!(input))),
            None => (quote!(()), None),
        };
        let handler = quote_spanned! {method.span()=>
            |service: ::std::sync::Arc<S>, cx, #pattern| async move {
                <S as #name>::#method(&service, cx, #input).await
            }
        };
        in_router.extend(quote! {
            #(#conditions)* let tree = tree.procedure_with(&service, Self::#declare(), #handler);
        });
    }
    let contract = arguments.place(&quote!(#root::Contract), quote!(tree));
    let router = arguments.place(&quote!(#root::Router), quote!(tree));
    let doc = format!("The contract that [`{name}`] declares.");
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy, Debug)]
        #vis struct #value;

        #[allow(dead_code, deprecated)]
        impl #value {
            /// The procedures, without an implementation.
            #vis fn contract() -> #root::Contract {
                let tree = #root::Contract::new();
                #in_contract
                #contract
            }

            /// The procedures, served by `service`.
            #vis fn router<S: #name>(service: ::std::sync::Arc<S>) -> #root::Router {
                let tree = #root::Router::new();
                #in_router
                #router
            }

            #declarations
        }
    }
}
