//! Truth tables of up to six variables in one `u64`, and their synthesis as factored forms.
//! A table of fewer variables is replicated to fill the word.

use super::graph::Aig;
use super::literal::Lit;

/// The number of variables whose truth table fills 64 bits.
pub const MAX_VARIABLES: usize = 6;

/// The truth table of each variable (its projection function).
pub const VARIABLE_TABLES: [u64; MAX_VARIABLES] = [
    0xAAAA_AAAA_AAAA_AAAA,
    0xCCCC_CCCC_CCCC_CCCC,
    0xF0F0_F0F0_F0F0_F0F0,
    0xFF00_FF00_FF00_FF00,
    0xFFFF_0000_FFFF_0000,
    0xFFFF_FFFF_0000_0000,
];

/// Word `word_index` of the multi-word truth table of `variable`.
#[inline]
pub fn get_variable_word(variable: usize, word_index: usize) -> u64 {
    match VARIABLE_TABLES.get(variable) {
        Some(table) => *table,
        None => ((word_index >> (variable - MAX_VARIABLES)) as u64 & 1).wrapping_neg(),
    }
}

/// The number of words in a truth table of `variable_count` variables.
pub fn word_count(variable_count: usize) -> usize {
    1 << variable_count.saturating_sub(MAX_VARIABLES)
}

/// The negative and positive cofactors of `table` with respect to `variable`.
pub fn compute_cofactors(table: u64, variable: usize) -> (u64, u64) {
    let low = table & !VARIABLE_TABLES[variable];
    let high = table & VARIABLE_TABLES[variable];
    (low | low << (1 << variable), high | high >> (1 << variable))
}

pub fn depends_on(table: u64, variable: usize) -> bool {
    (table ^ table >> (1 << variable)) & !VARIABLE_TABLES[variable] != 0
}

/// Complements `variable` in `table`, by exchanging its two cofactors.
#[inline]
pub fn flip_variable(table: u64, variable: usize) -> u64 {
    let distance = 1 << variable;
    let mask = VARIABLE_TABLES[variable];
    (table & mask) >> distance | (table & !mask) << distance
}

/// Swaps the variables `low` and `high` of `table`. Requires `low <= high`.
#[inline]
pub fn swap_variables(table: u64, low: usize, high: usize) -> u64 {
    let distance = (1 << high) - (1 << low);
    let delta = (table ^ table >> distance) & VARIABLE_TABLES[low] & !VARIABLE_TABLES[high];
    table ^ delta ^ delta << distance
}

/// Substitutes the function `arguments[i]` for variable `i` of `table`, by Shannon expansion.
pub fn compose_tables(table: u64, arguments: &[u64]) -> u64 {
    match arguments.split_last() {
        Some((last, rest)) if table != 0 && table != !0 => {
            let (low, high) = compute_cofactors(table, rest.len());
            compose_tables(low, rest) & !last | compose_tables(high, rest) & last
        }
        _ => (table & 1).wrapping_neg(),
    }
}

/// A product of literals, as bit masks of the variables that appear in positive and in negative polarity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cube {
    pub positive: u8,
    pub negative: u8,
}

/// Computes an irredundant sum of products (ISOP) of `table` by the Minato-Morreale algorithm.
pub fn compute_isop(table: u64) -> Vec<Cube> {
    let mut cubes = Vec::new();
    compute_interval_isop(table, table, MAX_VARIABLES, Cube::default(), &mut cubes);
    cubes
}

/// Computes an ISOP of some function between `lower` and `upper`, which depend only on the first `variable_count`
/// variables. Appends its cubes, each multiplied by `prefix`, to `cubes`, and returns the function's truth table.
fn compute_interval_isop(
    lower: u64,
    upper: u64,
    variable_count: usize,
    prefix: Cube,
    cubes: &mut Vec<Cube>,
) -> u64 {
    if lower == 0 {
        return 0;
    }
    let top_variable = (0..variable_count)
        .rev()
        .find(|&variable| depends_on(lower, variable) || depends_on(upper, variable));
    let Some(variable) = top_variable.filter(|_| upper != !0) else {
        cubes.push(prefix);
        return !0;
    };

    let (lower_0, lower_1) = compute_cofactors(lower, variable);
    let (upper_0, upper_1) = compute_cofactors(upper, variable);
    let prefix_0 = Cube {
        negative: prefix.negative | 1 << variable,
        ..prefix
    };
    let prefix_1 = Cube {
        positive: prefix.positive | 1 << variable,
        ..prefix
    };
    let cover_0 = compute_interval_isop(lower_0 & !upper_1, upper_0, variable, prefix_0, cubes);
    let cover_1 = compute_interval_isop(lower_1 & !upper_0, upper_1, variable, prefix_1, cubes);

    let uncovered = lower_0 & !cover_0 | lower_1 & !cover_1;
    let shared_cover = compute_interval_isop(uncovered, upper_0 & upper_1, variable, prefix, cubes);
    cover_0 & !VARIABLE_TABLES[variable] | cover_1 & VARIABLE_TABLES[variable] | shared_cover
}

impl Cube {
    pub fn literal_count(self) -> u32 {
        (self.positive | self.negative).count_ones()
    }

    /// The cube's literals, where `inputs[i]` is the literal of variable `i`.
    pub fn iter_lits(self, inputs: &[Lit]) -> impl Iterator<Item = Lit> {
        let is_in_cube = move |(variable, _): &(usize, &Lit)| {
            (self.positive | self.negative) >> variable & 1 == 1
        };
        inputs
            .iter()
            .enumerate()
            .filter(is_in_cube)
            .map(move |(variable, lit)| *lit ^ (self.negative >> variable & 1 == 1))
    }
}

impl Aig {
    /// Builds the function `table` of `inputs`. Extracts the variables that are XOR-decomposable, and then factors the
    /// ISOP of the function or of its complement, whichever has fewer literals.
    pub fn create_function(&mut self, table: u64, inputs: &[Lit]) -> Lit {
        for (variable, input) in inputs.iter().enumerate() {
            let (low, high) = compute_cofactors(table, variable);
            if low == !high {
                let cofactor = self.create_function(low, inputs);
                return self.create_xor(*input, cofactor);
            }
        }

        let count_literals =
            |cubes: &[Cube]| cubes.iter().map(|cube| cube.literal_count()).sum::<u32>();
        let on_set = compute_isop(table);
        let off_set = compute_isop(!table);
        if count_literals(&off_set) < count_literals(&on_set) {
            !self.create_factored_form(off_set, inputs)
        } else {
            self.create_factored_form(on_set, inputs)
        }
    }

    /// Builds the sum of `cubes` by literal factoring: recursive algebraic division by the most frequent literal.
    fn create_factored_form(&mut self, cubes: Vec<Cube>, inputs: &[Lit]) -> Lit {
        let literals = (0..inputs.len()).flat_map(|variable| {
            [
                Cube {
                    positive: 1 << variable,
                    negative: 0,
                },
                Cube {
                    positive: 0,
                    negative: 1 << variable,
                },
            ]
        });
        let contains_literal = |cube: &Cube, literal: Cube| {
            cube.positive & literal.positive | cube.negative & literal.negative != 0
        };
        let count_occurrences = |literal: &Cube| {
            cubes
                .iter()
                .filter(|cube| contains_literal(cube, *literal))
                .count()
        };
        let divisor = literals
            .max_by_key(count_occurrences)
            .filter(|literal| count_occurrences(literal) > 1);
        let Some(divisor) = divisor else {
            let mut products = Vec::with_capacity(cubes.len());
            for cube in &cubes {
                let lits: Vec<Lit> = cube.iter_lits(inputs).collect();
                products.push(self.create_nary_and(&lits));
            }
            return self.create_nary_or(&products);
        };

        let (divisible_cubes, remainder_cubes): (Vec<Cube>, Vec<Cube>) = cubes
            .iter()
            .partition(|cube| contains_literal(cube, divisor));
        let divide_cube = |cube: &Cube| Cube {
            positive: cube.positive & !divisor.positive,
            negative: cube.negative & !divisor.negative,
        };
        let quotient =
            self.create_factored_form(divisible_cubes.iter().map(divide_cube).collect(), inputs);
        let mut product = quotient;
        for lit in divisor.iter_lits(inputs) {
            product = self.create_and(product, lit);
        }
        let remainder = self.create_factored_form(remainder_cubes, inputs);
        self.create_or(product, remainder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn create_function_matches_truth_table() {
        let mut rng = fastrand::Rng::with_seed(1);
        for table in [0, !0, VARIABLE_TABLES[0] ^ VARIABLE_TABLES[3]]
            .into_iter()
            .chain((0..50).map(|_| rng.u64(..)))
        {
            let mut aig = Aig::new();
            let inputs = aig.add_inputs(6);
            let output = aig.create_function(table, &inputs);
            assert_eq!(
                output.get_word(&aig.simulate_words(&VARIABLE_TABLES)),
                table
            );
        }
    }

    #[test]
    fn swap_variables_matches_composition() {
        let table = 0x1234_5678_9ABC_DEF0;
        let mut swapped_variables = VARIABLE_TABLES;
        swapped_variables.swap(1, 4);
        assert_eq!(
            swap_variables(table, 1, 4),
            compose_tables(table, &swapped_variables)
        );
    }
}
