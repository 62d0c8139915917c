//! The user's own SQL, with only those parts replaced that Spark would not understand.
//!
//! A walk over the syntax tree gathers `edits` to the text: those to `expressions`, and those that
//! follow from other names for the `tables`.

mod edits;
mod expressions;
mod tables;

use lakeloom_sql::name::{SchemaName, TableName, same};
use lakeloom_sql::secrets;
use lakeloom_sql::syntax::ast::{AstNode, Expr, ExprKind};

use self::edits::Edits;
use super::Translator;
use super::inputs::QueryContext;
use crate::bind::DefinedQuery;

/// What takes the place of an input.
pub(super) struct Replacement {
    /// The new text, unless the user's stays.
    pub text: Option<String>,
    /// The table that the user's qualified column names mean.
    pub table: Option<TableName>,
    /// Whether its `_metadata` is a column like any other, which `*` has to leave out.
    pub shows_metadata: bool,
}

impl Translator<'_> {
    /// A query in Spark's SQL, given the replacement of each of its `inputs`.
    pub(super) fn translate_query(
        &mut self,
        defined: &DefinedQuery,
        inputs: &[Replacement],
        context: &QueryContext,
    ) -> String {
        self.check_calls(AstNode::Query(&defined.query), &defined.schema);
        let mut edits = Edits::of(&defined.query.span);
        for node in AstNode::Query(&defined.query).all() {
            match node {
                AstNode::Select(select) => {
                    if let Some(from) = &select.from {
                        tables::adapt_select(select, from, inputs, &mut edits);
                        self.edit_distinct_on(select, from, &mut edits);
                    }
                }
                AstNode::Table(table) => tables::edit_table(table, inputs, &mut edits),
                AstNode::Expr(expr) => {
                    tables::shorten_qualifier(expr, inputs, &mut edits);
                    self.edit_expr(expr, &defined.schema, &mut edits);
                }
                AstNode::Query(_) => {}
            }
        }
        // A published view is read in other sessions, so it cannot keep its parameters.
        if !context.is_published {
            self.keep_parameters(&mut edits);
        }
        edits.apply()
    }

    /// An expression outside a query, such as a rule's condition, in Spark's SQL.
    pub(super) fn translate_expression(&mut self, expr: &Expr, schema: &SchemaName) -> String {
        self.check_calls(AstNode::Expr(expr), schema);
        let mut edits = Edits::of(&expr.span);
        for node in AstNode::Expr(expr).all() {
            if let AstNode::Expr(part) = node {
                self.edit_expr(part, schema, &mut edits);
            }
        }
        self.keep_parameters(&mut edits);
        edits.apply()
    }

    /// Writes `${key}` again where a parameter was filled in, and hands its value to Spark.
    fn keep_parameters(&mut self, edits: &mut Edits) {
        let source = edits.source();
        for (key, range) in source.parameters() {
            let value = &source.text()[range.clone()];
            if self.can_be_parameter(key, value) && !edits.overlap(&range) {
                self.conf.insert(key.to_owned(), value.to_owned());
                edits.replace_range(range, format!("${{{key}}}"));
            }
        }
    }

    /// Whether Spark would fill in the same value. It would not if SET has changed the pipeline's
    /// setting, nor where it fills in `(redacted)`.
    fn can_be_parameter(&self, key: &str, value: &str) -> bool {
        let setting = self.request.settings.conf.get(key);
        let is_setting = setting.is_some_and(|setting| setting == value);
        let is_redacted = secrets::is_sensitive(key, value)
            || format!("{key} {value}").to_lowercase().contains("url");
        is_setting && !is_redacted && !value.contains("${") && !key.contains(':')
    }
}

/// Whether anything in a tree needs the `_metadata` of files.
pub(super) fn mentions_metadata(tree: AstNode) -> bool {
    tree.all().any(|node| {
        let AstNode::Expr(expr) = node else {
            return false;
        };
        match &*expr.kind {
            ExprKind::Name(parts) => parts.iter().any(|part| same(part, "_metadata")),
            ExprKind::Call(call) => call.function.name == "input_file_name",
            _ => false,
        }
    })
}
