//! A contract as one TypeScript module, written from its published schemas.

mod convert;
mod declarations;
mod procedures;
mod syntax;
mod topics;
mod ty;

use declarations::Declarations;
use procedures::Signature;
use topics::Topics;

use crate::schema::Published;
use crate::{ConfigError, Contract};

const HEADER: &str = "// Generated from a Rust contract by netscript-service. Do not edit.";

/// Which way a value travels. A caller may write more forms of a value than it ever reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Input,
    Output,
}

impl Contract {
    /// A TypeScript module that exports `contract`, for oRPC's clients, and each named type.
    /// It imports only `@orpc/contract`. Fails if the contract has a mistake.
    ///
    /// ```
    /// # use netscript_contract::prelude::*;
    /// let now = Procedure::<(), Date>::new("clock.now").get("/now");
    /// let module = Contract::new().procedure(now).typescript()?;
    /// assert!(module.contains(".output(type<Date>())"));
    /// # Ok::<(), ConfigError>(())
    /// ```
    pub fn typescript(&self) -> Result<String, ConfigError> {
        let published = Published::of(self)?;
        let schemas = published.read()?;
        let signatures: Vec<_> =
            schemas.procedures.iter().map(|procedure| Signature::of(&schemas, procedure)).collect();
        let topics = Topics::of(&schemas);
        let declarations = Declarations::used_by(&schemas, &signatures, &topics);

        let mut sections = vec![HEADER.to_owned()];
        sections.extend(procedures::imports(self));
        sections.extend(declarations.print());
        sections.extend(topics.print(&declarations));
        sections.extend(procedures::print(&signatures, &declarations));
        Ok(sections.join("\n\n") + "\n")
    }
}
