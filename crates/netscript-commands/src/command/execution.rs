use std::collections::HashSet;
use std::mem::take;

use netscript_core::contract::{Topic, topic_name};

use super::records::Emitted;
use super::{Actor, Audit, AuditRecord, Definition, Envelope, Message, Outbox, RecordLimits};
use crate::limit::Exceeded;
use crate::sources::Sources;
use crate::store::{AuditRow, EventRow, Origin, OutboxRow};
use crate::text::{bounded_name, is_bounded};
use crate::{
    BoxError, CanonicalJson, CodecError, CodecPhase, CommandError, Failure, FailureKind, Signal,
    Timestamp, TraceContext,
};

/// One run of a handler: the request that it serves, and the records that it leaves.
///
/// Only an executor makes one. Records are checked and buffered here, and written with the commit.
/// A record that is refused fails the command, even if the handler ignores the error.
#[derive(Debug)]
pub struct Execution {
    definition: Definition,
    envelope: Envelope,
    signal: Signal,
    sources: Sources,
    limits: RecordLimits,
    issued_ids: HashSet<String>,
    audit: Vec<AuditRecord>,
    outbox: Vec<Message>,
    events: Vec<Emitted>,
    refused: Option<Failure>,
}

impl Execution {
    pub(crate) fn new(
        definition: Definition,
        envelope: Envelope,
        signal: Signal,
        sources: Sources,
        limits: RecordLimits,
    ) -> Self {
        Self {
            definition,
            envelope,
            signal,
            sources,
            limits,
            issued_ids: HashSet::new(),
            audit: Vec::new(),
            outbox: Vec::new(),
            events: Vec::new(),
            refused: None,
        }
    }

    /// The actor, the expected version and the rest of the request.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// Who sends the command.
    pub fn actor(&self) -> &Actor {
        self.envelope.actor()
    }

    /// The caller's signal, for a handler that wants to stop early.
    pub fn signal(&self) -> &Signal {
        &self.signal
    }

    /// The time on the executor's clock. Fails if that is out of range.
    pub fn now(&self) -> Result<Timestamp, Failure> {
        self.sources.now().ok_or_else(|| breach("the clock is out of range"))
    }

    /// An id from the executor's source. Fails if that gives a bad id, or one id twice.
    pub fn new_id(&mut self) -> Result<String, Failure> {
        let id = (self.sources.ids)();
        require(
            is_bounded(&id) && self.issued_ids.insert(id.clone()),
            "an id is invalid or repeated",
        )?;
        Ok(id)
    }

    /// The error to return when the state is not what the caller expected.
    #[must_use = "return it from the handler"]
    pub fn conflict<E>(&self) -> CommandError<E> {
        FailureKind::OptimisticConflict.into()
    }

    /// Adds to the audit trail. Fails if the definition or a limit does not allow the record.
    pub fn audit(&mut self, record: AuditRecord) -> Result<(), Failure> {
        let allowed = require(self.definition.audit != Audit::Forbidden, "audit is forbidden")
            .and_then(|()| within(self.audit.len() + 1, self.limits.audit, "audit records"));
        let strings = [&record.action, &record.subject_type, &record.subject_id];
        self.admit(allowed, strings, record.data.as_ref())?;
        self.audit.push(record);
        Ok(())
    }

    /// Emits an event, for every subscription and live feed of its topic to get after the commit.
    /// Fails if the definition or a limit does not allow it.
    pub fn emit<T: Topic>(&mut self, event: &T) -> Result<(), Failure> {
        let payload = CanonicalJson::encode(event);
        self.admit(self.may_send(), [], Some(&payload))?;
        let key = event.key().as_deref().map(bounded_name);
        self.events.push(Emitted { topic: topic_name::<T>(), key, payload });
        Ok(())
    }

    /// Adds a message for one sink to the outbox. Fails if the definition or a limit does not
    /// allow it.
    pub fn publish(&mut self, message: Message) -> Result<(), Failure> {
        let strings = [&message.destination, &message.topic].into_iter().chain(&message.dedupe_key);
        self.admit(self.may_send(), strings, Some(&message.payload))?;
        self.outbox.push(message);
        Ok(())
    }

    fn sent(&self) -> usize {
        self.outbox.len() + self.events.len()
    }

    fn may_send(&self) -> Result<(), Failure> {
        require(self.definition.outbox != Outbox::Forbidden, "messages are forbidden")?;
        within(self.sent() + 1, self.limits.outbox, "messages")
    }

    fn admit<'a>(
        &mut self,
        allowed: Result<(), Failure>,
        strings: impl IntoIterator<Item = &'a String>,
        json: Option<&Result<CanonicalJson, CodecError>>,
    ) -> Result<(), Failure> {
        let admitted = allowed.and_then(|()| match json {
            _ if !strings.into_iter().all(|text| is_bounded(text)) => {
                Err(breach("a record's strings are 1 to 256 bytes without NUL"))
            }
            Some(Err(error)) => Err(Exceeded::of(CodecPhase::SideRecord, error)
                .map_or_else(|| breach(format!("{error:?}")), breach)),
            Some(Ok(json)) => within(json.as_str().len(), self.limits.bytes, "bytes"),
            None => Ok(()),
        });
        admitted.map_err(|failure| self.refused.insert(failure).clone())
    }

    /// Turns the records into rows, once the handler has returned.
    pub(crate) fn take_rows(&mut self, execution_id: &str) -> Result<Rows, Failure> {
        self.refused.take().map_or(Ok(()), Err)?;
        require(
            self.definition.audit != Audit::Required || !self.audit.is_empty(),
            "an audit record is required",
        )?;
        require(
            self.definition.outbox != Outbox::Required || self.sent() > 0,
            "a message is required",
        )?;

        let origin = Origin {
            execution_id: execution_id.to_owned(),
            command_name: self.definition.name().to_owned(),
            command_version: self.definition.version().into(),
            correlation_id: self.envelope.correlation_id().to_owned(),
        };
        let audit = take(&mut self.audit).into_iter().map(|record| self.audit_row(record, &origin));
        let audit: Vec<_> = audit.collect::<Result<_, _>>()?;
        let outbox =
            take(&mut self.outbox).into_iter().map(|message| self.outbox_row(message, &origin));
        let outbox: Vec<_> = outbox.collect::<Result<_, _>>()?;
        let events = take(&mut self.events).into_iter().map(|event| self.event_row(event, &origin));
        let events: Vec<_> = events.collect::<Result<_, _>>()?;

        // The rows hold only strings and a small integer, so their JSON is as long as their jcs-v1.
        let texts =
            audit.iter().map(serde_json::to_vec).chain(outbox.iter().map(serde_json::to_vec));
        let texts = texts.chain(events.iter().map(serde_json::to_vec));
        let bytes: serde_json::Result<usize> = texts.map(|text| Ok(text?.len())).sum();
        within(bytes.map_err(breach)?, self.limits.bytes, "bytes")?;
        Ok(Rows { audit, outbox, events })
    }

    fn audit_row(&mut self, record: AuditRecord, origin: &Origin) -> Result<AuditRow, Failure> {
        let id = self.new_id()?;
        let actor = self.envelope.actor();
        Ok(AuditRow {
            id,
            origin: origin.clone(),
            action: record.action,
            subject_type: record.subject_type,
            subject_id: record.subject_id,
            actor_kind: actor.kind().to_owned(),
            actor_subject: actor.subject().to_owned(),
            actor_scheme: actor.scheme().map(str::to_owned),
            data_json: record.data.transpose().map_err(breach)?.map(CanonicalJson::into_string),
            occurred_at: self.now()?,
        })
    }

    fn outbox_row(&mut self, message: Message, origin: &Origin) -> Result<OutboxRow, Failure> {
        let id = self.new_id()?;
        let (traceparent, tracestate) = TraceContext::columns(self.envelope.trace());
        Ok(OutboxRow {
            origin: origin.clone(),
            destination: message.destination,
            topic: message.topic,
            payload_json: message.payload.map_err(breach)?.into_string(),
            dedupe_key: message.dedupe_key.unwrap_or_else(|| id.clone()),
            traceparent,
            tracestate,
            available_at: message.available_at.map_or_else(|| self.now(), Ok)?,
            id,
        })
    }

    fn event_row(&mut self, event: Emitted, origin: &Origin) -> Result<EventRow, Failure> {
        let (traceparent, tracestate) = TraceContext::columns(self.envelope.trace());
        Ok(EventRow {
            id: self.new_id()?,
            origin: origin.clone(),
            topic: event.topic.to_owned(),
            order_key: event.key,
            payload_json: event.payload.map_err(breach)?.into_string(),
            traceparent,
            tracestate,
            occurred_at: self.now()?,
        })
    }
}

/// What one execution writes besides its receipt.
pub(crate) struct Rows {
    pub(crate) audit: Vec<AuditRow>,
    pub(crate) outbox: Vec<OutboxRow>,
    pub(crate) events: Vec<EventRow>,
}

fn breach(cause: impl Into<BoxError>) -> Failure {
    Failure::codec(CodecPhase::SideRecord, cause)
}

fn require(holds: bool, problem: &'static str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(breach(problem)) }
}

fn within(amount: usize, limit: usize, unit: &str) -> Result<(), Failure> {
    if amount <= limit { Ok(()) } else { Err(breach(Exceeded::records(limit, unit))) }
}
