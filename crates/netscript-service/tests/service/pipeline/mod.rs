//! Stages, guards and the lifecycle.

mod guards;
mod layers;
mod lifecycle;
mod logs;
mod mounting;
mod quotas;
mod secrets;
