//! Numbers as countries write them.

use lakeloom_sql::diagnostic::{Error, Result, bail};

use crate::sources::files::reading::add_option;
use crate::storage::progress::Point;

const DOT_LANGUAGES: &str = "en fil ga he hi ja ko ms mt sw ta th ur zh";
const COMMA_LANGUAGES: &str = "af be bg bs ca cs da de el es et eu fi fr gl hr hu id is it kk lt \
    lv mk nb nl nn no pl pt ro ru sk sl sq sr sv tr uk vi";
/// The locales that have a dot, though the others of their language have a comma.
const DOT_LOCALES: &str =
    "de-ch de-li es-do es-gt es-hn es-mx es-ni es-pa es-pe es-pr es-sv es-us it-ch";

impl Point {
    pub(crate) const ALL: [Self; 2] = [Self::Dot, Self::Comma];

    /// The point of a locale such as `de-DE`.
    pub(crate) fn of_locale(locale: &str) -> Result<Self> {
        let tag = locale.to_lowercase().replace('_', "-");
        let language = tag.split('-').next().unwrap_or_default();
        let lists = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
        if lists(DOT_LANGUAGES, language) || lists(DOT_LOCALES, &tag) {
            return Ok(Self::Dot);
        }
        if lists(COMMA_LANGUAGES, language) {
            return Ok(Self::Comma);
        }
        bail!(
            Unsupported,
            "the locale '{locale}' is not supported; \
             'en-US' reads 1,234.5 and 'de-DE' reads 1.234,5"
        )
    }

    /// The option that has numbers read with this point.
    pub(super) fn option(self) -> &'static str {
        match self {
            Self::Dot => "locale => 'en-US'",
            Self::Comma => "locale => 'de-DE'",
        }
    }

    /// The number as SQL spells it, if its marks stand where such marks can.
    pub(crate) fn plain(self, text: &str) -> Option<String> {
        let (point, group_marks) = match self {
            Self::Dot => ('.', ",'’"),
            Self::Comma => (',', ". \u{a0}\u{202f}"),
        };
        let sign_length = usize::from(text.starts_with(['-', '+']));
        let (sign, unsigned) = text.split_at(sign_length);
        let (whole, fraction) = unsigned.split_at(unsigned.find(point).unwrap_or(unsigned.len()));
        let groups: Vec<&str> = match whole.chars().find(|c| group_marks.contains(*c)) {
            Some(mark) => whole.split(mark).collect(),
            None => vec![whole],
        };
        let is_whole = self.allows_grouping(&groups) && groups.iter().copied().all(is_digits);
        if !is_whole || !is_fraction(fraction) {
            return None;
        }
        let fraction = fraction.replace(point, ".");
        Some(format!("{sign}{}{fraction}", groups.concat()))
    }

    /// Whether the digits before the point can be grouped so.
    fn allows_grouping(self, groups: &[&str]) -> bool {
        let [first, middle @ .., last] = groups else {
            return true;
        };
        // India has groups of two before the last.
        let fits = |group: &&str| group.len() == 3 || (self == Self::Dot && group.len() == 2);
        first.len() <= 3 && !first.starts_with('0') && middle.iter().all(fits) && last.len() == 3
    }

    /// Offers to read `example` in this way, if that can be done.
    pub(crate) fn offer(self, problem: Error, example: &str) -> Error {
        let Some(number) = self.plain(example) else {
            return problem;
        };
        problem.remedy(format!("read it as {number}"), add_option(self.option()))
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is empty, or a point with digits and perhaps an exponent.
fn is_fraction(text: &str) -> bool {
    let Some(after_point) = text.get(1..) else {
        return true;
    };
    match after_point.split_once(['e', 'E']) {
        Some((digits, exponent)) => is_digits(digits) && exponent.parse::<i16>().is_ok(),
        None => is_digits(after_point),
    }
}
