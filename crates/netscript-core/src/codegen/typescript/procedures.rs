//! The `contract` value: a tree of oRPC contract procedures.

use indexmap::IndexMap;

use super::Direction;
use super::convert::Converter;
use super::declarations::Declarations;
use super::syntax::{Doc, block, indent, key, object, string, strings};
use super::ty::{Printer, Ty};
use crate::contract::CommandRefusal;
use crate::contract::Segment;
use crate::schema::{Described, Schemas};
use crate::{Access, Authentication, Contract, ProcedureInfo};

const META: &str = "{
  /** Who may call. */
  access?: {
    authentication?: 'none' | 'optional' | 'required';
    authorization?: { scopes?: string[]; roles?: string[] };
    audience?: 'internal';
  };
  /** Calls need an `Idempotency-Key` header, and a repeat under one key has no second effect. */
  idempotent?: boolean;
  /** The field of the input that can carry that key instead. */
  keyField?: string;
}";

/// The types of one procedure.
pub(super) struct Signature<'s> {
    procedure: &'s Described<'s>,
    pub(super) input: Option<Ty<'s>>,
    output: Ty<'s>,
    /// The final value, if the output is a stream.
    done: Option<Ty<'s>>,
    error_data: Vec<Option<Ty<'s>>>,
}

impl<'s> Signature<'s> {
    pub(super) fn of(schemas: &'s Schemas<'s>, procedure: &'s Described<'s>) -> Self {
        let Described { info, input, output, done, error_data, .. } = procedure;
        let sent = Converter::new(schemas, Direction::Output);
        let done = done.as_ref().map_or(Ty::UNDEFINED, |done| sent.final_value(done));
        Self {
            procedure,
            input: input.as_ref().map(|it| Converter::new(schemas, Direction::Input).item(it)),
            output: output.as_ref().map_or(Ty::Keyword("void"), |output| sent.value(output)),
            done: info.is_stream().then_some(done),
            error_data: error_data.iter().map(|data| Some(sent.value(data.as_ref()?))).collect(),
        }
    }

    /// Every type that the server sends.
    pub(super) fn sent(&self) -> impl Iterator<Item = &Ty<'s>> {
        [&self.output].into_iter().chain(&self.done).chain(self.error_data.iter().flatten())
    }

    fn print(&self, name: &str, declarations: &Declarations<'_>) -> String {
        let info = self.procedure.info;
        let received = declarations.printer(Direction::Input);
        let sent = declarations.printer(Direction::Output);
        let output = match (schema(sent, &self.output), &self.done) {
            (event, Some(done)) => format!("eventIterator({event}, {})", schema(sent, done)),
            (output, None) => output,
        };
        let mut errors = self.errors(false, declarations);
        errors.extend(info.is_idempotent().then(|| "...commandErrors".into()));
        let calls = [
            ("route", Some(route(self.procedure))),
            ("meta", meta(info)),
            ("input", self.input.as_ref().map(|input| schema(received, input))),
            ("output", Some(output)),
            ("errors", (!errors.is_empty()).then(|| object(&errors))),
        ];
        let calls = calls.map(|(method, argument)| Some(format!("\n.{method}({})", argument?)));
        let calls: String = calls.into_iter().flatten().collect();
        Doc::default()
            .paragraph(info.summary.as_deref())
            .paragraph(info.description.as_deref())
            .deprecated(info.deprecated)
            .above(&format!("{}: procedure{}", key(name), indent(&calls)))
    }

    /// The entries of the errors that come from being idempotent, or of the others.
    fn errors(&self, of_commands: bool, declarations: &Declarations<'_>) -> Vec<String> {
        let (info, sent) = (self.procedure.info, declarations.printer(Direction::Output));
        let shared = info.is_idempotent().then(CommandRefusal::declarations);
        let is_shared = |code| shared.iter().flatten().any(|error| error.code == code);
        let errors = info.errors.iter().zip(&self.error_data);
        let errors = errors.filter(|(error, _)| is_shared(error.code) == of_commands);
        let entries = errors.map(|(error, data)| {
            let details = options([
                ("status", Some(error.status.to_string())),
                ("message", Some(string(&error.message))),
                ("data", data.as_ref().map(|data| schema(sent, data))),
            ]);
            let entry = format!("{}: {}", key(error.code), details.unwrap_or_default());
            Doc::default().paragraph(error.description).above(&entry)
        });
        entries.collect()
    }
}

/// Only what is used, since a project may forbid unused imports.
pub(super) fn imports(contract: &Contract) -> Option<String> {
    let procedures = contract.procedures();
    let streams =
        if procedures.iter().any(ProcedureInfo::is_stream) { "eventIterator, " } else { "" };
    (!procedures.is_empty())
        .then(|| format!("import {{ {streams}oc, type }} from '@orpc/contract';"))
}

pub(super) fn print(signatures: &[Signature<'_>], declarations: &Declarations<'_>) -> Vec<String> {
    if signatures.is_empty() {
        return vec!["export const contract = {};".into()];
    }
    let mut root = Branch::default();
    for signature in signatures {
        let names = signature.procedure.info.name().split('.');
        let leaf = names.fold(&mut root, |branch, name| branch.children.entry(name).or_default());
        leaf.signature = Some(signature);
    }
    let meta = declarations.unused_name("ProcedureMeta");
    let mut sections = vec![
        format!("export type {meta} = {META};"),
        format!("const procedure = oc.$meta<{meta}>({{}});"),
    ];
    if let Some(command) = signatures.iter().find(|it| it.procedure.info.is_idempotent()) {
        let errors = block(&command.errors(true, declarations), ',');
        let doc = "/** The errors of every idempotent procedure. */";
        sections.push(format!("{doc}\nconst commandErrors = {errors};"));
    }
    sections.push(format!("export const contract = {};", root.print(declarations)));
    sections
}

/// A procedure, or a router with its children in the order of their declaration.
#[derive(Default)]
struct Branch<'s> {
    signature: Option<&'s Signature<'s>>,
    children: IndexMap<&'s str, Self>,
}

impl Branch<'_> {
    fn print(&self, declarations: &Declarations<'_>) -> String {
        let entries = self.children.iter().map(|(name, child)| match child.signature {
            Some(signature) => signature.print(name, declarations),
            None => format!("{}: {}", key(name), child.print(declarations)),
        });
        block(&entries.collect::<Vec<_>>(), ',')
    }
}

fn schema(printer: Printer<'_>, ty: &Ty<'_>) -> String {
    printer.between("type<", ty, ">()")
}

fn route(Described { info, route, .. }: &Described<'_>) -> String {
    let path = route.render(|segment, name| match segment {
        Segment::Rest(_) => format!("{{+{name}}}"),
        _ => format!("{{{name}}}"),
    });
    let route = options([
        ("method", Some(string(info.method.as_str()))),
        ("path", Some(string(&path))),
        ("successStatus", (info.status != 200).then(|| info.status.to_string())),
        ("inputStructure", info.detailed_input.then(|| string("detailed"))),
        ("outputStructure", info.detailed_output.then(|| string("detailed"))),
        ("operationId", info.operation_id.as_deref().map(string)),
        ("tags", list(&info.tags)),
        ("deprecated", info.deprecated.then(|| "true".into())),
    ]);
    route.unwrap_or_default()
}

fn meta(info: &ProcedureInfo) -> Option<String> {
    options([
        ("access", info.access().and_then(access)),
        ("idempotent", info.is_idempotent().then(|| "true".into())),
        ("keyField", info.key_field().map(string)),
    ])
}

fn access(access: &Access) -> Option<String> {
    let authentication = access.authentication().map(|authentication| match authentication {
        Authentication::None => "none",
        Authentication::Optional => "optional",
        Authentication::Required => "required",
    });
    let needs = options([("scopes", list(access.scopes())), ("roles", list(access.roles()))]);
    options([
        ("authentication", authentication.map(string)),
        ("authorization", needs),
        ("audience", access.is_internal().then(|| string("internal"))),
    ])
}

fn list(texts: &[String]) -> Option<String> {
    (!texts.is_empty()).then(|| strings(texts))
}

/// An object literal of the options that are set, if any is.
fn options<const N: usize>(options: [(&str, Option<String>); N]) -> Option<String> {
    let set = options.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
    let entries: Vec<_> = set.collect();
    (!entries.is_empty()).then(|| object(&entries))
}
