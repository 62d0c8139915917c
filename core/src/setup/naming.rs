//! What the names of tables tell of the pipeline's catalog and schema.

use itertools::Itertools;
use lakeloom_sql::name::identifier;

use super::choice::{Candidate, standing};
use super::reading::{Name, Reading, UNKNOWN, last};

/// Catalogs that the platform fills.
const BUILT_IN_CATALOGS: [&str; 2] = ["samples", "system"];

/// Pairs of names for one table. The shorter is the pipeline's, and the longer has what it lacks.
pub(super) fn spellings<'a>(readings: &'a [Reading]) -> Vec<(&'a Name, &'a Name)> {
    let (sources, scripts): (Vec<_>, Vec<_>) = readings.iter().partition(|it| it.file.is_source);
    let scripts = scripts.into_iter().filter(|it| standing(it.path()) == 0);
    let created = scripts
        .flat_map(|it| it.all(|it| &it.creates))
        .collect_vec();
    let defined = sources
        .iter()
        .flat_map(|it| it.all(|it| &it.defines))
        .collect_vec();
    let is_longer = |long: &Name, short: &Name| long.len() > short.len() && long.ends_with(short);
    let mut pairs = Vec::new();
    for statement in sources.iter().flat_map(|it| &it.statements) {
        for read in &statement.reads {
            let is_own = defined.iter().any(|name| name.ends_with(read))
                || statement.locals.iter().any(|it| it == last(read));
            if !is_own {
                pairs.extend(
                    created
                        .iter()
                        .filter(|long| is_longer(long, read))
                        .map(|long| (read, *long)),
                );
            }
            // A dataset that reads a table of its own name reads another one.
            let is_source = created
                .iter()
                .any(|name| name.ends_with(read) || read.ends_with(name))
                || statement
                    .defines
                    .iter()
                    .any(|name| last(name) == last(read));
            if !is_source && !defined.contains(&read) {
                pairs.extend(
                    defined
                        .iter()
                        .filter(|short| is_longer(read, short))
                        .map(|short| (*short, read)),
                );
            }
        }
    }
    pairs
}

/// The catalog that the code names most, in USE, in names of three parts, or in a volume's path.
/// Nothing depends on it, so a tie is no question.
pub(super) fn mentioned_catalogs(readings: &[Reading]) -> Vec<Candidate<(String, String)>> {
    let mut mentions = Vec::new();
    for statement in readings.iter().flat_map(|it| &it.statements) {
        let tables = [
            &statement.defines,
            &statement.reads,
            &statement.creates,
            &statement.lake_views,
        ];
        mentions.extend(
            tables
                .into_iter()
                .flatten()
                .filter(|it| it.len() == 3)
                .map(|it| it[0].as_str()),
        );
        mentions.extend(
            statement
                .schemas_used
                .iter()
                .filter(|it| it.len() == 2)
                .map(|it| it[0].as_str()),
        );
        let in_volumes = statement
            .paths_read
            .iter()
            .filter_map(|path| path.split_once("/Volumes/"));
        mentions.extend(in_volumes.filter_map(|(_, rest)| rest.split('/').next()));
    }
    mentions.retain(|name| !BUILT_IN_CATALOGS.contains(name) && !name.contains(UNKNOWN));
    let most = mentions
        .into_iter()
        .counts()
        .into_iter()
        .max_by_key(|(name, count)| (*count, *name));
    let candidate = |(name, _): (&str, usize)| Candidate {
        label: name.to_owned(),
        rank: 0,
        value: (name.to_owned(), "the code names it most".to_owned()),
    };
    most.filter(|(name, _)| identifier(name).is_ok())
        .map(candidate)
        .into_iter()
        .collect()
}
