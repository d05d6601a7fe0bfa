//! What breaks callers or weakens access between two OpenAPI documents.

mod access;
mod dialect;
mod document;
mod operation;
mod schema;

use indexmap::IndexSet;

pub use access::Access;
pub use document::Document;

/// An error is a sentence for the user.
type Result<T> = std::result::Result<T, String>;

/// Why a change matters, and what it is.
type Finding = (&'static str, String);

const BREAKS_CALLERS: &str = "breaks callers";
const WEAKENS_ACCESS: &str = "weakens access";

impl Document<'_> {
    /// One line for each harmful change. Fails at a schema that is broken or too large to compare.
    pub fn changes_to(&self, new: &Self) -> Result<Vec<String>> {
        let gone = self.mounts.iter().filter(|mount| !new.mounts.contains(mount));
        let mut lines: IndexSet<_> = gone
            .map(|mount| format!("{BREAKS_CALLERS}: the REST routes are no longer under `{mount}`"))
            .collect();
        for (name, before) in &self.operations {
            let findings = match new.operations.get(name) {
                Some(after) => operation::compare((&self.model, before), (&new.model, after))
                    .map_err(|problem| format!("cannot compare `{name}`: {problem}"))?,
                None => {
                    let heir = new.operations.iter().find(|(_, after)| after.route == before.route);
                    let fate =
                        heir.map_or("removed".into(), |(name, _)| format!("renamed to `{name}`"));
                    vec![(BREAKS_CALLERS, format!("the procedure was {fate}"))]
                }
            };
            lines.extend(findings.iter().map(|(harm, text)| format!("{harm}: {name}: {text}")));
        }
        Ok(lines.into_iter().collect())
    }
}
