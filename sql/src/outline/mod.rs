//! What the tree of some SQL says before any name is looked up.
//!
//! Python builds its queries as text, and asks this in place of reading SQL itself: where a text
//! names columns ([`pieces`]), what an expression does ([`traits`]), and whether it may be NULL
//! ([`nullability`]).

mod nullability;
mod pieces;
mod traits;

pub use nullability::is_nullable;
pub use pieces::{Expression, Piece, seeded_query, selects_star};
pub use traits::Traits;
