//! Data types.

use datafusion::arrow::datatypes::DataType;

use super::Parser;
use crate::diagnostic::{Kind, Result, bail};
use crate::kernels::interval;
use crate::name::repeated;
use crate::restriction::{Part, Requirement, Restrictions};
use crate::types;

const NAMES: &str = "ARRAY BIGINT BINARY BOOLEAN DATE DECIMAL DOUBLE FLOAT INT INTEGER MAP SMALLINT STRING STRUCT \
    TIMESTAMP TIMESTAMP_NTZ TINYINT VARCHAR";

/// Each value is filled up to its CHAR's length.
const MAX_CHAR_LENGTH: usize = 65_535;

impl Parser {
    /// Outside a table's definition, CHAR and VARCHAR are STRING.
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        Ok(self.declared_type()?.0)
    }

    pub(super) fn declared_type(&mut self) -> Result<(DataType, Restrictions)> {
        self.refuse(&["VARIANT", "GEOGRAPHY", "GEOMETRY", "TIME"])?;
        let mut restrictions = Restrictions::default();
        let word = self.ident().map_err(|_| self.expected("a type"))?;
        let ty = match word.name.to_uppercase().as_str() {
            "BOOLEAN" => DataType::Boolean,
            "TINYINT" | "BYTE" => DataType::Int8,
            "SMALLINT" | "SHORT" => DataType::Int16,
            "INT" | "INTEGER" => DataType::Int32,
            "BIGINT" | "LONG" => DataType::Int64,
            "FLOAT" | "REAL" => DataType::Float32,
            "DOUBLE" => DataType::Float64,
            "DECIMAL" | "DEC" | "NUMERIC" => self.decimal()?,
            "STRING" => DataType::Utf8,
            name @ ("VARCHAR" | "CHAR" | "CHARACTER") => {
                let length = self.in_parens(Self::integer)?;
                if name != "VARCHAR" && length > MAX_CHAR_LENGTH {
                    bail!(Limit at word.span, "a CHAR has at most {MAX_CHAR_LENGTH} characters; use VARCHAR");
                }
                restrictions = Restrictions::of(if name == "VARCHAR" {
                    Requirement::Varchar(length)
                } else {
                    Requirement::Char(length)
                });
                DataType::Utf8
            }
            "BINARY" => DataType::Binary,
            "DATE" => DataType::Date32,
            "TIMESTAMP" if self.eat("WITHOUT TIME ZONE") => types::TIMESTAMP_NTZ,
            "TIMESTAMP" if self.eat("WITH LOCAL TIME ZONE") => types::timestamp(),
            "TIMESTAMP" | "TIMESTAMP_LTZ" => types::timestamp(),
            "TIMESTAMP_NTZ" => types::TIMESTAMP_NTZ,
            "INTERVAL" if interval::unit(self.peek(0)).is_none() => types::CALENDAR_INTERVAL,
            "INTERVAL" => types::interval(self.extent()?),
            "VOID" => DataType::Null,
            "ARRAY" => {
                types::array(self.in_angles(|parser| parser.part(Part::Item, &mut restrictions))?)
            }
            "STRUCT" if self.eat("<>") || self.eat("< >") => {
                types::structure(Vec::<(String, _)>::new())
            }
            "STRUCT" => self.in_angles(|parser| parser.fields(&mut restrictions))?,
            "MAP" => self.in_angles(|parser| {
                let key = parser.part(Part::Key, &mut restrictions)?;
                parser.expect(",")?;
                Ok(types::map(
                    key,
                    parser.part(Part::Value, &mut restrictions)?,
                ))
            })?,
            other => {
                let error = Kind::NotFound
                    .error(format!("there is no type `{}`", word.name))
                    .at(&word.span);
                return Err(match other {
                    "TEXT" | "NVARCHAR" => error.help("did you mean `STRING`?"),
                    "DATETIME" | "DATETIME2" => error.help("did you mean `TIMESTAMP`?"),
                    "BOOL" | "BIT" => error.help("did you mean `BOOLEAN`?"),
                    _ => error.suggest(other, NAMES.split(' ')),
                });
            }
        };
        if self.is("COLLATE") {
            bail!(Unsupported at self.here(), "COLLATE is not supported");
        }
        Ok((ty, restrictions))
    }

    /// A type inside another, whose `restrictions` gain its own.
    fn part(&mut self, part: Part, restrictions: &mut Restrictions) -> Result<DataType> {
        let (ty, mut own) = self.declared_type()?;
        if matches!(part, Part::Field(_)) && self.eat("NOT NULL") {
            own.extend(Restrictions::of(Requirement::NotNull));
        }
        restrictions.nest(part, own);
        Ok(ty)
    }

    fn in_angles(&mut self, parse: impl FnOnce(&mut Self) -> Result<DataType>) -> Result<DataType> {
        self.expect("<")?;
        let parsed = self.nested(parse)?;
        self.expect(">").map(|()| parsed)
    }

    fn decimal(&mut self) -> Result<DataType> {
        let start = self.here();
        let sizes = if self.is("(") {
            self.list_in_parens(Self::integer::<u8>)?
        } else {
            vec![10]
        };
        match sizes[..] {
            [precision @ 1..=38] => Ok(DataType::Decimal128(precision, 0)),
            [precision @ 1..=38, scale] if scale <= precision => {
                Ok(DataType::Decimal128(precision, scale as i8))
            }
            _ => {
                bail!(
                    Invalid at self.since(&start),
                    "a decimal has 1 to 38 digits, and no more than that after the point"
                )
            }
        }
    }

    pub(super) fn struct_fields(&mut self) -> Result<DataType> {
        self.fields(&mut Restrictions::default())
    }

    fn fields(&mut self, restrictions: &mut Restrictions) -> Result<DataType> {
        let start = self.here();
        let fields = self.list(|parser| {
            let name = parser.ident()?.name;
            parser.eat(":");
            let data_type = parser.part(Part::Field(name.clone()), restrictions)?;
            parser.after("COMMENT", Self::string)?;
            Ok((name, data_type))
        })?;
        if let Some(name) = repeated(fields.iter().map(|(name, _)| name)) {
            bail!(Duplicate at self.since(&start), "there are two fields named `{name}`");
        }
        Ok(types::structure(fields))
    }
}
