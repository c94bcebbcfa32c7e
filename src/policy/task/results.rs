//! Runs' results as a file: JSON lines, or CSV.

use serde_json::{Map, Value, json};

use crate::domain::{Inputs, Point, Run, RunStatus, table};

/// One for each good result, oldest first. A task with rows has one for each row of each run.
pub fn records(runs: &[Run]) -> Vec<Value> {
    let record = |run: &Run, inputs: &Inputs, result: &Value| json!({"task": run.task, "run": run.id, "at": run.started_at, "inputs": inputs, "result": result});
    let of_run = |run: &Run| match &run.rows[..] {
        [] => Vec::from_iter(
            (run.status == RunStatus::Ok && run.flag.is_none()).then(|| record(run, &run.inputs, &run.result)),
        ),
        rows => {
            let good = rows.iter().enumerate().filter(|(_, row)| row.error.is_none() && row.flag.is_none());
            good.map(|(at, row)| record(run, &row.inputs, &run.result[at])).collect()
        }
    };
    runs.iter().rev().flat_map(of_run).collect()
}

/// The last `limit` of them.
pub fn latest_records(runs: &[Run], limit: usize) -> Vec<Value> {
    let mut records = records(runs);
    records.split_off(records.len().saturating_sub(limit))
}

pub fn point_records(task: &str, points: &[Point]) -> Vec<Value> {
    points
        .iter()
        .map(|point| json!({"task": task, "at": point.at, "inputs": point.row, "result": point.value}))
        .collect()
}

/// Only the last for each task and row.
pub fn latest(mut records: Vec<Value>) -> Vec<Value> {
    let mut seen = std::collections::BTreeSet::new();
    records.reverse();
    records.retain(|record| seen.insert(format!("{}{}", record["task"], record["inputs"])));
    records.reverse();
    records
}

/// A result that is a list gives a line for each item, and an object a column for each field.
pub fn to_csv(records: &[Value]) -> String {
    let lines_of = |record: &Value| {
        let result = &record["result"];
        let line = |item: &Value| {
            let mut line = Map::from_iter(["task", "at"].map(|key| (key.into(), record[key].clone())));
            let inputs =
                record["inputs"].as_object().cloned().unwrap_or_default().into_iter().map(|field| ("input", field));
            let fields = item.as_object().cloned().unwrap_or_else(|| Map::from_iter([("result".into(), item.clone())]));
            for (origin, (key, value)) in inputs.chain(fields.into_iter().map(|field| ("result", field))) {
                line.insert(if line.contains_key(&key) { format!("{origin}.{key}") } else { key }, value);
            }
            line
        };
        result.as_array().map_or(std::slice::from_ref(result), Vec::as_slice).iter().map(line).collect::<Vec<_>>()
    };
    table::to_csv(&records.iter().flat_map(lines_of).collect::<Vec<_>>())
}
