//! How Spark prints operators, names and constants.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::{Printer, VARIABLE};
use crate::kernels::interval::{Extent, IntervalField};
use crate::kernels::number;
use crate::name::same;
use crate::resolve::lookup::find;
use crate::resolve::time_window::is_time_window;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Ident, LogicOp, UnaryOp};
use crate::types;
use crate::value::Value;

/// The functions that are printed as such even where they are written without parentheses.
const BARE_FUNCTIONS: [&str; 3] = ["current_date", "current_timestamp", "current_user"];

impl Printer<'_> {
    pub(super) fn show(&self, expr: &Expr) -> String {
        let show = |expr| self.show(expr);
        match &*expr.kind {
            ExprKind::Literal(value) => self.literal(value),
            ExprKind::Name(parts) => self.name(parts, expr),
            ExprKind::Field(value, field) => format!("{}.{}", show(value), field.name),
            ExprKind::Index(value, index) => match self.type_of(value) {
                Some(DataType::Struct(_)) => format!("{}.{}", show(value), show(index)),
                _ => format!("{}[{}]", show(value), show(index)),
            },
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(left, op, right) => self.binary(left, *op, right),
            ExprKind::Logic(op, operands) => self.logic(*op, operands),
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
            } => self.case(operand.as_ref(), branches, otherwise.as_ref()),
            ExprKind::Cast { value, to, or_null } => {
                let keyword = if *or_null { "TRY_CAST" } else { "CAST" };
                self.cast(keyword, value, to)
            }
            ExprKind::Call(call) if is_time_window(&call.function.name) => {
                call.function.name.clone()
            }
            ExprKind::Call(call) => self.call(call) + &self.clauses(call),
            ExprKind::Named(value, name) => format!("{} AS {}", show(value), name.name),
            ExprKind::Keyword(name, value) => format!("{} => {}", name.name, show(value)),
            ExprKind::Lambda(names, body) => self.lambda(names, body),
            ExprKind::Star { .. } => {
                let visible = self.scope.columns.iter().filter(|column| !column.hidden);
                visible.map(|column| &column.name).join(", ")
            }
            ExprKind::JsonPath(..) => expr.span.text().to_owned(),
        }
    }

    pub(super) fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.show(expr)).join(", ")
    }

    /// Whether a name is a call of `current_date` or its kin, which need no parentheses.
    pub(super) fn is_function(&self, parts: &[String]) -> bool {
        let [name] = parts else {
            return false;
        };
        !self.scope.has_column(name) && BARE_FUNCTIONS.iter().any(|function| same(function, name))
    }

    fn literal(&self, value: &ScalarValue) -> String {
        let Ok(text) = Value::literal(value.clone()).constant_text(self.dialect) else {
            return "NULL".into();
        };
        let ty = value.data_type();
        if let ScalarValue::Binary(Some(bytes)) = value {
            format!("X'{}'", number::hex(bytes).to_uppercase())
        } else if types::is_datetime(&ty) {
            format!("{} '{text}'", types::name(&ty).to_uppercase())
        } else {
            text
        }
    }

    fn name(&self, parts: &[String], expr: &Expr) -> String {
        let first = &parts[0];
        if self.parameters.iter().any(|name| same(name, first)) {
            let fields = parts[1..].iter().map(String::as_str);
            [VARIABLE].into_iter().chain(fields).join(".")
        } else if let Ok(Some(found)) = find(&self.scope.columns, parts, &expr.span) {
            let qualifier_length = parts.len() - found.fields.len() - 1;
            parts[qualifier_length..].join(".")
        } else if self.is_function(parts) {
            format!("{}()", first.to_lowercase())
        } else if self.scope.has_alias(first) {
            format!("lateralAliasReference({})", parts.join("."))
        } else {
            parts.last().cloned().unwrap_or_default()
        }
    }

    fn unary(&self, op: UnaryOp, operand: &Expr) -> String {
        let operand = self.show(operand);
        match op {
            UnaryOp::Not => format!("(NOT {operand})"),
            UnaryOp::Minus => format!("(- {operand})"),
            UnaryOp::Plus => format!("(+ {operand})"),
            UnaryOp::BitNot => format!("~{operand}"),
            UnaryOp::IsNull => format!("({operand} IS NULL)"),
            UnaryOp::IsNotNull => format!("({operand} IS NOT NULL)"),
        }
    }

    /// Prints an operator. Spark has rewritten a sum with a date or a time before it prints that.
    fn binary(&self, left: &Expr, op: BinaryOp, right: &Expr) -> String {
        let a = self.show(left);
        let b = self.show(right);
        let symbol = op.symbol();
        if matches!(op, BinaryOp::Add | BinaryOp::Subtract)
            && let Some(right_type) = self.type_of(right)
        {
            let left_type = self.type_of(left);
            let is_date = left_type == Some(DataType::Date32);
            let is_interval = left_type.is_some_and(|ty| types::is_interval(&ty));
            match types::extent(&right_type) {
                None if is_date && right_type.is_integer() => {
                    let verb = if op == BinaryOp::Add { "add" } else { "sub" };
                    return format!("date_{verb}({a}, {b})");
                }
                Some(extent) if is_date && extent == Extent::of(IntervalField::Day) => {
                    let mut days = format!("extractansiintervaldays({b})");
                    if op == BinaryOp::Subtract {
                        days = format!("(- {days})");
                    }
                    return format!("date_add({a}, {days})");
                }
                Some(_) if !is_interval => return format!("{a} {symbol} {b}"),
                _ => {}
            }
        }
        format!("({a} {symbol} {b})")
    }

    /// Prints AND or OR, grouped from the left: `((a AND b) AND c)`.
    fn logic(&self, op: LogicOp, operands: &[Expr]) -> String {
        let word = if op == LogicOp::And { "AND" } else { "OR" };
        let mut text = "(".repeat(operands.len() - 1) + &self.show(&operands[0]);
        for operand in &operands[1..] {
            text += &format!(" {word} {})", self.show(operand));
        }
        text
    }

    fn case(
        &self,
        operand: Option<&Expr>,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
    ) -> String {
        let mut text = String::from("CASE");
        for (when, then) in branches {
            let test = match operand {
                Some(operand) => format!("({} = {})", self.show(operand), self.show(when)),
                None => self.show(when),
            };
            text += &format!(" WHEN {test} THEN {}", self.show(then));
        }
        if let Some(otherwise) = otherwise {
            text += &format!(" ELSE {}", self.show(otherwise));
        }
        text + " END"
    }

    fn cast(&self, keyword: &str, value: &Expr, to: &DataType) -> String {
        let value = self.show(value);
        match to {
            DataType::List(_) | DataType::Map(..) | DataType::Struct(_) => value,
            _ => format!("{keyword}({value} AS {})", types::name(to).to_uppercase()),
        }
    }

    fn lambda(&self, names: &[Ident], body: &Expr) -> String {
        let mut parameters = self.parameters.clone();
        parameters.extend(names.iter().map(|name| name.name.clone()));
        let inside = Self {
            parameters,
            ..*self
        };
        let variables = vec![VARIABLE; names.len()].join(", ");
        format!("lambdafunction({}, {variables})", inside.show(body))
    }

    /// An expression's type, as far as it can be told without resolving the expression.
    fn type_of(&self, expr: &Expr) -> Option<DataType> {
        match &*expr.kind {
            ExprKind::Literal(value) => Some(value.data_type()),
            ExprKind::Cast { to, .. } => Some(to.clone()),
            ExprKind::Name(parts) => {
                let found = find(&self.scope.columns, parts, &expr.span).ok()??;
                let mut ty = found.column.ty.clone();
                for field in found.fields {
                    ty = member_type(&ty, field)?;
                }
                Some(ty)
            }
            ExprKind::Call(call) if is_time_window(&call.function.name) => {
                let mut columns = self.scope.columns.iter();
                let window = columns.rfind(|column| column.name == call.function.name)?;
                Some(window.ty.clone())
            }
            ExprKind::Index(value, index) => member_type(&self.type_of(value)?, &self.show(index)),
            _ => None,
        }
    }
}

fn member_type(ty: &DataType, name: &str) -> Option<DataType> {
    let DataType::Struct(fields) = ty else {
        return None;
    };
    let field = fields.iter().find(|field| same(field.name(), name))?;
    Some(field.data_type().clone())
}
