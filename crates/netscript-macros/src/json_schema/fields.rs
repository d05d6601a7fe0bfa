//! The notes on a type's fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Field, Fields, GenericArgument, PathArguments, Type, parse_quote};

use super::options::{Options, text};
use super::{keep_known, note};

/// What the fields mean for the type as a whole.
#[derive(Default)]
pub(super) struct Findings {
    /// A field that has a constraint.
    pub(super) constrained: Option<String>,
    /// Why the type cannot be an input.
    pub(super) refusal: Option<String>,
    pub(super) has_optional_group: bool,
}

pub(super) fn annotate(owner: &str, fields: &mut Fields, findings: &mut Findings) {
    let mut groups: Vec<Field> = Vec::new();
    for (position, field) in fields.iter_mut().enumerate() {
        keep_known(&mut field.attrs);
        let [serde, schemars] = ["serde", "schemars"].map(|name| Options::of(&field.attrs, name));
        let name = field.ident.as_ref().map_or(position.to_string(), |it| it.unraw().to_string());
        let is_replaced = serde.has("with") || schemars.has("with") || schemars.has("schema_with");
        let constraints = constraints(&Options::of_constraints(&field.attrs));
        if constraints.is_some() {
            findings.constrained = Some(name.clone());
        }

        if serde.has("flatten") {
            if constraints.is_some() {
                findings.refusal = Some(format!(
                    "a constraint on the flattened field `{name}` would not be checked. \
                     Put it on the fields of its type, or do not flatten it"
                ));
            }
            let is_skipped = ["skip", "skip_deserializing"];
            let is_read = !is_skipped.iter().any(|it| serde.has(it) || schemars.has(it));
            if let Some(inner) = optional(&field.ty).filter(|_| is_read && !is_replaced) {
                let function = quote!(optional_group::<#inner>).to_string();
                let name = format_ident!("group_of_{name}");
                groups.push(parse_quote!(#[schemars(flatten, schema_with = #function)] #name: ()));
            }
            continue;
        }

        if let Some(constraints) = constraints {
            let place = format!("{owner}.{name}");
            field.attrs.push(note("constraints", &quote!({ "field": #place, #constraints })));
        }
        let is_described = !is_replaced && !serde.has("skip") && !schemars.has("skip");
        field.attrs.extend(keys(&field.ty).filter(|_| is_described).map(|it| note("keys", &it)));
        let aliases = serde.texts("alias");
        if !aliases.is_empty() {
            field.attrs.push(note("aliases", &quote!([#(#aliases),*])));
        }
        let skips_none =
            serde.text("skip_serializing_if").is_some_and(|it| it.ends_with("is_none"));
        if let Some(inner) = optional(&field.ty).filter(|it| skips_none && optional(it).is_none()) {
            // The type inside may still be an `Option`, by an alias or as a parameter.
            let is_never_null = match is_described {
                false => quote!(true),
                true => quote!((
                    !<#inner as schemars::JsonSchema>::schema_name().starts_with("Nullable_")
                )),
            };
            field.attrs.push(note("never-null", &is_never_null));
        }
    }
    if let Fields::Named(fields) = fields {
        findings.has_optional_group |= !groups.is_empty();
        fields.named.extend(groups);
    }
}

/// A note for what has fields that serde writes and the schema leaves out.
pub(super) fn unlisted(fields: &Fields) -> Option<Attribute> {
    let is_unlisted = |field: &Field| {
        let [serde, schemars] = ["serde", "schemars"].map(|name| Options::of(&field.attrs, name));
        let skips = |options: &Options| options.has("skip") || options.has("skip_serializing");
        field.ident.is_some() && skips(&schemars) && !skips(&serde)
    };
    fields.iter().any(is_unlisted).then(|| note("unlisted", &quote!(true)))
}

/// Notes the schema of a flattened `Option`'s content, from which schemars removes `required`.
pub(super) fn group_function() -> TokenStream {
    quote! {
        fn optional_group<T: schemars::JsonSchema>(
            generator: &mut schemars::SchemaGenerator,
        ) -> schemars::Schema {
            let key = ::std::format!("x-netscript-group:{}", T::schema_id());
            schemars::json_schema!({ key: T::json_schema(generator) })
        }
    }
}

/// The constraints among `options`, as the entries of a JSON object.
fn constraints(options: &Options) -> Option<TokenStream> {
    let mut entries = Vec::new();
    for name in ["length", "range"].into_iter().filter(|name| options.has(name)) {
        let limits = options.list(name);
        let [min, max] = ["min", "max"].map(|side| {
            let Some(limit) = limits.values(side).chain(limits.values("equal")).next() else {
                return quote!(null);
            };
            // Schemars reads a string here as the expression in it.
            let limit = text(limit).and_then(|it| it.parse().ok()).unwrap_or(quote!(#limit));
            quote!((#limit))
        });
        entries.push(quote!(#name: [#min, #max]));
    }
    for (option, key) in [("regex", "regex"), ("pattern", "regex"), ("contains", "contains")] {
        let named = options.list(option).values("pattern").next().map(ToTokens::to_token_stream);
        let pattern = named.or_else(|| options.arguments(option).next());
        entries.extend(pattern.map(|pattern| quote!(#key: ((#pattern).to_string()))));
    }
    for format in ["email", "url", "ip", "ipv4", "ipv6"].into_iter().filter(|it| options.has(it)) {
        let format = if format == "url" { "uri" } else { format };
        entries.push(quote!("format": #format));
    }
    if options.has("inner") {
        entries.extend(constraints(&options.list("inner")).map(|it| quote!("inner": { #it })));
    }
    (!entries.is_empty()).then(|| quote!(#(#entries),*))
}

/// The schemas of the keys of the maps in `ty`, level by level.
fn keys(ty: &Type) -> Option<TokenStream> {
    let (name, arguments) = generic(ty)?;
    match (name.as_str(), &arguments[..]) {
        ("Option" | "Patch" | "Omittable" | "Box" | "Arc", [inner]) => keys(inner),
        ("Vec" | "VecDeque", [item]) => keys(item).map(|it| quote!({ "inner": #it })),
        ("BTreeMap" | "HashMap" | "IndexMap", [key, value, ..]) => {
            let inner = keys(value).map(|it| quote!("inner": #it,));
            let own = (quote!(#key).to_string() != "String").then(|| {
                quote!("own": (schemars::generate::SchemaSettings::default()
                    .with(|settings| settings.inline_subschemas = true)
                    .into_generator()
                    .subschema_for::<#key>()))
            });
            (inner.is_some() || own.is_some()).then(|| quote!({ #inner #own }))
        }
        _ => None,
    }
}

/// The `T` of `Option<T>`.
fn optional(ty: &Type) -> Option<&Type> {
    generic(ty).filter(|(name, _)| name == "Option")?.1.first().copied()
}

/// The name and the type arguments of a generic type.
fn generic(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let last = match ty {
        Type::Group(group) => return generic(&group.elem),
        Type::Path(ty) => ty.path.segments.last()?,
        _ => return None,
    };
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((last.ident.to_string(), types.collect()))
}
