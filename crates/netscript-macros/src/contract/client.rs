//! `<Trait>Client`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ItemTrait;
use syn::ext::IdentExt;

use super::{Arguments, Procedure};

pub(super) fn expand(
    root: &TokenStream,
    item: &ItemTrait,
    arguments: &Arguments,
    procedures: &[Procedure],
) -> TokenStream {
    let ItemTrait { vis, ident: name, .. } = item;
    let (value, client) = (format_ident!("{}Contract", name), format_ident!("{}Client", name));
    let methods = procedures.iter().map(|procedure| method(root, item, procedure));
    let new = quote!(#root::client::Client::new(transport));
    let placed = match &arguments.path {
        Some(path) => quote!(#root::client::ClientOptions::nested_under(&#new, #path)),
        None => new,
    };
    let doc = format!("Calls the procedures of [`{name}`]. [`{value}::client`] makes one.");
    quote! {
        #[doc = #doc]
        #[derive(Clone, Debug)]
        #vis struct #client<T: #root::client::Transport>(#root::client::Client<T>);

        #[allow(dead_code)]
        impl #value {
            /// A client that calls the procedures through `transport`.
            #vis fn client<T: #root::client::Transport>(transport: T) -> #client<T> {
                #client(#placed)
            }
        }

        #[allow(dead_code, deprecated, clippy::all)]
        impl<T: #root::client::Transport> #client<T> {
            #(#methods)*
        }

        impl<T: #root::client::Transport> #root::client::ClientOptions for #client<T> {
            type Transport = T;

            fn untyped_mut(&mut self) -> &mut #root::client::Client<T> {
                &mut self.0
            }
        }
    }
}

fn method(root: &TokenStream, item: &ItemTrait, procedure: &Procedure) -> TokenStream {
    let ItemTrait { vis, ident: contract, .. } = item;
    let Procedure { signature, conditions, deprecation, .. } = procedure;
    let (name, mut output) = (&signature.name, signature.output.to_token_stream());
    let (value, declare) = (format_ident!("{}Contract", contract), signature.declaring_function());
    let mut errors = signature.errors.as_ref().map_or(quote!(#root::Undeclared), |e| quote!(#e));
    // The compiler would check a bound on a part of an alias at once, and one on a parameter not.
    let (generics, alias_bound) = signature
        .alias
        .as_ref()
        .map(|alias| {
            (output, errors) = (quote!(AliasedOutput), quote!(AliasedErrors));
            let bound = quote!(for<'call> #alias: #root::ProcedureResult<Output = #output, Errors = #errors>,);
            (quote!(<#output, #errors>), bound)
        })
        .unzip();
    let (parameter, input, input_bound) = match &signature.input {
        Some(input) => (
            Some(quote!(input: #input)),
            quote!(input),
            Some(quote!(for<'call> #input: #root::serde::Serialize,)),
        ),
        None => (None, quote!(()), None),
    };
    let doc = format!("Calls [`{contract}::{}`].", name.unraw());
    // The compiler checks a bound with `for<..>` where the method is called, not where it is
    // declared. So a contract compiles even if its types only have the server's direction.
    quote! {
        #(#conditions)*
        #[doc = #doc]
        #deprecation
        #vis async fn #name #generics(&self, #parameter) -> ::core::result::Result<
            <#output as #root::client::ClientOutput>::Received,
            #root::client::ClientError<#errors>,
        >
        where
            #input_bound
            #alias_bound
            for<'call> #output: #root::client::ClientOutput,
            for<'call> #errors: #root::client::FromRemote,
        {
            self.0.call(#value::#declare(), #input).await
        }
    }
}
