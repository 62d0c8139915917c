//! The parts of a query, for work that looks at what the user wrote and not at what it means.

use super::{
    Call, Expr, ExprKind, GroupBy, JoinOn, Query, QueryBody, Select, SelectItem, SortKey, Table,
    TableKind, Window,
};

/// Any part of a query that has parts of its own.
#[derive(Clone, Copy)]
pub enum AstNode<'a> {
    Query(&'a Query),
    Select(&'a Select),
    Table(&'a Table),
    Expr(&'a Expr),
}

impl<'a> AstNode<'a> {
    /// This node and all below it, each before its children.
    pub fn all(self) -> impl Iterator<Item = Self> {
        self.all_where(|_| true)
    }

    /// The nodes of [`Self::all`], without those that fail the test and those below them.
    pub fn all_where(self, test: impl Fn(&Self) -> bool) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            while let Some(node) = pending.pop() {
                if test(&node) {
                    pending.extend(node.children().into_iter().rev());
                    return Some(node);
                }
            }
            None
        })
    }

    /// The calls of functions in this node and below it, in expressions and after FROM.
    pub fn calls(self) -> impl Iterator<Item = &'a Call> {
        self.all().filter_map(|node| match node {
            Self::Expr(expr) if let ExprKind::Call(call) = &*expr.kind => Some(call),
            Self::Table(table) => match &*table.kind {
                TableKind::Function(call) => Some(call),
                TableKind::Lateral { generator, .. } => Some(generator),
                _ => None,
            },
            _ => None,
        })
    }

    /// The parts of each name in this node and below it.
    pub fn names(self) -> impl Iterator<Item = &'a [String]> {
        self.all().filter_map(|node| match node {
            Self::Expr(expr) if let ExprKind::Name(parts) = &*expr.kind => Some(&parts[..]),
            _ => None,
        })
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut children = Children(Vec::new());
        match self {
            Self::Query(query) => children.add_parts_of_query(query),
            Self::Select(select) => children.add_parts_of_select(select),
            Self::Table(table) => children.add_parts_of_table(table),
            Self::Expr(expr) => children.add_parts_of_expr(expr),
        }
        children.0
    }
}

/// The nodes right below one node, while they are gathered.
struct Children<'a>(Vec<AstNode<'a>>);

impl<'a> Children<'a> {
    fn add_parts_of_query(&mut self, query: &'a Query) {
        for (_, named) in &query.with {
            self.add_query(named);
        }
        match &*query.body {
            QueryBody::Select(select) => self.0.push(AstNode::Select(select)),
            QueryBody::Values(rows) => self.add_exprs(rows.iter().flatten()),
            QueryBody::Nested(inner) => self.add_query(inner),
            QueryBody::Recursive(recursion) => {
                self.add_query(&recursion.first);
                self.add_query(&recursion.step);
            }
            QueryBody::Set { operands, .. } => self.0.extend(operands.iter().map(AstNode::Query)),
        }
        self.add_sort_keys(&query.order_by);
        self.add_exprs(&query.limit);
        self.add_exprs(&query.offset);
    }

    fn add_parts_of_select(&mut self, select: &'a Select) {
        self.add_exprs(&select.distinct_on);
        self.add_items(&select.items);
        if let Some(from) = &select.from {
            self.add_table(from);
        }
        match &select.group_by {
            Some(GroupBy::Keys(keys)) => self.add_exprs(keys),
            Some(GroupBy::Sets { keys, sets }) => {
                self.add_exprs(keys);
                self.add_exprs(sets.iter().flatten());
            }
            Some(GroupBy::All(_)) | None => {}
        }
        self.add_exprs(&select.filter);
        self.add_exprs(&select.having);
        self.add_exprs(&select.qualify);
        for (_, window) in &select.windows {
            self.add_parts_of_window(window);
        }
    }

    fn add_parts_of_table(&mut self, table: &'a Table) {
        match &*table.kind {
            TableKind::Input(_) | TableKind::With(_) => {}
            TableKind::Query(query) => self.add_query(query),
            TableKind::Function(call) => self.add_parts_of_call(call),
            TableKind::Aliased(input, _) | TableKind::Sample { input, .. } => self.add_table(input),
            TableKind::Join {
                left, right, on, ..
            } => {
                self.add_table(left);
                self.add_table(right);
                if let JoinOn::Condition(condition) = on {
                    self.add_exprs([condition]);
                }
            }
            TableKind::Lateral {
                input, generator, ..
            } => {
                self.add_table(input);
                self.add_parts_of_call(generator);
            }
            TableKind::LateralQuery {
                left, query, on, ..
            } => {
                self.add_table(left);
                self.add_query(query);
                self.add_exprs(on);
            }
            TableKind::Pivot {
                input,
                aggregates,
                column,
                values,
            } => {
                self.add_table(input);
                self.add_items(aggregates);
                self.add_exprs([column]);
                self.add_items(values);
            }
            TableKind::Unpivot { input, columns, .. } => {
                self.add_table(input);
                self.add_items(columns);
            }
            TableKind::Watermark { input, time, delay } => {
                self.add_table(input);
                self.add_exprs([&time.value, delay]);
            }
        }
    }

    fn add_parts_of_expr(&mut self, expr: &'a Expr) {
        use ExprKind::*;
        match &*expr.kind {
            Literal(_) | Name(_) | Star { .. } => {}
            Field(value, _)
            | JsonPath(value, _)
            | Unary(_, value)
            | Cast { value, .. }
            | Lambda(_, value)
            | Keyword(_, value)
            | Named(value, _) => self.add_exprs([value]),
            Index(left, right) | Binary(left, _, right) => self.add_exprs([left, right]),
            Logic(_, operands) => self.add_exprs(operands),
            Between { value, low, high } => self.add_exprs([value, low, high]),
            InList(value, list) => {
                self.add_exprs([value]);
                self.add_exprs(list);
            }
            InQuery(value, query) => {
                self.add_exprs([value]);
                self.add_query(query);
            }
            Exists(query) | Subquery(query) => self.add_query(query),
            Case {
                operand,
                branches,
                otherwise,
            } => {
                self.add_exprs(operand);
                for (when, then) in branches {
                    self.add_exprs([when, then]);
                }
                self.add_exprs(otherwise);
            }
            Call(call) => self.add_parts_of_call(call),
        }
    }

    fn add_parts_of_call(&mut self, call: &'a Call) {
        self.add_exprs(&call.args);
        self.add_sort_keys(&call.within);
        self.add_exprs(&call.filter);
        if let Some(window) = &call.over {
            self.add_parts_of_window(window);
        }
    }

    fn add_parts_of_window(&mut self, window: &'a Window) {
        self.add_exprs(&window.partition_by);
        self.add_sort_keys(&window.order_by);
    }

    fn add_query(&mut self, query: &'a Query) {
        self.0.push(AstNode::Query(query));
    }

    fn add_table(&mut self, table: &'a Table) {
        self.0.push(AstNode::Table(table));
    }

    fn add_exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        self.0.extend(exprs.into_iter().map(AstNode::Expr));
    }

    fn add_items(&mut self, items: &'a [SelectItem]) {
        self.add_exprs(items.iter().map(|item| &item.value));
    }

    fn add_sort_keys(&mut self, keys: &'a [SortKey]) {
        self.add_exprs(keys.iter().map(|key| &key.value));
    }
}
