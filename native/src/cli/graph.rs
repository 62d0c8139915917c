//! `graph`: the lineage as Mermaid, Graphviz or JSON.

use itertools::Itertools;
use lakeloom_core::lineage::Lineage;
use lakeloom_sql::diagnostic::Result;

use super::arguments::GraphFormat;
use super::{Invocation, terminal};

/// An edge of the drawing, between two nodes that are given by their places in the lineage.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Arrow {
    from: usize,
    to: usize,
    is_stream: bool,
}

pub(super) async fn graph(invocation: &Invocation, format: GraphFormat) -> Result<()> {
    let workspace = invocation.open().await?;
    let lineage = workspace.validate().await?;
    let drawing = match format {
        GraphFormat::Mermaid => mermaid(&lineage),
        GraphFormat::Dot => dot(&lineage),
        GraphFormat::Json => format!("{:#}\n", serde_json::json!(lineage)),
    };
    terminal::print(&drawing)
}

/// The arrows to draw. Flows that read the same input in the same way share one.
fn arrows(lineage: &Lineage) -> Vec<Arrow> {
    let index_of = |name: &str| lineage.nodes.iter().position(|node| node.name == name);
    let mut arrows = Vec::new();
    for (to, node) in lineage.nodes.iter().enumerate() {
        for input in &node.inputs {
            if let Some(from) = index_of(&input.node) {
                let is_stream = input.streaming;
                arrows.push(Arrow {
                    from,
                    to,
                    is_stream,
                });
            }
        }
    }
    arrows.into_iter().unique().collect()
}

fn mermaid(lineage: &Lineage) -> String {
    let mut text = String::from("flowchart LR\n");
    for (index, node) in lineage.nodes.iter().enumerate() {
        let name = escape_for_mermaid(&node.name);
        let kind = node.kind.replace('_', " ");
        text += &format!("  n{index}[\"{name}<br>{kind}\"]\n");
    }
    for arrow in arrows(lineage) {
        let line = if arrow.is_stream {
            "-. stream .->"
        } else {
            "-->"
        };
        text += &format!("  n{} {line} n{}\n", arrow.from, arrow.to);
    }
    text
}

fn escape_for_mermaid(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_alphanumeric() || "._/- ".contains(character) {
            escaped.push(character);
        } else {
            escaped += &format!("#{};", character as u32);
        }
    }
    escaped
}

fn dot(lineage: &Lineage) -> String {
    let mut text = String::from("digraph lineage {\n  rankdir=LR;\n  node [shape=box];\n");
    for (index, node) in lineage.nodes.iter().enumerate() {
        let name = node.name.replace('\\', r"\\").replace('"', "\\\"");
        let kind = node.kind.replace('_', " ");
        text += &format!("  n{index} [label=\"{name}\\n{kind}\"];\n");
    }
    for arrow in arrows(lineage) {
        let style = if arrow.is_stream {
            " [style=dashed, label=stream]"
        } else {
            ""
        };
        text += &format!("  n{} -> n{}{style};\n", arrow.from, arrow.to);
    }
    text + "}\n"
}
