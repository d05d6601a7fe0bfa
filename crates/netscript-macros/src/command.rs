//! `#[command]`: a function, and a type beside it that implements `Command` and `Handle`.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, Ident, ItemFn, LitStr, ReturnType, Signature, Token, Type};

use crate::mistakes::{Mistakes, set_once, word};

const SHAPE: &str = "a command is `async fn name(tx: &mut Connection, execution: &mut Execution, \
    input: Input) -> Result<Output, Error>`, where `execution` may be left out";

const POLICIES: [&str; 3] = ["required", "optional", "forbidden"];
const LEVELS: [&str; 4] = ["read_uncommitted", "read_committed", "repeatable_read", "serializable"];

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let options = mistakes.keep(syn::parse2::<Options>(arguments));
    let function = mistakes.keep(syn::parse2::<ItemFn>(item.clone()));
    let types = function.as_ref().and_then(|function| mistakes.keep(Types::of(&function.sig)));
    let command = match (options, &function, types) {
        (Some(options), Some(function), Some(types)) => command(&options, function, &types),
        _ => TokenStream::new(),
    };
    quote!(#item #command #mistakes)
}

struct Options {
    name: LitStr,
    version: Option<Expr>,
    scope: Option<Expr>,
    audit: Option<Ident>,
    outbox: Option<Ident>,
    isolation: Option<Ident>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let unnamed = "give the name that its receipts keep, as in `#[command(\"orders.place\")]`";
        let name = input.parse().map_err(|error| Error::new(error.span(), unnamed))?;
        let mut options =
            Self { name, version: None, scope: None, audit: None, outbox: None, isolation: None };
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
            syn::meta::parser(|meta| options.read(&meta)).parse2(input.parse()?)?;
        }
        Ok(options)
    }
}

impl Options {
    fn read(&mut self, meta: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let (slot, allowed): (_, &[_]) = match meta.path.require_ident()?.to_string().as_str() {
            "version" => return set_once(&mut self.version, meta),
            "scope" => return set_once(&mut self.scope, meta),
            "audit" => (&mut self.audit, &POLICIES),
            "outbox" => (&mut self.outbox, &POLICIES),
            "isolation" => (&mut self.isolation, &LEVELS),
            _ => {
                let known = "expected `version`, `scope`, `audit`, `outbox` or `isolation`";
                return Err(meta.error(known));
            }
        };
        match slot.replace(word(meta, allowed)?) {
            Some(_) => Err(meta.error("this option is given twice")),
            None => Ok(()),
        }
    }

    fn definition(&self, commands: &TokenStream) -> TokenStream {
        let variant = |word: &Ident| format_ident!("{}", word.to_string().to_upper_camel_case());
        let [audit, outbox] = [&self.audit, &self.outbox]
            .map(|policy| policy.as_ref().map_or_else(|| format_ident!("Optional"), variant));
        let (name, version) =
            (&self.name, self.version.as_ref().map_or(quote!(1), |it| quote!(#it)));
        let level = self.isolation.iter().map(variant);
        quote_spanned! {name.span()=>
            #commands::Definition::new(#name, #version, #commands::Audit::#audit, #commands::Outbox::#outbox)
                #(.with_isolation(#commands::Isolation::#level))*
        }
    }
}

struct Types<'a> {
    connection: &'a Type,
    takes_execution: bool,
    input: &'a Type,
    result: &'a Type,
}

impl<'a> Types<'a> {
    fn of(signature: &'a Signature) -> syn::Result<Self> {
        let misshapen = || Error::new(signature.ident.span(), SHAPE);
        let parameters = signature.inputs.iter().map(|parameter| match parameter {
            FnArg::Typed(parameter) => Ok(&*parameter.ty),
            FnArg::Receiver(receiver) => {
                Err(Error::new_spanned(receiver, "a command is a free function, with no `self`"))
            }
        });
        let parameters: Vec<_> = parameters.collect::<syn::Result<_>>()?;
        match (&parameters[..], &signature.output) {
            ([Type::Reference(tx), between @ .., input], ReturnType::Type(_, result))
                if signature.asyncness.is_some()
                    && signature.generics.params.is_empty()
                    && between.len() <= 1
                    && !matches!(input, Type::Reference(_)) =>
            {
                Ok(Self {
                    connection: &tx.elem,
                    takes_execution: !between.is_empty(),
                    input,
                    result,
                })
            }
            _ => Err(misshapen()),
        }
    }
}

fn command(options: &Options, function: &ItemFn, types: &Types<'_>) -> TokenStream {
    let commands = quote!(::netscript_service::commands);
    let (visibility, run) = (&function.vis, &function.sig.ident);
    let name = format_ident!(
        "{}Command",
        run.unraw().to_string().to_upper_camel_case(),
        span = run.span()
    );
    let about = format!("The command `{}`, which runs `{run}`.", options.name.value());
    let Types { connection, input, result, .. } = types;
    let outcome = quote_spanned!(result.span()=> <#result as #commands::CommandResult>);
    let definition = options.definition(&commands);
    // The names here must not hide the function, which can be called `input` too.
    let [tx, execution, value] = ["tx", "execution", "input"].map(|it| format_ident!("__{it}"));
    let passed = types.takes_execution.then(|| quote!(#execution,));
    let scope = options.scope.iter();
    quote! {
        #[doc = #about]
        #[derive(Clone, Copy, Debug)]
        #visibility struct #name;

        // Evaluated even if nothing runs the command, so that a bad name stops the build.
        const _: #commands::Definition = <#name as #commands::Command>::DEFINITION;

        impl #commands::Command for #name {
            const DEFINITION: #commands::Definition = #definition;
            type Input = #input;
            type Output = #outcome::Output;
            type Error = #outcome::Error;

            #(fn scope(&self, #value: &#input, __actor: &#commands::Actor) -> ::std::string::String {
                let __scope: fn(&#input, &#commands::Actor) -> ::std::string::String = #scope;
                __scope(#value, __actor)
            })*
        }

        impl<AnyStore: #commands::Store<Connection = #connection>> #commands::Handle<AnyStore> for #name {
            async fn handle(
                &self,
                #tx: &mut #connection,
                #execution: &mut #commands::Execution,
                #value: #input,
            ) -> ::std::result::Result<Self::Output, #commands::CommandError<Self::Error>> {
                #outcome::into_command_result(#run(#tx, #passed #value).await)
            }
        }
    }
}
