//! The protocol's types for the page. A test keeps web/src/engine/types.ts equal to them.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::messages::{Answer, Call, ShownDiagnostic};
use crate::report::Event;
use crate::workspace::Options;

const HEADING: &str = "// Generated from core/src/protocol/ by `make types`. Do not edit.\n";

/// A module that exports every type of the requests, the responses and the events.
pub fn typescript() -> String {
    let mut declarations = Declarations {
        config: Config::new().with_large_int("number"),
        by_name: BTreeMap::new(),
    };
    declarations.visit::<Options>();
    declarations.visit::<Call>();
    declarations.visit::<Answer>();
    declarations.visit::<ShownDiagnostic>();
    declarations.visit::<Event>();
    let mut module = HEADING.to_owned();
    for declaration in declarations.by_name.values() {
        module += &format!("\n{declaration}\n");
    }
    module
}

/// Gathers the declaration of each type that it visits, and of those inside that.
struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only a type of our own has a place to be exported to.
        if T::output_path().is_none() || self.by_name.contains_key(&T::ident(&self.config)) {
            return;
        }
        let docs = T::docs().unwrap_or_default();
        let declaration = format!("{docs}export {}", T::decl(&self.config));
        self.by_name.insert(T::ident(&self.config), declaration);
        T::visit_dependencies(self);
    }
}
