//! What one statement or one update works with.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};

use chrono::{DateTime, Utc};
use lakeloom_sql::diagnostic::{Diagnostics, Error, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions::UserFunctions;

use crate::engine::Engine;
use crate::host::Host;
use crate::memo::Memo;
use crate::project::paths::Paths;
use crate::project::settings::Settings;
use crate::report::{Event, Observer};
use crate::sources::files::{Finder, Inferred};
use crate::storage::lakehouse::Lakehouse;
use crate::storage::progress::Offset;
use crate::storage::tables::Tables;

/// What a workspace owns for as long as it is open, and lends to each request.
#[derive(Clone)]
pub(crate) struct Context {
    pub host: Arc<dyn Host>,
    pub settings: Arc<Settings>,
    pub paths: Arc<Paths>,
    pub engine: Engine,
    /// Keeps rows in the order in which they are stored.
    pub ordered_engine: Engine,
    pub diagnostics: Diagnostics,
    pub observer: Observer,
    /// Updates follow each other without end.
    pub is_continuous: bool,
    /// The time that the user has stopped the clock at.
    pub fixed_now: Option<DateTime<Utc>>,
    /// Those that Python has registered.
    pub functions: Arc<UserFunctions>,
    /// The columns that were found in files.
    pub inferred: Arc<Memo<Inferred>>,
    /// The columns that streams of files start with, in place of those of their first files. They
    /// are offsets without a file, by their keys.
    pub settled_sources: BTreeMap<String, Offset>,
}

/// One statement or update. It reads the clock once, opens each table once, and lists each folder
/// once, so all of its parts see the same world.
pub(crate) struct Request {
    pub now: DateTime<Utc>,
    pub lakehouse: Arc<Lakehouse>,
    pub tables: Tables,
    pub files: Finder,

    pub host: Arc<dyn Host>,
    pub settings: Arc<Settings>,
    pub paths: Arc<Paths>,
    pub engine: Engine,
    /// Keeps rows in the order in which they are stored.
    pub ordered_engine: Engine,
    pub diagnostics: Diagnostics,
    /// For what outlasts the request, such as a link to Python.
    pub context: Arc<Context>,
    expects_commit: Once,
}

impl Request {
    /// Reads the clock and the catalog.
    pub(crate) async fn begin(context: &Arc<Context>) -> Result<Arc<Self>> {
        let now = context.fixed_now.unwrap_or_else(|| context.host.now());
        let lakehouse = Lakehouse::open(context.settings.clone(), context.paths.clone()).await?;
        let lakehouse = Arc::new(lakehouse);
        let ordered_engine = context.ordered_engine.clone();
        Ok(Arc::new(Self {
            now,
            tables: Tables::new(
                lakehouse.clone(),
                context.host.tables(),
                ordered_engine.clone(),
                context.diagnostics.clone(),
                now,
                Dialect::of(&context.settings.conf)?,
            ),
            files: Finder::new(lakehouse.clone(), context.diagnostics.clone()),
            lakehouse,
            host: context.host.clone(),
            settings: context.settings.clone(),
            paths: context.paths.clone(),
            engine: context.engine.clone(),
            ordered_engine,
            diagnostics: context.diagnostics.clone(),
            context: context.clone(),
            expects_commit: Once::new(),
        }))
    }

    /// Tells the user of an error, a warning or a note, and goes on.
    pub(crate) fn report(&self, diagnostic: Error) {
        self.diagnostics.push(diagnostic);
    }

    /// Tells the host, once, that there is something to write.
    pub(crate) fn expect_commit(&self) {
        self.expects_commit
            .call_once(|| self.host.expect_commit(&self.lakehouse.folder));
    }

    /// Tells the front end how far the work has come.
    pub(crate) fn announce(&self, event: Event) {
        (self.context.observer)(event);
    }
}
