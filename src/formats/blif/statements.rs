//! Cuts BLIF text into statements, and those into models.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::base::FormatError;

/// The rest of some text, to be read statement by statement.
#[derive(Clone, Copy)]
pub struct Statements<'a> {
    rest: &'a str,
    lines_read: u32,
}

pub type Models<'a> = IndexMap<&'a str, Statements<'a>, FxBuildHasher>;

impl<'a> Statements<'a> {
    /// Puts the words of the next statement into `words`, and returns the line on which it starts.
    pub fn next(&mut self, words: &mut Vec<&'a str>) -> Option<u32> {
        words.clear();
        let mut first_line = 0;
        while !self.rest.is_empty() {
            let line;
            (line, self.rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.lines_read += 1;
            if words.is_empty() {
                first_line = self.lines_read;
            }
            // A parameter's string may hold a `#`.
            let is_whole = line.starts_with(".param") && line.trim_ascii_end().ends_with('"');
            let code = line
                .split_once('#')
                .filter(|_| !is_whole)
                .map_or(line, |(code, _)| code)
                .trim_ascii_end();
            let continued = code.strip_suffix('\\');
            if is_whole {
                words.extend(code.splitn(3, [' ', '\t']));
            } else {
                words.extend(continued.unwrap_or(code).split_ascii_whitespace());
            }
            if continued.is_none() && !words.is_empty() {
                break;
            }
        }
        (!words.is_empty()).then_some(first_line)
    }

    /// Like [`Self::next`], but leaves a statement whose first word is not `wanted`.
    pub fn next_if(
        &mut self,
        words: &mut Vec<&'a str>,
        wanted: impl Fn(&str) -> bool,
    ) -> Option<u32> {
        let mut ahead = *self;
        let line = ahead.next(words).filter(|_| wanted(words[0]))?;
        *self = ahead;
        Some(line)
    }
}

/// Where the statements of each model start. The `.model` line of the first may be left out.
pub fn models<'a>(text: &'a str, default_name: &'a str) -> Result<Models<'a>, FormatError> {
    let (mut models, mut words) = (Models::default(), Vec::new());
    let start = Statements {
        rest: text,
        lines_read: 0,
    };
    let mut statements = start;
    while let Some(line) = statements.next(&mut words) {
        if words[0] == ".model" {
            let name = words.get(1).unwrap_or(&default_name);
            if models.insert(name, statements).is_some() {
                return Err(FormatError::at(
                    line,
                    format!("model `{name}` is defined twice"),
                ));
            }
        } else if models.is_empty() {
            models.insert(default_name, start);
        }
    }
    Ok(models)
}
