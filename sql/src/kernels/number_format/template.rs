//! The number formats of `to_char` and `to_number`, such as `$9,999.99` and `000MI`.

use crate::diagnostic::{Result, bail};
use crate::kernels::number::{exact_decimal, format_decimal, parse_decimal};
use crate::kernels::scan::{is_all_digits, split_at_point, split_optional};

/// A number format, taken apart.
#[derive(PartialEq, Hash)]
pub(crate) struct Template {
    has_dollar: bool,
    sign: Option<SignFormat>,
    /// The places before the point, which are `0`, `9` and commas.
    whole: String,
    /// The number of places after the point, if there is a point.
    scale: Option<usize>,
}

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let format = text.to_uppercase().replace('G', ",").replace('D', ".");
        let (sign, rest) = SignFormat::split_off(&format);
        let places = rest.strip_prefix('$').unwrap_or(rest);
        let (whole, fraction) = split_optional(places, '.');
        let template = Self {
            has_dollar: rest.starts_with('$'),
            sign,
            whole: whole.to_owned(),
            scale: fraction.map(str::len),
        };
        let is_made_of = |text: &str, allowed: &str| text.chars().all(|c| allowed.contains(c));
        let is_valid = is_made_of(whole, "09,")
            && is_made_of(fraction.unwrap_or_default(), "09")
            && (1..=38).contains(&template.precision());
        if !is_valid {
            bail!(
                Invalid,
                "'{text}' is not a number format, such as '$9,999.99' or 'S000'"
            );
        }
        Ok(template)
    }

    /// How many digits it has places for.
    pub(crate) fn precision(&self) -> usize {
        self.whole.replace(',', "").len() + self.scale()
    }

    /// How many of its places are after the point.
    pub(crate) fn scale(&self) -> usize {
        self.scale.unwrap_or(0)
    }

    /// How many digits must be there before the point: all from the first `0` on.
    fn least_digits(&self) -> usize {
        let required = self.whole.trim_start_matches(['9', ',']);
        required.replace(',', "").len()
    }

    /// Writes a number. One that does not fit is written as `#` signs.
    pub(crate) fn format(&self, number: &str) -> Option<String> {
        let (value, _, scale) = exact_decimal(number)?;
        let unsigned = format_decimal(value.abs(), scale);
        let (whole, fraction) = split_at_point(&unsigned);
        let whole = whole.trim_start_matches('0');
        let fraction = fraction.trim_end_matches('0');
        let fits = whole.len() <= self.precision() - self.scale() && fraction.len() <= self.scale();

        let whole = if fits {
            self.fill_whole_places(whole)
        } else {
            let mark = |place| if place == ',' { ' ' } else { '#' };
            self.whole.chars().map(mark).collect()
        };
        let fraction = match self.scale {
            None => String::new(),
            Some(scale) if fits => format!(".{fraction:0<scale$}"),
            Some(scale) => format!(".{}", "#".repeat(scale)),
        };
        let (padding, whole) = whole.split_at(whole.len() - whole.trim_start().len());
        let (open, close) = match self.sign {
            Some(sign) => sign.marks(value),
            None => ("", ""),
        };
        Some(if self.has_dollar {
            format!("{open}${padding}{whole}{fraction}{close}")
        } else {
            format!("{padding}{open}{whole}{fraction}{close}")
        })
    }

    /// Puts digits into the places before the point, from the right. The other places are spaces.
    fn fill_whole_places(&self, digits: &str) -> String {
        let mut width = self.least_digits();
        if self.scale.is_some() {
            width = width.max(1);
        }
        let padded = format!("{digits:0>width$}");
        let mut digits = padded.chars().rev().peekable();
        let mut backwards = Vec::new();
        for place in self.whole.chars().rev() {
            backwards.push(match place {
                ',' if digits.peek().is_some() => ',',
                ',' => ' ',
                _ => digits.next().unwrap_or(' '),
            });
        }
        backwards.into_iter().rev().collect()
    }

    /// Reads a number that follows the format, and gives its unscaled value.
    pub(crate) fn read(&self, text: &str) -> Option<i128> {
        let text = text.trim();
        let Some(sign) = self.sign else {
            return self.read_unsigned(text);
        };
        match sign.strip_negative(text) {
            Some(unsigned) => Some(-self.read_unsigned(unsigned)?),
            None => self.read_unsigned(sign.strip_positive(text).unwrap_or(text)),
        }
    }

    fn read_unsigned(&self, mut text: &str) -> Option<i128> {
        if self.has_dollar {
            text = text.strip_prefix('$')?;
        }
        let (whole, fraction) = match self.scale {
            Some(_) => split_at_point(text),
            None => (text, ""),
        };
        let whole_digits = whole.replace(',', "");
        let fits = self.fits_whole_places(whole)
            && whole_digits.len() >= self.least_digits()
            && fraction.len() <= self.scale()
            && is_all_digits(fraction);
        if !fits {
            return None;
        }
        let plain = format!("{whole_digits}.{fraction}");
        parse_decimal(&plain, self.precision() as u8, self.scale() as i8)
    }

    /// Whether `text` has its digits and commas where the format has them, from the right.
    fn fits_whole_places(&self, text: &str) -> bool {
        let mut pairs = text.chars().rev().zip(self.whole.chars().rev());
        let suits = |(c, place): (char, char)| match place {
            ',' => c == ',',
            _ => c.is_ascii_digit(),
        };
        text.len() <= self.whole.len() && pairs.all(suits)
    }
}

/// How and where a format has the sign.
#[derive(Clone, Copy, PartialEq, Hash)]
struct SignFormat {
    style: SignStyle,
    side: Side,
}

/// The marks that show a sign.
#[derive(Clone, Copy, PartialEq, Hash)]
enum SignStyle {
    /// A plus or a minus, written `S`.
    Always,
    /// A minus or a space, written `MI`.
    Minus,
    /// Angle brackets around a negative number, written `PR`.
    Brackets,
}

/// The side of the digits on which a sign stands.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Side {
    Before,
    After,
}

impl SignFormat {
    /// The sign at either end of a format, if it has one, and the rest of the format.
    fn split_off(format: &str) -> (Option<Self>, &str) {
        let words = [
            ("S", SignStyle::Always),
            ("MI", SignStyle::Minus),
            ("PR", SignStyle::Brackets),
        ];
        for (word, style) in words {
            for side in [Side::After, Side::Before] {
                if let Some(rest) = side.strip(format, word) {
                    return (Some(Self { style, side }), rest);
                }
            }
        }
        (None, format)
    }

    /// What is written before and after the digits of `value`.
    fn marks(self, value: i128) -> (&'static str, &'static str) {
        let mark = match self.style {
            SignStyle::Brackets if value < 0 => return ("<", ">"),
            SignStyle::Brackets => return ("", "  "),
            _ if value < 0 => "-",
            SignStyle::Always => "+",
            SignStyle::Minus => " ",
        };
        match self.side {
            Side::Before => (mark, ""),
            Side::After => ("", mark),
        }
    }

    /// The text without the marks of a negative number, if it has them.
    fn strip_negative(self, text: &str) -> Option<&str> {
        match self.style {
            SignStyle::Brackets => text.strip_prefix('<')?.strip_suffix('>'),
            SignStyle::Always | SignStyle::Minus => self.side.strip(text, "-"),
        }
    }

    /// The text without the mark of a positive number, if it has one.
    fn strip_positive(self, text: &str) -> Option<&str> {
        match self.style {
            SignStyle::Always => self.side.strip(text, "+"),
            SignStyle::Minus | SignStyle::Brackets => None,
        }
    }
}

impl Side {
    /// The text without `mark`, if it has that on this side.
    fn strip<'a>(self, text: &'a str, mark: &str) -> Option<&'a str> {
        match self {
            Self::Before => text.strip_prefix(mark),
            Self::After => text.strip_suffix(mark),
        }
    }
}
