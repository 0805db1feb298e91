//! Tracks the branches of `` `ifdef `` and its relatives.

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// No branch of the conditional has been taken yet.
    Waiting,
    Done,
}

/// The open conditionals, the innermost last.
#[derive(Default)]
pub(super) struct Conditionals(Vec<Branch>);

/// Whether the conditional `directive`, without its backtick, is followed by a macro name. `None` for other directives.
pub(super) fn takes_macro_name(directive: &str) -> Option<bool> {
    match directive {
        "ifdef" | "ifndef" | "elsif" => Some(true),
        "else" | "endif" => Some(false),
        _ => None,
    }
}

impl Conditionals {
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Whether the current text is compiled.
    pub fn is_active(&self) -> bool {
        self.0.last().is_none_or(|branch| *branch == Branch::Taken)
    }

    /// Applies the conditional `directive`. `is_defined` is the state of its macro, if it names one.
    pub fn apply_directive(&mut self, directive: &str, is_defined: bool) -> Result<(), String> {
        let may_take = if matches!(directive, "ifdef" | "ifndef") {
            self.is_active()
        } else {
            let previous = self.0.pop();
            previous.ok_or_else(|| format!("this `{directive} has no `ifdef"))? == Branch::Waiting
        };
        let holds = match directive {
            "endif" => return Ok(()),
            "else" => true,
            "ifndef" => !is_defined,
            _ => is_defined,
        };
        self.0.push(match (may_take, holds) {
            (false, _) => Branch::Done,
            (true, true) => Branch::Taken,
            (true, false) => Branch::Waiting,
        });
        Ok(())
    }
}
