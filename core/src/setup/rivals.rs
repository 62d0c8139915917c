//! Chooses among source files that define the same dataset.

use itertools::Itertools;
use lakeloom_sql::conf::Conf;

use super::choice::{Candidate, Chooser, standing};
use super::plan::{Plan, Setting};
use super::reading::Reading;
use super::survey::Survey;

/// Leaves out the sources that define another one's dataset again, as a solution or a draft does.
pub(super) fn drop_rival_sources(
    survey: &mut Survey,
    conf: &Conf,
    chooser: &mut Chooser,
    plan: &mut Plan,
) {
    let sources = survey.code.iter().filter(|file| file.is_source);
    let readings = sources.map(|file| file.read(conf)).collect_vec();
    let mut dropped: Vec<String> = Vec::new();
    for name in readings
        .iter()
        .flat_map(|it| it.all(|it| &it.defines))
        .unique()
    {
        let mut rivals = readings
            .iter()
            .filter(|it| it.all(|it| &it.defines).contains(name))
            .map(Reading::path)
            .collect_vec();
        rivals.retain(|path| !dropped.iter().any(|other| other == path));
        let candidates = rivals.iter().map(|path| Candidate {
            label: path.to_string(),
            rank: standing(path),
            value: *path,
        });
        let question = format!("Which file defines `{}`?", name.join("."));
        let chosen = chooser.choose(question, candidates.collect());
        dropped.extend(
            rivals
                .into_iter()
                .filter(|path| Some(*path) != chosen)
                .map(str::to_owned),
        );
    }
    if dropped.is_empty() {
        return;
    }
    survey
        .code
        .retain(|file| !dropped.contains(&file.document.path));
    let kept = survey.code.iter().filter(|file| file.is_source);
    let patterns = kept
        .map(|file| globset::escape(&file.document.path))
        .collect_vec();
    let reason = format!(
        "{} would define the same datasets again",
        dropped.join(", ")
    );
    plan.settings
        .push(Setting::new(None, "libraries", patterns, reason));
}
