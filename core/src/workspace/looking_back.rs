//! The questions about a pipeline's rows, and what a replay of it needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakeloom_sql::diagnostic::{Result, Severity, bail};

use super::{Options, Workspace};
use crate::explain::{self, Explanation, Fates, Past, Question};
use crate::pipeline::graph::Graph;
use crate::request::Request;
use crate::storage::progress::Offset;

impl Workspace {
    /// The rows that have made some rows of a dataset.
    pub async fn why(&self, question: &Question) -> Result<Explanation> {
        self.looking_back(async |past| explain::why(past, question).await)
            .await
    }

    /// What has become of some rows of a `source` on their way to a dataset.
    pub async fn why_not(&self, question: &Question, source: &str) -> Result<Fates> {
        self.looking_back(async |past| explain::why_not(past, question, source).await)
            .await
    }

    /// What has become of some rows of a table, in each dataset below it.
    pub async fn where_to(&self, question: &Question) -> Result<Fates> {
        self.looking_back(async |past| explain::where_to(past, question).await)
            .await
    }

    /// Works out an answer, without the notes that the updates have already given.
    async fn looking_back<T>(&self, work: impl AsyncFnOnce(Past<'_>) -> Result<T>) -> Result<T> {
        let (request, graph) = self.sound_graph().await?;
        let answer = work(Past {
            request: &request,
            graph: &graph,
        })
        .await;
        for diagnostic in request.diagnostics.take() {
            if diagnostic.severity != Severity::Note {
                request.report(Box::new(diagnostic));
            }
        }
        answer
    }

    /// The graph, which must have no error.
    pub(crate) async fn sound_graph(&self) -> Result<(Arc<Request>, Graph)> {
        let request = self.request().await?;
        let graph = self.graph(&request).await?;
        if self.context.diagnostics.has_errors() {
            bail!(
                Invalid,
                "the pipeline's code must be free of errors for this"
            );
        }
        Ok((request, graph))
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// Gives streams of files the columns that they start with.
    pub(crate) fn settle_sources(&mut self, columns: BTreeMap<String, Offset>) {
        Arc::make_mut(&mut self.context).settled_sources = columns;
    }
}
