//! How the user names datasets: `orders`, `gold_*`, `+orders` with all above it, and `orders+` with
//! all below it.

use std::collections::HashSet;

use globset::GlobBuilder;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, TableName};
use lakeloom_sql::syntax::parser;

use crate::pipeline::graph::{Dataset, Definitions, Direction};
use crate::project::glob;

/// Whether a selector is one name and no more.
pub(super) fn is_plain(selector: &str) -> bool {
    parser::table_name(selector).is_ok()
}

/// The datasets with rows that a selector stands for, in the order of their definitions.
pub(super) fn select<'a>(
    selector: &str,
    definitions: &'a Definitions,
    default: &SchemaName,
) -> Result<Vec<&'a Dataset>> {
    let pattern = selector.trim().trim_matches('+');
    let starts = if pattern.contains('*') {
        matching(pattern, definitions)?
    } else {
        vec![find(pattern, definitions, default)?.name.clone()]
    };
    let mut reached: HashSet<_> = starts.iter().cloned().collect();
    let names = definitions.names();
    if selector.trim().starts_with('+') {
        reached.extend(definitions.reach(starts.clone(), Direction::Upstream, &names));
    }
    if selector.trim().ends_with('+') {
        reached.extend(definitions.reach(starts.clone(), Direction::Downstream, &names));
    }
    let mut datasets = definitions.datasets.values().collect_vec();
    datasets.retain(|dataset| reached.contains(&dataset.name));
    match datasets[..] {
        [only] if !only.kind.has_rows() => {
            bail!(
                Invalid,
                "`{pattern}` is a {}, which stores no rows to refresh",
                only.kind
            )
        }
        _ => datasets.retain(|dataset| dataset.kind.has_rows()),
    }
    if datasets.is_empty() {
        bail!(NotFound, "`{selector}` matches no dataset that stores rows");
    }
    Ok(datasets)
}

/// The datasets whose names match a pattern, in as many of their last parts as it has.
fn matching(pattern: &str, definitions: &Definitions) -> Result<Vec<TableName>> {
    let matcher = glob::compile(GlobBuilder::new(pattern).case_insensitive(true))?;
    let is_match = |name: &&TableName| match pattern.matches('.').count() {
        0 => matcher.is_match(&name.table),
        1 => matcher.is_match(format!("{}.{}", name.schema.schema, name.table)),
        _ => matcher.is_match(name.to_string()),
    };
    Ok(definitions
        .datasets
        .keys()
        .filter(is_match)
        .cloned()
        .collect())
}

/// The dataset that the user means by `name`. A bare name will do for a dataset of another schema,
/// if there is only one.
fn find<'a>(name: &str, definitions: &'a Definitions, default: &SchemaName) -> Result<&'a Dataset> {
    let datasets = &definitions.datasets;
    let parts = parser::table_name(name)?;
    let full = default.complete(&parts)?;
    let is_namesake = |dataset: &&Dataset| parts.len() == 1 && dataset.name.table == full.table;
    let namesakes = datasets.values().filter(is_namesake).collect_vec();
    match (datasets.get(&full), &namesakes[..]) {
        (Some(dataset), _) | (None, &[dataset]) => Ok(dataset),
        (None, [first, second, ..]) => {
            bail!(
                Duplicate,
                "`{name}` could be {} or {}",
                first.name,
                second.name
            )
        }
        (None, []) => {
            let error = Kind::NotFound.error(format!("the pipeline has no dataset `{name}`"));
            let known = datasets.keys().map(|known| &known.table);
            Err(error.suggest(&full.table, known))
        }
    }
}
