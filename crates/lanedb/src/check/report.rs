//! A report as `docs/check.md` promises it, and how those of several processes add up.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::findings::Grouped;

/// Where a finding keeps its text on the way from a rank to its job's console.
pub const TEXT_KEY: &str = "text";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub checked_launches: u64,
    /// Why the check is incomplete, as clauses.
    pub errors: Vec<String>,
    pub findings: Vec<Value>,
    /// Whether code that Numba compiled for the CPU was checked too.
    #[serde(skip)]
    pub has_numba: bool,
    pub launches: u64,
    pub rank: Option<u32>,
    /// The ranks of a job that have written to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<u32>,
    /// Names the checked environment or the job whose other processes may add to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    pub suppressed: u64,
    pub version: u32,
    pub warnings: Vec<Value>,
}

impl Default for Report {
    fn default() -> Report {
        let (checked_launches, errors, findings, launches, rank, ranks, run, suppressed, warnings) = Default::default();
        Report {
            checked_launches,
            errors,
            findings,
            has_numba: false,
            launches,
            rank,
            ranks,
            run,
            suppressed,
            version: 1,
            warnings,
        }
    }
}

impl Report {
    pub fn add(&mut self, part: &Report) {
        self.launches = self.launches.saturating_add(part.launches);
        self.checked_launches = self.checked_launches.saturating_add(part.checked_launches);
        self.suppressed = self.suppressed.saturating_add(part.suppressed);
        self.findings.extend_from_slice(&part.findings);
        self.warnings.extend_from_slice(&part.warnings);
        self.errors.extend_from_slice(&part.errors);
    }

    /// Undoes [`add`](Report::add).
    pub fn remove(&mut self, part: &Report) {
        fn remove_each<T: PartialEq>(all: &mut Vec<T>, items: &[T]) {
            for item in items {
                all.iter().rposition(|other| other == item).map(|index| all.remove(index));
            }
        }
        self.launches = self.launches.saturating_sub(part.launches);
        self.checked_launches = self.checked_launches.saturating_sub(part.checked_launches);
        self.suppressed = self.suppressed.saturating_sub(part.suppressed);
        remove_each(&mut self.findings, &part.findings);
        remove_each(&mut self.warnings, &part.warnings);
        remove_each(&mut self.errors, &part.errors);
    }

    /// Why nothing was checked, if so. `kernels` are the names that were asked for.
    pub fn lack_of_kernels(&self, kernels: &[String]) -> Option<String> {
        match (self.launches, self.checked_launches) {
            (0, _) => Some(
                "no kernel ran on the virtual GPU, so nothing was checked. It runs HIP programs built for AMD's \
                 GPUs, CUDA programs built by `lanedb nvcc`, and OpenCL kernels on the platform named lanedb; other \
                 kernels run elsewhere and can't be checked"
                    .into(),
            ),
            (_, 0) => Some(format!("no kernel that ran is named {}, so nothing was checked", kernels.join(" or "))),
            _ => None,
        }
    }

    pub fn has_failed(&self) -> bool {
        !self.findings.is_empty() || !self.errors.is_empty()
    }

    /// Such as `2 findings in 1 launch`.
    pub fn summary(&self) -> String {
        let counted = |count: u64, one: &str, many: &str| match count {
            0 => format!("no {many}"),
            1 => format!("1 {one}"),
            _ => format!("{} {many}", Grouped(count)),
        };
        let findings = counted(self.findings.len() as u64, "finding", "findings");
        let launches = counted(self.checked_launches, "launch", "launches");
        let mut summary = match (self.has_numba, self.checked_launches) {
            (true, 0) => format!("{findings} in Numba's code"),
            (true, _) => format!("{findings} in {launches} and Numba's code"),
            (false, _) => format!("{findings} in {launches}"),
        };
        if self.suppressed > 0 {
            summary += &format!("; {} suppressed", Grouped(self.suppressed));
        }
        if !self.warnings.is_empty() {
            summary += &format!("; {}", counted(self.warnings.len() as u64, "warning", "warnings"));
        }
        summary
    }
}
