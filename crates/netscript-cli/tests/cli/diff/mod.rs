//! `diff`, over the documents of real contracts.

/// Declares types that a procedure can take and give.
macro_rules! types {
    ($($item:item)*) => { $(#[derive(Deserialize, Serialize, JsonSchema)] $item)* };
}

mod access;
mod answers;
mod events;
mod files;
mod procedures;
mod soundness;
mod unions;
mod values;

use netscript_service::prelude::*;
use netscript_service::{Input, Output};
use serde_json::Value;

use crate::support::{Folder, Run};

const NOTHING: [&str; 0] = [];

fn document(contract: &Contract) -> Value {
    contract.openapi(&OpenApiOptions::new()).unwrap()
}

fn run(old: &Value, new: &Value) -> Run {
    let folder = Folder::empty();
    folder.write("old.json", old.to_string());
    folder.write("new.json", new.to_string());
    folder.run("diff old.json new.json")
}

/// The findings, once the exit status is seen to agree with them.
fn findings(old: &Value, new: &Value) -> Vec<String> {
    let run = run(old, new);
    let lines: Vec<_> = run.stdout.lines().filter(|l| l.contains(": ")).map(String::from).collect();
    assert_eq!(run.code, Some(i32::from(!lines.is_empty())), "{run:?}");
    lines
}

/// What breaks between two versions of the procedure `p`. Each is also compared with itself.
fn breaks<I, O, E, J, P, F>(old: Procedure<I, O, E>, new: Procedure<J, P, F>) -> Vec<String> {
    let [old, new] =
        [Contract::new().procedure(old), Contract::new().procedure(new)].map(|c| document(&c));
    for version in [&old, &new] {
        assert_eq!(findings(version, version), NOTHING);
    }
    findings(&old, &new).iter().map(|line| line.replace("breaks callers: p: ", "")).collect()
}

fn taking<I: Input>() -> Procedure<I, ()> {
    Procedure::new("p")
}

fn giving<O: Output>() -> Procedure<(), O> {
    Procedure::new("p")
}

fn input<Old: Input, New: Input>() -> Vec<String> {
    breaks(taking::<Old>(), taking::<New>())
}

fn output<Old: Output, New: Output>() -> Vec<String> {
    breaks(giving::<Old>(), giving::<New>())
}
