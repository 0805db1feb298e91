//! Searching and filtering the rules.

use egui::{ScrollArea, Ui};
use itertools::Itertools;

use super::{Form, LibraryAction};
use crate::base::{Name, format_count};
use crate::gui::widgets;
use crate::gui::{Action, App};
use crate::rules::{ExpandedRule, RuleStatus, RuleValidity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    All,
    Learned,
    Written,
    Conditional,
    Replaced,
    Retracted,
}

const FILTERS: [(Filter, &str, &str); 6] = [
    (Filter::All, "All", "Every loaded rule"),
    (
        Filter::Learned,
        "Learned",
        "Rules that came from a precedent",
    ),
    (Filter::Written, "Written", "Rules that someone wrote"),
    (
        Filter::Conditional,
        "Conditional",
        "Role rules, and rules that rest on their precedent",
    ),
    (
        Filter::Replaced,
        "Replaced",
        "Rules that re-analysis derived from others",
    ),
    (Filter::Retracted, "Retracted", "Rules that are out of use"),
];

impl Filter {
    fn admits(self, rule: &ExpandedRule) -> bool {
        match self {
            Self::All => true,
            Self::Learned => rule.origin.is_some(),
            Self::Written => rule.origin.is_none(),
            Self::Conditional => rule.validity != RuleValidity::Behavior,
            Self::Replaced => matches!(rule.status, RuleStatus::Replaced(_)),
            Self::Retracted => !rule.status.is_active(),
        }
    }
}

pub fn show(
    ui: &mut Ui,
    form: &mut Form,
    selected: Option<&Name>,
    app: &App,
    actions: &mut Vec<Action>,
) {
    let before = (form.query.clone(), form.filter);
    widgets::search_box(
        ui,
        &mut form.query,
        "Search rules",
        "Search by name, block or library",
    );
    ui.horizontal_wrapped(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        for (filter, title, about) in FILTERS {
            ui.selectable_value(&mut form.filter, filter, title)
                .on_hover_text(about);
        }
    });
    let is_listed = |rule: &&ExpandedRule| {
        !rule.is_variant && form.filter.admits(rule) && rule.contains_text(form.query.trim())
    };
    let mut rules = app
        .workspace
        .grammar()
        .iter_rules()
        .map(|(_, rule)| rule)
        .filter(is_listed)
        .collect_vec();
    rules.sort_by_cached_key(|rule| widgets::rank(&form.query, &rule.name, "").unwrap_or(u8::MAX));
    ui.weak(if rules.is_empty() {
        "No rule matches.".into()
    } else {
        format_count(rules.len(), "rule")
    });
    // A rule that drops out of the list by being restored or renamed stays in view.
    let is_new_search = before != (form.query.clone(), form.filter);
    let is_lost =
        selected.is_none_or(|name| is_new_search && rules.iter().all(|rule| rule.name != *name));
    let mut chosen = rules.first().filter(|_| is_lost);
    ui.spacing_mut().item_spacing.y = 0.0;
    let area = ScrollArea::vertical().id_salt("rules").auto_shrink(false);
    area.show_rows(ui, ui.spacing().interact_size.y, rules.len(), |ui, rows| {
        for rule in &rules[rows] {
            let detail = match rule.status {
                RuleStatus::Active => rule.library.as_str(),
                RuleStatus::Replaced(_) => "replaced",
                RuleStatus::Retracted => "retracted",
                RuleStatus::Unsupported => "out",
            };
            if widgets::row(ui, Some(&rule.name) == selected, &rule.name, detail).clicked() {
                chosen = Some(rule);
            }
        }
    });
    actions.extend(chosen.map(|rule| LibraryAction::Select(rule.name.clone()).into()));
}
