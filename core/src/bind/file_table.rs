//! Tables `USING` a format of files, which are read anew each time.

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::name::{SchemaName, quote};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Input;
use lakeloom_sql::types;

use super::Binder;
use crate::sources::files::InputFile;
use crate::storage::catalog::{FileTable, Storage};
use crate::storage::table::ColumnMeta;

impl Binder<'_> {
    /// The files of a table, and their rows. A table without columns takes those of its files.
    pub(crate) async fn file_table(
        &mut self,
        table: &FileTable,
        storage: &Storage,
        place: &Span,
        schema: &SchemaName,
    ) -> Result<(Vec<InputFile>, Relation)> {
        let path = match storage {
            Storage::External(path) | Storage::InSchema(path) => path.clone(),
            Storage::Managed(_) => {
                let root = self.request.lakehouse.root(storage)?;
                self.request.paths.shown(&root)
            }
        };
        let mut input = Input::of_files(&table.format, &path, place);
        for (key, value) in &table.options {
            input.add_option(key, value);
        }
        let columns = &table.metadata.columns;
        if !columns.is_empty() {
            let declare =
                |column: &ColumnMeta| format!("{} {}", quote(&column.name), types::ddl(&column.ty));
            input.add_option("schema", &columns.iter().map(declare).join(", "));
        }
        match self.chosen_files(&input, schema, |_| true).await? {
            Some(found) => Ok(found),
            None => Ok((Vec::new(), table.metadata.no_rows()?)),
        }
    }
}
