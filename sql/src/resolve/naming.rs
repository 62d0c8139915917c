//! The name that Spark gives a column without an alias, such as `sum(amount)` or `(a + 1)`.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::scope::{Scope, find};
use crate::dialect::Dialect;
use crate::kernels::interval::{Extent, Field};
use crate::kernels::number;
use crate::name::same;
use crate::syntax::ast::{
    BinaryOp, Bound, Call, Expr, ExprKind, LogicOp, SortKey, UnaryOp, Window,
};
use crate::types;
use crate::value::Value;

const IN_CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees dense_rank e exp \
    expm1 floor hypot log log10 log1p log2 percent_rank pi power radians rank regexp regexp_like rlike sec signum sin \
    sinh sqrt tan tanh";
const CASTS: &str =
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint";
/// Spark shows the arguments that it fills in. Each entry has the functions, how many arguments stand before the
/// optional ones, and those.
const DEFAULTS: [(&str, usize, &[&str]); 21] = [
    ("sentences", 1, &["", ""]),
    ("round bround", 1, &["0"]),
    ("substring substr", 2, &["2147483647"]),
    ("split", 2, &["-1"]),
    ("lpad rpad", 2, &[" "]),
    ("replace", 2, &[""]),
    ("overlay", 3, &["-1"]),
    ("regexp_replace", 3, &["1"]),
    (
        "regexp_extract regexp_extract_all locate position percentile",
        2,
        &["1"],
    ),
    ("regexp_instr", 2, &["0"]),
    ("mask", 1, &["X", "x", "n", "NULL"]),
    (
        "unix_timestamp to_unix_timestamp from_unixtime",
        1,
        &["yyyy-MM-dd HH:mm:ss"],
    ),
    ("months_between", 2, &["true"]),
    ("sort_array", 1, &["true"]),
    ("str_to_map", 1, &[",", ":"]),
    ("percentile_approx approx_percentile", 2, &["10000"]),
    ("lag lead", 1, &["1", "NULL"]),
    ("listagg string_agg", 1, &["NULL"]),
    ("make_ym_interval", 0, &["0", "0"]),
    ("make_dt_interval", 0, &["0", "0", "0", "0.000000"]),
    (
        "make_interval",
        0,
        &["0", "0", "0", "0", "0", "0", "0.000000"],
    ),
];
/// These show only their first argument.
const WITH_SETTINGS: &str = "any_value approx_count_distinct first first_value from_csv from_json last last_value mode \
    schema_of_csv schema_of_json to_csv to_json";
const VARIABLE: &str = "namedlambdavariable()";

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

pub(crate) fn column_name(expr: &Expr, scope: &Scope, dialect: Dialect) -> String {
    let namer = Namer {
        scope,
        dialect,
        parameters: Vec::new(),
    };
    match &*expr.kind {
        ExprKind::Name(parts) if !namer.is_function(parts) => {
            parts.last().cloned().unwrap_or_default()
        }
        ExprKind::JsonPath(_, path) if let Some(key) = path.rsplit('\'').nth(1) => key.to_owned(),
        ExprKind::Cast { value, .. } if matches!(*value.kind, ExprKind::JsonPath(..)) => {
            column_name(value, scope, dialect)
        }
        ExprKind::Cast { value, .. }
            if let ExprKind::Name(parts) = &*value.kind
                && namer.has_no_fields(parts, value) =>
        {
            column_name(value, scope, dialect)
        }

        _ => namer.show(expr),
    }
}

#[derive(Clone)]
struct Namer<'a> {
    scope: &'a Scope,
    dialect: Dialect,
    /// Of the lambdas around the expression.
    parameters: Vec<String>,
}

impl Namer<'_> {
    /// `current_date` and its kin need no parentheses.
    fn is_function(&self, parts: &[String]) -> bool {
        let is_column = self
            .scope
            .columns
            .iter()
            .any(|column| same(&column.name, &parts[0]));
        parts.len() == 1
            && !is_column
            && ["current_date", "current_timestamp", "current_user"]
                .iter()
                .any(|it| same(it, &parts[0]))
    }

    fn has_no_fields(&self, parts: &[String], expr: &Expr) -> bool {
        !matches!(
            find(&self.scope.columns, parts, &expr.span),
            Ok(Some((_, [_, ..])))
        )
    }

    fn name(&self, parts: &[String], expr: &Expr) -> String {
        match find(&self.scope.columns, parts, &expr.span) {
            _ if self.parameters.iter().any(|it| same(it, &parts[0])) => [VARIABLE]
                .into_iter()
                .chain(parts[1..].iter().map(String::as_str))
                .join("."),
            Ok(Some((_, fields))) => parts[parts.len() - fields.len() - 1..].join("."),
            _ if self.is_function(parts) => format!("{}()", parts[0].to_lowercase()),
            _ if self
                .scope
                .aliases
                .iter()
                .any(|(alias, _)| same(alias, &parts[0])) =>
            {
                format!("lateralAliasReference({})", parts.join("."))
            }
            _ => parts.last().cloned().unwrap_or_default(),
        }
    }

    /// As far as it can be told without resolving the expression.
    fn type_of(&self, expr: &Expr) -> Option<DataType> {
        match &*expr.kind {
            ExprKind::Literal(value) => Some(value.data_type()),
            ExprKind::Cast { to, .. } => Some(to.clone()),
            ExprKind::Name(parts) => {
                let (column, fields) = find(&self.scope.columns, parts, &expr.span).ok()??;
                fields
                    .iter()
                    .try_fold(column.ty.clone(), |ty, field| member_type(&ty, field))
            }
            ExprKind::Call(call) if is_among(&call.function.name, "window session_window") => Some(
                self.scope
                    .columns
                    .iter()
                    .rfind(|column| column.name == call.function.name)?
                    .ty
                    .clone(),
            ),
            ExprKind::Index(value, index) => member_type(&self.type_of(value)?, &self.show(index)),
            _ => None,
        }
    }

    fn binary(&self, left: &Expr, op: BinaryOp, right: &Expr) -> String {
        let (a, b, symbol, other) = (
            self.show(left),
            self.show(right),
            op.symbol(),
            self.type_of(right),
        );
        let moves = matches!(op, BinaryOp::Add | BinaryOp::Subtract);
        let (is_date, is_add) = (
            self.type_of(left) == Some(DataType::Date32),
            op == BinaryOp::Add,
        );
        match other.as_ref().and_then(types::extent) {
            None if moves && is_date && other.is_some_and(|it| it.is_integer()) => {
                format!("date_{}({a}, {b})", if is_add { "add" } else { "sub" })
            }
            Some(extent) if moves && is_date && extent == Extent::of(Field::Day) => {
                let days = format!("extractansiintervaldays({b})");
                format!(
                    "date_add({a}, {})",
                    if is_add { days } else { format!("(- {days})") }
                )
            }
            Some(_) if moves && !self.type_of(left).is_some_and(|it| types::is_interval(&it)) => {
                format!("{a} {symbol} {b}")
            }
            _ => format!("({a} {symbol} {b})"),
        }
    }

    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.show(expr)).join(", ")
    }

    fn show(&self, expr: &Expr) -> String {
        let show = |expr| self.show(expr);
        match &*expr.kind {
            ExprKind::Literal(value) => literal(value, self.dialect),
            ExprKind::Name(parts) => self.name(parts, expr),
            ExprKind::Field(value, field) => format!("{}.{}", show(value), field.name),
            ExprKind::Index(value, index)
                if matches!(self.type_of(value), Some(DataType::Struct(_))) =>
            {
                format!("{}.{}", show(value), show(index))
            }
            ExprKind::Index(value, index) => format!("{}[{}]", show(value), show(index)),
            ExprKind::Unary(op, operand) => match (op, show(operand)) {
                (UnaryOp::Not, operand) => format!("(NOT {operand})"),
                (UnaryOp::Minus, operand) => format!("(- {operand})"),
                (UnaryOp::Plus, operand) => format!("(+ {operand})"),
                (UnaryOp::BitNot, operand) => format!("~{operand}"),
                (UnaryOp::IsNull, operand) => format!("({operand} IS NULL)"),
                (UnaryOp::IsNotNull, operand) => format!("({operand} IS NOT NULL)"),
            },
            ExprKind::Binary(left, op, right) => self.binary(left, *op, right),
            ExprKind::Logic(op, operands) => {
                let word = if *op == LogicOp::And { "AND" } else { "OR" };
                let rest = operands
                    .iter()
                    .skip(1)
                    .map(|operand| format!(" {word} {})", show(operand)))
                    .join("");
                format!(
                    "{}{}{rest}",
                    "(".repeat(operands.len() - 1),
                    show(&operands[0])
                )
            }
            ExprKind::Between { value, low, high } => {
                format!("between({}, {}, {})", show(value), show(low), show(high))
            }
            ExprKind::InList(value, list) => format!("({} IN ({}))", show(value), self.list(list)),
            ExprKind::InQuery(value, _) => format!("({} IN (listquery()))", show(value)),
            ExprKind::Exists(_) => "exists()".into(),
            ExprKind::Subquery(_) => "scalarsubquery()".into(),
            ExprKind::Case {
                operand,
                branches,
                otherwise,
            } => {
                let test = |when| {
                    operand.as_ref().map_or_else(
                        || show(when),
                        |it| format!("({} = {})", show(it), show(when)),
                    )
                };
                let branches = branches
                    .iter()
                    .map(|(when, then)| format!(" WHEN {} THEN {}", test(when), show(then)))
                    .join("");
                format!(
                    "CASE{branches}{} END",
                    otherwise
                        .as_ref()
                        .map(|it| format!(" ELSE {}", show(it)))
                        .unwrap_or_default()
                )
            }
            ExprKind::Cast {
                value,
                to: DataType::List(_) | DataType::Map(..) | DataType::Struct(_),
                ..
            } => show(value),
            ExprKind::Cast { value, to, or_null } => {
                format!(
                    "{}CAST({} AS {})",
                    if *or_null { "TRY_" } else { "" },
                    show(value),
                    types::name(to).to_uppercase()
                )
            }
            ExprKind::Call(call) if is_among(&call.function.name, "window session_window") => {
                call.function.name.clone()
            }
            ExprKind::Call(call) => self.call(call) + &self.clauses(call),
            ExprKind::Named(value, name) => format!("{} AS {}", show(value), name.name),
            ExprKind::Lambda(names, body) => {
                let parameters = self
                    .parameters
                    .iter()
                    .cloned()
                    .chain(names.iter().map(|it| it.name.clone()))
                    .collect();
                format!(
                    "lambdafunction({}, {})",
                    Self {
                        parameters,
                        ..*self
                    }
                    .show(body),
                    names.iter().map(|_| VARIABLE).join(", ")
                )
            }
            ExprKind::Star { .. } => self
                .scope
                .columns
                .iter()
                .filter(|it| !it.hidden)
                .map(|it| &it.name)
                .join(", "),
            ExprKind::JsonPath(..) => expr.span.text().to_owned(),
        }
    }

    fn call(&self, call: &Call) -> String {
        let (mut name, mut args) = (
            call.function.name.as_str(),
            call.args.iter().map(|arg| self.show(arg)).collect_vec(),
        );
        match (name, &args[..]) {
            ("count", [_]) if call.args[0].span.text() == "*" && !call.distinct => args = vec!["1".into()],
            ("like", [text, pattern]) => return format!("{text} LIKE {pattern}"),
            ("like", [text, pattern, escape]) => return format!("{text} LIKE {pattern} ESCAPE '{escape}'"),
            ("positive", [value]) => return format!("(+ {value})"),
            ("first_value" | "last_value", _) if call.ignore_nulls => name = name.trim_end_matches("_value"),
            ("if", _) => return format!("(IF({}))", args.join(", ")),
            ("isnull", [value]) => return format!("({value} IS NULL)"),
            ("isnotnull", [value]) => return format!("({value} IS NOT NULL)"),
            ("<<" | ">>" | ">>>" | "div", [a, b]) => return format!("({a} {name} {b})"),
            ("extract", [field, value]) => return format!("extract({field} FROM {value})"),
            ("trim", [cut, text]) => return format!("TRIM(BOTH {cut} FROM {text})"),
            ("ltrim", [cut, text]) => return format!("TRIM(LEADING {cut} FROM {text})"),
            ("rtrim", [cut, text]) => return format!("TRIM(TRAILING {cut} FROM {text})"),
            ("ceil" | "floor", [value, places]) => return format!("{name}({value}, {places})"),
            ("uuid", [_]) | ("shuffle", [_, _]) => drop(args.pop()),
            ("log", [_]) => args.insert(0, "E()".into()),
            ("current_database", _) => name = "current_schema",
            ("dateadd", _) => name = "date_add",
            ("array_agg", _) => name = "collect_list",
            ("aggregate" | "reduce", [_, _, _]) => args.push(format!("lambdafunction({VARIABLE}, {VARIABLE})")),
            ("array_sort", [_]) => args.push(
                "lambdafunction((IF(((x IS NULL) AND (x IS NULL)), 0, (IF((x IS NULL), 1, (IF((x IS NULL), -1, \
                 (IF((x < x), -1, (IF((x > x), 1, 0)))))))))), x, x)"
                    .replace('x', VARIABLE),
            ),
            (_, [value]) if is_among(name, CASTS) => return value.clone(),
            _ if is_among(name, WITH_SETTINGS) => args.truncate(1),
            _ if call.is_tuple() => {
                let named = call.args.iter().zip(1..).map(|(arg, number)| match *arg.kind {
                    ExprKind::Name(_) => format!("{}, {}", column_name(arg, self.scope, self.dialect), self.show(arg)),
                    _ => format!("col{number}, {}", self.show(arg)),
                });
                return format!("named_struct({})", named.format(", "));
            }
            _ => {}
        }
        if let Some((_, required, optional)) =
            DEFAULTS.iter().find(|(names, ..)| is_among(name, names))
        {
            args.extend(
                optional
                    .iter()
                    .skip(args.len().saturating_sub(*required))
                    .map(|it| it.to_string()),
            );
        }
        let name = if is_among(name, IN_CAPITALS) {
            name.to_uppercase()
        } else {
            name.to_owned()
        };
        format!(
            "{name}({}{})",
            if call.distinct { "DISTINCT " } else { "" },
            args.join(", ")
        )
    }

    fn clauses(&self, call: &Call) -> String {
        let within = match &call.within[..] {
            [] => None,
            [key] if !call.function.name.ends_with("agg") => {
                Some(self.show(&key.value) + if key.ascending { "" } else { " DESC" })
            }
            keys => Some(self.order(keys)),
        };
        let clauses = [
            within.map(|keys| format!(" WITHIN GROUP (ORDER BY {keys})")),
            call.filter
                .as_ref()
                .map(|filter| format!(" FILTER (WHERE {})", self.show(filter))),
            call.over
                .as_ref()
                .and_then(|window| self.scope.window(window).ok())
                .map(|it| format!(" OVER ({})", self.window(call, it))),
        ];
        clauses.into_iter().flatten().collect()
    }

    fn order(&self, keys: &[SortKey]) -> String {
        let key = |key: &SortKey| {
            let (direction, nulls) = (
                if key.ascending { "ASC" } else { "DESC" },
                if key.nulls_first { "FIRST" } else { "LAST" },
            );
            format!("{} {direction} NULLS {nulls}", self.show(&key.value))
        };
        keys.iter().map(key).join(", ")
    }

    fn window(&self, call: &Call, window: &Window) -> String {
        let size = |offset: &Option<Expr>| {
            offset
                .as_ref()
                .map_or("UNBOUNDED".into(), |offset| self.show(offset))
        };
        let bound = |bound: &Bound| match bound {
            Bound::Preceding(offset) => format!("{} PRECEDING", size(offset)),
            Bound::CurrentRow => "CURRENT ROW".into(),
            Bound::Following(offset) => format!("{} FOLLOWING", size(offset)),
        };
        let frame = match (&window.frame, call.function.name.as_str()) {
            (Some(frame), _) => format!(
                "{} BETWEEN {} AND {}",
                frame.units,
                bound(&frame.start),
                bound(&frame.end)
            ),
            (None, name @ ("lag" | "lead")) => {
                let rows = format!(
                    "{}{}",
                    if name == "lag" { "-" } else { "" },
                    call.args.get(1).map_or("1".into(), |it| self.show(it))
                );
                format!("ROWS BETWEEN {rows} FOLLOWING AND {rows} FOLLOWING")
            }
            (None, _) if window.order_by.is_empty() => {
                "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into()
            }
            (None, name) => {
                let by_rows = is_among(name, "dense_rank ntile percent_rank rank row_number");
                format!(
                    "{} BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
                    if by_rows { "ROWS" } else { "RANGE" }
                )
            }
        };
        let parts = [
            ("PARTITION BY ", self.list(&window.partition_by)),
            ("ORDER BY ", self.order(&window.order_by)),
            ("", frame),
        ];
        parts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(keyword, text)| format!("{keyword}{text}"))
            .join(" ")
    }
}

fn member_type(ty: &DataType, name: &str) -> Option<DataType> {
    let DataType::Struct(fields) = ty else {
        return None;
    };
    Some(
        fields
            .iter()
            .find(|field| same(field.name(), name))?
            .data_type()
            .clone(),
    )
}

fn literal(value: &ScalarValue, dialect: Dialect) -> String {
    match (Value::literal(value.clone()).constant_text(dialect), value) {
        (Err(_), _) => "NULL".into(),
        (_, ScalarValue::Binary(Some(bytes))) => {
            format!("X'{}'", number::hex(bytes).to_uppercase())
        }
        (Ok(text), _) if types::is_datetime(&value.data_type()) => {
            format!(
                "{} '{text}'",
                types::name(&value.data_type()).to_uppercase()
            )
        }
        (Ok(text), _) => text,
    }
}
