//! Computes what has changed in a view from what has changed in its sources.
//!
//! # Notation
//!
//! Rows form bags: `A + B` has the copies of both, and a removed row counts as −1 copy.
//!
//! | Symbol | Meaning | In the code |
//! | --- | --- | --- |
//! | `A` | A step's rows at the last refresh | `Derived::old` |
//! | `A'` | Its rows now | `Derived::new` |
//! | `ΔA = A' − A` | The rows that were added, less those that were removed | [`Change`] |
//! | `keys(ΔA)` | The keys of the added and the removed rows | [`keys::Keys::of`] |
//! | `A[K]` | The rows of `A` whose keys are among `K` | [`keys::Keys::select`] |
//!
//! # The rules
//!
//! A view's optimized plan becomes a tree of [`Step`]s. For each of them, [`mod@derive`] gives `A`,
//! `A'` and `ΔA` from the same for its inputs. All three are plans, which run only if they are
//! needed. With `K = keys(ΔA)`:
//!
//! | Step | Its change | Where |
//! | --- | --- | --- |
//! | Table | What its commits have added and removed | [`source`] |
//! | Filter, projection, `explode` | `Δf(A) = f(ΔA)` | [`mod@derive`] |
//! | `UNION ALL` | `Δ(A + B) = ΔA + ΔB` | [`mod@derive`] |
//! | Inner join | `Δ(A ⋈ B) = ΔA ⋈ B' + A ⋈ ΔB` | [`join`], with the other kinds |
//! | `DISTINCT`, window | `Δf(A) = f(A'[K]) − f(A[K])` | [`mod@derive`] |
//! | Aggregate with totals `T` | `ΔT = merge(T[K], f(ΔA)) − T[K]` | [`aggregate`] |
//! | Aggregate with `count(DISTINCT x)` | `ΔT = f(A'[S]) − f(A[S])`, where `S` adds `x` to the keys | [`slices`] |
//! | Other step with stored rows `T` | `ΔT = f(A'[K]) − T[K]` | [`kept`] |
//!
//! docs/guide/incremental.md tells the same to users.

mod aggregate;
mod change;
mod derive;
mod join;
mod kept;
mod keys;
mod rule;
mod slices;
mod source;
mod step;

pub(crate) use change::{Change, NetChange};
pub(crate) use derive::Derivation;
pub(crate) use source::SourceChange;
pub(crate) use step::{Obstacle, Step, varying_function};
