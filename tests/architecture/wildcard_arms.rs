//! Finds `match` arms that would silently accept a new block type.

use syn::Pat;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

/// The enums whose variants together name a block type.
const BLOCK_TYPE_ENUMS: [&str; 6] = [
    "BlockType",
    "WordOperator",
    "Gate",
    "ShiftKind",
    "BlackBoxKind",
    "Device",
];

/// Returns the line of each unguarded `_` or binding arm in a `match` whose patterns name a block type.
pub fn find_wildcard_arms(file: &syn::File) -> Vec<usize> {
    let mut finder = WildcardFinder::default();
    finder.visit_file(file);
    finder.lines
}

#[derive(Default)]
struct WildcardFinder {
    /// The type of the enclosing `impl`, which `Self` stands for.
    self_type: String,
    lines: Vec<usize>,
}

impl Visit<'_> for WildcardFinder {
    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let syn::Type::Path(self_type) = &*item.self_ty {
            self.self_type = self_type.path.segments.last().unwrap().ident.to_string();
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_expr_match(&mut self, expression: &syn::ExprMatch) {
        let mut names = NameCollector::default();
        for arm in &expression.arms {
            names.visit_pat(&arm.pat);
        }
        let is_over_block_types = names.0.iter().any(|name| {
            let name = if name == "Self" {
                &self.self_type
            } else {
                name
            };
            BLOCK_TYPE_ENUMS.contains(&name.as_str())
        });
        for arm in &expression.arms {
            if is_over_block_types && arm.guard.is_none() && is_wildcard(&arm.pat) {
                self.lines.push(arm.span().start().line);
            }
        }
        visit::visit_expr_match(self, expression);
    }
}

fn is_wildcard(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) => true,
        Pat::Ident(binding) => {
            binding.subpat.is_none() && binding.ident.to_string().starts_with(char::is_lowercase)
        }
        Pat::Tuple(tuple) => tuple.elems.iter().all(is_wildcard),
        _ => false,
    }
}

/// Collects the segments of every path in a pattern.
#[derive(Default)]
struct NameCollector(Vec<String>);

impl Visit<'_> for NameCollector {
    fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
        self.0.push(segment.ident.to_string());
    }
}
