//! The inverse of refinement: finds the library blocks that are equivalent to a small circuit, by enumerating pin
//! assignments and checking each for equivalence.

use itertools::Itertools;

use crate::base::JobControl;
use crate::elaboration::{AssignTarget, BlockCatalog, BodyStatement, Definition, WireExpr};
use crate::expression::Expr;
use crate::ir::{Circuit, Gate};
use crate::passes::recognition::PROOF_SEARCH;
use crate::verify::{PortPairing, ProofBudget, prove_equivalence};

/// All input orders are tried only up to this many pins, since their number is factorial.
const MAX_PERMUTED_PINS: usize = 6;
/// Bounds the equivalence checks for one block type.
const MAX_ATTEMPTS: usize = 1500;
/// A block with more than this many times the region's estimated gates is rejected without an equivalence check.
const MAX_SIZE_RATIO: u64 = 16;
/// The lower limit on the region's gate count in that comparison, so that very small regions still have candidates.
const MIN_REGION_GATES: u64 = 4;

/// The wire on an input pin, and its width.
type InputWire = (WireExpr, usize);

/// For each block type that can implement `region`, a statement that instantiates it on the region's ports. The block
/// may have one input tied to a constant, and unused outputs. Types with fewer extra pins and parameters come first.
pub fn find_equivalent_blocks(
    region: &Definition,
    catalog: &BlockCatalog,
    control: &JobControl,
) -> Vec<BodyStatement> {
    let Ok(circuit) = catalog.elaborate_definition(region, &[]) else {
        return Vec::new();
    };
    let search = EquivalentBlockSearch {
        region,
        circuit,
        catalog,
        control,
    };

    let transistor_types = catalog.list_transistor_types();
    let is_candidate = |definition: &&Definition| {
        (definition.has_body() || catalog.is_primitive(&definition.name))
            && !transistor_types.contains(&definition.name)
            && definition.name != region.name
    };
    catalog
        .list_definitions()
        .into_iter()
        .filter(is_candidate)
        .sorted_by_key(|definition| {
            (
                definition.inputs.len().max(region.inputs.len()),
                definition.outputs.len(),
                definition.parameters.len(),
            )
        })
        .filter_map(|definition| search.find_equivalent_statement(definition))
        .collect()
}

/// Input orders for a block type with too many pins to permute. Each wire goes to the pin of the same name, and the
/// remaining wires are permuted if there are at most `MAX_PERMUTED_PINS`. The original order of `wires` comes last.
fn match_inputs_by_name(definition: &Definition, wires: Vec<InputWire>) -> Vec<Vec<InputWire>> {
    if wires.len() != definition.inputs.len() {
        return Vec::new();
    }

    let mut unmatched = wires.clone();
    let mut matched_by_pin = Vec::new();
    for pin in &definition.inputs {
        let pin_net = WireExpr::Net(pin.name.clone());
        let position = unmatched.iter().position(|(wire, _)| *wire == pin_net);
        matched_by_pin.push(position.map(|index| unmatched.remove(index)));
    }

    let unmatched_count = unmatched.len();
    let permutation_limit = if unmatched_count > MAX_PERMUTED_PINS {
        1
    } else {
        usize::MAX
    };
    let fill_unmatched_pins = |permutation: Vec<InputWire>| {
        let mut remaining = permutation.into_iter();
        matched_by_pin
            .iter()
            .filter_map(|matched| matched.clone().or_else(|| remaining.next()))
            .collect_vec()
    };
    unmatched
        .into_iter()
        .permutations(unmatched_count)
        .take(permutation_limit)
        .map(fill_unmatched_pins)
        .chain([wires])
        .collect()
}

struct EquivalentBlockSearch<'a> {
    region: &'a Definition,
    /// `region`, elaborated at its default parameters.
    circuit: Circuit,
    catalog: &'a BlockCatalog,
    control: &'a JobControl,
}

impl EquivalentBlockSearch<'_> {
    /// The first instantiation of `definition` that is proved equivalent to the region.
    fn find_equivalent_statement(&self, definition: &Definition) -> Option<BodyStatement> {
        let assignments = self
            .enumerate_input_orders(definition)
            .into_iter()
            .flat_map(|inputs| {
                let output_orders =
                    (0..definition.outputs.len()).permutations(self.region.outputs.len());
                output_orders.map(move |output_pins| (inputs.clone(), output_pins))
            });
        assignments
            .take_while(|_| !self.control.should_stop())
            .filter_map(|(inputs, output_pins)| {
                self.build_statement(definition, inputs, &output_pins)
            })
            .take(MAX_ATTEMPTS)
            .find(|statement| self.is_proved_equivalent(statement))
    }

    /// The assignments of all inputs of the region to input pins of `definition`. One extra pin is tied to 0 or 1.
    fn enumerate_input_orders(&self, definition: &Definition) -> Vec<Vec<InputWire>> {
        let wires = self
            .circuit
            .iter_inputs()
            .skip(self.circuit.supplied_clock().is_some().into())
            .map(|net| (WireExpr::Net(net.name.clone()), net.width()))
            .collect_vec();
        let is_variadic = self.catalog.is_primitive(&definition.name)
            && Gate::from_variadic_name(&definition.name).is_some();
        if is_variadic {
            return if wires.len() > 1 {
                vec![wires]
            } else {
                Vec::new()
            };
        }
        let pin_count = definition.inputs.len();
        if pin_count > MAX_PERMUTED_PINS {
            return match_inputs_by_name(definition, wires);
        }

        let wire_sets = if pin_count == wires.len() {
            vec![wires]
        } else if pin_count == wires.len() + 1 {
            [false, true]
                .map(|value| [&wires[..], &[(WireExpr::Constant(value), 1)]].concat())
                .into()
        } else {
            Vec::new()
        };
        wire_sets
            .into_iter()
            .flat_map(|wire_set| wire_set.into_iter().permutations(pin_count))
            .collect()
    }

    /// Instantiates `definition` on `inputs`, with output `index` of the region on pin `output_pins[index]`. Returns
    /// `None` if the widths do not match, only one of the two has boundary blocks, or the block is too large.
    fn build_statement(
        &self,
        definition: &Definition,
        inputs: Vec<InputWire>,
        output_pins: &[usize],
    ) -> Option<BodyStatement> {
        let (wires, widths): (Vec<WireExpr>, Vec<Option<usize>>) = inputs
            .into_iter()
            .map(|(wire, width)| (wire, Some(width)))
            .unzip();
        let inferred = self
            .catalog
            .infer_parameters(&definition.name, &[], &widths)
            .ok()?;

        let mut arguments = Vec::new();
        let mut bindings = Vec::new();
        let mut targets = vec![AssignTarget::Unused; definition.outputs.len()];
        for ((&pin, port), net) in output_pins
            .iter()
            .zip(&self.region.outputs)
            .zip(self.circuit.iter_outputs())
        {
            targets[pin] = AssignTarget::Net(port.name.clone(), None);
            // An output width that the inputs do not determine, such as that of a product, must be passed explicitly.
            if let Expr::Name(parameter) = &definition.outputs[pin].width
                && inferred.get(parameter).is_none()
            {
                arguments.push((parameter.clone(), port.width.clone()));
                bindings.push((parameter.clone(), net.width().into()));
            }
        }

        let block_type = self
            .catalog
            .resolve_block_type(&definition.name, &bindings, &widths)
            .ok()?;
        let pins = block_type.get_output_pins();
        let has_matching_widths = output_pins
            .iter()
            .zip(self.circuit.iter_outputs())
            .all(|(pin, net)| pins[*pin].width == net.width());
        let gate_limit = MAX_SIZE_RATIO * self.circuit.gate_estimate().max(MIN_REGION_GATES);
        if !has_matching_widths
            || block_type.has_boundary() != self.circuit.has_boundary()
            || block_type.estimate_gate_count() > gate_limit
        {
            return None;
        }

        let call = WireExpr::from_call(definition.name.clone(), wires, arguments);
        Some(BodyStatement::Assign(targets, call))
    }

    fn is_proved_equivalent(&self, statement: &BodyStatement) -> bool {
        let definition = Definition {
            body: vec![statement.clone()],
            ..self.region.clone()
        };
        let Ok(candidate) = self.catalog.elaborate_definition(&definition, &[]) else {
            return false;
        };
        let verdict = prove_equivalence(
            &self.circuit,
            &candidate,
            PortPairing::ByPosition,
            ProofBudget::RULE,
            PROOF_SEARCH,
            self.control,
        );
        verdict.is_ok_and(|verdict| verdict.is_proved())
    }
}
