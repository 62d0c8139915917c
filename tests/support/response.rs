//! Reads the JSON that the engine responds with.

use serde_json::Value;

/// The items of an array.
///
/// Anything else fails the test, or "all of them" would hold of a lost answer.
#[track_caller]
pub fn items(array: &Value) -> impl Iterator<Item = &Value> {
    match array {
        Value::Array(items) => items.iter(),
        other => panic!("{other} is no array"),
    }
}

/// A value as SQL shows it: a string has no quotes, and null is `NULL`.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "NULL".into(),
        other => other.to_string(),
    }
}

/// Each diagnostic of a response, as the terminal shows it.
pub fn rendered(response: &Value) -> Vec<String> {
    items(&response["diagnostics"])
        .map(|diagnostic| text(&diagnostic["rendered"]))
        .collect()
}

/// The diagnostics of a response that are errors.
pub fn errors(response: &Value) -> impl Iterator<Item = &Value> {
    items(&response["diagnostics"]).filter(|diagnostic| diagnostic["severity"] == "error")
}

/// Each dataset's kind of refresh, in the report of an update that must have datasets.
#[track_caller]
pub fn refreshes(report: &Value) -> Vec<String> {
    let refreshes: Vec<_> = items(&report["datasets"])
        .map(|dataset| text(&dataset["refresh"]))
        .collect();
    assert!(!refreshes.is_empty(), "no dataset is in {report}");
    refreshes
}
