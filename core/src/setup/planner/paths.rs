//! Supplies the files at a path, from the project's data or by a script.

use std::collections::BTreeSet;

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

use super::{Planner, Reader};
use crate::bind::samples_at;
use crate::setup::choice::Candidate;
use crate::setup::data::{self, DataFile, Wanted};
use crate::setup::landing::{self, Landing};
use crate::setup::plan::Setting;
use crate::setup::reading::{UNKNOWN, last};

impl<'a> Planner<'a, '_> {
    pub(super) fn paths_of(&self, Reader { file, statement }: Reader<'a>) -> Vec<String> {
        let items = file.all(|it| &it.items).collect();
        let paths = file.paths_read(statement).into_iter();
        paths
            .flat_map(|path| data::spell_out(path, &items, self.data))
            .collect()
    }

    fn wanted(&self, path: &str, reader: Reader<'a>) -> Wanted {
        let (folder, pattern) = data::split_path(path);
        Wanted {
            folder,
            pattern,
            formats: reader.statement.formats(),
            is_streamed: reader.statement.streams(),
            vocabulary: BTreeSet::new(),
        }
    }

    pub(super) async fn supply_path(&mut self, path: &str, reader: Reader<'a>) -> Result<()> {
        if !samples_at(path)?.is_empty() {
            return Ok(());
        }
        let mut wanted = self.wanted(path, reader);
        wanted.vocabulary = self.vocabulary(reader);
        if wanted.folder.contains(UNKNOWN) {
            if !path.starts_with(UNKNOWN) {
                self.miss(format!("Files in {}", path.replace(UNKNOWN, "…")), reader);
            }
            return Ok(());
        }
        let project = &self.request.paths.folder;
        let located = self.request.lakehouse.locate(&wanted.folder);
        let present = match &located {
            Ok(folder) if !project.holds(folder) => return Ok(()),
            Ok(folder) => landing::files_in(folder, wanted.pattern.as_ref()).await?,
            Err(_) => BTreeSet::new(),
        };
        let writers = self
            .scripts()
            .filter_map(|it| Some(it.candidate(it.writing_of(&wanted.folder)?)))
            .collect_vec();
        let (mut candidates, clue) = self.landings_for(&wanted, path, !writers.is_empty()).await;
        // The files that have landed show what an earlier set-up has chosen.
        candidates.retain(|it| !it.value.is_taken(&present));
        if !present.is_empty() {
            candidates = candidates
                .into_iter()
                .max_by_key(|it| it.rank)
                .into_iter()
                .collect();
        }
        if let Some(mut landing) = self
            .chooser
            .choose(format!("Which files belong in {path}?"), candidates)
        {
            landing.landed = landing.count_landed(&present);
            landing.is_for_script = !reader.file.file.is_source;
            landing.reason = format!("{} reads that, and {clue}", reader.file.path());
            self.plan.landings.push(landing);
        } else if !present.is_empty() {
            return Ok(());
        } else if let Some((writer, step)) = self
            .chooser
            .choose(format!("Which script writes {path}?"), writers)
        {
            self.run(writer, step, format!("the files in {}", wanted.folder))
                .await?;
        } else {
            self.miss(format!("Files in {path}"), reader);
            return Ok(());
        }
        if located.is_err() {
            self.map(&wanted.folder);
        }
        Ok(())
    }

    /// The groups of files that may belong in a path, and what speaks for them.
    async fn landings_for(
        &self,
        wanted: &Wanted,
        path: &str,
        has_writer: bool,
    ) -> (Vec<Candidate<Landing>>, &'static str) {
        let project = &self.request.paths.folder;
        let mut others = Vec::new();
        for reader in self.readers().filter(|it| it.file.file.is_source) {
            let paths = self
                .paths_of(reader)
                .into_iter()
                .filter(|other| other != path);
            others.extend(paths.map(|other| self.wanted(&other, reader)));
        }
        // `orders_new.csv` is no wave of `orders` if the code reads `orders_new` too.
        let is_anothers = |file: &DataFile| {
            others
                .iter()
                .any(|it| it.name().len() > wanted.name().len() && it.names(file))
        };
        let mut files = self
            .data
            .iter()
            .filter(|file| wanted.names(file) && !is_anothers(file))
            .collect_vec();
        let mut clue = "the name fits";
        if files.is_empty() && !has_writer {
            others.extend(self.tables_from_outside());
            let unclaimed = self
                .data
                .iter()
                .filter(|file| !others.iter().any(|it| it.names(file)));
            files = wanted.by_header(project, unclaimed.collect()).await;
            clue = "the header has its columns";
        }
        let groups = wanted.candidates(files.into_iter()).into_iter();
        let landings = groups.map(|it| Candidate {
            value: Landing::new(wanted, &it.value),
            label: it.label,
            rank: it.rank,
        });
        (landings.collect(), clue)
    }

    /// The tables that the pipeline reads and does not define.
    fn tables_from_outside(&self) -> Vec<Wanted> {
        let sources = || self.readings.iter().filter(|it| it.file.is_source);
        let defined = sources()
            .flat_map(|it| it.all(|it| &it.defines))
            .map(last)
            .collect_vec();
        let reads = sources().flat_map(|it| it.all(|it| &it.reads));
        let outside = reads.filter(|name| !defined.contains(&last(name)));
        outside.map(|name| Wanted::table(name)).collect()
    }

    /// Gives the bucket or the platform's folder in which a path lies a folder in the project.
    fn map(&mut self, path: &str) {
        let parts = if path.contains("://") { 3 } else { 2 };
        let prefix = format!("{}/", path.split('/').take(parts).join("/"));
        let name = prefix
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .join("_");
        if self.found.mapped.insert(prefix.clone()) {
            let reason = "this machine does not have that place".to_owned();
            self.plan.settings.push(Setting::new(
                Some("paths"),
                &prefix,
                format!("volumes/{name}/"),
                reason,
            ));
        }
    }
}
