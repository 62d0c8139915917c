//! The books of an update whose rows Apache Spark computes: the catalog, and the report.

use std::sync::Arc;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::TableName;

pub(crate) use super::decide::{ASKED, NOTHING_NEW};
use super::graph::{Dataset, Definitions, Graph};
use super::refresh::{self, Update};
pub(crate) use super::refresh::{Chosen, Selection};
use crate::report::{DatasetReport, Report, Status};
use crate::request::Request;
use crate::storage::catalog::Catalog;
use crate::storage::on_spark::OnSpark;

/// An update that has been resolved here, and runs elsewhere.
pub(crate) struct RemoteUpdate {
    pub graph: Graph,
    pub chosen: Chosen,
    request: Arc<Request>,
    update: Update,
    blank_report: Report,
}

/// What readers see of a dataset while Spark writes it, whatever becomes of the update.
pub(crate) struct Hold {
    /// Its name in the catalog.
    pub stored: TableName,
    /// That of Spark's table before the update, if there is one.
    pub version: Option<u64>,
    /// Its streams forget what they have read.
    pub starts_over: bool,
}

/// A dataset's name in the catalog, and where Spark has its rows if it does.
pub(crate) fn state_of(request: &Request, dataset: &Dataset) -> (TableName, Option<OnSpark>) {
    let stored = dataset.stored_as(&request.settings.name);
    let entry = request.lakehouse.entry(&stored).ok();
    (stored, entry.and_then(|entry| entry.spark))
}

impl RemoteUpdate {
    /// Reports every error in the definitions, and writes nothing.
    pub(crate) async fn resolve(
        request: Arc<Request>,
        definitions: Definitions,
        selection: &Selection,
    ) -> Result<Self> {
        let update = Update::new(request.clone());
        let (graph, chosen, blank_report) =
            refresh::resolve(&request, definitions, selection).await?;
        for error in &graph.stored_errors {
            request.report(error.clone());
        }
        Ok(Self {
            graph,
            chosen,
            request,
            update,
            blank_report,
        })
    }

    /// The report of an update that an error has kept from starting.
    pub(crate) fn refused(&self) -> Report {
        Report {
            status: Status::Failed,
            ..self.blank_report.clone()
        }
    }

    /// The time since the update began.
    pub(crate) fn elapsed_ms(&self) -> u64 {
        self.update.elapsed_ms()
    }

    /// Enters the datasets in the catalog. Gives those that the pipeline has stopped defining.
    pub(crate) async fn begin(&self, holds: &[Hold]) -> Result<Vec<String>> {
        let register = |catalog: &mut Catalog| {
            let inactive = refresh::register(catalog, &self.graph, &self.request.settings)?;
            for hold in holds {
                hold.apply(catalog);
            }
            Ok(inactive)
        };
        self.request.lakehouse.update_catalog(register).await
    }

    /// From now on, a dataset's rows are those that Spark has written.
    pub(crate) async fn hand_over(&self, stored: &TableName, spark: &OnSpark) -> Result<()> {
        let switch = |catalog: &mut Catalog| {
            if let Some(entry) = catalog.tables.get_mut(stored) {
                entry.spark = Some(spark.clone());
            }
            Ok(())
        };
        self.request.lakehouse.update_catalog(switch).await
    }

    /// Puts the update on record, as a local one is.
    pub(crate) async fn finish(
        &self,
        datasets: Vec<DatasetReport>,
        inactive: Vec<String>,
    ) -> Result<Report> {
        let report = Report {
            datasets,
            inactive,
            ..self.blank_report.clone()
        };
        self.update.finish(report).await
    }
}

impl Hold {
    fn apply(&self, catalog: &mut Catalog) {
        let entry = catalog.tables.get_mut(&self.stored);
        let Some(spark) = entry.and_then(|entry| entry.spark.as_mut()) else {
            return;
        };
        spark.held_at = spark.held_at.or(self.version);
        if self.starts_over {
            spark.progress = None;
        }
    }
}
