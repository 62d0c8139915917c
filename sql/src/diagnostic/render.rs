//! A diagnostic as text, with an excerpt of the code that it points at.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use super::remedy::Remedy;
use super::span::Span;
use super::{Diagnostic, Severity};

impl Diagnostic {
    /// The text that the terminal shows, with each remedy as a command.
    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        self.render_with(&self.remedies, renderer)
    }

    /// The text without the remedies, for a front end that has buttons for them.
    pub fn excerpt(&self) -> String {
        self.render_with(&[], Renderer::plain())
    }

    fn render_with(&self, remedies: &[Remedy], renderer: Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut report = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = &self.span {
            let mark = AnnotationKind::Primary.span(span.origin());
            report = report.element(snippet(span, mark));
        }
        for (span, label) in &self.related {
            let mark = AnnotationKind::Context.span(span.origin()).label(label);
            report = report.element(snippet(span, mark));
        }
        for help in &self.help {
            report = report.element(Level::HELP.message(help));
        }
        for remedy in remedies {
            report = report.element(Level::HELP.message(remedy.to_string()));
        }
        renderer.render(&[report])
    }
}

/// The document of `span`, with one mark in it.
fn snippet<'a>(span: &'a Span, mark: Annotation<'a>) -> Snippet<'a, Annotation<'a>> {
    let document = span.document();
    Snippet::source(&document.text)
        .path(document.title())
        .annotation(mark)
}
