//! `GROUP BY`. ROLLUP and CUBE are spelled out here as the grouping sets that they stand for.

use itertools::Itertools;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Expr, ExprKind, GroupBy};

/// The most keys of a cube, which has a grouping set for every subset of them.
const MAX_CUBE_KEYS: usize = 12;
const MAX_GROUPING_SETS: usize = 1 << MAX_CUBE_KEYS;

/// The keys of one way to group the rows.
type GroupingSet = Vec<Expr>;

impl Parser {
    /// After `GROUP BY`:
    ///
    /// ```text
    /// ALL
    /// grouping_element, ... [WITH ROLLUP | WITH CUBE | GROUPING SETS ( grouping_element, ... )]
    /// ```
    pub(super) fn group_by(&mut self) -> Result<GroupBy> {
        let start = self.here();
        if self.is("ALL") && !self.is_any_at(1, &[",", ".", "("]) {
            return Ok(GroupBy::All(self.operand()?));
        }
        let mut has_sets = false;
        let elements = self.list(|parser| {
            has_sets |= parser.starts_grouping_sets();
            parser.grouping_element()
        })?;
        let mut keys = Vec::new();
        let sets = if self.eat("WITH ROLLUP") {
            rollup(each_key_alone(elements))
        } else if self.eat("WITH CUBE") {
            cube(each_key_alone(elements), &start)?
        } else if self.is("GROUPING SETS") {
            keys = all_keys(elements);
            self.grouping_element()?
        } else if has_sets {
            cross_product(elements, &self.since(&start))?
        } else {
            return Ok(GroupBy::Keys(all_keys(elements)));
        };
        Ok(GroupBy::Sets { keys, sets })
    }

    fn starts_grouping_sets(&self) -> bool {
        self.is_any(&["ROLLUP (", "CUBE (", "GROUPING SETS"])
    }

    /// The grouping sets that one element of GROUP BY stands for.
    ///
    /// ```text
    /// {ROLLUP | CUBE} ( grouping_set, ... )
    /// GROUPING SETS ( grouping_element, ... )
    /// grouping_set
    /// ```
    fn grouping_element(&mut self) -> Result<Vec<GroupingSet>> {
        let start = self.here();
        let is_call = self.peek(1) == "(";
        if is_call && self.eat("ROLLUP") {
            Ok(rollup(self.list_in_parens(Self::nonempty_grouping_set)?))
        } else if is_call && self.eat("CUBE") {
            cube(self.list_in_parens(Self::nonempty_grouping_set)?, &start)
        } else if self.eat("GROUPING SETS") {
            Ok(self.list_in_parens(Self::inner_grouping_element)?.concat())
        } else {
            Ok(vec![self.grouping_set()?])
        }
    }

    /// A `grouping_element` inside `GROUPING SETS`. Only one with sets of its own adds depth.
    fn inner_grouping_element(&mut self) -> Result<Vec<GroupingSet>> {
        if self.starts_grouping_sets() {
            self.nested(Self::grouping_element)
        } else {
            Ok(vec![self.grouping_set()?])
        }
    }

    fn nonempty_grouping_set(&mut self) -> Result<GroupingSet> {
        if self.is("( )") {
            bail!(
                Invalid at self.here(),
                "ROLLUP and CUBE take no empty set: they have the grand total already"
            );
        }
        self.grouping_set()
    }

    /// `( ) | ( expr, ... ) | expr`
    fn grouping_set(&mut self) -> Result<GroupingSet> {
        if self.eat("( )") {
            return Ok(Vec::new());
        }
        let key = self.expr()?;
        match *key.kind {
            // An expression takes keys in parentheses for a struct.
            ExprKind::Call(call) if call.is_tuple() => Ok(call.args),
            _ => Ok(vec![key]),
        }
    }
}

fn all_keys(elements: Vec<Vec<GroupingSet>>) -> Vec<Expr> {
    elements.into_iter().flatten().flatten().collect()
}

fn each_key_alone(elements: Vec<Vec<GroupingSet>>) -> Vec<GroupingSet> {
    let keys = all_keys(elements);
    keys.into_iter().map(|key| vec![key]).collect()
}

/// Every prefix of `keys`, from the whole to the empty one.
fn rollup(keys: Vec<GroupingSet>) -> Vec<GroupingSet> {
    let lengths = (0..=keys.len()).rev();
    lengths.map(|length| keys[..length].concat()).collect()
}

/// Every subset of `keys`, from the whole to the empty one.
fn cube(keys: Vec<GroupingSet>, place: &Span) -> Result<Vec<GroupingSet>> {
    if keys.len() > MAX_CUBE_KEYS {
        bail!(Limit at place, "a cube takes at most {MAX_CUBE_KEYS} keys");
    }
    let subsets = keys.into_iter().powerset();
    let mut sets = subsets.map(|subset| subset.concat()).collect_vec();
    sets.reverse();
    Ok(sets)
}

/// Every way to take one grouping set from each element.
fn cross_product(elements: Vec<Vec<GroupingSet>>, place: &Span) -> Result<Vec<GroupingSet>> {
    let choices = elements.into_iter().multi_cartesian_product();
    let sets = choices.map(|choice| choice.concat());
    let sets = sets.take(MAX_GROUPING_SETS + 1).collect_vec();
    if sets.len() > MAX_GROUPING_SETS {
        bail!(Limit at place, "there are more than {MAX_GROUPING_SETS} grouping sets");
    }
    Ok(sets)
}
