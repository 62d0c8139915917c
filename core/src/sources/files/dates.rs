//! Dates as countries write them.

use itertools::iproduct;
use lakeloom_sql::diagnostic::Error;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::kernels::calendar::Zone;
use lakeloom_sql::kernels::pattern::Pattern;
use lakeloom_sql::syntax::lexer::escape;

use crate::storage::progress::DateStyle;

const SPELLED_DATES: [&str; 6] = [
    "d MMM yyyy",
    "d MMMM yyyy",
    "d-MMM-yyyy",
    "d-MMM-yy",
    "MMM d, yyyy",
    "MMMM d, yyyy",
];
const ORDERS: [[&str; 3]; 5] = [
    ["d", "M", "yyyy"],
    ["M", "d", "yyyy"],
    ["yyyy", "M", "d"],
    ["d", "M", "yy"],
    ["M", "d", "yy"],
];
const CLOCKS: [&str; 5] = ["", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a"];

impl DateStyle {
    /// Those that can read `text`.
    pub(crate) fn all_of(text: &str) -> Vec<Self> {
        let has_three_parts = text.split(['/', '.', '-', ' ']).nth(2).is_some();
        if !has_three_parts || is_iso(text) {
            return Vec::new();
        }
        let numeric =
            iproduct!(ORDERS, ["/", ".", "-"]).map(|(order, separator)| order.join(separator));
        let dates = numeric.chain(SPELLED_DATES.map(String::from));
        let styles = iproduct!(dates, CLOCKS).map(|(date, clock)| Self {
            date,
            clock: clock.into(),
        });
        styles
            .filter(|style| style.parser()(text).is_some())
            .collect()
    }

    pub(crate) fn pattern(&self) -> String {
        format!("{}{}", self.date, self.clock)
    }

    /// Gives the microseconds of a time on the wall clock.
    pub fn parser(&self) -> impl Fn(&str) -> Option<i64> + use<> {
        let pattern = Pattern::get(&self.pattern()).ok();
        move |text| pattern.as_ref()?.parse(text, Zone::default())
    }

    /// With two digits, a year could be the day, and is of any century.
    pub(crate) fn has_full_year(&self) -> bool {
        self.date.contains("yyyy")
    }

    pub fn option(&self) -> String {
        let name = if self.clock.is_empty() {
            "dateFormat"
        } else {
            "timestampFormat"
        };
        format!("{name} => {}", escape(&self.pattern()))
    }

    /// Offers an `option` that reads `example` in this style.
    pub(crate) fn offer(&self, problem: Error, example: &str, option: String) -> Error {
        let in_words = Pattern::get(if self.clock.is_empty() {
            "d MMMM yyyy"
        } else {
            "d MMMM yyyy, HH:mm"
        })
        .ok();
        let result = self.parser()(example)
            .zip(in_words)
            .and_then(|(time, words)| words.format(time, Zone::default()));
        problem.remedy(
            format!("read it as {}", result.unwrap_or_default()),
            Fix::ReadOption { option },
        )
    }
}

/// Whether it starts as `2025-` does.
pub(crate) fn is_iso(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', ..]
    )
}
