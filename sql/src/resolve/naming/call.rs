//! How Spark prints calls, with the arguments that it fills in and the clauses that follow.

use itertools::Itertools;

use super::{Printer, VARIABLE, column_name};
use crate::syntax::ast::{Bound, Call, Expr, ExprKind, SortKey, Window};

/// The functions whose names are printed in capitals.
const IN_CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc \
    degrees dense_rank e exp expm1 floor hypot log log10 log1p log2 percent_rank pi power radians \
    rank regexp regexp_like rlike sec signum sin sinh sqrt tan tanh";
/// The functions that only cast their argument, and are printed as that alone.
const CASTS: &str =
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint";
/// The functions that show only their first argument, because the others are settings.
const WITH_SETTINGS: &str = "any_value approx_count_distinct first first_value from_csv from_json \
    last last_value mode schema_of_csv schema_of_json to_csv to_json";
/// The window functions whose default frame is one of ROWS, and not a RANGE.
const COUNTING_ROWS: &str = "dense_rank ntile percent_rank rank row_number";
/// The lambda that `array_sort` has by default, with `x` for each parameter.
const DEFAULT_COMPARATOR: &str = "lambdafunction((IF(((x IS NULL) AND (x IS NULL)), 0, \
    (IF((x IS NULL), 1, (IF((x IS NULL), -1, (IF((x < x), -1, (IF((x > x), 1, 0)))))))))), x, x)";

impl Printer<'_> {
    /// Prints a call up to its closing parenthesis.
    pub(super) fn call(&self, call: &Call) -> String {
        let mut args = call.args.iter().map(|arg| self.show(arg)).collect_vec();
        if let Some(text) = in_special_syntax(&call.function.name, &args) {
            return text;
        }
        if call.is_tuple() {
            return self.tuple(&call.args);
        }
        adjust_arguments(call, &mut args);
        let name = printed_name(call);
        if let Some((required, defaults)) = default_arguments(name) {
            let omitted = defaults.iter().skip(args.len().saturating_sub(required));
            args.extend(omitted.map(ToString::to_string));
        }
        let name = if is_among(name, IN_CAPITALS) {
            name.to_uppercase()
        } else {
            name.to_owned()
        };
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        format!("{name}({distinct}{})", args.join(", "))
    }

    /// Prints `(a, b)`, which Spark has made a struct with a name for each member.
    fn tuple(&self, members: &[Expr]) -> String {
        let mut named = Vec::new();
        for (member, number) in members.iter().zip(1..) {
            named.push(match *member.kind {
                ExprKind::Name(_) => column_name(member, self.scope, self.dialect),
                _ => format!("col{number}"),
            });
            named.push(self.show(member));
        }
        format!("named_struct({})", named.join(", "))
    }

    /// Prints a call's WITHIN GROUP, FILTER and OVER, each after a space.
    pub(super) fn clauses(&self, call: &Call) -> String {
        let mut text = String::new();
        if !call.within.is_empty() {
            text += &format!(" WITHIN GROUP (ORDER BY {})", self.within_group(call));
        }
        if let Some(filter) = &call.filter {
            text += &format!(" FILTER (WHERE {})", self.show(filter));
        }
        if let Some(window) = &call.over
            && let Ok(window) = self.scope.window(window)
        {
            text += &format!(" OVER ({})", self.window(call, window));
        }
        text
    }

    fn within_group(&self, call: &Call) -> String {
        match &call.within[..] {
            [key] if !call.function.name.ends_with("agg") => {
                let direction = if key.ascending { "" } else { " DESC" };
                self.show(&key.value) + direction
            }
            keys => self.sort_keys(keys),
        }
    }

    fn sort_keys(&self, keys: &[SortKey]) -> String {
        let show_key = |key: &SortKey| {
            let direction = if key.ascending { "ASC" } else { "DESC" };
            let nulls = if key.nulls_first { "FIRST" } else { "LAST" };
            format!("{} {direction} NULLS {nulls}", self.show(&key.value))
        };
        keys.iter().map(show_key).join(", ")
    }

    fn window(&self, call: &Call, window: &Window) -> String {
        let mut text = String::new();
        let partition_by = self.list(&window.partition_by);
        if !partition_by.is_empty() {
            text += &format!("PARTITION BY {partition_by} ");
        }
        if !window.order_by.is_empty() {
            text += &format!("ORDER BY {} ", self.sort_keys(&window.order_by));
        }
        let Some(frame) = &window.frame else {
            return text + &self.default_frame(call, window);
        };
        let start = self.frame_bound(&frame.start);
        let end = self.frame_bound(&frame.end);
        format!("{text}{} BETWEEN {start} AND {end}", frame.units)
    }

    fn frame_bound(&self, bound: &Bound) -> String {
        match bound {
            Bound::Preceding(None) => "UNBOUNDED PRECEDING".into(),
            Bound::Preceding(Some(size)) => format!("{} PRECEDING", self.show(size)),
            Bound::CurrentRow => "CURRENT ROW".into(),
            Bound::Following(Some(size)) => format!("{} FOLLOWING", self.show(size)),
            Bound::Following(None) => "UNBOUNDED FOLLOWING".into(),
        }
    }

    /// Prints the frame that Spark gives a window which has none.
    fn default_frame(&self, call: &Call, window: &Window) -> String {
        let name = call.function.name.as_str();
        if matches!(name, "lag" | "lead") {
            let sign = if name == "lag" { "-" } else { "" };
            let rows = match call.args.get(1) {
                Some(offset) => self.show(offset),
                None => "1".into(),
            };
            format!("ROWS BETWEEN {sign}{rows} FOLLOWING AND {sign}{rows} FOLLOWING")
        } else if window.order_by.is_empty() {
            "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into()
        } else if is_among(name, COUNTING_ROWS) {
            "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into()
        } else {
            "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into()
        }
    }
}

/// Whether `name` is one of `names`, which are separated by spaces.
fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The text of a call that Spark prints in a way of its own. None for any other.
fn in_special_syntax(name: &str, args: &[String]) -> Option<String> {
    let text = match (name, args) {
        ("like", [text, pattern]) => format!("{text} LIKE {pattern}"),
        ("like", [text, pattern, escape]) => format!("{text} LIKE {pattern} ESCAPE '{escape}'"),
        ("positive", [value]) => format!("(+ {value})"),
        ("if", _) => format!("(IF({}))", args.join(", ")),
        ("isnull", [value]) => format!("({value} IS NULL)"),
        ("isnotnull", [value]) => format!("({value} IS NOT NULL)"),
        ("<<" | ">>" | ">>>" | "div", [a, b]) => format!("({a} {name} {b})"),
        ("extract", [field, value]) => format!("extract({field} FROM {value})"),
        ("trim", [cut, text]) => format!("TRIM(BOTH {cut} FROM {text})"),
        ("ltrim", [cut, text]) => format!("TRIM(LEADING {cut} FROM {text})"),
        ("rtrim", [cut, text]) => format!("TRIM(TRAILING {cut} FROM {text})"),
        ("ceil" | "floor", [value, places]) => format!("{name}({value}, {places})"),
        (_, [value]) if is_among(name, CASTS) => value.clone(),
        _ => return None,
    };
    Some(text)
}

/// The name under which Spark prints a function that has several.
fn printed_name(call: &Call) -> &str {
    match call.function.name.as_str() {
        "first_value" if call.ignore_nulls => "first",
        "last_value" if call.ignore_nulls => "last",
        "current_database" => "current_schema",
        "dateadd" => "date_add",
        "array_agg" => "collect_list",
        name => name,
    }
}

/// Drops the arguments that Spark does not print, and adds those that are no plain defaults.
fn adjust_arguments(call: &Call, args: &mut Vec<String>) {
    match (call.function.name.as_str(), &call.args[..]) {
        ("count", [arg]) if arg.span.text() == "*" && !call.distinct => args[0] = "1".into(),
        ("first_value" | "last_value", _) if call.ignore_nulls => {}
        // The last argument is a seed.
        ("uuid", [_]) | ("shuffle", [_, _]) => args.truncate(args.len() - 1),
        ("log", [_]) => args.insert(0, "E()".into()),
        ("aggregate" | "reduce", [_, _, _]) => {
            args.push(format!("lambdafunction({VARIABLE}, {VARIABLE})"));
        }
        ("array_sort", [_]) => args.push(DEFAULT_COMPARATOR.replace('x', VARIABLE)),
        (name, _) if is_among(name, WITH_SETTINGS) => args.truncate(1),
        _ => {}
    }
}

/// How many arguments stand before a function's optional ones, and what Spark fills in for those.
fn default_arguments(name: &str) -> Option<(usize, &'static [&'static str])> {
    Some(match name {
        "sentences" => (1, &["", ""]),
        "round" | "bround" => (1, &["0"]),
        "substring" | "substr" => (2, &["2147483647"]),
        "split" => (2, &["-1"]),
        "lpad" | "rpad" => (2, &[" "]),
        "replace" => (2, &[""]),
        "overlay" => (3, &["-1"]),
        "regexp_replace" => (3, &["1"]),
        "regexp_extract" | "regexp_extract_all" => (2, &["1"]),
        "locate" | "position" | "percentile" => (2, &["1"]),
        "regexp_instr" => (2, &["0"]),
        "mask" => (1, &["X", "x", "n", "NULL"]),
        "unix_timestamp" | "to_unix_timestamp" | "from_unixtime" => (1, &["yyyy-MM-dd HH:mm:ss"]),
        "months_between" => (2, &["true"]),
        "sort_array" => (1, &["true"]),
        "str_to_map" => (1, &[",", ":"]),
        "percentile_approx" | "approx_percentile" => (2, &["10000"]),
        "lag" | "lead" => (1, &["1", "NULL"]),
        "listagg" | "string_agg" => (1, &["NULL"]),
        "make_ym_interval" => (0, &["0", "0"]),
        "make_dt_interval" => (0, &["0", "0", "0", "0.000000"]),
        "make_interval" => (0, &["0", "0", "0", "0", "0", "0", "0.000000"]),
        _ => return None,
    })
}
