//! Finds the generated public opt-out in Rust source, however it has been formatted since.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub(super) const REASON: &str = "Service authentication is not configured. Install or enable the auth plugin to protect this API.";

/// The tokens around the reason's parentheses.
const BEFORE: [&str; 7] = ["let", "auth", "=", "AuthPolicy", ":", ":", "public"];
const AFTER: &str = ";";

/// The bytes of each opt-out's expression, in order. Fails if the reason is used in any other way.
pub(super) fn find(source: &str) -> Result<Vec<Range<usize>>> {
    let mut found = Vec::new();
    // Word by word, since a literal can be continued on another line.
    if REASON.split(' ').all(|word| source.contains(word)) {
        let tokens = source.parse().map_err(|_| anyhow!("the file is not valid Rust"))?;
        search(tokens, &mut found)?;
    }
    Ok(found)
}

fn search(tokens: TokenStream, found: &mut Vec<Range<usize>>) -> Result<()> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(_) if is_doc_comment(token) => {}
            TokenTree::Group(group) => match opt_out_at(&tokens, at) {
                Some(expression) => found.push(expression),
                None => search(group.stream(), found)?,
            },
            TokenTree::Literal(literal) => {
                let words = literal.to_string().replace('\\', " ");
                ensure!(
                    !words.split_whitespace().collect::<Vec<_>>().join(" ").contains(REASON),
                    "line {} has the generated reason, but not in the generated form",
                    literal.span().start().line
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// The opt-out whose parentheses are at `at`.
fn opt_out_at(tokens: &[TokenTree], at: usize) -> Option<Range<usize>> {
    let TokenTree::Group(parentheses) = &tokens[at] else { return None };
    let statement = &tokens[at.checked_sub(BEFORE.len())?..at];
    let arguments: Vec<_> = parentheses.stream().into_iter().collect();
    let reason = format!("{REASON:?}");
    let is_generated = spells(statement, &BEFORE)
        && (spells(&arguments, &[&reason]) || spells(&arguments, &[&reason, ","]))
        && spells(tokens.get(at + 1..at + 2)?, &[AFTER]);
    let start = statement[3].span().byte_range().start;
    is_generated.then(|| start..parentheses.span().byte_range().end)
}

fn is_doc_comment(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket
        && group.stream().into_iter().next().is_some_and(|first| first.to_string() == "doc"))
}

fn spells(tokens: &[TokenTree], words: &[&str]) -> bool {
    tokens.iter().map(TokenTree::to_string).eq(words.iter().copied())
}
