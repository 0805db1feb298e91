//! The four explanation structures, and enumeration of the literal-dependency graphs that each allows
//! (Acosta and Huhns, 1988, Figure 9).

use std::ops::ControlFlow;

use itertools::Itertools;

use super::compose::{LiteralDependencyGraph, MacroruleComposer};
use super::plan::{Plan, PlanLink};

/// How much of a solution's structure a macrorule must keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExplanationStructure {
    /// Literal-dependency graph: each literal is fed as it was in the solution
    Ldg,
    /// Chronological-precedence graph: a rule may feed any later rule
    Cpg,
    /// Partial chronological-precedence graph: the same, but not across independent subproblems
    Pcpg,
    /// Rule-dependency graph: a rule feeds just the rules that it fed, in any way that unifies
    #[default]
    Rdg,
}

impl ExplanationStructure {
    /// Returns a one-line definition, for help texts.
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Ldg => "Literal-dependency graph: each literal is fed as it was in the solution",
            Self::Cpg => "Chronological-precedence graph: a rule may feed any later rule",
            Self::Pcpg => {
                "Partial chronological-precedence graph: the same, but not across independent subproblems"
            }
            Self::Rdg => {
                "Rule-dependency graph: a rule feeds just the rules that it fed, in any way that unifies"
            }
        }
    }

    pub const ALL: [Self; 4] = [Self::Ldg, Self::Cpg, Self::Pcpg, Self::Rdg];

    pub fn get_abbreviation(self) -> &'static str {
        ["LDG", "CPG", "PCPG", "RDG"][self as usize]
    }

    /// The sorted pairs `(from, to)` of step indices between which this structure allows a link.
    pub fn list_edges(self, plan: &Plan) -> Vec<(usize, usize)> {
        let steps = 0..plan.steps.len();
        match self {
            Self::Ldg | Self::Rdg => plan.list_dependencies(),
            Self::Cpg => steps.tuple_combinations().collect(),
            // Two steps belong to one subproblem if both are in the reflexive, transitive dependencies of one leaf.
            Self::Pcpg => {
                let dependencies = plan.list_dependencies();
                let leaves = steps.filter(|step| dependencies.iter().all(|(from, _)| from != step));
                leaves
                    .flat_map(|leaf| {
                        plan.find_required_steps([leaf])
                            .into_iter()
                            .tuple_combinations()
                    })
                    .sorted()
                    .dedup()
                    .collect()
            }
        }
    }
}

/// The enumeration exhausted its budget, or the visitor stopped it.
pub(super) struct EnumerationStopped;

/// Enumerates consistent literal-dependency graphs by backtracking over the source of each antecedent.
pub(super) struct GraphEnumerator<'a> {
    composer: &'a MacroruleComposer<'a>,
    /// The candidate links of each antecedent that has any, where `None` leaves it unlinked. The plan's own choice
    /// comes first, so that the plan's own graph is visited before any limit is reached.
    source_candidates: Vec<Vec<Option<PlanLink>>>,
    /// Pairs of steps that at least one link must join.
    required_edges: Vec<(usize, usize)>,
    only_maximal: bool,
}

impl<'a> GraphEnumerator<'a> {
    pub fn new(
        plan: &Plan,
        composer: &'a MacroruleComposer<'a>,
        explanation: ExplanationStructure,
        only_maximal: bool,
    ) -> Self {
        let edges = explanation.list_edges(plan);
        let mut source_candidates = Vec::new();
        for (to, step) in plan.steps.iter().enumerate() {
            for (antecedent, literal) in step.iter_literals() {
                let plan_link = plan
                    .links
                    .iter()
                    .find(|link| (link.to, link.antecedent) == (to, antecedent));
                let mut candidates = vec![plan_link.copied()];
                if explanation != ExplanationStructure::Ldg {
                    for &(from, _) in edges.iter().filter(|edge| edge.1 == to) {
                        for (consequent, term) in plan.steps[from].consequents.iter().enumerate() {
                            if term.get_head() == literal.get_head() {
                                candidates.push(Some(PlanLink {
                                    to,
                                    antecedent,
                                    from,
                                    consequent,
                                }));
                            }
                        }
                    }
                    candidates.push(None);
                }
                source_candidates.push(candidates.into_iter().unique().collect_vec());
            }
        }
        source_candidates.retain(|candidates| candidates != &[None]);

        let required_edges = if explanation == ExplanationStructure::Rdg {
            plan.links.iter().map(|link| (link.from, link.to)).collect()
        } else {
            Vec::new()
        };
        Self {
            composer,
            source_candidates,
            required_edges,
            only_maximal,
        }
    }

    /// Calls `visit` on each consistent graph. Each partial graph costs one unit of `budget`, plus one for each link.
    pub fn visit_graphs(
        &self,
        budget: &mut usize,
        mut visit: impl FnMut(&LiteralDependencyGraph, &mut usize) -> ControlFlow<EnumerationStopped>,
    ) -> ControlFlow<EnumerationStopped> {
        let Some(empty_graph) = self.composer.create_empty_graph() else {
            return ControlFlow::Continue(());
        };

        // `depth` is the number of entries of `source_candidates` for which a choice has been made.
        let mut stack = vec![(0, empty_graph)];
        while let Some((depth, graph)) = stack.pop() {
            let Some(remaining_budget) = budget.checked_sub(1 + graph.links.len()) else {
                return ControlFlow::Break(EnumerationStopped);
            };
            *budget = remaining_budget;
            if !self.can_connect_required_edges(&graph, depth) {
                continue;
            }

            if let Some(candidates) = self.source_candidates.get(depth) {
                for candidate in candidates.iter().rev() {
                    let extended_graph = match candidate {
                        Some(link) => self.composer.try_add_link(&graph, *link),
                        None => Some(graph.clone()),
                    };
                    if let Some(extended_graph) = extended_graph {
                        stack.push((depth + 1, extended_graph));
                    }
                }
            } else if !self.only_maximal || self.is_maximal(&graph) {
                visit(&graph, budget)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether no candidate link can be added to `graph`.
    fn is_maximal(&self, graph: &LiteralDependencyGraph) -> bool {
        self.iter_links_from(0)
            .all(|link| self.composer.try_add_link(graph, *link).is_none())
    }

    /// The candidate links of all antecedents from index `depth` on.
    fn iter_links_from(&self, depth: usize) -> impl Iterator<Item = &PlanLink> {
        self.source_candidates[depth..].iter().flatten().flatten()
    }

    /// Whether each required edge that the choice at `depth - 1` could have provided is in `graph`, or can still be
    /// provided by a later choice.
    fn can_connect_required_edges(&self, graph: &LiteralDependencyGraph, depth: usize) -> bool {
        let Some(last_candidates) = self.source_candidates[..depth].last() else {
            return true;
        };

        let get_edge = |link: &PlanLink| (link.from, link.to);
        let can_connect = |edge: (usize, usize)| {
            graph
                .links
                .iter()
                .rev()
                .chain(self.iter_links_from(depth))
                .any(|link| get_edge(link) == edge)
        };
        last_candidates
            .iter()
            .flatten()
            .map(get_edge)
            .filter(|edge| self.required_edges.contains(edge))
            .all(can_connect)
    }
}
