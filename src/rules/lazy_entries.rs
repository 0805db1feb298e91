//! Determines which entries of a library can be loaded lazily, and the circuit features that each requires.
//!
//! The analysis is syntactic: rules are not elaborated, so the features must hold at all parameter values.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::circuit_features::{MAX_CHAIN_LENGTH, hash_chain, hash_reachable_name};
use super::function_index::FunctionIndex;
use super::lazy_index::RequiredFeature;
use super::library::Library;
use super::rule::Rule;
use super::subject_circuit::get_type_family;
use crate::base::Name;
use crate::elaboration::{
    AssignTarget, BlockCall, BlockCatalog, BodyStatement, Definition, WireExpr,
};
use crate::expression::Expr;

/// Bounds the chains that one rule side requires. More would enlarge the index and add little selectivity.
const MAX_REQUIRED_CHAINS: usize = 32;
/// Bounds the nets and inverters that are followed to find a driver, so that cyclic net definitions terminate.
const MAX_TRACE_STEPS: usize = 100;

/// A macrorule, or a rule together with the learned block type that only it uses.
#[derive(Clone, Debug, Default)]
pub struct LazyEntry {
    /// For each item of the entry, the name of the [`Library`] field that holds it and its index there.
    pub locations: Vec<(&'static str, usize)>,
    /// The entry is loaded once all features of one of these sets have been seen.
    pub feature_sets: Vec<Vec<RequiredFeature>>,
}

impl Library {
    /// The entries that cannot affect a design that lacks their features. All other items must always be loaded.
    pub fn list_lazy_entries(&self) -> Vec<LazyEntry> {
        let mut entries = self.list_lazy_rules();
        for (index, macrorule) in self.macrorules.iter().enumerate() {
            // A macrorule without a design context belongs to a fact domain, so no circuit triggers it.
            let mut feature_sets = Vec::new();
            if macrorule.context.is_some() {
                feature_sets.push(
                    macrorule
                        .parts
                        .iter()
                        .map(|part| hash_reachable_name(part))
                        .collect(),
                );
            }
            entries.push(LazyEntry {
                locations: vec![("macrorules", index)],
                feature_sets,
            });
        }
        entries
    }

    fn list_lazy_rules(&self) -> Vec<LazyEntry> {
        let overridden_rules: FxHashSet<&Name> = self
            .replaced
            .iter()
            .flat_map(|replacement| replacement.by.iter().chain([&replacement.rule]))
            .chain(&self.retracted)
            .collect();
        let block_indices: FxHashMap<&Name, usize> = self
            .blocks
            .iter()
            .enumerate()
            .map(|(index, definition)| (&definition.name, index))
            .collect();
        let reference_counts = self.iter_type_references().counts();
        let primitives = BlockCatalog::from_primitives();

        let mut loaded_categories = FxHashSet::default();
        let mut entries = Vec::new();
        for (rule_index, rule) in self.rules.iter().enumerate() {
            // A rule that implements a block type is lazy only if it is learned and nothing else refers to that type.
            let mut locations = Vec::new();
            let mut learned_type = None;
            if let Some(type_name) = &rule.implements {
                let Some(&block_index) = block_indices.get(type_name) else {
                    continue;
                };
                if rule.origin.is_none() || reference_counts[type_name] != 1 {
                    continue;
                }
                locations.push(("blocks", block_index));
                learned_type = Some(&self.blocks[block_index]);
            }
            locations.push(("rules", rule_index));

            if overridden_rules.contains(&rule.name) {
                continue;
            }
            let Some(feature_sets) = compute_feature_sets(rule, learned_type, &primitives) else {
                continue;
            };

            // Synthesis runs extra passes if any learned rule, or any with parameters, is loaded. The first rule of
            // each category is therefore always loaded.
            let parameters =
                learned_type.map_or(&rule.parameters, |definition| &definition.parameters);
            let is_first_of_category =
                loaded_categories.insert((rule.origin.is_some(), !parameters.is_empty()));
            if !is_first_of_category {
                entries.push(LazyEntry {
                    locations,
                    feature_sets,
                });
            }
        }
        entries
    }

    /// The block type name of every call in a rule or definition, and of every `implements`.
    fn iter_type_references(&self) -> impl Iterator<Item = &Name> {
        let rule_bodies = self.rules.iter().flat_map(|rule| {
            let case_bodies = rule.cases.iter().map(|case| &case.body);
            [&rule.left, &rule.right, &rule.condition]
                .into_iter()
                .chain(case_bodies)
        });
        rule_bodies
            .flat_map(|body| collect_calls(body))
            .map(|call| &call.block)
            .chain(self.blocks.iter().flat_map(Definition::iter_block_types))
            .chain(self.rules.iter().flat_map(|rule| &rule.implements))
    }
}

/// The feature sets that trigger `rule`, whose left side is the body of `learned_type` if that is given. Returns `None`
/// if the rule may belong in the function index, or if its structure depends on its parameters.
fn compute_feature_sets(
    rule: &Rule,
    learned_type: Option<&Definition>,
    primitives: &BlockCatalog,
) -> Option<Vec<Vec<RequiredFeature>>> {
    let (left, parameters, inputs) = match learned_type {
        Some(definition) => (&definition.body, &definition.parameters, &definition.inputs),
        None => (&rule.left, &rule.parameters, &rule.inputs),
    };
    let may_be_function_indexed = parameters.is_empty()
        && inputs.len() <= FunctionIndex::MAX_INPUTS
        && inputs.iter().all(|port| port.width == Expr::Int(1));
    let has_cases = !rule.cases.is_empty()
        || learned_type.is_some_and(|definition| !definition.cases.is_empty());
    if may_be_function_indexed || has_cases {
        return None;
    }

    let mut feature_sets = Vec::new();
    let mut called_types = Vec::new();
    for statements in [left, &rule.right] {
        let calls = collect_calls(statements);
        if calls
            .iter()
            .any(|call| get_type_family(&call.block).is_some())
        {
            let side = RuleSide {
                statements,
                operators: &rule.operators,
            };
            feature_sets.push(side.collect_required_chains());
        }
        called_types.extend(calls.into_iter().map(|call| &call.block));
    }

    // Blocks of a composite type that a rule mentions are not inlined, even where the rule does not match, so each such
    // type is a trigger on its own.
    let composite_types = called_types
        .into_iter()
        .filter(|name| !primitives.is_reserved(name))
        .chain(&rule.implements)
        .unique();
    feature_sets.extend(composite_types.map(|name| vec![hash_reachable_name(name)]));
    Some(feature_sets)
}

/// All block calls in `statements`, including nested ones, in preorder.
fn collect_calls(statements: &[BodyStatement]) -> Vec<&BlockCall> {
    let mut calls = Vec::new();
    for statement in statements {
        let BodyStatement::Assign(_, wire) = statement else {
            continue;
        };
        wire.visit_preorder(&mut |wire| {
            if let WireExpr::Call(call) = wire {
                calls.push(&**call);
            }
        });
    }
    calls
}

struct RuleSide<'a> {
    statements: &'a [BodyStatement],
    /// The rule's operator families. A block whose type can be substituted is not part of any required chain.
    operators: &'a [Vec<Name>],
}

impl<'a> RuleSide<'a> {
    /// The hashes of the chains that the side has at all parameter values, without those contained in a longer chain.
    fn collect_required_chains(&self) -> Vec<RequiredFeature> {
        let chains = self.enumerate_chains();
        let is_subsumed = |chain: &[&str]| {
            chains.iter().any(|other| {
                other.len() > chain.len() && other.windows(chain.len()).contains(&chain)
            })
        };
        chains
            .iter()
            .unique()
            .take(MAX_REQUIRED_CHAINS)
            .filter(|chain| !is_subsumed(chain))
            .map(|chain| hash_chain(chain))
            .collect()
    }

    /// The chains that follow whole nets between calls without a repetition count.
    fn enumerate_chains(&self) -> Vec<Vec<&'a str>> {
        // Each pending call comes with the prefix of the chain that leads to it. An empty prefix starts a new chain.
        let mut pending: Vec<(&BlockCall, Vec<&str>)> = Vec::new();
        for statement in self.statements {
            if let BodyStatement::Assign(_, wire) = statement
                && let Some(call) = self.find_driver(wire)
            {
                pending.push((call, Vec::new()));
            }
        }

        let mut chains = Vec::new();
        let mut visited_starts = FxHashSet::default();
        while let Some((call, prefix)) = pending.pop() {
            let is_substitutable = self
                .operators
                .iter()
                .any(|family| family.first() == Some(&call.block));
            let chain = match get_type_family(&call.block) {
                Some(family) if !is_substitutable => Some([&prefix[..], &[family]].concat()),
                _ => None,
            };
            chains.extend(chain.clone());

            let is_start = prefix.is_empty();
            if is_start && !visited_starts.insert(std::ptr::from_ref(call)) {
                continue;
            }
            for driver in call
                .inputs
                .iter()
                .filter_map(|input| self.find_driver(&input.wire))
            {
                if is_start {
                    pending.push((driver, Vec::new()));
                }
                if let Some(chain) = &chain
                    && chain.len() < MAX_CHAIN_LENGTH
                {
                    pending.push((driver, chain.clone()));
                }
            }
        }
        chains
    }

    /// The call that drives all of `wire`, through any inverters and buffers. Returns `None` for a repeated call.
    fn find_driver(&self, mut wire: &'a WireExpr) -> Option<&'a BlockCall> {
        for _ in 0..MAX_TRACE_STEPS {
            wire = match wire {
                WireExpr::Call(call) if call.count.is_some() => return None,
                WireExpr::Call(call) if get_type_family(&call.block).is_some() => {
                    return Some(call);
                }
                WireExpr::Call(call) => &call.inputs.first()?.wire,
                WireExpr::Net(net) => self.find_assignment(net)?,
                _ => return None,
            };
        }
        None
    }

    /// The right-hand side of the first statement whose only target is `net`.
    fn find_assignment(&self, net: &Name) -> Option<&'a WireExpr> {
        for statement in self.statements {
            if let BodyStatement::Assign(targets, wire) = statement
                && let [AssignTarget::Net(name, _)] = &targets[..]
                && name == net
            {
                return Some(wire);
            }
        }
        None
    }
}
