//! XML documents, and XPath 1.0 over them.

use roxmltree::{Document, Node, ParsingOptions};
use sxd_document::{Package, dom};
use sxd_xpath::{Context, Factory, Value, XPath};

use crate::diagnostic::{Kind, Result, bail};

/// How deep elements may nest, and the brackets of a path. Both libraries recurse over them.
pub const MAX_DEPTH: usize = 100;
/// The most bytes of a path, each of whose operators adds a level too.
const MAX_PATH_BYTES: usize = 1000;

/// Parses a document. It reads nothing that the text refers to.
pub fn parse(text: &str) -> Result<Document<'_>> {
    if nesting_of(text) > MAX_DEPTH {
        bail!(Limit, "the XML nests more than {MAX_DEPTH} levels deep");
    }
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let parsed = Document::parse_with_options(text.trim_start(), options);
    parsed.map_err(|error| Kind::Data.error(format!("this is not XML: {error}")))
}

/// At least as many elements as are ever open at once.
fn nesting_of(text: &str) -> usize {
    let mut open = 0usize;
    let mut most = 0;
    let mut rest = text;
    while let Some((_, tag)) = rest.split_once('<') {
        let end = match tag {
            _ if tag.starts_with("!--") => "-->",
            _ if tag.starts_with("![CDATA[") => "]]>",
            _ if tag.starts_with('?') => "?>",
            _ => "",
        };
        rest = tag.split_once(end).map_or("", |(_, after)| after);
        if tag.starts_with('/') {
            open = open.saturating_sub(1);
        } else if !tag.starts_with(['!', '?']) && !is_empty_element(tag) {
            open += 1;
            most = most.max(open);
        }
    }
    most
}

/// Whether the tag that `text` starts inside ends with `/>`. A value in quotes may hold that too.
fn is_empty_element(text: &str) -> bool {
    let mut quote = None;
    for (index, letter) in text.char_indices() {
        match (letter, quote) {
            ('<', _) => return false,
            ('>', None) => return text[..index].ends_with('/'),
            ('"' | '\'', None) => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            _ => {}
        }
    }
    false
}

/// A name as the document spells it, with any prefix.
pub fn written_name(node: Node, namespace: Option<&str>, name: &str) -> String {
    match prefix_of(node, namespace) {
        Some(prefix) => format!("{prefix}:{name}"),
        None => name.to_owned(),
    }
}

fn prefix_of<'i>(node: Node<'_, 'i>, namespace: Option<&str>) -> Option<&'i str> {
    node.lookup_prefix(namespace?)
}

/// None for an empty path.
pub(crate) fn compile_path(path: &str) -> Result<Option<XPath>> {
    if path.is_empty() {
        return Ok(None);
    }
    if path.len() > MAX_PATH_BYTES || path.matches(['(', '[']).count() > MAX_DEPTH {
        bail!(
            Limit,
            "an XPath has at most {MAX_PATH_BYTES} bytes and {MAX_DEPTH} brackets"
        );
    }
    let compiled = Factory::new().build(path);
    compiled.map_err(|error| Kind::Data.error(format!("'{path}' is no XPath: {error}")))
}

/// What `take` makes of the value of a `path` in a document. As in Spark, an empty text or path has
/// none, and a name goes by its prefix and not by its namespace.
pub(crate) fn evaluate<T>(
    text: &str,
    path: &str,
    take: impl Fn(Value) -> Result<T>,
) -> Result<Option<T>> {
    let Some(compiled) = compile_path(path)?.filter(|_| !text.is_empty()) else {
        return Ok(None);
    };
    let package = Package::new();
    let document = package.as_document();
    document
        .root()
        .append_child(copy(parse(text)?.root_element(), document));

    // The library does not survive a prefix that it has not been told of.
    let mut context = Context::new();
    for before_colon in path.rsplit(':').skip(1) {
        let starts = before_colon.char_indices().map(|(start, _)| start);
        for prefix in starts.map(|start| &before_colon[start..]) {
            context.set_namespace(prefix, prefix);
        }
    }
    match compiled.evaluate(&context, document.root()) {
        Ok(value) => take(value).map(Some),
        Err(error) => bail!(Data, "the XPath '{path}' fails: {error}"),
    }
}

/// An element in the form that XPath works on, with each prefix in place of its namespace.
fn copy<'d>(node: Node, document: dom::Document<'d>) -> dom::Element<'d> {
    let name =
        |namespace, name| sxd_document::QName::with_namespace_uri(prefix_of(node, namespace), name);
    let element =
        document.create_element(name(node.tag_name().namespace(), node.tag_name().name()));
    for attribute in node.attributes() {
        element.set_attribute_value(
            name(attribute.namespace(), attribute.name()),
            attribute.value(),
        );
    }
    for child in node.children() {
        let text = child.text().unwrap_or_default();
        if child.is_element() {
            element.append_child(copy(child, document));
        } else if child.is_text() {
            element.append_child(document.create_text(text));
        } else if child.is_comment() {
            element.append_child(document.create_comment(text));
        }
    }
    element
}
