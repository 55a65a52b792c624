//! JSON as Python reads it, which unlike `serde_json` keeps numbers that are not finite.

use qsweep_core::settings::Value;
use serde::Serialize;

pub fn of(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("plain data is valid JSON")
}

/// An object whose values are JSON already.
pub fn object(entries: &[(&str, String)]) -> String {
    let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{}:{value}", of(key))).collect();
    format!("{{{}}}", entries.join(","))
}

pub fn of_toml(value: &Value) -> String {
    match value {
        Value::String(text) => of(text),
        Value::Datetime(moment) => of(&moment.to_string()),
        Value::Float(number) => format!("{number:?}").replace("inf", "Infinity"),
        Value::Integer(_) | Value::Boolean(_) => value.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(of_toml).collect::<Vec<_>>().join(",")),
        Value::Table(table) => object(&Vec::from_iter(table.iter().map(|(key, value)| (key.as_str(), of_toml(value))))),
    }
}
