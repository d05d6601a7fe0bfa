//! Stages, guards and the lifecycle.

mod access;
mod authorizers;
mod batches;
mod cookies;
mod guards;
mod idempotent;
mod layers;
mod lifecycle;
mod logs;
mod methods;
mod mounting;
mod quota_keys;
pub(crate) mod quotas;
mod secrets;
mod settings;
mod smooth;
