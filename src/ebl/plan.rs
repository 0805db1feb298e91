//! Plans: the rule firings that solved a problem, their dependency graph, and its abstraction levels.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::production::Production;
use crate::base::stored_as_text;
use crate::expression::SyntaxError;

/// An edge of a literal-dependency graph: consequent `consequent` of step `from` satisfies antecedent `antecedent`
/// of the later step `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PlanLink {
    pub to: usize,
    pub antecedent: usize,
    pub from: usize,
    pub consequent: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The uninstantiated rules, in firing order.
    pub steps: Vec<Production>,
    pub links: Vec<PlanLink>,
    /// Pairs `(from, to)` in which step `from` erased a fact that would have matched an `UNLESS` of step `to`.
    pub erasure_dependencies: Vec<(usize, usize)>,
}

impl Plan {
    /// The sorted edges `(from, to)` of the rule-dependency graph.
    pub fn list_dependencies(&self) -> Vec<(usize, usize)> {
        self.links
            .iter()
            .map(|link| (link.from, link.to))
            .chain(self.erasure_dependencies.iter().copied())
            .sorted()
            .dedup()
            .collect()
    }

    /// For each step, the highest abstraction level that contains it. Level 0 is the whole plan, and each next level
    /// drops the leaves: the steps that no other depends on.
    pub fn compute_heights(&self) -> Vec<usize> {
        let mut heights = vec![0; self.steps.len()];
        for (from, to) in self.list_dependencies().into_iter().rev() {
            heights[from] = heights[from].max(heights[to] + 1);
        }
        heights
    }

    /// The subplan at each abstraction level, from level 0 to the last one that is not empty.
    pub fn iter_levels(&self) -> impl Iterator<Item = Self> {
        let heights = self.compute_heights();
        let extract_level = move |level| {
            let step_indices = heights
                .iter()
                .positions(|height| *height >= level)
                .collect_vec();
            self.extract_subplan(&step_indices)
        };
        (0..)
            .map(extract_level)
            .take_while(|plan| !plan.steps.is_empty())
    }

    /// The subplan induced by `step_indices`, which must be ascending.
    pub fn extract_subplan(&self, step_indices: &[usize]) -> Self {
        let renumber_edge = |from: usize, to: usize| {
            let from = step_indices.binary_search(&from).ok()?;
            let to = step_indices.binary_search(&to).ok()?;
            Some((from, to))
        };
        let renumber_link = |link: &PlanLink| {
            let (from, to) = renumber_edge(link.from, link.to)?;
            Some(PlanLink { from, to, ..*link })
        };
        Self {
            steps: step_indices
                .iter()
                .map(|index| self.steps[*index].clone())
                .collect(),
            links: self.links.iter().filter_map(renumber_link).collect(),
            erasure_dependencies: self
                .erasure_dependencies
                .iter()
                .filter_map(|(from, to)| renumber_edge(*from, *to))
                .collect(),
        }
    }

    /// Splits the plan into its connected components under `edges`, ordered by their first step.
    pub(super) fn find_connected_components(&self, edges: &[(usize, usize)]) -> Vec<Self> {
        let mut union_find = UnionFind::new(self.steps.len());
        for &(from, to) in edges {
            union_find.union(from, to);
        }

        let components = (0..self.steps.len())
            .into_group_map_by(|step| union_find.find(*step))
            .into_values();
        components
            .sorted()
            .map(|step_indices| self.extract_subplan(&step_indices))
            .collect()
    }

    /// The ascending indices of `final_steps` and of all steps that they transitively depend on.
    pub(super) fn find_required_steps(
        &self,
        final_steps: impl IntoIterator<Item = usize>,
    ) -> Vec<usize> {
        let mut is_required = vec![false; self.steps.len()];
        for step in final_steps {
            is_required[step] = true;
        }
        for (from, to) in self.list_dependencies().into_iter().rev() {
            is_required[from] |= is_required[to];
        }
        (0..self.steps.len())
            .filter(|step| is_required[*step])
            .collect()
    }
}

impl fmt::Display for PlanLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{} -> {}.{}",
            self.from, self.consequent, self.to, self.antecedent
        )
    }
}

impl FromStr for PlanLink {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let parse_endpoint = |text: &str| -> Option<(usize, usize)> {
            let (step, position) = text.trim().split_once('.')?;
            Some((step.parse().ok()?, position.parse().ok()?))
        };
        let endpoints = text
            .split_once("->")
            .and_then(|(from, to)| parse_endpoint(from).zip(parse_endpoint(to)));
        match endpoints {
            Some(((from, consequent), (to, antecedent))) if from < to => Ok(Self {
                to,
                antecedent,
                from,
                consequent,
            }),
            _ => Err(SyntaxError(
                "expected `part.consequent -> later part.antecedent`".into(),
            )),
        }
    }
}

stored_as_text!(PlanLink);
