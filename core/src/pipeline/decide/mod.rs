//! Decides, before any work, how each dataset is refreshed and why.

mod stream;
mod view;

pub(crate) use stream::{NOTHING_NEW, complete_definition, for_stream, has_work};
pub(crate) use view::{Goal, ViewPlan, for_view, steps};

use crate::report::Refresh;

#[derive(Clone)]
pub(crate) struct Decision {
    pub refresh: Refresh,
    pub reason: String,
}

pub(crate) const ASKED: &str = "a full refresh was asked for";
pub(crate) const FIRST: &str = "this is its first refresh";

fn decide(refresh: Refresh, reason: impl Into<String>) -> Decision {
    Decision {
        refresh,
        reason: reason.into(),
    }
}

fn sentence(phrases: &[String]) -> String {
    match phrases {
        [first, second, _, _, ..] => format!("{first}, {second}, and {} more", phrases.len() - 2),
        _ => phrases.join(", and "),
    }
}
