//! Refuses a process whose sensitivity list lacks a signal that its result depends on.
//!
//! Such a process keeps its outputs while that signal changes, which neither logic nor a latch does. Both routes build
//! the circuit of a complete list, so the check comes before them.

use rustc_hash::FxHashSet;
use vhdl_lang::ast::token_range::WithTokenSpan;
use vhdl_lang::ast::{self, ConcurrentStatement, Declaration, ObjectClass, SequentialStatement};
use vhdl_lang::{HasTokenSpan, Token, TokenSpan};

use super::library::{Library, Region, Top, iter_interface_objects, key, list_inner_regions};
use super::source_text::{SourceText, get_line};
use crate::base::{FormatError, Name};

pub const EDGE_WORDS: [&str; 4] = ["rising_edge", "falling_edge", "event", "stable"];
/// The attributes that do not depend on the value of their prefix.
const STATIC_ATTRIBUTES: [&str; 10] = [
    "ascending",
    "element",
    "high",
    "left",
    "length",
    "low",
    "range",
    "reverse_range",
    "right",
    "subtype",
];

pub fn check_processes(library: &Library, top: &Top) -> Result<(), FormatError> {
    for entity in library.list_reachable_entities(top) {
        let ports = iter_interface_objects(&entity.declaration.tree.port_clause);
        let port_names = ports.flat_map(|(object, _)| &object.idents);
        let signals: FxHashSet<Name> = port_names.map(|ident| key(&ident.tree.item)).collect();
        for architecture in &entity.architectures {
            let mut checker = Checker {
                source: library.source,
                tokens: architecture.tokens,
                signals: signals.clone(),
                listed_names: Vec::new(),
                is_clocked: false,
            };
            checker.check_region(architecture.list_regions()[0])?;
        }
    }
    Ok(())
}

struct Checker<'a> {
    source: &'a SourceText,
    tokens: &'a Vec<Token>,
    /// The keys of the visible signals.
    signals: FxHashSet<Name>,
    /// The keys of the tokens of each name in the current sensitivity list.
    listed_names: Vec<Vec<Name>>,
    /// Whether the current process tests a clock edge.
    is_clocked: bool,
}

/// Whether some statement assigns a value other than at a clock edge.
type HasEffect = bool;

impl Checker<'_> {
    /// Runs `check` with the `declared` names visible, each with whether it is a signal.
    fn check_in_scope<T>(
        &mut self,
        declared: Vec<(Name, bool)>,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut hidden = Vec::new();
        for (name, is_signal) in declared {
            hidden.push((name.clone(), self.signals.contains(&name)));
            self.set_signal(name, is_signal);
        }
        let result = check(self);
        for (name, is_signal) in hidden.into_iter().rev() {
            self.set_signal(name, is_signal);
        }
        result
    }

    fn set_signal(&mut self, name: Name, is_signal: bool) {
        if is_signal {
            self.signals.insert(name);
        } else {
            self.signals.remove(&name);
        }
    }

    fn check_region(&mut self, region: Region) -> Result<(), FormatError> {
        let mut declared = list_declared_names(region.declarations);
        let index = region
            .generate_loop
            .map(|generate| &generate.index_name.tree.item);
        declared.extend(index.map(|index| (key(index), false)));
        self.check_in_scope(declared, |checker| {
            for statement in region.statements {
                if let ConcurrentStatement::Process(process) = &statement.statement.item {
                    checker.check_process(process, statement.statement.span)?;
                }
                for inner_region in list_inner_regions(statement) {
                    checker.check_region(inner_region)?;
                }
            }
            Ok(())
        })
    }

    fn check_process(
        &mut self,
        process: &ast::ProcessStatement,
        span: TokenSpan,
    ) -> Result<(), FormatError> {
        if process.sensitivity_list.is_some() && !self.tests_edge(span) {
            self.check_variables(process)?;
        }
        let Some(ast::SensitivityList::Names(names)) =
            process.sensitivity_list.as_ref().map(|list| &list.item)
        else {
            return Ok(());
        };
        self.listed_names = names.iter().map(|name| self.list_keys(name.span)).collect();
        self.is_clocked = self.tests_edge(span);
        self.check_in_scope(list_declared_names(&process.decl), |checker| {
            checker.check_statements(&process.statements)
        })?;
        Ok(())
    }

    /// Fails if `process`, which has no clock, reads a variable before its first assignment. That value is from the
    /// previous activation, which no circuit remembers. In a loop, it may be from the previous iteration.
    fn check_variables(&self, process: &ast::ProcessStatement) -> Result<(), FormatError> {
        let span = TokenSpan::new(process.begin_token, process.end_token);
        let keys = self.list_keys(span);
        let loop_start = keys
            .iter()
            .position(|key| key == "loop")
            .unwrap_or(keys.len());
        for (name, _) in list_declared_names(&process.decl) {
            let is_value =
                |index: &usize| keys[*index] == name && !is_selector_or_static(&keys, *index);
            let is_assignment = |index: usize| {
                skip_name(&keys[index..])
                    .first()
                    .is_some_and(|key| key == ":=")
            };
            let mut uses = (0..keys.len()).filter(is_value);
            let Some(first_use) = uses
                .next()
                .filter(|index| *index < loop_start && !is_assignment(*index))
            else {
                continue;
            };
            // Any other statement may be a procedure call that assigns it.
            let mut statement = keys[..first_use].iter().rev().take_while(|key| *key != ";");
            if statement.any(|key| key == "<=" || key == ":=") && uses.any(is_assignment) {
                let cause = format!(
                    "the variable `{name}` is read before it is assigned, in a process without a clock"
                );
                let token = &span.get_token_slice(self.tokens)[first_use];
                return Err(FormatError::at(get_line(token), cause));
            }
        }
        Ok(())
    }

    fn check_statements(
        &mut self,
        statements: &[ast::LabeledSequentialStatement],
    ) -> Result<HasEffect, FormatError> {
        let mut has_effect = false;
        for statement in statements {
            has_effect |= self.check_statement(&statement.statement)?;
        }
        Ok(has_effect)
    }

    fn check_statement(
        &mut self,
        statement: &WithTokenSpan<SequentialStatement>,
    ) -> Result<HasEffect, FormatError> {
        match &statement.item {
            SequentialStatement::SignalAssignment(assignment) => {
                self.check_assignment(&assignment.target, statement.span)
            }
            // The variables of a clocked process are computed for the next edge.
            SequentialStatement::VariableAssignment(assignment) if !self.is_clocked => {
                self.check_assignment(&assignment.target, statement.span)
            }
            SequentialStatement::If(statement) => self.check_conditionals(&statement.conds),
            SequentialStatement::Case(statement) => {
                let mut has_effect = false;
                for alternative in &statement.alternatives {
                    has_effect |= self.check_statements(&alternative.item)?;
                }
                if has_effect {
                    self.check_reads(statement.expression.span, 0)?;
                }
                Ok(has_effect)
            }
            SequentialStatement::Loop(statement) => {
                let mut declared = Vec::new();
                if let Some(ast::IterationScheme::For(index, _)) = &statement.iteration_scheme {
                    declared.push((key(&index.tree.item), false));
                }
                self.check_in_scope(declared, |checker| {
                    checker.check_statements(&statement.statements)
                })
            }
            SequentialStatement::Exit(_) | SequentialStatement::Next(_) if !self.is_clocked => {
                self.check_reads(statement.span, 0).map(|()| true)
            }
            // The modes of the parameters are not known here.
            SequentialStatement::ProcedureCall(_) => Ok(!self.is_clocked),
            _ => Ok(false),
        }
    }

    fn check_assignment(
        &self,
        target: &WithTokenSpan<ast::Target>,
        statement: TokenSpan,
    ) -> Result<HasEffect, FormatError> {
        if self.tests_edge(statement) {
            return self.check_clock(statement).map(|()| false);
        }
        let written_token_count = match target.item {
            ast::Target::Name(_) => 1,
            ast::Target::Aggregate(_) => target.span.len(),
        };
        let span = TokenSpan::new(target.span.start_token, statement.end_token);
        self.check_reads(span, written_token_count).map(|()| true)
    }

    fn check_conditionals(
        &mut self,
        conditionals: &ast::Conditionals<Vec<ast::LabeledSequentialStatement>>,
    ) -> Result<HasEffect, FormatError> {
        let mut has_effect = match &conditionals.else_item {
            Some((statements, _)) => self.check_statements(statements)?,
            None => false,
        };
        // A condition matters if its own arm or a later one has an effect.
        for arm in conditionals.conditionals.iter().rev() {
            if self.tests_edge(arm.condition.span) {
                self.check_clock(arm.condition.span)?;
                continue;
            }
            has_effect |= self.check_statements(&arm.item)?;
            if has_effect {
                self.check_reads(arm.condition.span, 0)?;
            }
        }
        Ok(has_effect)
    }

    fn list_keys(&self, span: TokenSpan) -> Vec<Name> {
        let tokens = span.get_token_slice(self.tokens).iter();
        tokens
            .map(|token| key(self.source.get_token_text(token)))
            .collect()
    }

    fn tests_edge(&self, span: TokenSpan) -> bool {
        self.find_clock(&self.list_keys(span)).is_some()
    }

    /// The index in `keys` of the signal whose edge is tested.
    fn find_clock(&self, keys: &[Name]) -> Option<usize> {
        let is_edge_word = |index: &usize| EDGE_WORDS.contains(&keys[*index].as_str());
        (0..keys.len()).filter(is_edge_word).find_map(|index| {
            if keys[index].ends_with("edge") {
                return Some(index + 2).filter(|clock| *clock < keys.len());
            }
            let prefix = keys[..index].strip_suffix(&[Name::new("'")])?;
            prefix.iter().rposition(|key| self.signals.contains(key))
        })
    }

    fn check_clock(&self, condition: TokenSpan) -> Result<(), FormatError> {
        let keys = self.list_keys(condition);
        match self.find_clock(&keys) {
            Some(index) => self.check_read(condition, &keys, index),
            None => Ok(()),
        }
    }

    /// Checks each signal that is read in `span`, after its first `skipped_count` tokens.
    fn check_reads(&self, span: TokenSpan, skipped_count: usize) -> Result<(), FormatError> {
        let keys = self.list_keys(span);
        (skipped_count..keys.len()).try_for_each(|index| self.check_read(span, &keys, index))
    }

    /// Fails if the value of an unlisted signal is read at `index` in `keys`, which are those of `span`.
    fn check_read(&self, span: TokenSpan, keys: &[Name], index: usize) -> Result<(), FormatError> {
        let name = &keys[index..];
        if !self.signals.contains(&name[0])
            || self
                .listed_names
                .iter()
                .any(|listed| name.starts_with(listed))
        {
            return Ok(());
        }
        if is_selector_or_static(keys, index) {
            return Ok(());
        }
        let token = &span.get_token_slice(self.tokens)[index];
        let name = self.source.get_token_text(token);
        let cause = format!(
            "the process reads `{name}`, which its sensitivity list lacks, so no circuit behaves as it simulates; \
             add `{name}` to the list, or test a clock with rising_edge"
        );
        Err(FormatError::at(get_line(token), cause))
    }
}

/// Whether the name at `index` in `keys` selects a field, a formal or an attribute, or is only asked for its bounds.
fn is_selector_or_static(keys: &[Name], index: usize) -> bool {
    let is_suffix = index > 0 && [".", "'"].contains(&keys[index - 1].as_str());
    is_suffix
        || match skip_name(&keys[index..]) {
            [arrow, ..] if arrow == "=>" => true,
            [tick, attribute, ..] => tick == "'" && STATIC_ATTRIBUTES.contains(&attribute.as_str()),
            _ => false,
        }
}

/// The keys after the name at the start of `keys`, with its selections and indices.
fn skip_name(keys: &[Name]) -> &[Name] {
    let mut depth = 0_usize;
    for index in 1..keys.len() {
        match keys[index].as_str() {
            "(" => depth += 1,
            ")" if depth > 0 => depth -= 1,
            "." => {}
            _ if depth > 0 || keys[index - 1] == "." => {}
            _ => return &keys[index..],
        }
    }
    &[]
}

/// The keys of the objects and aliases in `declarations`, each with whether it is a signal.
fn list_declared_names(declarations: &[WithTokenSpan<Declaration>]) -> Vec<(Name, bool)> {
    let mut names = Vec::new();
    for declaration in declarations {
        match &declaration.item {
            Declaration::Object(object) => {
                let is_signal = object.class == ObjectClass::Signal;
                names.extend(
                    object
                        .idents
                        .iter()
                        .map(|ident| (key(&ident.tree.item), is_signal)),
                );
            }
            Declaration::Alias(alias) => names.push((key(&alias.designator.tree.item), false)),
            _ => {}
        }
    }
    names
}
