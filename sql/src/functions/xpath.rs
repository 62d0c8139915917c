//! XPath over XML text.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::{Float32, Int16, Int32, Int64, Utf8};
use sxd_xpath::Value as Found;
use sxd_xpath::nodeset::Node;

use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::{nested, xml};
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("xpath", 2..=2, nodes),
        scalar("xpath_string", 2..=2, string),
        scalar("xpath_boolean", 2..=2, boolean),
        scalar("xpath_double xpath_number", 2..=2, number),
        scalar("xpath_float", 2..=2, |args| Ok(number(args)?.cast(&Float32, Dialect::DEFAULT))),
        scalar("xpath_long", 2..=2, |args| Ok(number(args)?.cast(&Int64, Dialect::DEFAULT))),
        scalar("xpath_int", 2..=2, |args| Ok(number(args)?.cast(&Int32, Dialect::DEFAULT))),
        scalar("xpath_short", 2..=2, |args| Ok(number(args)?.cast(&Int16, Dialect::DEFAULT))),
    ]
}

fn string(args: Args) -> Result<Value> {
    rowwise!(args.checked(1, xml::compile_path)?, fn(text: Text, path: Text) -> Result<Text> {
        xml::evaluate(text, path, |found| Ok(found.string()))
    })
}

fn boolean(args: Args) -> Result<Value> {
    rowwise!(args.checked(1, xml::compile_path)?, fn(text: Text, path: Text) -> Result<Bool> {
        xml::evaluate(text, path, |found| Ok(found.boolean()))
    })
}

fn number(args: Args) -> Result<Value> {
    rowwise!(args.checked(1, xml::compile_path)?, fn(text: Text, path: Text) -> Result<Double> {
        xml::evaluate(text, path, |found| Ok(found.number()))
    })
}

fn nodes(args: Args) -> Result<Value> {
    args.checked(1, xml::compile_path)?
        .kernel(&[Utf8], types::array(Utf8), find_nodes)
}

fn find_nodes(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let mut all = Vec::new();
    let mut lengths = Vec::new();
    for (text, path) in columns[0]
        .as_string::<i32>()
        .iter()
        .zip(columns[1].as_string::<i32>())
    {
        let found = xml::evaluate(text.unwrap_or_default(), path.unwrap_or_default(), texts_of)?;
        lengths.push(found.as_ref().map(Vec::len));
        all.extend(found.into_iter().flatten());
    }
    nested::lists(Arc::new(StringArray::from(all)), &lengths)
}

/// The text of each node. An element has none of its own.
fn texts_of(found: Found) -> Result<Vec<Option<String>>> {
    let Found::Nodeset(nodes) = found else {
        bail!(
            Data,
            "`xpath` needs a path to nodes; for one value, use `xpath_string`"
        );
    };
    let text = |node: Node| match node {
        Node::Root(_) | Node::Element(_) => None,
        _ => Some(node.string_value()),
    };
    Ok(nodes.document_order().into_iter().map(text).collect())
}
