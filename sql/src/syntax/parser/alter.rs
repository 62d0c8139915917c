//! `ALTER`.

use super::Parser;
use super::statement::CONTAINERS;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{
    Alteration, Annotation, ColumnChange, Ident, NewColumn, Path, Position, Securable,
    SecurableKind, StatementKind,
};

const UNSUPPORTED_CHANGES: [&str; 10] = [
    "REPLACE COLUMNS",
    "ADD PARTITION",
    "ADD IF NOT EXISTS PARTITION",
    "DROP PARTITION",
    "DROP FEATURE",
    "RECOVER PARTITIONS",
    "SET LOCATION",
    "SET SERDE",
    "ADD SCHEDULE",
    "AS",
];

/// The words that start a change to a column, where a type or a new name could stand too.
const COLUMN_CHANGES: [&str; 7] = ["TYPE", "COMMENT", "SET", "DROP", "FIRST", "AFTER", "SYNC"];

impl Parser {
    /// After `ALTER`:
    ///
    /// ```text
    /// container path annotation
    /// object_kind table_path {annotation | alteration}
    /// ```
    pub(super) fn alter(&mut self) -> Result<StatementKind> {
        let kind = match self.choose(&CONTAINERS) {
            Some(container) => container.into(),
            None if self.eat("FUNCTION") => SecurableKind::Function,
            None => self.object_kind().map(|_| SecurableKind::Table)?,
        };
        let name = self.path()?;
        self.refuse(&UNSUPPORTED_CHANGES)?;
        if let Some(change) = self.annotation(kind)? {
            let object = Securable { kind, name };
            return Ok(StatementKind::Annotate { object, change });
        }
        if kind != SecurableKind::Table {
            self.refuse(&["RENAME TO"])?;
            return Err(self.expected("`OWNER TO`, `SET TAGS` or `SET DBPROPERTIES`"));
        }
        let change = self.alteration()?;
        Ok(StatementKind::Alter { name, change })
    }

    /// ```text
    /// [SET] OWNER TO principal
    /// SET {DBPROPERTIES | PROPERTIES} properties
    /// SET ROW FILTER row_filter | DROP ROW FILTER
    /// [ALTER [COLUMN] ident] tag_change
    /// ALTER [COLUMN] ident {SET MASK mask | DROP MASK}
    /// ```
    fn annotation(&mut self, kind: SecurableKind) -> Result<Option<Annotation>> {
        if self.eat("OWNER TO") || self.eat("SET OWNER TO") {
            return Ok(Some(Annotation::Owner(self.principal()?)));
        }
        if kind != SecurableKind::Table {
            if self.eat("SET DBPROPERTIES") || self.eat("SET PROPERTIES") {
                return Ok(Some(Annotation::SetProperties(self.properties()?)));
            }
        } else if self.eat("SET ROW FILTER") {
            return Ok(Some(Annotation::RowFilter(Some(self.row_filter()?))));
        } else if self.eat("DROP ROW FILTER") {
            return Ok(Some(Annotation::RowFilter(None)));
        } else if let Some(change) = self.column_annotation()? {
            return Ok(Some(change));
        }
        self.tag_change(None)
    }

    /// The forms of `annotation` that name a column. If none comes next, the cursor stays.
    fn column_annotation(&mut self) -> Result<Option<Annotation>> {
        let before = self.next;
        if !self.eat("ALTER COLUMN") && !self.eat("ALTER") {
            return Ok(None);
        }
        let column = self.ident()?;
        let change = if self.eat("SET MASK") {
            let mask = Some(self.mask()?);
            Some(Annotation::Mask { column, mask })
        } else if self.eat("DROP MASK") {
            Some(Annotation::Mask { column, mask: None })
        } else {
            self.tag_change(Some(column))?
        };
        if change.is_none() {
            self.next = before;
        }
        Ok(change)
    }

    /// ```text
    /// RENAME TO path
    /// SET TBLPROPERTIES properties
    /// UNSET TBLPROPERTIES [IF EXISTS] ( property_key, ... )
    /// ADD CONSTRAINT constraint
    /// DROP CONSTRAINT [IF EXISTS] ident [CASCADE | RESTRICT]
    /// CLUSTER BY clustering
    /// column_alteration
    /// ```
    fn alteration(&mut self) -> Result<Alteration> {
        if self.eat("RENAME TO") {
            Ok(Alteration::Rename(self.path()?))
        } else if self.eat("SET TBLPROPERTIES") {
            Ok(Alteration::SetProperties(self.properties()?))
        } else if self.eat("UNSET TBLPROPERTIES") {
            self.eat("IF EXISTS");
            let keys = self.list_in_parens(Self::property_key)?;
            Ok(Alteration::UnsetProperties(keys))
        } else if self.eat("ADD CONSTRAINT") {
            self.constraint()
        } else if self.eat("DROP CONSTRAINT") {
            let if_exists = self.eat("IF EXISTS");
            let name = self.ident()?;
            self.switch("CASCADE", "RESTRICT");
            Ok(Alteration::DropConstraint { name, if_exists })
        } else if self.eat("CLUSTER BY") {
            Ok(Alteration::ClusterBy(self.clustering()?))
        } else {
            self.column_alteration()
        }
    }

    /// `ident {CHECK ( expr ) [ENFORCED] | {PRIMARY KEY | FOREIGN KEY} ( ident, ... ) key_details}`
    fn constraint(&mut self) -> Result<Alteration> {
        let name = self.ident()?;
        let start = self.here();
        if self.eat("PRIMARY KEY") || self.eat("FOREIGN KEY") {
            self.list_in_parens(Self::ident)?;
            self.key_details()?;
            let text = self.since(&start).text().to_owned();
            return Ok(Alteration::AddKey { name, text });
        }
        self.expect("CHECK")?;
        let condition = self.in_parens(Self::expr)?;
        self.eat("ENFORCED");
        Ok(Alteration::AddCheck { name, condition })
    }

    /// ```text
    /// ADD [COLUMNS | COLUMN] {( new_column, ... ) | new_column, ...}
    /// DROP {COLUMNS | COLUMN} [IF EXISTS] {( path, ... ) | path, ...}
    /// RENAME COLUMN path TO ident
    /// {ALTER | CHANGE} [COLUMN] column_changes, ...
    /// ```
    fn column_alteration(&mut self) -> Result<Alteration> {
        if self.eat("ADD COLUMNS") || self.eat("ADD COLUMN") {
            let columns = self.list_in_optional_parens(Self::new_column)?;
            Ok(Alteration::AddColumns(columns))
        } else if self.eat("DROP COLUMNS") || self.eat("DROP COLUMN") {
            let if_exists = self.eat("IF EXISTS");
            let columns = self.list_in_optional_parens(Self::path)?;
            Ok(Alteration::DropColumns { columns, if_exists })
        } else if self.eat("RENAME COLUMN") {
            let column = self.path()?;
            self.expect("TO")?;
            let change = ColumnChange::Rename(self.ident()?);
            Ok(Alteration::ChangeColumns(vec![(column, change)]))
        } else if self.eat("ALTER") || self.eat("CHANGE") {
            self.eat("COLUMN");
            let changes = self.list(Self::column_changes)?;
            Ok(Alteration::ChangeColumns(changes.concat()))
        } else {
            Err(self.expected("a change such as `ADD COLUMNS`, `ALTER COLUMN` or `RENAME TO`"))
        }
    }

    /// `[ident .]... column_def position`
    fn new_column(&mut self) -> Result<NewColumn> {
        let mut parent = Vec::new();
        while self.peek(1) == "." {
            parent.push(self.ident()?.name);
            self.advance();
        }
        Ok(NewColumn {
            parent,
            definition: self.column_def()?,
            position: self.position()?,
        })
    }

    /// `[FIRST | AFTER ident]`
    fn position(&mut self) -> Result<Option<Position>> {
        if self.eat("FIRST") {
            return Ok(Some(Position::First));
        }
        Ok(self.after("AFTER", Self::ident)?.map(Position::After))
    }

    /// `path [ident declared_type] [column_change]...`. Hive's form states the name and the type.
    fn column_changes(&mut self) -> Result<Vec<(Path, ColumnChange)>> {
        let column = self.path()?;
        let mut changes = Vec::new();
        let mut new_name: Option<Ident> = None;
        if self.is_name(0) && self.is_name(1) && !self.is_any(&COLUMN_CHANGES) {
            new_name = Some(self.ident()?);
            changes.push(self.type_change()?);
        }
        while let Some(change) = self.column_change()? {
            changes.push(change);
        }
        let new_name = new_name.filter(|name| name.name != column.last());
        changes.extend(new_name.map(ColumnChange::Rename));
        if changes.is_empty() {
            return Err(self.expected("a change such as `TYPE`, `COMMENT` or `SET NOT NULL`"));
        }
        let of_column = |change| (column.clone(), change);
        Ok(changes.into_iter().map(of_column).collect())
    }

    /// ```text
    /// TYPE declared_type | COMMENT string | {SET | DROP} NOT NULL
    ///     | SET DEFAULT expr | DROP DEFAULT | position
    /// ```
    fn column_change(&mut self) -> Result<Option<ColumnChange>> {
        if self.is("SYNC IDENTITY") {
            bail!(Unsupported at self.here(), "SYNC IDENTITY is not supported");
        }
        let change = if self.eat("TYPE") {
            self.type_change()?
        } else if self.eat("COMMENT") {
            ColumnChange::Comment(Some(self.string()?))
        } else if self.eat("SET NOT NULL") {
            ColumnChange::SetNotNull
        } else if self.eat("DROP NOT NULL") {
            ColumnChange::DropNotNull
        } else if self.eat("SET DEFAULT") {
            ColumnChange::Default(Some(self.expr()?))
        } else if self.eat("DROP DEFAULT") {
            ColumnChange::Default(None)
        } else {
            return Ok(self.position()?.map(ColumnChange::Move));
        };
        Ok(Some(change))
    }

    /// `declared_type`
    fn type_change(&mut self) -> Result<ColumnChange> {
        let declared = self.declared_type()?;
        Ok(ColumnChange::Type(
            declared.data_type,
            declared.restrictions,
        ))
    }
}
