//! The abstraction order: one macrorule is an abstraction of another if its plan is a proper subgraph of the other's.

use std::cmp::Reverse;

use itertools::Itertools;

use super::macrorule::Macrorule;
use super::plan::PlanLink;

/// The most partial embeddings tried before two plans are treated as unrelated. It bounds an exponential search.
const MAX_EMBEDDING_ATTEMPTS: usize = 10_000;

impl Macrorule {
    /// Whether `self.parts` is a non-empty proper subsequence of `other.parts`, under an embedding that maps each link
    /// of `self` to a link of `other`. Searches for the embedding by backtracking.
    pub fn is_abstraction_of(&self, other: &Self) -> bool {
        if self.parts.is_empty() || self.parts.len() >= other.parts.len() {
            return false;
        }

        // An embedding holds the index in `other.parts` of each element of a prefix of `self.parts`.
        let mut stack: Vec<Vec<usize>> = vec![Vec::new()];
        for _ in 0..MAX_EMBEDDING_ATTEMPTS {
            let Some(embedding) = stack.pop() else { break };
            let Some(part) = self.parts.get(embedding.len()) else {
                return true;
            };

            let preserves_links = |to: usize| {
                self.links
                    .iter()
                    .filter(|link| link.to == embedding.len())
                    .all(|link| {
                        let from = embedding[link.from];
                        other.links.contains(&PlanLink { from, to, ..*link })
                    })
            };
            let first_free_index = embedding.last().map_or(0, |last| last + 1);
            for index in (first_free_index..other.parts.len()).rev() {
                if other.parts[index] == *part && preserves_links(index) {
                    stack.push([&embedding[..], &[index]].concat());
                }
            }
        }
        false
    }
}

/// Sorts `macrorules` into retrieval order, in which each macrorule precedes all of its abstractions.
pub fn sort_by_specificity<'a>(
    macrorules: impl IntoIterator<Item = &'a Macrorule>,
) -> Vec<&'a Macrorule> {
    macrorules
        .into_iter()
        .sorted_by_key(|macrorule| Reverse((macrorule.parts.len(), macrorule.links.len())))
        .collect()
}

/// Finds the immediate abstractions of `specific` among `candidates`: those with no other candidate in between.
pub fn find_abstractions<'a>(
    specific: &Macrorule,
    candidates: impl IntoIterator<Item = &'a Macrorule>,
) -> Vec<&'a Macrorule> {
    find_nearest_related(specific, candidates, |lower, upper| {
        upper.is_abstraction_of(lower)
    })
}

/// Finds the immediate refinements of `general` among `candidates`. The inverse of [`find_abstractions`].
pub fn find_refinements<'a>(
    general: &Macrorule,
    candidates: impl IntoIterator<Item = &'a Macrorule>,
) -> Vec<&'a Macrorule> {
    find_nearest_related(general, candidates, |lower, upper| {
        lower.is_abstraction_of(upper)
    })
}

/// Finds the immediate successors of `origin` in the partial order `precedes`, among the `candidates` with its context.
fn find_nearest_related<'a>(
    origin: &Macrorule,
    candidates: impl IntoIterator<Item = &'a Macrorule>,
    precedes: fn(&Macrorule, &Macrorule) -> bool,
) -> Vec<&'a Macrorule> {
    let successors = candidates
        .into_iter()
        .filter(|candidate| candidate.context == origin.context && precedes(origin, candidate))
        .sorted_by_key(|candidate| candidate.parts.len().abs_diff(origin.parts.len()));

    let mut nearest: Vec<&Macrorule> = Vec::new();
    for successor in successors {
        if !nearest.iter().any(|nearer| precedes(nearer, successor)) {
            nearest.push(successor);
        }
    }
    nearest
}
