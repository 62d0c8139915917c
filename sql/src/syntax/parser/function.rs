//! `CREATE FUNCTION`.

use super::Parser;
use super::query::check_distinct;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{CreateFunction, Expr, ExprKind, FunctionResult, Parameter};

/// What a function may say of itself. Its body shows all of that.
const CHARACTERISTICS: [&str; 6] = [
    "LANGUAGE SQL",
    "DETERMINISTIC",
    "NOT DETERMINISTIC",
    "CONTAINS SQL",
    "READS SQL DATA",
    "SQL SECURITY DEFINER",
];

impl Parser {
    /// ```text
    /// [TEMPORARY | TEMP] FUNCTION [IF NOT EXISTS] path ( [parameter, ...] )
    ///     [RETURNS data_type] characteristics RETURN {query | expr}
    /// [TEMPORARY | TEMP] FUNCTION [IF NOT EXISTS] path ( [parameter, ...] )
    ///     RETURNS TABLE [( parameter, ... )] characteristics RETURN query
    /// ```
    pub(super) fn create_function(&mut self, replace: bool) -> Result<CreateFunction> {
        let is_temporary = self.eat("TEMPORARY") || self.eat("TEMP");
        self.expect("FUNCTION")?;
        let if_not_exists = self.eat("IF NOT EXISTS");
        let name = self.path()?;
        let start = self.here();
        if self.is("AS") {
            bail!(Unsupported at start, "a function from a Java class is not supported");
        }
        let parameters = self.possibly_empty_list(Self::parameter)?;
        check_parameters(&parameters)?;

        let mut columns = None;
        let mut data_type = None;
        if self.is("RETURNS TABLE (") && self.eat("RETURNS TABLE") {
            columns = Some(self.list_in_parens(Self::parameter)?);
        } else if self.eat("RETURNS TABLE") {
            columns = Some(Vec::new());
        } else {
            data_type = self.after("RETURNS", Self::data_type)?;
        }
        let comment = self.characteristics()?;
        self.expect("RETURN")?;
        let result = match columns {
            Some(columns) => {
                check_distinct("columns", columns.iter().map(|column| &column.name))?;
                let query = self.query()?;
                FunctionResult::Table { columns, query }
            }
            None => {
                let value = self.returned_value()?;
                FunctionResult::Scalar { data_type, value }
            }
        };
        Ok(CreateFunction {
            name,
            replace,
            if_not_exists,
            is_temporary,
            parameters,
            result,
            comment,
            body: self.since(&start),
        })
    }

    /// `ident data_type [DEFAULT expr] [COMMENT string]`
    fn parameter(&mut self) -> Result<Parameter> {
        Ok(Parameter {
            name: self.ident()?,
            data_type: self.data_type()?,
            default: self.after("DEFAULT", Self::expr)?,
            comment: self.after("COMMENT", Self::string)?,
        })
    }

    /// `[COMMENT string | characteristic]...`. Gives the comment.
    fn characteristics(&mut self) -> Result<Option<String>> {
        let mut comment = None;
        loop {
            self.refuse(&["LANGUAGE PYTHON", "LANGUAGE SCALA", "LANGUAGE JAVA"])?;
            if self.eat("COMMENT") {
                comment = Some(self.string()?);
            } else if !CHARACTERISTICS.iter().any(|phrase| self.eat(phrase)) {
                return Ok(comment);
            }
        }
    }

    /// `query | expr`. A query stands for its one value.
    fn returned_value(&mut self) -> Result<Expr> {
        if !self.starts_query() {
            return self.expr();
        }
        let start = self.here();
        let query = self.query()?;
        Ok(self.expr_of(&start, ExprKind::Subquery(query)))
    }
}

fn check_parameters(parameters: &[Parameter]) -> Result<()> {
    check_distinct("parameters", parameters.iter().map(|one| &one.name))?;
    let mut optional = parameters.iter().skip_while(|one| one.default.is_none());
    if let Some(Parameter { name, .. }) = optional.find(|one| one.default.is_none()) {
        bail!(
            Invalid at name.span,
            "`{}` needs a DEFAULT, since a parameter before it has one",
            name.name
        );
    }
    Ok(())
}
