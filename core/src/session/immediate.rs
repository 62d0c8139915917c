//! EXECUTE IMMEDIATE, which runs a statement that an expression spells.

use lakeloom_sql::diagnostic::span::Fragment;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::{quote, same};
use lakeloom_sql::syntax::ast::{Immediate, SelectItem, Statement, StatementKind};
use lakeloom_sql::syntax::markers::{self, Marker};
use lakeloom_sql::syntax::script;

use super::Session;
use crate::bind::Purpose;
use crate::request::Request;

/// The statement that `immediate` stands for now. Its errors point at the expression.
pub(super) fn spelt_by(
    immediate: &Immediate,
    outer: &Statement,
    request: &Request,
    session: &Session,
) -> Result<Statement> {
    let mut binder = session.binder(request, Purpose::Statement, outer.dialect);
    let spelt = binder.text(&immediate.text, &session.schema)?;
    let mut text = spelt.trim().trim_end_matches(';').to_owned();
    if !immediate.variables.is_empty() {
        let names: Vec<_> = immediate
            .variables
            .iter()
            .map(|variable| quote(&variable.name))
            .collect();
        text = format!("SET VAR ({}) = ({text}\n)", names.join(", "));
    }
    let place = &immediate.text.span;
    let mut fragment = Fragment::new(place.document().clone());
    fragment.push(&text, place.origin());
    let filled = markers::fill(&fragment.finish(), |marker| {
        let mut arguments = immediate.arguments.iter();
        let argument = match marker {
            Marker::Named(name) => arguments.find(|argument| is_called(argument, name)),
            Marker::Positional(index) => arguments.nth(*index),
        };
        Some(format!("({})", argument?.value.span.text()))
    });
    let statement = script::statement(filled, &session.conf)?;
    if let StatementKind::Immediate(_) = statement.kind {
        bail!(Invalid at place, "EXECUTE IMMEDIATE cannot run another");
    }
    Ok(statement)
}

/// Whether an argument has this name: as its alias, or as the variable that it is.
fn is_called(argument: &SelectItem, name: &str) -> bool {
    match argument.names.first() {
        Some(alias) => same(&alias.name, name),
        None => same(argument.value.span.text(), name),
    }
}
