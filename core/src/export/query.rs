//! The user's own SQL, with only those parts replaced that Spark would not understand.

use std::ops::Range;

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::name::{SchemaName, TableName, quote, same};
use lakeloom_sql::secrets;
use lakeloom_sql::syntax::ast::{Expr, ExprKind, Node, Query, Select, Table, TableKind};
use lakeloom_sql::syntax::lexer::{escape, tokens};

use super::Translator;
use super::text::plain;

/// Functions of Spark 4.3, which Delta Lake does not run on yet.
const TOO_NEW: [&str; 4] = [
    "collect_union",
    "from_base32",
    "jaro_winkler_similarity",
    "to_base32",
];

/// What takes the place of an input.
#[derive(Default)]
pub(super) struct Replacement {
    /// None keeps the user's text.
    pub text: Option<String>,
    /// The table that the user's qualified column names mean.
    pub table: Option<TableName>,
    /// Its `_metadata` is a column like any other, which `*` has to leave out.
    pub shows_metadata: bool,
}

struct Edits<'a> {
    root: &'a Span,
    list: Vec<(Range<usize>, String)>,
}

impl Edits<'_> {
    fn replace(&mut self, place: &Span, text: impl Into<String>) {
        self.list.push((place.range_in(self.root), text.into()));
    }

    fn append(&mut self, place: &Span, text: impl Into<String>) {
        let end = place.range_in(self.root).end;
        self.list.push((end..end, text.into()));
    }

    fn apply(mut self) -> String {
        self.list.sort_by_key(|(range, _)| (range.start, range.end));
        // ROLLUP and CUBE repeat their keys in the tree.
        self.list.dedup();
        let (source, mut text, mut copied) = (self.root.text(), String::new(), 0);
        for (range, replacement) in self.list {
            if range.start >= copied {
                text += &(plain(&source[copied..range.start]) + &replacement);
                copied = range.end;
            }
        }
        text + &plain(&source[copied..])
    }
}

pub(crate) fn mentions_metadata(node: Node) -> bool {
    node.all().any(|node| match node {
        Node::Expr(expr) => match &*expr.kind {
            ExprKind::Name(parts) => parts.iter().any(|part| same(part, "_metadata")),
            ExprKind::Call(call) => call.function.name == "input_file_name",
            _ => false,
        },
        _ => false,
    })
}

impl Translator<'_> {
    /// A published view is read in other sessions, so it cannot keep its parameters.
    pub(super) fn query(
        &mut self,
        query: &Query,
        inputs: &[Replacement],
        schema: &SchemaName,
        published: bool,
    ) -> String {
        let mut edits = Edits {
            root: &query.span,
            list: Vec::new(),
        };
        for node in Node::Query(query).all() {
            match node {
                Node::Select(select) => self.select(select, inputs, &mut edits),
                Node::Table(table) => edit_table(table, inputs, &mut edits),
                Node::Expr(expr) => {
                    shorten_qualifier(expr, inputs, &mut edits);
                    self.expr(expr, schema, &mut edits);
                }
                Node::Query(_) => {}
            }
        }
        if !published {
            self.keep_parameters(&mut edits);
        }
        edits.apply()
    }

    pub(super) fn expression(&mut self, expr: &Expr, schema: &SchemaName) -> String {
        let mut edits = Edits {
            root: &expr.span,
            list: Vec::new(),
        };
        for node in Node::Expr(expr).all() {
            if let Node::Expr(part) = node {
                self.expr(part, schema, &mut edits);
            }
        }
        self.keep_parameters(&mut edits);
        edits.apply()
    }

    /// Those that SET has given another value stay filled in. So do those that Spark would fill in as `(redacted)`.
    fn keep_parameters(&mut self, edits: &mut Edits) {
        for (key, range) in edits.root.parameters() {
            let value = &edits.root.text()[range.clone()];
            let is_edited = edits
                .list
                .iter()
                .any(|(edited, _)| edited.start < range.end && range.start < edited.end);
            let is_setting = self
                .request
                .settings
                .conf
                .get(key)
                .is_some_and(|it| it == value);
            let is_redacted = secrets::is_telling(key, value)
                || format!("{key} {value}").to_lowercase().contains("url");
            if is_setting
                && !is_edited
                && !is_redacted
                && !value.contains("${")
                && !key.contains(':')
            {
                self.conf.insert(key.to_owned(), value.to_owned());
                edits.list.push((range, format!("${{{key}}}")));
            }
        }
    }

    fn expr(&mut self, expr: &Expr, schema: &SchemaName, edits: &mut Edits) {
        match &*expr.kind {
            ExprKind::JsonPath(..) => self.refuse(
                &expr.span,
                "there, `:` reads only VARIANT",
                "write get_json_object(text, '$.key'), with the key in its exact letter case",
            ),
            ExprKind::Name(parts)
                if parts.len() == 1 && parts[0].to_lowercase().starts_with("current_") =>
            {
                // Without parentheses, the other names are columns to Spark.
                let name = parts[0].to_lowercase();
                let value = self
                    .environment(&name, schema)
                    .filter(|_| name.contains("_date") || name.contains("_time"));
                value
                    .into_iter()
                    .for_each(|value| edits.replace(&expr.span, value));
            }
            ExprKind::Call(call) => match call.function.name.as_str() {
                name if self.request.context.functions.get(name).is_some() => self.refuse(
                    &expr.span,
                    "it calls a Python function, and only SQL is exported",
                    "write it with built-in functions",
                ),
                name if TOO_NEW.contains(&name) => self.refuse(
                    &call.function.span,
                    format!("Spark 4.2 has no function `{name}`"),
                    "",
                ),
                "iff" => edits.replace(&call.function.span, "if"),
                name if let (Some(value), []) =
                    (self.environment(name, schema), &call.args[..]) =>
                {
                    edits.replace(&expr.span, value)
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// What a function without arguments gives here, where Spark would give something else.
    fn environment(&self, function: &str, schema: &SchemaName) -> Option<String> {
        let now = self
            .request
            .context
            .fixed_now
            .map(|now| format!("TIMESTAMP '{}'", now.format("%F %T%.fZ")));
        match function {
            "input_file_name" => Some("_metadata.file_path".into()),
            "current_catalog" => Some(escape(&schema.catalog)),
            "current_schema" | "current_database" => Some(escape(&schema.schema)),
            "current_timestamp" | "now" => now,
            "current_date" | "curdate" => Some(format!("CAST({} AS DATE)", now?)),
            "localtimestamp" => Some(format!("CAST({} AS TIMESTAMP_NTZ)", now?)),
            "unix_timestamp" => Some(format!("unix_seconds({})", now?)),
            _ => None,
        }
    }

    fn select(&mut self, select: &Select, inputs: &[Replacement], edits: &mut Edits) {
        let Some(from) = &select.from else { return };
        let tables = Node::Table(from).all_where(|node| matches!(node, Node::Table(_)));
        let tables = tables.filter_map(|node| {
            if let Node::Table(table) = node {
                Some(table)
            } else {
                None
            }
        });
        let mut aliased = Vec::new();
        for table in tables {
            let (index, alias) = match &*table.kind {
                TableKind::Aliased(inner, alias) => (input_of(inner), Some(&alias.name.name)),
                _ => (input_of(table), None),
            };
            let Some(index) = index.filter(|index| !aliased.contains(index)) else {
                continue;
            };
            aliased.push(index);
            let Replacement {
                text,
                table: named,
                shows_metadata,
            } = &inputs[index];
            if *shows_metadata {
                hide_metadata(select, alias, edits);
            }
            if let (Some(text), Some(named), None) = (text, named, alias)
                && text
                    .trim_end_matches(')')
                    .rsplit([' ', '.', '('])
                    .next()
                    .is_none_or(|last| last != named.table)
                && qualifies_a_column(edits.root, &named.table)
            {
                edits.append(&table.span, format!(" AS {}", quote(&named.table)));
            }
        }
        if !select.distinct_on.is_empty() {
            self.distinct_on(select, from, edits);
        }
    }

    fn distinct_on(&mut self, select: &Select, from: &Table, edits: &mut Edits) {
        let (first, item) = (&select.distinct_on[0].span, &select.items[0].value.span);
        let has_more =
            select.group_by.is_some() || select.having.is_some() || select.qualify.is_some();
        if has_more || !select.windows.is_empty() || select.distinct {
            return self.refuse(
                first,
                "DISTINCT ON is translated only beside FROM and WHERE",
                "move the rest to an outer query",
            );
        }
        let before = edits.root.text()[..first.range_in(edits.root).start].to_ascii_lowercase();
        edits.list.push((
            before.rfind("distinct").unwrap_or_default()..item.range_in(edits.root).start,
            String::new(),
        ));
        let keys = select
            .distinct_on
            .iter()
            .map(|key| plain(key.span.text()))
            .join(", ");
        edits.append(
            select.filter.as_ref().map_or(&from.span, |filter| &filter.span),
            format!("\nQUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY monotonically_increasing_id()) = 1"),
        );
        self.note(
            first,
            "unless the rows are sorted first, Spark may keep another one for each of these keys"
                .into(),
        );
    }
}

fn input_of(table: &Table) -> Option<usize> {
    match &*table.kind {
        TableKind::Input(index) => Some(*index),
        TableKind::Watermark { input, .. } => input_of(input),
        _ => None,
    }
}

fn edit_table(table: &Table, inputs: &[Replacement], edits: &mut Edits) {
    match &*table.kind {
        TableKind::Input(index) => inputs[*index]
            .text
            .iter()
            .for_each(|text| edits.replace(&table.span, text)),
        // Spark takes the alias only after the watermark.
        TableKind::Watermark { input, .. } if let TableKind::Aliased(inner, _) = &*input.kind => {
            let alias = inner.span.range_in(edits.root).end..input.span.range_in(edits.root).end;
            edits.append(&table.span, &edits.root.text()[alias.clone()]);
            edits.list.push((alias, String::new()));
        }
        _ => {}
    }
}

fn qualifies_a_column(query: &Span, table: &str) -> bool {
    let words = tokens(query.text()).map(|token| query.text()[token.range].trim_matches('`'));
    words
        .tuple_windows()
        .any(|(word, next)| same(word, table) && next == ".")
}

/// `main.shop.orders.id` becomes `orders.id`, because the catalog and the schema may have other names there.
fn shorten_qualifier(expr: &Expr, inputs: &[Replacement], edits: &mut Edits) {
    let (ExprKind::Name(parts)
    | ExprKind::Star {
        qualifier: parts, ..
    }) = &*expr.kind
    else {
        return;
    };
    let columns = usize::from(matches!(*expr.kind, ExprKind::Name(_)));
    for TableName { schema, table } in inputs.iter().filter_map(|input| input.table.as_ref()) {
        let full = [&schema.catalog, &schema.schema, table];
        let starts_with = |length: &usize| {
            parts.len() >= length + columns
                && full[3 - length..]
                    .iter()
                    .zip(parts)
                    .all(|(a, b)| same(a, b))
        };
        let text = expr.span.text();
        let mut words =
            tokens(text).filter(|token| !["(", "."].contains(&&text[token.range.clone()]));
        if let Some(length) = [3, 2].into_iter().find(starts_with)
            && let (Some(first), Some(kept)) = (words.next(), words.nth(length - 2))
        {
            return edits.replace(&expr.span.slice(first.range.start..kept.range.start), "");
        }
    }
}

fn hide_metadata(select: &Select, alias: Option<&String>, edits: &mut Edits) {
    let expands = |node: &Node| match node {
        Node::Expr(expr) => {
            !matches!(&*expr.kind, ExprKind::Call(call) if call.function.name == "count")
        }
        _ => false,
    };
    for node in select
        .items
        .iter()
        .flat_map(|item| Node::Expr(&item.value).all_where(expands))
    {
        let Node::Expr(star) = node else { continue };
        let ExprKind::Star { qualifier, except } = &*star.kind else {
            continue;
        };
        let is_its = qualifier.is_empty()
            || alias.is_some_and(|alias| qualifier.len() == 1 && same(alias, &qualifier[0]));
        match except.last() {
            _ if !is_its => {}
            Some(last) => edits.append(&last.span, ", _metadata"),
            // The source of a CDC flow has a star that nobody wrote.
            None if star.span.text().ends_with('*') => {
                edits.append(&star.span, " EXCEPT (_metadata)")
            }
            None => {}
        }
    }
}
