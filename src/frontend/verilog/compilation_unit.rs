//! Joins source files, their includes and the user's macros into one text, which every route then reads.
//!
//! The routes therefore agree on the files, on `translate_off` and on line numbers, and no path or macro of the user's
//! appears in a command. Conditionals and macros stay in the text.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use logos::Logos;
use rustc_hash::FxHashMap;

use super::conditionals::{Conditionals, takes_macro_name};
use super::lexer::{Class, MAX_MACRO_NESTING, get_macro_body};
use super::pragmas::{Pragma, parse_pragma};
use crate::base::{FileError, FormatError, Name, SourceMap};
use crate::formats::{MAX_FILE_BYTES, PreprocessorOptions, contents, text};
use crate::frontend::source_set::has_extension;

const MAX_INCLUDE_DEPTH: usize = 64;
/// Headers that include each other twice double the count at every level.
const MAX_INCLUDE_COUNT: usize = 1 << 16;
/// The longest name of an included file, in bytes.
const MAX_FILE_NAME_BYTES: usize = 4096;
/// The file name in messages about the lines that define the macros of `-D`.
const COMMAND_LINE: &str = "<command line>";

/// A replacement of a byte range of a text. It must keep the number of lines.
pub(super) type TextEdit = (Range<usize>, String);

#[derive(Default)]
pub(super) struct CompilationUnit {
    /// Its line numbers are the global lines of `source_map`.
    pub text: String,
    pub source_map: SourceMap,
    /// The files that are read through `` `include ``.
    pub included_files: IndexSet<PathBuf>,
    /// The global lines of each source file that may predate SystemVerilog's keywords.
    pub verilog_file_lines: Vec<Range<u32>>,
    /// Each string literal that may name a memory file, with the directory of its source file.
    string_literals: Vec<(Range<usize>, Arc<Path>)>,
    include_directories: Vec<PathBuf>,
    macros: FxHashMap<Name, String>,
    conditionals: Conditionals,
    include_count: usize,
    /// The number of complete lines in `text`.
    line_count: u32,
    /// The files that are being appended: a source file, then the chain of its includes.
    open_files: Vec<Arc<Path>>,
}

/// One file while it is copied into a [`CompilationUnit`].
struct FileCursor<'a> {
    path: Arc<Path>,
    lexer: logos::Lexer<'a, Class>,
    /// The offset up to which the file has been copied.
    copied_offset: usize,
    /// The line number at `copied_offset`.
    line: u32,
}

impl FileCursor<'_> {
    /// Returns the text from `copied_offset` to `end`, and advances past it.
    fn take_text(&mut self, end: usize) -> &str {
        let taken = &self.lexer.source()[self.copied_offset..end];
        self.copied_offset = end;
        self.line += count_line_ends(taken);
        taken
    }

    /// Creates an error at the byte `offset` of the file.
    fn create_error(&self, offset: usize, cause: impl ToString) -> FileError {
        let line = count_line_ends(&self.lexer.source()[..offset]) + 1;
        FormatError::at(line, cause).in_file(&self.path)
    }

    fn next_word(&mut self) -> &str {
        while self.lexer.next() == Some(Ok(Class::Comment)) {}
        self.lexer.slice()
    }
}

impl CompilationUnit {
    /// Starts a unit with the macros and include directories of `options`. Later options take precedence.
    pub fn new(options: [&PreprocessorOptions; 2]) -> Self {
        let mut unit = Self::default();
        unit.macros.insert("SYNTHESIS".into(), "1".into());
        for options in options.into_iter().rev() {
            unit.include_directories
                .extend_from_slice(&options.include_directories);
        }
        for definition in options.into_iter().flat_map(|options| &options.macros) {
            let (name, value) = (&definition.name, &definition.value);
            unit.start_segment(Path::new(COMMAND_LINE).into(), 1);
            unit.push_text(&format!("`undef {name} `define {name} {value}\n"));
            unit.macros.insert(name.clone(), value.clone());
        }
        unit
    }

    pub fn append_file(&mut self, path: &Path) -> Result<(), FileError> {
        self.append_source(path, &text(&contents(path)?))
    }

    /// Appends `source`, the text of the file at `path`.
    pub fn append_source(&mut self, path: &Path, source: &str) -> Result<(), FileError> {
        // One file's `default_nettype none` must not make the order of the files matter.
        if self.line_count > 0 {
            self.push_text("`default_nettype wire\n");
        }
        let first_line = self.line_count + 1;
        self.copy_source(path.into(), source)?;
        if self.conditionals.depth() > 0 {
            let last_line = count_line_ends(source.trim_end()) + 1;
            return Err(FormatError::at(last_line, "an `ifdef has no `endif").in_file(path));
        }
        if !has_extension(path, &["sv", "svh"]) {
            self.verilog_file_lines
                .push(first_line..self.line_count + 1);
        }
        Ok(())
    }

    /// Returns the existing files that `$readmemh` or `$readmemb` may read, each with the range of its string literal.
    ///
    /// Every literal that names a file counts, since it may reach the call through a macro or a parameter.
    pub fn list_memory_files(&self) -> Vec<(Range<usize>, PathBuf)> {
        if !self.has_memory_file_call() {
            return Vec::new();
        }
        let mut files = Vec::new();
        for (range, directory) in &self.string_literals {
            let name = self.text[range.clone()].trim_matches('"');
            let path = self.find_file(name, [Path::new(""), directory]);
            files.extend(path.map(|path| (range.clone(), path)));
        }
        files
    }

    pub fn has_memory_file_call(&self) -> bool {
        self.text.contains("$readmem")
    }

    /// Replaces `range` of the text by white space.
    pub fn erase_range(&mut self, range: Range<usize>) {
        let erased = erase_text(&self.text[range.clone()]);
        self.text.replace_range(range, &erased);
    }

    /// Searches for the file `name` in `directories`, then in the include directories.
    pub fn find_file<'a>(
        &'a self,
        name: &str,
        directories: impl IntoIterator<Item = &'a Path>,
    ) -> Option<PathBuf> {
        let include_directories = self.include_directories.iter().map(PathBuf::as_path);
        directories
            .into_iter()
            .chain(include_directories)
            .map(|directory| directory.join(name))
            .find(|path| path.is_file())
    }

    fn push_text(&mut self, text: &str) {
        self.text.push_str(text);
        self.line_count += count_line_ends(text);
    }

    fn start_segment(&mut self, path: Arc<Path>, line: u32) {
        self.source_map
            .start_segment(self.line_count + 1, path, line);
    }

    fn copy_source(&mut self, path: Arc<Path>, source: &str) -> Result<(), FileError> {
        if (self.text.len() + source.len()) as u64 > MAX_FILE_BYTES {
            let cause = format!("the sources are larger than {} GiB", MAX_FILE_BYTES >> 30);
            return Err(FileError::new(&path, cause));
        }
        self.start_segment(path.clone(), 1);
        self.open_files.push(path.clone());
        let mut cursor = FileCursor {
            path,
            lexer: Class::lexer(source),
            copied_offset: 0,
            line: 1,
        };
        self.copy_tokens(&mut cursor)?;
        self.push_text(cursor.take_text(source.len()));
        if !source.ends_with('\n') {
            self.push_text("\n");
        }
        self.open_files.pop();
        Ok(())
    }

    fn copy_tokens(&mut self, cursor: &mut FileCursor) -> Result<(), FileError> {
        let directory: Arc<Path> = get_directory(&cursor.path).into();
        // The end of the body of the last macro definition, in which directives have no effect yet.
        let mut macro_end = 0;
        // The start of the last `case` statement, and of a modifier that directly precedes the current token.
        let mut case_offset = None;
        let mut modifier_offset = None;
        while let Some(class) = cursor.lexer.next() {
            let span = cursor.lexer.span();
            let statement_offset = modifier_offset.take().unwrap_or(span.start);
            match (class, cursor.lexer.slice()) {
                (Ok(Class::Directive), word) if span.start >= macro_end => {
                    macro_end = self.apply_directive(&word[1..], cursor)?;
                }
                _ if !self.conditionals.is_active() => {}
                (Ok(Class::Comment), comment) if span.start >= macro_end => {
                    self.apply_pragma(comment, case_offset, cursor)?;
                }
                (Ok(Class::Text), _) => {
                    let start = self.text.len() + span.start - cursor.copied_offset;
                    let literal = (start..start + span.len(), directory.clone());
                    self.string_literals.push(literal);
                }
                (_, "unique" | "unique0" | "priority") => modifier_offset = Some(span.start),
                (_, "case" | "casez" | "casex") => case_offset = Some(statement_offset),
                (_, ";") => case_offset = None,
                _ => {}
            }
        }
        Ok(())
    }

    /// Applies the directive `name`, the current token. Returns the end of the macro body that it starts, or 0.
    fn apply_directive(&mut self, name: &str, cursor: &mut FileCursor) -> Result<usize, FileError> {
        let start = cursor.lexer.span().start;
        if let Some(takes_name) = takes_macro_name(name) {
            let is_defined = takes_name && self.macros.contains_key(cursor.next_word());
            self.conditionals
                .apply_directive(name, is_defined)
                .map_err(|cause| cursor.create_error(start, cause))?;
            return Ok(0);
        }
        match name {
            "define" => {
                let name = Name::new(cursor.next_word());
                let body = get_macro_body(cursor.lexer.remainder());
                if self.conditionals.is_active() {
                    self.macros.insert(name, body.into());
                }
                return Ok(cursor.lexer.span().end + body.len());
            }
            _ if !self.conditionals.is_active() => {}
            "undef" => _ = self.macros.remove(cursor.next_word()),
            "undefineall" => self.macros.clear(),
            "include" => self.include_file(cursor)?,
            // The source map depends on the line numbers that the external readers report.
            "line" => {
                let rest_of_line = cursor.lexer.remainder().lines().next();
                cursor.lexer.bump(rest_of_line.map_or(0, str::len));
                self.erase_since(start, cursor);
            }
            _ => {}
        }
        Ok(0)
    }

    /// Copies the file up to `start`, and white space for the text from there to the end of the current token.
    fn erase_since(&mut self, start: usize, cursor: &mut FileCursor) {
        self.push_text(cursor.take_text(start));
        self.push_text(&erase_text(cursor.take_text(cursor.lexer.span().end)));
    }

    fn apply_pragma(
        &mut self,
        comment: &str,
        case_offset: Option<usize>,
        cursor: &mut FileCursor,
    ) -> Result<(), FileError> {
        let start = cursor.lexer.span().start;
        match parse_pragma(comment) {
            Some(Pragma::TranslateOff) => {
                while let Some(class) = cursor.lexer.next() {
                    let is_comment = class == Ok(Class::Comment);
                    if is_comment && parse_pragma(cursor.lexer.slice()) == Some(Pragma::TranslateOn)
                    {
                        self.erase_since(start, cursor);
                        return Ok(());
                    }
                }
                let cause = "this `translate_off` has no `translate_on`";
                return Err(cursor.create_error(start, cause));
            }
            // Both external readers know the attribute, but slang ignores the comment.
            Some(Pragma::Case(names)) => {
                if let Some(offset) = case_offset.filter(|offset| *offset >= cursor.copied_offset) {
                    self.push_text(cursor.take_text(offset));
                    self.push_text(&format!("(* {} *) ", names.iter().join(", ")));
                }
            }
            Some(Pragma::TranslateOn) | None => {}
        }
        Ok(())
    }

    /// Replaces the `` `include `` at the current token by the text of its file.
    fn include_file(&mut self, cursor: &mut FileCursor) -> Result<(), FileError> {
        let start = cursor.lexer.span().start;
        let argument = match cursor.next_word() {
            "<" => {
                let length = cursor.lexer.remainder().find('>').map_or(0, |end| end + 1);
                cursor.lexer.bump(length);
                cursor.lexer.slice().replace(['<', '>'], "\"")
            }
            word => word.to_owned(),
        };
        let path = self
            .find_included_file(&argument, &cursor.path)
            .map_err(|cause| cursor.create_error(start, cause))?;

        self.include_count += 1;
        if self.open_files.len() > MAX_INCLUDE_DEPTH || self.include_count > MAX_INCLUDE_COUNT {
            let cause = format!("{argument} is included without end");
            return Err(cursor.create_error(start, cause));
        }
        self.erase_since(start, cursor);
        self.push_text("\n");
        self.included_files.insert(path.clone());
        self.copy_source(path.as_path().into(), &text(&contents(&path)?))?;
        self.start_segment(cursor.path.clone(), cursor.line);
        Ok(())
    }

    fn find_included_file(&self, argument: &str, including_file: &Path) -> Result<PathBuf, String> {
        let expanded = self.expand_macros(argument).unwrap_or_default();
        let quoted = expanded.trim().strip_prefix('"');
        let Some((name, _)) = quoted.and_then(|rest| rest.split_once('"')) else {
            return Err(format!(
                "`include needs a file name in quotes, or a macro without arguments that gives one, but has `{argument:.60}`"
            ));
        };
        let last_directories = [get_directory(&self.open_files[0]), Path::new("")];
        self.find_file(name, [get_directory(including_file)])
            .or_else(|| self.find_file(name, last_directories))
            .ok_or_else(|| {
                format!("the included file `{name}` is not found: name its directory with -I DIR")
            })
    }

    /// Expands the macros in the argument of an `` `include ``. Returns `None` if that fails.
    fn expand_macros(&self, argument: &str) -> Option<String> {
        let mut expanded = argument.to_owned();
        for _ in 0..MAX_MACRO_NESTING {
            expanded = expanded.replace("`\"", "\"");
            let Some((before, after)) = expanded.split_once('`') else {
                return Some(expanded);
            };
            let (value, rest) = match after.strip_prefix('`') {
                Some(rest) => ("", rest),
                None => {
                    let mut lexer = Class::lexer(after);
                    lexer.next()?.ok()?;
                    (self.macros.get(lexer.slice())?.trim(), lexer.remainder())
                }
            };
            expanded = format!("{before}{value}{rest}");
            if expanded.len() > MAX_FILE_NAME_BYTES {
                return None;
            }
        }
        None
    }
}

/// Returns `text` with `edits`, which must not overlap.
pub(super) fn apply_edits(text: &str, edits: Vec<TextEdit>) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied_offset = 0;
    for (range, replacement) in edits.into_iter().sorted_by_key(|(range, _)| range.start) {
        edited.push_str(&text[copied_offset..range.start]);
        edited.push_str(&replacement);
        copied_offset = range.end;
    }
    edited + &text[copied_offset..]
}

/// Returns white space with the length and the line ends of `text`.
fn erase_text(text: &str) -> String {
    text.bytes()
        .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
        .collect()
}

fn count_line_ends(text: &str) -> u32 {
    text.bytes().filter(|byte| *byte == b'\n').count() as u32
}

fn get_directory(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}
