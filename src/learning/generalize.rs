//! Generalizes a pair of equivalent definitions over widths, and over the operators of one family.
//!
//! Every integer literal in the two definitions is a slot. Each slot is fitted to an expression such as `width - 1`, and
//! elaboration solves the width equations that the blocks impose. A fit is accepted only if the two sides are proved
//! equivalent at several other widths.

use itertools::Itertools;

use crate::base::{JobControl, Name};
use crate::elaboration::{
    AssignTarget, BlockCatalog, BodyStatement, Definition, Parameter, WireExpr,
};
use crate::expression::{Expr, QuotedName, Scope, Value};
use crate::ir::Circuit;
use crate::verify::Prover;

/// The maximum number of independent widths in a rule. The number of candidate fits grows exponentially with it.
const MAX_WIDTH_VARIABLES: usize = 4;
/// Candidate expressions in one width variable `$`, in order of preference.
const WIDTH_TEMPLATES: [&str; 16] = [
    "$",
    "$ - 1",
    "$ + 1",
    "2 * $",
    "clog2($)",
    "clog2($ + 1)",
    "$ - 2",
    "$ + 2",
    "2 * $ - 1",
    "2 * $ + 1",
    "clog2($) + 1",
    "clog2($) + 2",
    "$ / 2",
    "$ / 2 - 1",
    "2 ** $",
    "2 ** ($ - 1)",
];
/// Candidate expressions in two width variables, `$` and `@`.
const WIDTH_PAIR_TEMPLATES: [&str; 5] = ["$ + @", "$ + @ - 1", "$ + @ + 1", "$ - @", "$ - @ - 1"];
/// Block types with the same ports, which can be substituted for one another in a rule.
const OPERATOR_FAMILIES: [&[&str]; 4] = [
    &["And", "Or", "Xor"],
    &["Add", "Subtract"],
    &["ShiftLeft", "ShiftRight", "ShiftRightSigned"],
    &["All", "Any", "Parity"],
];
/// The maximum number of fits tried for one choice of input widths. Each costs an elaboration and possibly proofs.
const MAX_FITS: usize = 600;
/// The offsets that are added to one width at a time, to test that the widths are independent in both directions.
const WIDTH_OFFSETS: [i64; 3] = [1, 3, -1];

/// The syntactic position of an integer literal. Equal literals with the same role are fitted to the same expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum SlotRole {
    /// The width of the inputs in the group with this index.
    Input(usize),
    /// Any other width, a repeat count or a block parameter.
    Size,
    /// The upper bound of a slice.
    High,
    /// The lower bound of a slice, or the index of a single bit.
    Low,
    /// The value of a `number(value, width)`.
    Constant,
}

/// The role and the value of an integer literal.
type NumberSlot = (SlotRole, i64);

pub(super) struct Generalizer<'a> {
    pub catalog: &'a BlockCatalog,
    pub prover: &'a Prover,
    pub control: &'a JobControl,
}

impl Generalizer<'_> {
    /// Returns the most general width-parameterized form of `sides` that is proved, or `sides` unchanged if there is none.
    /// The two sides must have the same ports.
    pub fn generalize_widths(&self, sides: [Definition; 2]) -> [Definition; 2] {
        let widths = sides[0]
            .inputs
            .iter()
            .map(|port| port.width.evaluate_int(&Scope::default()).unwrap_or(1))
            .collect_vec();
        let distinct_widths = widths
            .iter()
            .copied()
            .filter(|width| *width > 1)
            .sorted()
            .rev()
            .dedup()
            .collect_vec();
        if distinct_widths.is_empty() || distinct_widths.len() > MAX_WIDTH_VARIABLES {
            return sides;
        }

        let mut groups = widths
            .iter()
            .map(|width| distinct_widths.iter().position(|other| other == width))
            .collect_vec();
        let Some(mut best_fit) = self.fit_width_expressions(&sides, &groups) else {
            return sides;
        };

        // Two inputs may have equal widths by coincidence, so try a separate width variable for each.
        for input in (0..groups.len()).rev() {
            let group_count = groups.iter().flatten().max().map_or(0, |last| last + 1);
            let shares_group = groups[input].is_some()
                && groups
                    .iter()
                    .filter(|group| **group == groups[input])
                    .count()
                    > 1;
            if !shares_group || group_count >= MAX_WIDTH_VARIABLES {
                continue;
            }
            let mut refined_groups = groups.clone();
            refined_groups[input] = Some(group_count);
            if let Some(fit) = self.fit_width_expressions(&sides, &refined_groups)
                && fit[0].parameters.len() > best_fit[0].parameters.len()
            {
                groups = refined_groups;
                best_fit = fit;
            }
        }
        best_fit
    }

    /// For each operator family of which the parameterized `sides` use exactly one member, lists that operator followed
    /// by the other members for which the rule is proved too. Omits families with no such alternative.
    pub fn generalize_operators(&self, sides: &[Definition; 2]) -> Vec<Vec<Name>> {
        let mut operator_lists = Vec::new();
        if sides[0].parameters.is_empty() {
            return operator_lists;
        }
        for family in OPERATOR_FAMILIES {
            let mut used_operators = sides
                .iter()
                .flat_map(Definition::iter_block_types)
                .filter(|name| family.contains(&name.as_str()));
            let Ok(original) = used_operators.all_equal_value() else {
                continue;
            };

            let mut operators = vec![original.clone()];
            for &alternative in family {
                if original.as_str() == alternative {
                    continue;
                }
                let mut substituted = sides.clone();
                for side in &mut substituted {
                    side.replace_block_type(original, alternative);
                }
                if self.verify_at_other_widths(substituted).is_some() {
                    operators.push(Name::new(alternative));
                }
            }
            if operators.len() > 1 {
                operator_lists.push(operators);
            }
        }
        operator_lists
    }

    /// Returns the first assignment of expressions to the slots of `sides` that is proved at other widths. `groups` has
    /// the index of each input's width variable, or `None` if its width stays constant.
    fn fit_width_expressions(
        &self,
        sides: &[Definition; 2],
        groups: &[Option<usize>],
    ) -> Option<[Definition; 2]> {
        let mut slots = Vec::new();
        for mut side in sides.clone() {
            visit_slots(&mut side, groups, &mut |slot, _| slots.push(slot));
        }
        let (input_slots, body_slots): (Vec<NumberSlot>, Vec<NumberSlot>) = slots
            .into_iter()
            .sorted()
            .dedup()
            .partition(|(role, _)| matches!(role, SlotRole::Input(_)));

        let input_widths = input_slots.iter().map(|(_, width)| *width).collect_vec();
        let group_count = input_widths.len();
        let variable_names = (0..group_count)
            .map(|group| make_variable_name(&sides[0], groups, group))
            .collect_vec();
        let variables = variable_names.iter().map(String::as_str).collect_vec();
        let scope = Scope::from_ints(variables.iter().copied().zip(input_widths.iter().copied()));

        // The width of a group is a free variable, or else an expression in the variables of the earlier groups.
        let list_input_candidates = |group: usize| {
            let dependent =
                list_width_expressions(input_widths[group], &variables[..group], &scope);
            std::iter::once(Expr::from_name(variables[group]))
                .chain(dependent)
                .collect_vec()
        };
        for input_exprs in (0..group_count)
            .map(list_input_candidates)
            .multi_cartesian_product()
        {
            let free_groups = (0..group_count)
                .filter(|group| input_exprs[*group] == Expr::from_name(variables[*group]))
                .collect_vec();
            if free_groups.is_empty() {
                continue;
            }
            let free_variables = free_groups
                .iter()
                .map(|group| variables[*group])
                .collect_vec();
            let parameters = free_groups
                .iter()
                .map(|&group| Parameter {
                    name: variables[group].into(),
                    default: Some(Expr::Int(input_widths[group])),
                })
                .collect_vec();
            let body_candidates = body_slots
                .iter()
                .map(|(_, value)| list_width_expressions(*value, &free_variables, &scope))
                .collect_vec();

            for body_exprs in iter_combinations_by_rank(&body_candidates).take(MAX_FITS) {
                let assignment = input_slots
                    .iter()
                    .chain(&body_slots)
                    .zip(input_exprs.iter().chain(body_exprs))
                    .collect_vec();
                let mut fit = sides.clone();
                for side in &mut fit {
                    side.parameters = parameters.clone();
                    substitute_slots(side, groups, &assignment);
                }
                if let Some(verified) = self.verify_at_other_widths(fit) {
                    return Some(verified);
                }
            }
        }
        None
    }

    /// Returns `sides` if they are proved equivalent at their default widths and at several others. Adds a guard if they
    /// are equivalent only at powers of two.
    fn verify_at_other_widths(&self, mut sides: [Definition; 2]) -> Option<[Definition; 2]> {
        let defaults = sides[0].resolve_parameters(&[]).ok()?;
        let defaults = defaults.bindings();

        let double_first_increment_others =
            |index, width| if index == 0 { 2 * width } else { width + 1 };
        if !self.prove_at_widths(&sides, defaults, double_first_increment_others)
            || !self.prove_at_widths(&sides, defaults, |_, width| width)
        {
            return None;
        }

        let are_widths_independent =
            (0..defaults.len())
                .cartesian_product(WIDTH_OFFSETS)
                .all(|(varied_index, offset)| {
                    let offset_one_width = |index, width| {
                        if index == varied_index {
                            width + offset
                        } else {
                            width
                        }
                    };
                    self.prove_at_widths(&sides, defaults, offset_one_width)
                });
        if are_widths_independent {
            return Some(sides);
        }

        // Some rules hold only at powers of two, such as rotations whose amount must wrap around at the word width.
        let [(name, Value::Int(width))] = defaults else {
            return None;
        };
        if width.count_ones() != 1 || !self.prove_at_widths(&sides, defaults, |_, width| 4 * width)
        {
            return None;
        }
        let guard: Expr = format!("{name} == 2 ** clog2({name})")
            .parse()
            .expect("the guard is a valid expression");
        for side in &mut sides {
            side.guard.push(guard.clone());
        }
        Some(sides)
    }

    /// Whether `sides` elaborate and are proved equivalent with each integer parameter set to `map_width(index, default)`.
    fn prove_at_widths(
        &self,
        sides: &[Definition; 2],
        defaults: &[(Name, Value)],
        map_width: impl Fn(usize, i64) -> i64,
    ) -> bool {
        let mut settings = defaults.to_vec();
        for (index, (_, value)) in settings.iter_mut().enumerate() {
            if let Value::Int(width) = value {
                *width = map_width(index, *width);
            }
        }
        let [Ok(left), Ok(right)] = sides
            .each_ref()
            .map(|side| self.catalog.elaborate_definition(side, &settings))
        else {
            return false;
        };
        let [left, right] = Circuit::align_supplied_clocks([left, right]);
        self.prover
            .prove_equivalence(&left, &right, self.control)
            .is_proved()
    }
}

/// Names the width variable of `group`: `width` for group 0, which has the widest inputs, and otherwise after the group's
/// first port, or by number if that port's name needs quotes.
fn make_variable_name(side: &Definition, groups: &[Option<usize>], group: usize) -> String {
    let first_input = groups
        .iter()
        .position(|input_group| *input_group == Some(group));
    let port_name = first_input.map_or("", |input| &side.inputs[input].name);
    if group == 0 {
        "width".into()
    } else if QuotedName(port_name).to_string() == port_name {
        format!("{port_name}_width")
    } else {
        format!("width{}", group + 1)
    }
}

/// Lists the template expressions in `variables` that evaluate to `value` in `scope`, in order of preference, followed by
/// the literal `value`. Values below 2 always stay literals.
fn list_width_expressions(value: i64, variables: &[&str], scope: &Scope) -> Vec<Expr> {
    let in_one_variable = WIDTH_TEMPLATES
        .iter()
        .cartesian_product(variables)
        .map(|(template, variable)| template.replace('$', variable));
    let in_two_variables = variables
        .iter()
        .permutations(2)
        .cartesian_product(WIDTH_PAIR_TEMPLATES)
        .map(|(names, template)| template.replace('$', names[0]).replace('@', names[1]));
    in_one_variable
        .chain(in_two_variables)
        .filter_map(|text| text.parse::<Expr>().ok())
        .filter(|expr| value > 1 && expr.evaluate_int(scope) == Ok(value))
        .chain([Expr::Int(value)])
        .collect()
}

/// Iterates over the Cartesian product of the non-empty `lists`, in ascending order of the sum of the items' indices.
fn iter_combinations_by_rank<T>(lists: &[Vec<T>]) -> impl Iterator<Item = Vec<&T>> {
    let max_rank_sum = lists.iter().map(|list| list.len() - 1).sum();
    (0..=max_rank_sum).flat_map(|rank_sum| iter_with_rank_sum(lists, rank_sum))
}

/// Iterates over the combinations of one item from each of `lists` whose indices add up to `rank_sum`.
fn iter_with_rank_sum<T>(
    lists: &[Vec<T>],
    rank_sum: usize,
) -> Box<dyn Iterator<Item = Vec<&T>> + '_> {
    let Some((last_list, other_lists)) = lists.split_last() else {
        let empty_combination = (rank_sum == 0).then(Vec::new);
        return Box::new(empty_combination.into_iter());
    };
    let last_items = last_list.iter().take(rank_sum + 1).enumerate();
    Box::new(last_items.flat_map(move |(rank, item)| {
        iter_with_rank_sum(other_lists, rank_sum - rank).map(move |mut combination| {
            combination.push(item);
            combination
        })
    }))
}

/// Replaces each integer literal of `side` with the expression that `assignment` has for its slot.
fn substitute_slots(
    side: &mut Definition,
    groups: &[Option<usize>],
    assignment: &[(&NumberSlot, &Expr)],
) {
    visit_slots(side, groups, &mut |slot, literal| {
        let &(_, expr) = assignment
            .iter()
            .find(|(assigned_slot, _)| **assigned_slot == slot)
            .expect("every slot is assigned an expression");
        *literal = expr.clone();
    });
}

/// Calls `visit` with the slot and the expression of each integer literal in `side`, except the widths of the inputs whose
/// entry in `groups` is `None`.
fn visit_slots(
    side: &mut Definition,
    groups: &[Option<usize>],
    visit: &mut impl FnMut(NumberSlot, &mut Expr),
) {
    let mut visit_literal = |role: SlotRole, expr: &mut Expr| {
        if let Expr::Int(value) = *expr {
            visit((role, value), expr);
        }
    };

    for (port, group) in side.inputs.iter_mut().zip(groups) {
        if let Some(group) = *group {
            visit_literal(SlotRole::Input(group), &mut port.width);
        }
    }
    for port in &mut side.outputs {
        visit_literal(SlotRole::Size, &mut port.width);
    }

    for statement in &mut side.body {
        let BodyStatement::Assign(targets, wire) = statement else {
            continue;
        };
        for target in targets {
            if let AssignTarget::Net(_, Some(width)) = target {
                visit_literal(SlotRole::Size, width);
            }
        }
        wire.visit_preorder_mut(&mut |wire| match wire {
            WireExpr::Number { value, width } => {
                visit_literal(SlotRole::Constant, value);
                visit_literal(SlotRole::Size, width);
            }
            WireExpr::Slice {
                high,
                low: Some(low),
                ..
            } => {
                visit_literal(SlotRole::Low, low);
                visit_literal(SlotRole::High, high);
            }
            WireExpr::Slice {
                high, low: None, ..
            } => visit_literal(SlotRole::Low, high),
            WireExpr::Reshape(_, _, size) => visit_literal(SlotRole::Size, size),
            WireExpr::Call(call) => {
                for (_, value) in &mut call.parameters {
                    visit_literal(SlotRole::Size, value);
                }
            }
            _ => {}
        });
    }
}
