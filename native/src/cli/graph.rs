//! The lineage as Mermaid, Graphviz or JSON.

use itertools::Itertools;
use lakeloom_core::lineage::{Lineage, Node};

use super::arguments::GraphFormat;

pub(super) fn draw(lineage: &Lineage, format: GraphFormat) -> String {
    let nodes = lineage.nodes.iter().enumerate();
    let index_of = |name: &String| lineage.nodes.iter().position(|node| node.name == *name);
    let edges = nodes.clone().flat_map(|(to, node)| {
        node.inputs
            .iter()
            .filter_map(move |edge| Some((index_of(&edge.node)?, to, edge.streaming)))
    });
    let kind = |node: &Node| node.kind.replace('_', " ");
    match format {
        GraphFormat::Json => format!("{:#}\n", serde_json::json!(lineage)),
        GraphFormat::Mermaid => {
            let escape = |text: &str| {
                text.chars()
                    .map(|c| {
                        if c.is_alphanumeric() || "._/- ".contains(c) {
                            c.to_string()
                        } else {
                            format!("#{};", c as u32)
                        }
                    })
                    .join("")
            };
            let nodes = nodes.map(|(index, node)| {
                format!("  n{index}[\"{}<br>{}\"]\n", escape(&node.name), kind(node))
            });
            let edges = edges.unique().map(|(from, to, streaming)| {
                format!(
                    "  n{from} {} n{to}\n",
                    if streaming { "-. stream .->" } else { "-->" }
                )
            });
            format!("flowchart LR\n{}", nodes.chain(edges).join(""))
        }
        GraphFormat::Dot => {
            let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"");
            let nodes = nodes.map(|(index, node)| {
                format!(
                    "  n{index} [label=\"{}\\n{}\"];\n",
                    escape(&node.name),
                    kind(node)
                )
            });
            let edges = edges.unique().map(|(from, to, streaming)| {
                format!(
                    "  n{from} -> n{to}{};\n",
                    if streaming {
                        " [style=dashed, label=stream]"
                    } else {
                        ""
                    }
                )
            });
            format!(
                "digraph lineage {{\n  rankdir=LR;\n  node [shape=box];\n{}}}\n",
                nodes.chain(edges).join("")
            )
        }
    }
}
