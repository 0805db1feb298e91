//! Parses the crate's source files, and resolves each import to the file that defines the item.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use itertools::Itertools;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

type ItemPath = Vec<String>;

pub struct SourceFile {
    /// The path from the crate root, such as `passes::mapping`. Empty for `lib.rs`.
    pub module: String,
    /// The file without its `#[cfg(test)]` modules.
    pub syntax: syn::File,
    pub code_line_count: usize,
    /// The path of each name that a top-level `use` brings into scope.
    aliases: BTreeMap<String, ItemPath>,
    /// Every path that the file imports or mentions. Re-exports are left out.
    paths: BTreeSet<ItemPath>,
}

pub struct SourceTree {
    files: BTreeMap<String, SourceFile>,
}

/// A use in the file `importer` of an `item` that the file `source` defines.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import<'a> {
    pub importer: &'a str,
    pub source: &'a str,
    item: String,
}

impl fmt::Display for Import<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}::{}", self.importer, self.source, self.item)
    }
}

impl SourceTree {
    pub fn read_crate() -> Self {
        let mut files = Vec::new();
        read_directory(Path::new("src"), "", &mut files);
        Self::parse_files(
            files
                .iter()
                .map(|(module, text)| (module.as_str(), text.as_str())),
        )
    }

    /// Parses pairs of a module path and its source text.
    pub fn parse_files<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let files = files
            .into_iter()
            .map(|(module, text)| (module.to_string(), SourceFile::parse_text(module, text)))
            .collect();
        Self { files }
    }

    pub fn iter_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.values()
    }

    pub fn list_imports(&self) -> BTreeSet<Import<'_>> {
        let mut imports = BTreeSet::new();
        for file in self.iter_files() {
            for path in &file.paths {
                if let Some((source, Some(item))) = self.resolve_path(file, path)
                    && source.module != file.module
                {
                    imports.insert(Import {
                        importer: &file.module,
                        source: &source.module,
                        item,
                    });
                }
            }
        }
        imports
    }

    /// Returns the file that `path` names when written in `file`, and the item in it unless `path` names the module.
    /// Returns `None` for a path into another crate, or to a local name.
    fn resolve_path<'a>(
        &'a self,
        file: &'a SourceFile,
        path: &[String],
    ) -> Option<(&'a SourceFile, Option<String>)> {
        let mut current = file;
        for (index, segment) in path.iter().enumerate() {
            let child = self.files.get(&join_module(&current.module, segment));
            let alias = current
                .aliases
                .get(segment)
                .filter(|alias| alias[0] != *segment);
            let is_last = index + 1 == path.len();
            current = match segment.as_str() {
                "crate" => &self.files[""],
                "self" => current,
                "super" => {
                    &self.files[current
                        .module
                        .rsplit_once("::")
                        .map_or("", |(parent, _)| parent)]
                }
                // A function may have the name of its module.
                _ if let Some(alias) = current.aliases.get(segment)
                    && is_last
                    && alias.len() > 1
                    && child.is_some() =>
                {
                    return self.resolve_path(current, alias);
                }
                _ if let Some(child) = child => child,
                _ if let Some(alias) = alias => match self.resolve_path(current, alias)? {
                    (module, None) => module,
                    item => return Some(item),
                },
                _ if index == 0 => return None,
                _ => return Some((current, Some(segment.clone()))),
            };
        }
        Some((current, None))
    }
}

impl SourceFile {
    fn parse_text(module: &str, text: &str) -> Self {
        let mut syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{module}: {error}"));
        let (tests, items): (Vec<Item>, Vec<Item>) =
            syntax.items.into_iter().partition(is_test_module);
        syntax.items = items;

        let test_lines = tests
            .iter()
            .map(|item| item.span().start().line..=item.span().end().line)
            .collect_vec();
        let code_line_count = (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, line)| !line.is_empty() && !line.starts_with("//"))
            .filter(|(number, _)| !test_lines.iter().any(|lines| lines.contains(number)))
            .count();

        let mut aliases = BTreeMap::new();
        for item in &syntax.items {
            if let Item::Use(declaration) = item {
                let leaves = flatten_use_tree(&declaration.tree, &[]);
                aliases.extend(leaves.into_iter().filter(|(name, _)| name != "*"));
            }
        }
        let mut collector = PathCollector::default();
        collector.visit_file(&syntax);
        Self {
            module: module.into(),
            syntax,
            code_line_count,
            aliases,
            paths: collector.paths,
        }
    }

    pub fn uses_crate(&self, name: &str) -> bool {
        self.paths.iter().any(|path| path[0] == name)
    }
}

#[derive(Default)]
struct PathCollector {
    paths: BTreeSet<ItemPath>,
}

impl Visit<'_> for PathCollector {
    fn visit_item_use(&mut self, declaration: &syn::ItemUse) {
        if matches!(declaration.vis, syn::Visibility::Inherited) {
            let leaves = flatten_use_tree(&declaration.tree, &[]);
            self.paths.extend(leaves.into_iter().map(|(_, path)| path));
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A single segment is a local name, or is covered by its `use`.
        if path.segments.len() > 1 {
            self.paths.insert(
                path.segments
                    .iter()
                    .map(|segment| segment.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    /// Reads the arguments of macros and `derive` attributes, where they parse as expressions.
    fn visit_token_stream(&mut self, tokens: &proc_macro2::TokenStream) {
        let parser = Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated;
        for argument in syn::parse::Parser::parse2(parser, tokens.clone()).unwrap_or_default() {
            self.visit_expr(&argument);
        }
    }
}

/// Returns each name that `tree` brings into scope, with its path after `prefix`.
fn flatten_use_tree(tree: &UseTree, prefix: &[String]) -> Vec<(String, ItemPath)> {
    let append_segment = |segment: &dyn ToString| [prefix, &[segment.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten_use_tree(&path.tree, &append_segment(&path.ident)),
        UseTree::Name(name) if name.ident == "self" => {
            vec![(prefix[prefix.len() - 1].clone(), prefix.into())]
        }
        UseTree::Name(name) => vec![(name.ident.to_string(), append_segment(&name.ident))],
        UseTree::Rename(alias) => vec![(alias.rename.to_string(), append_segment(&alias.ident))],
        UseTree::Glob(_) => vec![("*".into(), append_segment(&"*"))],
        UseTree::Group(group) => group
            .items
            .iter()
            .flat_map(|item| flatten_use_tree(item, prefix))
            .collect(),
    }
}

fn is_test_module(item: &Item) -> bool {
    let Item::Mod(module) = item else {
        return false;
    };
    module
        .attrs
        .iter()
        .filter_map(|attribute| attribute.meta.require_list().ok())
        .any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

fn join_module(parent: &str, child: &str) -> String {
    if parent.is_empty() {
        child.into()
    } else {
        format!("{parent}::{child}")
    }
}

/// Appends the module path and the text of each source file under `directory`, which holds the module `module`.
fn read_directory(directory: &Path, module: &str, files: &mut Vec<(String, String)>) {
    for entry in directory.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        if path.is_dir() {
            read_directory(&path, &join_module(module, stem), files);
            continue;
        }
        let file_module = match stem {
            "lib" | "mod" => module.into(),
            // These are `#[cfg(test)]` modules in files of their own.
            "tests" | "testing" => continue,
            _ => join_module(module, stem),
        };
        if path.extension().is_some_and(|extension| extension == "rs") {
            files.push((file_module, std::fs::read_to_string(&path).unwrap()));
        }
    }
}
