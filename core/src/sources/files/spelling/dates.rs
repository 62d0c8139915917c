//! Dates as countries write them.

use itertools::iproduct;
use lakeloom_sql::diagnostic::Error;
use lakeloom_sql::kernels::calendar::Zone;
use lakeloom_sql::kernels::pattern::Pattern;
use lakeloom_sql::syntax::lexer::escape;

use crate::sources::files::reading::add_option;
use crate::storage::progress::DateStyle;

/// The patterns of dates that have the name of their month.
const DATES_WITH_NAMES: [&str; 6] = [
    "d MMM yyyy",
    "d MMMM yyyy",
    "d-MMM-yyyy",
    "d-MMM-yy",
    "MMM d, yyyy",
    "MMMM d, yyyy",
];
/// The orders of the parts of a date that is all numbers.
const ORDERS: [[&str; 3]; 5] = [
    ["d", "M", "yyyy"],
    ["M", "d", "yyyy"],
    ["yyyy", "M", "d"],
    ["d", "M", "yy"],
    ["M", "d", "yy"],
];
/// The patterns of what may follow a date.
const CLOCKS: [&str; 5] = ["", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a"];

impl DateStyle {
    /// The styles that can read `text`.
    pub(crate) fn all_of(text: &str) -> Vec<Self> {
        let has_three_parts = text.split(['/', '.', '-', ' ']).nth(2).is_some();
        if !has_three_parts || is_iso(text) {
            return Vec::new();
        }
        let numeric = iproduct!(ORDERS, ["/", ".", "-"]).map(|(order, mark)| order.join(mark));
        let dates = numeric.chain(DATES_WITH_NAMES.map(String::from));
        let styles = iproduct!(dates, CLOCKS).map(|(date, clock)| Self {
            date,
            clock: clock.into(),
        });
        styles
            .filter(|style| style.parser()(text).is_some())
            .collect()
    }

    /// The style as one Spark pattern.
    pub(crate) fn pattern(&self) -> String {
        format!("{}{}", self.date, self.clock)
    }

    /// A function that reads a time on the wall clock, and gives its microseconds.
    pub(crate) fn parser(&self) -> impl Fn(&str) -> Option<i64> + use<> {
        let pattern = Pattern::get(&self.pattern()).ok();
        move |text| pattern.as_ref()?.parse(text, Zone::default())
    }

    pub(super) fn has_clock(&self) -> bool {
        !self.clock.is_empty()
    }

    /// Whether the year has four digits. With two, it could be the day, and is of any century.
    pub(super) fn has_full_year(&self) -> bool {
        self.date.contains("yyyy")
    }

    /// The option that has dates or times read in this style.
    pub(super) fn option(&self) -> String {
        let name = if self.has_clock() {
            "timestampFormat"
        } else {
            "dateFormat"
        };
        format!("{name} => {}", escape(&self.pattern()))
    }

    /// Offers an `option` that reads `example` in this style.
    pub(crate) fn offer(&self, problem: Error, example: &str, option: String) -> Error {
        let meaning = self.in_words(example).unwrap_or_default();
        problem.remedy(format!("read it as {meaning}"), add_option(option))
    }

    /// What `text` means in this style, written so that it can mean only one thing.
    fn in_words(&self, text: &str) -> Option<String> {
        let pattern = if self.has_clock() {
            "d MMMM yyyy, HH:mm"
        } else {
            "d MMMM yyyy"
        };
        let time = self.parser()(text)?;
        Pattern::get(pattern).ok()?.format(time, Zone::default())
    }
}

/// Whether `text` starts as `2025-` does.
pub(super) fn is_iso(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', ..]
    )
}
