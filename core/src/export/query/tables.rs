//! Puts the inputs' new names into a query, and keeps the meaning of the names and stars that
//! refer to them.

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::name::{TableName, quote, same};
use lakeloom_sql::syntax::ast::{AstNode, Expr, ExprKind, Select, Table, TableKind};
use lakeloom_sql::syntax::lexer::tokens;

use super::{Edits, Replacement};

/// Edits one item of a FROM clause, and none of its parts.
pub(super) fn edit_table(table: &Table, inputs: &[Replacement], edits: &mut Edits) {
    match &*table.kind {
        TableKind::Input(index) => {
            if let Some(text) = &inputs[*index].text {
                edits.replace(&table.span, text);
            }
        }
        // Spark takes the alias only after the watermark.
        TableKind::Watermark { input, .. } if let TableKind::Aliased(inner, _) = &*input.kind => {
            let alias = edits.range_of(&inner.span).end..edits.range_of(&input.span).end;
            edits.insert_after(&table.span, &edits.source().text()[alias.clone()]);
            edits.replace_range(alias, "");
        }
        _ => {}
    }
}

/// Makes a SELECT mean the same over the replacements of the inputs in its FROM clause.
pub(super) fn adapt_select(
    select: &Select,
    from: &Table,
    inputs: &[Replacement],
    edits: &mut Edits,
) {
    let mut seen = Vec::new();
    for node in AstNode::Table(from).all_where(|node| matches!(node, AstNode::Table(_))) {
        let AstNode::Table(table) = node else {
            continue;
        };
        let (index, alias) = match &*table.kind {
            TableKind::Aliased(inner, alias) => (input_index(inner), Some(&alias.name.name)),
            _ => (input_index(table), None),
        };
        // The walk meets an input again inside its alias or its watermark.
        let Some(index) = index else { continue };
        if seen.contains(&index) {
            continue;
        }
        seen.push(index);
        if inputs[index].shows_metadata {
            hide_metadata(select, alias, edits);
        }
        if alias.is_none() {
            keep_name_as_alias(table, &inputs[index], edits);
        }
    }
}

/// The index of the input that a table is, with or without a watermark.
fn input_index(table: &Table) -> Option<usize> {
    match &*table.kind {
        TableKind::Input(index) => Some(*index),
        TableKind::Watermark { input, .. } => input_index(input),
        _ => None,
    }
}

/// Gives a renamed table its old name as an alias, if the query qualifies a column with that.
fn keep_name_as_alias(table: &Table, input: &Replacement, edits: &mut Edits) {
    let Some(text) = &input.text else { return };
    let Some(TableName {
        table: old_name, ..
    }) = &input.table
    else {
        return;
    };
    let new_name = text.trim_end_matches(')').rsplit([' ', '.', '(']).next();
    if new_name != Some(old_name) && qualifies_a_column(edits.source(), old_name) {
        edits.insert_after(&table.span, format!(" AS {}", quote(old_name)));
    }
}

fn qualifies_a_column(query: &Span, table: &str) -> bool {
    let text = query.text();
    tokens(text)
        .map(|token| text[token.range].trim_matches('`'))
        .tuple_windows()
        .any(|(word, next)| same(word, table) && next == ".")
}

/// Leaves `_metadata` out of each `*` that covers the input with this `alias`.
fn hide_metadata(select: &Select, alias: Option<&String>, edits: &mut Edits) {
    let items = select.items.iter().map(|item| AstNode::Expr(&item.value));
    for node in items.flat_map(|item| item.all_where(may_expand_a_star)) {
        let AstNode::Expr(star) = node else { continue };
        let ExprKind::Star { qualifier, except } = &*star.kind else {
            continue;
        };
        let covers_input = match &qualifier[..] {
            [] => true,
            [name] => alias.is_some_and(|alias| same(alias, name)),
            _ => false,
        };
        if !covers_input {
            continue;
        }
        // The source of a CDC flow has a star that nobody wrote.
        let is_written = star.span.text().ends_with('*');
        if let Some(last) = except.last() {
            edits.insert_after(&last.span, ", _metadata");
        } else if is_written {
            edits.insert_after(&star.span, " EXCEPT (_metadata)");
        }
    }
}

/// Whether a `*` in this node would stand for the SELECT's columns. In `count` it does not, and
/// nor does it in a subquery.
fn may_expand_a_star(node: &AstNode) -> bool {
    let AstNode::Expr(expr) = node else {
        return false;
    };
    !matches!(&*expr.kind, ExprKind::Call(call) if call.function.name == "count")
}

/// Turns `main.shop.orders.id` into `orders.id`, because the catalog and the schema may have other
/// names on Spark.
pub(super) fn shorten_qualifier(expr: &Expr, inputs: &[Replacement], edits: &mut Edits) {
    let qualifier = match &*expr.kind {
        ExprKind::Name(parts) if let [qualifier @ .., _column] = &parts[..] => qualifier,
        ExprKind::Star { qualifier, .. } => qualifier,
        _ => return,
    };
    let text = expr.span.text();
    for table in inputs.iter().filter_map(|input| input.table.as_ref()) {
        let Some(dropped) = parts_before_table(qualifier, table) else {
            continue;
        };
        let words = tokens(text).filter(|token| !matches!(&text[token.range.clone()], "(" | "."));
        let starts = words.map(|word| word.range.start).collect_vec();
        if let Some(&kept) = starts.get(dropped) {
            edits.replace(&expr.span.slice(starts[0]..kept), "");
            return;
        }
    }
}

/// How many parts stand before the table's own name, if a qualifier starts with its
/// `catalog.schema.table` or its `schema.table`.
fn parts_before_table(qualifier: &[String], name: &TableName) -> Option<usize> {
    let is_table =
        |schema: &str, table: &str| same(&name.schema.schema, schema) && same(&name.table, table);
    match qualifier {
        [catalog, schema, table, ..]
            if same(&name.schema.catalog, catalog) && is_table(schema, table) =>
        {
            Some(2)
        }
        [schema, table, ..] if is_table(schema, table) => Some(1),
        _ => None,
    }
}
