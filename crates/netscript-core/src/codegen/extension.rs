//! The keys that say what OpenAPI has no words for, so that `diff` can see it.

/// On the document: which of these keys its writer knew. The first release wrote none.
pub(super) const REVISION: &str = "x-netscript-revision";

/// On an operation: the RPC name, if that is not the `operationId`.
pub(super) const PROCEDURE: &str = "x-netscript-procedure";

/// On an operation: the name of its MCP tool.
pub(super) const TOOL: &str = "x-netscript-tool";

/// On an operation: which of `input` and `output` have their HTTP parts as fields over RPC.
pub(super) const DETAILED: &str = "x-netscript-detailed";

/// On an operation: the object parameters that appear only as their fields.
pub(super) const QUERY_OBJECTS: &str = "x-netscript-query-objects";

/// On an operation: the scopes, if it has no `security` to name them.
pub(super) const SCOPES: &str = "x-netscript-scopes";
pub(super) const ROLES: &str = "x-netscript-roles";
pub(super) const AUDIENCE: &str = "x-netscript-audience";

/// On a response that an error mapper shapes: the `code` of each declared error, and the `schema`
/// of its data, as RPC sends them.
pub(super) const DECLARED_ERRORS: &str = "x-netscript-errors";

/// On a part of a form: that RPC also takes `null`, which a form cannot spell.
pub(super) const NULLABLE: &str = "x-netscript-nullable";

/// The schema of any error. Every document of ours without an error mapper has it, and no type's
/// name has a dot.
pub(super) const ANY_ERROR: &str = "netscript.Error";
