//! Checks the source tree against `docs/architecture.md`: module order, import cycles, and the trusted base.

mod source_tree;
mod wildcard_arms;

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use source_tree::SourceTree;
use wildcard_arms::find_wildcard_arms;

/// The trusted base is this many modules at the top of the table.
const TRUSTED_MODULE_COUNT: usize = 7;

/// Returns the module paths in the table of `docs/architecture.md`, such as `passes::mapping`, in order.
fn list_documented_modules() -> Vec<String> {
    std::fs::read_to_string("docs/architecture.md")
        .unwrap()
        .lines()
        .skip_while(|line| !line.starts_with("| `src/`"))
        .skip(2)
        .map_while(|row| row.split('|').nth(1))
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .map(|directory| directory.trim_end_matches('/').replace('/', "::"))
        .collect()
}

/// Returns the index in `layers` of the module that contains `module`.
fn find_layer(layers: &[String], module: &str) -> Option<usize> {
    layers
        .iter()
        .position(|layer| module == layer || module.starts_with(&format!("{layer}::")))
}

/// Describes each import of an item from a module that comes later in `layers`.
fn find_layer_violations(tree: &SourceTree, layers: &[String]) -> Vec<String> {
    tree.list_imports()
        .into_iter()
        .filter(|import| find_layer(layers, import.source) > find_layer(layers, import.importer))
        .map(|import| import.to_string())
        .collect()
}

/// Describes the imports within each set of files that depend on one another.
fn find_import_cycles(tree: &SourceTree) -> Vec<Vec<String>> {
    let imports = tree.list_imports();
    let modules = tree
        .iter_files()
        .map(|file| file.module.as_str())
        .collect_vec();
    let find_index =
        |module: &str| modules.iter().position(|known| *known == module).unwrap() as u32;
    let edges = imports
        .iter()
        .map(|import| (find_index(import.importer), find_index(import.source)));
    tarjan_scc(&DiGraph::<(), ()>::from_edges(edges))
        .into_iter()
        .filter(|nodes| nodes.len() > 1)
        .map(|nodes| nodes.iter().map(|node| modules[node.index()]).collect_vec())
        .map(|component| {
            imports
                .iter()
                .filter(|import| component.contains(&import.importer))
                .filter(|import| component.contains(&import.source))
                .map(|import| import.to_string())
                .collect()
        })
        .collect()
}

#[test]
fn every_source_file_belongs_to_a_documented_module() {
    let layers = list_documented_modules();
    let tree = SourceTree::read_crate();
    let undocumented = tree
        .iter_files()
        .map(|file| file.module.as_str())
        .filter(|module| !["", "main", "passes"].contains(module))
        .filter(|module| find_layer(&layers, module).is_none())
        .collect_vec();
    assert!(undocumented.is_empty(), "{undocumented:#?}");
    for layer in &layers {
        assert!(
            tree.iter_files().any(|file| file.module == *layer),
            "{layer} does not exist"
        );
    }
}

#[test]
fn each_module_imports_only_modules_above_it() {
    let violations = find_layer_violations(&SourceTree::read_crate(), &list_documented_modules());
    assert!(violations.is_empty(), "{violations:#?}");
}

/// The window is exempt: its panels read the application state, which holds each panel's own state.
#[test]
fn files_have_no_import_cycle() {
    let mut cycles = find_import_cycles(&SourceTree::read_crate());
    cycles.retain(|imports| !imports.iter().all(|import| import.starts_with("gui::")));
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn only_the_command_line_imports_clap() {
    let tree = SourceTree::read_crate();
    let importers = tree
        .iter_files()
        .filter(|file| file.uses_crate("clap") && !file.module.starts_with("cli"))
        .map(|file| &file.module)
        .collect_vec();
    assert!(importers.is_empty(), "{importers:#?}");
}

/// Also prints the size of the trusted base, which `--nocapture` shows.
#[test]
fn trusted_base_has_no_wildcard_arm_over_block_types() {
    let layers = list_documented_modules();
    let tree = SourceTree::read_crate();
    let mut wildcard_arms = Vec::new();
    let mut total_line_count = 0;
    for (index, layer) in layers[..TRUSTED_MODULE_COUNT].iter().enumerate() {
        let mut line_count = 0;
        for file in tree.iter_files() {
            if find_layer(&layers, &file.module) == Some(index) {
                line_count += file.code_line_count;
                let lines = find_wildcard_arms(&file.syntax);
                wildcard_arms.extend(lines.iter().map(|line| format!("{}:{line}", file.module)));
            }
        }
        println!("{layer:12}{line_count:6}");
        total_line_count += line_count;
    }
    println!(
        "trusted base: {total_line_count} lines of code, without tests, comments and blank lines"
    );
    assert!(wildcard_arms.is_empty(), "{wildcard_arms:#?}");
}

#[test]
fn layer_check_finds_grouped_imports_and_inline_paths() {
    let layers = ["low".to_string(), "high".to_string()];
    for (source, violation_count) in [
        ("use crate::{high::{Item}, Other};", 1),
        ("use super::high::*;", 1),
        ("fn run() { crate::high::Item::new(); }", 1),
        ("fn run() { assert!(crate::high::Item::new()); }", 1),
        ("#[cfg(test)] mod tests { use crate::high::Item; }", 0),
    ] {
        let files = [("", ""), ("low", source), ("high", "pub struct Item;")];
        let violations = find_layer_violations(&SourceTree::parse_files(files), &layers);
        assert_eq!(violations.len(), violation_count, "{source}");
    }
}

#[test]
fn cycle_check_follows_reexports() {
    let count_cycles = |second: &str| {
        let files = [
            ("", ""),
            ("parent", "pub use first::A; pub use second::B;"),
            ("parent::first", "use super::B; pub struct A;"),
            ("parent::second", second),
        ];
        find_import_cycles(&SourceTree::parse_files(files)).len()
    };
    assert_eq!(count_cycles("pub struct B;"), 0);
    assert_eq!(count_cycles("use crate::parent::A; pub struct B;"), 1);
}

#[test]
fn wildcard_check_finds_only_arms_that_match_any_block_type() {
    for (source, arm_count) in [
        ("fn f() { match t { BlockType::Table(_) => 1, _ => 2 } }", 1),
        (
            "fn f() { match t { (Some(Gate::And), _) => 1, other => 2 } }",
            1,
        ),
        (
            "impl BlockType { fn f() { match self { Self::Table(_) => 1, _ => 2 } } }",
            1,
        ),
        (
            "fn f() { match t { BlockType::Table(_) => 1, BlockType::Cell(_) => 2 } }",
            0,
        ),
        (
            "impl Verdict { fn f() { match self { Self::Undecided => 1, _ => 2 } } }",
            0,
        ),
    ] {
        let arms = find_wildcard_arms(&syn::parse_file(source).unwrap());
        assert_eq!(arms.len(), arm_count, "{source}");
    }
}
