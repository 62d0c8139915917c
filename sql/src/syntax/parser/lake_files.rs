//! Fabric's lake views over a folder: `USING OneLake_Files`.

use std::mem;

use super::Parser;
use super::definition::take_path;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::syntax::ast::{FlowBody, Input, Query, QueryBody, Spec};

impl Parser {
    /// `[AS select]`, which has no FROM. Its rows come from the files that `spec` names, and the
    /// format and the options are taken out of that.
    pub(super) fn files_as_lake_view(&mut self, spec: &mut Spec, start: &Span) -> Result<FlowBody> {
        let place = self.since(start);
        let is_onelake = spec
            .format
            .take()
            .is_some_and(|format| format == "onelake_files");
        let (true, Some(path)) = (is_onelake, take_path(&mut spec.options)) else {
            bail!(Invalid at place, "a lake view of files is written USING OneLake_Files OPTIONS ('path' = '...')");
        };
        let mut input = Input::of_files("read_files", &path, &place);
        input.add_option("filePathColumn", "__filepath__");
        input.add_option("rescuedDataColumn", "");
        for (key, value) in mem::take(&mut spec.options) {
            input.add_option(&key, &value);
        }
        mode_of(spec, "schema_mode", &["DYNAMIC", "FIXED"], &place)?;
        input.stream = mode_of(
            spec,
            "refresh_mode",
            &["APPEND_ONLY", "FULL", "MIRROR"],
            &place,
        )? == "APPEND_ONLY";

        let kind = self.add_input(input);
        let files = self.table_of(start, kind);
        if !self.eat("AS") {
            return Ok(self.flow_of(Query::all_of(files)));
        }
        let mut query = self.query()?;
        match &mut *query.body {
            QueryBody::Select(select) if select.from.is_none() => select.from = Some(files),
            _ => bail!(Invalid at query.span, "the SELECT of a lake view of files has no FROM"),
        }
        query.span = self.since(start);
        Ok(self.flow_of(query))
    }
}

/// The value of a property, which is one of the `modes`, and the first unless it is given.
fn mode_of(
    spec: &Spec,
    property: &str,
    modes: &[&'static str],
    place: &Span,
) -> Result<&'static str> {
    let given = spec.properties.iter().find(|(key, _)| same(key, property));
    let is_given = |mode: &&&str| given.is_none_or(|(_, value)| same(value, mode));
    match modes.iter().find(is_given) {
        Some(mode) => Ok(mode),
        None => bail!(Invalid at place, "`{property}` is one of {}", modes.join(", ")),
    }
}
