//! Verifies a rule at sample parameter values, independently of any circuit that uses it.

use std::fmt;

use itertools::Itertools;

use super::error::GrammarError;
use super::grammar::{Grammar, format_bindings};
use super::rule::{RuleId, RuleValidity};
use crate::base::{JobControl, Name, format_count};
use crate::elaboration::Parameter;
use crate::expression::{Scope, Value};
use crate::ir::{Circuit, CircuitBuilder, Gate};
use crate::verify::{RuleDirection, RuleInstance, Verdict, Verified};

/// Sample values for each parameter. The second series is used only if the guard rejects the defaults and the first.
const SAMPLE_SIZES: [&[i64]; 2] = [&[1, 2, 3, 5, 12], &[16, 25, 32, 64]];
/// The value of a parameter that has no default, while it is not the one being varied.
const FALLBACK_SIZE: i64 = 4;

/// The worst verdict on a rule, over all sample sizes and operator variants. A proof holds the number of instances. A
/// refutation holds a message suffix with the parameter values and the counterexample.
pub type RuleVerdict = Verdict<usize, String, UndecidedRule>;

/// The reason why a rule is neither proved nor refuted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UndecidedRule {
    /// The rule has blocks without semantics, and rests on its precedent.
    Assumed,
    /// Holds a message suffix, such as the parameter values of the undecided instance.
    Inconclusive(String),
}

impl RuleVerdict {
    /// Like [`Self::as_str`], but distinguishes an assumed rule from other undecided ones.
    pub fn get_label(&self) -> &'static str {
        if *self == Self::Undecided(UndecidedRule::Assumed) {
            "assumed"
        } else {
            self.as_str()
        }
    }
}

impl fmt::Display for RuleVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get_label())?;
        match self {
            Self::Proved(count) => write!(f, " in {}", format_count(**count, "instance")),
            Self::Undecided(UndecidedRule::Assumed) => Ok(()),
            Self::Undecided(UndecidedRule::Inconclusive(detail)) | Self::Refuted(detail) => {
                f.write_str(detail)
            }
        }
    }
}

impl Grammar {
    /// Verifies the samples of every variant of the rule `name`.
    pub fn verify_rule(
        &self,
        name: &str,
        control: &JobControl,
    ) -> Result<RuleVerdict, GrammarError> {
        let variants = self
            .iter_rules()
            .filter(|(_, rule)| rule.name == name)
            .collect_vec();
        let mut verdicts = Vec::new();
        for (id, _) in &variants {
            verdicts.extend(self.verify_samples(*id, control)?);
        }

        // The first refuted instance, or else the first undecided one.
        let worst = verdicts
            .iter()
            .filter(|(_, verdict)| !verdict.is_proved())
            .min_by_key(|(_, verdict)| verdict.is_undecided());
        Ok(match worst {
            Some((instance, Verdict::Refuted(counterexample))) => {
                let bindings = format_bindings(&instance.parameters);
                RuleVerdict::Refuted(format!("{bindings}: {counterexample}"))
            }
            Some(_) if variants[0].1.validity == RuleValidity::Assumed => {
                RuleVerdict::Undecided(UndecidedRule::Assumed)
            }
            Some((instance, _)) => RuleVerdict::Undecided(UndecidedRule::Inconclusive(
                format_bindings(&instance.parameters),
            )),
            None => {
                let proofs = verdicts
                    .iter()
                    .filter_map(|(_, verdict)| verdict.as_proof());
                match Verified::from_proofs(proofs) {
                    Some(count) => RuleVerdict::Proved(count),
                    None => RuleVerdict::Undecided(UndecidedRule::Inconclusive(
                        ": its guard holds at none of the sizes tried".into(),
                    )),
                }
            }
        })
    }

    /// The verdicts on rule `id` at its default parameters, and with one parameter at a time set to each sample size at
    /// which the rule elaborates. The sides of a role rule are compared only where its condition is true.
    pub fn verify_samples(
        &self,
        id: RuleId,
        control: &JobControl,
    ) -> Result<Vec<(RuleInstance, Verdict)>, GrammarError> {
        let prover = self.prover();
        let mut verdicts = Vec::new();
        for instance in self.instantiate_samples(id)? {
            let verdict = match self.elaborate_condition(id, &instance)? {
                Some(condition) => prover.prove_equivalence(
                    &mask_outputs(&instance.from, &condition),
                    &mask_outputs(&instance.to, &condition),
                    control,
                ),
                None => prover.prove_equivalence(&instance.from, &instance.to, control),
            };
            verdicts.push((instance, verdict));
        }
        Ok(verdicts)
    }

    fn instantiate_samples(&self, id: RuleId) -> Result<Vec<RuleInstance>, GrammarError> {
        let parameters = &self.get_rule(id).left.parameters;
        let instantiate_sample = |varied: Option<(&Name, i64)>| {
            let bindings = parameters
                .iter()
                .filter_map(|parameter| bind_sample_parameter(parameter, varied))
                .collect_vec();
            self.instantiate_rule(id, RuleDirection::Forward, &bindings)
        };

        let mut instances = Vec::from_iter(instantiate_sample(None)?);
        for sizes in SAMPLE_SIZES {
            for (parameter, &size) in parameters.iter().cartesian_product(sizes) {
                if let Ok(Some(instance)) = instantiate_sample(Some((&parameter.name, size))) {
                    instances.push(instance);
                }
            }
            if !instances.is_empty() {
                break;
            }
        }
        Ok(instances)
    }
}

/// The binding of `parameter` in the sample that sets one parameter as `varied` says, or `None` if it keeps its
/// default. A list parameter gets two elements of the sample size.
fn bind_sample_parameter(
    parameter: &Parameter,
    varied: Option<(&Name, i64)>,
) -> Option<(Name, Value)> {
    let Parameter { name, default } = parameter;
    let size = match varied {
        Some((varied_name, size)) if varied_name == name => size,
        _ if default.is_none() => FALLBACK_SIZE,
        _ => return None,
    };
    let is_list = default.as_ref().is_some_and(|default| {
        matches!(
            default.evaluate_value(&Scope::default()),
            Ok(Value::List(_))
        )
    });
    let value = if is_list {
        Value::List([size; 2].into())
    } else {
        Value::Int(size)
    };
    Some((name.clone(), value))
}

/// A copy of `side` with each output ANDed with the output of `condition`.
pub(crate) fn mask_outputs(side: &Circuit, condition: &Circuit) -> Circuit {
    let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(side);
    let side_outputs = builder.inline_circuit(side, &inputs, None);
    let condition_output = builder.inline_circuit(condition, &inputs, None);
    let mask = condition_output.repeat(side_outputs.len());
    let masked = builder.create_gate(Gate::And, &[&side_outputs, &mask]);
    builder
        .connect_bits(&outputs, &masked)
        .expect("the outputs have no driver yet");
    builder
        .build_circuit()
        .expect("two valid circuits on shared inputs form a valid circuit")
}
