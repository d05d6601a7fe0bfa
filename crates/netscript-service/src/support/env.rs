/// An environment variable without the space around it. A blank one counts as unset.
pub(crate) fn var(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn is_kubernetes() -> bool {
    var("KUBERNETES_SERVICE_HOST").is_some()
}
