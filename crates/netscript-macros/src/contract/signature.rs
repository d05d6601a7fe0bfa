//! The signature of a procedure's method.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Error, FnArg, GenericArgument, Ident, ItemTrait, PathArguments, ReturnType, TraitItem,
    TraitItemFn, Type, parse_quote,
};

const FORM: &str = "async fn name(&self, cx: Context, input: Input) -> Result<Output, Error>";

pub(super) struct Signature {
    pub(super) name: Ident,
    pub(super) input: Option<Type>,
    pub(super) output: Type,
    /// The `E` of `Error<E>`.
    pub(super) errors: Option<Type>,
}

impl Signature {
    /// Reads the types, and makes the method's future `Send`, which a trait's `async fn` is not.
    pub(super) fn take(method: &mut TraitItemFn) -> syn::Result<Self> {
        let read = Self::read(method);
        if method.sig.asyncness.take().is_some() {
            let result = match &method.sig.output {
                ReturnType::Type(_, result) => result.to_token_stream(),
                ReturnType::Default => quote!(()),
            };
            method.sig.output = parse_quote!(-> impl ::core::future::Future<Output = #result> + ::core::marker::Send);
            method.default = method.default.take().map(|body| parse_quote!({ async move #body }));
        }
        read
    }

    fn read(method: &TraitItemFn) -> syn::Result<Self> {
        let signature = &method.sig;
        let mistake = |place: &dyn ToTokens, rule: &str| {
            Error::new_spanned(place, format!("a procedure {rule}, as in `{FORM}`"))
        };
        if signature.asyncness.is_none() {
            return Err(mistake(&signature.fn_token, "must be `async`"));
        }
        if !signature.generics.params.is_empty() {
            return Err(mistake(&signature.generics, "cannot be generic"));
        }
        let mut parameters = signature.inputs.iter();
        match parameters.next() {
            Some(FnArg::Receiver(receiver))
                if receiver.to_token_stream().to_string().replace(' ', "") == "&self" => {}
            Some(other) => return Err(mistake(other, "takes `&self` first")),
            None => return Err(mistake(&signature.ident, "takes `&self` first")),
        }
        match parameters.next() {
            Some(FnArg::Typed(context)) if arguments_of(&context.ty, "Context").is_some() => {}
            Some(other) => return Err(mistake(other, "takes a `Context` after `&self`")),
            None => return Err(mistake(&signature.ident, "takes a `Context` after `&self`")),
        }
        let input = match (parameters.next(), parameters.next()) {
            (_, Some(extra)) => {
                return Err(mistake(extra, "has one input: gather them in a struct"));
            }
            (Some(FnArg::Typed(input)), _) => Some((*input.ty).clone()),
            _ => None,
        };
        if let Some(borrowed @ (Type::Reference(_) | Type::ImplTrait(_))) = &input {
            return Err(mistake(borrowed, "takes an input of an owned, named type"));
        }

        let ReturnType::Type(_, result) = &signature.output else {
            return Err(mistake(&signature.ident, "returns a `Result`"));
        };
        let Some([output, error]) =
            arguments_of(result, "Result").and_then(|a| <[_; 2]>::try_from(a).ok())
        else {
            return Err(mistake(result, "returns a `Result` with both of its types written out"));
        };
        let Some(errors) = arguments_of(&error, "Error") else {
            return Err(mistake(&error, "fails with `Error`, or with `Error<YourErrors>`"));
        };
        Ok(Self { name: signature.ident.clone(), input, output, errors: errors.into_iter().next() })
    }

    /// The function of `<Trait>Contract` that gives the `Procedure`.
    pub(super) fn declaring_function(&self) -> Ident {
        format_ident!("declare_{}", self.name)
    }

    /// `Procedure<I, O, E>`.
    pub(super) fn procedure_type(&self, root: &TokenStream) -> TokenStream {
        let Self { input, output, errors, .. } = self;
        let input = input.as_ref().map_or(quote!(()), ToTokens::to_token_stream);
        quote!(#root::Procedure<#input, #output, #errors>)
    }
}

/// The type arguments of a path that ends in `name`.
fn arguments_of(of: &Type, name: &str) -> Option<Vec<Type>> {
    let path = match of {
        Type::Group(group) => return arguments_of(&group.elem, name),
        Type::Path(path) => &path.path,
        _ => return None,
    };
    let last = path.segments.last().filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return Some(Vec::new()) };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(argument) => Some(argument.clone()),
        _ => None,
    });
    Some(types.collect())
}

/// Whether a procedure takes `Context<Self::Cx>`, and the trait does not declare that type.
pub(super) fn mentions_own_context(item: &ItemTrait) -> bool {
    let declares = |member: &TraitItem| matches!(member, TraitItem::Type(own) if own.ident == "Cx");
    let mentions = |member: &TraitItem| {
        let TraitItem::Fn(method) = member else { return false };
        let mut tokens = method.sig.inputs.to_token_stream().into_iter();
        tokens.any(|token| matches!(token, TokenTree::Ident(name) if name == "Self"))
    };
    item.items.iter().any(mentions) && !item.items.iter().any(declares)
}
