//! Flows, which say where the rows of a table come from.

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{CreateFlow, FlowBody, Ident, Query, Replace};

/// What a flow does with the rows of its source.
#[derive(Clone, Copy)]
enum FlowVerb {
    Insert,
    AutoCdc,
}

const FLOW_VERBS: [(&str, FlowVerb); 3] = [
    ("INSERT", FlowVerb::Insert),
    ("AUTO CDC", FlowVerb::AutoCdc),
    ("APPLY CHANGES", FlowVerb::AutoCdc),
];

impl Parser {
    /// After `CREATE FLOW`: `ident [COMMENT string] AS unnamed_flow`
    pub(super) fn create_flow(&mut self) -> Result<CreateFlow> {
        let path = self.path()?;
        if path.parts.len() > 1 {
            bail!(Invalid at path.span, "a flow's name has no periods");
        }
        self.after("COMMENT", Self::string)?;
        self.expect("AS")?;
        let mut flow = self.unnamed_flow()?;
        flow.name = Some(Ident {
            name: path.last().to_lowercase(),
            span: path.span,
        });
        Ok(flow)
    }

    /// `flow_verb [ONCE] INTO [ONCE] path flow_body`
    pub(super) fn unnamed_flow(&mut self) -> Result<CreateFlow> {
        let verb = self.flow_verb()?;
        let mut once = self.eat("ONCE");
        self.expect("INTO")?;
        once |= self.eat("ONCE");
        let target = self.path()?;
        let mut body = self.flow_body(verb)?;
        body.once = once;
        Ok(CreateFlow {
            name: None,
            target,
            body,
        })
    }

    /// `flow_verb [ONCE] flow_body | replace BY NAME query`, inside the definition of its target.
    pub(super) fn inline_flow(&mut self) -> Result<FlowBody> {
        if let replace @ Some(_) = self.replace()? {
            self.expect("BY NAME")?;
            return Ok(FlowBody {
                replace,
                ..self.query_flow()?
            });
        }
        let verb = self.flow_verb()?;
        let once = self.eat("ONCE");
        let body = self.flow_body(verb)?;
        Ok(FlowBody { once, ..body })
    }

    /// `INSERT | AUTO CDC | APPLY CHANGES`
    fn flow_verb(&mut self) -> Result<FlowVerb> {
        self.expect_choice(&FLOW_VERBS, "`INSERT` or `AUTO CDC`")
    }

    /// `[REPLACE WHERE expr | REPLACE USING ( ident, ... ) SEQUENCE BY ident]`
    fn replace(&mut self) -> Result<Option<Replace>> {
        if self.eat("REPLACE WHERE") {
            return Ok(Some(Replace::Where(self.expr()?)));
        }
        if !self.eat("REPLACE USING") {
            return Ok(None);
        }
        let keys = self.list_in_parens(Self::ident)?;
        self.expect("SEQUENCE BY")?;
        Ok(Some(Replace::Using {
            keys,
            sequence: self.ident()?,
        }))
    }

    /// `[BY NAME] replace query` for a flow that inserts, and `cdc_flow` for the others.
    fn flow_body(&mut self, verb: FlowVerb) -> Result<FlowBody> {
        match verb {
            FlowVerb::AutoCdc => self.cdc_flow(),
            FlowVerb::Insert => {
                self.eat("BY NAME");
                let replace = self.replace()?;
                Ok(FlowBody {
                    replace,
                    ..self.query_flow()?
                })
            }
        }
    }

    /// `query`, as a flow of its rows.
    pub(super) fn query_flow(&mut self) -> Result<FlowBody> {
        let query = self.query()?;
        Ok(self.flow_of(query))
    }

    pub(super) fn flow_of(&self, query: Query) -> FlowBody {
        FlowBody {
            query,
            once: false,
            cdc: None,
            replace: None,
            dialect: self.dialect,
        }
    }
}
