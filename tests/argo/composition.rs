//! Property test: on random rules, links and facts, a macrorule has the same effect as its parts applied in sequence.

use std::collections::BTreeSet;

use akin::ebl::{
    FactId, PlanLink, Production, ProductionMatcher, TypeLattice, WorkingMemory, compose_macrorule,
};
use fastrand::Rng;
use itertools::Itertools;

/// The sorted facts in working memory, and the number of expression evaluations.
type FinalState = (Vec<String>, usize);

fn capture_state(memory: &WorkingMemory) -> FinalState {
    (
        memory
            .iter_facts()
            .map(ToString::to_string)
            .sorted()
            .collect(),
        memory.evaluation_count(),
    )
}

fn build_lattice() -> TypeLattice {
    let parents = akin::formats::ron::parse(r#"{"Both": ["Left", "Right"]}"#).unwrap();
    TypeLattice::new(
        &parents,
        &akin::formats::ron::parse(r#"{"A": "Both", "B": "Left"}"#).unwrap(),
    )
    .unwrap()
}

fn generate_literal(rng: &mut Rng, arguments: &[&str]) -> String {
    let mut pick_string = |choices: &[&str]| rng.choice(choices).unwrap().to_string();
    format!(
        "{}({}, {})",
        pick_string(&["P", "P", "Q"]),
        pick_string(arguments),
        pick_string(arguments)
    )
}

fn generate_rule(rng: &mut Rng, is_rewrite_rule: bool, lattice: &TypeLattice) -> Production {
    let terms = [
        "?x", "?y", "?x", "?y", "?x", "?y", "1", "A", "?x + 1", "f(?y)", "?x * ?y", "fresh()",
    ];
    loop {
        let generate_antecedent = |rng: &mut Rng| match rng.usize(..12) {
            0..3 => generate_literal(rng, &terms[..9]),
            3..6 => format!("ERASE({})", generate_literal(rng, &terms[..7])),
            6..8 => format!(
                "UNLESS({})",
                generate_literal(rng, &["?x", "?z", "2", "?y + 1"])
            ),
            _ => rng
                .choice([
                    "LESS(?x, 2)",
                    "?x != ?y",
                    "?x: Left",
                    "?y: Right",
                    "?y: Number",
                    "?y = ?x + 1",
                ])
                .unwrap()
                .into(),
        };
        let antecedents = (0..rng.usize(1..4))
            .map(|_| generate_antecedent(rng).parse().unwrap())
            .collect();
        let consequents = (0..rng.usize(1..3))
            .map(|_| generate_literal(rng, &terms).parse().unwrap())
            .collect();
        if let Ok(rule) = (Production {
            name: "rule".into(),
            antecedents,
            consequents,
            is_rewrite_rule,
        })
        .into_validated(lattice)
        {
            return rule;
        }
    }
}

fn generate_links(rng: &mut Rng, parts: &[Production]) -> Vec<PlanLink> {
    let mut links = Vec::new();
    for (to, part) in parts.iter().enumerate().skip(1) {
        for (antecedent, literal) in part.iter_literals() {
            let from = rng.usize(..to);
            let source = rng.choice(
                parts[from]
                    .consequents
                    .iter()
                    .positions(|consequent| consequent.get_head() == literal.get_head())
                    .collect_vec(),
            );
            links.extend(source.map(|consequent| PlanLink {
                to,
                antecedent,
                from,
                consequent,
            }));
        }
    }
    links
}

/// Returns the final states of all firing sequences of `parts` in which exactly the linked antecedents match facts that
/// earlier parts added.
fn apply_parts(
    parts: &[Production],
    links: &[PlanLink],
    initial_memory: &WorkingMemory,
    matcher: &mut ProductionMatcher,
) -> BTreeSet<FinalState> {
    let mut states = vec![(initial_memory.clone(), Vec::<Vec<FactId>>::new())];
    for (index, part) in parts.iter().enumerate() {
        for (memory, added) in std::mem::take(&mut states) {
            for firing in matcher.find_firings(part, &memory) {
                let follows_links =
                    part.iter_literals()
                        .zip(&firing.matched)
                        .all(|((position, _), (id, _))| {
                            match links
                                .iter()
                                .find(|link| (link.to, link.antecedent) == (index, position))
                            {
                                Some(link) => added[link.from][link.consequent] == *id,
                                None => !added.iter().flatten().contains(id),
                            }
                        });
                if follows_links {
                    let mut memory = memory.clone();
                    let mut added = added.clone();
                    added.push(memory.apply_firing(&firing));
                    states.push((memory, added));
                }
            }
        }
    }
    states
        .iter()
        .map(|(memory, _)| capture_state(memory))
        .collect()
}

#[test]
fn applying_a_macrorule_equals_applying_its_parts() {
    let mut rng = Rng::with_seed(7);
    let lattice = build_lattice();
    let mut fired_count = 0;
    let mut matcher = ProductionMatcher::new(&lattice, usize::MAX);
    for _ in 0..3000 {
        let is_rewrite_rule = rng.u8(..3) == 0;
        let parts = (0..rng.usize(2..4))
            .map(|_| generate_rule(&mut rng, is_rewrite_rule, &lattice))
            .collect_vec();
        let links = generate_links(&mut rng, &parts);
        let initial_memory = WorkingMemory::new((0..6).map(|_| {
            generate_literal(&mut rng, &["0", "1", "1", "2", "A", "B"])
                .parse()
                .unwrap()
        }));
        let macrorule = compose_macrorule(&parts, &links, &lattice)
            .map(|rule| rule.into_validated(&lattice).unwrap());
        let firings = macrorule
            .iter()
            .flat_map(|rule| matcher.find_firings(rule, &initial_memory))
            .collect_vec();
        let apply_firing = |firing| {
            let mut memory = initial_memory.clone();
            memory.apply_firing(firing);
            capture_state(&memory)
        };
        let final_states: BTreeSet<FinalState> = firings.iter().map(apply_firing).collect();
        assert_eq!(
            final_states,
            apply_parts(&parts, &links, &initial_memory, &mut matcher),
            "{parts:?} {links:?} {macrorule:?}"
        );
        fired_count += usize::from(!final_states.is_empty() && !links.is_empty());
    }
    assert!(
        fired_count > 100,
        "only {fired_count} linked macrorules fired"
    );
}
