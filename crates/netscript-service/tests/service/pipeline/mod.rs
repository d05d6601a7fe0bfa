//! Stages, guards and the lifecycle.
