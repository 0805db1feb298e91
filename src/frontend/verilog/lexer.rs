//! Cuts Verilog into tokens, following `ifdef` and macros without arguments.

use logos::Logos;
use rustc_hash::FxHashMap;

use super::conditionals::{Conditionals, takes_macro_name};
use super::{Result, Stop};
use crate::formats::verilog_keywords::is_keyword;

pub const MAX_MACRO_NESTING: usize = 64;
/// Macros that use each other can double their text at every level.
const MAX_MACRO_USES: usize = 1 << 22;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Class {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$]*")]
    Name,
    #[regex(r"\\[^ \t\r\n\f]+")]
    Escaped,
    #[regex(r"\$[a-zA-Z0-9_$]+")]
    System,
    #[regex(r"`[a-zA-Z_][a-zA-Z0-9_$]*")]
    Directive,
    #[regex(r"[0-9][0-9_]*")]
    Decimal,
    #[regex(r"[0-9][0-9_]*(\.[0-9_]+([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)")]
    Real,
    /// The part of a number from its apostrophe on.
    #[regex(r"'[sS]?[bodhBODH][ \t]*[0-9a-fA-FxXzZ?_]+")]
    Based,
    #[token("\"", rest_of_string)]
    Text,
    #[token("//", |lexer| _ = rest_of_line(lexer))]
    #[token("/*", |lexer| lexer.remainder().find("*/").map(|end| lexer.bump(end + 2)).is_some())]
    Comment,
    #[regex(r"[-+*/%&|^~!<>=?:;,.#@(){}\[\]']|\*\*|&&|\|\||~[&|^]|\^~|<<<?|>>>?|[<>]=|[=!]==?|[+-]:|\(\*|::")]
    Symbol,
    Keyword,
    End,
}

fn rest_of_line<'a>(lexer: &mut logos::Lexer<'a, Class>) -> &'a str {
    let line = lexer.remainder().split('\n').next().unwrap_or_default();
    lexer.bump(line.len());
    line
}

fn rest_of_string(lexer: &mut logos::Lexer<'_, Class>) -> bool {
    let mut bytes = lexer.remainder().bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'\\' => {
                if let Some((_, b'\r')) = bytes.next() {
                    bytes.next();
                }
            }
            b'\n' => break,
            b'"' => {
                lexer.bump(offset + 1);
                return true;
            }
            _ => {}
        }
    }
    false
}

/// An escaped name is a `Name` here, without its backslash.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub line: u32,
    /// The start of the token in the text or, within a macro, of the macro's use.
    pub offset: usize,
    /// The length of the text at `offset`.
    pub source_length: usize,
}

impl<'a> Token<'a> {
    /// Returns the text, unless the token is a name, which may be spelled like anything.
    pub fn get_syntax(&self) -> &'a str {
        if self.class == Class::Name {
            ""
        } else {
            self.text
        }
    }
}

/// Returns the start of `text` up to the first line end without a backslash before it.
pub fn get_macro_body(text: &str) -> &str {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim_end().ends_with('\\') {
            return &text[..length + line.trim_end_matches('\n').len()];
        }
        length += line.len();
    }
    text
}

pub struct Lexer<'a> {
    file: logos::Lexer<'a, Class>,
    /// The macros being expanded, the innermost last.
    expansions: Vec<logos::Lexer<'a, Class>>,
    macros: FxHashMap<&'a str, &'a str>,
    macro_uses: usize,
    conditionals: Conditionals,
    /// Whether macros may have arguments, which are then not substituted.
    is_tolerant: bool,
    line: u32,
    /// The offset up to which lines are counted.
    counted: usize,
    /// False after `default_nettype none`.
    pub allows_implicit_nets: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            file: Class::lexer(text),
            expansions: Vec::new(),
            macros: [("SYNTHESIS", "1")].into_iter().collect(),
            macro_uses: 0,
            conditionals: Conditionals::default(),
            is_tolerant: false,
            line: 1,
            counted: 0,
            allows_implicit_nets: true,
        }
    }

    /// Creates a lexer for [`Self::next_valid_token`].
    pub fn new_tolerant(text: &'a str) -> Self {
        Self {
            is_tolerant: true,
            ..Self::new(text)
        }
    }

    /// Returns the next token, and skips what [`Self::next`] would report.
    pub fn next_valid_token(&mut self) -> Token<'a> {
        loop {
            if let Ok(token) = self.next() {
                return token;
            }
        }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        loop {
            let (class, text) = self.raw();
            let (class, text) = match class {
                Ok(Class::End) => Ok((Class::End, text)),
                Ok(Class::Directive) => match self.directive(&text[1..]) {
                    Ok(()) => continue,
                    Err(stop) => Err(stop),
                },
                _ if !self.conditionals.is_active() => continue,
                Ok(Class::Comment) => continue,
                Ok(Class::Escaped) => Ok((Class::Name, &text[1..])),
                Ok(Class::Name) if is_keyword(text) => Ok((Class::Keyword, text)),
                Ok(class) => Ok((class, text)),
                Err(()) if text == "/*" || text == "\"" => {
                    Err(Stop::new_error(format!("this `{text}` is never closed")))
                }
                Err(()) => Err(Stop::new_error(format!(
                    "unexpected character `{}`",
                    text.escape_debug()
                ))),
            }
            .map_err(|stop| stop.or_at(self.line))?;
            return Ok(Token {
                class,
                text,
                line: self.line,
                offset: self.file.span().start,
                source_length: self.file.span().len(),
            });
        }
    }

    fn raw(&mut self) -> (std::result::Result<Class, ()>, &'a str) {
        while let Some(expansion) = self.expansions.last_mut() {
            match expansion.next() {
                Some(class) => return (class, expansion.slice()),
                None => self.expansions.pop(),
            };
        }
        let Some(class) = self.file.next() else {
            return (Ok(Class::End), "");
        };
        let passed = &self.file.source().as_bytes()[self.counted..self.file.span().start];
        self.line += passed.iter().filter(|byte| **byte == b'\n').count() as u32;
        self.counted = self.file.span().start;
        (class, self.file.slice())
    }

    fn directive(&mut self, name: &str) -> Result<()> {
        if let Some(takes_name) = takes_macro_name(name) {
            let is_defined = takes_name && {
                let macro_name = self.raw().1;
                self.macros.contains_key(macro_name)
            };
            let applied = self.conditionals.apply_directive(name, is_defined);
            return applied.map_err(Stop::new_error);
        }
        match name {
            "define" => self.define_macro()?,
            _ if !self.conditionals.is_active() => {}
            "undef" => {
                let name = self.raw().1;
                self.macros.remove(name);
            }
            "default_nettype" => match self.raw().1 {
                "none" => self.allows_implicit_nets = false,
                "wire" | "tri" => self.allows_implicit_nets = true,
                net_type => return Err(Stop::beyond(format!("the net type `{net_type}`"))),
            },
            "resetall" => self.allows_implicit_nets = true,
            "timescale" => self.skip_time_scale(),
            "pragma" => _ = rest_of_line(&mut self.file),
            "begin_keywords" => _ = self.raw(),
            "celldefine" | "endcelldefine" | "end_keywords" | "nounconnected_drive" => {}
            "include" | "undefineall" | "unconnected_drive" | "__FILE__" | "__LINE__" => {
                return Err(Stop::beyond(format!("`{name}")));
            }
            _ => self.expand(name)?,
        }
        Ok(())
    }

    /// Skips the arguments of `` `timescale ``, such as `1 ns / 10 ps`.
    fn skip_time_scale(&mut self) {
        let mut unit_count = 0;
        while unit_count < 2 {
            match self.raw() {
                (Ok(Class::Name), _) => unit_count += 1,
                (Ok(Class::Decimal | Class::Comment), _) | (_, "/") => {}
                (Ok(Class::Directive), name) if self.expand(&name[1..]).is_ok() => {}
                _ => return,
            }
        }
    }

    fn define_macro(&mut self) -> Result<()> {
        let name = self.raw().1;
        let lexer = self.expansions.last_mut().unwrap_or(&mut self.file);
        let mut body = get_macro_body(lexer.remainder());
        lexer.bump(body.len());
        if !self.conditionals.is_active() {
            return Ok(());
        }
        if !self.is_tolerant && (body.starts_with('(') || body.contains('\n')) {
            return Err(Stop::beyond("a macro with arguments or several lines"));
        }
        if body.starts_with('(') {
            body = body.split_once(')').map_or("", |(_, rest)| rest);
        }
        self.macros.insert(name, body);
        Ok(())
    }

    fn expand(&mut self, name: &str) -> Result<()> {
        let body = self
            .macros
            .get(name)
            .ok_or_else(|| Stop::new_error(format!("the macro `{name} is not defined")))?;
        self.macro_uses += 1;
        if self.expansions.len() >= MAX_MACRO_NESTING || self.macro_uses > MAX_MACRO_USES {
            return Err(Stop::new_limit(format!(
                "the macro `{name} expands without end"
            )));
        }
        self.expansions.push(Class::lexer(body));
        Ok(())
    }
}
