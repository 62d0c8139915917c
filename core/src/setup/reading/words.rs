//! Code as a list of words, with the values of parameters and of Python's plain variables filled in.

use std::collections::{BTreeMap, HashMap};

use lakeloom_sql::conf::Conf;
use lakeloom_sql::syntax::lexer::{self, TokenKind};
use logos::{Lexer, Logos};

use self::Word::{Name, Symbol, Text};

/// What stands for a part of a name or a path that only running the code would tell.
pub(in crate::setup) const UNKNOWN: &str = "_unknown_";
/// The longest value that a variable keeps. Each line of code could double one.
const MAX_VALUE_BYTES: usize = 1 << 14;

#[derive(Clone, PartialEq)]
pub(super) enum Word {
    /// In SQL it is in lower case, and has all its parts with their periods.
    Name(String),
    Text(String),
    Symbol(char),
}

impl Word {
    pub(super) fn is(&self, name: &str) -> bool {
        matches!(self, Name(own) if own == name)
    }
}

/// What the code of one file has to go by, and what it has asked for.
#[derive(Default)]
pub(super) struct Values {
    pub conf: Conf,
    /// The parameters that it reads, each with whether it can do without.
    pub parameters: BTreeMap<String, bool>,
    /// The default of each widget.
    pub widgets: Conf,
    /// The names of the modules whose variables are among its own.
    pub modules: Vec<String>,
    variables: HashMap<String, String>,
}

impl Values {
    pub(super) fn new(conf: Conf) -> Self {
        Self {
            conf,
            ..Self::default()
        }
    }

    fn parameter(&mut self, key: &str, default: Option<&String>) -> String {
        *self.parameters.entry(key.to_owned()).or_insert(true) &= default.is_some();
        let value = self.conf.get(key).or(self.widgets.get(key)).or(default);
        value.cloned().unwrap_or_else(|| unset(key))
    }

    pub(super) fn sql(&mut self, code: &str) -> Vec<Word> {
        let code = lexer::without_comments(code);
        let code = fill(&code, "${", |key| self.parameter(key, None));
        let mut words = Vec::new();
        for token in lexer::tokens(&code) {
            let text = &code[token.range];
            let word = match token.kind {
                TokenKind::Word | TokenKind::Number => Name(text.to_lowercase()),
                TokenKind::QuotedName if text.contains('/') => Text(text.trim_matches('`').into()),
                TokenKind::QuotedName => Name(text.trim_matches('`').to_lowercase()),
                TokenKind::String => Text(unquote(text).to_owned()),
                _ => Symbol(text.chars().next().unwrap_or(' ')),
            };
            if let ([.., Name(start), Symbol('.')], Name(part)) = (&mut words[..], &word) {
                *start = format!("{start}.{part}");
                words.pop();
            } else {
                words.push(word);
            }
        }
        words
    }

    /// The words of each logical line of Python.
    pub(super) fn python(&mut self, code: &str) -> Vec<Vec<Word>> {
        let mut lines = Vec::new();
        let mut line = Vec::new();
        let mut depth = 0_usize;
        for (token, range) in PythonToken::lexer(code).spanned() {
            let text = &code[range.clone()];
            let after = code[range.end..].trim_start_matches(' ');
            let word = match token {
                Ok(PythonToken::Comment) => continue,
                Ok(PythonToken::LineEnd) if depth > 0 => continue,
                Ok(PythonToken::LineEnd) => {
                    lines.push(self.end_line(&mut line));
                    continue;
                }
                Ok(PythonToken::Text) => Text(self.python_text(text)),
                Ok(PythonToken::Name) => self.python_name(text, line.last(), after),
                Err(()) => Symbol(text.chars().next().unwrap_or(' ')),
            };
            match word {
                Symbol('(' | '[' | '{') => depth += 1,
                Symbol(')' | ']' | '}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            line.push(word);
            while self.fold(&mut line) {}
        }
        lines.push(self.end_line(&mut line));
        lines
    }

    fn python_text(&self, token: &str) -> String {
        let mut prefix = token.chars().take_while(char::is_ascii_alphabetic);
        if !prefix.any(|letter| letter.eq_ignore_ascii_case(&'f')) {
            return unquote(token).to_owned();
        }
        let value = |name: &str| {
            let own_name = match name.trim().split_once('.') {
                Some((module, own_name)) if self.modules.iter().any(|it| it == module) => own_name,
                _ => name.trim(),
            };
            self.variables.get(own_name).cloned()
        };
        fill(unquote(token), "{", |name| {
            value(name).unwrap_or(UNKNOWN.into())
        })
    }

    fn python_name(&self, name: &str, before: Option<&Word>, after: &str) -> Word {
        let is_value = before != Some(&Symbol('.')) && !after.starts_with(['=', '(']);
        let is_joined = before == Some(&Symbol('+')) || after.starts_with('+');
        match self.variables.get(name) {
            Some(value) if is_value => Text(value.clone()),
            None if is_value && is_joined && !after.starts_with(['.', '[']) => Text(UNKNOWN.into()),
            _ => Name(name.to_owned()),
        }
    }

    /// Notes what the line assigns, and takes its words.
    fn end_line(&mut self, line: &mut Vec<Word>) -> Vec<Word> {
        match &line[..] {
            [Name(name), Symbol('='), Text(value)]
            | [
                Name(name),
                Symbol('='),
                Symbol('('),
                Text(value),
                Symbol(')'),
            ] if value.len() <= MAX_VALUE_BYTES => {
                self.variables.insert(name.clone(), value.clone());
            }
            [Name(name), Symbol('='), ..] => drop(self.variables.remove(name)),
            _ => {}
        }
        std::mem::take(line)
    }

    /// Puts its value in place of an expression at the end of the line, if that is a known text.
    fn fold(&mut self, line: &mut Vec<Word>) -> bool {
        let (length, value) = match &line[..] {
            [.., Text(left), Symbol('+'), Text(right)] => (3, format!("{left}{right}")),
            [.., Name(module), Symbol('.'), Name(name)]
                if self.modules.contains(module)
                    && let Some(value) = self.variables.get(name) =>
            {
                (3, value.clone())
            }
            [.., Text(left), Text(right)] => (2, format!("{left}{right}")),
            [before @ .., Symbol(')')] => match self.call(before) {
                Some((length, value)) => (length + 1, value),
                None => return false,
            },
            _ => return false,
        };
        line.truncate(line.len() - length);
        line.push(Text(value));
        true
    }

    /// The value of a call such as `spark.conf.get("key"`, and how many words that takes.
    fn call(&mut self, words: &[Word]) -> Option<(usize, String)> {
        let open = words
            .iter()
            .rposition(|word| !matches!(word, Text(_) | Symbol(',')))?;
        let [
            ..,
            Name(_),
            Symbol('.'),
            Name(owner),
            Symbol('.'),
            Name(function),
            Symbol('('),
        ] = &words[..=open]
        else {
            return None;
        };
        let arguments = texts(&words[open..]);
        let value = match (owner.as_str(), function.as_str(), &arguments[..]) {
            ("conf" | "widgets", "get", [key, default @ ..]) => {
                self.parameter(key, default.first())
            }
            ("path", "join", parts) => parts.join("/"),
            ("widgets", "text" | "dropdown" | "combobox", [key, default, ..]) => {
                self.widgets.insert(key.clone(), default.clone());
                return None;
            }
            ("conf", "set", [key, value]) => {
                self.conf.insert(key.clone(), value.clone());
                return None;
            }
            _ => return None,
        };
        let words_of_callee = 5;
        Some((words.len() - open + words_of_callee, value))
    }
}

/// What stands for the parameter `key` while it has no value.
pub(in crate::setup) fn unset(key: &str) -> String {
    format!(
        "{UNKNOWN}{}_",
        key.replace(|c: char| !c.is_alphanumeric(), "_")
    )
}

pub(super) fn texts(words: &[Word]) -> Vec<String> {
    let text = |word: &Word| match word {
        Text(text) => Some(text.clone()),
        _ => None,
    };
    words.iter().filter_map(text).collect()
}

/// Replaces each stretch from `opening` to `}` with the value for what is in between.
fn fill(text: &str, opening: &str, mut value: impl FnMut(&str) -> String) -> String {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once(opening)
        && let Some((key, after)) = opened.split_once('}')
    {
        filled.push_str(before);
        filled.push_str(&value(key));
        rest = after;
    }
    filled + rest
}

/// A string token of either language without its prefix and its quotes.
fn unquote(token: &str) -> &str {
    let quoted = token.trim_start_matches(char::is_alphabetic);
    let mut marks = ["\"\"\"", "'''", "\"", "'"].into_iter();
    let inner = marks.find_map(|mark| quoted.strip_prefix(mark)?.strip_suffix(mark));
    inner.unwrap_or(quoted)
}

/// Any other character is an error to the lexer, and a symbol here.
#[derive(Logos)]
#[logos(skip r"[ \t\r]+|\\\r?\n")]
enum PythonToken {
    #[regex(r"[\p{L}\p{N}_]+")]
    Name,
    #[regex(r#"[rRfFbBuU]{0,2}("""|'''|"|')"#, rest_of_string)]
    Text,
    #[token("#", rest_of_line)]
    Comment,
    #[token("\n")]
    LineEnd,
}

fn rest_of_line(lexer: &mut Lexer<PythonToken>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
}

fn rest_of_string(lexer: &mut Lexer<PythonToken>) {
    let mark = lexer.slice().trim_start_matches(char::is_alphabetic);
    let rest = lexer.remainder();
    let is_escaped = |at: usize| (at - rest[..at].trim_end_matches('\\').len()) % 2 == 1;
    let end = rest.match_indices(mark).find(|(at, _)| !is_escaped(*at));
    lexer.bump(end.map_or(rest.len(), |(at, _)| at + mark.len()));
}
