//! Finds the datasets that depend on the order or the batches in which rows arrive.
//!
//! [`input`] cuts the project's streams into pieces. A [`trial`] delivers them in some batches, to a
//! copy of the project in memory. The plain delivery has all in one batch, and each shaken one must
//! end with the same rows. A [`finding`] is a dataset that does not, with the fewest pieces that
//! show it.

mod finding;
mod input;
mod trial;

use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::finding::Comparison;
use self::input::Input;
use self::trial::{Delivery, Setting, Stage};
use crate::explain::Past;
use crate::host::Host;
use crate::workspace::Workspace;

/// How many deliveries are in a random order.
const RANDOM_TRIALS: u64 = 4;
/// The most batches of a delivery.
const MAX_BATCHES: usize = 4;

/// What it took to find nothing.
pub struct Summary {
    pub pieces: usize,
    pub trials: usize,
    pub datasets: usize,
}

/// Shakes a project, and fails with the first finding. `code` has the paths of its code and
/// settings. Each host from `sandbox` must be new, and keep all that is written in memory.
pub async fn shake(
    workspace: &Workspace,
    code: &[String],
    sandbox: &dyn Fn() -> Arc<dyn Host>,
    seed: u64,
) -> Result<Summary> {
    let (request, graph) = workspace.sound_graph().await?;
    let past = Past {
        request: &request,
        graph: &graph,
    };
    let input = Input::of(past, code).await?;
    let stage = Stage {
        past,
        options: workspace.options(),
        input: &input,
        sandbox,
    };

    let all = (0..input.pieces.len()).collect_vec();
    let plain = stage.play(&vec![all.clone()], Setting::Usual).await?;
    if let Some(error) = plain.values().find_map(|table| table.failure.clone()) {
        return Err(Kind::Data
            .error(error)
            .help("the pipeline must run before it can be shaken"));
    }
    let control = stage.play(&vec![all.clone()], Setting::Elsewhere).await?;
    let comparisons = Comparison::all(&plain, &control, &request);

    let deliveries = deliveries(all, seed);
    for delivery in &deliveries {
        let shaken = stage.play(delivery, Setting::Usual).await?;
        if let Some(comparison) = comparisons
            .iter()
            .find(|comparison| comparison.difference(&plain, &shaken).is_some())
        {
            return Err(finding::report(&stage, comparison, delivery.clone()).await?);
        }
    }
    Ok(Summary {
        pieces: input.pieces.len(),
        trials: deliveries.len(),
        datasets: comparisons.len(),
    })
}

/// The pieces in several batches: in their own order, backwards, and in random orders.
fn deliveries(pieces: Vec<usize>, seed: u64) -> Vec<Delivery> {
    let mut orders = vec![pieces.clone(), pieces.iter().rev().copied().collect()];
    for trial in 0..RANDOM_TRIALS {
        let key = |piece: &usize| xxh3_64_with_seed(format!("{trial} {piece}").as_bytes(), seed);
        orders.push(pieces.iter().copied().sorted_by_cached_key(key).collect());
    }
    let size = pieces.len().div_ceil(MAX_BATCHES);
    let in_batches = |order: Vec<usize>| order.chunks(size).map(<[usize]>::to_vec).collect();
    orders.into_iter().unique().map(in_batches).collect()
}
