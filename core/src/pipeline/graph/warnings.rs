//! Inputs that work today, and are going to disappoint.

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Error, Kind};
use lakeloom_sql::name::{TableName, same};
use lakeloom_sql::syntax::ast::{Cdc, Input, ObjectKind};

use super::refusals::note_refusals;
use super::{Dataset, Ordered, Vertex, order};
use crate::bind::Names;
use crate::request::Request;
use crate::storage::progress::Misfit;

/// Warns of the tables that a dataset reads, and notes what its platform would refuse.
pub(crate) fn warn_of_inputs(
    dataset: &Dataset,
    datasets: &Ordered,
    names: &Names,
    request: &Request,
) {
    for (name, input) in dataset.tables_read(names) {
        if !datasets.contains_key(&name) && is_inactive(&name, dataset, request) {
            request.report(inactive(&name).at(&input.span));
        }
        if needs_append_only(input)
            && let Some(warning) = not_append_only(&name, datasets, request)
        {
            request.report(warning.at(&input.span));
        }
    }
    note_refusals(dataset, datasets, names, request);
}

/// Reminds of the values that did not fit. Each stays a problem until its file is read again.
pub(crate) fn warn_of_misfits(dataset: &Dataset, misfits: &[Misfit], request: &Request) {
    for misfit in misfits {
        let mut warning = misfit.reminder(&dataset.name.table).at(&dataset.place);
        if dataset.kind == ObjectKind::StreamingTable {
            let fix = Fix::full_refresh(&dataset.name);
            warning = warning.remedy("and then read its files again", fix);
        }
        request.report(warning);
    }
}

/// Warns of a CDC flow whose sequence is the time of an update. For snapshots that is fine.
pub(super) fn warn_of_clock(cdc: &Cdc, request: &Request) {
    if !cdc.from_snapshot
        && let Some(sequence) = &cdc.sequence_by
    {
        let message = "this sequence comes from the clock, so all events of one update tie";
        let help = "use the time or the number that the source gave each change: \
                    a full refresh reads all of them at once";
        request.report(Kind::Data.warning(message).at(&sequence.span).help(help));
    }
}

/// Whether a table that is not in the graph is one that its pipeline has stopped defining.
fn is_inactive(name: &TableName, reader: &Dataset, request: &Request) -> bool {
    let Ok(entry) = request.lakehouse.entry(name) else {
        return false;
    };
    // While a pipeline is resolved, the catalog does not know yet what it has stopped defining.
    let is_ours =
        reader.kind != ObjectKind::MaterializedLakeView && entry.is_owned_by(&request.settings);
    entry.inactive || is_ours
}

fn inactive(name: &TableName) -> Error {
    let warning = Kind::NotFound.warning(format!(
        "`{}` is inactive: no pipeline defines it, so its rows never change",
        name.table
    ));
    warning.help("if it was renamed, use its new name here")
}

/// Whether an input is a stream that a change to its table's rows would stop.
fn needs_append_only(input: &Input) -> bool {
    let tolerant = ["readChangeFeed", "readChangeData"];
    let is_tolerant = |key: &str| tolerant.iter().any(|option| same(key, option));
    input.stream && !input.options.iter().any(|(key, _)| is_tolerant(&key.name))
}

/// The warning for a stream of this table, if it is of a kind whose rows change.
fn not_append_only(name: &TableName, datasets: &Ordered, request: &Request) -> Option<Error> {
    let warning = |what: &str| {
        Kind::Progress.warning(format!(
            "`{}` is a {what}, so this stream stops as soon as its rows change",
            name.table
        ))
    };
    let kind = order::kind_of(name, datasets, request)?;
    if let ObjectKind::MaterializedView | ObjectKind::MaterializedLakeView = kind {
        let help = "make the source a streaming table, or the reader a materialized view";
        return Some(warning(&kind.to_string()).help(help));
    }
    let Vertex {
        dataset: source, ..
    } = datasets.get(name)?;
    if source.is_cdc_target() {
        return Some(warning("CDC target").help("read its changes WITH (readChangeFeed = true)"));
    }
    None
}
