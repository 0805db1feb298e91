//! Works around a fault of GHDL 2.0, which takes a part of a constant vector from the wrong end when it merges the
//! branches of a process. In `y <= "0001"; if c then y(0) <= d; end if;`, `y(0)` would be 0 unless `c`.
//!
//! So no merge may cut a constant. A signal's constant becomes a net, as the value of a conditional assignment is. A
//! variable must stay constant where it is, so it is assigned as a whole before and after each assignment to a part.

use rustc_hash::{FxHashMap, FxHashSet};
use vhdl_lang::ast::search::{DeclarationItem, FoundDeclaration, Search, SearchState, Searcher};
use vhdl_lang::ast::token_range::WithTokenSpan;
use vhdl_lang::ast::{
    self, AnyDesignUnit, AssignmentRightHand, SequentialStatement, Target, Waveform,
};
use vhdl_lang::{HasTokenSpan, TokenAccess, TokenSpan};

use crate::base::Name;
use crate::frontend::vhdl::library::{Library, key};
use crate::frontend::vhdl::source_text::{SourceText, TextEdit};
use crate::frontend::vhdl::type_classes::TypeClasses;

pub fn list_edits(library: &Library, classes: &TypeClasses) -> Vec<TextEdit> {
    let mut edits = Vec::new();
    for (tokens, unit) in library.units {
        let AnyDesignUnit::Secondary(unit) = unit else {
            continue;
        };
        let mut finder = AssignmentFinder {
            source: library.source,
            classes,
            word_arrays: FxHashSet::default(),
            variables: FxHashSet::default(),
            aliased_objects: FxHashMap::default(),
            partly_assigned_signals: FxHashSet::default(),
            signal_edits: Vec::new(),
            variable_edits: Vec::new(),
        };
        _ = unit.search(tokens, &mut finder);
        edits.extend(finder.variable_edits);
        for (signal, edit) in finder.signal_edits {
            if finder.partly_assigned_signals.contains(&signal) {
                edits.push(edit);
            }
        }
    }
    edits
}

struct AssignmentFinder<'a> {
    source: &'a SourceText,
    classes: &'a TypeClasses<'a>,
    /// The keys of the variables whose elements are not bits. Copying one for each element would take quadratic time.
    word_arrays: FxHashSet<Name>,
    variables: FxHashSet<Name>,
    /// For the key of each alias, that of the object which it stands for a part of.
    aliased_objects: FxHashMap<Name, Name>,
    partly_assigned_signals: FxHashSet<Name>,
    /// For each assignment to a whole signal, the signal's key and the edit that makes it conditional.
    signal_edits: Vec<(Name, TextEdit)>,
    variable_edits: Vec<TextEdit>,
}

impl Searcher for AssignmentFinder<'_> {
    fn search_decl(
        &mut self,
        tokens: &dyn TokenAccess,
        declaration: FoundDeclaration<'_>,
    ) -> SearchState {
        match declaration.ast {
            DeclarationItem::Object(object) => {
                for name in object.idents.iter().map(|ident| key(&ident.tree.item)) {
                    self.aliased_objects.remove(&name);
                    if object.class == ast::ObjectClass::Variable {
                        self.variables.insert(name.clone());
                    } else {
                        self.variables.remove(&name);
                    }
                    if self.classes.is_word_array(&object.subtype_indication) {
                        self.word_arrays.insert(name);
                    } else {
                        self.word_arrays.remove(&name);
                    }
                }
            }
            DeclarationItem::Alias(alias) => {
                let object = self.get_first_key(tokens, alias.name.span);
                // An assignment to the alias may be to a part of the object.
                self.partly_assigned_signals.insert(object.clone());
                if self.variables.contains(&object) {
                    self.aliased_objects
                        .insert(key(&alias.designator.tree.item), object);
                }
            }
            DeclarationItem::SequentialStatement(labeled) => match &labeled.statement.item {
                SequentialStatement::ProcedureCall(call) => {
                    for parameter in &call.item.parameters.items {
                        let Some(object) = self.find_indexed_object(tokens, parameter.actual.span)
                        else {
                            continue;
                        };
                        if self.variables.contains(&object) {
                            self.surround_with_copies(tokens, &object, call.span);
                        }
                        self.partly_assigned_signals.insert(object);
                    }
                }
                SequentialStatement::SignalAssignment(assignment) => {
                    self.visit_signal_assignment(tokens, assignment)
                }
                SequentialStatement::VariableAssignment(assignment) => {
                    self.visit_variable_assignment(
                        tokens,
                        &assignment.target,
                        labeled.statement.span,
                    );
                }
                _ => {}
            },
            _ => {}
        }
        SearchState::NotFinished
    }
}

impl AssignmentFinder<'_> {
    fn get_first_key(&self, tokens: &dyn TokenAccess, span: TokenSpan) -> Name {
        key(self.source.get_token_text(tokens.index(span.start_token)))
    }

    /// The key of the object of which `name` is a part, if it has an index or a range, or is an alias of a variable.
    fn find_indexed_object(&self, tokens: &dyn TokenAccess, name: TokenSpan) -> Option<Name> {
        let object = self.get_first_key(tokens, name);
        if let Some(variable) = self.aliased_objects.get(&object) {
            return Some(variable.clone());
        }
        let is_indexed = object != "(" && self.source.get_span_text(tokens, name).contains('(');
        is_indexed.then_some(object)
    }

    fn visit_signal_assignment(
        &mut self,
        tokens: &dyn TokenAccess,
        assignment: &ast::SignalAssignment,
    ) {
        if let Some(signal) = self.find_indexed_object(tokens, assignment.target.span) {
            self.partly_assigned_signals.insert(signal);
        } else if let Target::Name(ast::Name::Designator(signal)) = &assignment.target.item
            && let AssignmentRightHand::Simple(Waveform::Elements(elements)) = &assignment.rhs
            && let [element] = &elements[..]
            && !self.is_uniform(tokens, element.value.span)
        {
            let end = self.source.get_span_range(tokens, element.span()).end;
            self.signal_edits
                .push((key(signal), TextEdit::new_insertion(end, " when true")));
        }
    }

    /// Whether `value` is all 0 or all 1 by `others`, and so is the same from both ends.
    fn is_uniform(&self, tokens: &dyn TokenAccess, value: TokenSpan) -> bool {
        let text = self
            .source
            .get_span_text(tokens, value)
            .to_ascii_lowercase();
        let text: String = text.split_whitespace().collect();
        ["'0'", "'1'"].contains(&text.trim_start_matches("(others=>").trim_end_matches(')'))
    }

    fn visit_variable_assignment(
        &mut self,
        tokens: &dyn TokenAccess,
        target: &WithTokenSpan<Target>,
        statement: TokenSpan,
    ) {
        let Some(variable) = self.find_indexed_object(tokens, target.span) else {
            return;
        };
        if let Target::Name(ast::Name::CallOrIndexed(element)) = &target.item
            && matches!(element.name.item, ast::Name::Designator(_))
            && self.word_arrays.contains(&variable)
        {
            return;
        }
        let span = TokenSpan::new(target.span.start_token, statement.end_token);
        self.surround_with_copies(tokens, &variable, span);
    }

    fn surround_with_copies(
        &mut self,
        tokens: &dyn TokenAccess,
        variable: &str,
        statement: TokenSpan,
    ) {
        let start = self.source.get_span_range(tokens, statement).start;
        let last_offset = self.source.get_span_range(tokens, statement).end - 1;
        let Some(distance) = self.source.as_str()[last_offset..].find(';') else {
            return;
        };
        for offset in [start, last_offset + distance + 1] {
            let copy = format!(" {variable} := {variable}; ");
            self.variable_edits
                .push(TextEdit::new_insertion(offset, copy));
        }
    }
}
