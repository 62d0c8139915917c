//! The parts of a query, for work that looks at what the user wrote and not at what it means.

use super::*;

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Query(&'a Query),
    Select(&'a Select),
    Table(&'a Table),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    /// This node and all below it.
    pub fn all(self) -> impl Iterator<Item = Self> {
        self.all_where(|_| true)
    }

    /// The same, without the nodes that fail the test and those below them.
    pub fn all_where(self, test: impl Fn(&Self) -> bool) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = std::iter::from_fn(|| pending.pop()).find(&test)?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    fn children(self) -> Vec<Self> {
        match self {
            Self::Query(query) => of_query(query),
            Self::Select(select) => of_select(select),
            Self::Table(table) => of_table(table),
            Self::Expr(expr) => of_expr(expr),
        }
    }
}

fn exprs<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Node<'a>> {
    exprs.into_iter().map(Node::Expr).collect()
}

fn values(items: &[SelectItem]) -> impl Iterator<Item = &Expr> {
    items.iter().map(|item| &item.value)
}

fn keys(keys: &[SortKey]) -> impl Iterator<Item = &Expr> {
    keys.iter().map(|key| &key.value)
}

fn of_query(query: &Query) -> Vec<Node<'_>> {
    let body = match &*query.body {
        QueryBody::Select(select) => vec![Node::Select(select)],
        QueryBody::Values(rows) => exprs(rows.iter().flatten()),
        QueryBody::Nested(inner) => vec![Node::Query(inner)],
        QueryBody::Set { operands, .. } => operands.iter().map(Node::Query).collect(),
    };
    let with = query
        .with
        .iter()
        .map(|(_, step)| Node::Query(step))
        .collect();
    [
        with,
        body,
        exprs(
            keys(&query.order_by)
                .chain(&query.limit)
                .chain(&query.offset),
        ),
    ]
    .concat()
}

fn of_select(select: &Select) -> Vec<Node<'_>> {
    let groups = match &select.group_by {
        Some(GroupBy::Keys(keys)) => exprs(keys),
        Some(GroupBy::Sets { keys, sets }) => exprs(keys.iter().chain(sets.iter().flatten())),
        _ => Vec::new(),
    };
    let conditions = [&select.filter, &select.having, &select.qualify]
        .into_iter()
        .flatten();
    let windows = select
        .windows
        .iter()
        .flat_map(|(_, window)| of_window(window));
    let head = exprs(select.distinct_on.iter().chain(values(&select.items)));
    [
        head,
        select.from.iter().map(Node::Table).collect(),
        groups,
        exprs(conditions.chain(windows)),
    ]
    .concat()
}

fn of_table(table: &Table) -> Vec<Node<'_>> {
    let (table_of, query_of) = (
        |table| vec![Node::Table(table)],
        |query| vec![Node::Query(query)],
    );
    match &*table.kind {
        TableKind::Input(_) | TableKind::With(_) => Vec::new(),
        TableKind::Query(query) => query_of(query),
        TableKind::Function(call) => of_call(call),
        TableKind::Aliased(inner, _) | TableKind::Sample { input: inner, .. } => table_of(inner),
        TableKind::Join {
            left,
            right,
            on: JoinOn::Condition(on),
            ..
        } => [table_of(left), table_of(right), exprs([on])].concat(),
        TableKind::Join { left, right, .. } => [table_of(left), table_of(right)].concat(),
        TableKind::Lateral {
            input, generator, ..
        } => [table_of(input), of_call(generator)].concat(),
        TableKind::LateralQuery {
            left, query, on, ..
        } => [table_of(left), query_of(query), exprs(on)].concat(),
        TableKind::Pivot {
            input,
            aggregates,
            column,
            values: chosen,
        } => [
            table_of(input),
            exprs(values(aggregates).chain([column]).chain(values(chosen))),
        ]
        .concat(),
        TableKind::Unpivot { input, columns, .. } => {
            [table_of(input), exprs(values(columns))].concat()
        }
        TableKind::Watermark { input, time, delay } => {
            [table_of(input), exprs([&time.value, delay])].concat()
        }
    }
}

fn of_expr(expr: &Expr) -> Vec<Node<'_>> {
    use ExprKind::*;
    match &*expr.kind {
        Literal(_) | Name(_) | Star { .. } => Vec::new(),
        Field(value, _) | JsonPath(value, _) | Unary(_, value) | Cast { value, .. } => {
            exprs([value])
        }
        Lambda(_, value) | Named(value, _) => exprs([value]),
        Index(left, right) | Binary(left, _, right) => exprs([left, right]),
        Logic(_, operands) => exprs(operands),
        Between { value, low, high } => exprs([value, low, high]),
        InList(value, list) => exprs([value].into_iter().chain(list)),
        InQuery(value, query) => vec![Node::Expr(value), Node::Query(query)],
        Exists(query) | Subquery(query) => vec![Node::Query(query)],
        Case {
            operand,
            branches,
            otherwise,
        } => exprs(
            operand
                .iter()
                .chain(branches.iter().flat_map(|(when, then)| [when, then]))
                .chain(otherwise),
        ),
        Call(call) => of_call(call),
    }
}

fn of_call(call: &Call) -> Vec<Node<'_>> {
    exprs(
        call.args
            .iter()
            .chain(keys(&call.within))
            .chain(&call.filter)
            .chain(call.over.iter().flat_map(of_window)),
    )
}

fn of_window(window: &Window) -> impl Iterator<Item = &Expr> {
    window.partition_by.iter().chain(keys(&window.order_by))
}
