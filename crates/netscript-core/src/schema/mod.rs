//! A contract's JSON Schemas: what is published, and what input is checked against.

mod checks;
mod inspect;
mod names;
mod publish;
pub(crate) mod shape;

use std::collections::HashSet;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

pub(crate) use inspect::{Field, items, native_type, types};
pub(crate) use names::with_users;
pub(crate) use shape::{ShapeId, Shapes};

use crate::contract::{OutputTypes, RoutePath, SchemaSource};
use crate::{ConfigError, Contract, ProcedureInfo};

/// What every `$ref` starts with.
pub(crate) const REF_PREFIX: &str = "#/components/schemas/";

/// The published schemas of a checked contract.
pub(crate) struct Schemas<'c> {
    pub(crate) procedures: Vec<Described<'c>>,
    /// The named types, which are OpenAPI's `components.schemas`.
    pub(crate) definitions: Map<String, Value>,
    file_holders: HashSet<String>,
}

/// One procedure with its schemas.
pub(crate) struct Described<'c> {
    pub(crate) info: &'c ProcedureInfo,
    pub(crate) route: RoutePath,
    pub(crate) input: Option<Value>,
    /// The output, or the data of each event of a stream.
    pub(crate) output: Option<Value>,
    /// The final value of a stream.
    pub(crate) done: Option<Value>,
    /// The data of each of `info.errors`.
    pub(crate) error_data: Vec<Option<Value>>,
}

impl<'c> Schemas<'c> {
    pub(crate) fn of(contract: &'c Contract) -> Result<Self, ConfigError> {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        let mut inputs = settings.clone().for_deserialize().into_generator();
        let mut outputs = settings.for_serialize().into_generator();
        let mut procedures = Vec::new();
        for (info, route) in contract.procedures().iter().zip(contract.routes()?) {
            let (output, done) = match info.output {
                OutputTypes::Nothing => (None, None),
                OutputTypes::Value(value) => (Some(value), None),
                OutputTypes::Events { event, done } => (Some(event), done),
            };
            let mut sent = |source: Option<SchemaSource>| {
                source.map(|source| source.0(&mut outputs).to_value())
            };
            procedures.push(Described {
                info,
                route,
                input: info.input.map(|source| source.0(&mut inputs).to_value()),
                output: sent(output),
                done: sent(done),
                error_data: info.errors.iter().map(|error| sent(error.data)).collect(),
            });
        }

        let mut inputs = inputs.take_definitions(false);
        let mut outputs = outputs.take_definitions(false);
        for (name, schema) in &mut inputs {
            publish::input(schema)
                .map_err(|problem| ConfigError::new(format!("type `{name}`: {problem}")))?;
        }
        outputs.values_mut().for_each(publish::output);
        let names = names::Names::choose(&inputs, &outputs);
        for procedure in &mut procedures {
            if let Some(input) = &mut procedure.input {
                publish::input(input).map_err(|problem| procedure.info.mistake(problem))?;
                names.inputs.rewrite_refs(input);
            }
            let sent = [&mut procedure.output, &mut procedure.done].into_iter();
            for schema in sent.chain(&mut procedure.error_data).flatten() {
                publish::output(schema);
                names.outputs.rewrite_refs(schema);
            }
        }

        let definitions = names.merge(inputs, outputs);
        let file_holders = inspect::file_holders(&definitions);
        let schemas = Self { procedures, definitions, file_holders };
        schemas.procedures.iter().try_for_each(|procedure| schemas.check(procedure))?;
        Ok(schemas)
    }
}
