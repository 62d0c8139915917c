//! Rewrites one of Java's regular expressions so that it means the same to `fancy-regex`.
//!
//! Java's `\d`, `\w` and `\s` match only ASCII, its `.` matches no kind of line break, and it has
//! more escapes.

use itertools::Itertools;

/// What Java's `.` means without the flag `s`.
const ANY_BUT_A_LINE_BREAK: &str = r"[^\n\r\x{85}\x{2028}\x{2029}]";

/// The classes of ASCII characters that Java writes as in `\p{Alnum}`.
const POSIX_NAMES: &str =
    "Alnum Alpha ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit";

/// Translates a pattern, with `dollar` in place of its `$`.
pub(super) fn translate(pattern: &str, dollar: &str) -> String {
    let flags = inline_flags(pattern);
    // Without `u`, Java ignores the case of ASCII letters only.
    let folds_only_ascii = flags.contains('i') && !flags.contains(['u', 'U']);
    let mut translator = RegexTranslator {
        dot: if flags.contains('s') {
            "."
        } else {
            ANY_BUT_A_LINE_BREAK
        },
        dollar,
        guards_case: folds_only_ascii && !pattern.is_ascii(),
        output: String::new(),
        open_classes: 0,
        class_start: 0,
    };
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        if c == '\\' {
            chars = translator.push_escape(chars.as_str()).chars();
        } else {
            translator.push(c);
        }
    }
    translator.output
}

/// The letters of all groups such as `(?is)`, wherever they are in the pattern.
fn inline_flags(pattern: &str) -> String {
    let groups = pattern.split("(?").skip(1);
    let flags = groups.flat_map(|group| group.chars().take_while(char::is_ascii_alphabetic));
    flags.collect()
}

/// A translation that is under way.
struct RegexTranslator<'a> {
    /// What stands in place of `.`.
    dot: &'a str,
    /// What stands in place of `$`.
    dollar: &'a str,
    /// Whether letters outside ASCII must be kept from matching in another case.
    guards_case: bool,
    output: String,
    /// How many `[` are not closed yet.
    open_classes: usize,
    /// Where the outermost open class starts in `output`.
    class_start: usize,
}

impl RegexTranslator<'_> {
    /// Translates a character that is not part of an escape.
    fn push(&mut self, c: char) {
        let is_in_class = self.open_classes > 0;
        match c {
            '[' => self.open_class(),
            ']' if is_in_class => self.close_class(),
            // Java has no `[:digit:]`, and takes it for a class of those letters.
            ':' if is_in_class => self.output += r"\x3a",
            _ if is_in_class => self.output.push(c),
            '.' => self.output += self.dot,
            '$' => self.output += self.dollar,
            _ if self.guards_case && !c.is_ascii() => self.output += &format!("(?-i:{c})"),
            _ => self.output.push(c),
        }
    }

    fn open_class(&mut self) {
        if self.open_classes == 0 {
            self.class_start = self.output.len();
        }
        self.open_classes += 1;
        self.output.push('[');
    }

    fn close_class(&mut self) {
        self.open_classes -= 1;
        self.output.push(']');
        if self.open_classes == 0 && self.guards_case {
            let class = self.output.split_off(self.class_start);
            self.output += &format!("(?:[{class}&&[:ascii:]]|(?-i:[{class}&&[:^ascii:]]))");
        }
    }

    /// Translates what follows a backslash, and gives the rest of the pattern.
    fn push_escape<'p>(&mut self, after: &'p str) -> &'p str {
        let (escape, rest) = translate_escape(after);
        self.output += &escape;
        // After a class such as `\w`, a hyphen starts no range.
        if self.open_classes > 0 && escape.starts_with('[') && rest.starts_with('-') {
            self.output.push('\\');
        }
        rest
    }
}

/// The translation of what follows a backslash, and the rest of the pattern.
fn translate_escape(after: &str) -> (String, &str) {
    let mut chars = after.chars();
    let Some(escaped) = chars.next() else {
        return ("\\".into(), "");
    };
    let rest = chars.as_str();
    let translated = match escaped {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => r"[ \t-\r]",
        'S' => r"[^ \t-\r]",
        'h' => r"[\t\p{Zs}]",
        'H' => r"[^\t\p{Zs}]",
        'R' => r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])",
        '<' => "<",
        '>' => ">",
        'Q' => {
            let (literal, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
            return (fancy_regex::escape(literal).into_owned(), rest);
        }
        'p' | 'P' if let Some((name, rest)) = split_posix_name(rest) => {
            let negation = if escaped == 'P' { "^" } else { "" };
            return (format!("[{negation}[:{}:]]", name.to_lowercase()), rest);
        }
        _ => return (format!("\\{escaped}"), rest),
    };
    (translated.to_owned(), rest)
}

/// The name in a leading `{Alnum}` or the like, and the rest.
fn split_posix_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.strip_prefix('{')?.split_once('}')?;
    let is_posix = POSIX_NAMES.split(' ').contains(&name);
    is_posix.then_some((name, rest))
}
