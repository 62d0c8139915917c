//! The answers about SQL's own text, which spare Python a parser.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions::UserFunctions;
use lakeloom_sql::outline::{self, Expression, Traits};
use lakeloom_sql::syntax::ast::{Statement, StatementKind};
use lakeloom_sql::syntax::markers::{self, Marker};
use lakeloom_sql::syntax::{lexer, parser, script};
use serde::Deserialize;
use serde_json::{Value, json};

use super::places::generated_sql;
use crate::bind::{Names, View};
use crate::pipeline::graph;
use crate::session::Session;

/// What Python wants to know of a text.
#[derive(Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub(super) enum Topic {
    /// Its code and its comments, in turns.
    Comments,
    /// The pieces of one entry of a SELECT list.
    Expression,
    /// What a list of expressions does.
    Traits,
    Nullability,
    /// What `spark.sql` needs, once the markers have these values in SQL.
    Statement {
        #[serde(default)]
        named: BTreeMap<String, String>,
        #[serde(default)]
        positional: Vec<String>,
    },
}

/// What gives a text its meaning.
pub(super) struct Reader<'a> {
    pub session: &'a Session,
    /// The temporary views that the code has made.
    pub views: &'a Names,
    pub functions: &'a UserFunctions,
    /// The Python code that errors point at.
    pub place: Option<Span>,
}

impl Reader<'_> {
    pub(super) fn outline(&self, sql: &str, topic: Topic) -> Result<Value> {
        let dialect = Dialect::of(&self.session.conf)?;
        Ok(match topic {
            Topic::Comments => json!(lexer::split_at_comments(sql)),
            Topic::Expression => json!(self.expression(sql, dialect)?),
            Topic::Traits => json!(Traits::of(&parser::arguments(self.span(sql), dialect)?)),
            Topic::Nullability => {
                let exprs = parser::arguments(self.span(sql), dialect)?;
                json!(exprs.iter().any(outline::is_nullable))
            }
            Topic::Statement { named, positional } => {
                let filled = markers::fill(&self.span(sql), |marker| match marker {
                    Marker::Named(name) => named.get(name).cloned(),
                    Marker::Positional(index) => positional.get(*index).cloned(),
                });
                self.statement(filled.text(), dialect)?
            }
        })
    }

    fn span(&self, sql: &str) -> Span {
        generated_sql(&[(sql, self.place.clone())])
    }

    fn expression(&self, sql: &str, dialect: Dialect) -> Result<Expression> {
        let code = lexer::without_comments(sql);
        if code.trim().is_empty() {
            bail!(Syntax, "the SQL is empty");
        }
        let items = parser::select_items(self.span(&code), dialect).map_err(|mut error| {
            error.message = error.message.replace("the statement", "the expression");
            error.help(format!("the expression is: {}", code.trim()))
        })?;
        match <[_; 1]>::try_from(items) {
            Ok([item]) => Ok(Expression::of(item, self.functions)),
            Err(_) => {
                let error = Kind::Syntax.error(format!("this is several expressions: {sql}"));
                Err(error.help("give each as its own string"))
            }
        }
    }

    fn statement(&self, sql: &str, dialect: Dialect) -> Result<Value> {
        let code = lexer::without_comments(sql);
        let code = code.trim().trim_end_matches([';', ' ', '\t', '\r', '\n']);
        let statement = script::statement(self.span(code), &self.session.conf)?;
        let StatementKind::Query(query) = &statement.kind else {
            return Ok(json!({"command": sql}));
        };
        Ok(json!({
            "pieces": outline::seeded_query(&statement.span, query, self.functions),
            "selects_star": outline::selects_star(query),
            "views": self.views_read_by(&statement, dialect),
        }))
    }

    /// The definition of each temporary view that a query reads, by its name.
    fn views_read_by(&self, statement: &Statement, dialect: Dialect) -> Value {
        let mut views = json!({});
        for (name, _) in graph::tables_named(&statement.inputs, &self.session.schema, self.views) {
            if let Some(view) = self.views.views.get(&name)
                && name.schema.is_temporary()
                && let Some(definition) = definition_of(view, dialect)
            {
                views[&name.table] = definition;
            }
        }
        views
    }
}

/// A view as Python can write it into a query. One `USING` a format has no such text.
fn definition_of(view: &View, present: Dialect) -> Option<Value> {
    let defined = &view.defined;
    let text = &defined.query.span;
    parser::statement(text.clone(), defined.dialect).ok()?;
    let columns = view.spec.columns.iter().map(|column| &column.name.name);
    Some(json!({
        "query": text.text(),
        "columns": Vec::from_iter(columns),
        "schema": [&defined.schema.catalog, &defined.schema.schema],
        "settings": (defined.dialect != present).then(|| defined.dialect.settings()),
    }))
}
