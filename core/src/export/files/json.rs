//! What Spark must be told of JSON files.

use serde_json::json;

use super::{InspectedFile, Keywords, keywords};
use crate::export::Translator;
use crate::sources::files::{Form, Layout, RecordLayout};

impl Translator<'_> {
    /// The arguments of `Files` that only JSON has.
    pub(super) fn json_arguments(&mut self, files: &[InspectedFile], layout: &Layout) -> Keywords {
        let options = &layout.options;
        let is_sequence =
            |inspected: &&InspectedFile| matches!(inspected.form.records, RecordLayout::Sequence);
        if let Some(InspectedFile { file, .. }) = files.iter().find(is_sequence) {
            let reason = format!(
                "it would read only the first of the objects in {}",
                file.shown
            );
            let help = "put each object on one line, or all in an array";
            self.refuse(&options.place, reason, help);
        }
        let needs = files
            .iter()
            .map(|InspectedFile { file, form }| (*file, is_read_whole(form)));
        let whole_text = self
            .agreed("use of lines", needs, options)
            .or(options.multi_line);

        // Options such as `allowComments` make the parser lenient.
        let mut lenience = Keywords::new();
        for (name, value) in &options.stated {
            if name.starts_with("allow") && name != "allowoverwrites" {
                lenience.insert(name.clone(), json!(value));
            }
        }
        let spark_options = keywords(json!({"wholetext": whole_text}));
        keywords(json!({"liberties": lenience, "options": spark_options}))
    }
}

/// Whether a file must be read whole or by lines. One value on one line can be read either way.
fn is_read_whole(form: &Form) -> Option<bool> {
    match form.records {
        RecordLayout::Document { is_one_line: true } => None,
        RecordLayout::Document { is_one_line: false } => Some(true),
        _ => Some(false),
    }
}
