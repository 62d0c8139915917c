//! Inputs that work today, and are going to disappoint.

use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Error, Kind};
use lakeloom_sql::name::{TableName, same};
use lakeloom_sql::syntax::ast::{Cdc, Input, ObjectKind};

use super::{Dataset, Ordered, order, portability};
use crate::bind::Names;
use crate::request::Request;
use crate::storage::progress::Misfit;

pub(crate) fn warn_of_inputs(
    dataset: &Dataset,
    datasets: &Ordered,
    names: &Names,
    request: &Request,
) {
    for (name, input) in dataset
        .flows
        .iter()
        .flat_map(|flow| order::tables_read(flow, names))
    {
        let source = datasets.get(&name).map(|(source, _)| &**source);
        let warnings = [
            abandoned(&name, dataset, source, request),
            not_append_only(&name, input, source, request),
        ];
        warnings
            .into_iter()
            .flatten()
            .for_each(|warning| request.report(warning.at(&input.span)));
    }
    portability::note_refusals(dataset, datasets, names, request);
}

/// A value that did not fit stays a problem until its file is read again.
pub(crate) fn warn_of_misfits(dataset: &Dataset, misfits: &[Misfit], request: &Request) {
    for misfit in misfits {
        let mut warning = misfit.reminder(&dataset.name.table).at(&dataset.place);
        if dataset.kind == ObjectKind::StreamingTable {
            warning = warning.remedy(
                "and then read its files again",
                Fix::full_refresh(&dataset.name),
            );
        }
        request.report(warning);
    }
}

/// For a CDC flow whose sequence is the time of an update.
pub(crate) fn warn_of_clock(cdc: &Cdc, request: &Request) {
    let Some(sequence) = cdc.sequence_by.as_ref().filter(|_| !cdc.from_snapshot) else {
        return;
    };
    let warning =
        Kind::Data.warning("this sequence comes from the clock, so all events of one update tie");
    let help = "use the time or the number that the source gave each change: a full refresh reads all of them at once";
    request.report(warning.at(&sequence.span).help(help));
}

fn abandoned(
    name: &TableName,
    reader: &Dataset,
    source: Option<&Dataset>,
    request: &Request,
) -> Option<Error> {
    let entry = request
        .lakehouse
        .entry(name)
        .ok()
        .filter(|_| source.is_none())?;
    // While a pipeline is resolved, the catalog does not know yet what it has stopped defining.
    let is_ours =
        reader.kind != ObjectKind::MaterializedLakeView && entry.is_owned_by(&request.settings);
    (entry.inactive || is_ours).then(|| {
        let warning = Kind::NotFound.warning(format!(
            "`{}` is inactive: no pipeline defines it, so its rows never change",
            name.table
        ));
        warning.help("if it was renamed, use its new name here")
    })
}

fn not_append_only(
    name: &TableName,
    input: &Input,
    source: Option<&Dataset>,
    request: &Request,
) -> Option<Error> {
    if !input.stream
        || input
            .options
            .iter()
            .any(|(key, _)| same(&key.name, "readChangeFeed"))
    {
        return None;
    }
    let (what, help) = match source
        .map(|source| source.kind)
        .or_else(|| Some(request.lakehouse.entry(name).ok()?.kind))?
    {
        kind @ (ObjectKind::MaterializedView | ObjectKind::MaterializedLakeView) => (
            kind.to_string(),
            "make the source a streaming table, or the reader a materialized view",
        ),
        _ if source?.flows.iter().any(|flow| flow.cdc.is_some()) => (
            "CDC target".into(),
            "read its changes WITH (readChangeFeed = true)",
        ),
        _ => return None,
    };
    Some(
        Kind::Progress
            .warning(format!(
                "`{}` is a {what}, so this stream stops as soon as its rows change",
                name.table
            ))
            .help(help),
    )
}
