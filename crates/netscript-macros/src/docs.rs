use syn::{Attribute, Expr, ExprLit, Lit};

/// The text of an item's doc comment.
pub(crate) fn text(attributes: &[Attribute]) -> Option<String> {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let comments =
        comments.filter_map(|comment| match &comment.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        });
    let text = comments.collect::<Vec<_>>().join("\n");
    let lines: Vec<_> = text.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
}

/// The first paragraph of a doc comment as one line, and the rest.
pub(crate) fn summary_and_description(
    attributes: &[Attribute],
) -> (Option<String>, Option<String>) {
    let Some(text) = text(attributes) else { return (None, None) };
    let (first, rest) = text.split_once("\n\n").unwrap_or((&text, ""));
    let summary = first.split_whitespace().collect::<Vec<_>>().join(" ");
    // A summary is a heading, and headings have no full stop.
    let heading = summary.strip_suffix('.').filter(|heading| !heading.contains(". "));
    let description = Some(rest.trim().to_owned()).filter(|rest| !rest.is_empty());
    (Some(heading.unwrap_or(&summary).to_owned()), description)
}
