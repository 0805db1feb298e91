//! Extracts the plan of a derivation, which is Argo's rule-dependency graph: the rule that replaced each block, linked
//! to the rules that replaced the blocks that it introduced.
//!
//! A plan contains type names but no parameters, so it applies at any width. Blocks that are refined identically form a
//! single step, and a recursive use of a block type stays an unexpanded subgoal.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::Name;
use crate::ebl::{Antecedent, AntecedentKind, DESIGN_GOAL, Plan, PlanLink, Production, Term};
use crate::ir::{BlockType, Circuit};
use crate::rules::MacroruleStore;
use crate::verify::{
    Derivation, Refinement, RuleDirection, RuleInstance, Stage, apply_choices, apply_rewrite,
};

/// Bounds the decisions that are expanded for one plan, since unfolding the graph into a tree can take exponential
/// time. Further subgoals stay unexpanded.
const MAX_VISITS: usize = 2_000;

/// The distinct word-level steps of a derivation, with their dependencies.
#[derive(Clone, Debug, Default)]
pub struct DecisionGraph {
    /// The name of the design.
    pub source: Name,
    pub(crate) nodes: Vec<RuleDecision>,
    /// The indices of the decisions on blocks of the specification itself.
    pub(super) roots: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct RuleDecision {
    /// The type of the replaced block, or of the last one if the rule replaced several.
    pub block_type: BlockType,
    /// The name of the rule, or the type name if the block was replaced by its definition.
    pub rule: Name,
    pub direction: RuleDirection,
    /// The indices of the decisions on the blocks that this one introduced.
    children: Vec<usize>,
}

/// A decision graph unfolded from one node, with type names in place of block types.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct GoalTree {
    goal: Name,
    /// `None` for an unexpanded subgoal.
    rule: Option<Name>,
    subgoals: Vec<GoalTree>,
}

/// For each block type, the index of the latest decision that introduced it.
pub(super) type ProducerMap = FxHashMap<BlockType, usize>;

impl DecisionGraph {
    /// Collects the manual steps of `derivation`, and its stages up to the first that is not word-level.
    pub fn from_derivation(derivation: &Derivation) -> Self {
        let mut graph = Self {
            source: derivation.start.name().clone(),
            ..Self::default()
        };
        let mut producers = ProducerMap::default();
        for instance in &derivation.manual_steps {
            graph.add_instance(instance, &mut producers);
        }

        let mut circuit = derivation.start.clone();
        for stage in &derivation.stages {
            match stage {
                Stage::Inline(blocks) => {
                    let inlined_blocks: FxHashSet<_> = blocks.iter().collect();
                    let inlined_types = circuit
                        .iter_blocks()
                        .filter(|block| inlined_blocks.contains(&block.id))
                        .map(|block| block.block_type)
                        .unique();
                    for block_type in inlined_types {
                        if let BlockType::Composite(composite) = block_type {
                            graph.add_step(
                                block_type,
                                block_type.get_type_name(),
                                RuleDirection::Forward,
                                composite.body(),
                                &mut producers,
                            );
                        }
                    }
                    circuit = circuit.inline_blocks(|block| inlined_blocks.contains(&block.id));
                }
                Stage::Rewrite(rewrite) => {
                    for instance in &rewrite.instances {
                        graph.add_instance(instance, &mut producers);
                    }
                    let Ok(rewritten) = apply_rewrite(&circuit, rewrite) else {
                        break;
                    };
                    circuit = rewritten;
                }
                Stage::Choose(choices) => match apply_choices(&circuit, choices) {
                    Ok(resolved) => circuit = resolved,
                    Err(_) => break,
                },
                Stage::RemoveInitialValues(_) => circuit = circuit.without_initial_values(),
                Stage::Refine(refinement) => graph.add_refinement(refinement, &producers),
                Stage::Latches(latch_circuit) => circuit = Circuit::clone(latch_circuit),
                _ => break,
            }
        }
        graph
    }

    fn add_instance(&mut self, instance: &RuleInstance, producers: &mut ProducerMap) {
        if let Some(last_block) = instance.from.iter_blocks().next_back() {
            self.add_step(
                last_block.block_type,
                &instance.rule,
                instance.direction,
                &instance.to,
                producers,
            );
        }
    }

    /// Adds the decision that replaced `block_type`, and makes it the producer of the block types in `replacement`.
    fn add_step(
        &mut self,
        block_type: &BlockType,
        rule: &str,
        direction: RuleDirection,
        replacement: &Circuit,
        producers: &mut ProducerMap,
    ) {
        let index = self.nodes.len();
        self.nodes.push(RuleDecision {
            block_type: block_type.clone(),
            rule: rule.into(),
            direction,
            children: Vec::new(),
        });
        self.link_to_producer(index, producers);
        for introduced_type in replacement.block_types() {
            producers.insert(introduced_type.clone(), index);
        }
    }

    /// Adds one decision for each implementation in `refinement`. Part indices that are out of range are ignored.
    pub(super) fn add_refinement(&mut self, refinement: &Refinement, producers: &ProducerMap) {
        let first_index = self.nodes.len();
        let implementation_count = refinement.implementations.len();
        let list_decisions = |parts: &[Option<usize>]| {
            parts
                .iter()
                .flatten()
                .filter(|part| **part < implementation_count)
                .unique()
                .map(|part| first_index + part)
                .collect_vec()
        };

        for implementation in &refinement.implementations {
            self.nodes.push(RuleDecision {
                block_type: implementation.block_type.clone(),
                rule: implementation.rule.clone(),
                direction: RuleDirection::Forward,
                children: list_decisions(&implementation.parts),
            });
        }
        for decision in list_decisions(&refinement.parts) {
            self.link_to_producer(decision, producers);
        }
    }

    /// Makes `decision` a child of the producer of its block type, or a root if there is none.
    fn link_to_producer(&mut self, decision: usize, producers: &ProducerMap) {
        match producers.get(&self.nodes[decision].block_type) {
            Some(producer) => self.nodes[*producer].children.push(decision),
            None => self.roots.push(decision),
        }
    }

    /// The plan of the whole design. Its first step, [`MacroruleStore::WHOLE_DESIGN`], represents the specification.
    pub fn build_plan(&self) -> Plan {
        let mut remaining_visits = MAX_VISITS;
        let tree = GoalTree {
            goal: DESIGN_GOAL.into(),
            rule: Some(MacroruleStore::WHOLE_DESIGN.into()),
            subgoals: self.build_trees(&self.roots, &mut Vec::new(), &mut remaining_visits),
        };
        tree.to_plan()
    }

    /// The distinct plans that are rooted at any decision.
    pub fn build_subgoal_plans(&self) -> Vec<Plan> {
        let trees = (0..self.nodes.len()).map(|decision| {
            let mut remaining_visits = MAX_VISITS;
            self.build_tree(decision, &mut Vec::new(), &mut remaining_visits)
        });
        trees.sorted().dedup().map(|tree| tree.to_plan()).collect()
    }

    /// The distinct goal trees of `decisions`, sorted.
    fn build_trees<'a>(
        &'a self,
        decisions: &[usize],
        ancestor_goals: &mut Vec<&'a str>,
        remaining_visits: &mut usize,
    ) -> Vec<GoalTree> {
        decisions
            .iter()
            .map(|decision| self.build_tree(*decision, ancestor_goals, remaining_visits))
            .sorted()
            .dedup()
            .collect()
    }

    /// Unfolds the graph from `decision`. A goal that is among `ancestor_goals` is recursive, and is not expanded.
    fn build_tree<'a>(
        &'a self,
        decision: usize,
        ancestor_goals: &mut Vec<&'a str>,
        remaining_visits: &mut usize,
    ) -> GoalTree {
        let RuleDecision {
            block_type,
            rule,
            children,
            ..
        } = &self.nodes[decision];
        let goal = block_type.get_type_name();
        if *remaining_visits == 0 || ancestor_goals.contains(&goal) {
            return GoalTree {
                goal: goal.into(),
                rule: None,
                subgoals: Vec::new(),
            };
        }

        *remaining_visits -= 1;
        ancestor_goals.push(goal);
        let subgoals = self.build_trees(children, ancestor_goals, remaining_visits);
        ancestor_goals.pop();
        GoalTree {
            goal: goal.into(),
            rule: Some(rule.clone()),
            subgoals,
        }
    }
}

impl GoalTree {
    /// One production per expanded goal, in preorder. Its antecedent is the goal and its consequents are the subgoals.
    fn to_plan(&self) -> Plan {
        let mut plan = Plan::default();
        // Each pending tree comes with the step index and consequent index of its goal in the parent.
        let mut pending = vec![(self, None)];
        while let Some((tree, parent)) = pending.pop() {
            let Some(rule) = &tree.rule else {
                continue;
            };

            let step_index = plan.steps.len();
            let goal = Term::new_constant(tree.goal.clone());
            plan.steps.push(Production {
                name: rule.clone(),
                antecedents: vec![Antecedent::new(AntecedentKind::Fact, [goal])],
                consequents: tree
                    .subgoals
                    .iter()
                    .map(|subgoal| Term::new_constant(subgoal.goal.clone()))
                    .collect(),
                is_rewrite_rule: true,
            });
            if let Some((from, consequent)) = parent {
                plan.links.push(PlanLink {
                    to: step_index,
                    antecedent: 0,
                    from,
                    consequent,
                });
            }

            for (consequent, subgoal) in tree.subgoals.iter().enumerate().rev() {
                pending.push((subgoal, Some((step_index, consequent))));
            }
        }
        plan
    }
}
