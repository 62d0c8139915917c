//! Copies of the project's data files in a folder that the code reads, one wave at a time.

use std::collections::BTreeSet;

use lakeloom_sql::diagnostic::{Result, count};

use super::data::{Pattern, Wanted, Waves};
use super::plan::{Line, listed};
use crate::location::Location;
use crate::storage::lakehouse::Lakehouse;

pub(super) struct Landing {
    /// The folder, as the code spells it.
    pub folder: String,
    pattern: Option<Pattern>,
    pub waves: Vec<Vec<FileCopy>>,
    /// How many of the waves have arrived.
    pub landed: usize,
    /// Whether a script reads it. The pipeline's own files land after the scripts, which may write them.
    pub is_for_script: bool,
    pub reason: String,
}

pub(super) struct FileCopy {
    /// A path in the project.
    pub from: String,
    /// A path in the landing folder.
    to: String,
}

impl Landing {
    pub(super) fn new(wanted: &Wanted, waves: &Waves) -> Self {
        let mut copies = Vec::new();
        for (files, destinations) in waves.iter().zip(wanted.destinations(waves)) {
            let pairs = files.iter().zip(destinations);
            copies.push(
                pairs
                    .map(|(file, to)| FileCopy {
                        from: file.path.clone(),
                        to,
                    })
                    .collect(),
            );
        }
        Self {
            folder: wanted.folder.clone(),
            pattern: wanted.pattern.clone(),
            waves: copies,
            landed: 0,
            is_for_script: false,
            reason: String::new(),
        }
    }

    /// How many waves have arrived whole, if these files are `present`.
    pub(super) fn count_landed(&self, present: &BTreeSet<String>) -> usize {
        let has_arrived = |wave: &Vec<FileCopy>| wave.iter().all(|copy| present.contains(&copy.to));
        self.waves
            .iter()
            .rposition(has_arrived)
            .map_or(0, |last| last + 1)
    }

    /// Whether the folder has files, and none of ours.
    pub(super) fn is_taken(&self, present: &BTreeSet<String>) -> bool {
        !present.is_empty()
            && !self
                .waves
                .iter()
                .flatten()
                .any(|copy| present.contains(&copy.to))
    }

    pub(super) fn sources(wave: &[FileCopy]) -> Vec<String> {
        wave.iter().map(|copy| copy.from.clone()).collect()
    }

    pub(super) fn line(&self) -> Line {
        let first = self
            .waves
            .first()
            .map(|wave| Self::sources(wave))
            .unwrap_or_default();
        let mut reason = self.reason.clone();
        if self.waves.len() > 1 {
            reason += &format!(
                "; {} can land after it",
                count(self.waves.len() as u64 - 1, "later wave")
            );
        }
        Line::new(
            format!("Copy {} to {}", listed(&first), self.folder),
            reason,
        )
    }

    /// Copies the files of a wave that are not there yet, unless others have filled the folder.
    pub(super) async fn land(
        &self,
        wave: usize,
        project: &Location,
        lakehouse: &Lakehouse,
    ) -> Result<()> {
        let folder = lakehouse.locate(&self.folder)?;
        let present = files_in(&folder, self.pattern.as_ref()).await?;
        if !project.holds(&folder) || self.is_taken(&present) {
            return Ok(());
        }
        for copy in self
            .waves
            .get(wave)
            .into_iter()
            .flatten()
            .filter(|copy| !present.contains(&copy.to))
        {
            let bytes = project.join(&copy.from)?.read().await?;
            folder.join(&copy.to)?.create(bytes.into()).await?;
        }
        Ok(())
    }
}

/// The paths in a folder of the files that a reader would take.
pub(super) async fn files_in(
    folder: &Location,
    pattern: Option<&Pattern>,
) -> Result<BTreeSet<String>> {
    let listing = folder.list().await?;
    let is_read =
        |name: &str| !name.starts_with(['.', '_']) && pattern.is_none_or(|it| it.matches(name));
    let files = listing
        .iter()
        .filter(|file| file.location.filename().is_some_and(is_read));
    Ok(files
        .filter_map(|file| folder.relative(&file.location))
        .map(str::to_owned)
        .collect())
}
