//! Elaborates the top entity, and each entity that it uses once for each set of generics.

use compact_str::format_compact;
use indexmap::IndexSet;
use vhdl_lang::Token;
use vhdl_lang::ast::{self, ConcurrentStatement, LabeledConcurrentStatement};

use super::attributes::list_preserved_names;
use super::error::{Error, ErrorKind, Result, unsupported};
use super::library::{Architecture, Entity, Library, Top, key, spelling};
use super::scope::{Generics, Object, Overloads, Role, Scope, Sort, Value};
use crate::base::Name;
use crate::formats::part::Parts;
use crate::formats::undefined_bits::UndefinedBits;
use crate::formats::words::narrow::narrowed;
use crate::formats::{Notes, Request};
use crate::ir::{Circuit, MAX_WIDTH, Net, Signedness};
use crate::technology::CellLibrary;

pub struct Design<'a> {
    pub library: &'a Library<'a>,
    pub cells: &'a CellLibrary,
    pub parts: Parts<'a>,
    undefined_bits: UndefinedBits,
    notes: &'a mut Notes,
    /// How often the bodies of `generate` loops have been elaborated.
    iteration_count: usize,
}

pub fn elaborate(
    library: &Library,
    top: &Top,
    request: &Request,
    notes: &mut Notes,
) -> Result<Circuit> {
    if let Some(name) = &top.configuration {
        let configuration = &library.configurations[name];
        let line = configuration.get_line(&configuration.tree.ident.tree);
        return unsupported("a configuration").map_err(|error| error.or_at(line));
    }
    let mut design = Design {
        library,
        cells: &request.context.cells,
        parts: Parts::new(&request.context.cells),
        undefined_bits: UndefinedBits::default(),
        notes,
        iteration_count: 0,
    };
    let opened = design.parts.open(&top.entity);
    opened.map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
    let entity = &library.entities[&top.entity];
    let circuit = design.elaborate_entity(entity, entity.architectures.last(), &Generics::new())?;
    let kind = ErrorKind::Invalid;
    let circuit = design.undefined_bits.remove_markers(circuit);
    circuit.map_err(|error| Error { kind, error })
}

impl<'a> Design<'a> {
    /// Declares the contents of the packages that `tokens` name, after those of the packages that these name.
    fn import_packages(
        &self,
        scope: &mut Scope<'a>,
        tokens: &'a [Token],
        imported: &mut IndexSet<Name>,
    ) -> Result<()> {
        let library = self.library;
        let mut library_names = IndexSet::from([Name::new("work")]);
        for [keyword, name] in tokens.array_windows() {
            if library
                .source
                .get_token_text(keyword)
                .eq_ignore_ascii_case("library")
            {
                library_names.insert(key(library.source.get_token_text(name)));
            }
        }
        for (prefix, suffix) in library.iter_selected_names(tokens) {
            if prefix == "ieee" {
                scope.overloads = scope.overloads.max(Overloads::from_ieee_package(&suffix));
            } else if let Some(package) = library.packages.get(&suffix) {
                if !imported.insert(suffix) {
                    continue;
                }
                self.import_packages(scope, package.tokens, imported)?;
                scope.tokens = package.tokens;
                scope.declare_all(&package.tree.decl)?;
            } else if library_names.contains(&prefix)
                && prefix != "std"
                && !library.has_unit(&suffix)
            {
                scope.overloads = Overloads::Unknown;
            }
        }
        Ok(())
    }

    /// Without an `architecture`, returns a circuit of only the ports.
    pub fn elaborate_entity(
        &mut self,
        entity: &Entity<'a>,
        architecture: Option<&Architecture<'a>>,
        generics: &Generics,
    ) -> Result<Circuit> {
        let declaration = entity.declaration.tree;
        let name = spelling(&declaration.ident.tree.item);
        let mut scope = Scope::new(name, entity.declaration.tokens, self.cells);
        let mut imported = IndexSet::new();
        self.import_packages(&mut scope, entity.declaration.tokens, &mut imported)?;
        if let Some(architecture) = architecture {
            self.import_packages(&mut scope, architecture.tokens, &mut imported)?;
        }
        scope.start_inner_region(entity.declaration.tokens);
        scope.declare_generics(&declaration.generic_clause, generics)?;
        scope.declare_ports(&declaration.port_clause, architecture.is_some())?;
        if let Some(architecture) = architecture {
            scope.declare_all(&declaration.decl)?;
            scope.tokens = architecture.tokens;
            scope.declare_all(&architecture.tree.decl)?;
            scope.preserved_names = list_preserved_names(architecture);
            self.elaborate_statements(&mut scope, &architecture.tree.statements, "")?;
            scope.drive_unassigned_signals()?;
        }
        for role in [Role::Register, Role::Signal] {
            for object in scope.objects.values().filter(|object| object.role == role) {
                scope.builder.add_label(object.net.clone());
            }
        }
        for (name, object) in &scope.objects {
            if scope.preserved_names.contains(name) {
                scope.builder.preserve_nets(&object.net.bits);
            }
        }
        self.undefined_bits.mark_undriven_bits(&mut scope.builder)?;
        self.notes.0.extend(scope.notes.0);
        Ok(narrowed(scope.builder.build_circuit()?)?)
    }

    /// `path` is the prefix of the names of instances.
    fn elaborate_statements(
        &mut self,
        scope: &mut Scope<'a>,
        statements: &'a [LabeledConcurrentStatement],
        path: &str,
    ) -> Result<()> {
        for labeled in statements {
            scope.at(labeled.statement.span.start_token, |scope| {
                self.elaborate_statement(scope, labeled, path)
            })?;
        }
        Ok(())
    }

    fn elaborate_statement(
        &mut self,
        scope: &mut Scope<'a>,
        labeled: &'a LabeledConcurrentStatement,
        path: &str,
    ) -> Result<()> {
        let format_label = || {
            let label = labeled
                .label
                .tree
                .as_ref()
                .map(|label| spelling(&label.item));
            format_compact!("{path}{}", label.unwrap_or_default())
        };
        match &labeled.statement.item {
            ConcurrentStatement::Assignment(statement) if !statement.guarded => {
                scope.assignment(&statement.assignment)
            }
            ConcurrentStatement::Assignment(_) => unsupported("a guarded assignment"),
            ConcurrentStatement::Process(process) if process.decl.is_empty() => {
                scope.process(&process.statements)
            }
            ConcurrentStatement::Process(_) => unsupported("a process with declarations"),
            ConcurrentStatement::Instance(instance) => {
                let first_block = scope.builder.block_count();
                self.add_instance(scope, instance, &format_label())?;
                let label = labeled.label.tree.as_ref();
                if label.is_some_and(|label| scope.preserved_names.contains(&key(&label.item))) {
                    scope.builder.preserve_blocks_from(first_block);
                }
                Ok(())
            }
            ConcurrentStatement::ForGenerate(generate) => {
                self.elaborate_loop(scope, generate, &format_label())
            }
            ConcurrentStatement::IfGenerate(generate) => {
                for arm in &generate.conds.conditionals {
                    if scope.value(&arm.condition.item, None)?.constant()? != 0 {
                        return self.elaborate_body(scope, &arm.item, &format_label());
                    }
                }
                match &generate.conds.else_item {
                    Some((body, _)) => self.elaborate_body(scope, body, &format_label()),
                    None => Ok(()),
                }
            }
            ConcurrentStatement::Assert(_) => Ok(()),
            ConcurrentStatement::Block(_) => unsupported("a block statement"),
            ConcurrentStatement::ProcedureCall(_) => unsupported("a procedure call"),
            ConcurrentStatement::CaseGenerate(_) => unsupported("`case ... generate`"),
        }
    }

    fn elaborate_loop(
        &mut self,
        scope: &mut Scope<'a>,
        generate: &'a ast::ForGenerateStatement,
        label: &str,
    ) -> Result<()> {
        let Some(range) = scope.discrete_range(&generate.discrete_range)? else {
            return Ok(());
        };
        self.iteration_count += range.width();
        if self.iteration_count > MAX_WIDTH {
            let cause = format!("`generate` loops run more than {MAX_WIDTH} times");
            return Err(Error::new(ErrorKind::Invalid, cause));
        }
        let name = key(&generate.index_name.tree.item);
        let hidden = scope.objects.get(&name).cloned();
        for position in (0..range.width()).rev() {
            let index = range.get_index(position);
            let parameter = Object {
                net: Net {
                    name: name.clone(),
                    bits: Value::integer(index).bits,
                    range: None,
                },
                sort: Sort::Integer,
                signedness: Signedness::Signed,
                role: Role::Constant,
            };
            scope.objects.insert(name.clone(), parameter);
            self.elaborate_body(scope, &generate.body, &format_compact!("{label}[{index}]"))?;
        }
        scope.objects.swap_remove(&name);
        scope.objects.extend(hidden.map(|object| (name, object)));
        Ok(())
    }

    fn elaborate_body(
        &mut self,
        scope: &mut Scope<'a>,
        body: &'a ast::GenerateBody,
        label: &str,
    ) -> Result<()> {
        if body.decl.as_ref().is_some_and(|(list, _)| !list.is_empty()) {
            return unsupported("a declaration within `generate`");
        }
        self.elaborate_statements(scope, &body.statements, &format_compact!("{label}."))
    }
}
