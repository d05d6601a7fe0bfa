//! The signature of a procedure's method.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{
    Error, FnArg, GenericArgument, Ident, ItemTrait, PathArguments, ReturnType, TraitItem,
    TraitItemFn, Type, parse_quote, parse_quote_spanned,
};

const FORM: &str = "async fn name(&self, cx: Context, input: Input) -> Result<Output, Error>";

pub(super) struct Signature {
    pub(super) name: Ident,
    pub(super) input: Option<Type>,
    pub(super) output: Type,
    /// The `E` of `Error<E>`.
    pub(super) errors: Option<Type>,
    /// The return type, if it does not spell those two out.
    pub(super) alias: Option<Type>,
}

impl Signature {
    /// Reads the types, and makes the method's future `Send`, which a trait's `async fn` is not.
    pub(super) fn take(root: &TokenStream, method: &mut TraitItemFn) -> syn::Result<Self> {
        let read = Self::read(root, method);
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

    fn read(root: &TokenStream, method: &TraitItemFn) -> syn::Result<Self> {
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
        let mut alias = None;
        let (output, errors) = match arguments_of(result, "Result").as_deref() {
            Some([output, error]) if arguments_of(error, "Error").is_some() => {
                (output.clone(), arguments_of(error, "Error").into_iter().flatten().next())
            }
            Some([_, error]) if is_built_in(error) => {
                return Err(mistake(error, "fails with `Error`, or with `Error<YourErrors>`"));
            }
            _ if is_built_in(result) => return Err(mistake(result, "returns a `Result`")),
            // It may be an alias, which only the compiler can see through.
            _ => {
                alias = Some((**result).clone());
                let root = located_at(root, result);
                let parts = quote!(<#result as #root::ProcedureResult>);
                let part = |name| parse_quote_spanned!(result.span()=> #parts::#name);
                (part(quote!(Output)), Some(part(quote!(Errors))))
            }
        };
        Ok(Self { name: signature.ident.clone(), input, output, errors, alias })
    }

    /// The function of `<Trait>Contract` that gives the `Procedure`.
    pub(super) fn declaring_function(&self) -> Ident {
        format_ident!("declare_{}", self.name)
    }

    /// `Procedure<I, O, E>`.
    pub(super) fn procedure_type(&self, root: &TokenStream) -> TokenStream {
        let Self { input, output, errors, .. } = self;
        let input = input.as_ref().map_or(quote!(()), ToTokens::to_token_stream);
        let procedure = quote!(#root::Procedure<#input, #output, #errors>);
        match &self.alias {
            Some(alias) => located_at(&procedure, alias),
            None => procedure,
        }
    }
}

/// Has the compiler report what is wrong with `tokens` at the user's type.
fn located_at(tokens: &TokenStream, place: &Type) -> TokenStream {
    let moved = tokens.clone().into_iter().map(|mut token| {
        token.set_span(token.span().located_at(place.span()));
        token
    });
    moved.collect()
}

/// Whether a type is plainly no alias. Such a mistake then gets one error, and not one for each use.
fn is_built_in(of: &Type) -> bool {
    const NAMES: &str = "String Vec Option Box BoxError bool i32 i64 u8 u16 u32 u64 usize f64";
    matches!(of, Type::Tuple(_) | Type::Reference(_) | Type::Array(_) | Type::ImplTrait(_))
        || NAMES.split(' ').any(|name| arguments_of(of, name).is_some())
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
