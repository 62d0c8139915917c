//! Rewrites or refuses the functions and syntax that Spark lacks, or answers differently.

use itertools::Itertools;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::syntax::ast::{AstNode, Call, Expr, ExprKind, Select, Table};
use lakeloom_sql::syntax::lexer::escape;

use super::Edits;
use crate::export::Translator;
use crate::export::text::escape_parameters;

/// Functions of Spark 4.3, which Delta Lake does not run on yet.
const TOO_NEW: [&str; 4] = [
    "collect_union",
    "from_base32",
    "jaro_winkler_similarity",
    "to_base32",
];

impl Translator<'_> {
    /// Edits one expression, and none of its parts.
    pub(super) fn edit_expr(&mut self, expr: &Expr, schema: &SchemaName, edits: &mut Edits) {
        match &*expr.kind {
            ExprKind::JsonPath(value, _) if !self.variant_paths.contains(&value.span) => {
                let help =
                    "write get_json_object(text, '$.key'), with the key in its exact letter case";
                self.refuse(&expr.span, "there, `:` reads only VARIANT", help);
            }
            ExprKind::Name(parts) if let [name] = &parts[..] => {
                // Without parentheses, the other functions' names are columns to Spark.
                let name = name.to_lowercase();
                if matches!(name.as_str(), "current_date" | "current_timestamp")
                    && let Some(value) = self.stand_in(&name, schema)
                {
                    edits.replace(&expr.span, value);
                }
            }
            ExprKind::Call(call) => self.edit_call(expr, call, schema, edits),
            _ => {}
        }
    }

    fn edit_call(&mut self, expr: &Expr, call: &Call, schema: &SchemaName, edits: &mut Edits) {
        let name = call.function.name.as_str();
        if self.request.context.functions.get(name).is_some() {
            let reason = "it calls a Python function, and only SQL is exported";
            self.refuse(&expr.span, reason, "write it with built-in functions");
        } else if matches!(name, "is_member" | "is_account_group_member") {
            self.refuse_outright(&call.function.span, "it knows no groups of users");
        } else if TOO_NEW.contains(&name) {
            let reason = format!("Spark 4.2 has no function `{name}`");
            self.refuse_outright(&call.function.span, reason);
        } else if name == "iff" {
            edits.replace(&call.function.span, "if");
        } else if call.args.is_empty()
            && let Some(value) = self.stand_in(name, schema)
        {
            edits.replace(&expr.span, value);
        }
    }

    /// Refuses each call of a function in SQL below `node`.
    pub(super) fn check_calls(&mut self, node: AstNode, schema: &SchemaName) {
        let catalog = self.request.lakehouse.catalog();
        for Call { function, .. } in node.calls() {
            let name = &function.name;
            if self.graph.names.is_sql_function(name, schema, &catalog) {
                let reason = format!("the function `{name}` is not in Spark's catalog");
                self.refuse(
                    &function.span,
                    reason,
                    "write its body in place of the call",
                );
            }
        }
    }

    /// The SQL for what a function without arguments gives here, where Spark would give something
    /// else. For the time, that is so only if the clock is fixed.
    fn stand_in(&self, function: &str, schema: &SchemaName) -> Option<String> {
        let fixed_now = self.request.context.fixed_now;
        let now = fixed_now.map(|now| format!("TIMESTAMP '{}'", now.format("%F %T%.fZ")));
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

    /// Turns `DISTINCT ON (keys)` into a QUALIFY that keeps the first row of each key.
    pub(super) fn edit_distinct_on(&mut self, select: &Select, from: &Table, edits: &mut Edits) {
        let Some(first_key) = select.distinct_on.first() else {
            return;
        };
        let has_other_clauses = select.group_by.is_some()
            || select.having.is_some()
            || select.qualify.is_some()
            || !select.windows.is_empty()
            || select.distinct;
        if has_other_clauses {
            let reason = "DISTINCT ON is translated only beside FROM and WHERE";
            self.refuse(&first_key.span, reason, "move the rest to an outer query");
            return;
        }

        let before_keys = &edits.source().text()[..edits.range_of(&first_key.span).start];
        let keyword = before_keys
            .to_ascii_lowercase()
            .rfind("distinct")
            .unwrap_or_default();
        let first_item = edits.range_of(&select.items[0].value.span).start;
        edits.replace_range(keyword..first_item, "");

        let keys = select.distinct_on.iter();
        let keys = keys
            .map(|key| escape_parameters(key.span.text()))
            .join(", ");
        let last_clause = match &select.filter {
            Some(filter) => &filter.span,
            None => &from.span,
        };
        let window = format!("PARTITION BY {keys} ORDER BY monotonically_increasing_id()");
        let qualify = format!("\nQUALIFY row_number() OVER ({window}) = 1");
        edits.insert_after(last_clause, qualify);
        let difference =
            "unless the rows are sorted first, Spark may keep another one for each of these keys";
        self.note(&first_key.span, difference);
    }
}
