//! A notebook's widgets. The value of each is a setting, so that it fills `:name` and `${name}`.

use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{CreateWidget, Query, WidgetKind};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Execution, Session};
use crate::project::settings::Settings;

/// The most choices that a widget offers, as on Databricks.
const MAX_CHOICES: usize = 1024;

/// A parameter of a notebook, which a page shows as a control.
#[derive(Clone, Serialize, Deserialize, TS)]
pub(crate) struct Widget {
    pub name: String,
    kind: WidgetKind,
    label: Option<String>,
    default: String,
    choices: Vec<String>,
}

impl Session {
    /// Declares a widget. Its setting keeps a value that it has, unless that is an earlier default.
    pub(crate) fn add_widget(&mut self, widget: Widget) {
        let name = widget.name.clone();
        let old_default = self.widgets.get(&name).map(|old| &old.default);
        let value = self.conf.get(&name);
        if value.is_none() || value == old_default {
            self.conf.insert(name.clone(), widget.default.clone());
        }
        self.widgets.insert(name, widget);
    }

    /// Removes a widget, and leaves its setting as the project has it.
    pub(crate) fn remove_widget(&mut self, name: &str, settings: &Settings) {
        if self.widgets.shift_remove(name).is_some() {
            self.reset(name, settings);
        }
    }
}

impl Execution<'_> {
    pub(super) async fn create_widget(&mut self, create: &CreateWidget) -> Result<()> {
        let choices = match &create.choices {
            Some(query) => self.choices(query).await?,
            None => Vec::new(),
        };
        self.session.add_widget(Widget {
            name: create.name.clone(),
            kind: create.kind,
            label: None,
            default: create.default.clone(),
            choices,
        });
        Ok(())
    }

    /// The values in the first column of a query.
    async fn choices(&self, query: &Query) -> Result<Vec<String>> {
        let mut batches = self.compute(&self.resolve_query(query).await?).await?;
        let mut choices = Vec::new();
        while choices.len() < MAX_CHOICES
            && let Some(batch) = batches.try_next().await?
        {
            let values = rows::texts(&batch.project(&[0])?, self.statement.dialect)?;
            choices.extend(values.into_iter().flatten().flatten());
        }
        choices.truncate(MAX_CHOICES);
        Ok(choices)
    }
}
