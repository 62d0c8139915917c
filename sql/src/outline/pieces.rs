//! SQL as plain text with holes: for columns, for subqueries, and for the seeds that it lacks.

use std::ops::Range;

use serde::Serialize;

use crate::diagnostic::span::Span;
use crate::functions::{self, UserFunctions};
use crate::syntax::ast::{AstNode, Call, Expr, ExprKind, Query, SampleSize, SelectItem, TableKind};
use crate::syntax::lexer::{self, TokenKind};

/// A stretch of SQL, or a hole in it.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Piece {
    Text {
        text: String,
    },
    /// A name that may be a column's.
    Name {
        parts: Vec<String>,
        written: String,
        /// Whether it also names a field, as in `struct(a, b)`.
        labels: bool,
    },
    Star {
        qualifier: Vec<String>,
        without: Vec<String>,
        labels: bool,
    },
    /// A query inside an expression, without its parentheses.
    Subquery {
        text: String,
    },
    /// The place for the seed of random values. `{}` in the template stands for the number.
    Seed {
        template: &'static str,
    },
}

/// An entry of a SELECT list.
#[derive(Serialize)]
pub struct Expression {
    pieces: Vec<Piece>,
    aliases: Vec<String>,
    /// Whether it needs no parentheses as an operand.
    is_atom: bool,
}

impl Expression {
    /// The outline of `item`. A function of the user's may have taken the name of a random one.
    pub fn of(item: SelectItem, user_functions: &UserFunctions) -> Self {
        let mut holes = Holes::new(&item.value.span, user_functions);
        holes.add_all_in(&item.value, Position::Elsewhere);
        Self {
            pieces: holes.into_pieces(),
            is_atom: is_atom(&item.value),
            aliases: item.names.into_iter().map(|alias| alias.name).collect(),
        }
    }
}

/// The `text` of a query, with a hole for each seed that it lacks.
pub fn seeded_query(text: &Span, query: &Query, user_functions: &UserFunctions) -> Vec<Piece> {
    let mut holes = Holes::new(text, user_functions);
    for node in AstNode::Query(query).all() {
        match node {
            AstNode::Expr(expr) if let ExprKind::Call(call) = &*expr.kind => holes.add_seed(call),
            AstNode::Table(table)
                if let TableKind::Sample { size, seed, .. } = &*table.kind
                    && matches!((size, seed), (SampleSize::Fraction(_), None)) =>
            {
                let end = table.span.range_in(text).end;
                let template = " REPEATABLE ({})";
                holes.found.push((end..end, Piece::Seed { template }));
            }
            _ => {}
        }
    }
    holes.into_pieces()
}

/// Whether a `*` in the query would follow a table that gains a column.
pub fn selects_star(query: &Query) -> bool {
    let is_star = |item: &SelectItem| matches!(*item.value.kind, ExprKind::Star { .. });
    let mut nodes = AstNode::Query(query).all();
    nodes.any(|node| matches!(node, AstNode::Select(select) if select.items.iter().any(is_star)))
}

fn is_atom(expr: &Expr) -> bool {
    let text = expr.span.text();
    match &*expr.kind {
        _ if text.starts_with('(') => false,
        ExprKind::Name(_) | ExprKind::Star { .. } => true,
        ExprKind::Literal(_) => lexer::tokens(text).count() == 1,
        // An operator such as LIKE is a call too, whose function has no place of its own.
        ExprKind::Call(call) => {
            let is_plain = call.over.is_none() && call.filter.is_none() && call.within.is_empty();
            let name = call.function.span.text();
            is_plain && name.eq_ignore_ascii_case(&call.function.name) && text.ends_with(')')
        }
        _ => false,
    }
}

/// Where an expression stands, as far as that changes its meaning.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    InStruct,
    InCount,
    Elsewhere,
}

/// The holes of one text, while they are gathered.
struct Holes<'a> {
    text: &'a Span,
    user_functions: &'a UserFunctions,
    /// Each hole with the bytes that it takes the place of.
    found: Vec<(Range<usize>, Piece)>,
    /// The parameters of the lambdas around the expression at hand, which are no columns.
    parameters: Vec<String>,
}

impl<'a> Holes<'a> {
    fn new(text: &'a Span, user_functions: &'a UserFunctions) -> Self {
        Self {
            text,
            user_functions,
            found: Vec::new(),
            parameters: Vec::new(),
        }
    }

    fn add_all_in(&mut self, expr: &Expr, position: Position) {
        let labels = position == Position::InStruct;
        let outer_parameters = self.parameters.len();
        let mut inner_position = Position::Elsewhere;
        match &*expr.kind {
            ExprKind::Name(parts) if !self.parameters.contains(&parts[0].to_lowercase()) => {
                let place = without_parentheses(&expr.span);
                let name = Piece::Name {
                    parts: parts.clone(),
                    written: place.text().to_owned(),
                    labels,
                };
                self.add(&place, name);
            }
            ExprKind::Star { qualifier, except } if position != Position::InCount => {
                let star = Piece::Star {
                    qualifier: qualifier.clone(),
                    without: except.iter().map(|path| path.last().to_owned()).collect(),
                    labels,
                };
                self.add(&without_parentheses(&expr.span), star);
            }
            ExprKind::Lambda(parameters, _) => {
                let names = parameters.iter().map(|ident| ident.name.to_lowercase());
                self.parameters.extend(names);
            }
            ExprKind::Call(call) => {
                self.add_seed(call);
                inner_position = match call.function.name.as_str() {
                    "struct" if !call.is_tuple() => Position::InStruct,
                    "count" => Position::InCount,
                    _ => Position::Elsewhere,
                };
            }
            _ => {}
        }
        for child in AstNode::Expr(expr).children() {
            match child {
                AstNode::Expr(inner) => self.add_all_in(inner, inner_position),
                AstNode::Query(query) => {
                    let text = query.span.text().to_owned();
                    self.add(&query.span, Piece::Subquery { text });
                }
                AstNode::Select(_) | AstNode::Table(_) => {}
            }
        }
        self.parameters.truncate(outer_parameters);
    }

    fn add(&mut self, place: &Span, piece: Piece) {
        self.found.push((place.range_in(self.text), piece));
    }

    /// Adds a hole after the last argument, if this is a random function without its seed.
    fn add_seed(&mut self, call: &Call) {
        let name = &call.function.name;
        let lacks_seed = functions::position_of_seed(name) == Some(call.args.len());
        if !lacks_seed || self.user_functions.get(name).is_some() {
            return;
        }
        let (end, template) = match call.args.last() {
            Some(last) => (last.span.range_in(self.text).end, ", {}"),
            None => {
                let after_name = call.function.span.range_in(self.text).end;
                let opening = lexer::tokens(&self.text.text()[after_name..]).next();
                let length = opening.map_or(0, |token| token.range.end);
                (after_name + length, "{}")
            }
        };
        self.found.push((end..end, Piece::Seed { template }));
    }

    /// The holes in order, with the text between them.
    fn into_pieces(mut self) -> Vec<Piece> {
        self.found.sort_by_key(|(place, _)| place.start);
        // The parser repeats some expressions, such as the value before `LIKE ANY`.
        self.found.dedup_by_key(|(place, _)| place.clone());
        let whole = self.text.text();
        let text = |range: Range<usize>| {
            let text = whole[range].to_owned();
            (!text.is_empty()).then_some(Piece::Text { text })
        };
        let mut pieces = Vec::new();
        let mut copied_up_to = 0;
        for (place, hole) in self.found {
            pieces.extend(text(copied_up_to..place.start));
            pieces.push(hole);
            copied_up_to = place.end;
        }
        pieces.extend(text(copied_up_to..whole.len()));
        pieces
    }
}

/// The span of an operand, without the parentheses around it.
fn without_parentheses(span: &Span) -> Span {
    let text = span.text();
    let tokens: Vec<_> = lexer::tokens(text).collect();
    let is_opening = |token: &&lexer::Token| {
        token.kind == TokenKind::Symbol && &text[token.range.clone()] == "("
    };
    let depth = tokens.iter().take_while(is_opening).count();
    match tokens.get(depth..tokens.len() - depth) {
        Some(inner @ [first, ..]) => {
            span.slice(first.range.start..inner[inner.len() - 1].range.end)
        }
        _ => span.clone(),
    }
}
