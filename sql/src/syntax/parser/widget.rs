//! A notebook's widgets.

use super::Parser;
use crate::diagnostic::Result;
use crate::syntax::ast::{CreateWidget, StatementKind, WidgetKind};

const KINDS: [(&str, WidgetKind); 4] = [
    ("TEXT", WidgetKind::Text),
    ("DROPDOWN", WidgetKind::Dropdown),
    ("COMBOBOX", WidgetKind::Combobox),
    ("MULTISELECT", WidgetKind::Multiselect),
];

impl Parser {
    /// After `CREATE WIDGET`:
    ///
    /// ```text
    /// TEXT ident DEFAULT string
    /// {DROPDOWN | COMBOBOX | MULTISELECT} ident DEFAULT string CHOICES query
    /// ```
    pub(super) fn create_widget(&mut self) -> Result<StatementKind> {
        let kind = self.expect_choice(&KINDS, "TEXT, DROPDOWN, COMBOBOX or MULTISELECT")?;
        let name = self.ident()?.name;
        self.expect("DEFAULT")?;
        let default = self.string()?;
        let mut choices = None;
        if kind != WidgetKind::Text {
            self.expect("CHOICES")?;
            choices = Some(self.query()?);
        }
        Ok(StatementKind::CreateWidget(CreateWidget {
            name,
            kind,
            default,
            choices,
        }))
    }
}
