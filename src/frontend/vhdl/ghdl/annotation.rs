//! Edits the text that GHDL gets, so that its netlist keeps what it would otherwise lose.
//!
//! A *probe* is a signal in a block of its own, whose initial value is an integer that only elaboration can compute: a
//! bound of a vector, the index of a `generate` loop, or the number of the entity. GHDL's netlist holds that value.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use vhdl_lang::ast::search::{DeclarationItem, FoundDeclaration, Search, SearchState, Searcher};
use vhdl_lang::ast::{
    self, AnyDesignUnit, AnySecondaryUnit, Declaration, ObjectClass, SubtypeConstraint,
};
use vhdl_lang::{HasTokenSpan, Token, TokenAccess};

use super::corrections::{Correction, list_corrections};
use super::partial_assignments;
use crate::base::{FormatError, Name};
use crate::frontend::vhdl::attributes::list_preserved_names;
use crate::frontend::vhdl::library::{Architecture, Entity, Library, Region, Top};
use crate::frontend::vhdl::library::{get_suffix_key, iter_interface_objects, key, spelling};
use crate::frontend::vhdl::sensitivity::EDGE_WORDS;
use crate::frontend::vhdl::settings::get_subtype_span;
use crate::frontend::vhdl::source_text::{SourceText, TextEdit, get_line};
use crate::frontend::vhdl::type_classes::{TypeClass, TypeClasses};

pub const RANGE_BLOCK: &str = "akin_ranges";
pub const INDEX_BLOCK: &str = "akin_loop";
pub const INDEX_PROBE: &str = "akin_index";
pub const ENTITY_PROBE: &str = "akin_entity";
/// The probe of a bound is this prefix and the name of the vector.
pub const BOUND_PREFIXES: [&str; 2] = ["akin_left_", "akin_right_"];

pub struct Annotations {
    edits: Vec<TextEdit>,
    /// These are illegal in a loop over an enumeration, which only GHDL can tell.
    index_probes: Vec<TextEdit>,
    /// The functions that the edited text expects in the package of corrections.
    pub corrections: IndexSet<Correction>,
    /// Indexed by the value of [`ENTITY_PROBE`].
    pub entities: Vec<EntityNames>,
    /// The line and the key of each object whose declaration states no initial value.
    pub implicitly_initialized: FxHashSet<(u32, Name)>,
}

/// The names of an entity as the source spells them. GHDL writes most in lower case.
pub struct EntityNames {
    pub name: Name,
    /// The keys of the ports, in order.
    pub ports: Vec<Name>,
    /// The keys of the signals and instances that have an attribute such as `keep`.
    pub preserved: FxHashSet<Name>,
    /// The first spelling of each identifier that has a capital, by key.
    pub spellings: FxHashMap<Name, Name>,
}

struct Annotator<'a> {
    library: &'a Library<'a>,
    classes: TypeClasses<'a>,
    annotations: Annotations,
}

impl Annotations {
    pub fn new(library: &Library, top: &Top) -> Result<Self, FormatError> {
        let mut annotator = Annotator {
            library,
            classes: TypeClasses::new(library),
            annotations: Self {
                edits: Vec::new(),
                index_probes: Vec::new(),
                corrections: IndexSet::new(),
                entities: Vec::new(),
                implicitly_initialized: FxHashSet::default(),
            },
        };
        annotator.merge_libraries();
        annotator.add_corrections();
        let edits = partial_assignments::list_edits(library, &annotator.classes);
        annotator.annotations.edits.extend(edits);
        for entity in library.list_reachable_entities(top) {
            annotator.annotate_entity(entity);
            for architecture in &entity.architectures {
                annotator.make_waits_explicit(architecture.tokens)?;
            }
        }
        Ok(annotator.annotations)
    }

    /// The edited versions of `source` to try, in order.
    pub fn iter_sources(&self, source: &SourceText) -> impl Iterator<Item = SourceText> {
        let probe_counts = [self.index_probes.len(), 0].into_iter().dedup();
        probe_counts
            .map(|count| source.apply_edits(self.edits.iter().chain(&self.index_probes[..count])))
    }
}

impl Annotator<'_> {
    fn get_key(&self, token: &Token) -> Name {
        key(self.library.source.get_token_text(token))
    }

    fn replace_token(&mut self, token: &Token, replacement: &str) {
        self.annotations.edits.push(TextEdit {
            range: self.library.source.get_token_range(token),
            replacement: replacement.into(),
        });
    }

    fn insert_text(&mut self, offset: usize, text: String) {
        self.annotations
            .edits
            .push(TextEdit::new_insertion(offset, text));
    }

    /// Renames each library but `ieee` and `std` to `work`, which has all the sources.
    fn merge_libraries(&mut self) {
        let library = self.library;
        let mut library_names = FxHashSet::default();
        for (tokens, _) in library.units {
            let mut is_in_clause = false;
            for token in tokens {
                let name = self.get_key(token);
                if is_in_clause && ![",", ";", "ieee", "std", "work"].contains(&name.as_str()) {
                    self.replace_token(token, "work");
                    library_names.insert(name.clone());
                }
                is_in_clause = name == "library" || is_in_clause && name != ";";
            }
        }
        for (tokens, _) in library.units.iter().filter(|_| !library_names.is_empty()) {
            for [before, prefix, dot, suffix] in tokens.array_windows() {
                let is_library = self.get_key(dot) == "."
                    && library_names.contains(&self.get_key(prefix))
                    && match self.get_key(before).as_str() {
                        "." => false,
                        "use" | "context" | "entity" | "new" => true,
                        _ => library.has_unit(&self.get_key(suffix)),
                    };
                if is_library {
                    self.replace_token(prefix, "work");
                }
            }
        }
    }

    /// Starts each architecture and package body with an alias for each correction that it may call.
    fn add_corrections(&mut self) {
        let library = self.library;
        for (tokens, unit) in library.units {
            let primary_tokens = match unit {
                AnyDesignUnit::Secondary(AnySecondaryUnit::Architecture(body)) => {
                    let entity = library.entities.get(&key(&body.entity_name.item.item));
                    entity.map(|entity| entity.declaration.tokens)
                }
                AnyDesignUnit::Secondary(AnySecondaryUnit::PackageBody(body)) => {
                    let package = library.packages.get(&key(&body.ident.tree.item));
                    package.map(|package| package.tokens)
                }
                AnyDesignUnit::Primary(_) => None,
            };
            let header_end = tokens.iter().find(|token| self.get_key(token) == "is");
            let (Some(primary_tokens), Some(header_end)) = (primary_tokens, header_end) else {
                continue;
            };
            let mut packages = IndexSet::new();
            self.collect_ieee_packages(primary_tokens, &mut packages);
            self.collect_ieee_packages(tokens, &mut packages);
            let keys: FxHashSet<Name> = tokens.iter().map(|token| self.get_key(token)).collect();
            let mut indices = IndexSet::new();
            for correction in packages.iter().flat_map(|name| list_corrections(name)) {
                if keys.contains(correction.designator) {
                    indices.insert(self.annotations.corrections.insert_full(correction).0);
                }
            }
            let corrections = &self.annotations.corrections;
            let aliases = indices
                .iter()
                .map(|index| corrections[*index].format_alias(*index))
                .join("");
            self.insert_text(library.source.get_token_range(header_end).end, aliases);
        }
    }

    /// Adds the name of each IEEE package or context that `tokens` use, directly or through a context of the sources.
    fn collect_ieee_packages(&self, tokens: &[Token], packages: &mut IndexSet<Name>) {
        let mut pending = vec![tokens];
        let mut contexts = FxHashSet::default();
        while let Some(tokens) = pending.pop() {
            for [keyword, prefix, dot, suffix] in tokens.array_windows() {
                if self.library.source.get_token_text(dot) != "." {
                    continue;
                }
                let (keyword, name) = (self.get_key(keyword), self.get_key(suffix));
                if self.get_key(prefix) == "ieee"
                    && ["use", "context", ","].contains(&keyword.as_str())
                {
                    packages.insert(name);
                } else if keyword == "context" && contexts.insert(name.clone()) {
                    pending.extend(self.library.contexts.get(&name));
                }
            }
        }
    }

    fn annotate_entity(&mut self, entity: &Entity) {
        let declaration = &entity.declaration;
        let mut port_names = Vec::new();
        let mut probes = format_probe(ENTITY_PROBE, self.annotations.entities.len());
        for (object, mode) in iter_interface_objects(&declaration.tree.port_clause) {
            let idents = object.idents.iter().map(|ident| &ident.tree).collect_vec();
            port_names.extend(idents.iter().map(|ident| key(&ident.item)));
            probes += &self.format_range_probes(&idents, &mode.subtype_indication);
            let is_output = mode
                .mode
                .as_ref()
                .is_some_and(|mode| matches!(mode.item, ast::Mode::Out | ast::Mode::Buffer));
            if is_output && mode.expression.is_none() {
                self.add_port_default(declaration.tokens, &idents, &mode.subtype_indication);
            }
        }
        let mut spellings = FxHashMap::default();
        let architecture_tokens = entity.architectures.iter().flat_map(|unit| unit.tokens);
        for token in declaration.tokens.iter().chain(architecture_tokens) {
            let text = self.library.source.get_token_text(token);
            spellings
                .entry(key(text))
                .or_insert_with(|| Name::new(text));
        }
        spellings.retain(|key, spelling| key != spelling);
        self.annotations.entities.push(EntityNames {
            name: spelling(&declaration.tree.ident.tree.item),
            ports: port_names,
            preserved: entity
                .architectures
                .iter()
                .flat_map(list_preserved_names)
                .collect(),
            spellings,
        });
        for architecture in &entity.architectures {
            for (index, region) in architecture.list_regions().into_iter().enumerate() {
                let entity_probes = if index == 0 {
                    probes.clone()
                } else {
                    String::new()
                };
                self.annotate_region(architecture, region, entity_probes);
            }
            let mut objects = ObjectFinder::default();
            _ = architecture.tree.search(architecture.tokens, &mut objects);
            self.annotations
                .implicitly_initialized
                .extend(objects.without_value);
            self.replace_weak_literals(entity, architecture, &objects.logic_names);
        }
    }

    fn annotate_region(&mut self, architecture: &Architecture, region: Region, mut probes: String) {
        let tokens = architecture.tokens;
        for declaration in region.declarations {
            let Declaration::Object(object) = &declaration.item else {
                continue;
            };
            if object.class != ObjectClass::Signal {
                continue;
            }
            let idents = object.idents.iter().map(|ident| &ident.tree).collect_vec();
            probes += &self.format_range_probes(&idents, &object.subtype_indication);
            if object.expression.is_none() {
                let start = self
                    .library
                    .source
                    .get_span_range(tokens, declaration.span)
                    .start;
                self.add_signal_default(tokens, start, &object.subtype_indication);
            }
        }
        let Some(first) = region.statements.first() else {
            return;
        };
        let first_token = first
            .label
            .tree
            .as_ref()
            .map_or(first.statement.get_start_token(), |label| label.token);
        let offset = self
            .library
            .source
            .get_token_range(tokens.index(first_token))
            .start;
        if !probes.is_empty() {
            self.insert_text(offset, format_block(RANGE_BLOCK, &probes));
        }
        if let Some(generate) = region.generate_loop {
            let probe = format_probe(INDEX_PROBE, &generate.index_name.tree.item);
            let edit = TextEdit::new_insertion(offset, format_block(INDEX_BLOCK, &probe));
            self.annotations.index_probes.push(edit);
        }
    }

    fn format_range_probes(
        &self,
        idents: &[&ast::Ident],
        subtype: &ast::SubtypeIndication,
    ) -> String {
        let mut probes = String::new();
        if !self.classes.classify_subtype(subtype).is_vector() {
            return probes;
        }
        for name in idents.iter().map(|ident| key(&ident.item)) {
            for (prefix, attribute) in BOUND_PREFIXES.into_iter().zip(["left", "right"]) {
                let probe = get_bound_probe_name(prefix, &name);
                probes += &format_probe(&probe, format_args!("{name}'{attribute}"));
            }
        }
        probes
    }

    /// States the implicit initial value of a signal, which GHDL ignores, as the value of a variable of its subtype.
    fn add_signal_default(
        &mut self,
        tokens: &dyn TokenAccess,
        start: usize,
        subtype: &ast::SubtypeIndication,
    ) {
        if matches!(
            self.classes.classify_subtype(subtype),
            TypeClass::Logic | TypeClass::LogicVector
        ) {
            return;
        }
        let source = self.library.source;
        let span = get_subtype_span(subtype);
        let text = source.get_span_text(tokens, span);
        // GHDL 2.0 fails on a subtype of a record that adds no constraint.
        let (subtype_declaration, type_mark) = match subtype.constraint {
            Some(_) => (
                format!("subtype akin_type_{start} is {text};"),
                format!("akin_type_{start}"),
            ),
            None => (String::new(), text.into()),
        };
        let declarations = format!(
            "{subtype_declaration} function akin_default_{start} return {type_mark} is \
             variable akin_value : {type_mark}; begin return akin_value; end; "
        );
        self.insert_text(start, declarations);
        self.insert_text(
            source.get_span_range(tokens, span).end,
            format!(" := akin_default_{start}"),
        );
    }

    /// Like [`Self::add_signal_default`], but no function can be declared before a port, so a record gets none.
    fn add_port_default(
        &mut self,
        tokens: &dyn TokenAccess,
        idents: &[&ast::Ident],
        subtype: &ast::SubtypeIndication,
    ) {
        let source = self.library.source;
        let constraint = subtype
            .constraint
            .as_ref()
            .map(|constraint| &constraint.item);
        let value = match (self.classes.classify_subtype(subtype), constraint) {
            (TypeClass::BitVector, Some(_)) => "(others => '0')".into(),
            (
                TypeClass::Integer | TypeClass::Enumeration,
                Some(SubtypeConstraint::Range(ast::Range::Range(range))),
            ) => source.get_span_text(tokens, range.left_expr.span).into(),
            (
                TypeClass::Bit | TypeClass::Boolean | TypeClass::Integer | TypeClass::Enumeration,
                None,
            ) => {
                format!(
                    "{}'left",
                    source.get_span_text(tokens, subtype.type_mark.span)
                )
            }
            _ => return,
        };
        let end = source.get_span_range(tokens, get_subtype_span(subtype)).end;
        self.insert_text(end, format!(" := {value}"));
        for ident in idents {
            let line = get_line(tokens.index(ident.token));
            self.annotations
                .implicitly_initialized
                .insert((line, key(&ident.item)));
        }
    }

    /// GHDL builds a latch for `wait until clk = '1'`, so the event that it implies is added. Any other condition without
    /// an edge would resume at a change of each of its signals.
    fn make_waits_explicit(&mut self, tokens: &[Token]) -> Result<(), FormatError> {
        for (index, [first, second]) in tokens.array_windows().enumerate() {
            if self.get_key(first) != "wait" || self.get_key(second) != "until" {
                continue;
            }
            let keys = tokens[index + 2..].iter().map(|token| self.get_key(token));
            let keys = keys.take_while(|key| key != ";").collect_vec();
            let mut condition = &keys.iter().map(Name::as_str).collect_vec()[..];
            if condition.iter().any(|key| EDGE_WORDS.contains(key)) {
                continue;
            }
            while let ["(", inner @ .., ")"] = condition {
                condition = inner;
            }
            let clock = match condition {
                [clock @ .., "=", "'0'" | "'1'"]
                    if matches!(clock, [_] | [_, "(", _, ")"] | [_, ".", _]) =>
                {
                    clock
                }
                _ => {
                    let cause =
                        "`wait until` must test a clock edge, as in `wait until rising_edge(clk)`";
                    return Err(FormatError::at(get_line(first), cause));
                }
            };
            let offset = self.library.source.get_token_range(second).end;
            self.insert_text(offset, format!(" {}'event and ", clock.concat()));
        }
        Ok(())
    }

    /// GHDL reads `a = 'H'` as `a = '1'`, but no signal is ever `'H'` or `'L'`. So such a literal becomes `'X'`, if the
    /// other operand starts with one of `logic_names` or with a port of such a type.
    fn replace_weak_literals(
        &mut self,
        entity: &Entity,
        architecture: &Architecture,
        logic_names: &FxHashSet<Name>,
    ) {
        let ports = iter_interface_objects(&entity.declaration.tree.port_clause);
        let logic_ports: FxHashSet<Name> = ports
            .filter(|(_, mode)| is_plain_logic(&mode.subtype_indication))
            .flat_map(|(object, _)| object.idents.iter().map(|ident| key(&ident.tree.item)))
            .collect();
        let tokens = architecture.tokens;
        for (index, token) in tokens.iter().enumerate() {
            let text = self.library.source.get_token_text(token);
            if !text.starts_with(['\'', '"']) || !text.contains(['H', 'L']) {
                continue;
            }
            let is_equality = |token: &Token| ["=", "/="].contains(&self.get_key(token).as_str());
            let operand = match (&tokens[..index], &tokens[index + 1..]) {
                ([earlier @ .., operator], _) if is_equality(operator) => {
                    self.find_name_start(earlier)
                }
                (_, [operator, name, ..]) if is_equality(operator) => Some(name),
                _ => None,
            };
            let operand = operand.map(|token| self.get_key(token));
            if operand
                .is_some_and(|name| logic_names.contains(&name) || logic_ports.contains(&name))
            {
                self.replace_token(token, &text.replace(['H', 'L'], "X"));
            }
        }
    }

    /// The identifier of the simple, indexed or sliced name with which `tokens` end.
    fn find_name_start<'t>(&self, tokens: &'t [Token]) -> Option<&'t Token> {
        let mut depth = 0;
        tokens.iter().rev().find(|token| {
            let text = self.library.source.get_token_text(token);
            depth += i32::from(text == ")") - i32::from(text == "(");
            depth == 0 && text != "("
        })
    }
}

/// Collects the signals and variables of an architecture.
#[derive(Default)]
struct ObjectFinder {
    without_value: Vec<(u32, Name)>,
    /// The keys of those for which [`is_plain_logic`] holds.
    logic_names: FxHashSet<Name>,
}

impl Searcher for ObjectFinder {
    fn search_decl(
        &mut self,
        tokens: &dyn TokenAccess,
        declaration: FoundDeclaration<'_>,
    ) -> SearchState {
        if let DeclarationItem::Object(object) = declaration.ast
            && object.class != ObjectClass::Constant
        {
            for ident in object.idents.iter().map(|ident| &ident.tree) {
                if object.expression.is_none() {
                    self.without_value
                        .push((get_line(tokens.index(ident.token)), key(&ident.item)));
                }
                if is_plain_logic(&object.subtype_indication) {
                    self.logic_names.insert(key(&ident.item));
                }
            }
        }
        SearchState::NotFinished
    }
}

/// Whether `subtype` is `std_logic` or a vector of it that is no number.
fn is_plain_logic(subtype: &ast::SubtypeIndication) -> bool {
    get_suffix_key(&subtype.type_mark.item).is_some_and(|name| name.starts_with("std_"))
}

/// The name of the probe with `prefix` for the vector whose key is `name`.
pub fn get_bound_probe_name(prefix: &str, name: &str) -> String {
    match name.strip_prefix('\\') {
        Some(rest) => format!("\\{prefix}{rest}"),
        None => format!("{prefix}{name}"),
    }
}

fn format_probe(name: &str, value: impl std::fmt::Display) -> String {
    format!("signal {name} : std.standard.integer := {value}; ")
}

fn format_block(label: &str, probes: &str) -> String {
    format!(" {label} : block {probes}begin end block; ")
}
