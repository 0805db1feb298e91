//! A tolerant scan of Verilog or SystemVerilog for the facts that the external readers need or lose: the modules, what
//! they instantiate, and the order of their ports.

use std::ops::Range;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Class, Lexer, Token};
use super::pragmas::CASE_PRAGMAS;
use super::token_groups::{
    find_declared_name, find_group_end, iter_top_level, skip_groups, split_at_commas,
};
use crate::formats::Request;
use crate::formats::preservation::is_preserving_attribute;
use crate::formats::top::{Candidate, remove_testbenches};
use crate::formats::verilog_keywords::gate;

/// The keywords that give a module a body.
const LOGIC_KEYWORDS: [&str; 10] = [
    "assign",
    "always",
    "always_comb",
    "always_ff",
    "always_latch",
    "initial",
    "generate",
    "supply0",
    "supply1",
    "alias",
];
const DIRECTIONS: [&str; 3] = ["input", "output", "inout"];

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub modules: Vec<ModuleOutline<'a>>,
    /// The index of the first module of each name.
    indices: FxHashMap<&'a str, usize>,
    /// What the text outside all modules contains, such as packages and interfaces.
    pub shared_features: TextFeatures<'a>,
    /// The offset of each attribute list that marks its object as don't-touch.
    pub preserving_attribute_offsets: Vec<usize>,
}

#[derive(Default)]
pub(super) struct ModuleOutline<'a> {
    pub name: &'a str,
    /// The global lines from `module` to `endmodule`.
    pub lines: Range<u32>,
    /// The bytes from the module's attributes to its end label.
    pub range: Range<usize>,
    pub is_marked_top: bool,
    pub is_marked_black_box: bool,
    pub is_dont_touch: bool,
    /// Whether the module has outputs, and nothing that could drive them.
    pub is_stub: bool,
    pub ports: Vec<&'a str>,
    /// For each port, whether it is declared with a range.
    pub has_port_range: FxHashMap<&'a str, bool>,
    /// The parameters that an instance may override.
    pub parameters: Vec<ParameterOutline<'a>>,
    pub instances: Vec<InstanceOutline<'a>>,
    /// The names that are a whole connection of an instance or a gate, or a part of a concatenation that is.
    pub connected_names: FxHashSet<&'a str>,
    /// The line of the last assignment to each name.
    pub assignment_lines: FxHashMap<&'a str, u32>,
    pub features: TextFeatures<'a>,
}

pub(super) struct ParameterOutline<'a> {
    pub name: &'a str,
    pub is_string: bool,
}

pub(super) struct InstanceOutline<'a> {
    pub module: &'a str,
    pub name: &'a str,
    pub line: u32,
    /// The ports that are connected by name.
    pub pins: Vec<&'a str>,
    pub is_positional: bool,
}

/// The constructs in a text that affect how it is handed over.
#[derive(Default)]
pub(super) struct TextFeatures<'a> {
    pub has_unknown_literal: bool,
    /// The line of the first `z` that is a value, and not a pattern or an operand of a comparison.
    pub floating_literal_line: Option<u32>,
    /// Whether `unique` or `priority` leaves some cases unspecified.
    pub has_case_modifier: bool,
    /// Whether a procedure may wait anywhere but at its start.
    pub has_inner_event_control: bool,
    /// Each `full_case` or `parallel_case`.
    pub case_pragmas: Vec<Token<'a>>,
    /// The largest width that a declaration gives by literals, with its line.
    pub widest_declaration: (u64, u32),
}

impl<'a> Outline<'a> {
    pub fn from_text(text: &'a str) -> Self {
        let mut lexer = Lexer::new_tolerant(text);
        let mut outline = Self::default();
        // The tokens since the end of the last module, and the index of the current module's keyword among them.
        let mut tokens: Vec<Token> = Vec::new();
        let mut keyword_index = None;
        let mut token = lexer.next_valid_token();
        while token.class != Class::End {
            let is_extern = tokens.last().is_some_and(|last| last.text == "extern");
            if matches!(token.get_syntax(), "module" | "macromodule") && !is_extern {
                keyword_index.get_or_insert(tokens.len());
            }
            let is_end = token.get_syntax() == "endmodule";
            tokens.push(token);
            token = lexer.next_valid_token();
            if is_end && let Some(index) = keyword_index.take() {
                if token.get_syntax() == ":" {
                    tokens.push(lexer.next_valid_token());
                    token = lexer.next_valid_token();
                }
                outline.add_module(&tokens, index);
                tokens.clear();
            }
        }
        match keyword_index {
            Some(index) => outline.add_module(&tokens, index),
            None => outline.shared_features.scan_tokens(&tokens),
        }
        outline
    }

    pub fn find_module(&self, name: &str) -> Option<&ModuleOutline<'a>> {
        Some(&self.modules[*self.indices.get(name)?])
    }

    pub fn find_module_at(&self, line: u32) -> Option<&ModuleOutline<'a>> {
        self.modules
            .iter()
            .find(|module| module.lines.contains(&line))
    }

    /// Returns `roots` and the names of all modules that they may instantiate at any depth, whether defined or not.
    pub fn collect_hierarchy<'n>(&self, roots: impl Iterator<Item = &'n str>) -> IndexSet<&'n str>
    where
        'a: 'n,
    {
        let mut names: IndexSet<&str> = roots.collect();
        let mut index = 0;
        while let Some(name) = names.get_index(index) {
            if let Some(module) = self.find_module(name) {
                names.extend(module.instances.iter().map(|instance| instance.module));
            }
            index += 1;
        }
        names
    }

    pub fn list_top_candidates(&self, request: &Request) -> Vec<Candidate<'a>> {
        let create_candidate = |module: &ModuleOutline<'a>| Candidate {
            name: module.name,
            is_marked: module.is_marked_top,
            is_black_box: module.is_marked_black_box || module.is_stub,
            uses: module
                .instances
                .iter()
                .map(|instance| instance.module)
                .dedup()
                .collect(),
        };
        let modules = self.modules.iter();
        let candidates = modules.map(|module| (create_candidate(module), !module.ports.is_empty()));
        remove_testbenches(candidates.collect(), request)
    }

    /// Adds the module whose keyword is at `keyword_index` and that ends with `tokens`.
    fn add_module(&mut self, tokens: &[Token<'a>], keyword_index: usize) {
        let (preamble, tokens_from_keyword) = tokens.split_at(keyword_index);
        self.shared_features.scan_tokens(preamble);
        let Some(mut module) = ModuleOutline::from_tokens(tokens_from_keyword) else {
            return;
        };

        for index in tokens.iter().positions(|token| token.text == "(*") {
            let attributes = &tokens[index + 1..find_group_end(tokens, index)];
            let is_on_module = skip_groups(tokens, index, "(*") == keyword_index;
            for attribute in split_at_commas(attributes) {
                let name = attribute.first().map_or("", |token| token.text);
                let value = attribute.get(2).map(|token| token.text);
                let is_preserving = is_preserving_attribute(name, value);
                if is_preserving {
                    self.preserving_attribute_offsets.push(tokens[index].offset);
                }
                if is_on_module {
                    module.range.start = module.range.start.min(tokens[index].offset);
                    module.is_marked_top |= name == "top";
                    module.is_marked_black_box |= name == "blackbox";
                    module.is_dont_touch |= is_preserving;
                }
            }
        }
        self.indices
            .entry(module.name)
            .or_insert(self.modules.len());
        self.modules.push(module);
    }
}

impl<'a> ModuleOutline<'a> {
    /// `tokens` starts at the keyword `module`.
    fn from_tokens(tokens: &[Token<'a>]) -> Option<Self> {
        let (keyword, last) = (tokens.first()?, tokens.last()?);
        let name_index = 1 + tokens[1..]
            .iter()
            .position(|token| !matches!(token.text, "automatic" | "static"))?;
        let mut module = Self {
            name: tokens[name_index].text,
            lines: keyword.line..last.line + 1,
            range: keyword.offset..last.offset + last.source_length,
            ..Self::default()
        };
        module.features.scan_tokens(tokens);

        let body = module.scan_header(&tokens[name_index + 1..]);
        let has_logic = module.scan_body(body);
        module.scan_port_declarations(tokens);
        let has_output = tokens.iter().any(|token| token.get_syntax() == "output");
        module.is_stub = has_output && !has_logic;
        Some(module)
    }

    /// Scans the imports, parameters and ports at the start of `tokens`, and returns the tokens after them.
    fn scan_header<'t>(&mut self, mut tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
        while let [first, rest @ ..] = tokens {
            let end = match first.text {
                "import" => find_statement_end(tokens),
                "#" if !rest.is_empty() => {
                    let end = find_group_end(tokens, 1);
                    self.scan_parameters(&tokens[2..end]);
                    end
                }
                "(" => {
                    let end = find_group_end(tokens, 0);
                    let entries = split_at_commas(&tokens[1..end]);
                    self.ports = entries.filter_map(find_declared_name).collect();
                    end
                }
                _ => break,
            };
            tokens = tokens.get(end + 1..).unwrap_or_default();
        }
        tokens
    }

    fn scan_parameters(&mut self, tokens: &[Token<'a>]) {
        let mut is_local = false;
        for entry in split_at_commas(tokens) {
            for token in iter_top_level(entry) {
                match token.get_syntax() {
                    "localparam" => is_local = true,
                    "parameter" => is_local = false,
                    _ => {}
                }
            }
            let is_string = entry.iter().tuple_windows().any(|(first, second)| {
                first.text == "string" || first.text == "=" && second.class == Class::Text
            });
            if let Some(name) = find_declared_name(entry).filter(|_| !is_local) {
                self.parameters.push(ParameterOutline { name, is_string });
            }
        }
    }

    /// Returns whether `tokens` has anything but declarations.
    fn scan_body(&mut self, tokens: &[Token<'a>]) -> bool {
        // With parameters in the header, those of the body are local.
        let has_header_parameters = !self.parameters.is_empty();
        let mut has_logic = false;
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let rest = &tokens[index..];
            match token.get_syntax() {
                "parameter" | "localparam" | "specparam" => {
                    let end = find_statement_end(rest);
                    if token.text == "parameter" && !has_header_parameters {
                        self.scan_parameters(&rest[..end]);
                    }
                    index += end;
                }
                "specify" => {
                    let end = rest.iter().position(|token| token.text == "endspecify");
                    index += end.unwrap_or(0);
                }
                "(*" => index += find_group_end(rest, 0),
                "=" => has_logic = true,
                keyword if gate(keyword).is_some() || is_switch(keyword) => {
                    has_logic = true;
                    self.add_connected_names(&rest[..find_statement_end(rest)]);
                }
                _ if LOGIC_KEYWORDS.contains(&token.text) => has_logic = true,
                _ if token.class == Class::Name => {
                    let is_label = index > 0 && tokens[index - 1].text == ":";
                    let follows_block =
                        index > 1 && matches!(tokens[index - 2].text, "begin" | "end");
                    if !(is_label && follows_block) {
                        self.scan_name(rest);
                    }
                }
                _ => {}
            }
            index += 1;
        }
        has_logic || !self.instances.is_empty()
    }

    /// Records the assignment or the instances that start with the name at the start of `tokens`, if any.
    fn scan_name(&mut self, tokens: &[Token<'a>]) {
        let get_text = |index: usize| tokens.get(index).map_or("", Token::get_syntax);
        if matches!(get_text(skip_groups(tokens, 1, "[")), "=" | "<=") {
            self.assignment_lines.insert(tokens[0].text, tokens[0].line);
        }

        let mut index = 1;
        if get_text(index) == "#" {
            index = skip_groups(tokens, index + 1, "(").max(index + 2);
        }
        while let Some(name) = tokens.get(index).filter(|name| name.class == Class::Name) {
            let start = skip_groups(tokens, index + 1, "[");
            if get_text(start) != "(" {
                return;
            }
            let end = find_group_end(tokens, start);
            let connections = &tokens[start + 1..end];
            let entries = split_at_commas(connections)
                .map(|entry| &entry[skip_groups(entry, 0, "(*")..])
                .collect_vec();
            let pins = entries.iter().filter_map(|entry| match entry {
                [dot, pin, ..] if dot.text == "." && pin.class == Class::Name => Some(pin.text),
                _ => None,
            });
            self.instances.push(InstanceOutline {
                module: tokens[0].text,
                name: name.text,
                line: name.line,
                pins: pins.collect(),
                is_positional: entries
                    .iter()
                    .any(|entry| entry.first().is_some_and(|first| first.text != ".")),
            });
            self.add_connected_names(&tokens[start..tokens.len().min(end + 1)]);
            if get_text(end + 1) != "," {
                return;
            }
            index = end + 2;
        }
    }

    fn add_connected_names(&mut self, tokens: &[Token<'a>]) {
        for (before, name, after) in tokens.iter().tuple_windows() {
            if matches!(before.text, "(" | "," | "{") && matches!(after.text, ")" | "," | "}") {
                self.connected_names.insert(name.text);
            }
        }
    }

    fn scan_port_declarations(&mut self, tokens: &[Token<'a>]) {
        for start in tokens
            .iter()
            .positions(|token| DIRECTIONS.contains(&token.get_syntax()))
        {
            let mut has_range = false;
            for token in iter_top_level(&tokens[start + 1..]) {
                match token.get_syntax() {
                    "[" => has_range = true,
                    ";" | ")" | "input" | "output" | "inout" => break,
                    _ if token.class == Class::Name => {
                        self.has_port_range.entry(token.text).or_insert(has_range);
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Whether `token`, which follows `previous_tokens`, holds the digits of a literal that assigns `z`. In a text that
/// `has_patterns`, a literal with other digits too is taken for a pattern.
fn is_floating_literal(token: &Token, previous_tokens: &[Token], has_patterns: bool) -> bool {
    let mut previous_texts = previous_tokens.iter().rev().map(|previous| previous.text);
    let is_floating = match (token.class, token.text) {
        (Class::Based, digits) => {
            digits.contains(['z', 'Z']) && !(has_patterns && digits.contains(['0', '1']))
        }
        (Class::Name, "z" | "Z") => previous_texts.next() == Some("'"),
        _ => false,
    };
    is_floating
        && !previous_texts
            .take(2)
            .any(|text| matches!(text, "===" | "!=="))
}

impl<'a> TextFeatures<'a> {
    fn scan_tokens(&mut self, tokens: &[Token<'a>]) {
        let has_patterns = tokens
            .iter()
            .any(|token| matches!(token.text, "casez" | "casex" | "inside" | "==?" | "!=?"));
        for (index, token) in tokens.iter().enumerate() {
            let previous_text = tokens[..index].last().map_or("", |previous| previous.text);
            if is_floating_literal(token, &tokens[..index], has_patterns) {
                self.floating_literal_line.get_or_insert(token.line);
            }
            match (token.class, token.text) {
                (Class::Based, digits) => self.has_unknown_literal |= digits.contains(['x', 'X']),
                (Class::Name, "x" | "X") => self.has_unknown_literal |= previous_text == "'",
                (_, "unique" | "priority") => self.has_case_modifier = true,
                (_, name) if CASE_PRAGMAS.contains(&name) => self.case_pragmas.push(*token),
                (Class::Keyword, "wait" | "forever") => self.has_inner_event_control = true,
                // After a parenthesis, the event is the clock of an assertion.
                (Class::Symbol, "@") => {
                    let is_leading = previous_text.starts_with("always") || previous_text == "(";
                    self.has_inner_event_control |= !is_leading;
                }
                (Class::Symbol, "[") if is_type_keyword(previous_text) => {
                    let width = get_literal_width(&tokens[index + 1..]).unwrap_or(0);
                    self.widest_declaration = self.widest_declaration.max((width, token.line));
                }
                _ => {}
            }
        }
    }
}

/// Returns the width of the range whose bounds start `tokens`, if both are decimal numbers.
fn get_literal_width(tokens: &[Token]) -> Option<u64> {
    let [left, colon, right, bracket, ..] = tokens else {
        return None;
    };
    if (colon.text, bracket.text) != (":", "]") {
        return None;
    }
    let left: u64 = left.text.replace('_', "").parse().ok()?;
    let right: u64 = right.text.replace('_', "").parse().ok()?;
    left.abs_diff(right).checked_add(1)
}

fn is_type_keyword(text: &str) -> bool {
    DIRECTIONS.contains(&text) || matches!(text, "wire" | "reg" | "logic" | "bit" | "signed")
}

/// Whether `keyword` is a primitive that may leave its output floating.
fn is_switch(keyword: &str) -> bool {
    ["bufif", "notif", "mos", "tran", "pullup", "pulldown"]
        .iter()
        .any(|part| keyword.contains(part) && !keyword.starts_with(['"', '$']))
}

fn find_statement_end(tokens: &[Token]) -> usize {
    let end = tokens.iter().position(|token| token.get_syntax() == ";");
    end.unwrap_or(tokens.len())
}
