//! A diagnostic as text, with an excerpt of the code that it points at.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Diagnostic, Severity};
use crate::diagnostic::remedy::Remedy;
impl Diagnostic {
    /// As the terminal shows it, with each remedy as a command.
    pub fn render(&self, colour: bool) -> String {
        self.render_with(
            &self.remedies,
            if colour {
                Renderer::styled()
            } else {
                Renderer::plain()
            },
        )
    }

    /// Without the remedies, for a front end that has buttons for them.
    pub fn excerpt(&self) -> String {
        self.render_with(&[], Renderer::plain())
    }

    fn render_with(&self, remedies: &[Remedy], renderer: Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let primary = self
            .span
            .iter()
            .map(|span| (span, AnnotationKind::Primary.span(span.origin())));
        let related = self.related.iter().map(|(span, label)| {
            (
                span,
                AnnotationKind::Context.span(span.origin()).label(label),
            )
        });
        let snippets = primary.chain(related).map(|(span, mark)| {
            Snippet::source(&span.document().text)
                .path(span.document().title())
                .annotation(mark)
        });
        let report = Group::with_title(level.primary_title(&self.message))
            .elements(snippets)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)))
            .elements(
                remedies
                    .iter()
                    .map(|remedy| Level::HELP.message(remedy.to_string())),
            );
        renderer.render(&[report])
    }
}
