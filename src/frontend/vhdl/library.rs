//! The design units of the sources by name. All library names but `ieee` and `std` stand for this one library.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use vhdl_lang::ast::token_range::WithTokenSpan;
use vhdl_lang::ast::{self, AnyDesignUnit, AnyPrimaryUnit, AnySecondaryUnit, ConcurrentStatement};
use vhdl_lang::ast::{Declaration, InstantiatedUnit, LabeledConcurrentStatement};
use vhdl_lang::{Diagnostic, Source, Token, TokenAccess, VHDLParser, VHDLStandard};

use super::source_text::{SourceText, get_line};
use crate::base::{FormatError, Name};
use crate::formats::top::{Candidate, choose_top};
use crate::formats::{ReadOptions, Request};

pub struct ParsedText {
    source: SourceText,
    file: ast::DesignFile,
    standard: VHDLStandard,
}

/// The syntax tree of a design unit, with the tokens that it refers to.
pub struct Unit<'a, T> {
    pub tree: &'a T,
    pub tokens: &'a Vec<Token>,
}

pub type Architecture<'a> = Unit<'a, ast::ArchitectureBody>;
pub type Package<'a> = Unit<'a, ast::PackageDeclaration>;

pub struct Entity<'a> {
    pub declaration: Unit<'a, ast::EntityDeclaration>,
    /// The last is the default.
    pub architectures: Vec<Architecture<'a>>,
}

/// All maps are indexed by [`key`].
pub struct Library<'a> {
    pub source: &'a SourceText,
    /// The latest standard under which the text parses.
    pub standard: VHDLStandard,
    pub units: &'a [(Vec<Token>, AnyDesignUnit)],
    pub entities: IndexMap<Name, Entity<'a>>,
    pub packages: IndexMap<Name, Package<'a>>,
    /// The tokens of each context declaration.
    pub contexts: IndexMap<Name, &'a [Token]>,
    pub configurations: IndexMap<Name, Unit<'a, ast::ConfigurationDeclaration>>,
}

/// The keys of the top entity, and of the configuration that binds it.
pub struct Top {
    pub entity: Name,
    pub configuration: Option<Name>,
}

/// The declarations and statements of an architecture, a block or the body of a generate statement.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub declarations: &'a [WithTokenSpan<Declaration>],
    pub statements: &'a [LabeledConcurrentStatement],
    /// The statement whose body this is, if that is a `for ... generate`.
    pub generate_loop: Option<&'a ast::ForGenerateStatement>,
}

/// Case does not matter, except in an extended identifier such as `\Name\`.
pub fn key(identifier: impl ToString) -> Name {
    let text = identifier.to_string();
    if text.starts_with('\\') {
        text.into()
    } else {
        text.to_lowercase().into()
    }
}

/// The name that an identifier stands for.
pub fn spelling(identifier: impl ToString) -> Name {
    let text = identifier.to_string();
    match text
        .strip_prefix('\\')
        .and_then(|rest| rest.strip_suffix('\\'))
    {
        Some(extended) => extended.replace(r"\\", r"\").into(),
        None => text.into(),
    }
}

/// The key of `adder` for `adder` or `work.adder`.
pub fn get_suffix_key(name: &ast::Name) -> Option<Name> {
    match name {
        ast::Name::Designator(designator) => Some(key(designator)),
        ast::Name::Selected(_, suffix) => Some(key(&suffix.item)),
        _ => None,
    }
}

pub fn get_unit_name(unit: &InstantiatedUnit) -> &ast::Name {
    let (InstantiatedUnit::Component(name)
    | InstantiatedUnit::Entity(name, _)
    | InstantiatedUnit::Configuration(name)) = unit;
    &name.item
}

/// The object declarations of a generic or port list.
pub fn iter_interface_objects(
    list: &Option<ast::InterfaceList>,
) -> impl Iterator<Item = (&ast::InterfaceObjectDeclaration, &ast::SimpleModeIndication)> {
    let items = list.iter().flat_map(|list| &list.items);
    items.filter_map(|item| match item {
        ast::InterfaceDeclaration::Object(object)
            if let ast::ModeIndication::Simple(mode) = &object.mode =>
        {
            Some((object, mode))
        }
        _ => None,
    })
}

impl ParsedText {
    /// Parses VHDL-2008 or else VHDL-93, in which more words are free to be names.
    pub fn parse(source: SourceText) -> Result<Self, FormatError> {
        let inline_source = Source::inline(Path::new("design.vhd"), source.as_str());
        let mut furthest_error = FormatError::new("");
        for standard in [VHDLStandard::VHDL2008, VHDLStandard::VHDL1993] {
            let mut diagnostics: Vec<Diagnostic> = Vec::new();
            let file =
                VHDLParser::new(standard).parse_design_source(&inline_source, &mut diagnostics);
            let Some(diagnostic) = diagnostics.first() else {
                return Ok(Self {
                    source,
                    file,
                    standard,
                });
            };
            let error = FormatError::at(diagnostic.pos.start().line + 1, &diagnostic.message);
            if error.line > furthest_error.line {
                furthest_error = error;
            }
        }
        Err(furthest_error)
    }
}

impl<T> Unit<'_, T> {
    pub fn get_line(&self, ident: &ast::Ident) -> u32 {
        get_line(self.tokens.index(ident.token))
    }
}

impl<'a> Architecture<'a> {
    /// The architecture's own region, and all regions within it.
    pub fn list_regions(&self) -> Vec<Region<'a>> {
        let mut regions = vec![Region {
            declarations: &self.tree.decl,
            statements: &self.tree.statements,
            generate_loop: None,
        }];
        let mut index = 0;
        while let Some(region) = regions.get(index).copied() {
            regions.extend(region.statements.iter().flat_map(list_inner_regions));
            index += 1;
        }
        regions
    }
}

/// The regions that are directly within `statement`.
pub fn list_inner_regions(statement: &LabeledConcurrentStatement) -> Vec<Region<'_>> {
    let mut generate_loop = None;
    let bodies = match &statement.statement.item {
        ConcurrentStatement::Block(block) => {
            return vec![Region {
                declarations: &block.decl,
                statements: &block.statements,
                generate_loop,
            }];
        }
        ConcurrentStatement::ForGenerate(generate) => {
            generate_loop = Some(generate);
            vec![&generate.body]
        }
        ConcurrentStatement::IfGenerate(generate) => {
            let arms = generate.conds.conditionals.iter().map(|arm| &arm.item);
            let else_body = generate.conds.else_item.iter().map(|(body, _)| body);
            arms.chain(else_body).collect()
        }
        ConcurrentStatement::CaseGenerate(generate) => {
            let alternatives = generate.sels.alternatives.iter();
            alternatives.map(|alternative| &alternative.item).collect()
        }
        _ => Vec::new(),
    };
    let mut regions = Vec::new();
    for body in bodies {
        regions.push(Region {
            declarations: body.decl.as_ref().map_or(&[], |(list, _)| list),
            statements: &body.statements,
            generate_loop,
        });
    }
    regions
}

impl<'a> Library<'a> {
    pub fn new(parsed: &'a ParsedText) -> Result<Self, FormatError> {
        let mut library = Self {
            source: &parsed.source,
            standard: parsed.standard,
            units: &parsed.file.design_units,
            entities: IndexMap::new(),
            packages: IndexMap::new(),
            contexts: IndexMap::new(),
            configurations: IndexMap::new(),
        };
        for (tokens, unit) in library.units {
            if let AnyDesignUnit::Primary(unit) = unit {
                library.add_primary_unit(unit, tokens)?;
            }
        }
        for (tokens, unit) in library.units {
            if let AnyDesignUnit::Secondary(AnySecondaryUnit::Architecture(tree)) = unit {
                library.add_architecture(Unit { tree, tokens })?;
            }
        }
        Ok(library)
    }

    fn add_primary_unit(
        &mut self,
        unit: &'a AnyPrimaryUnit,
        tokens: &'a Vec<Token>,
    ) -> Result<(), FormatError> {
        let ident = match unit {
            AnyPrimaryUnit::Entity(tree) => &tree.ident.tree,
            AnyPrimaryUnit::Package(tree) => &tree.ident.tree,
            AnyPrimaryUnit::Configuration(tree) => &tree.ident.tree,
            AnyPrimaryUnit::Context(tree) => &tree.ident.tree,
            AnyPrimaryUnit::PackageInstance(_) => return Ok(()),
        };
        let name = key(&ident.item);
        if self.has_unit(&name) {
            let cause = format!("the design unit `{}` is defined twice", ident.item);
            return Err(FormatError::at(get_line(tokens.index(ident.token)), cause));
        }
        match unit {
            AnyPrimaryUnit::Entity(tree) => {
                let entity = Entity {
                    declaration: Unit { tree, tokens },
                    architectures: Vec::new(),
                };
                self.entities.insert(name, entity);
            }
            AnyPrimaryUnit::Package(tree) => _ = self.packages.insert(name, Unit { tree, tokens }),
            AnyPrimaryUnit::Configuration(tree) => {
                self.configurations.insert(name, Unit { tree, tokens });
            }
            AnyPrimaryUnit::Context(_) => _ = self.contexts.insert(name, tokens),
            AnyPrimaryUnit::PackageInstance(_) => {}
        }
        Ok(())
    }

    fn add_architecture(&mut self, architecture: Architecture<'a>) -> Result<(), FormatError> {
        let ident = &architecture.tree.ident.tree;
        let line = architecture.get_line(ident);
        let entity_name = &architecture.tree.entity_name.item.item;
        let Some(entity) = self.entities.get_mut(&key(entity_name)) else {
            let cause =
                format!("the entity `{entity_name}` of this architecture is not in the sources");
            return Err(FormatError::at(line, cause));
        };
        let mut known_names = entity
            .architectures
            .iter()
            .map(|known| &known.tree.ident.tree.item);
        if known_names.contains(&ident.item) {
            let cause = format!(
                "the architecture `{}` of `{entity_name}` is defined twice",
                ident.item
            );
            return Err(FormatError::at(line, cause));
        }
        entity.architectures.push(architecture);
        Ok(())
    }

    pub fn has_unit(&self, name: &str) -> bool {
        self.entities.contains_key(name)
            || self.packages.contains_key(name)
            || self.configurations.contains_key(name)
    }

    /// The key of the entity that the entity or configuration `name` stands for.
    fn resolve_entity(&self, name: Name) -> Name {
        let configuration = self.configurations.get(&name);
        let entity = configuration.and_then(|unit| get_suffix_key(&unit.tree.entity_name.item));
        entity.unwrap_or(name)
    }

    /// The keys of the entities that `entity` instantiates, or binds by a configuration.
    fn list_used_entities(&self, name: &Name, entity: &Entity) -> IndexSet<Name> {
        let mut names = Vec::new();
        for architecture in &entity.architectures {
            for region in architecture.list_regions() {
                for statement in region.statements {
                    if let ConcurrentStatement::Instance(instance) = &statement.statement.item {
                        names.extend(get_suffix_key(get_unit_name(&instance.unit)));
                    }
                }
                for declaration in region.declarations {
                    if let Declaration::Configuration(specification) = &declaration.item
                        && let Some(
                            ast::EntityAspect::Entity(name, _)
                            | ast::EntityAspect::Configuration(name),
                        ) = &specification.bind_ind.entity_aspect
                    {
                        names.extend(get_suffix_key(&name.item));
                    }
                }
            }
        }
        for configuration in self.iter_configurations_of(name) {
            let tokens = self.configurations[configuration].tokens;
            names.extend(self.iter_selected_names(tokens).map(|(_, suffix)| suffix));
        }
        let entities = names.into_iter().map(|name| self.resolve_entity(name));
        entities.filter(|used| used != name).collect()
    }

    fn iter_configurations_of(&self, entity: &Name) -> impl Iterator<Item = &Name> {
        let names = self.configurations.keys();
        names.filter(move |name| self.resolve_entity((*name).clone()) == *entity)
    }

    /// The keys of each `prefix.suffix` in `tokens`.
    pub fn iter_selected_names(&self, tokens: &'a [Token]) -> impl Iterator<Item = (Name, Name)> {
        let source = self.source;
        let windows = tokens.array_windows();
        windows
            .filter(|[_, dot, _]| source.get_token_text(dot) == ".")
            .map(|[prefix, _, suffix]| {
                (
                    key(source.get_token_text(prefix)),
                    key(source.get_token_text(suffix)),
                )
            })
    }

    /// The entities in the hierarchy of `top`, in all their architectures.
    pub fn list_reachable_entities(&self, top: &Top) -> Vec<&Entity<'a>> {
        let mut names = IndexSet::from([top.entity.clone()]);
        let mut entities = Vec::new();
        let mut index = 0;
        while let Some(name) = names.get_index(index).cloned() {
            if let Some(entity) = self.entities.get(&name) {
                names.extend(self.list_used_entities(&name, entity));
                entities.push(entity);
            }
            index += 1;
        }
        entities
    }

    /// Selects the entity or configuration that `--top` names, or else the only entity that no other uses. A testbench,
    /// which has no ports, does not count unless there is nothing else.
    pub fn choose_top(&self, request: &Request) -> Result<Top, FormatError> {
        let requested = request.options.top.as_ref().map(key);
        let has_ports = |entity: &Entity| entity.declaration.tree.port_clause.is_some();
        let skips_testbenches = requested.is_none() && self.entities.values().any(has_ports);
        let entities = (self.entities.iter())
            .filter(|(_, entity)| has_ports(entity) || !skips_testbenches)
            .map(|(name, entity)| (name, entity, self.list_used_entities(name, entity)))
            .collect_vec();
        let candidates = entities.iter().map(|(name, entity, used)| Candidate {
            name,
            is_marked: false,
            is_black_box: entity.architectures.is_empty(),
            uses: used.iter().map(Name::as_str).collect(),
        });
        let options = ReadOptions {
            top: requested.clone().map(|name| self.resolve_entity(name)),
            ..ReadOptions::default()
        };
        let request = Request {
            options: &options,
            ..*request
        };
        let entity = Name::new(choose_top(&candidates.collect_vec(), &request)?);

        let mut configurations = self.iter_configurations_of(&entity).cloned().collect_vec();
        if let Some(name) = requested.filter(|name| configurations.contains(name)) {
            configurations = vec![name];
        }
        if configurations.len() > 1 {
            let names = configurations
                .iter()
                .map(|name| format!("`{name}`"))
                .join(", ");
            return Err(FormatError::new(format!(
                "choose a configuration of `{entity}` with --top NAME: it could be {names}"
            )));
        }
        let configuration = configurations.pop();
        Ok(Top {
            entity,
            configuration,
        })
    }
}
