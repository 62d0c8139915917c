//! The order in which `run` takes the pipelines of a bundle.

use lakeloom_core::setup::Footprint;
use lakeloom_sql::diagnostic::Result;

use super::Invocation;

/// One pipeline of a bundle, with the invocation that chooses it.
pub(super) struct Pipeline {
    pub key: String,
    pub invocation: Invocation,
    footprint: Footprint,
}

/// The pipelines among which the user has not chosen, each after those whose tables it reads.
pub(super) async fn unchosen_pipelines(invocation: &Invocation) -> Result<Vec<Pipeline>> {
    // The update shows what is wrong with the settings.
    let Ok(workspace) = invocation.open_quietly().await else {
        return Ok(Vec::new());
    };
    let mut waiting = Vec::new();
    for key in workspace.unchosen_pipelines() {
        let mut invocation = invocation.clone();
        invocation
            .options
            .conf
            .insert("bundle.pipeline".into(), key.clone());
        let footprint = Footprint::of(&invocation.open_quietly().await?).await?;
        waiting.push(Pipeline {
            key: key.clone(),
            invocation,
            footprint,
        });
    }
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |it: &Pipeline| {
            !waiting
                .iter()
                .any(|other| it.footprint.reads_from(&other.footprint))
        };
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}
