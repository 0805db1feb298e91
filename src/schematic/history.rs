//! Undo and redo, by keeping whole snapshots. They share all that they have in common.

/// Older steps are forgotten.
const MAX_STEPS: usize = 500;

#[derive(Clone, Debug)]
pub struct History<T> {
    /// Each state, with the name of the step that led to it.
    states: Vec<(String, T)>,
    position: usize,
}

impl<T> History<T> {
    pub fn new(state: T) -> Self {
        Self {
            states: vec![(String::new(), state)],
            position: 0,
        }
    }

    pub fn current(&self) -> &T {
        &self.states[self.position].1
    }

    /// The states before the present one, oldest first, each with the step that led to it. The first state has none.
    pub fn earlier(&self) -> impl Iterator<Item = (&str, &T)> {
        self.states[..self.position]
            .iter()
            .map(|(step, state)| (step.as_str(), state))
    }

    pub fn push(&mut self, step: String, state: T) {
        self.states.truncate(self.position + 1);
        self.states.push((step, state));
        self.states
            .drain(..self.states.len().saturating_sub(MAX_STEPS + 1));
        self.position = self.states.len() - 1;
    }

    pub fn undo_name(&self) -> Option<&str> {
        (self.position > 0).then(|| self.states[self.position].0.as_str())
    }

    pub fn redo_name(&self) -> Option<&str> {
        self.states
            .get(self.position + 1)
            .map(|(step, _)| step.as_str())
    }

    pub fn undo(&mut self) {
        self.position = self.position.saturating_sub(1);
    }

    pub fn redo(&mut self) {
        self.position = (self.position + 1).min(self.states.len() - 1);
    }
}
