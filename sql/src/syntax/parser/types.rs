//! Data types.

use datafusion::arrow::datatypes::DataType;

use super::Parser;
use crate::diagnostic::{Error, Kind, Result, bail};
use crate::name::repeated;
use crate::restriction::{Requirement, Restrictions, TypePart};
use crate::syntax::ast::Ident;
use crate::types;

/// The names that are offered for a misspelt type.
const SUGGESTED_NAMES: &str = "ARRAY BIGINT BINARY BOOLEAN DATE DECIMAL DOUBLE FLOAT INT INTEGER \
    MAP SMALLINT STRING STRUCT TIMESTAMP TIMESTAMP_NTZ TINYINT VARCHAR";

/// The longest CHAR. There is a limit because each value is filled up to its CHAR's length.
const MAX_CHAR_LENGTH: usize = 65_535;

/// A type as a table's definition has it: with the CHAR, VARCHAR and NOT NULL that Arrow lacks.
pub(super) struct DeclaredType {
    pub(super) data_type: DataType,
    pub(super) restrictions: Restrictions,
}

impl Parser {
    /// A `declared_type` outside a table's definition, where CHAR and VARCHAR are STRING.
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        Ok(self.declared_type()?.data_type)
    }

    /// The name of a type, and what that name takes after it.
    pub(super) fn declared_type(&mut self) -> Result<DeclaredType> {
        self.refuse(&["GEOGRAPHY", "GEOMETRY", "TIME"])?;
        let mut restrictions = Restrictions::default();
        let word = self.ident().map_err(|_| self.expected("a type"))?;
        let data_type = match word.name.to_uppercase().as_str() {
            "BOOLEAN" => DataType::Boolean,
            "TINYINT" | "BYTE" => DataType::Int8,
            "SMALLINT" | "SHORT" => DataType::Int16,
            "INT" | "INTEGER" => DataType::Int32,
            "BIGINT" | "LONG" => DataType::Int64,
            "FLOAT" | "REAL" => DataType::Float32,
            "DOUBLE" => DataType::Float64,
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal_type()?,
            "STRING" => DataType::Utf8,
            "VARCHAR" => {
                let length = self.in_parens(Self::number)?;
                restrictions = Restrictions::of(Requirement::Varchar(length));
                DataType::Utf8
            }
            "CHAR" | "CHARACTER" => {
                restrictions = Restrictions::of(Requirement::Char(self.char_length(&word)?));
                DataType::Utf8
            }
            "BINARY" => DataType::Binary,
            "DATE" => DataType::Date32,
            "TIMESTAMP" if self.eat("WITHOUT TIME ZONE") => types::TIMESTAMP_NTZ,
            "TIMESTAMP" if self.eat("WITH LOCAL TIME ZONE") => types::timestamp(),
            "TIMESTAMP" | "TIMESTAMP_LTZ" => types::timestamp(),
            "TIMESTAMP_NTZ" => types::TIMESTAMP_NTZ,
            "INTERVAL" if self.is_unit(0) => types::interval(self.extent()?),
            "INTERVAL" => types::CALENDAR_INTERVAL,
            "VOID" => DataType::Null,
            "VARIANT" => types::VARIANT,
            "ARRAY" => self.array_type(&mut restrictions)?,
            "MAP" => self.map_type(&mut restrictions)?,
            "STRUCT" => self.struct_type(&mut restrictions)?,
            _ => return Err(unknown_type(&word)),
        };
        self.refuse(&["COLLATE"])?;
        Ok(DeclaredType {
            data_type,
            restrictions,
        })
    }

    /// After `DECIMAL`: `[( precision [, scale] )]`
    fn decimal_type(&mut self) -> Result<DataType> {
        if !self.is("(") {
            return Ok(DataType::Decimal128(10, 0));
        }
        let start = self.here();
        let sizes = self.list_in_parens(Self::number::<u8>)?;
        match sizes[..] {
            [precision @ 1..=38] => Ok(DataType::Decimal128(precision, 0)),
            [precision @ 1..=38, scale] if scale <= precision => {
                Ok(DataType::Decimal128(precision, scale as i8))
            }
            _ => bail!(
                Invalid at self.since(&start),
                "a decimal has 1 to 38 digits, and no more than that after the point"
            ),
        }
    }

    /// After the `keyword` CHAR: `( number )`
    fn char_length(&mut self, keyword: &Ident) -> Result<usize> {
        let length = self.in_parens(Self::number)?;
        if length > MAX_CHAR_LENGTH {
            bail!(
                Limit at keyword.span,
                "a CHAR has at most {MAX_CHAR_LENGTH} characters; use VARCHAR"
            );
        }
        Ok(length)
    }

    /// After `ARRAY`: `< inner_type >`
    fn array_type(&mut self, restrictions: &mut Restrictions) -> Result<DataType> {
        let item = self.in_angles(|parser| parser.inner_type(TypePart::Item, restrictions))?;
        Ok(types::array(item))
    }

    /// After `MAP`: `< inner_type , inner_type >`
    fn map_type(&mut self, restrictions: &mut Restrictions) -> Result<DataType> {
        self.in_angles(|parser| {
            let key = parser.inner_type(TypePart::Key, restrictions)?;
            parser.expect(",")?;
            let value = parser.inner_type(TypePart::Value, restrictions)?;
            Ok(types::map(key, value))
        })
    }

    /// After `STRUCT`: `< [fields] >`
    fn struct_type(&mut self, restrictions: &mut Restrictions) -> Result<DataType> {
        if self.eat("<>") || self.eat("< >") {
            return Ok(types::structure(Vec::<(String, _)>::new()));
        }
        self.in_angles(|parser| parser.fields(restrictions))
    }

    /// `fields`, without `STRUCT<` and `>` around them.
    pub(super) fn bare_struct(&mut self) -> Result<DataType> {
        self.fields(&mut Restrictions::default())
    }

    /// `{ident [:] inner_type [COMMENT string]}, ...`
    fn fields(&mut self, restrictions: &mut Restrictions) -> Result<DataType> {
        let start = self.here();
        let fields = self.list(|parser| {
            let name = parser.ident()?.name;
            parser.eat(":");
            let data_type = parser.inner_type(TypePart::Field(name.clone()), restrictions)?;
            parser.after("COMMENT", Self::string)?;
            Ok((name, data_type))
        })?;
        if let Some(name) = repeated(fields.iter().map(|(name, _)| name)) {
            bail!(Duplicate at self.since(&start), "there are two fields named `{name}`");
        }
        Ok(types::structure(fields))
    }

    /// `declared_type`, or `declared_type [NOT NULL]` for a struct's field.
    ///
    /// The restrictions of the `outer` type gain this one's.
    fn inner_type(&mut self, part: TypePart, outer: &mut Restrictions) -> Result<DataType> {
        let mut inner = self.declared_type()?;
        if matches!(part, TypePart::Field(_)) && self.eat("NOT NULL") {
            let not_null = Restrictions::of(Requirement::NotNull);
            inner.restrictions.extend(not_null);
        }
        outer.nest(part, inner.restrictions);
        Ok(inner.data_type)
    }

    /// `< rule >`
    fn in_angles(&mut self, rule: impl FnOnce(&mut Self) -> Result<DataType>) -> Result<DataType> {
        self.expect("<")?;
        let parsed = self.nested(rule)?;
        self.expect(">")?;
        Ok(parsed)
    }

    /// `path data_type`
    pub(super) fn schema_hint(&mut self) -> Result<(Vec<String>, DataType)> {
        let path = self.path()?;
        Ok((path.parts, self.data_type()?))
    }
}

/// The error for a word that names no type. It knows some names from other databases.
fn unknown_type(word: &Ident) -> Error {
    let message = format!("there is no type `{}`", word.name);
    let error = Kind::NotFound.error(message).at(&word.span);
    match word.name.to_uppercase().as_str() {
        "TEXT" | "NVARCHAR" => error.help("did you mean `STRING`?"),
        "DATETIME" | "DATETIME2" => error.help("did you mean `TIMESTAMP`?"),
        "BOOL" | "BIT" => error.help("did you mean `BOOLEAN`?"),
        other => error.suggest(other, SUGGESTED_NAMES.split(' ')),
    }
}
