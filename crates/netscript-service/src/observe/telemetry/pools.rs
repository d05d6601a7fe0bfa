//! How full the services' database pools are.

use std::sync::Weak;

use opentelemetry::KeyValue;
use opentelemetry::metrics::{AsyncInstrument, Meter};

use super::watched::Watched;
use super::{Pool, PoolUsage};

static POOLS: Watched<[KeyValue; 2], dyn Pool> = Watched::new();

/// Reports on `pool` for as long as it exists.
pub(crate) fn watch_pool(service: &str, name: &str, pool: Weak<dyn Pool>) {
    let labels = [("rpc.service", service), ("db.client.connection.pool.name", name)];
    let labels = labels.map(|(key, value)| KeyValue::new(key, value.to_owned()));
    POOLS.add(labels, pool);
}

pub(super) fn observe(meter: &Meter) {
    type Report = fn(&dyn AsyncInstrument<i64>, PoolUsage, &[KeyValue]);
    let add = |name, description, report: Report| {
        let callback = move |instrument: &dyn AsyncInstrument<i64>| {
            POOLS.for_each(|labels, pool| {
                pool.usage().into_iter().for_each(|usage| report(instrument, usage, labels));
            });
        };
        let counter = meter.i64_observable_up_down_counter(name).with_description(description);
        counter.with_unit("{connection}").with_callback(callback).build();
    };
    add("db.client.connection.count", "Open connections of a pool", |count, usage, labels| {
        for (state, connections) in [("idle", usage.idle), ("used", usage.used)] {
            let state = KeyValue::new("db.client.connection.state", state);
            count.observe(connections.into(), &[labels, &[state]].concat());
        }
    });
    add("db.client.connection.max", "Connections that a pool may open", |max, usage, labels| {
        max.observe(usage.max.into(), labels);
    });
}
