//! The mutations: each is a pattern for one line of source, so a program has no say in where its bugs go.

use std::ops::Range;

use regex_lite::Regex;

/// A kind of mutation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Barrier,
    Wait,
    Bound,
    Fill,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Barrier, Kind::Wait, Kind::Bound, Kind::Fill];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Barrier => "drop a barrier",
            Kind::Wait => "drop a wait",
            Kind::Bound => "widen a bound",
            Kind::Fill => "drop a fill",
        }
    }
}

/// A program with one change.
pub struct Mutant {
    pub kind: Kind,
    /// Where the change starts, counting from 1.
    pub line: usize,
    pub column: usize,
    /// The line before and after, as `old => new`.
    pub change: String,
    pub source: String,
}

/// Patterns whose first group is replaced, in host code.
const HOST: &[(Kind, &str, &str)] = &[
    (Kind::Wait, r"(must\(hip(?:\w+Synchronize|StreamWaitEvent)\(.*\));", ""),
    (Kind::Fill, r"(must\(hip(?:Memset.*|Memcpy.*HostToDevice.*)\));", ""),
];

/// The same for device code.
const DEVICE: &[(Kind, &str, &str)] = &[
    (Kind::Barrier, r"(__syncthreads\(\));", ""),
    (Kind::Bound, r"(?:if \(|; |&& )[\w.]+ (<) ", "<="),
    (Kind::Bound, r"(?:if \(|&& )[\w.]+ (>) ", ">="),
    (Kind::Bound, r"if \([\w.]+ (>=) [^)]*\) return", ">"),
    (Kind::Bound, r"if \([\w.]+ (>=) [^)]*\) \w+ =", "+ 1 >="),
    (Kind::Fill, r"^ *\w+ \w+( = 0);", ""),
];

/// Every mutant of `source`, in the order of its lines.
pub fn mutants(source: &str) -> Vec<Mutant> {
    let compile = |rules: &[(Kind, &str, &'static str)]| {
        Vec::from_iter(rules.iter().map(|&(kind, text, replacement)| (kind, pattern(text), replacement)))
    };
    let (host, device) = (compile(HOST), compile(DEVICE));
    let device_function = pattern(r"__(global|device)__ .*\) \{$");
    let mut initialization = Initialization::default();
    let (mut mutants, mut start, mut in_device_code) = (Vec::new(), 0, false);
    for (line, number) in source.lines().zip(1..) {
        in_device_code = device_function.is_match(line) || in_device_code && line != "}";
        let mut edits = Vec::new();
        for (kind, pattern, replacement) in if in_device_code { &device } else { &host } {
            edits.extend(
                pattern.captures_iter(line).filter_map(|found| Some((*kind, found.get(1)?.range(), *replacement))),
            );
        }
        if in_device_code {
            // A comma in its place drops the store alone, and keeps the side effects of both operands.
            edits.extend(initialization.assignment_in(line).map(|operator| (Kind::Fill, operator, ",")));
        }
        for (kind, range, replacement) in edits {
            let changed = [&line[..range.start], replacement, &line[range.end..]].concat();
            mutants.push(Mutant {
                kind,
                line: number,
                column: range.start + 1,
                change: format!("{} => {}", line.trim(), changed.trim()),
                source: [&source[..start], &changed, &source[start + line.len()..]].concat(),
            });
        }
        start += line.len() + 1;
    }
    mutants
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns of this file are valid")
}

/// Finds the stores that initialize a kernel's shared variables and local arrays: those before any other use.
#[derive(Default)]
struct Initialization {
    unused: Vec<String>,
}

impl Initialization {
    /// The ` =` of an initializing store in the next line of device code.
    fn assignment_in(&mut self, line: &str) -> Option<Range<usize>> {
        if let Some(declared) = pattern(r"^ *(?:extern )?(?:__shared__ )?\w+ (\w+)(?:\[.*\])?;").captures(line) {
            self.unused.push(declared[1].to_owned());
            return None;
        }
        let store = pattern(r"(?:^ *|\) )(\w+)(?:\[[^=]*\])?( =) [^;]*;$").captures(line);
        let store = store.filter(|store| self.unused.iter().any(|name| *name == store[1]));
        let is_stored = |name: &str| store.as_ref().is_some_and(|store| &store[1] == name);
        let is_named = |name: &str| pattern(&format!(r"\b{name}\b")).is_match(line);
        self.unused.retain(|name| is_stored(name) || !is_named(name));
        Some(store?.get(2)?.range())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_and_host_code_each_get_their_own_mutations() {
        let source = "\
__global__ void kernel(int *out, int n) {
  __shared__ int tile[64];
  int sum = 0;
  if (t > 0 && t < n) tile[t] = 1;
  __syncthreads();
  sum += tile[t];
  tile[t] = sum;
}
int main() {
  for (int i = 0; i < 2; i++) must(hipMemset(out, 0, 4));
  must(hipDeviceSynchronize());
}
";
        let mutants = mutants(source);
        let changed = mutants.iter().map(|mutant| (mutant.kind, mutant.source.lines().nth(mutant.line - 1).unwrap()));
        let expected = [
            (Kind::Fill, "  int sum;"),
            (Kind::Bound, "  if (t > 0 && t <= n) tile[t] = 1;"),
            (Kind::Bound, "  if (t >= 0 && t < n) tile[t] = 1;"),
            (Kind::Fill, "  if (t > 0 && t < n) tile[t], 1;"),
            (Kind::Barrier, "  ;"),
            (Kind::Fill, "  for (int i = 0; i < 2; i++) ;"),
            (Kind::Wait, "  ;"),
        ];
        assert_eq!(Vec::from_iter(changed), expected);
    }
}
