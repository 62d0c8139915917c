//! A user's test of their pipeline: rows that go in, and rows that are expected, over one update
//! or several.
//!
//! [`run`] reads the test's file. Each of its updates is played as a `step`, which reports the
//! `difference` between a table and what was expected of it.

mod difference;
mod step;

use std::sync::Arc;

use indexmap::IndexMap;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Diagnostics, Result, bail};
use serde::Deserialize;

pub(crate) use self::difference::RowDifference;
use self::step::TestStep;
use crate::host::Host;
use crate::location::Location;
use crate::pipeline::refresh::Selection;
use crate::project::code::read_document;
use crate::project::settings::yaml_error;
use crate::report::Observer;
use crate::workspace::{Options, Workspace};

/// A small test, to show to a user who has none.
pub const EXAMPLE: &str = "updates:
  - given:
      orders: |
        id, amount
        1, 20
    expect:
      totals: |
        amount
        20";

/// A test's YAML file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Test {
    #[serde(default)]
    configuration: Conf,
    /// The datasets that it runs, with what they read, if those that it expects rows of will not do.
    datasets: Option<Vec<String>>,
    updates: Vec<Update>,
}

impl Test {
    /// The tables that it looks at. None stands for all: any dataset may be the one to fail, or one
    /// that a statement reads.
    fn focus(&self) -> Vec<String> {
        if let Some(datasets) = &self.datasets {
            return datasets.clone();
        }
        let later_sql = self
            .updates
            .iter()
            .skip(1)
            .any(|update| !update.sql.is_empty());
        if later_sql || self.updates.iter().any(|update| update.fails.is_some()) {
            return Vec::new();
        }
        let expected = self.updates.iter().flat_map(|update| update.expect.keys());
        expected.cloned().collect()
    }
}

/// One update of a test: what comes before it, and what must hold after it.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Update {
    /// The time at which the clock is fixed.
    now: Option<String>,
    /// Statements that run first.
    sql: String,
    /// CSV to add to a table, or under a name with a slash the text of a file.
    given: IndexMap<String, String>,
    /// A part of the error that the update has to end in.
    fails: Option<String>,
    /// The rows that each table must have afterwards, as CSV.
    expect: IndexMap<String, String>,
}

impl Update {
    fn checks_something(&self) -> bool {
        !self.expect.is_empty() || self.fails.is_some()
    }

    fn has_key(&self, key: &str) -> bool {
        self.given.contains_key(key)
            || self.expect.contains_key(key)
            || (key == "fails" && self.fails.is_some())
    }
}

/// Runs the test at `path`, on a `host` that must keep what the test writes away from real data.
/// Differences go to `diagnostics`.
pub async fn run(
    host: Arc<dyn Host>,
    folder: Location,
    options: &Options,
    path: &str,
    diagnostics: &Diagnostics,
) -> Result<()> {
    let file = Span::whole(read_document(&folder, path).await?);
    let test = parse(&file)?;
    let selection = Selection {
        focus: Some(test.focus()),
        ..Selection::default()
    };
    let mut conf = test.configuration;
    conf.extend(options.conf.clone());
    for (index, update) in test.updates.iter().enumerate() {
        let options = Options {
            conf: conf.clone(),
            now: update.now.clone().or(options.now.clone()),
            ..Options::default()
        };
        let ignore_events: Observer = Arc::new(|_| {});
        let workspace = Workspace::open(
            host.clone(),
            folder.clone(),
            options,
            diagnostics.clone(),
            ignore_events,
        )
        .await?;
        let span_of = |key: &str| span_of_key(&file, key, &test.updates[..index]);
        let mut step = TestStep::new(workspace, index + 1);
        step.play(update, &selection, span_of).await?;
        if diagnostics.has_errors() {
            break;
        }
    }
    Ok(())
}

fn parse(file: &Span) -> Result<Test> {
    let test: Test =
        serde_norway::from_str(file.text()).map_err(|error| yaml_error(error, file))?;
    if !test.updates.iter().any(Update::checks_something) {
        bail!(
            Invalid at file.slice(0..0),
            "the test has no `expect` and no `fails`, so it checks nothing"
        );
    }
    Ok(test)
}

/// Where the update after the `earlier` ones has `key`. The nth mention of a key is that of the
/// nth update to have it.
fn span_of_key(file: &Span, key: &str, earlier: &[Update]) -> Span {
    let mentions = earlier.iter().filter(|update| update.has_key(key)).count();
    let pattern = format!(" {key}:");
    let Some((space, _)) = file.text().match_indices(&pattern).nth(mentions) else {
        return file.slice(0..0);
    };
    let start = space + 1;
    file.slice(start..start + key.len())
}
