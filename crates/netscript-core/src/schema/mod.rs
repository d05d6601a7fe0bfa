//! A contract's JSON Schemas: what is published, and what input is checked against.

mod checks;
mod identity;
mod inspect;
pub(crate) mod model;
mod names;
mod publish;
pub(crate) mod shape;

use std::collections::HashSet;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

pub(crate) use identity::pascal_case;
pub(crate) use model::{Field, JsonType, Model, Schema, Side, Variant};
pub(crate) use names::{free_name, with_users};
pub(crate) use shape::{ShapeId, Shapes};

use crate::contract::{OutputTypes, RoutePath, SchemaSource, TopicInfo};
use crate::{ConfigError, Contract, ProcedureInfo};

/// What every `$ref` starts with.
pub(crate) const REF_PREFIX: &str = "#/components/schemas/";

/// The JSON Schemas of a contract.
pub(crate) struct Published<'c> {
    procedures: Vec<Described<'c, Value>>,
    topics: Vec<(TopicInfo, Value)>,
    definitions: Map<String, Value>,
    /// The body that an error mapper sends.
    pub(crate) error_body: Option<Value>,
}

/// The published schemas of a checked contract, read into the model.
pub(crate) struct Schemas<'s> {
    pub(crate) procedures: Vec<Described<'s>>,
    /// The name and the payload of each event.
    pub(crate) topics: Vec<(&'static str, Schema<'s>)>,
    /// The named types, which are OpenAPI's `components.schemas`.
    pub(crate) definitions: &'s Map<String, Value>,
    pub(crate) model: Model<'s>,
    file_holders: HashSet<&'s str>,
}

/// One procedure with its schemas.
pub(crate) struct Described<'s, S = Schema<'s>> {
    pub(crate) info: &'s ProcedureInfo,
    pub(crate) route: RoutePath,
    pub(crate) input: Option<S>,
    /// The output, or the data of each event of a stream.
    pub(crate) output: Option<S>,
    /// The final value of a stream.
    pub(crate) done: Option<S>,
    /// The data of each of `info.errors`.
    pub(crate) error_data: Vec<Option<S>>,
}

impl<'c> Published<'c> {
    pub(crate) fn of(contract: &'c Contract) -> Result<Self, ConfigError> {
        Self::with_error_body(contract, None)
    }

    pub(crate) fn with_error_body(
        contract: &'c Contract,
        error_body: Option<SchemaSource>,
    ) -> Result<Self, ConfigError> {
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
                source.map(|source| publish::generate(source, &mut outputs))
            };
            procedures.push(Described {
                info,
                route,
                input: info.input.map(|source| publish::generate(source, &mut inputs)),
                output: sent(output),
                done: sent(done),
                error_data: info.errors.iter().map(|error| sent(error.data)).collect(),
            });
        }
        let described = |topic: TopicInfo| (topic, publish::generate(topic.payload, &mut outputs));
        let mut topics: Vec<_> = contract.topics()?.into_iter().map(described).collect();
        let mut error_body = error_body.map(|source| publish::generate(source, &mut outputs));

        let ids = [&inputs, &outputs].map(identity::Identities::of);
        let mut inputs = inputs.take_definitions(false);
        let mut outputs = outputs.take_definitions(false);
        let (derived_inputs, derived_outputs) = (inputs.clone(), outputs.clone());
        for (name, schema) in &mut inputs {
            publish::input(schema, &derived_inputs)
                .map_err(|problem| ConfigError::new(format!("type `{name}`: {problem}")))?;
        }
        outputs.values_mut().for_each(|schema| publish::output(schema, &derived_outputs));
        let names = names::Names::choose(&inputs, &outputs, &ids);
        for procedure in &mut procedures {
            if let Some(input) = &mut procedure.input {
                publish::input(input, &derived_inputs)
                    .map_err(|problem| procedure.info.mistake(problem))?;
                names.inputs.rewrite_refs(input);
            }
        }
        let sent = procedures.iter_mut().flat_map(|it| {
            [&mut it.output, &mut it.done].into_iter().chain(&mut it.error_data).flatten()
        });
        let payloads = topics.iter_mut().map(|(_, payload)| payload);
        for schema in sent.chain(payloads).chain(&mut error_body) {
            publish::output(schema, &derived_outputs);
            names.outputs.rewrite_refs(schema);
        }

        Ok(Self { procedures, topics, definitions: names.merge(inputs, outputs), error_body })
    }

    /// Fails if a procedure's types do not fit its route.
    pub(crate) fn read<'s>(&'s self) -> Result<Schemas<'s>, ConfigError> {
        let read = |json: &'s Option<Value>| json.as_ref().map(Schema::read);
        let procedures = self.procedures.iter().map(|procedure| Described {
            info: procedure.info,
            route: procedure.route.clone(),
            input: read(&procedure.input),
            output: read(&procedure.output),
            done: read(&procedure.done),
            error_data: procedure.error_data.iter().map(read).collect(),
        });
        let (procedures, definitions): (Vec<_>, _) = (procedures.collect(), &self.definitions);
        let roots = procedures
            .iter()
            .flat_map(|it| [&it.input, &it.output, &it.done].into_iter().chain(&it.error_data));
        let topics = self.topics.iter().map(|(topic, payload)| (topic.name, Schema::read(payload)));
        let topics: Vec<_> = topics.collect();
        let roots = roots.flatten().chain(topics.iter().map(|(_, payload)| payload));
        let model = Model::of(roots.flat_map(Schema::references).collect(), |to| {
            definitions.get(to.strip_prefix(REF_PREFIX)?)
        });
        let file_holders = inspect::file_holders(&model);
        let schemas = Schemas { procedures, topics, definitions, model, file_holders };
        schemas.procedures.iter().try_for_each(|procedure| schemas.check(procedure))?;
        for ((topic, _), (_, payload)) in self.topics.iter().zip(&schemas.topics) {
            if schemas.has_files(payload) {
                return Err(topic.mistake("it is stored as JSON, so it cannot hold a file"));
            }
        }
        Ok(schemas)
    }
}
